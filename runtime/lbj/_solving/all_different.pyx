"""A problem that is one `distinct` over all its choices, and nothing else. Its scores are then a dense assignment problem.

This works on the scores where they lie. Any other matching is first turned into a graph, in `groups.pyx`.
"""

from array import array

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport abs

from lbj._logic.formulas cimport AT_LEAST, OR, Choice, Formulas, Node
from lbj._logic.rules cimport Rules

from lbj._solving import patience

cdef extern from "_kernels/nearest.h":
    int64_t lbj_nearest_column(double* distances, int64_t* by_rows, const double* prices, const int64_t* ranks,
                               const double* scores, double best, double start, int64_t row, Py_ssize_t width) noexcept

cdef enum:
    NONE = -1
    WORK_BETWEEN_PAUSES = 1 << 22

# Sums of longer distances could overflow.
cdef double LARGEST_DISTANCE = 1e280


def is_lone_distinct(Formulas formulas not None, Rules rules not None):
    """Whether the one rule says, for each value, that at most one choice has it. Every value must be possible."""
    cdef Py_ssize_t i, j, count = formulas.choice_count
    if rules.count != 1 or rules.weights[0] < INFINITY or rules.literals[0] > 0:
        return False
    cdef const Node* whole = &formulas.nodes[-rules.literals[0]]
    cdef const Node* group
    if whole.kind != OR or whole.size < 3:
        return False
    for i in range(count):
        if not formulas.choices[i].size == formulas.choices[i].possible == whole.size or not formulas.choices[i].first_atom:
            return False
    # Each choice's first atom, in the order that the first group lists them. The others must keep that order.
    cdef int32_t[::1] firsts = np.zeros(count, np.int32)
    cdef bytearray is_listed = bytearray(count)
    cdef int32_t literal, choice
    cdef bint differs = False
    # An OR keeps its parts in the order in which they were made, which for `distinct` is that of the values.
    for i in range(whole.size):
        literal = formulas.parts[whole.start + i]
        group = &formulas.nodes[abs(literal)]
        if literal > 0 or group.kind != AT_LEAST or group.size != count or group.subject != count - 1:
            return False
        for j in range(count if i == 0 else 0):
            if (choice := choice_of_first_atom(formulas, -formulas.parts[group.start + j])) == NONE or is_listed[choice]:
                return False
            firsts[j], is_listed[choice] = formulas.choices[choice].first_atom, True
        for j in range(count):
            differs |= formulas.parts[group.start + j] != -(firsts[j] + i)
    return not differs


cdef inline int32_t choice_of_first_atom(Formulas formulas, int32_t literal) noexcept:
    cdef int32_t choice = formulas.nodes[abs(literal)].subject
    return choice if 0 <= choice < formulas.choice_count and formulas.choices[choice].first_atom == literal else NONE


def best(Formulas formulas not None, double deadline):
    """The best values that are all different, or None; and whether that is proved.

    Each choice in turn takes the shortest augmenting path. Past the deadline, the rest take their best free values.
    """
    cdef Py_ssize_t count = formulas.choice_count, width = formulas.choices[0].size, source, passed, i, work = 0
    cdef int32_t row, column
    cdef double start
    cdef const Choice* choice
    if count > width:
        return None, True
    found = array("i", [NONE]) * count
    cdef int32_t[::1] columns = found, rows = np.full(width, NONE, np.int32), path = np.empty(width, np.int32)
    # A free column ranks before a taken one, so that among ties a path ends as soon as it can.
    cdef int64_t[::1] ranks = np.arange(width, dtype=np.int64), by_rows = np.zeros(width, np.int64)
    cdef double[::1] prices, distances, reached, old_prices
    prices, distances, reached, old_prices = np.zeros((4, width))
    for source in range(count):
        for i in range(width):
            distances[i] = INFINITY
        row, start, passed = <int32_t> source, 0, 0
        while True:
            choice = &formulas.choices[row]
            column = <int32_t> lbj_nearest_column(
                &distances[0], &by_rows[0], &prices[0], &ranks[0], formulas.scores + choice.offset,
                formulas.scores[choice.offset + choice.best], start, row, width)
            if not distances[column] < LARGEST_DISTANCE:
                return greedily(formulas, found, rows, source), False
            if (row := rows[column]) == NONE:
                break
            choice = &formulas.choices[row]
            start = distances[column] - (
                prices[column] + (formulas.scores[choice.offset + choice.best] - formulas.scores[choice.offset + column]))
            # An infinite price keeps the search from coming back to a column that it has passed.
            path[passed], reached[passed], old_prices[passed] = column, distances[column], prices[column]
            distances[column] = prices[column] = INFINITY
            passed += 1
        for i in range(passed):
            prices[path[i]] = old_prices[i] + max(distances[column] - reached[i], 0.0)
        # Bit 32 ranks a taken column after the free ones. The cast to 32 bits above removes it.
        ranks[column] |= 1LL << 32
        while column != NONE:
            row = rows[column] = <int32_t> by_rows[column]
            column, columns[row] = columns[row], column
        work += (passed + 1) * width
        if work > WORK_BETWEEN_PAUSES and source + 1 < count:
            if patience.is_past(deadline):
                return greedily(formulas, found, rows, source + 1), False
            work = 0
    return found, True


cdef object greedily(Formulas formulas, object found, int32_t[::1] rows, Py_ssize_t first):
    """Give each choice from `first` on the best value that no other has."""
    cdef Py_ssize_t row, column, chosen
    cdef const double* scores
    for row in range(first, formulas.choice_count):
        scores, chosen = formulas.scores + formulas.choices[row].offset, NONE
        for column in range(rows.shape[0]):
            if rows[column] == NONE and (chosen == NONE or scores[column] > scores[chosen]):
                chosen = column
        found[row], rows[chosen] = chosen, <int32_t> row
    return found

"""Other rules with the same best answers, which suit the solvers better."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.stdlib cimport abs

from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport (
    ATOM, FALSE, OR, PER_UNIT, SET, TRUE, WHOLE, Choice, Formulas, Node, bound_of, coefficient_of, is_per_unit,
    largest_miss, leaf_has, length_of, scale_of,
)
from lbj._logic.rules cimport Rules


def conjuncts(Formulas formulas not None, Rules rules not None, bint distributes=False):
    """A hard conjunction becomes its parts. Rules that cost nothing are dropped.

    If it `distributes`, so does one that stands in a clause: "none of these, or that" is a clause for each of these.
    """
    cdef Rules split = Rules()
    # A flag for each literal is quickest, but one rule must not cost as much as all the formulas.
    cdef bytearray flags = bytearray(2 * formulas.node_count if rules.count > 1 else 0)
    cdef set seen = set()
    cdef list waiting = []
    cdef Py_ssize_t i, j, slot
    cdef int32_t literal
    cdef Node node
    for i in range(rules.count):
        literal = rules.literals[i]
        if rules.weights[i] < INFINITY:
            if rules.weights[i] and abs(literal) != TRUE:
                split.add(literal, rules.weights[i])
            continue
        while True:
            node, slot = formulas.nodes[abs(literal)], 2 * abs(literal) + (literal < 0)
            if literal != TRUE and not (flags[slot] if slot < len(flags) else slot in seen):
                if slot < len(flags):
                    flags[slot] = True
                else:
                    seen.add(slot)
                if literal < 0 and node.kind == OR:
                    for j in range(node.start + node.size - 1, node.start - 1, -1):
                        waiting.append(-formulas.parts[j])
                elif not (distributes and node.kind == OR and distribute(formulas, node, waiting)):
                    split.add(literal, INFINITY)
            if not waiting:
                break
            literal = waiting.pop()
    return split


cdef bint distribute(Formulas formulas, Node clause, list clauses) except -1:
    """If the clause is a leaf and a conjunction, add one for each of the conjunction's parts."""
    cdef int32_t pair[2]
    cdef Py_ssize_t i
    # Leaves come first.
    cdef int32_t conjunction = formulas.parts[clause.start + clause.size - 1]
    cdef Node node = formulas.nodes[abs(conjunction)]
    pair[0] = formulas.parts[clause.start]
    if clause.size != 2 or conjunction > 0 or node.kind != OR or formulas.nodes[abs(pair[0])].kind > SET:
        return False
    for i in range(node.start, node.start + node.size):
        pair[1] = -formulas.parts[i]
        clauses.append(formulas.any_of(pair, 2, 1))
    return True


cdef bint is_plain(Formulas formulas, int32_t literal, double weight) noexcept:
    cdef const Node* node = &formulas.nodes[abs(literal)]
    return not is_per_unit(node) or weight == INFINITY or (weight >= 0 and can_hold(node, formulas.parts))


cdef bint can_hold(const Node* node, const int32_t* parts) noexcept:
    cdef Py_ssize_t i
    cdef double most = 0
    for i in range(node.size):
        most += max(coefficient_of(node, parts, i), 0)
    return most >= bound_of(node, parts)


def with_plain_units(Formulas formulas not None, Rules rules not None):
    """The rules that remain per unit are penalties, and can hold.

    One that always fails is a cost for each part. A reward is all lost if its rule holds, and if not, a share is lost for
    each part that helps the rule.
    """
    cdef Py_ssize_t i, j
    cdef Node node
    cdef int32_t pair[2]
    cdef double coefficient, rate
    cdef list found = [i for i in range(rules.count) if not is_plain(formulas, rules.literals[i], rules.weights[i])]
    if not found:
        return rules
    cdef Rules rewritten = rules.without(found)
    cdef int32_t[::1] copied
    for i in found:
        node, pair[0] = formulas.nodes[rules.literals[i]], FALSE
        copied = np.array(<int32_t[:length_of(node.kind, node.size)]> (formulas.parts + node.start))
        rate = rules.weights[i] / scale_of(&node, formulas.parts)
        if can_hold(&node, formulas.parts):
            pair[0] = formulas.intern(node.kind, node.subject & ~PER_UNIT, &copied[0], node.size)
            rewritten.add(-pair[0], -rules.weights[i] * largest_miss(&node, formulas.parts))
        for j in range(node.size):
            coefficient = rate * coefficient_of(&node, formulas.parts, j)
            pair[1] = copied[j] if coefficient > 0 else -copied[j]
            rewritten.add(formulas.any_of(pair, 2, 1), fabs(coefficient))
    return rewritten


def folded(Formulas formulas not None, Rules rules not None):
    """Formulas whose scores include the soft rules over one choice, and the other rules. It is None if there are none."""
    cdef Py_ssize_t i, value
    cdef const Node* leaf
    cdef Choice choice
    cdef list found = [i for i in range(rules.count)
                       if rules.weights[i] < INFINITY and ATOM <= formulas.nodes[abs(rules.literals[i])].kind <= SET]
    if not found:
        return None
    cdef double[::1] scores = np.empty(formulas.score_count)
    for i in range(formulas.choice_count):
        choice = formulas.choices[i]
        for value in range(choice.offset, choice.offset + choice.size):
            scores[value] = formulas.scores[value] - formulas.scores[choice.offset + choice.best]
    for i in found:
        leaf = &formulas.nodes[abs(rules.literals[i])]
        choice = formulas.choices[leaf.subject]
        # Only the worse outcome is changed, so the other scores stay exact beside a huge weight.
        for value in range(choice.size):
            if (leaf_has(leaf, formulas.parts, <int32_t> value) == (rules.literals[i] > 0)) == (rules.weights[i] < 0):
                scores[choice.offset + value] -= fabs(rules.weights[i])
    return formulas.with_scores(scores), rules.without(found)


def choices_read(Formulas formulas not None, Rules rules not None):
    """A list for each rule."""
    cdef int32_t[::1] node_marks = np.zeros(formulas.node_count, np.int32)
    cdef int32_t[::1] choice_marks = np.zeros(formulas.choice_count, np.int32)
    cdef list found = [], own, waiting = []
    cdef Py_ssize_t i, j, number
    cdef const Node* node
    for i in range(rules.count):
        own = []
        found.append(own)
        waiting.append(abs(rules.literals[i]))
        while waiting:
            node = &formulas.nodes[<Py_ssize_t> waiting.pop()]
            if ATOM <= node.kind <= SET and choice_marks[node.subject] <= i:
                choice_marks[node.subject] = <int32_t> i + 1
                own.append(node.subject)
            for j in range(node.start, node.start + node.size if node.kind > SET else 0):
                number = abs(formulas.parts[j])
                if node_marks[number] <= i:
                    node_marks[number] = <int32_t> i + 1
                    waiting.append(number)
    return found


def score_gaps(Formulas formulas not None):
    """How far each score is below its choice's best."""
    cdef Py_ssize_t i, value
    cdef Choice choice
    found = np.empty(formulas.score_count)
    cdef double[::1] gaps = found
    for i in range(formulas.choice_count):
        choice = formulas.choices[i]
        for value in range(choice.offset, choice.offset + choice.size):
            gaps[value] = formulas.scores[choice.offset + choice.best] - formulas.scores[value]
    return found


def miss_ranges(Formulas formulas not None, Rules rules not None):
    """For each rule, what its misses are multiples of, or 0; and the largest miss."""
    cdef Py_ssize_t i
    cdef const Node* node
    found = np.ones((2, rules.count))
    cdef double[:, ::1] ranges = found
    for i in range(rules.count):
        node = &formulas.nodes[abs(rules.literals[i])]
        if is_per_unit(node):
            ranges[0, i] = 1 / scale_of(node, formulas.parts) if node.subject & WHOLE else 0
            ranges[1, i] = largest_miss(node, formulas.parts)
    return found[0], found[1]


def has_wide_costs(Formulas formulas not None, Rules rules not None, Factors factors not None,
                   const int32_t[::1] assignment not None, double ratio):
    """A quick test of whether the assignment may pay a cost that is over `ratio` times the problem's smallest."""
    cdef Py_ssize_t i, value
    cdef double cost, largest = 0, smallest = INFINITY
    cdef Choice choice
    cdef const double* scores
    for i in range(formulas.choice_count):
        choice, scores = formulas.choices[i], formulas.scores + formulas.choices[i].offset
        largest = max(largest, scores[choice.best] - scores[assignment[i]])
        for value in range(choice.size):
            cost = scores[choice.best] - scores[value]
            smallest = cost if 0 < cost < smallest else smallest
    for i in range(rules.count):
        cost = fabs(rules.weights[i])
        if 0 < cost < INFINITY:
            largest, smallest = max(largest, cost), min(smallest, cost)
    cdef Potential potential = None
    cdef double best = 0, second
    for i in range(factors.count):
        if factors.potentials[i] is not potential:
            potential, best, second = factors.potentials[i], -INFINITY, -INFINITY
            for value in range(potential.size):
                if potential.data[value] > second and potential.data[value] != best:
                    best, second = max(best, potential.data[value]), min(best, potential.data[value])
            smallest = min(smallest, best - second)
        largest = max(largest, best - potential.data[factors.cell(formulas, i, &assignment[0])])
    return largest > ratio * smallest

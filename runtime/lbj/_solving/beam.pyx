"""Beam search over the choices in their order. A rule counts from the step at which it can no longer hold.

Each path keeps only the values that are still to be read, and counters for the wide rules. So a step on a long chain
costs no more than on a short one.
"""

from array import array

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport SET, Formulas, Node, bound_of, coefficient_of, is_per_unit, leaf_has
from lbj._logic.rules cimport Rules
from lbj._memory cimport allocate
from lbj._solving.counters cimport Counters

from lbj._solving import patience, rewriting

cdef enum:
    # A rule that reads more choices than this has counters.
    WIDEST_READ = 64
    STEPS_BETWEEN_PAUSES = 4096


cdef struct Extension:
    double score
    int32_t parent
    int32_t value


@cython.final
cdef class Beam:
    cdef Formulas formulas
    cdef Rules rules
    cdef Factors factors
    # For each choice: the rules that read it, and the factors that it completes.
    cdef list readers, completed
    cdef int32_t[::1] last_reads
    cdef Counters counters
    cdef int64_t* stamps
    cdef signed char* truths
    cdef int64_t stamp
    cdef Extension* best

    def __cinit__(self, Formulas formulas not None, Rules rules not None, Factors factors not None):
        cdef Py_ssize_t i
        self.formulas, self.rules, self.factors = formulas, rules, factors
        self.stamps = <int64_t*> allocate(formulas.node_count, sizeof(int64_t))
        self.truths = <signed char*> allocate(formulas.node_count, 1)
        self.readers, self.completed = [[[] for _ in range(formulas.choice_count)] for _ in range(2)]
        self.last_reads, wide = np.arange(formulas.choice_count, dtype=np.int32), []
        for i, choices in enumerate(rewriting.choices_read(formulas, rules)):
            if len(choices) > WIDEST_READ or is_per_unit(&formulas.nodes[abs(rules.literals[i])]):
                wide.append(i)
            elif choices:
                self.read_together(choices)
                for choice in choices:
                    self.readers[choice].append(i)
        for i in range(factors.count):
            self.completed[self.read_together(factors.scope(i))].append(i)
        self.counters = Counters(formulas, rules.only(wide), np.arange(formulas.choice_count, dtype=np.int32))

    def __dealloc__(self):
        PyMem_Free(self.stamps)
        PyMem_Free(self.truths)
        PyMem_Free(self.best)

    cdef int32_t read_together(self, choices) except -1:
        cdef int32_t choice, last = max(choices)
        for choice in choices:
            self.last_reads[choice] = max(self.last_reads[choice], last)
        return last

    cdef int truth(self, int32_t literal, const int32_t* values) noexcept:
        """1 or -1 if the values so far settle it, and else 0."""
        cdef int32_t number = abs(literal)
        cdef const Node* node = &self.formulas.nodes[number]
        cdef Py_ssize_t i
        cdef double coefficient, least = 0, most = 0, bound = bound_of(node, self.formulas.parts)
        cdef int found
        if node.kind <= SET:
            found = 0 if values[node.subject] < 0 else 1 if leaf_has(node, self.formulas.parts, values[node.subject]) else -1
            return found if literal > 0 else -found
        if self.stamps[number] != self.stamp:
            for i in range(node.size):
                found = self.truth(self.formulas.parts[node.start + i], values)
                coefficient = coefficient_of(node, self.formulas.parts, i)
                least += coefficient if found > 0 else 0 if found < 0 else min(coefficient, 0)
                most += coefficient if found > 0 else 0 if found < 0 else max(coefficient, 0)
            self.stamps[number] = self.stamp
            self.truths[number] = 1 if least >= bound else -1 if most < bound else 0
        return self.truths[number] if literal > 0 else -self.truths[number]

    cdef double gain(self, Py_ssize_t choice, list open_rules, const int32_t* values) except? -1:
        cdef Py_ssize_t i
        cdef double total = self.formulas.scores[self.formulas.choices[choice].offset + values[choice]]
        self.stamp += 1
        for i in <list> self.completed[choice]:
            total += (<Potential> self.factors.potentials[i]).data[self.factors.cell(self.formulas, i, values)]
        for i in open_rules:
            if self.truth(self.rules.literals[i], values) < 0:
                total -= self.rules.weights[i]
        return total

    cdef object search(self, Py_ssize_t width):
        """The best assignment that it finds, or None if every path ends at a hard rule."""
        cdef Py_ssize_t choice, parent, value, place, rule, i, kept = 1, found, count = self.formulas.choice_count
        cdef Py_ssize_t size = self.counters.width, live_count = 0, now = 0, most_live = most_read_at_once(self.last_reads)
        cdef double score
        cdef list open_rules
        # Each path has a row of the live choices' values and one of counters, for this step and for the next.
        cdef int32_t[::1] live = np.empty(most_live + 1, np.int32), values = np.full(count + 1, -1, np.int32)
        cdef int32_t[:, :, ::1] paths = np.empty((2, width, most_live + 1), np.int32)
        cdef double[:, :, ::1] states = np.zeros((2, width + 1, size + 1))
        cdef int32_t[:, :, ::1] history = np.empty((count, width, 2), np.int32)
        self.best = <Extension*> allocate(2 * width + 1, sizeof(Extension))
        cdef Extension* earlier = self.best + width + 1
        for choice in range(count):
            found = 0
            for parent in range(kept):
                for i in range(live_count):
                    values[live[i]] = paths[now, parent, i]
                values[choice] = -1
                self.stamp += 1
                open_rules = [rule for rule in self.readers[choice] if self.truth(self.rules.literals[rule], &values[0]) == 0]
                for value in range(self.formulas.choices[choice].size):
                    values[choice] = <int32_t> value
                    memcpy(&states[now, width, 0], &states[now, parent, 0], size * sizeof(double))
                    score = earlier[parent].score + self.gain(choice, open_rules, &values[0])
                    score -= self.counters.step(choice, <int32_t> value, &states[now, width, 0])
                    if not score > -INFINITY:
                        continue
                    place = found
                    while place and self.best[place - 1].score < score:
                        self.best[place] = self.best[place - 1]
                        place -= 1
                    self.best[place] = Extension(score, <int32_t> parent, <int32_t> value)
                    found = min(found + 1, width)
            if not found:
                return None
            live[live_count], live_count = <int32_t> choice, live_count + 1
            for place in range(found):
                earlier[place] = self.best[place]
                parent, value = history[choice, place, 0], history[choice, place, 1] = earlier[place].parent, earlier[place].value
                memcpy(&states[1 - now, place, 0], &states[now, parent, 0], size * sizeof(double))
                self.counters.step(choice, <int32_t> value, &states[1 - now, place, 0])
                paths[now, parent, live_count - 1] = <int32_t> value
                self.keep_live(&paths[1 - now, place, 0], &paths[now, parent, 0], &live[0], live_count, choice)
            live_count, now, kept = self.keep_live(&live[0], &live[0], &live[0], live_count, choice), 1 - now, found
            if not choice % (STEPS_BETWEEN_PAUSES // width + 1):
                patience.is_past(INFINITY)
        place = 0
        for choice in range(count - 1, -1, -1):
            place, values[choice] = history[choice, place, 0], history[choice, place, 1]
        return array("i", (<char*> &values[0])[:4 * count])

    cdef inline Py_ssize_t keep_live(self, int32_t* kept, const int32_t* row, const int32_t* live, Py_ssize_t count,
                                     Py_ssize_t step) noexcept:
        """Copy the entries of the choices that a later step reads, and count them."""
        cdef Py_ssize_t i, size = 0
        for i in range(count):
            if self.last_reads[live[i]] > step:
                kept[size], size = row[i], size + 1
        return size


cdef Py_ssize_t most_read_at_once(int32_t[::1] last_reads) except -1:
    ended = np.cumsum(np.bincount(last_reads, minlength=1))
    return (np.arange(1, len(ended) + 1) - ended).max() + 1


def search(Formulas formulas not None, Rules rules not None, Factors factors not None, Py_ssize_t width):
    return Beam(formulas, rewriting.with_plain_units(formulas, rules), factors).search(width)

"""Beam search over the choices in their order. A rule counts from the step at which it can no longer hold."""

from array import array

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport AT_LEAST, CONSTANT, SET, Formulas, Node, Rules, leaf_has
from lbj._memory cimport allocate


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
    cdef int64_t* stamps
    cdef signed char* truths
    cdef int64_t stamp
    cdef int32_t* values
    cdef Extension* best

    def __cinit__(self, Formulas formulas not None, Rules rules not None, Factors factors not None):
        cdef Py_ssize_t i
        self.formulas, self.rules, self.factors = formulas, rules, factors
        self.stamps = <int64_t*> allocate(formulas.node_count, sizeof(int64_t))
        self.truths = <signed char*> allocate(formulas.node_count, 1)
        self.readers, self.completed = [[[] for _ in range(formulas.choice_count)] for _ in range(2)]
        for i in range(rules.count):
            self.stamp += 1
            self.note_reads(abs(rules.literals[i]), i)
        for i in range(factors.count):
            self.completed[max(factors.scope(i))].append(i)

    def __dealloc__(self):
        PyMem_Free(self.stamps)
        PyMem_Free(self.truths)
        PyMem_Free(self.values)
        PyMem_Free(self.best)

    cdef int note_reads(self, int32_t number, rule) except -1:
        cdef Node node = self.formulas.nodes[number]
        cdef Py_ssize_t i
        if self.stamps[number] == self.stamp or node.kind == CONSTANT:
            return 0
        self.stamps[number] = self.stamp
        if node.kind > SET:
            for i in range(node.start, node.start + node.size):
                self.note_reads(abs(self.formulas.parts[i]), rule)
        elif not self.readers[node.subject] or self.readers[node.subject][len(self.readers[node.subject]) - 1] != rule:
            self.readers[node.subject].append(rule)
        return 0

    cdef int truth(self, int32_t literal, const int32_t* values) noexcept:
        """1 or -1 if the values so far settle it, and else 0."""
        cdef int32_t number = abs(literal)
        cdef const Node* node = &self.formulas.nodes[number]
        cdef Py_ssize_t i, holding = 0, failing = 0, wanted = node.subject if node.kind == AT_LEAST else 1
        cdef int found
        if node.kind <= SET:
            found = 0 if values[node.subject] < 0 else 1 if leaf_has(node, self.formulas.parts, values[node.subject]) else -1
            return found if literal > 0 else -found
        if self.stamps[number] != self.stamp:
            for i in range(node.start, node.start + node.size):
                found = self.truth(self.formulas.parts[i], values)
                holding, failing = holding + (found > 0), failing + (found < 0)
            self.stamps[number] = self.stamp
            self.truths[number] = 1 if holding >= wanted else -1 if node.size - failing < wanted else 0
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
        cdef Py_ssize_t choice, parent, value, place, rule, kept = 1, found, count = self.formulas.choice_count
        cdef double score
        cdef int32_t* own
        cdef list open_rules
        self.values = <int32_t*> allocate(2 * width * count, sizeof(int32_t))
        self.best = <Extension*> allocate(2 * width + 1, sizeof(Extension))
        cdef int32_t* paths = self.values
        cdef int32_t* next_paths = self.values + width * count
        cdef Extension* earlier = self.best + width + 1
        for choice in range(count):
            paths[choice] = -1
        for choice in range(count):
            found = 0
            for parent in range(kept):
                own = paths + parent * count
                self.stamp += 1
                open_rules = [rule for rule in self.readers[choice] if self.truth(self.rules.literals[rule], own) == 0]
                for value in range(self.formulas.choices[choice].size):
                    own[choice] = <int32_t> value
                    score = earlier[parent].score + self.gain(choice, open_rules, own)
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
            for place in range(found):
                earlier[place] = self.best[place]
                memcpy(next_paths + place * count, paths + earlier[place].parent * count, count * sizeof(int32_t))
                next_paths[place * count + choice] = earlier[place].value
            paths, next_paths, kept = next_paths, paths, found
        return array("i", (<char*> paths)[:4 * count])


def search(Formulas formulas not None, Rules rules not None, Factors factors not None, Py_ssize_t width):
    return Beam(formulas, rules, factors).search(width)

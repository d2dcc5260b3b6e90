"""Ground factors: for some choices, a score for each combination of their values."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdlib cimport abs

from lbj._logic.formulas cimport ATOM, CONSTANT, SET, Choice, Node, length_of
from lbj._logic.rules cimport Rules
from lbj._memory cimport bytes_of, fill, reserve


@cython.final
cdef class Potential:
    """The scores, with the last choice varying fastest. Many factors may share one."""

    def __cinit__(self, scores):
        self.array = np.array(scores, np.float64).reshape(-1)
        cdef double[::1] view = self.array
        self.data, self.size = &view[0] if view.shape[0] else NULL, view.shape[0]


@cython.final
cdef class Factors:
    def __cinit__(self):
        reserve(&self.starts, &self.start_room, 1, sizeof(int32_t))
        self.starts[0] = 0
        self.potentials = []

    def __dealloc__(self):
        PyMem_Free(self.scopes)
        PyMem_Free(self.starts)

    def __len__(self):
        return self.count

    cdef int add(self, const int32_t* choices, Py_ssize_t arity, Potential potential) except -1:
        cdef Py_ssize_t i, start = self.starts[self.count]
        reserve(&self.scopes, &self.scope_room, start + arity, sizeof(int32_t))
        reserve(&self.starts, &self.start_room, self.count + 2, sizeof(int32_t))
        for i in range(arity):
            self.scopes[start + i] = choices[i]
        self.count += 1
        self.starts[self.count] = <int32_t> (start + arity)
        self.potentials.append(potential)
        return 0

    cdef Py_ssize_t cell(self, Formulas formulas, Py_ssize_t factor, const int32_t* values) noexcept:
        """The place of these values' combination, or -1 if one of them is unknown."""
        cdef Py_ssize_t i, place = 0
        for i in range(self.starts[factor], self.starts[factor + 1]):
            if values[self.scopes[i]] < 0:
                return -1
            place = place * formulas.choices[self.scopes[i]].size + values[self.scopes[i]]
        return place

    def scope(self, Py_ssize_t factor):
        if not 0 <= factor < self.count:
            raise IndexError(factor)
        return tuple([self.scopes[i] for i in range(self.starts[factor], self.starts[factor + 1])])

    def score(self, Formulas formulas not None, const int32_t[::1] assignment not None):
        """The sum over the factors that the assignment covers."""
        cdef Py_ssize_t factor, place
        cdef double total = 0
        for factor in range(self.count):
            place = self.cell(formulas, factor, &assignment[0])
            total += 0 if place < 0 else (<Potential> self.potentials[factor]).data[place]
        return total

    def shortfall(self, Formulas formulas not None, const int32_t[::1] assignment not None):
        """How far the factors' scores are below their best."""
        cdef Py_ssize_t factor, i
        cdef double most = 0, total = 0
        cdef Potential potential = None
        for factor in range(self.count):
            if self.potentials[factor] is not potential:
                potential = self.potentials[factor]
                most = potential.data[0]
                for i in range(potential.size):
                    most = max(most, potential.data[i])
            total += most - potential.data[self.cell(formulas, factor, &assignment[0])]
        return total

    def pieces(self):
        """All that `from_pieces` needs but the potentials."""
        return bytes_of(self.scopes, self.starts[self.count] * 4), bytes_of(self.starts, (self.count + 1) * 4)

    @staticmethod
    def from_pieces(bytes scopes, bytes starts, list potentials not None):
        cdef Factors self = Factors()
        fill(&self.scopes, &self.scope_room, scopes, sizeof(int32_t))
        self.count = fill(&self.starts, &self.start_room, starts, sizeof(int32_t)) - 1
        self.potentials = potentials
        return self


def check_consistent(Formulas formulas not None, Rules rules not None, Factors factors not None, Py_ssize_t scope_size):
    """Raise ValueError unless every index in a problem that was read back points inside it."""
    cdef Py_ssize_t i, j
    cdef bint fits = factors.starts[0] == 0 and factors.starts[factors.count] == scope_size
    cdef Choice choice
    cdef Node node
    for i in range(formulas.choice_count):
        choice = formulas.choices[i]
        fits &= 0 <= choice.offset <= formulas.score_count - choice.size and 0 <= choice.best < max(choice.size, 1)
        fits &= 0 <= choice.first_atom <= (formulas.node_count - choice.size if choice.first_atom else 0)
    for i in range(formulas.node_count):
        node = formulas.nodes[i]
        if node.kind == ATOM or node.kind == SET:
            fits &= 0 <= node.subject < formulas.choice_count
        if node.kind == ATOM:
            fits = fits and 0 <= node.start < formulas.choices[node.subject].size
        elif node.kind != CONSTANT:
            fits &= 0 <= node.size and 0 <= node.start <= formulas.part_count - length_of(node.kind, node.size)
            for j in range(node.start, node.start + node.size if fits else 0):
                fits &= (0 <= formulas.parts[j] < formulas.choices[node.subject].size if node.kind == SET
                         else 0 < abs(formulas.parts[j]) < i)
    for i in range(rules.count):
        fits &= 0 < abs(rules.literals[i]) < formulas.node_count
    for i in range(factors.count):
        fits &= factors.starts[i] <= factors.starts[i + 1]
    for i in range(scope_size):
        fits &= 0 <= factors.scopes[i] < formulas.choice_count
    if not fits:
        raise ValueError("a stored problem is inconsistent")

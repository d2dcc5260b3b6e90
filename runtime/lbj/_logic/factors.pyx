"""Ground factors: for some choices, a score for each combination of their values."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free

from lbj._memory cimport bytes_of, fill, reserve


@cython.final
cdef class Potential:
    """The scores, with the last choice varying fastest. Many factors may share one."""

    def __cinit__(self, scores):
        self.array = np.array(scores, np.float64).reshape(-1)
        cdef double[::1] view = self.array
        self.data, self.size = &view[0], view.shape[0]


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

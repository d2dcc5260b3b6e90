"""A problem's rules."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY

from lbj._memory cimport bytes_of, fill, reserve


@cython.final
cdef class Rules:
    """Literals, each with what is lost when it fails: infinity for a hard rule."""

    def __init__(self, rules=()):
        for literal, weight in rules:
            self.add(literal, weight)

    def __dealloc__(self):
        PyMem_Free(self.literals)
        PyMem_Free(self.weights)

    cpdef int add(self, int32_t literal, double weight) except -1:
        reserve(&self.literals, &self.literal_room, self.count + 1, sizeof(int32_t))
        reserve(&self.weights, &self.weight_room, self.count + 1, sizeof(double))
        self.literals[self.count], self.weights[self.count] = literal, weight
        self.count += 1
        return 0

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t index):
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.literals[index], self.weights[index]

    def pieces(self):
        return bytes_of(self.literals, self.count * sizeof(int32_t)), bytes_of(self.weights, self.count * sizeof(double))

    @staticmethod
    def from_pieces(bytes literals, bytes weights):
        cdef Rules self = Rules()
        fill(&self.literals, &self.literal_room, literals, sizeof(int32_t))
        self.count = fill(&self.weights, &self.weight_room, weights, sizeof(double))
        return self

    def copy(self):
        return Rules.from_pieces(*self.pieces())

    def only(self, indexes):
        cdef Rules chosen = Rules()
        cdef Py_ssize_t index
        for index in indexes:
            if not 0 <= index < self.count:
                raise IndexError(index)
            chosen.add(self.literals[index], self.weights[index])
        return chosen

    def soft(self):
        cdef Rules chosen = Rules()
        cdef Py_ssize_t index
        for index in range(self.count):
            if self.weights[index] < INFINITY:
                chosen.add(self.literals[index], self.weights[index])
        return chosen

    def without(self, indexes):
        cdef set left_out = set(indexes)
        return self.only([index for index in range(self.count) if index not in left_out])

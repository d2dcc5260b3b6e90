"""The CRF's steps. Each feature has a rate of its own, which falls with the gradients that it has met (AdaGrad).

After each pass over the heads, the weights shrink by the regulariser's gradient, at the same rates.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport copysignf, fabsf, sqrt

from lbj._features.matrices cimport strength_at
from lbj._learners.linear.cells cimport BIAS, dense_weights, nonzero
from lbj._learners.linear.weights cimport Weights
from lbj._memory cimport prefetch, reserve

# Added to each sum of squares, so that a tiny first gradient does not make a full step.
cdef double DAMPING = 1.0


cdef inline float shrunk(float weight, float cut, float share) noexcept:
    return copysignf(max(fabsf(weight) - cut, <float> 0), weight) * share


@cython.final
cdef class Ascent:
    """Moves one table's weights."""

    def __init__(self, Weights weights not None, units):
        self.cells = weights.current
        self.units, self.squares = units, np.full(self.cells.span_count, DAMPING, np.float32)
        reserve(&self.found, &self.found_room, self.cells.stride + 1, sizeof(Pair))

    def __dealloc__(self):
        PyMem_Free(self.found)

    cdef inline double rate_of(self, Py_ssize_t place) noexcept:
        return 1 / (sqrt(self.squares[place]) * (1 if self.units is None else self.units[place]))

    cdef int step(self, Row row, Py_ssize_t count, double rate) except -1:
        """By the gradient of the scores that is in `found`."""
        cdef Py_ssize_t i, j, place
        cdef double strength, length = 0
        cdef float* weights
        cdef float* cell
        for j in range(count):
            length += self.found[j].weight * self.found[j].weight
        for i in range(row.size if count else 0):
            prefetch(&self.squares[row.ids[i] + 1])
        for i in range(BIAS, row.size if count else BIAS):
            place, strength = 0, 1
            if i != BIAS:
                place, strength = row.ids[i] + 1, strength_at(row, i)
            self.squares[place] += length * strength * strength / (1 if self.units is None else self.units[place])
            strength *= rate * self.rate_of(place)
            weights = dense_weights(self.cells, place - 1)
            for j in range(count):
                cell = self.cells.cell(place - 1, self.found[j].label) if weights == NULL else weights + self.found[j].label
                cell[0] += <float> (strength * self.found[j].weight)
        return 0

    def shrink(self, double l1, double l2):
        """Both are already times the learning rate. A weight is measured in its feature's own unit."""
        cdef Py_ssize_t place, i
        cdef double rate
        cdef float cut, share
        cdef float* weights
        for place in range(self.cells.span_count):
            rate = 1 / sqrt(self.squares[place])
            cut, share = rate * l1 / (1 if self.units is None else sqrt(self.units[place])), 1 / (1 + 2 * rate * l2)
            if (weights := dense_weights(self.cells, place - 1)) != NULL:
                for i in range(self.cells.stride):
                    weights[i] = shrunk(weights[i], cut, share)
            else:
                for i in range(nonzero(self.cells, place - 1, self.found)):
                    self.cells.cell(place - 1, self.found[i].label)[0] = shrunk(self.found[i].weight, cut, share)

cimport cython

from lbj._features.matrices cimport Row
from lbj._learners.linear.cells cimport Cells, Pair


@cython.final
cdef class Ascent:
    cdef Cells cells
    # For the bias and each feature: the mean square of its strengths, and its sum of squared gradients in that unit.
    cdef float[::1] units, squares
    cdef Pair* found
    cdef Py_ssize_t found_room

    cdef inline double rate_of(self, Py_ssize_t place) noexcept
    cdef int step(self, Row row, Py_ssize_t count, double rate) except -1

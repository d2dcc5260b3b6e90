cimport cython
from libc.stdint cimport int32_t, int64_t

from lbj._features.matrices cimport Row
from lbj._learners.linear.cells cimport Cells


@cython.final
cdef class Weights:
    cdef Cells current
    cdef Cells lag  # each update times the steps taken before it; None when there is nothing to average
    cdef int64_t steps
    cdef float* scratch
    cdef float[::1] common  # for each label, a weight that all features have on top of their own; usually None

    cdef int update(self, Row row, const float* rates, Py_ssize_t label, float change, bint averaged) except -1
    cdef inline void sum_current(self, Row row, float* sums) noexcept nogil
    cdef bint score_into(self, Row row, float* sums) noexcept nogil
    cdef int begin_reading(self, Py_ssize_t features) except -1
    cdef void end_reading(self) noexcept nogil
    cdef float* score_current(self, Row row) noexcept
    cdef float* score(self, Row row) except NULL


cdef object too_large()

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from lbj._features.matrices cimport Row

cdef enum:
    BIAS = -1
    DENSE = -1


cdef struct Span:
    uint32_t block  # where the feature's weights start in the pool, in blocks of four floats
    int32_t size  # the number of (label, weight) pairs, or DENSE


cdef struct Pair:
    int32_t label
    float weight


cdef class Cells:
    cdef Span* spans  # the bias first, then one for each feature
    cdef float* pool
    cdef Py_ssize_t span_count, span_room, pool_size, pool_room
    cdef Py_ssize_t labels, stride
    # How many jobs are reading it without the interpreter lock, and in which process.
    cdef long readers, reader_process

    cdef int cover(self, Py_ssize_t features) except -1
    cdef void sum(self, Row row, float* scores) noexcept nogil
    cdef void expect(self, Row soon, Row later) noexcept nogil
    cdef float* cell(self, Py_ssize_t feature, Py_ssize_t label) except NULL
    cdef float get(self, Py_ssize_t feature, Py_ssize_t label) noexcept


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
cdef float* new_cell(Cells table, Span* span, Py_ssize_t label) except NULL
cdef Py_ssize_t nonzero(Cells table, Py_ssize_t feature, Pair* found) noexcept
cdef bint is_finite(Cells table, Pair* found) noexcept

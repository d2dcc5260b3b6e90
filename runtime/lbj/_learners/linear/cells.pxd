cimport cython
from libc.stdint cimport int32_t, uint32_t

from lbj._features.matrices cimport Row

cdef extern from "_kernels/sums.h" nogil:
    void add_scaled "lbj_add_scaled"(float* sums, const float* weights, float strength, Py_ssize_t size) noexcept

cdef extern from "_kernels/readers.h" nogil:
    long count_readers "lbj_count_readers"(long* count, long change) noexcept

cdef enum:
    BLOCK = 4
    FEW_LABELS = 32  # up to here, dense vectors cost less than the branches that sparse ones need
    BIAS = -1
    DENSE = -1


cdef struct Span:
    uint32_t block  # where the feature's weights start in the pool, in blocks of four floats
    int32_t size  # the number of (label, weight) pairs, or DENSE


cdef struct Pair:
    int32_t label
    float weight


@cython.final
cdef class Cells:
    cdef Span* spans  # the bias first, then one for each feature
    cdef float* pool
    cdef Py_ssize_t span_count, span_room, pool_size, pool_room
    cdef Py_ssize_t labels, stride
    # So many of the first spans are dense and end to end. Their weights are found with no need to read them.
    cdef Py_ssize_t in_order
    # How many jobs are reading it without the interpreter lock, and in which process.
    cdef long readers, reader_process

    cdef int cover(self, Py_ssize_t features) except -1
    cdef void add(self, Row row, float* scores) noexcept nogil
    cdef void sum(self, Row row, float* scores) noexcept nogil
    cdef void expect(self, Row soon, Row later) noexcept nogil
    cdef float* cell(self, Py_ssize_t feature, Py_ssize_t label) except NULL
    cdef float get(self, Py_ssize_t feature, Py_ssize_t label) noexcept


cdef float* new_cell(Cells table, Span* span, Py_ssize_t label) except NULL
cdef Py_ssize_t nonzero(Cells table, Py_ssize_t feature, Pair* found) noexcept
cdef bint is_finite(Cells table, Pair* found) noexcept
cdef int wait_for_readers(Cells table) except -1
cdef int begin_reading(Cells table) except -1
cdef int add_table(Cells target, Cells source, double factor, Pair* found) except -1
cdef float* new_scratch(Cells table) except NULL
cdef Cells copy_table(Cells source, Py_ssize_t labels, float* scratch)
cdef int make_room_for(Cells table, const int32_t[::1] sizes) except -1


cdef inline float* weights_at(Cells table, Span span) noexcept nogil:
    return table.pool + <Py_ssize_t> span.block * BLOCK


cdef inline float* dense_weights(Cells table, Py_ssize_t feature) noexcept:
    """A covered feature's weights, or NULL if it has no vector of its own."""
    cdef Span span = table.spans[feature + 1]
    return weights_at(table, span) if span.size == DENSE and span.block else NULL

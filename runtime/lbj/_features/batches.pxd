from libc.stdint cimport int32_t, int64_t, uint64_t

from lbj._features.matrices cimport Row
from lbj._features.sink cimport Sink


cdef class RowBatch:
    # Row i has entries[bounds[i]:bounds[i + 1]], in any order. Each is an id, and then the bits of its strength.
    cdef uint64_t* entries
    cdef int64_t* bounds
    cdef Py_ssize_t count, size, entry_room, bound_room
    # The sorted rows, at the same places.
    cdef int32_t* ids
    cdef float* strengths
    cdef Row* rows

    cdef int end_row(self) except -1
    cdef int add_encoded(self, Sink sink) except -1
    cdef int make_room_to_sort(self) except -1
    cdef void sort(self, Py_ssize_t row, int32_t limit) noexcept nogil


cdef Py_ssize_t sort_row(uint64_t* entries, Py_ssize_t count, int32_t limit, int32_t* ids, float* strengths,
                         bint* all_ones) noexcept nogil

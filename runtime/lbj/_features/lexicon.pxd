from libc.stdint cimport int32_t, int64_t, uint64_t

from lbj._features.sink cimport Sink


cdef class Lexicon:
    cdef char* text
    cdef int64_t* bounds  # key i is text[bounds[i]:bounds[i + 1]]
    cdef uint64_t* slots  # a hash's upper half, then id + 1; zero is a free slot
    cdef Py_ssize_t count, text_room, bounds_room
    cdef uint64_t mask

    # What a plan remembers of its ids, or None.
    cdef object memo
    # The Block of each vector, by its key. And the ids of the vectors' dimensions, among the first `searched` keys.
    cdef dict blocks, dimensions
    cdef Py_ssize_t searched

    cdef int look_up(self, Sink sink, bint grow) except -1
    cdef int encode(self, Sink sink, bint grow) except -1


cdef class RowBuffer:
    cdef Lexicon lexicon
    cdef bytearray bounds, ids, strengths, firsts
    cdef int64_t size
    cdef bint all_ones, grows

    cpdef append(self, Sink sink)

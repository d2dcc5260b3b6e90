from libc.stdint cimport int32_t, int64_t, uint64_t

from lbj._features.kinds cimport Kinds
from lbj._features.sink cimport Sink
from lbj._features.survey cimport Survey


cdef class Lexicon:
    cdef char* text
    cdef int64_t* bounds  # key i is text[bounds[i]:bounds[i + 1]]
    cdef uint64_t* slots  # a hash's upper half, then id + 1; zero is a free slot
    cdef Py_ssize_t count, text_room, bounds_room
    cdef uint64_t mask
    # If not, it holds digests in place of its keys.
    cdef readonly bint has_names

    # None in a model that was stored without them. Each number then goes by its own type.
    cdef Kinds kinds
    # What to subtract from the strengths of each of the first features. Most have 0.
    cdef double* bases
    cdef Py_ssize_t base_count, base_room
    cdef Survey survey

    # What a plan remembers of its ids, or None.
    cdef object memo
    # Its index in conjunctions.pyx, or None until a plan asks for it.
    cdef object conjunctions
    # The Block of each vector, by its key. And the ids of the vectors' dimensions, among the first `searched` keys.
    cdef dict blocks, dimensions
    cdef Py_ssize_t searched

    cdef int look_up(self, Sink sink, bint grow) except -1
    cdef int encode(self, Sink sink, bint grow) except -1


cdef class RowBuffer:
    cdef Lexicon lexicon
    cdef bytearray bounds, ids, strengths, firsts
    cdef int64_t size
    # The size of the lexicon before any row was added.
    cdef Py_ssize_t known
    cdef bint all_ones, grows

    cpdef append(self, Sink sink)

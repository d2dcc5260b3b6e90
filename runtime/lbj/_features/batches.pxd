from libc.stdint cimport int32_t, int64_t, uint64_t

from lbj._features.blocks cimport Block
from lbj._features.lexicon cimport Lexicon
from lbj._features.matrices cimport Row
from lbj._features.sink cimport Sink


cdef enum:
    # So many rows can be in sorted form at once.
    SORTED_ROWS = 8


cdef struct Extent:
    int64_t end
    # If so, its room holds its ids and then its strengths.
    bint is_sorted
    # Not NULL if it is one vector and nothing else. Its room then holds only its strengths.
    const int32_t* shared_ids
    Py_ssize_t shared_count


cdef class RowBatch:
    # The rows, end to end. Each entry is an id, and then the bits of its strength. A row's are in any order.
    cdef uint64_t* entries
    cdef Extent* extents  # one for each row, after an empty one
    cdef Py_ssize_t count, size, entry_room, extent_room
    cdef int32_t* scratch
    cdef Py_ssize_t longest
    # The blocks whose ids its rows share.
    cdef list blocks

    cdef int end_row(self) except -1
    cdef int add(self, Sink sink, Lexicon lexicon) except -1
    cdef int add_vector(self, Block block, object values) except -1
    cdef int make_room_to_sort(self) except -1
    cdef Row sorted_row(self, Py_ssize_t index, int32_t limit) noexcept nogil

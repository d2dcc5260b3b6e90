from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from lbj._features.index cimport Index
from lbj._features.kinds cimport Kinds
from lbj._features.sink cimport Sink
from lbj._features.survey cimport Survey


cdef class Lexicon:
    cdef char* text
    cdef int64_t* bounds  # key i is text[bounds[i]:bounds[i + 1]]
    cdef Py_ssize_t count, text_room, bounds_room
    # It has no buckets until a key is first sought.
    cdef Index index
    # If not, it holds digests in place of its keys.
    cdef readonly bint has_names
    # What its codes are hashed with. NULL if it has no names.
    cdef const uint64_t* seeds

    # None in a model that was stored without them. Each number then goes by its own type.
    cdef Kinds kinds
    # What to subtract from the strengths of each of the first features. Most have 0.
    cdef double* bases
    cdef Py_ssize_t base_count, base_room
    cdef Survey survey

    # What a plan remembers of its ids, or None.
    cdef object memo
    # The Block of each vector, by its key. And the ids of the vectors' dimensions, among the first `searched` keys.
    cdef dict blocks, dimensions
    cdef Py_ssize_t searched

    cdef int look_up(self, Sink sink, bint grow) except -1
    cdef int encode(self, Sink sink, bint grow) except -1
    cdef int make_room(self, Py_ssize_t keys) except -1
    cdef int set_base(self, Py_ssize_t index, double base) except -1
    cdef int drop_keys(self, Py_ssize_t count) except -1


cdef inline double base_at(Lexicon lexicon, Py_ssize_t index) noexcept:
    return lexicon.bases[index] if <size_t> index < <size_t> lexicon.base_count else 0


cdef inline uint64_t entry_of(Py_ssize_t index, float strength) noexcept:
    """An id and a strength in one word, which sorts by id."""
    cdef uint32_t bits
    memcpy(&bits, &strength, 4)
    return <uint64_t> index << 32 | bits

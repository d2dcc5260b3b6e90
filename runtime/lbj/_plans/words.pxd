cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint32_t, uint64_t

from lbj._features.sink cimport Sensed
from lbj._memory cimport reserve

cdef enum:
    # A word's number in a memo. The first few stand for no string.
    OTHER = -1
    EDGE = 0
    ABSENT = 1
    FIRST_WORD = 2
    WORD_BITS = 18
    LONGEST_WORD = 64
    WIDEST_GROUP = 3
    MOST_GROUPS = 256
    MOST_OPERANDS = 256
    # The code of a single that has no feature, from which no known code is composed. One that is still to be found is 0.
    NO_FEATURE = 1
    ONE = 0x3F800000  # the bits of a strength of 1
    # A memo with more bytes or words than this is dropped.
    MOST_BYTES = 1 << 24
    MOST_WORDS = 1 << 17
    # The table for groups of several inputs starts small, and at its largest overwrites.
    FEWEST_SLOTS = 1 << 8
    MOST_SLOTS = 1 << 16


cdef enum:
    # A span's size, in place of a count.
    UNSEEN = 0
    SINGLE = -1  # its start is the id itself, whose strength is 1
    EMPTY = -2


cdef struct Span:
    uint32_t start  # in the memo's entries
    int32_t size


cdef struct Word:
    PyObject* text
    uint32_t hash
    int32_t number


cdef struct Slot:
    uint64_t key
    Span span


@cython.final
cdef class Memo:
    cdef object plan, stamp, edge
    # The size of the lexicon when unknown keys were left out, or -1 if none ever were.
    cdef Py_ssize_t lexicon_size
    cdef Word* words
    # For each word, a span for each group of one input, and then a code for each single.
    cdef Span* spans
    # Those of its lexicon. And for each operand, what its offset adds to a code, and the code of its edge.
    cdef const uint64_t* seeds
    cdef uint64_t* shifts
    # It holds both those tables.
    cdef void* block
    cdef Slot* slots
    cdef uint64_t* entries
    cdef Py_ssize_t word_count, word_room, width, slot_count, stored, entry_count, entry_room

    cdef bint is_full(self) noexcept
    cdef int grow(self) except -1
    cdef int32_t add_word(self, str text, uint32_t code) except -2
    cdef void place_word(self, Word word) noexcept
    cdef int keep(self, const Sensed* sensed, Py_ssize_t count, Span* span) except -1
    cdef int place(self, uint64_t key, Span span) except -1


cdef inline int32_t number_of(Memo self, object value) except -2:
    """A dict would do, but it reads memory in five places where this reads one."""
    if type(value) is not str:
        return EDGE if value is self.edge else ABSENT if value is None else OTHER
    cdef uint32_t code = <uint32_t> hash(value)
    cdef Py_ssize_t at = code & (self.word_room - 1)
    while self.words[at].text:
        if self.words[at].text == <PyObject*> value or (self.words[at].hash == code and <str> self.words[at].text == <str> value):
            return self.words[at].number
        at = (at + 1) & (self.word_room - 1)
    return OTHER if len(<str> value) > LONGEST_WORD or self.word_count >> WORD_BITS else self.add_word(value, code)


cdef inline uint64_t* codes_of(Memo self, int32_t number) noexcept:
    """A word's row, in which the codes follow the spans."""
    return <uint64_t*> (self.spans + number * self.width)


cdef inline Slot* slot_of(Memo self, uint64_t key) noexcept:
    return self.slots + (key * 0x9E3779B97F4A7C15ULL >> 40 & (self.slot_count - 1))


cdef inline int recall(Memo self, Span span, uint64_t** entries, Py_ssize_t* count, Py_ssize_t* room) except -1:
    cdef Py_ssize_t i
    reserve(entries, room, count[0] + max(span.size, 1), sizeof(uint64_t))
    entries[0][count[0]] = <uint64_t> span.start << 32 | ONE
    count[0] += span.size == SINGLE
    for i in range(span.size):
        entries[0][count[0]] = self.entries[span.start + i]
        count[0] += 1
    return 0

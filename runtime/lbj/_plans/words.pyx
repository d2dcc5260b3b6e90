"""What a plan remembers of one lexicon: a number for each distinct word, and the ids that words and groups of them gave.

Only strings are remembered, and each token's are read afresh, so changing a token cannot leave stale features.
A node may run Python, which may run the same plan again. So a memo is replaced and never emptied, and no pointer into
one is held across a node.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.string cimport memcpy, memset

from lbj._features.sink cimport UNKNOWN
from lbj._kernels.pages cimport aligned_to_pages, room_to_align
from lbj._memory cimport allocate

from lbj._plans import nodes


@cython.final
cdef class Memo:
    def __cinit__(self, plan, stamp, Py_ssize_t width, Py_ssize_t operands):
        self.plan, self.stamp, self.width, self.lexicon_size, self.word_count = plan, stamp, width, -1, FIRST_WORD
        self.edge, self.shifts = nodes.EDGE, <uint64_t*> allocate(2 * operands, sizeof(uint64_t))
        self.grow()
        self.slots, self.slot_count = <Slot*> allocate(FEWEST_SLOTS, sizeof(Slot)), FEWEST_SLOTS

    def __dealloc__(self):
        for i in range(self.word_room):
            Py_XDECREF(self.words[i].text)
        PyMem_Free(self.block)
        PyMem_Free(self.slots)
        PyMem_Free(self.shifts)
        PyMem_Free(self.entries)

    cdef bint is_full(self) noexcept:
        return self.word_count > MOST_WORDS or 8 * (self.word_count * self.width + self.entry_count) > MOST_BYTES

    cdef int grow(self) except -1:
        """A first touch of a page can cost as much as several tokens do, so it grows in long steps, into huge pages."""
        cdef Word* old = self.words
        cdef Py_ssize_t i, room = self.word_room, wanted = FEWEST_SLOTS if not room else room * (8 if room < 1 << 11 else 16 if room < 1 << 15 else 2)
        cdef size_t size = wanted * sizeof(Word) + (wanted // 2 + 1) * self.width * sizeof(Span)
        cdef void* block = PyMem_Malloc(room_to_align(size))
        if block == NULL:
            raise MemoryError()
        self.words, self.word_room = <Word*> aligned_to_pages(block, size), wanted
        memset(self.words, 0, wanted * sizeof(Word))
        for i in range(room):
            if old[i].text:
                self.place_word(old[i])
        if room:
            memcpy(self.words + wanted, self.spans, self.word_count * self.width * sizeof(Span))
        else:
            memset(self.words + wanted, 0, self.word_count * self.width * sizeof(Span))
        PyMem_Free(self.block)
        self.block, self.spans = block, <Span*> (self.words + wanted)
        return 0

    cdef int32_t add_word(self, str text, uint32_t code) except -2:
        cdef Word word
        if 2 * self.word_count > self.word_room:
            self.grow()
        memset(self.spans + self.word_count * self.width, 0, self.width * sizeof(Span))
        Py_INCREF(text)
        word.text, word.hash, word.number = <PyObject*> text, code, <int32_t> self.word_count
        self.place_word(word)
        self.word_count += 1
        return word.number

    cdef void place_word(self, Word word) noexcept:
        cdef Py_ssize_t at = word.hash & (self.word_room - 1)
        while self.words[at].text:
            at = (at + 1) & (self.word_room - 1)
        self.words[at] = word

    cdef int keep(self, const Sensed* sensed, Py_ssize_t count, Span* span) except -1:
        cdef Py_ssize_t i, start = self.entry_count
        reserve(&self.entries, &self.entry_room, start + count, sizeof(uint64_t))
        for i in range(count):
            self.entries[self.entry_count] = sensed[i].entry
            self.entry_count += sensed[i].entry != UNKNOWN
        span.start, span.size = <uint32_t> start, <int32_t> (self.entry_count - start) or EMPTY
        if span.size == 1 and <uint32_t> self.entries[start] == ONE:
            span.start, span.size, self.entry_count = self.entries[start] >> 32, SINGLE, start
        return 0

    cdef int place(self, uint64_t key, Span span) except -1:
        cdef Slot* old = self.slots
        cdef Py_ssize_t i, count = self.slot_count
        self.stored += 1
        if 4 * self.stored > count and count < MOST_SLOTS:
            self.slots, self.slot_count = <Slot*> allocate(4 * count, sizeof(Slot)), 4 * count
            for i in range(count):
                if old[i].key:
                    slot_of(self, old[i].key)[0] = old[i]
            PyMem_Free(old)
        slot_of(self, key).key = key
        slot_of(self, key).span = span
        return 0

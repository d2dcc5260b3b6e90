"""Running a compiled expression. Each distinct word's ids are found once, and remembered with the lexicon.

Only strings are remembered, and each token's are read afresh, so changing a token cannot leave stale features.
A node may run Python, which may run this plan again. So a memo is replaced and never emptied, and no pointer into
one is held across a node.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from lbj._features.extractor cimport Compiled
from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport UNKNOWN, Sensed, Sink
from lbj._memory cimport allocate, prefetch, reserve
from lbj._packages.calls cimport Call, this_call
from lbj._plans.nodes cimport Column, Node, step

from lbj._blame import raise_in
from lbj._errors import LbjError
from lbj._plans import linking, nodes, vectors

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
    ONE = 0x3F800000  # the bits of a strength of 1
    # A memo with more bytes or words than this is dropped.
    MOST_BYTES = 1 << 24
    MOST_WORDS = 1 << 17
    # The table for groups of several inputs starts small, and at its largest overwrites.
    FEWEST_SLOTS = 1 << 8
    MOST_SLOTS = 1 << 16

cdef object edge = nodes.EDGE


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


cdef struct Miss:
    int32_t group
    int32_t number
    uint64_t key  # 0 if it is not to be remembered
    Py_ssize_t first, end


cdef struct Slot:
    uint64_t key
    Span span


cdef struct Group:
    int32_t width
    int32_t inputs[WIDEST_GROUP]


@cython.final
cdef class Memo:
    cdef object plan, stamp
    # The size of the lexicon when unknown keys were left out, or -1 if none ever were.
    cdef Py_ssize_t lexicon_size
    cdef Word* words
    # For each word, a span for each group of one input.
    cdef Span* spans
    cdef Slot* slots
    cdef uint64_t* entries
    cdef Py_ssize_t word_count, word_room, width, span_room, slot_count, stored, entry_count, entry_room

    def __cinit__(self, plan, stamp, Py_ssize_t width):
        self.plan, self.stamp, self.width, self.lexicon_size, self.word_count = plan, stamp, width, -1, FIRST_WORD
        self.words, self.word_room = <Word*> allocate(FEWEST_SLOTS, sizeof(Word)), FEWEST_SLOTS
        self.spans, self.span_room = <Span*> allocate(FIRST_WORD * width, sizeof(Span)), FIRST_WORD * width
        self.slots, self.slot_count = <Slot*> allocate(FEWEST_SLOTS, sizeof(Slot)), FEWEST_SLOTS

    def __dealloc__(self):
        for i in range(self.word_room):
            Py_XDECREF(self.words[i].text)
        PyMem_Free(self.words)
        PyMem_Free(self.spans)
        PyMem_Free(self.slots)
        PyMem_Free(self.entries)

    cdef inline bint is_full(self) noexcept:
        return self.word_count > MOST_WORDS or 8 * (self.word_count * self.width + self.entry_count) > MOST_BYTES

    cdef inline int32_t number(self, object value) except -2:
        """A dict would do, but it reads memory in five places where this reads one."""
        if type(value) is not str:
            return EDGE if value is edge else ABSENT if value is None else OTHER
        cdef uint32_t code = <uint32_t> hash(value)
        cdef Py_ssize_t at = code & (self.word_room - 1)
        while self.words[at].text:
            if self.words[at].text == <PyObject*> value or (self.words[at].hash == code and <str> self.words[at].text == <str> value):
                return self.words[at].number
            at = (at + 1) & (self.word_room - 1)
        return OTHER if len(<str> value) > LONGEST_WORD or self.word_count >> WORD_BITS else self.add_word(value, code)

    cdef int32_t add_word(self, str text, uint32_t code) except -2:
        cdef Word* old = self.words
        cdef Word word
        cdef Py_ssize_t i, room = self.word_room
        reserve(&self.spans, &self.span_room, (self.word_count + 1) * self.width, sizeof(Span))
        memset(self.spans + self.word_count * self.width, 0, self.width * sizeof(Span))
        if 2 * self.word_count > room:
            self.words, self.word_room = <Word*> allocate(2 * room, sizeof(Word)), 2 * room
            for i in range(room):
                if old[i].text:
                    self.place_word(old[i])
            PyMem_Free(old)
        Py_INCREF(text)
        word.text, word.hash, word.number = <PyObject*> text, code, <int32_t> self.word_count
        self.place_word(word)
        self.word_count += 1
        return word.number

    cdef inline void place_word(self, Word word) noexcept:
        cdef Py_ssize_t at = word.hash & (self.word_room - 1)
        while self.words[at].text:
            at = (at + 1) & (self.word_room - 1)
        self.words[at] = word

    cdef inline Slot* slot(self, uint64_t key) noexcept:
        return self.slots + (key * 0x9E3779B97F4A7C15ULL >> 40 & (self.slot_count - 1))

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

    cdef inline int recall(self, Span span, Sink sink) except -1:
        cdef Py_ssize_t i
        reserve(&sink.entries, &sink.entry_room, sink.entry_count + max(span.size, 1), sizeof(uint64_t))
        sink.entries[sink.entry_count] = <uint64_t> span.start << 32 | ONE
        sink.entry_count += span.size == SINGLE
        for i in range(span.size):
            sink.entries[sink.entry_count] = self.entries[span.start + i]
            sink.entry_count += 1
        return 0

    cdef int place(self, uint64_t key, Span span) except -1:
        cdef Slot* old = self.slots
        cdef Py_ssize_t i, count = self.slot_count
        self.stored += 1
        if 4 * self.stored > count and count < MOST_SLOTS:
            self.slots, self.slot_count = <Slot*> allocate(4 * count, sizeof(Slot)), 4 * count
            for i in range(count):
                if old[i].key:
                    self.slot(old[i].key)[0] = old[i]
            PyMem_Free(old)
        self.slot(key).key = key
        self.slot(key).span = span
        return 0


@cython.final
cdef class Linked:
    cdef Node whole, rest
    cdef tuple columns, nodes
    cdef int32_t* offsets
    # Those of one input come first.
    cdef Group* groups
    cdef Py_ssize_t narrow_count
    cdef bint has_cached
    cdef object needs, batch_size

    def __cinit__(self, linked):
        groups = sorted(linked.groups, key=width_of)
        self.whole, self.rest, self.has_cached = linked.whole, linked.rest, linked.has_cached
        self.needs, self.batch_size = linked.needs, max([each.vectors.batch_size for each in linked.needs], default=None)
        self.columns, self.nodes = tuple([column for _, column in linked.inputs]), tuple([each.node for each in groups])
        self.offsets = <int32_t*> allocate(len(linked.inputs), sizeof(int32_t))
        self.groups = <Group*> allocate(len(groups), sizeof(Group))
        for place, (offset, _) in enumerate(linked.inputs):
            self.offsets[place] = offset
        for place, group in enumerate(groups):
            self.groups[place].width = len(group.inputs)
            self.narrow_count += len(group.inputs) == 1
            for index, own in enumerate(group.inputs):
                self.groups[place].inputs[index] = own

    def __dealloc__(self):
        PyMem_Free(self.offsets)
        PyMem_Free(self.groups)

    cdef inline tuple read(self, object item, Memo memo, int32_t* numbers):
        """The value of each input, and its number."""
        cdef Py_ssize_t i
        cdef int32_t offset, reached = 0
        cdef tuple values = PyTuple_New(len(self.columns))
        token = item
        for i in range(len(self.columns)):
            offset = self.offsets[i]
            if reached < 0 < offset:
                token, reached = item, 0
            while reached != offset:
                token, reached = step(token, offset > 0), reached + (1 if offset > 0 else -1)
            value = edge if token is edge else (<Column> self.columns[i]).get(token)
            Py_INCREF(value)
            PyTuple_SET_ITEM(values, i, value)
            numbers[i] = memo.number(value)
            prefetch(memo.spans + max(numbers[i], 0) * memo.width)
        return values

    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow, Memo memo) except -1:
        cdef int32_t numbers[MOST_GROUPS * WIDEST_GROUP]
        cdef Miss misses[MOST_GROUPS]
        cdef tuple values = self.read(item, memo, numbers)
        cdef Py_ssize_t group, i, missed = 0
        cdef int32_t signs, number
        cdef Miss* miss
        cdef Span span
        for group in range(self.narrow_count):
            number = numbers[self.groups[group].inputs[0]]
            if number != OTHER and memo.spans[number * memo.width + group].size != UNSEEN:
                memo.recall(memo.spans[number * memo.width + group], sink)
            else:
                misses[missed].group, misses[missed].number, misses[missed].key = <int32_t> group, number, number != OTHER
                missed += 1
        cdef uint64_t keys[MOST_GROUPS]
        for group in range(self.narrow_count, len(self.nodes)):
            keys[group], signs = group + 1, 0
            for i in range(self.groups[group].width):
                number = numbers[self.groups[group].inputs[i]]
                keys[group], signs = keys[group] | <uint64_t> number << (8 + WORD_BITS * i), signs | number
            keys[group] *= signs >= 0
            prefetch(memo.slot(keys[group]))
        for group in range(self.narrow_count, len(self.nodes)):
            if keys[group] and memo.slot(keys[group]).key == keys[group]:
                memo.recall(memo.slot(keys[group]).span, sink)
            else:
                misses[missed].group, misses[missed].key = <int32_t> group, keys[group]
                missed += 1
        if not missed:
            return 0
        # A `cached` classifier's result is not kept if it reads outside scores.
        cdef Call call = this_call() if self.has_cached else None
        cdef Py_ssize_t reads = 0 if call is None else call.unsteady_reads
        # They are all looked up at once, so that they wait for memory together.
        for i in range(missed):
            misses[i].first = sink.count
            (<Node> self.nodes[misses[i].group]).run(values, sink)
            misses[i].end = sink.count
        if lexicon.look_up(sink, grow) or (call is not None and call.unsteady_reads != reads):
            return 0
        for i in range(missed):
            miss = &misses[i]
            if miss.key and miss.group < self.narrow_count:
                memo.keep(sink.sensed + miss.first, miss.end - miss.first, &memo.spans[miss.number * memo.width + miss.group])
            elif miss.key:
                memo.keep(sink.sensed + miss.first, miss.end - miss.first, &span)
                memo.place(miss.key, span)
        return 0


def width_of(group):
    return len(group.inputs)


@cython.final
cdef class Plan(Compiled):
    """`describe` gives the expression. It is called at the first use, since it may name what is declared later."""

    cdef object instance, describe, described
    cdef Linked linked

    def __init__(self, package, describe):
        self.instance, self.describe = package.origin.instance, describe

    @property
    def expression(self):
        if self.described is None:
            self.described = self.describe()
        return self.described

    cdef inline Linked link(self):
        if self.linked is None:
            self.linked = Linked(linking.link(self.expression))
        return self.linked

    @property
    def batch_size(self):
        try:
            return self.link().batch_size
        except LbjError as error:
            raise_in(self.describe, error)

    def ahead(self, items, name):
        return vectors.ahead(self.link().needs, items, self.batch_size, name)

    def __call__(self, item, Sink sink not None, /):
        try:
            self.link().whole.run(item, sink)
        except LbjError as error:
            raise_in(self.describe, error)

    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
        try:
            return self.gather_with_memo(item, sink, lexicon, grow)
        except LbjError as error:
            raise_in(self.describe, error)

    cdef inline int gather_with_memo(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
        cdef Linked linked = self.link()
        linked.rest.run(item, sink)
        if not linked.nodes:
            return 0
        stamp = self.instance.memos().stamp if linked.has_cached else None
        cdef Memo memo = <Memo> lexicon.memo
        if (memo is None or memo.plan is not linked or memo.stamp is not stamp or memo.is_full()
                or (memo.lexicon_size >= 0 and (grow or memo.lexicon_size != lexicon.count))):
            memo = lexicon.memo = Memo(linked, stamp, linked.narrow_count)
        if not grow:
            memo.lexicon_size = lexicon.count
        return linked.gather(item, sink, lexicon, grow, memo)

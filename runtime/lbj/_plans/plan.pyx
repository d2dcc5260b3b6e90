"""Running a compiled expression. Each distinct word's ids are found once, and remembered with the lexicon.

Only strings are remembered, and each token's are read afresh, so changing a token cannot leave stale features.
A node may run Python, which may run this plan again. So a memo is replaced and never emptied, and no pointer into
one is held across a node.
"""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from lbj._features.extractor cimport Compiled
from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport Sink
from lbj._memory cimport allocate, prefetch, reserve
from lbj._plans.nodes cimport Column, Node, step

from lbj._plans import linking, nodes

cdef enum:
    # A word's number in a memo. The first few stand for no string.
    OTHER = -1
    EDGE = 0
    ABSENT = 1
    FIRST_WORD = 2
    WORD_BITS = 18
    LONGEST_WORD = 64
    WIDEST_GROUP = 3
    MOST_INPUTS = 768
    # A memo with more bytes or words than this is dropped.
    MOST_BYTES = 1 << 24
    MOST_WORDS = 1 << 17
    # The table for groups of several inputs starts small, and at its largest overwrites.
    FEWEST_SLOTS = 1 << 8
    MOST_SLOTS = 1 << 16

cdef object edge = nodes.EDGE


cdef struct Span:
    uint32_t start  # in the memo's entries; 0 if they are not known yet
    uint32_t size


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
    cdef dict words
    # For each word, a span for each group of one input.
    cdef Span* spans
    cdef Slot* slots
    cdef uint64_t* entries
    cdef Py_ssize_t width, span_room, slot_count, stored, entry_count, entry_room

    def __cinit__(self, plan, stamp, Py_ssize_t width):
        self.plan, self.stamp, self.width, self.lexicon_size, self.words = plan, stamp, width, -1, {}
        self.spans, self.span_room = <Span*> allocate(FIRST_WORD * width, sizeof(Span)), FIRST_WORD * width
        self.slots, self.slot_count = <Slot*> allocate(FEWEST_SLOTS, sizeof(Slot)), FEWEST_SLOTS
        self.entries, self.entry_count, self.entry_room = <uint64_t*> allocate(1, sizeof(uint64_t)), 1, 1

    def __dealloc__(self):
        PyMem_Free(self.spans)
        PyMem_Free(self.slots)
        PyMem_Free(self.entries)

    cdef inline bint is_full(self) noexcept:
        cdef Py_ssize_t words = len(self.words)
        return words > MOST_WORDS or 8 * (words * self.width + self.entry_count) > MOST_BYTES

    cdef inline int32_t number(self, object value) except -2:
        if type(value) is not str:
            return EDGE if value is edge else ABSENT if value is None else OTHER
        cdef PyObject* found = PyDict_GetItemWithError(self.words, value)
        if found != NULL:
            return <object> found
        cdef Py_ssize_t number = FIRST_WORD + len(self.words)
        if len(<str> value) > LONGEST_WORD or number >> WORD_BITS:
            return OTHER
        reserve(&self.spans, &self.span_room, (number + 1) * self.width, sizeof(Span))
        memset(self.spans + number * self.width, 0, self.width * sizeof(Span))
        self.words[value] = number
        return <int32_t> number

    cdef inline Slot* slot(self, uint64_t key) noexcept:
        return self.slots + (key * 0x9E3779B97F4A7C15ULL >> 40 & (self.slot_count - 1))

    cdef uint32_t keep(self, const uint64_t* entries, Py_ssize_t count) except 0:
        reserve(&self.entries, &self.entry_room, self.entry_count + count, sizeof(uint64_t))
        memcpy(self.entries + self.entry_count, entries, count * sizeof(uint64_t))
        self.entry_count += count
        return <uint32_t> (self.entry_count - count)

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

    def __cinit__(self, linked):
        groups = sorted(linked.groups, key=width_of)
        self.whole, self.rest, self.has_cached = linked.whole, linked.rest, linked.has_cached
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
        cdef int32_t numbers[MOST_INPUTS]
        cdef tuple values = self.read(item, memo, numbers)
        cdef Py_ssize_t group, i, first, text_size, start
        cdef int32_t signs, number = 0
        cdef uint64_t key
        cdef Span span
        for group in range(len(self.nodes)):
            key, signs, span.start = group + 1, 0, 0
            for i in range(self.groups[group].width):
                number = numbers[self.groups[group].inputs[i]]
                key, signs = key | <uint64_t> number << (8 + WORD_BITS * i), signs | number
            if signs >= 0 and group < self.narrow_count:
                span = memo.spans[number * memo.width + group]
            elif signs >= 0 and memo.slot(key).key == key:
                span = memo.slot(key).span
            if span.start:
                reserve(&sink.entries, &sink.entry_room, sink.entry_count + span.size, sizeof(uint64_t))
                for i in range(span.size):
                    sink.entries[sink.entry_count + i] = memo.entries[span.start + i]
                sink.entry_count += span.size
                continue
            first, text_size, start = sink.count, sink.text_size, sink.entry_count
            (<Node> self.nodes[group]).run(values, sink)
            lexicon.look_up(sink, first, grow)
            sink.text_size = text_size
            if signs >= 0:
                span.size = <uint32_t> (sink.entry_count - start)
                span.start = memo.keep(sink.entries + start, span.size)
                if group < self.narrow_count:
                    memo.spans[number * memo.width + group] = span
                else:
                    memo.place(key, span)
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

    def __call__(self, item, Sink sink not None, /):
        self.link().whole.run(item, sink)

    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1:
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

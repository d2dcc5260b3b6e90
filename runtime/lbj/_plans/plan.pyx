"""Running a compiled expression, for one object or for a run of tokens. Each distinct word's ids are found once."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int32_t, uint64_t

from lbj._features.batches cimport RowBatch
from lbj._features.extractor cimport Compiled
from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport UNKNOWN, Sink
from lbj._memory cimport allocate, prefetch, reserve
from lbj._packages.calls cimport Call, this_call
from lbj._plans.nodes cimport Column, Node, step
from lbj._plans.words cimport (
    MOST_GROUPS, OTHER, UNSEEN, WIDEST_GROUP, WORD_BITS, Memo, Slot, Span, number_of, recall, slot_of,
)

from lbj._blame import raise_in
from lbj._errors import LbjError
from lbj._plans import linking, nodes, vectors

cdef enum:
    # A run's words are read once each, as far as the farthest neighbour. Its misses then wait for memory together.
    FARTHEST_IN_RUNS = 16
    LONGEST_RUN = 64

cdef object edge = nodes.EDGE


cdef struct Miss:
    int32_t token  # its place in a run
    int32_t group
    int32_t number
    uint64_t key  # 0 if it is not to be remembered
    Py_ssize_t first, end


cdef struct Group:
    int32_t width
    int32_t inputs[WIDEST_GROUP]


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
    # For runs: the distinct columns, each with the least and the greatest of its offsets; and the column of each input.
    cdef tuple distinct
    cdef int32_t* reaches
    cdef int32_t* column_of
    cdef int32_t before, after
    cdef bint has_rest, takes_runs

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
        self.distinct, self.has_rest = tuple(dict.fromkeys(self.columns)), linked.has_rest
        self.reaches = <int32_t*> allocate(2 * len(self.distinct), sizeof(int32_t))
        self.column_of = <int32_t*> allocate(len(self.columns), sizeof(int32_t))
        for place, column in enumerate(self.columns):
            self.column_of[place] = self.distinct.index(column)
        for place, column in enumerate(self.distinct):
            offsets = [offset for offset, own in linked.inputs if own is column]
            self.reaches[2 * place], self.reaches[2 * place + 1] = min(offsets), max(offsets)
            self.before, self.after = max(self.before, -min(offsets)), max(self.after, max(offsets))
        self.takes_runs = not linked.needs and max(self.before, self.after) <= FARTHEST_IN_RUNS

    def __dealloc__(self):
        PyMem_Free(self.offsets)
        PyMem_Free(self.groups)
        PyMem_Free(self.reaches)
        PyMem_Free(self.column_of)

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
            numbers[i] = number_of(memo, value)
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
                recall(memo, memo.spans[number * memo.width + group], &sink.entries, &sink.entry_count, &sink.entry_room)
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
            prefetch(slot_of(memo, keys[group]))
        for group in range(self.narrow_count, len(self.nodes)):
            if keys[group] and slot_of(memo, keys[group]).key == keys[group]:
                recall(memo, slot_of(memo, keys[group]).span, &sink.entries, &sink.entry_count, &sink.entry_room)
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


@cython.final
cdef class Run:
    """Neighbouring objects whose rows are gathered together, in passes: words, spans, the keys that missed, and entries."""

    cdef Linked linked
    cdef Memo memo
    cdef Sink sink
    cdef list items
    # For each column, its value and its word's number at each of `size` places: the run's, and its neighbours'.
    cdef list values
    cdef int32_t* numbers
    cdef Py_ssize_t start, count, size, groups, missed, failed
    # For each object and group.
    cdef Span* spans
    cdef uint64_t* keys
    cdef Miss* misses
    # For each object, where the features that are not remembered start in the sink.
    cdef Py_ssize_t* rests

    def __dealloc__(self):
        PyMem_Free(self.misses)

    cdef int read(self) except -1:
        cdef Linked linked = self.linked
        cdef Py_ssize_t at, column, cells, most = min(len(self.items) - self.start, LONGEST_RUN)
        cdef bint is_linked = linked.before or linked.after
        cdef list line = [None] * (linked.before + most + linked.after)
        token = line[linked.before] = self.items[self.start]
        self.count = 1
        while self.count < most:
            following = self.items[self.start + self.count]
            if is_linked and (step(token, True) is not following or step(following, False) is not token):
                break
            token = line[linked.before + self.count] = following
            self.count += 1
        self.size, self.groups = linked.before + self.count + linked.after, len(linked.nodes)
        for at in range(linked.before + self.count, self.size):
            line[at] = step(line[at - 1], True)
        for at in range(linked.before - 1, -1, -1):
            line[at] = step(line[at + 1], False)
        cells = self.count * self.groups
        self.misses = <Miss*> PyMem_Malloc(
            cells * (sizeof(Miss) + 16) + 8 * (self.count + 1) + 4 * self.size * len(linked.distinct))
        if self.misses == NULL:
            raise MemoryError()
        self.spans = <Span*> (self.misses + cells)
        self.keys = <uint64_t*> (self.spans + cells)
        self.rests = <Py_ssize_t*> (self.keys + cells)
        self.numbers = <int32_t*> (self.rests + self.count + 1)
        self.values = [None] * (self.size * len(linked.distinct))
        for column in range(len(linked.distinct)):
            for at in range(linked.before + linked.reaches[2 * column], linked.before + self.count + linked.reaches[2 * column + 1]):
                value = self.values[column * self.size + at] = (
                    edge if line[at] is edge else (<Column> linked.distinct[column]).get(line[at]))
                self.numbers[column * self.size + at] = number_of(self.memo, value)
                prefetch(self.memo.spans + max(self.numbers[column * self.size + at], 0) * self.memo.width)
        return 0

    cdef inline Py_ssize_t place_of(self, Py_ssize_t input) noexcept:
        """Where the first object's value of this input is."""
        return self.linked.column_of[input] * self.size + self.linked.before + self.linked.offsets[input]

    cdef void recall_spans(self) noexcept:
        """A span that the memo lacks is left UNSEEN, with its key, which is 0 if it is not to be remembered."""
        cdef Linked linked = self.linked
        cdef Memo memo = self.memo
        cdef Py_ssize_t group, token, i
        cdef const int32_t* numbers
        cdef uint64_t* keys
        cdef Span* spans
        cdef Slot* slot
        for group in range(linked.narrow_count, self.groups):
            keys = self.keys + group * self.count
            for token in range(self.count):
                keys[token] = group + 1
            for i in range(linked.groups[group].width):
                numbers = self.numbers + self.place_of(linked.groups[group].inputs[i])
                for token in range(self.count):
                    keys[token] = (keys[token] | <uint64_t> numbers[token] << (8 + WORD_BITS * i)) * (numbers[token] >= 0 < keys[token])
            for token in range(self.count):
                prefetch(slot_of(memo, keys[token]))
        for group in range(self.groups):
            keys, spans = self.keys + group * self.count, self.spans + group * self.count
            numbers = self.numbers + self.place_of(linked.groups[group].inputs[0])
            for token in range(self.count):
                if group < linked.narrow_count:
                    keys[token], spans[token] = numbers[token] != OTHER, memo.spans[max(numbers[token], 0) * memo.width + group]
                    spans[token].size *= numbers[token] != OTHER
                else:
                    slot = slot_of(memo, keys[token])
                    spans[token] = slot.span
                    spans[token].size *= slot.key == keys[token] != 0

    cdef int sense(self) except -1:
        """Put in the sink the features that are never remembered, and then those of the spans that missed."""
        cdef Linked linked = self.linked
        cdef Sink sink = self.sink
        cdef Py_ssize_t group, token, i
        cdef tuple inputs
        cdef Miss* miss
        for token in range(self.count):
            self.failed, self.rests[token] = token, sink.count
            if linked.has_rest:
                linked.rest.run(self.items[self.start + token], sink)
        self.rests[self.count] = sink.count
        for token in range(self.count):
            self.failed, inputs = token, None
            for group in range(self.groups):
                if self.spans[group * self.count + token].size != UNSEEN:
                    continue
                if inputs is None:
                    inputs = PyTuple_New(len(linked.columns))
                    for i in range(len(linked.columns)):
                        value = self.values[self.place_of(i) + token]
                        Py_INCREF(value)
                        PyTuple_SET_ITEM(inputs, i, value)
                miss = self.misses + self.missed
                miss.token, miss.group, miss.first = <int32_t> token, <int32_t> group, sink.count
                (<Node> linked.nodes[group]).run(inputs, sink)
                miss.end = sink.count
                self.missed += 1
        return 0

    cdef int finish(self, RowBatch batch, bint remembers) except -1:
        """Once the sink's keys have been looked up."""
        cdef Memo memo = self.memo
        cdef Py_ssize_t i, group, token, cell
        cdef Miss* miss
        cdef int32_t number
        for i in range(self.missed):
            miss = self.misses + i
            cell = miss.group * self.count + miss.token
            memo.keep(self.sink.sensed + miss.first, miss.end - miss.first, self.spans + cell)
            if remembers and self.keys[cell] and miss.group < self.linked.narrow_count:
                number = self.numbers[self.place_of(self.linked.groups[miss.group].inputs[0]) + miss.token]
                memo.spans[number * memo.width + miss.group] = self.spans[cell]
            elif remembers and self.keys[cell]:
                memo.place(self.keys[cell], self.spans[cell])
        for token in range(self.count):
            reserve(&batch.entries, &batch.entry_room, batch.size + self.rests[token + 1] - self.rests[token], sizeof(uint64_t))
            for i in range(self.rests[token], self.rests[token + 1]):
                batch.entries[batch.size] = self.sink.sensed[i].entry
                batch.size += self.sink.sensed[i].entry != UNKNOWN
            for group in range(self.groups):
                recall(memo, self.spans[group * self.count + token], &batch.entries, &batch.size, &batch.entry_room)
            batch.end_row()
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
        if linked.has_rest:
            linked.rest.run(item, sink)
        return linked.gather(item, sink, lexicon, grow, self.memo_for(lexicon, grow)) if linked.nodes else 0

    cdef Memo memo_for(self, Lexicon lexicon, bint grow):
        cdef Linked linked = self.linked
        stamp = self.instance.memos().stamp if linked.has_cached else None
        cdef Memo memo = <Memo> lexicon.memo
        if (memo is None or memo.plan is not linked or memo.stamp is not stamp or memo.is_full()
                or (memo.lexicon_size >= 0 and (grow or memo.lexicon_size != lexicon.count))):
            memo = lexicon.memo = Memo(linked, stamp, linked.narrow_count)
        if not grow:
            memo.lexicon_size = lexicon.count
        return memo

    cdef Py_ssize_t gather_run(self, list items, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1:
        # The extractor has asked for the batch size, so the expression is linked.
        if not self.linked.takes_runs or not self.linked.nodes:
            return 0
        cdef Run run = Run.__new__(Run)
        cdef Call call = this_call() if self.linked.has_cached else None
        cdef Py_ssize_t reads = 0 if call is None else call.unsteady_reads
        run.linked, run.memo, run.items, run.start, run.sink = self.linked, self.memo_for(lexicon, False), items, start, Sink()
        try:
            run.read()
        except Exception:
            # Taken one by one, the object at fault is named, and one whose value is never used does no harm.
            return 0
        run.recall_spans()
        try:
            try:
                run.sense()
            except LbjError as error:
                raise_in(self.describe, error)
        except Exception as error:
            blaming(error, start + run.failed)
            raise
        if run.sink.vectors is not None:
            # A body has sensed a vector, which each row must take for itself.
            self.linked.takes_runs = False
            return 0
        lexicon.look_up(run.sink, False)
        run.finish(batch, call is None or call.unsteady_reads == reads)
        return run.count

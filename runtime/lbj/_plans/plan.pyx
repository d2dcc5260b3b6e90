"""Running a compiled expression, for one object or for a run of tokens. Each distinct word's ids are found once."""

cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from lbj._features.batches cimport RowBatch
from lbj._features.blocks cimport Block
from lbj._features.conjunctions cimport Conjunctions, bucket_of, conjunctions_of, id_of, joined, operand_code
from lbj._features.extractor cimport Compiled
from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport UNKNOWN, Sensed, Sink
from lbj._memory cimport allocate, prefetch, reserve
from lbj._packages.calls cimport Call, this_call
from lbj._plans.nodes cimport Column, Node, step
from lbj._plans.words cimport (
    MOST_GROUPS, ONE, OTHER, SINGLE, UNSEEN, WIDEST_GROUP, WORD_BITS, Memo, Slot, Span, number_of, recall, slot_of,
)

from lbj._blame import raise_in
from lbj._errors import LbjError
from lbj._packages.results import exact_key
from lbj._plans import linking, nodes, vectors

cdef enum:
    # A run's words are read once each, as far as the farthest neighbour. Its misses then wait for memory together.
    FARTHEST_IN_RUNS = 16
    LONGEST_RUN = 64
    # A run ends early once its keys take this many bytes.
    MOST_TEXT = 1 << 16
    # The code of an operand that has no feature, with which no conjunction is known. A code that is still to be found is 0.
    NO_FEATURE = 1
    # An object is fetched this many places before it is read.
    AHEAD = 8
    BUCKETS_AHEAD = 24

cdef object edge = nodes.EDGE


cdef struct Miss:
    int32_t token  # its place in a run
    int32_t group
    int32_t number
    int32_t after  # in a run, the same token's next miss, or -1
    uint64_t key  # 0 if it is not to be remembered
    Py_ssize_t first, end


cdef struct Range:
    Py_ssize_t first, end


cdef struct Group:
    int32_t width
    int32_t inputs[WIDEST_GROUP]


cdef int32_t* array_of(list numbers) except NULL:
    cdef int32_t* array = <int32_t*> allocate(len(numbers), sizeof(int32_t))
    for place, number in enumerate(numbers):
        array[<Py_ssize_t> place] = number
    return array


@cython.final
cdef class Linked:
    cdef Node whole, rest
    cdef tuple columns, nodes
    cdef int32_t* offsets
    # Those of one input come first, and those that are only conjunctions of operands last.
    cdef Group* groups
    cdef Py_ssize_t narrow_count, plain_count
    # Each operand's node, and its input. And for each conjunction, its number of operands and then their places.
    cdef tuple operands
    cdef int32_t* operand_inputs
    cdef int32_t* conjunctions
    cdef Py_ssize_t conjunction_count
    cdef bint has_cached
    cdef object needs, batch_size
    # For runs: the distinct columns, each with the least and the greatest of its offsets; and the column of each input.
    cdef tuple distinct
    cdef int32_t* reaches
    cdef int32_t* column_of
    cdef int32_t before, after
    cdef bint has_rest, takes_runs, is_one_vector

    def __cinit__(self, linked):
        groups = sorted(linked.groups, key=rank_of)
        self.whole, self.rest, self.has_cached = linked.whole, linked.rest, linked.has_cached
        self.needs, self.batch_size = linked.needs, max([each.vectors.batch_size for each in linked.needs], default=None)
        self.columns, self.nodes = tuple([column for _, column in linked.inputs]), tuple([each.node for each in groups])
        self.offsets = array_of([offset for offset, _ in linked.inputs])
        self.groups = <Group*> allocate(len(groups), sizeof(Group))
        for place, group in enumerate(groups):
            self.groups[place].width = len(group.inputs)
            self.narrow_count += len(group.inputs) == 1
            self.plain_count += not group.conjunctions
            for index, own in enumerate(group.inputs):
                self.groups[place].inputs[index] = own
        self.operands = tuple([each.node for each in linked.operands])
        self.operand_inputs = array_of([each.input for each in linked.operands])
        conjunctions = [each for group in groups for each in group.conjunctions]
        self.conjunctions = array_of([number for each in conjunctions for number in (len(each), *each)])
        self.conjunction_count = len(conjunctions)
        self.distinct, self.has_rest = tuple(dict.fromkeys(self.columns)), linked.has_rest
        self.reaches = <int32_t*> allocate(2 * len(self.distinct), sizeof(int32_t))
        self.column_of = array_of([self.distinct.index(column) for column in self.columns])
        for place, column in enumerate(self.distinct):
            offsets = [offset for offset, own in linked.inputs if own is column]
            self.reaches[2 * place], self.reaches[2 * place + 1] = min(offsets), max(offsets)
            self.before, self.after = max(self.before, -min(offsets)), max(self.after, max(offsets))
        self.is_one_vector = linked.is_one_vector
        self.takes_runs = not linked.has_vectors and max(self.before, self.after) <= FARTHEST_IN_RUNS

    def __dealloc__(self):
        PyMem_Free(self.offsets)
        PyMem_Free(self.groups)
        PyMem_Free(self.reaches)
        PyMem_Free(self.column_of)
        PyMem_Free(self.operand_inputs)
        PyMem_Free(self.conjunctions)

    cdef inline list read(self, object item, Memo memo, int32_t* numbers):
        """The value of each input, and its number."""
        cdef Py_ssize_t i
        cdef int32_t offset, reached = 0
        cdef list values = PyList_New(len(self.columns))
        token = item
        for i in range(len(self.columns)):
            offset = self.offsets[i]
            if reached < 0 < offset:
                token, reached = item, 0
            while reached != offset:
                token, reached = step(token, offset > 0), reached + (1 if offset > 0 else -1)
            value = edge if token is edge else (<Column> self.columns[i]).get(token)
            Py_INCREF(value)
            PyList_SET_ITEM(values, i, value)
            numbers[i] = number_of(memo, value)
            prefetch(memo.spans + max(numbers[i], 0) * memo.width)
        return values

    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow, Memo memo) except -1:
        cdef int32_t numbers[MOST_GROUPS * WIDEST_GROUP]
        cdef Miss misses[MOST_GROUPS]
        cdef list values = self.read(item, memo, numbers)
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
    cdef Conjunctions index  # None if conjunctions must be spelled
    cdef Sink sink
    cdef list items
    # The token at each place, with the run's neighbours. For each column, its value and its word's number at each place.
    cdef list line, values
    # What a group's node takes. Only that group's inputs are current.
    cdef list inputs
    cdef int32_t* numbers
    cdef Py_ssize_t size, start, count, groups, conjunctions, missed
    # How many of its objects have been sensed.
    cdef Py_ssize_t done
    # For each group and object.
    cdef Span* spans
    cdef uint64_t* keys
    cdef Miss* misses
    # For each operand, a code for each object. Then the same for each conjunction, whose entries replace its codes.
    cdef uint64_t* codes
    # For each object, where the features that are not remembered are in the sink.
    cdef Range rests[LONGEST_RUN]

    def __cinit__(self, Linked linked not None, list items not None):
        cdef Py_ssize_t most = min(len(items), LONGEST_RUN), cells = most * len(linked.nodes)
        self.linked, self.items, self.sink = linked, items, Sink()
        self.inputs = [None] * len(linked.columns)
        self.size = linked.before + most + linked.after
        self.line, self.values = [None] * self.size, [None] * (self.size * len(linked.distinct))
        self.numbers = <int32_t*> allocate(len(self.values), sizeof(int32_t))
        self.spans, self.keys = <Span*> allocate(cells, sizeof(Span)), <uint64_t*> allocate(cells, sizeof(uint64_t))
        self.misses = <Miss*> allocate(cells, sizeof(Miss))
        self.codes = <uint64_t*> allocate(most * (len(linked.operands) + linked.conjunction_count), sizeof(uint64_t))

    def __dealloc__(self):
        PyMem_Free(self.numbers)
        PyMem_Free(self.spans)
        PyMem_Free(self.keys)
        PyMem_Free(self.misses)
        PyMem_Free(self.codes)

    cdef int read(self, Py_ssize_t start) except -1:
        cdef Linked linked = self.linked
        cdef Memo memo = self.memo
        cdef list line = self.line, items = self.items, values = self.values
        cdef Py_ssize_t at, column, first, end, count = 1
        cdef bint is_linked = linked.before or linked.after
        token = line[linked.before] = items[start]
        while count < self.size - linked.before - linked.after and start + count < len(items):
            if start + count + AHEAD < len(items):
                prefetch(<PyObject*> items[start + count + AHEAD])
                prefetch(<char*> <PyObject*> items[start + count + AHEAD] + 64)
            following = items[start + count]
            if is_linked and (step(token, True) is not following or step(following, False) is not token):
                break
            token = line[linked.before + count] = following
            count += 1
        self.start, self.count, self.missed = start, count, 0
        for at in range(linked.before + count, linked.before + count + linked.after):
            line[at] = step(line[at - 1], True)
        for at in range(linked.before - 1, -1, -1):
            line[at] = step(line[at + 1], False)
        for column in range(len(linked.distinct)):
            first, end = linked.before + linked.reaches[2 * column], linked.before + count + linked.reaches[2 * column + 1]
            reader = <Column> linked.distinct[column]
            for at in range(first, end):
                values[column * self.size + at] = edge if line[at] is edge else reader.get(line[at])
            for at in range(column * self.size + first, column * self.size + end):
                if type(values[at]) is str:
                    prefetch(memo.words + (<uint32_t> hash(values[at]) & (memo.word_room - 1)))
            for at in range(column * self.size + first, column * self.size + end):
                self.numbers[at] = number_of(memo, values[at])
                prefetch(memo.spans + max(self.numbers[at], 0) * memo.width)
                prefetch(memo.spans + (max(self.numbers[at], 0) + 1) * memo.width - 1)
        return 0

    cdef uint64_t new_code(self, Py_ssize_t operand, Py_ssize_t at) except 0:
        cdef Sink sink = self.sink
        cdef uint64_t code = NO_FEATURE
        (<Node> self.linked.operands[operand]).run(self.values[at], sink)
        if sink.count:
            code = operand_code(sink.text + sink.sensed[0].start, sink.sensed[0].size) or NO_FEATURE
        sink.count = sink.text_size = 0
        if self.numbers[at] != OTHER:
            memcpy(self.memo.spans + self.numbers[at] * self.memo.width + self.linked.narrow_count + operand, &code, 8)
        return code

    cdef int compose(self) except -1:
        """Find the entry of each conjunction. A memo keeps a word's codes after its spans."""
        cdef Linked linked = self.linked
        cdef Memo memo = self.memo
        cdef Py_ssize_t operand, token, first, i, _conjunction, count = self.count, total = count * self.conjunctions
        cdef Conjunctions index = self.index
        cdef uint64_t* codes = self.codes
        cdef const uint64_t* own
        cdef const int32_t* described = linked.conjunctions
        cdef uint64_t code
        cdef int32_t number
        for operand in range(len(linked.operands)):
            first = self.place_of(linked.operand_inputs[operand])
            for token in range(count):
                number = self.numbers[first + token]
                memcpy(&code, memo.spans + max(number, 0) * memo.width + linked.narrow_count + operand, 8)
                if number == OTHER or code == 0:
                    code = self.new_code(operand, first + token)
                codes[token] = code
            codes += count
        for _conjunction in range(self.conjunctions):
            memcpy(codes, self.codes + described[1] * count, count * sizeof(uint64_t))
            for i in range(2, described[0] + 1):
                own = self.codes + described[i] * count
                for token in range(count):
                    codes[token] = joined(codes[token], own[token])
            codes, described = codes + count, described + described[0] + 1
        # A processor drops prefetches that come faster than it can serve them, so each waits for an earlier read.
        codes -= total
        for i in range(min(total, BUCKETS_AHEAD)):
            prefetch(bucket_of(index, codes[i]))
        for i in range(total):
            prefetch(bucket_of(index, codes[min(i + BUCKETS_AHEAD, total - 1)]))
            codes[i] = <uint64_t> id_of(index, codes[i]) << 32 | ONE
        return 0

    cdef inline Py_ssize_t place_of(self, Py_ssize_t input) noexcept:
        """Where the first object's value of this input is."""
        return self.linked.column_of[input] * self.size + self.linked.before + self.linked.offsets[input]

    cdef void recall_spans(self) noexcept:
        """List the spans that the memo lacks. Their keys are 0 if they are not to be remembered."""
        cdef Linked linked = self.linked
        cdef Memo memo = self.memo
        cdef Py_ssize_t group, token, i, count = self.count, width = memo.width
        cdef const int32_t* numbers
        cdef const Span* known
        cdef uint64_t* keys
        cdef Span* spans
        cdef Span span
        cdef Slot* slot
        cdef Miss* miss = self.misses
        for group in range(linked.narrow_count, self.groups):
            keys = self.keys + group * count
            for token in range(count):
                keys[token] = group + 1
            for i in range(linked.groups[group].width):
                numbers = self.numbers + self.place_of(linked.groups[group].inputs[i])
                for token in range(count):
                    keys[token] = (keys[token] | <uint64_t> numbers[token] << (8 + WORD_BITS * i)) * (numbers[token] >= 0 < keys[token])
            for token in range(count):
                prefetch(slot_of(memo, keys[token]))
        for group in range(linked.narrow_count):
            spans, known = self.spans + group * count, memo.spans + group
            numbers = self.numbers + self.place_of(linked.groups[group].inputs[0])
            for token in range(count):
                span = known[max(numbers[token], 0) * width]
                spans[token] = span
                miss.token, miss.group, miss.number = <int32_t> token, <int32_t> group, numbers[token]
                miss.key = numbers[token] != OTHER
                miss += (numbers[token] == OTHER) | (span.size == UNSEEN)
        for group in range(linked.narrow_count, self.groups):
            keys, spans = self.keys + group * count, self.spans + group * count
            for token in range(count):
                slot = slot_of(memo, keys[token])
                spans[token] = slot.span
                miss.token, miss.group, miss.key = <int32_t> token, <int32_t> group, keys[token]
                miss += (slot.key != keys[token]) | (keys[token] == 0)
        self.missed = miss - self.misses

    cdef int sense(self) except -1:
        """Put in the sink the features that are never remembered, and those of the spans that missed.

        It goes object by object, so that an error is that of the first object at fault.
        """
        cdef Linked linked = self.linked
        cdef Sink sink = self.sink
        cdef Py_ssize_t token, i
        cdef int32_t firsts[LONGEST_RUN]
        cdef int32_t at
        cdef Miss* miss
        self.done = 0
        for token in range(self.count):
            firsts[token] = -1
        for i in range(self.missed - 1, -1, -1):
            self.misses[i].after, firsts[self.misses[i].token] = firsts[self.misses[i].token], <int32_t> i
        for token in range(self.count):
            self.rests[token].first = sink.earlier_count = sink.count
            sink.earlier_text = sink.text_size
            if linked.has_rest:
                linked.rest.run(self.items[self.start + token], sink)
            self.rests[token].end, at = sink.count, firsts[token]
            while at >= 0:
                miss = self.misses + at
                for i in range(linked.groups[miss.group].width):
                    self.set_input(linked.groups[miss.group].inputs[i], token)
                miss.first = sink.count
                (<Node> linked.nodes[miss.group]).run(self.inputs, sink)
                miss.end, at = sink.count, miss.after
            if sink.vectors is not None:
                # A body has sensed a vector, which each row must take for itself.
                sink.count, sink.vectors, linked.takes_runs = sink.earlier_count, None, False
                break
            self.done += 1
            if sink.text_size > MOST_TEXT:
                break
        return 0

    cdef inline void set_input(self, Py_ssize_t input, Py_ssize_t token) noexcept:
        self.inputs[input] = self.values[self.place_of(input) + token]

    cdef int finish(self, RowBatch batch, bint remembers) except -1:
        """Once the sink's keys have been looked up."""
        cdef Memo memo = self.memo
        cdef Py_ssize_t i, group, token, count = self.count, groups = self.groups, conjunctions = self.conjunctions
        cdef Py_ssize_t most = count * conjunctions + 1
        cdef const uint64_t* composed = self.codes + len(self.linked.operands) * count
        cdef const Sensed* sensed = self.sink.sensed
        cdef Span* spans = self.spans
        cdef Miss* miss
        cdef Span span
        for i in range(self.missed):
            miss = self.misses + i
            if miss.token >= self.done:
                continue
            memo.keep(sensed + miss.first, miss.end - miss.first, &span)
            spans[miss.group * count + miss.token] = span
            if remembers and miss.key and miss.group < self.linked.narrow_count:
                memo.spans[miss.number * memo.width + miss.group] = span
            elif remembers and miss.key:
                memo.place(miss.key, span)
        for i in range(groups * count):
            most += max(spans[i].size, 1)
        for token in range(self.done):
            most += self.rests[token].end - self.rests[token].first
        reserve(&batch.entries, &batch.entry_room, batch.size + most, sizeof(uint64_t))
        cdef uint64_t* end = batch.entries + batch.size
        for token in range(self.done):
            for i in range(self.rests[token].first, self.rests[token].end):
                end[0] = sensed[i].entry
                end += end[0] != UNKNOWN
            for group in range(groups):
                span = spans[group * count + token]
                end[0] = <uint64_t> span.start << 32 | ONE
                end += span.size == SINGLE
                if span.size > 0:
                    memcpy(end, memo.entries + span.start, span.size * sizeof(uint64_t))
                    end += span.size
            for i in range(conjunctions):
                end[0] = composed[i * count + token]
                end += <int64_t> end[0] >= 0
            batch.size = end - batch.entries
            batch.end_row()
        return 0


cdef Py_ssize_t add_ready_vectors(object need, list items, Py_ssize_t start, RowBatch batch) except -1:
    """Add rows for as long as their vectors are ready. They have the key, and so the ids, of the batch's last row."""
    if not batch.count or batch.extents[batch.count].shared_ids == NULL:
        return 0
    cdef Block block = batch.blocks[len(batch.blocks) - 1]
    cdef Column column = need.path[0]
    cdef Py_ssize_t done = start
    ready, argument_of = need.vectors.ready()
    reserve(&batch.entries, &batch.entry_room, batch.size + min(len(ready), len(items) - start) * ((block.size + 1) // 2), 8)
    while done < len(items):
        try:
            part = column.get(items[done])
            values = None if part is None else ready.get(exact_key(part if argument_of is None else argument_of(part)))
        except Exception:
            # It is raised again, with its object's place, when that is taken alone.
            break
        if values is None:
            break
        batch.add_vector(block, values)
        done += 1
    return done - start


def rank_of(group):
    return bool(group.conjunctions), len(group.inputs)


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
            memo = lexicon.memo = Memo(linked, stamp, linked.narrow_count + len(linked.operands))
        if not grow:
            memo.lexicon_size = lexicon.count
        return memo

    cdef Py_ssize_t gather_run(self, list items, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1:
        # The extractor has asked for the batch size, so the expression is linked.
        if self.linked.is_one_vector:
            return add_ready_vectors(self.linked.needs[0], items, start, batch)
        if not self.linked.takes_runs:
            return 0
        cdef Run run = Run(self.linked, items)
        cdef Py_ssize_t done = start
        while done < len(items) and self.linked.takes_runs and self.add_run(run, done, batch, lexicon, blaming):
            done += run.done
        return done - start

    cdef bint add_run(self, Run run, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1:
        cdef Linked linked = self.linked
        cdef Call call = this_call() if linked.has_cached else None
        cdef Py_ssize_t reads = 0 if call is None else call.unsteady_reads
        run.memo, run.index = self.memo_for(lexicon, False), conjunctions_of(lexicon) if linked.operands else None
        run.groups = len(linked.nodes) if run.index is None else linked.plain_count
        run.conjunctions = 0 if run.index is None else linked.conjunction_count
        try:
            run.read(start)
            if run.conjunctions:
                run.compose()
        except Exception:
            # Taken one by one, the object at fault is named, and one whose value is never used does no harm.
            return False
        run.recall_spans()
        try:
            try:
                run.sense()
            except LbjError as error:
                raise_in(self.describe, error)
        except Exception as error:
            blaming(error, start + run.done)
            raise
        lexicon.look_up(run.sink, False)
        run.sink.entry_count = 0
        run.finish(batch, call is None or call.unsteady_reads == reads)
        return True

"""Gathering the rows of neighbouring objects together, so that their reads of memory overlap.

A run goes in passes: words, coded terms, remembered spans, the keys that missed, and then entries.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from lbj._features.blocks cimport Block
from lbj._features.codes cimport joined, usable_bits
from lbj._features.index cimport Index, bucket_of, id_from
from lbj._features.lexicon cimport base_at, entry_of
from lbj._features.sink cimport UNKNOWN, Sensed
from lbj._memory cimport allocate, prefetch, reserve
from lbj._plans.linked cimport code_at
from lbj._plans.nodes cimport Column, Node, step
from lbj._plans.words cimport ONE, OTHER, SINGLE, UNSEEN, WORD_BITS, Slot, codes_of, number_of, slot_of

from lbj._packages.results import exact_key
from lbj._plans import nodes

cdef enum:
    # A run ends early once its keys take this many bytes.
    MOST_TEXT = 1 << 16
    # An object is fetched this many places before it is read.
    AHEAD = 8
    BUCKETS_AHEAD = 48

cdef object edge = nodes.EDGE


@cython.final
cdef class Run:
    def __cinit__(self, Linked linked not None, list items not None):
        cdef Py_ssize_t most = min(len(items), LONGEST_RUN), cells = most * len(linked.nodes)
        self.linked, self.items, self.sink, self.groups = linked, items, Sink(), len(linked.nodes)
        self.inputs = [None] * len(linked.columns)
        self.size = linked.before + most + linked.after
        self.line, self.values = [None] * self.size, [None] * (self.size * len(linked.distinct))
        self.numbers = <int32_t*> allocate(len(self.values), sizeof(int32_t))
        self.spans, self.keys = <Span*> allocate(cells, sizeof(Span)), <uint64_t*> allocate(cells, sizeof(uint64_t))
        self.misses = <Miss*> allocate(cells, sizeof(Miss))
        self.operands = <uint64_t*> allocate(most * len(linked.described), sizeof(uint64_t))
        self.coded = <uint64_t*> allocate(most * len(linked.coded) + BUCKETS_AHEAD, sizeof(uint64_t))
        self.buckets = <Bucket**> allocate(most * len(linked.coded) + BUCKETS_AHEAD, sizeof(Bucket*))

    def __dealloc__(self):
        PyMem_Free(self.buckets)
        PyMem_Free(self.numbers)
        PyMem_Free(self.spans)
        PyMem_Free(self.keys)
        PyMem_Free(self.misses)
        PyMem_Free(self.operands)
        PyMem_Free(self.coded)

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

    cdef int compose(self, Lexicon lexicon) except -1:
        """Find the entry of each coded term. That of an unknown one is negative."""
        cdef Linked linked = self.linked
        cdef Memo memo = self.memo
        cdef Py_ssize_t operand, single, token, first, i, term, count = self.count, terms = len(linked.coded)
        cdef Py_ssize_t width = memo.width, total = count * terms
        cdef uint64_t* codes = self.operands
        cdef uint64_t composed[LONGEST_RUN]
        cdef const uint64_t* own
        cdef const int32_t* numbers
        cdef const int32_t* described = linked.terms
        cdef uint64_t code, usable = usable_bits(memo.seeds)
        for operand in range(len(linked.described)):
            first, single = self.place_of(linked.operands[operand].input), linked.operands[operand].single
            numbers, own = self.numbers + first, codes_of(memo, 0) + linked.narrow_count + single
            for token in range(count):
                code = own[max(numbers[token], 0) * width]
                if numbers[token] == OTHER or code == 0:
                    code = linked.new_code(single, self.values[first + token], numbers[token], self.sink, memo)
                    own = codes_of(memo, 0) + linked.narrow_count + single
                codes[token] = code_at(memo, operand, numbers[token], code)
            codes += count
        codes = self.coded
        for term in range(terms):
            own = self.operands + described[1] * count
            for i in range(2, described[0] + 1):
                for token in range(count):
                    composed[token] = joined(own[token], self.operands[described[i] * count + token])
                own = composed
            for token in range(count):
                codes[token * terms + term] = own[token] & usable
            described += described[0] + 1
        lexicon.make_room(0)
        cdef Index index = lexicon.index
        # A processor drops prefetches that come faster than it can serve them, so each waits for an earlier read.
        cdef Bucket** buckets = self.buckets
        for i in range(min(total, BUCKETS_AHEAD)):
            buckets[i] = bucket_of(&index, codes[i])
            prefetch(buckets[i])
        for i in range(total):
            buckets[i + BUCKETS_AHEAD] = bucket_of(&index, codes[i + BUCKETS_AHEAD])
            prefetch(buckets[i + BUCKETS_AHEAD])
            codes[i] = <uint64_t> id_from(&index, buckets[i], codes[i]) << 32 | ONE
        for i in range(total if lexicon.base_count else 0):
            first = <int32_t> (codes[i] >> 32)
            codes[i] = entry_of(first, <float> (1 - base_at(lexicon, first)))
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
        cdef Py_ssize_t i, group, token, count = self.count, groups = self.groups, terms = len(self.linked.coded)
        cdef Py_ssize_t most = count * terms + 1
        cdef const Sensed* sensed = self.sink.sensed
        cdef Span* spans = self.spans
        cdef Miss* miss
        cdef Span span, made
        cdef const uint64_t* coded = self.coded
        cdef uint64_t entry
        for i in range(self.missed):
            miss = self.misses + i
            if miss.token >= self.done:
                continue
            memo.keep(sensed + miss.first, miss.end - miss.first, &made)
            span = spans[miss.group * count + miss.token] = made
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
            for i in range(token * terms, (token + 1) * terms):
                end[0] = entry = coded[i]
                end += <int64_t> entry >= 0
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

"""A linked expression in arrays, and the ids of one object's features by way of a memo."""

cimport cython
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.mem cimport PyMem_Free
from cpython.ref cimport Py_INCREF

from lbj._features.codes cimport OFFSET_SALT, hash_of, joined, operand_code, usable_bits
from lbj._features.index cimport bucket_of, id_of
from lbj._features.lexicon cimport base_at, entry_of
from lbj._memory cimport allocate, prefetch, reserve
from lbj._packages.calls cimport Call, this_call
from lbj._plans.nodes cimport Column, step
from lbj._plans.words cimport (
    MOST_GROUPS, MOST_OPERANDS, NO_FEATURE, OTHER, UNSEEN, WORD_BITS, Span, codes_of, number_of, recall, slot_of,
)

from lbj._plans import nodes

cdef enum:
    # A run's words are read once each, as far as the farthest neighbour.
    FARTHEST_IN_RUNS = 16

cdef object edge = nodes.EDGE


cdef int32_t* array_of(list numbers) except NULL:
    cdef int32_t* array = <int32_t*> allocate(len(numbers), sizeof(int32_t))
    for place, number in enumerate(numbers):
        array[<Py_ssize_t> place] = number
    return array


def rank_of(group):
    return len(group.inputs)


@cython.final
cdef class Linked:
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
            for index, own in enumerate(group.inputs):
                self.groups[place].inputs[index] = own
        self.singles, self.coded = tuple([each.node for each in linked.singles]), tuple([each.node for each in linked.coded])
        self.described, self.operands = tuple(linked.operands), <Operand*> allocate(len(linked.operands), sizeof(Operand))
        for place, operand in enumerate(linked.operands):
            self.operands[<Py_ssize_t> place] = Operand(operand.input, operand.single)
        self.terms = array_of([number for each in linked.coded for number in (len(each.operands), *each.operands)])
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
        PyMem_Free(self.operands)
        PyMem_Free(self.terms)

    cdef Memo new_memo(self, Lexicon lexicon, object stamp):
        cdef Memo memo = Memo(self, stamp, self.narrow_count + len(self.singles), len(self.described))
        cdef Py_ssize_t i
        cdef bytes prefix, edge_key
        memo.seeds = lexicon.seeds
        for i, (_, _, prefix, edge_key) in enumerate(self.described):
            memo.shifts[2 * i] = 0 if prefix is None else hash_of(lexicon.seeds, prefix, len(prefix), OFFSET_SALT)
            memo.shifts[2 * i + 1] = NO_FEATURE if edge_key is None else operand_code(lexicon.seeds, edge_key, len(edge_key), 0)
        return memo

    cdef uint64_t new_code(self, Py_ssize_t single, object value, int32_t number, Sink sink, Memo memo) except 0:
        """That of a single's feature for this value. The sink is left as it was."""
        cdef Py_ssize_t count = sink.count, size = sink.text_size
        cdef uint64_t code = NO_FEATURE
        if number != EDGE:
            (<Node> self.singles[single]).run(value, sink)
        if sink.count > count:
            code = hash_of(memo.seeds, sink.text + sink.sensed[count].start, sink.sensed[count].size, 0) or NO_FEATURE
        sink.count, sink.text_size = count, size
        if number != OTHER:
            codes_of(memo, number)[self.narrow_count + single] = code
        return code

    cdef int gather_coded(self, list values, const int32_t* numbers, Sink sink, Lexicon lexicon, bint grow, Memo memo) except -1:
        cdef uint64_t operands[MOST_OPERANDS]
        cdef uint64_t codes[MOST_OPERANDS]
        cdef uint64_t code
        cdef Py_ssize_t i, j, count = len(self.coded)
        cdef const int32_t* term = self.terms
        cdef int32_t number
        for i in range(len(self.described)):
            number = numbers[self.operands[i].input]
            code = codes_of(memo, max(number, 0))[self.narrow_count + self.operands[i].single]
            if number == OTHER or code == 0:
                code = self.new_code(self.operands[i].single, values[self.operands[i].input], number, sink, memo)
            operands[i] = code_at(memo, i, number, code)
        lexicon.make_room(0)
        for i in range(count):
            code = operands[term[1]]
            for j in range(2, term[0] + 1):
                code = joined(code, operands[term[j]])
            codes[i], term = code & usable_bits(memo.seeds), term + term[0] + 1
            prefetch(bucket_of(&lexicon.index, codes[i]))
        reserve(&sink.entries, &sink.entry_room, sink.entry_count + count, sizeof(uint64_t))
        for i in range(count):
            number = id_of(&lexicon.index, codes[i])
            sink.entries[sink.entry_count] = entry_of(number, <float> (1 - base_at(lexicon, number)))
            sink.entry_count += number >= 0
            if grow and number < 0:
                (<Node> self.coded[i]).run(values, sink)
        return 0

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
        cdef int32_t numbers[MOST_GROUPS * WIDEST_GROUP + MOST_OPERANDS]
        cdef Miss misses[MOST_GROUPS]
        cdef list values = self.read(item, memo, numbers)
        cdef Py_ssize_t group, i, missed = 0
        cdef int32_t signs, number
        cdef Miss* miss
        cdef Span span
        if self.coded:
            self.gather_coded(values, numbers, sink, lexicon, grow, memo)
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

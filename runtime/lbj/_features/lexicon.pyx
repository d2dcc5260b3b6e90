"""The table from feature keys to dense ids, and the rows that it makes of sinks.

Neither the ids nor a row depend on the order in which an object's features were sensed, so an
extractor that iterates a set trains the same model in every process.

A lexicon also keeps what training found out about numbers: their kinds (kinds.pyx) and their bases (settling.py).
"""

import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free
from libc.float cimport FLT_MAX
from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, uint8_t, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy, memset

from lbj._features.blocks cimport Block
from lbj._features.digests cimport LONGEST_DIGEST, write_digest
from lbj._features.sink cimport UNKNOWN, Sensed
from lbj._features.sorting cimport sort_row
from lbj._kernels.pages cimport prefer_huge_pages
from lbj._memory cimport allocate, prefetch, reserve

from lbj._errors import LbjError, ModelError
from lbj._features import settling
from lbj._features.names import DIMENSION, name_of, vector_of

cdef enum:
    AHEAD = 16
    STAGE = 12  # keys
    FITS_CACHE = 4096  # keys
    ONE = 0x3F800000  # the bits of a strength of 1
    MOST_MEAN_STEPS = 256  # to a free slot; keys that were not made to collide take less than one

ARRAY_NAMES = ("keys", "digests", "key_sizes", "number_kinds", "base_ids", "bases")

cdef uint64_t UPPER = 0xFFFFFFFF00000000ULL


cdef struct NewKey:
    const char* data
    Py_ssize_t size
    Sensed* sensed


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 29)


cdef inline uint64_t hash_of(const char* data, Py_ssize_t size) noexcept:
    cdef uint64_t word = 0, state = mix(0, size)
    cdef Py_ssize_t at = 0
    if size < 8:
        for at in range(size):
            word = word << 8 | <uint8_t> data[at]
    else:
        while at + 8 < size:
            memcpy(&word, data + at, 8)
            state = mix(state, word)
            at += 8
        memcpy(&word, data + size - 8, 8)
    return mix(mix(state, word), 0)


cdef inline uint64_t word_at(const char* data) noexcept:
    cdef uint64_t word
    memcpy(&word, data, 8)
    return word


cdef inline bint same(const char* left, const char* right, Py_ssize_t size) noexcept:
    cdef Py_ssize_t at = 0
    if size < 8:
        return memcmp(left, right, size) == 0
    cdef uint64_t differences = word_at(left + size - 8) ^ word_at(right + size - 8)
    while at + 8 < size:
        differences |= word_at(left + at) ^ word_at(right + at)
        at += 8
    return differences == 0


cdef inline Py_ssize_t find(Lexicon lexicon, const char* data, Py_ssize_t size, uint64_t code) noexcept:
    cdef uint64_t slot, at = code & lexicon.mask
    cdef Py_ssize_t index
    while True:
        slot = lexicon.slots[at]
        if slot == 0:
            return -1
        if (slot ^ code) & UPPER == 0:
            index = <uint32_t> slot - 1
            if (lexicon.bounds[index + 1] - lexicon.bounds[index] == size
                    and same(lexicon.text + lexicon.bounds[index], data, size)):
                return index
        at = (at + 1) & lexicon.mask


cdef inline uint32_t likely_end(Lexicon lexicon, uint64_t code) noexcept:
    """The id plus 1 of the key with this hash, if its first two slots show one. Otherwise 0."""
    cdef uint64_t slot = lexicon.slots[code & lexicon.mask], after = lexicon.slots[(code + 1) & lexicon.mask]
    slot = slot if (slot ^ code) & UPPER == 0 else after
    return <uint32_t> slot & -<uint32_t> ((slot ^ code) & UPPER == 0)


cdef inline uint64_t hash_at(Lexicon lexicon, Py_ssize_t index) noexcept:
    return hash_of(lexicon.text + lexicon.bounds[index], lexicon.bounds[index + 1] - lexicon.bounds[index])


cdef inline Py_ssize_t place(Lexicon lexicon, Py_ssize_t index, uint64_t code) noexcept:
    """Returns how many slots it passed over."""
    cdef uint64_t at = code & lexicon.mask
    while lexicon.slots[at] != 0:
        at = (at + 1) & lexicon.mask
    lexicon.slots[at] = (code & UPPER) | <uint64_t> (index + 1)
    return (at - code) & lexicon.mask


cdef int make_room(Lexicon lexicon, Py_ssize_t keys, bint checks=False) except -1:
    """Keep the slots at most half full. There are none until they are needed."""
    cdef Py_ssize_t index, steps = 0, size = 64
    cdef uint64_t codes[AHEAD]
    if lexicon.slots != NULL and <uint64_t> (2 * keys) <= lexicon.mask:
        return 0
    while size <= 2 * keys:
        size *= 2
    if keys >= INT32_MAX:
        raise MemoryError()
    cdef uint64_t* slots = <uint64_t*> allocate(size, sizeof(uint64_t))
    prefer_huge_pages(slots, size * sizeof(uint64_t))
    PyMem_Free(lexicon.slots)
    lexicon.slots, lexicon.mask = slots, size - 1
    for index in range(-AHEAD, lexicon.count):
        if index >= 0:
            if checks and find(lexicon, lexicon.text + lexicon.bounds[index],
                               lexicon.bounds[index + 1] - lexicon.bounds[index], codes[index % AHEAD]) >= 0:
                raise ValueError("the lexicon repeats a feature")
            steps += place(lexicon, index, codes[index % AHEAD])
            if checks and steps > MOST_MEAN_STEPS * lexicon.count:
                raise ValueError("the lexicon's features were made to collide")
        if index + AHEAD < lexicon.count:
            codes[(index + AHEAD) % AHEAD] = hash_at(lexicon, index + AHEAD)
            prefetch(slots + (codes[(index + AHEAD) % AHEAD] & lexicon.mask))
    return 0


cdef Py_ssize_t intern(Lexicon lexicon, const char* data, Py_ssize_t size, uint64_t code) except -1:
    make_room(lexicon, lexicon.count + 1)
    cdef Py_ssize_t index = find(lexicon, data, size, code)
    if index >= 0:
        return index
    append(lexicon, data, size)
    place(lexicon, lexicon.count - 1, code)
    return lexicon.count - 1


cdef inline int append(Lexicon lexicon, const char* data, Py_ssize_t size) except -1:
    """Add a key, which has no slot yet."""
    cdef Py_ssize_t index = lexicon.count
    reserve(&lexicon.bounds, &lexicon.bounds_room, index + 2, sizeof(int64_t))
    reserve(&lexicon.text, &lexicon.text_room, lexicon.bounds[index] + size, 1)
    memcpy(lexicon.text + lexicon.bounds[index], data, size)
    lexicon.bounds[index + 1] = lexicon.bounds[index] + size
    lexicon.count += 1
    return 0


cdef int compare_keys(const void* a, const void* b) noexcept nogil:
    cdef const NewKey* left = <const NewKey*> a
    cdef const NewKey* right = <const NewKey*> b
    if left.size != right.size:
        return -1 if left.size < right.size else 1
    return memcmp(left.data, right.data, left.size)


cdef inline uint64_t entry_of(Py_ssize_t index, float strength) noexcept:
    """An id and a strength in one word, which sorts by id."""
    cdef uint32_t bits
    memcpy(&bits, &strength, 4)
    return <uint64_t> index << 32 | bits


cdef bytes stored_as(Lexicon lexicon, bytes key):
    cdef char digest[LONGEST_DIGEST]
    return key if lexicon.has_names else digest[:write_digest(digest, key, len(key), True)]


cdef Py_ssize_t intern_key(Lexicon lexicon, const char* data, Py_ssize_t size) except -1:
    cdef char digest[LONGEST_DIGEST]
    if not lexicon.has_names:
        data, size = digest, write_digest(digest, data, size, True)
    return intern(lexicon, data, size, hash_of(data, size))


cdef Sensed* digests_of(Sink sink, bint may_be_dimension) except NULL:
    """The digest of each of the sink's keys. They lie in its spare room, and last until more is sensed."""
    cdef Py_ssize_t i, count = sink.count
    reserve(&sink.sensed, &sink.sensed_room, 2 * count + 1, sizeof(Sensed))
    reserve(&sink.text, &sink.text_room, sink.text_size + count * LONGEST_DIGEST, 1)
    cdef Sensed* digests = sink.sensed + count
    for i in range(count):
        digests[i].start = sink.text_size + i * LONGEST_DIGEST
        digests[i].size = write_digest(
            sink.text + digests[i].start, sink.text + sink.sensed[i].start, sink.sensed[i].size, may_be_dimension)
    return digests


cdef int set_base(Lexicon lexicon, Py_ssize_t index, double base) except -1:
    if not (0 <= index < lexicon.count and abs(base) <= 2 * <double> FLT_MAX):
        raise ValueError("a feature's base is out of range")
    if index >= lexicon.base_count:
        reserve(&lexicon.bases, &lexicon.base_room, index + 1, sizeof(double))
        memset(lexicon.bases + lexicon.base_count, 0, (index + 1 - lexicon.base_count) * sizeof(double))
        lexicon.base_count = index + 1
    lexicon.bases[index] = base
    return 0


cdef inline double base_at(Lexicon lexicon, Py_ssize_t index) noexcept:
    return lexicon.bases[index] if <size_t> index < <size_t> lexicon.base_count else 0


cdef int drop_keys(Lexicon lexicon, Py_ssize_t count) except -1:
    """All but the first `count`. No key was placed past a later one, so the latest can simply go."""
    cdef uint64_t at
    lexicon.memo, lexicon.blocks, lexicon.dimensions, lexicon.searched = None, {}, {}, 0
    lexicon.conjunctions = None
    lexicon.base_count = min(lexicon.base_count, count)
    if lexicon.survey is not None:
        lexicon.survey.truncate(count)
    make_room(lexicon, lexicon.count)
    while lexicon.count > count:
        at = hash_at(lexicon, lexicon.count - 1)
        while <uint32_t> lexicon.slots[at & lexicon.mask] != <uint32_t> lexicon.count:
            at += 1
        lexicon.slots[at & lexicon.mask] = 0
        lexicon.count -= 1
    return 0


cdef int intern_unknown(Lexicon lexicon, Sink sink, Py_ssize_t unknown) except -1:
    """In the order of the keys themselves, so that a lexicon of digests grows as one of names would."""
    cdef Py_ssize_t i, found = 0
    cdef NewKey* keys = <NewKey*> allocate(unknown, sizeof(NewKey))
    try:
        for i in range(sink.count):
            if sink.sensed[i].entry == UNKNOWN and not isnan(sink.sensed[i].strength):
                keys[found] = NewKey(sink.text + sink.sensed[i].start, sink.sensed[i].size, &sink.sensed[i])
                found += 1
        qsort(keys, found, sizeof(NewKey), compare_keys)
        for i in range(found):
            keys[i].sensed.entry = entry_of(intern_key(lexicon, keys[i].data, keys[i].size), <float> keys[i].sensed.strength)
    finally:
        PyMem_Free(keys)
    return 0


cdef int take_vectors(Lexicon lexicon, Sink sink, bint grow) except -1:
    """Move each to the sink's blocks. Its key stays, and is in no lexicon."""
    cdef Py_ssize_t i
    cdef Block block
    found = []
    for i in range(sink.count):
        if isnan(sink.sensed[i].strength):
            key = PyBytes_FromStringAndSize(sink.text + sink.sensed[i].start, sink.sensed[i].size)
            values, block = sink.vectors[sink.sensed[i].entry], lexicon.blocks.get(key)
            if (block is None or block.size != len(values)
                    or (block.lexicon_size >= 0 and (grow or block.lexicon_size != lexicon.count))):
                block = lexicon.blocks[key] = Block(lexicon, key, len(values), grow)
            found.append((block, values))
    sink.vectors, sink.blocks = None, found if sink.blocks is None else sink.blocks + found
    return 0


cdef inline int gather_row(Sink sink, int32_t limit) except -1:
    reserve(&sink.ids, &sink.ids_room, sink.entry_count + 8, sizeof(int32_t))
    reserve(&sink.strengths, &sink.strengths_room, sink.entry_count + 8, sizeof(float))
    sink.row_size = sort_row(sink.entries, sink.entry_count, limit, sink.ids, sink.strengths, &sink.all_ones)
    sink.entry_count = 0
    return 0


cdef object copy_of(const void* data, Py_ssize_t count, dtype):
    return np.frombuffer(PyBytes_FromStringAndSize(<const char*> data, count * np.dtype(dtype).itemsize), dtype)


@cython.final
cdef class Lexicon:
    def __cinit__(self):
        reserve(&self.text, &self.text_room, 1, 1)
        reserve(&self.bounds, &self.bounds_room, 1, sizeof(int64_t))
        self.bounds[0] = 0
        self.blocks, self.dimensions, self.has_names, self.kinds = {}, {}, True, Kinds()

    def __dealloc__(self):
        PyMem_Free(self.text)
        PyMem_Free(self.bounds)
        PyMem_Free(self.slots)
        PyMem_Free(self.bases)

    def __len__(self):
        return self.count

    cdef int look_up(self, Sink sink, bint grow) except -1:
        """Give each of the sink's keys its entry, and add those to the sink's. Unknown keys are added or left out.

        Returns 1 if the entries may not be used for a later row, since the survey must see those strengths each time.
        """
        cdef Py_ssize_t i, first, index, unknown = 0, count = sink.count
        cdef const char* end_of_key
        if sink.has_numbers:
            if grow and self.kinds is not None:
                self.survey.meet_numbers(sink, self.kinds)
            sink.resolve(self.kinds, False)
        if sink.vectors is not None:
            take_vectors(self, sink, grow)
        if self.slots == NULL:
            make_room(self, self.count)
        if not self.has_names and self.searched != self.count:
            self.vectors()
        cdef Sensed* keys = sink.sensed if self.has_names else digests_of(sink, len(self.dimensions) > 0)
        cdef Sensed* sensed = sink.sensed
        # A key is three reads away, each likely to miss the cache. So each is started a stage before it is needed.
        for first in range(0, count + 3 * STAGE, STAGE):
            for i in range(first, min(first + STAGE, count)):
                sensed[i].entry = hash_of(sink.text + keys[i].start, keys[i].size)
                prefetch(&self.slots[sensed[i].entry & self.mask])
            if self.count > FITS_CACHE:
                for i in range(max(first - STAGE, 0), min(first, count)):
                    prefetch(self.bounds + likely_end(self, sensed[i].entry))
                for i in range(max(first - 2 * STAGE, 0), min(first - STAGE, count)):
                    end_of_key = self.text + self.bounds[likely_end(self, sensed[i].entry)]
                    prefetch(end_of_key - keys[i].size)
                    prefetch(end_of_key - 1)
            for i in range(max(first - 3 * STAGE, 0), min(first - 2 * STAGE, count)):
                index = find(self, sink.text + keys[i].start, keys[i].size, sensed[i].entry)
                sensed[i].entry = UNKNOWN if index < 0 else entry_of(index, <float> sensed[i].strength)
                unknown += index < 0
        if grow and unknown:
            intern_unknown(self, sink, unknown)
        for i in range(count if self.base_count else 0):
            index = sensed[i].entry >> 32
            if base_at(self, index):
                sensed[i].strength -= self.bases[index]
                sensed[i].entry = entry_of(index, <float> sensed[i].strength)
        cdef bint is_watched = grow and self.survey.note(sink, self.kinds)
        reserve(&sink.entries, &sink.entry_room, sink.entry_count + count, sizeof(uint64_t))
        cdef uint64_t* end = sink.entries + sink.entry_count
        for i in range(count):
            end[0] = sensed[i].entry
            end += end[0] != UNKNOWN
        sink.entry_count = end - sink.entries
        sink.count = sink.text_size = 0
        return is_watched

    cdef int encode(self, Sink sink, bint grow) except -1:
        """Turn what the sink holds into its row, and empty it."""
        if sink.count:
            self.look_up(sink, grow)
        sink.text_size = 0
        gather_row(sink, <int32_t> self.count)
        if sink.blocks is not None:
            blocks, sink.blocks = sink.blocks, None
            for block, values in blocks:
                (<Block> block).merge(values, sink)
        return 0

    def vectors(self):
        """The ids of each vector's dimensions, by its key and its length."""
        cdef Py_ssize_t index, first = self.searched
        if DIMENSION in self.text[self.bounds[first]:self.bounds[self.count]]:
            found = {vector: list(ids) for vector, ids in self.dimensions.items()}
            for index in range(first, self.count):
                if DIMENSION in (key := self.stored_key(index)) and (vector := vector_of(key)):
                    found.setdefault(vector, []).append(index)
            self.dimensions = {vector: list(dict.fromkeys(ids)) for vector, ids in found.items()}
        self.searched = self.count
        return self.dimensions

    def find(self, bytes key not None):
        """The key's id, or None."""
        make_room(self, self.count)
        key = stored_as(self, key)
        cdef Py_ssize_t index = find(self, key, len(key), hash_of(key, len(key)))
        return None if index < 0 else index

    def add(self, bytes key not None):
        """The key's id, which is new if the key is."""
        return intern_key(self, key, len(key))

    def check_has_names(self):
        if not self.has_names:
            raise LbjError(
                "This model's features cannot be listed. It holds only digests of their names, so that it does not "
                "quote its training data. You can still look up a name, or explain an object. "
                "To ship the names, use `lbjc package --feature-names`."
            )

    def key(self, Py_ssize_t index):
        self.check_has_names()
        return self.stored_key(index)

    def stored_key(self, Py_ssize_t index):
        """The key or its digest. `find` and `add` take either."""
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.text[self.bounds[index]:self.bounds[index + 1]]

    def stored_as(self, bytes key not None):
        return stored_as(self, key)

    def name_at(self, Py_ssize_t index):
        """What a message can call a feature."""
        return name_of(self.key(index)) if self.has_names else f"feature number {index}"

    def items(self, Sink sink not None):
        """The sink's keys, each with the strength that its weights are multiplied by. The sink keeps them."""
        sink.resolve(self.kinds, False)
        if not self.base_count:
            return sink.items()
        return [(key, strength if (index := self.find(key)) is None else strength - base_at(self, index))
                for key, strength in sink.items()]

    def subset(self, const int32_t[::1] ids not None):
        """A lexicon of these distinct keys, in this order. It shares the kinds of numbers with this one."""
        cdef Lexicon lexicon = Lexicon()
        cdef Py_ssize_t i
        lexicon.has_names, lexicon.kinds = self.has_names, self.kinds
        for i in range(ids.shape[0]):
            if not 0 <= ids[i] < self.count:
                raise IndexError(ids[i])
            append(lexicon, self.text + self.bounds[ids[i]], self.bounds[ids[i] + 1] - self.bounds[ids[i]])
            if base_at(self, ids[i]):
                set_base(lexicon, i, self.bases[ids[i]])
        return lexicon

    def copy(self):
        cdef Lexicon lexicon = self.subset(np.arange(self.count, dtype=np.int32))
        lexicon.kinds = None if self.kinds is None else self.kinds.copy()
        return lexicon

    def without_names(self):
        """A copy that gives each key the same id, and holds only its digest."""
        cdef Lexicon lexicon = Lexicon()
        cdef Py_ssize_t i
        lexicon.has_names, lexicon.kinds = False, None if self.kinds is None else self.kinds.copy()
        for i in range(self.count):
            if intern_key(lexicon, self.text + self.bounds[i], self.bounds[i + 1] - self.bounds[i]) != i:
                raise ModelError("Two features have the same digest. Ship their names, with --feature-names.")
            if base_at(self, i):
                set_base(lexicon, i, self.bases[i])
        return lexicon

    def truncate(self, Py_ssize_t count):
        """Undo the latest rows: keep the first `count` keys, and the kinds of numbers as they were before those rows."""
        drop_keys(self, max(count, 0))
        if self.kinds is not None:
            self.kinds.undo()

    def __reduce__(self):
        return lexicon_from_arrays, (self.arrays(),)

    def arrays(self):
        """By name. The keys or the digests are end to end."""
        arrays = {
            "keys" if self.has_names else "digests": copy_of(self.text, self.bounds[self.count], np.uint8),
            "key_sizes": np.diff(copy_of(self.bounds, self.count + 1, np.int64)).astype(np.uint32),
        }
        if self.kinds is not None:
            arrays["number_kinds"] = self.kinds.array()
        if self.base_count:
            bases = copy_of(self.bases, self.base_count, np.float64)
            arrays["base_ids"], arrays["bases"] = np.flatnonzero(bases).astype(np.int32), bases[bases != 0]
        return arrays

    @staticmethod
    def from_arrays(arrays, bint is_trusted=False):
        """`arrays` may hold others too. The keys of one that `is_trusted` are known to be distinct."""
        cdef Lexicon lexicon = Lexicon()
        cdef Py_ssize_t index
        lexicon.has_names = "digests" not in arrays
        cdef const uint8_t[::1] text = arrays["keys" if lexicon.has_names else "digests"]
        cdef const uint32_t[::1] sizes = arrays["key_sizes"]
        reserve(&lexicon.bounds, &lexicon.bounds_room, sizes.shape[0] + 1, sizeof(int64_t))
        reserve(&lexicon.text, &lexicon.text_room, text.shape[0], 1)
        prefer_huge_pages(lexicon.bounds, lexicon.bounds_room * sizeof(int64_t))
        prefer_huge_pages(lexicon.text, lexicon.text_room)
        for index in range(sizes.shape[0]):
            lexicon.bounds[index + 1] = lexicon.bounds[index] + sizes[index]
        if lexicon.bounds[sizes.shape[0]] > text.shape[0]:
            raise ValueError("the lexicon is cut short")
        if text.shape[0]:
            memcpy(lexicon.text, &text[0], text.shape[0])
        lexicon.count = sizes.shape[0]
        if not is_trusted:
            make_room(lexicon, lexicon.count, True)
        lexicon.kinds = Kinds.from_array(arrays["number_kinds"]) if "number_kinds" in arrays else None
        if "bases" in arrays:
            for index, base in zip(arrays["base_ids"].tolist(), arrays["bases"].tolist(), strict=True):
                set_base(lexicon, index, base)
        return lexicon


def lexicon_from_arrays(arrays):
    return Lexicon.from_arrays(arrays)


@cython.final
cdef class RowBuffer:
    """Collects rows in CSR form. Strengths take no space until one differs from 1."""

    def __cinit__(self, Lexicon lexicon not None, *, bint grows=True, bint keeps_firsts=False):
        """Unless it `grows`, features that the lexicon does not have are dropped."""
        self.lexicon, self.grows = lexicon, grows
        self.firsts = bytearray() if keeps_firsts else None
        self.bounds = bytearray(sizeof(int64_t))
        self.ids = bytearray()
        self.strengths = bytearray()
        self.all_ones = True
        if grows:
            self.known = lexicon.count
            if lexicon.survey is None:
                lexicon.survey = Survey(lexicon.count)
            lexicon.survey.start()
            if lexicon.kinds is not None:
                lexicon.kinds.earlier.clear()

    def __len__(self):
        return len(self.bounds) // sizeof(int64_t) - 1

    cpdef append(self, Sink sink):
        """Add the sink's features as a row, and empty the sink."""
        cdef bint has_any = sink.count > 0
        cdef int32_t first_id
        self.lexicon.encode(sink, self.grows)
        if self.grows:
            self.lexicon.survey.row += 1
        if self.firsts is not None:
            # Emptying the sink has left each key's entry.
            first_id = <int32_t> (sink.sensed[0].entry >> 32) if has_any else -1
            extend(self.firsts, &first_id, sizeof(int32_t))
        if self.all_ones and not sink.all_ones:
            self.all_ones = False
            self.strengths = bytearray(np.float32(1).tobytes()) * self.size
        extend(self.ids, sink.ids, sink.row_size * sizeof(int32_t))
        if not self.all_ones:
            extend(self.strengths, sink.strengths, sink.row_size * sizeof(float))
        self.size += sink.row_size
        extend(self.bounds, &self.size, sizeof(int64_t))

    def arrays(self):
        """The rows' bounds, ids, strengths and first features. Ask once, after the last row: it settles the lexicon."""
        strengths = None if self.all_ones else np.frombuffer(self.strengths, np.float32)
        firsts = None if self.firsts is None else np.frombuffer(self.firsts, np.int32)
        rows = np.frombuffer(self.bounds, np.int64), np.frombuffer(self.ids, np.int32), strengths, firsts
        return settled(self.lexicon, self.known, rows) if self.grows else rows


cdef tuple settled(Lexicon lexicon, Py_ssize_t known, tuple rows):
    """The rows that began with `known` keys, now that the kind and the spread of each number is known."""
    cdef Py_ssize_t index
    if lexicon.kinds is not None and lexicon.kinds.earlier:
        lexicon.memo = None
    findings = lexicon.survey.findings(known, lexicon.kinds, lexicon.name_at)
    if findings is None:
        return rows
    firsts = lexicon.survey.first_strengths(lexicon.count)
    exact = settling.exact_strengths(rows, findings, firsts)
    new_ids, bases = np.arange(lexicon.count, dtype=np.int32), np.zeros(lexicon.count)
    bases[:lexicon.base_count] = copy_of(lexicon.bases, lexicon.base_count, np.float64)
    keys = {index: lexicon.stored_key(index) for index in range(known, lexicon.count)}
    keys.update({index: key for index, (key, _) in findings.moves.items()})
    drop_keys(lexicon, known)
    for index in sorted(keys):
        new_ids[index] = lexicon.add(keys[index])
    if findings.moves:
        rows, exact = settling.moved(rows, exact, findings, new_ids, bases)
    singles = np.full(lexicon.count, np.nan)
    singles[new_ids[known:]] = firsts[known:]
    for index, (_, factor) in findings.moves.items():
        singles[new_ids[index]] = factor
    # Features that have weights already keep their meaning.
    singles[:known] = np.nan
    bases = settling.bases_for(rows, exact, singles)
    for index in np.flatnonzero(bases).tolist():
        set_base(lexicon, index, bases[index])
    # All that it noted of these features has now been used.
    lexicon.survey.first_id = lexicon.count
    return rows[0], rows[1], (exact - bases[rows[1]]).astype(np.float32), rows[3]


cdef extern from "Python.h":
    int PyByteArray_Resize(object array, Py_ssize_t size) except -1


cdef inline int extend(bytearray array, const void* data, Py_ssize_t size) except -1:
    cdef Py_ssize_t end = len(array)
    if size:
        PyByteArray_Resize(array, end + size)
        memcpy(<char*> array + end, data, size)
    return 0

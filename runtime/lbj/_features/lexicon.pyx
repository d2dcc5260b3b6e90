"""The table from feature keys to dense ids, and the rows that it makes of sinks.

Neither the ids nor a row depend on the order in which an object's features were sensed, so an
extractor that iterates a set trains the same model in every process.

A lexicon also keeps what training found out about numbers: their kinds (kinds.pyx) and their bases (settling.py).
"""

import os

import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free
from libc.float cimport FLT_MAX
from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memset

from lbj._features.blocks cimport Block
from lbj._features.codes cimport LONGEST_DIGEST, code_of, write_digest
from lbj._features.index cimport bucket_of, id_of, insert, remove, resize
from lbj._features.sink cimport UNKNOWN, Sensed
from lbj._features.sorting cimport sort_row
from lbj._kernels.pages cimport prefer_huge_pages
from lbj._memory cimport allocate, prefetch, reserve

from lbj._errors import LbjError, ModelError
from lbj._features.names import DIMENSION, name_of, vector_of

cdef enum:
    # A key's bucket is fetched this many keys before it is read.
    AHEAD = 16

ARRAY_NAMES = ("keys", "digests", "key_sizes", "number_kinds", "base_ids", "bases")

# Secret hash parameters, so that no model or text can force collisions: three seeds and a multiplier.
cdef uint64_t secrets[4]
secrets = [int.from_bytes(os.urandom(8), "little") | 1 for _ in range(4)]


cdef struct NewKey:
    const char* data
    Py_ssize_t size
    Sensed* sensed


cdef Lexicon blank(bint has_names):
    cdef Lexicon lexicon = Lexicon()
    if not has_names:
        lexicon.has_names, lexicon.seeds = False, NULL
    return lexicon


cdef inline uint64_t code_at(Lexicon lexicon, Py_ssize_t index) noexcept:
    return code_of(lexicon.seeds, lexicon.text + lexicon.bounds[index], lexicon.bounds[index + 1] - lexicon.bounds[index], True)


cdef int index_all(Lexicon lexicon) except -1:
    cdef Py_ssize_t index, earlier
    cdef uint64_t codes[AHEAD]
    for index in range(-AHEAD, lexicon.count):
        if index >= 0 and (earlier := id_of(&lexicon.index, codes[index % AHEAD])) < 0:
            insert(&lexicon.index, codes[index % AHEAD], index)
        elif index >= 0 and lexicon.stored_key(earlier) == lexicon.stored_key(index):
            raise ValueError("the lexicon repeats a feature")
        if index + AHEAD < lexicon.count:
            codes[(index + AHEAD) % AHEAD] = code_at(lexicon, index + AHEAD)
            prefetch(bucket_of(&lexicon.index, codes[(index + AHEAD) % AHEAD]))
    return 0


cdef Py_ssize_t intern(Lexicon lexicon, const char* data, Py_ssize_t size) except -1:
    cdef char digest[LONGEST_DIGEST]
    cdef uint64_t code = code_of(lexicon.seeds, data, size, True)
    lexicon.make_room(1)
    cdef Py_ssize_t index = id_of(&lexicon.index, code)
    if index >= 0:
        return index
    if not lexicon.has_names:
        data, size = digest, write_digest(digest, data, size)
    append(lexicon, data, size)
    insert(&lexicon.index, code, lexicon.count - 1)
    return lexicon.count - 1


cdef inline int append(Lexicon lexicon, const char* data, Py_ssize_t size) except -1:
    """Add a key, which is not in the index yet."""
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
            keys[i].sensed.entry = entry_of(intern(lexicon, keys[i].data, keys[i].size), <float> keys[i].sensed.strength)
    finally:
        PyMem_Free(keys)
    return 0


cdef int take_vectors(Lexicon lexicon, Sink sink, bint grow) except -1:
    """Move each vector to the sink's blocks. Its key stays in the sink, and enters no lexicon."""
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
        self.seeds, self.index.multiplier = secrets, secrets[3]

    def __dealloc__(self):
        PyMem_Free(self.text)
        PyMem_Free(self.bounds)
        PyMem_Free(self.index.memory)
        PyMem_Free(self.bases)

    def __len__(self):
        return self.count

    cdef int make_room(self, Py_ssize_t keys) except -1:
        """Make room in the index for this many more keys. Call it before the index is read."""
        cdef bint is_first = self.index.buckets == NULL
        if is_first or self.index.room < keys:
            if self.count + keys >= INT32_MAX:
                raise MemoryError()
            resize(&self.index, self.count + keys if is_first else 3 * (self.count + keys) // 2)
        return index_all(self) if is_first else 0

    cdef int set_base(self, Py_ssize_t index, double base) except -1:
        if not (0 <= index < self.count and abs(base) <= 2 * <double> FLT_MAX):
            raise ValueError("a feature's base is out of range")
        if index >= self.base_count:
            reserve(&self.bases, &self.base_room, index + 1, sizeof(double))
            memset(self.bases + self.base_count, 0, (index + 1 - self.base_count) * sizeof(double))
            self.base_count = index + 1
        self.bases[index] = base
        return 0

    cdef int drop_keys(self, Py_ssize_t count) except -1:
        """Drop all keys but the first `count`."""
        self.memo, self.blocks, self.dimensions, self.searched = None, {}, {}, 0
        self.base_count = min(self.base_count, count)
        if self.survey is not None:
            self.survey.truncate(count)
        self.make_room(0)
        while self.count > count:
            self.count -= 1
            remove(&self.index, code_at(self, self.count), self.count)
        return 0

    cdef int look_up(self, Sink sink, bint grow) except -1:
        """Give each of the sink's keys its entry, and add those to the sink's. Unknown keys are added or left out.

        Returns 1 if the entries may not be used for a later row, since the survey must see those strengths each time.
        """
        cdef Py_ssize_t i, index, unknown = 0, count = sink.count, ahead = min(count, AHEAD)
        if sink.has_numbers:
            if grow and self.kinds is not None:
                self.survey.meet_numbers(sink, self.kinds)
            sink.resolve(self.kinds, False)
        if sink.vectors is not None:
            take_vectors(self, sink, grow)
        self.make_room(0)
        if not self.has_names and self.searched != self.count:
            self.vectors()
        cdef Sensed* sensed = sink.sensed
        cdef bint has_dimensions = len(self.dimensions) > 0
        for i in range(-ahead, count):
            if i + ahead < count:
                sensed[i + ahead].entry = code_of(
                    self.seeds, sink.text + sensed[i + ahead].start, sensed[i + ahead].size, has_dimensions)
                prefetch(bucket_of(&self.index, sensed[i + ahead].entry))
            if i >= 0:
                index = id_of(&self.index, sensed[i].entry)
                sensed[i].entry = entry_of(index, <float> sensed[i].strength) | -<uint64_t> (index < 0)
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
        self.make_room(0)
        cdef Py_ssize_t index = id_of(&self.index, code_of(self.seeds, key, len(key), True))
        return None if index < 0 else index

    def add(self, bytes key not None):
        """The key's id, which is new if the key is."""
        return intern(self, key, len(key))

    def add_all(self, Lexicon other not None):
        """The id of each of the other's keys, which is new if the key is."""
        cdef int32_t[::1] ids = np.empty(other.count, np.int32)
        cdef Py_ssize_t i
        for i in range(other.count):
            ids[i] = <int32_t> intern(self, other.text + other.bounds[i], other.bounds[i + 1] - other.bounds[i])
        return np.asarray(ids)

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
        cdef char digest[LONGEST_DIGEST]
        return key if self.has_names else digest[:write_digest(digest, key, len(key))]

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
        cdef Lexicon lexicon = blank(self.has_names)
        cdef Py_ssize_t i
        lexicon.kinds = self.kinds
        for i in range(ids.shape[0]):
            if not 0 <= ids[i] < self.count:
                raise IndexError(ids[i])
            append(lexicon, self.text + self.bounds[ids[i]], self.bounds[ids[i] + 1] - self.bounds[ids[i]])
            if base_at(self, ids[i]):
                lexicon.set_base(i, self.bases[ids[i]])
        return lexicon

    def copy(self):
        cdef Lexicon lexicon = self.subset(np.arange(self.count, dtype=np.int32))
        lexicon.kinds = None if self.kinds is None else self.kinds.copy()
        return lexicon

    def without_names(self):
        """A copy that gives each key the same id, and holds only its digest."""
        cdef Lexicon lexicon = blank(False)
        cdef Py_ssize_t i
        lexicon.kinds = None if self.kinds is None else self.kinds.copy()
        for i in range(self.count):
            if intern(lexicon, self.text + self.bounds[i], self.bounds[i + 1] - self.bounds[i]) != i:
                raise ModelError("Two features have the same digest. Ship their names, with --feature-names.")
            if base_at(self, i):
                lexicon.set_base(i, self.bases[i])
        return lexicon

    def truncate(self, Py_ssize_t count):
        """Undo the latest rows: keep the first `count` keys, and the kinds of numbers as they were before those rows."""
        self.drop_keys(max(count, 0))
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
            arrays["base_ids"], arrays["bases"] = self.bases_arrays()
        return arrays

    def kinds_array(self):
        return None if self.kinds is None else self.kinds.array()

    def bases_arrays(self):
        """The ids of the features that have a base, and those bases."""
        bases = copy_of(self.bases, self.base_count, np.float64) if self.base_count else np.zeros(0)
        return np.flatnonzero(bases).astype(np.int32), bases[bases != 0]

    @staticmethod
    def from_arrays(arrays, bint is_trusted=False):
        """`arrays` may hold others too. The keys of one that `is_trusted` are known to be distinct."""
        cdef Lexicon lexicon = blank("digests" not in arrays)
        cdef Py_ssize_t index
        cdef const uint8_t[::1] text = arrays["keys" if lexicon.has_names else "digests"]
        cdef const uint32_t[::1] sizes = arrays["key_sizes"]
        reserve(&lexicon.bounds, &lexicon.bounds_room, sizes.shape[0] + 1, sizeof(int64_t))
        reserve(&lexicon.text, &lexicon.text_room, text.shape[0], 1)
        prefer_huge_pages(lexicon.text, lexicon.text_room)
        for index in range(sizes.shape[0]):
            lexicon.bounds[index + 1] = lexicon.bounds[index] + sizes[index]
        if lexicon.bounds[sizes.shape[0]] > text.shape[0]:
            raise ValueError("the lexicon is cut short")
        if text.shape[0]:
            memcpy(lexicon.text, &text[0], text.shape[0])
        lexicon.count = sizes.shape[0]
        if not is_trusted:
            lexicon.make_room(0)
        lexicon.kinds = Kinds.from_array(arrays["number_kinds"]) if "number_kinds" in arrays else None
        if "bases" in arrays:
            for index, base in zip(arrays["base_ids"].tolist(), arrays["bases"].tolist(), strict=True):
                lexicon.set_base(index, base)
        return lexicon


def lexicon_from_arrays(arrays):
    return Lexicon.from_arrays(arrays)

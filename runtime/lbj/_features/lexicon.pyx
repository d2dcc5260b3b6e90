"""The table from feature keys to dense ids, and the rows that it makes of sinks.

Neither the ids nor a row depend on the order in which an object's features were sensed, so an
extractor that iterates a set trains the same model in every process.
"""

import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from libc.stdint cimport INT32_MAX, uint8_t, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy

from lbj._features.sink cimport Sensed
from lbj._memory cimport prefetch, reserve

cdef extern from "sorting.h":
    void sort_ids "lbj_sort_ids"(const uint64_t* entries, Py_ssize_t count, int32_t* ids, int32_t* spare, int32_t limit) noexcept

cdef enum:
    ONE = 0x3F800000  # the bits of a strength of 1
    MOST_MEAN_STEPS = 256  # to a free slot; keys that were not made to collide take less than one

cdef uint64_t UPPER = 0xFFFFFFFF00000000ULL


cdef struct NewKey:
    const char* data
    Py_ssize_t size
    double strength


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


cdef inline bint same(const char* left, const char* right, Py_ssize_t size) noexcept:
    if 8 <= size <= 16:
        return (memcmp(left, right, 8) == 0) & (memcmp(left + size - 8, right + size - 8, 8) == 0)
    return memcmp(left, right, size) == 0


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


cdef inline Py_ssize_t place(Lexicon lexicon, Py_ssize_t index) noexcept:
    """Returns how many slots it passed over."""
    cdef int64_t start = lexicon.bounds[index]
    cdef uint64_t code = hash_of(lexicon.text + start, lexicon.bounds[index + 1] - start)
    cdef uint64_t at = code & lexicon.mask
    while lexicon.slots[at] != 0:
        at = (at + 1) & lexicon.mask
    lexicon.slots[at] = (code & UPPER) | <uint64_t> (index + 1)
    return (at - code) & lexicon.mask


cdef int make_room(Lexicon lexicon, Py_ssize_t keys) except -1:
    """Keep the slots at most half full."""
    cdef Py_ssize_t index, size = 64
    if lexicon.slots != NULL and <uint64_t> (2 * keys) <= lexicon.mask:
        return 0
    while size <= 2 * keys:
        size *= 2
    cdef uint64_t* slots = <uint64_t*> PyMem_Calloc(size, sizeof(uint64_t)) if keys < INT32_MAX else NULL
    if slots == NULL:
        raise MemoryError()
    PyMem_Free(lexicon.slots)
    lexicon.slots = slots
    lexicon.mask = size - 1
    for index in range(lexicon.count):
        place(lexicon, index)
    return 0


cdef Py_ssize_t intern(Lexicon lexicon, const char* data, Py_ssize_t size) except -1:
    cdef Py_ssize_t index = find(lexicon, data, size, hash_of(data, size))
    if index >= 0:
        return index
    append(lexicon, data, size)
    return lexicon.count - 1


cdef inline Py_ssize_t append(Lexicon lexicon, const char* data, Py_ssize_t size) except -1:
    """Add a new key. Returns how many slots it passed over."""
    cdef Py_ssize_t index = lexicon.count
    make_room(lexicon, index + 1)
    reserve(&lexicon.bounds, &lexicon.bounds_room, index + 2, sizeof(int64_t))
    reserve(&lexicon.text, &lexicon.text_room, lexicon.bounds[index] + size, 1)
    memcpy(lexicon.text + lexicon.bounds[index], data, size)
    lexicon.bounds[index + 1] = lexicon.bounds[index] + size
    lexicon.count += 1
    return place(lexicon, index)


cdef int compare_keys(const void* a, const void* b) noexcept nogil:
    cdef const NewKey* left = <const NewKey*> a
    cdef const NewKey* right = <const NewKey*> b
    if left.size != right.size:
        return -1 if left.size < right.size else 1
    return memcmp(left.data, right.data, left.size)


cdef int compare_entries(const void* a, const void* b) noexcept nogil:
    cdef uint64_t left = (<const uint64_t*> a)[0], right = (<const uint64_t*> b)[0]
    return (left > right) - (left < right)


cdef inline uint64_t entry_of(Py_ssize_t index, float strength) noexcept:
    """An id and a strength in one word, which sorts by id."""
    cdef uint32_t bits
    memcpy(&bits, &strength, 4)
    return <uint64_t> index << 32 | bits


cdef int intern_unknown(Lexicon lexicon, Sink sink, const Sensed* unknown, Py_ssize_t count) except -1:
    cdef Py_ssize_t i
    cdef NewKey* keys = <NewKey*> PyMem_Malloc(count * sizeof(NewKey))
    if keys == NULL:
        raise MemoryError()
    try:
        for i in range(count):
            keys[i] = NewKey(sink.text + unknown[i].start, unknown[i].size, unknown[i].strength)
        qsort(keys, count, sizeof(NewKey), compare_keys)
        for i in range(count):
            sink.entries[sink.entry_count] = entry_of(intern(lexicon, keys[i].data, keys[i].size), <float> keys[i].strength)
            sink.entry_count += 1
    finally:
        PyMem_Free(keys)
    return 0


cdef inline int gather_row(Sink sink, int32_t limit) except -1:
    """Sort the entries, whose ids are below `limit`, and add up the repeats."""
    cdef Py_ssize_t i, size = 0, count = sink.entry_count
    cdef uint32_t bits, others = 0
    reserve(&sink.ids, &sink.ids_room, count + 8, sizeof(int32_t))
    reserve(&sink.strengths, &sink.strengths_room, count + 8, sizeof(float))
    cdef int32_t* ids = sink.ids
    cdef float* strengths = sink.strengths
    for i in range(count):
        others |= <uint32_t> sink.entries[i] ^ ONE
    if others:
        qsort(sink.entries, count, sizeof(uint64_t), compare_entries)
        for i in range(count):
            ids[i], bits = <int32_t> (sink.entries[i] >> 32), <uint32_t> sink.entries[i]
            memcpy(strengths + i, &bits, 4)
    else:
        sort_ids(sink.entries, count, ids, <int32_t*> strengths, limit)
        for i in range(count):
            strengths[i] = 1
    for i in range(count):
        if size and ids[size - 1] == ids[i]:
            strengths[size - 1] += strengths[i]
        else:
            ids[size], strengths[size] = ids[i], strengths[i]
            size += 1
    sink.row_size, sink.all_ones, sink.entry_count = size, size == count and not others, 0
    return 0


cdef object copy_of(const void* data, Py_ssize_t count, dtype):
    return np.frombuffer(PyBytes_FromStringAndSize(<const char*> data, count * np.dtype(dtype).itemsize), dtype)


@cython.final
cdef class Lexicon:
    def __cinit__(self):
        reserve(&self.text, &self.text_room, 1, 1)
        reserve(&self.bounds, &self.bounds_room, 1, sizeof(int64_t))
        self.bounds[0] = 0
        make_room(self, 0)

    def __dealloc__(self):
        PyMem_Free(self.text)
        PyMem_Free(self.bounds)
        PyMem_Free(self.slots)

    def __len__(self):
        return self.count

    cdef int look_up(self, Sink sink, Py_ssize_t first, bint grow) except -1:
        """Turn the sink's keys from this mark on into entries. Unknown keys are added or dropped."""
        cdef Py_ssize_t i, index, unknown = 0, count = sink.count - first
        cdef Sensed* sensed = sink.sensed + first
        reserve(&sink.entries, &sink.entry_room, sink.entry_count + count, sizeof(uint64_t))
        sink.count = first
        for i in range(count):
            sensed[i].hash = hash_of(sink.text + sensed[i].start, sensed[i].size)
            prefetch(&self.slots[sensed[i].hash & self.mask])
        for i in range(count):
            index = find(self, sink.text + sensed[i].start, sensed[i].size, sensed[i].hash)
            if index < 0:
                sensed[unknown] = sensed[i]
                unknown += 1
            else:
                sink.entries[sink.entry_count] = entry_of(index, <float> sensed[i].strength)
                sink.entry_count += 1
        return intern_unknown(self, sink, sensed, unknown) if grow and unknown else 0

    cdef int encode(self, Sink sink, bint grow) except -1:
        """Turn what the sink holds into its row, and empty it."""
        if sink.count:
            self.look_up(sink, 0, grow)
        sink.text_size = 0
        return gather_row(sink, <int32_t> self.count)

    def find(self, bytes key not None):
        """The key's id, or None."""
        cdef Py_ssize_t index = find(self, key, len(key), hash_of(key, len(key)))
        return None if index < 0 else index

    def add(self, bytes key not None):
        """The key's id, which is new if the key is."""
        return intern(self, key, len(key))

    def key(self, Py_ssize_t index):
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.text[self.bounds[index]:self.bounds[index + 1]]

    def subset(self, const int32_t[::1] ids not None):
        """A lexicon of these keys, in this order."""
        cdef Lexicon lexicon = Lexicon()
        cdef Py_ssize_t i
        make_room(lexicon, ids.shape[0])
        for i in range(ids.shape[0]):
            if not 0 <= ids[i] < self.count:
                raise IndexError(ids[i])
            intern(lexicon, self.text + self.bounds[ids[i]], self.bounds[ids[i] + 1] - self.bounds[ids[i]])
        return lexicon

    def copy(self):
        return self.subset(np.arange(self.count, dtype=np.int32))

    def truncate(self, Py_ssize_t count):
        """Drop all but the first `count` keys. No key was placed past a later one, so the latest can simply go."""
        cdef uint64_t at
        self.memo = None
        while self.count > max(count, 0):
            at = hash_of(self.text + self.bounds[self.count - 1], self.bounds[self.count] - self.bounds[self.count - 1])
            while <uint32_t> self.slots[at & self.mask] != <uint32_t> self.count:
                at += 1
            self.slots[at & self.mask] = 0
            self.count -= 1

    def __reduce__(self):
        return lexicon_from_arrays, self.arrays()

    def arrays(self):
        """All the keys end to end, and the size of each."""
        sizes = np.diff(copy_of(self.bounds, self.count + 1, np.int64)).astype(np.uint32)
        return copy_of(self.text, self.bounds[self.count], np.uint8), sizes

    @staticmethod
    def from_arrays(const uint8_t[::1] text not None, const uint32_t[::1] sizes not None):
        cdef Lexicon lexicon = Lexicon()
        cdef Py_ssize_t index, start = 0, steps = 0
        cdef const char* key
        make_room(lexicon, sizes.shape[0])
        for index in range(sizes.shape[0]):
            if sizes[index] > text.shape[0] - start:
                raise ValueError("the lexicon is cut short")
            key = <const char*> &text[start] if sizes[index] else <const char*> ""
            if find(lexicon, key, sizes[index], hash_of(key, sizes[index])) >= 0:
                raise ValueError("the lexicon repeats a feature")
            steps += append(lexicon, key, sizes[index])
            if steps > MOST_MEAN_STEPS * sizes.shape[0]:
                raise ValueError("the lexicon's features were made to collide")
            start += sizes[index]
        return lexicon


def lexicon_from_arrays(text, sizes):
    return Lexicon.from_arrays(text, sizes)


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

    def __len__(self):
        return len(self.bounds) // sizeof(int64_t) - 1

    cpdef append(self, Sink sink):
        """Add the sink's features as a row, and empty the sink."""
        cdef Sensed first = sink.sensed[0] if sink.count else Sensed(0, 0, 0, 0)
        cdef int32_t first_id
        self.lexicon.encode(sink, self.grows)
        if self.firsts is not None:
            # Emptying the sink has not overwritten its text.
            first_id = -1 if not first.size else find(
                self.lexicon, sink.text + first.start, first.size, hash_of(sink.text + first.start, first.size))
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
        """The rows' bounds, ids, strengths and first features, which share this buffer's memory."""
        strengths = None if self.all_ones else np.frombuffer(self.strengths, np.float32)
        firsts = None if self.firsts is None else np.frombuffer(self.firsts, np.int32)
        return np.frombuffer(self.bounds, np.int64), np.frombuffer(self.ids, np.int32), strengths, firsts


cdef extern from "Python.h":
    int PyByteArray_Resize(object array, Py_ssize_t size) except -1


cdef inline int extend(bytearray array, const void* data, Py_ssize_t size) except -1:
    cdef Py_ssize_t end = len(array)
    if size:
        PyByteArray_Resize(array, end + size)
        memcpy(<char*> array + end, data, size)
    return 0

"""The rows of many objects, gathered with the interpreter lock so that they can be sorted and scored without it."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from lbj._memory cimport reserve

cdef extern from "_kernels/sorting.h" nogil:
    int sort_ids "lbj_sort_ids"(const uint64_t* entries, Py_ssize_t count, int32_t* ids, int32_t* spare, int32_t limit) noexcept

cdef enum:
    ONE = 0x3F800000  # the bits of a strength of 1


cdef int compare_entries(const void* a, const void* b) noexcept nogil:
    cdef uint64_t left = (<const uint64_t*> a)[0], right = (<const uint64_t*> b)[0]
    return (left > right) - (left < right)


cdef Py_ssize_t sort_row(uint64_t* entries, Py_ssize_t count, int32_t limit, int32_t* ids, float* strengths,
                         bint* all_ones) noexcept nogil:
    """Sort the entries, whose ids are below `limit`, add up the repeats, and count what is left."""
    cdef Py_ssize_t i, size = 0
    cdef uint32_t bits, others = 0
    cdef bint is_unsorted = False, has_repeats = False
    for i in range(count):
        others |= <uint32_t> entries[i] ^ ONE
    if others:
        for i in range(1, count):
            is_unsorted |= entries[i - 1] > entries[i]
        if is_unsorted:
            qsort(entries, count, sizeof(uint64_t), compare_entries)
        for i in range(count):
            ids[i], bits = <int32_t> (entries[i] >> 32), <uint32_t> entries[i]
            memcpy(strengths + i, &bits, 4)
    else:
        sort_ids(entries, count, ids, <int32_t*> strengths, limit)
        for i in range(count):
            strengths[i] = 1
    for i in range(1, count):
        has_repeats |= ids[i - 1] == ids[i]
    all_ones[0] = not (others or has_repeats)
    if not has_repeats:
        return count
    for i in range(count):
        if size and ids[size - 1] == ids[i]:
            strengths[size - 1] += strengths[i]
        else:
            ids[size], strengths[size] = ids[i], strengths[i]
            size += 1
    return size


@cython.final
cdef class RowBatch:
    def __cinit__(self):
        reserve(&self.bounds, &self.bound_room, 1, sizeof(int64_t))
        self.bounds[0] = 0

    def __dealloc__(self):
        PyMem_Free(self.entries)
        PyMem_Free(self.bounds)
        PyMem_Free(self.rows)

    cdef int end_row(self) except -1:
        reserve(&self.bounds, &self.bound_room, self.count + 2, sizeof(int64_t))
        self.count += 1
        self.bounds[self.count] = self.size
        return 0

    cdef int add_encoded(self, Sink sink) except -1:
        """The row that `Lexicon.encode` has left in the sink."""
        cdef Py_ssize_t i
        cdef uint32_t bits
        reserve(&self.entries, &self.entry_room, self.size + sink.row_size, sizeof(uint64_t))
        for i in range(sink.row_size):
            memcpy(&bits, sink.strengths + i, 4)
            self.entries[self.size + i] = <uint64_t> sink.ids[i] << 32 | bits
        self.size += sink.row_size
        return self.end_row()

    cdef int make_room_to_sort(self) except -1:
        self.rows = <Row*> PyMem_Malloc(self.count * sizeof(Row) + 8 * self.size + 8)
        if self.rows == NULL:
            raise MemoryError()
        self.ids = <int32_t*> (self.rows + self.count)
        self.strengths = <float*> (self.ids + self.size)
        return 0

    cdef void sort(self, Py_ssize_t row, int32_t limit) noexcept nogil:
        cdef int64_t start = self.bounds[row]
        cdef bint all_ones
        cdef Py_ssize_t size = sort_row(
            self.entries + start, self.bounds[row + 1] - start, limit, self.ids + start, self.strengths + start, &all_ones)
        self.rows[row].ids, self.rows[row].size = self.ids + start, size
        self.rows[row].strengths = NULL if all_ones else self.strengths + start

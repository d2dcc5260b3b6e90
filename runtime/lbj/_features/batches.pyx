"""The rows of many objects, gathered with the interpreter lock so that they can be sorted and scored without it."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcpy

from lbj._features.sorting cimport sort_row
from lbj._memory cimport reserve


@cython.final
cdef class RowBatch:
    def __cinit__(self):
        reserve(&self.extents, &self.extent_room, 1, sizeof(Extent))
        self.extents[0] = Extent(0, False, NULL, 0)
        self.blocks = []

    def __dealloc__(self):
        PyMem_Free(self.entries)
        PyMem_Free(self.extents)
        PyMem_Free(self.scratch)

    cdef int end_row(self) except -1:
        reserve(&self.extents, &self.extent_room, self.count + 2, sizeof(Extent))
        self.count += 1
        self.extents[self.count] = Extent(self.size, False, NULL, 0)
        return 0

    cdef int add(self, Sink sink, Lexicon lexicon) except -1:
        """Add what the sink holds as a row, and empty the sink."""
        if sink.count:
            lexicon.look_up(sink, False)
        cdef bint is_dense = sink.blocks is not None
        if is_dense and len(sink.blocks) == 1 and not sink.entry_count and (<Block> sink.blocks[0][0]).ids.shape[0]:
            (block, values), sink.blocks = sink.blocks[0], None
            return self.add_vector(block, values)
        if is_dense:
            lexicon.encode(sink, False)
        cdef Py_ssize_t size = sink.row_size if is_dense else sink.entry_count
        reserve(&self.entries, &self.entry_room, self.size + size + 1, sizeof(uint64_t))
        if size and is_dense:
            memcpy(self.entries + self.size, sink.ids, size * sizeof(int32_t))
            memcpy(<int32_t*> (self.entries + self.size) + size, sink.strengths, size * sizeof(float))
        elif size:
            memcpy(self.entries + self.size, sink.entries, size * sizeof(uint64_t))
        sink.entry_count = sink.text_size = 0
        self.size += size
        self.end_row()
        self.extents[self.count].is_sorted = is_dense
        return 0

    cdef int add_vector(self, Block block, object values) except -1:
        """Add a row that is one vector, some of whose dimensions the lexicon has."""
        cdef Py_ssize_t count = block.ids.shape[0]
        if not self.blocks or self.blocks[len(self.blocks) - 1] is not block:
            self.blocks.append(block)
        reserve(&self.entries, &self.entry_room, self.size + (count + 1) // 2, sizeof(uint64_t))
        block.copy(values, <float*> (self.entries + self.size))
        self.size += (count + 1) // 2
        self.end_row()
        self.extents[self.count] = Extent(self.size, True, &block.ids[0], count)
        return 0

    cdef int make_room_to_sort(self) except -1:
        cdef Py_ssize_t i
        for i in range(self.count):
            if not self.extents[i + 1].is_sorted:
                self.longest = max(self.longest, self.extents[i + 1].end - self.extents[i].end)
        self.scratch = <int32_t*> PyMem_Malloc(min(self.count, SORTED_ROWS) * self.longest * 8)
        if self.scratch == NULL:
            raise MemoryError()
        return 0

    cdef Row sorted_row(self, Py_ssize_t index, int32_t limit) noexcept nogil:
        """One row, sorted. It is valid until the row SORTED_ROWS further on is asked for."""
        cdef uint64_t* entries = self.entries + self.extents[index].end
        cdef Py_ssize_t size = self.extents[index + 1].end - self.extents[index].end
        if self.extents[index + 1].shared_ids != NULL:
            return Row(self.extents[index + 1].shared_ids, <float*> entries, self.extents[index + 1].shared_count)
        if self.extents[index + 1].is_sorted:
            return Row(<int32_t*> entries, <float*> entries + size, size)
        cdef int32_t* ids = self.scratch + index % SORTED_ROWS * 2 * self.longest
        cdef float* strengths = <float*> (ids + self.longest)
        cdef bint all_ones
        size = sort_row(entries, size, limit, ids, strengths, &all_ones)
        if all_ones:
            strengths = NULL
        return Row(ids, strengths, size)

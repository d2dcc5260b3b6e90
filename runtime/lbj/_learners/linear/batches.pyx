"""The scores of many objects, as a job that needs no interpreter lock."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, fabsf
from libc.string cimport memcmp

from lbj._features.batches cimport SORTED_ROWS
from lbj._features.extractor cimport Extractor
from lbj._features.lexicon cimport Lexicon
from lbj._features.matrices cimport Row
from lbj._kernels.chains cimport width_for
from lbj._kernels.pages cimport prefer_huge_pages
from lbj._learners.linear.cells cimport DENSE
from lbj._learners.linear.weights cimport too_large

from lbj._blame import blame

cdef extern from "_kernels/tiles.h" nogil:
    enum:
        TILE_ROWS "LBJ_TILE_ROWS"
        TILE_WIDTH "LBJ_TILE_WIDTH"
    void sum_tiles "lbj_sum_tiles"(float* sums, const float* bias, const float* pool, const void* spans, const int32_t* ids,
                                   const float** strengths, Py_ssize_t count, Py_ssize_t stride) noexcept

cdef extern from "_kernels/chains.h" nogil:
    int32_t first_best "lbj_first_best"(const double* row, Py_ssize_t width) noexcept

cdef enum:
    # A row's spans are fetched this many rows before its weights, and those as many before it is summed.
    AHEAD = 2
    LONG = 3000  # scores
    RUN = 16  # ids


def objects_in_a_job(Py_ssize_t labels):
    """So many that a job is worth handing to a thread, and so few that their rows and scores stay in the cache."""
    return max(min(1024, (1 << 16) // max(labels, 1)), 16)


cdef class Scores(Job):
    """Scores that are already known. Those that are still to be worked out are a subclass's."""

    def __dealloc__(self):
        PyMem_Free(self.memory)

    @staticmethod
    def of(const double[:, ::1] given not None):
        cdef Scores self = Scores()
        cdef Py_ssize_t i, j
        self.make_room(given.shape[0], given.shape[1])
        for i in range(self.count):
            for j in range(self.width):
                self.scores[i * self.width + j] = given[i, j] if j < self.labels else -INFINITY
        return self

    cdef int make_room(self, Py_ssize_t count, Py_ssize_t labels) except -1:
        """The rows start on cache lines, and three more follow them as scratch space."""
        self.count, self.labels, self.width, self.is_long = count, labels, width_for(labels), count * width_for(labels) >= LONG
        self.memory = PyMem_Malloc((count + 3) * self.width * sizeof(double) + 64)
        if self.memory == NULL:
            raise MemoryError()
        prefer_huge_pages(self.memory, count * self.width * sizeof(double))
        self.scores = <double*> ((<size_t> self.memory + 63) // 64 * 64)
        return 0

    def __len__(self):
        return self.count

    cpdef check(self):
        """Raise any error that its work met."""

    def array(self):
        cdef Py_ssize_t i, j
        self.check()
        found = np.empty((self.count, self.labels))
        cdef double[:, ::1] rows = found
        for i in range(self.count):
            for j in range(self.labels):
                rows[i, j] = self.scores[i * self.width + j]
        return found

    def best_labels(self, tuple labels not None):
        """The first of each object's best. The scores of any further labels are overwritten with minus infinity."""
        cdef Py_ssize_t i, j
        cdef list found = [None] * self.count
        self.check()
        for i in range(self.count):
            for j in range(len(labels), self.labels):
                self.scores[i * self.width + j] = -INFINITY
            found[i] = labels[first_best(self.scores + i * self.width, self.width)]
        return found


cdef inline void store(LinearScores self, Py_ssize_t index, const float* sums) noexcept nogil:
    cdef double* row = self.scores + index * self.width
    cdef Py_ssize_t j
    for j in range(self.labels):
        row[j] = sums[j]
    for j in range(self.labels if self.shifts != NULL else 0):
        row[j] = self.scale * row[j] + self.shifts[j]
    for j in range(self.labels, self.width):
        row[j] = -INFINITY


cdef Row dense_start(LinearScores self) noexcept nogil:
    """The first row's first features, for as long as their weights are dense. A vector's dimensions come first."""
    cdef Row row = Row(NULL, NULL, 0)
    cdef Py_ssize_t size = 0
    if self.count < TILE_ROWS or self.weights.current.stride < TILE_WIDTH or not self.batch.extents[1].is_sorted:
        return row
    if self.weights.lag is None and self.weights.common is None:
        row = self.batch.sorted_row(0, self.limit)
    while size < row.size and self.weights.current.spans[row.ids[size] + 1].size == DENSE:
        size += 1
    return Row(row.ids, NULL, size)


cdef inline Py_ssize_t shared_start(Row row, const int32_t* ids, Py_ssize_t most) noexcept nogil:
    """How many of these ids the row starts with."""
    cdef Py_ssize_t size = 0
    most = min(most, row.size) if row.strengths != NULL else 0
    if row.ids == ids:
        return most
    while size + RUN <= most and not memcmp(row.ids + size, ids + size, RUN * sizeof(int32_t)):
        size += RUN
    while size < most and row.ids[size] == ids[size]:
        size += 1
    return size


cdef Py_ssize_t score_tiles(LinearScores self, Row start) noexcept nogil:
    """Several rows share each read of the weights of the features that they all start with. Returns how many it has scored."""
    cdef Py_ssize_t i, j, shared, first = 0, stride = self.weights.current.stride
    cdef float* bias = self.sums + TILE_ROWS * stride
    cdef const float* strengths[TILE_ROWS]
    cdef Row rows[TILE_ROWS]
    cdef int overflowed
    self.weights.current.sum(Row(NULL, NULL, 0), bias)
    while first + TILE_ROWS <= self.count:
        shared = start.size
        for i in range(TILE_ROWS):
            rows[i] = self.batch.sorted_row(first + i, self.limit)
            strengths[i], shared = rows[i].strengths, shared_start(rows[i], start.ids, shared)
        for i in range(TILE_ROWS if shared else 0):
            rows[i] = Row(rows[i].ids + shared, rows[i].strengths + shared, rows[i].size - shared)
            self.weights.current.expect(rows[i], rows[i])
        sum_tiles(self.sums, bias, self.weights.current.pool, self.weights.current.spans, start.ids, strengths, shared, stride)
        for i in range(TILE_ROWS):
            self.weights.current.add(rows[i], self.sums + i * stride)
            overflowed = 0
            for j in range(i * stride, (i + 1) * stride):
                overflowed |= not fabsf(self.sums[j]) <= FLT_MAX
            if overflowed and self.overflowed < 0:
                self.overflowed = first + i
            store(self, first + i, self.sums + i * stride)
        first += TILE_ROWS
    return first


@cython.final
cdef class LinearScores(Scores):
    def __init__(self, Extractor extractor not None, Lexicon lexicon not None, Weights weights not None, items,
                 where=None, double scale=1, const double[::1] shifts=None):
        """It extracts the objects' features at once. `where` gives an object's position in the user's data from its index."""
        self.batch, self.weights = RowBatch(), weights
        self.name, self.where, self.overflowed = extractor.name, where, -1
        self.scale, self.kept = scale, shifts
        if shifts is not None:
            self.shifts = &shifts[0]
        self.items = extractor.fill_all(items, self.batch, lexicon, where)
        self.limit = <int32_t> lexicon.count
        self.batch.make_room_to_sort()
        self.make_room(self.batch.count, weights.current.labels)
        self.sums = <float*> (self.scores + self.count * self.width)

    cdef int prepare(self) except -1:
        return self.weights.begin_reading(self.limit)

    cdef void work(self) noexcept nogil:
        cdef Row start = dense_start(self)
        cdef Py_ssize_t i, first = score_tiles(self, start) if start.size else 0
        cdef Row rows[SORTED_ROWS]
        for i in range(SORTED_ROWS):
            rows[i] = Row(NULL, NULL, 0)
        for i in range(first - 2 * AHEAD, self.count):
            rows[(i + 2 * AHEAD) % SORTED_ROWS] = (
                self.batch.sorted_row(i + 2 * AHEAD, self.limit) if i + 2 * AHEAD < self.count else Row(NULL, NULL, 0))
            self.weights.current.expect(rows[(i + AHEAD + SORTED_ROWS) % SORTED_ROWS], rows[(i + 2 * AHEAD) % SORTED_ROWS])
            if i < first:
                continue
            if not self.weights.score_into(rows[i % SORTED_ROWS], self.sums) and self.overflowed < 0:
                self.overflowed = i
            store(self, i, self.sums)
        self.weights.end_reading()

    cpdef check(self):
        if self.overflowed >= 0:
            error = too_large()
            blame(error, self.name, self.items[self.overflowed], self.where and self.where(self.overflowed))
            raise error

"""A matrix of features by labels, in memory that follows the weights in use.

A feature that was never updated takes no weights. With many labels, a feature keeps a short list
of (label, weight) pairs until a dense vector would be about as small. Frequent features end up
dense, where summing vectorises, and the long tail stays sparse.
"""

from os import getpid

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport isfinite
from libc.stdint cimport UINT32_MAX
from libc.string cimport memcpy, memset

from lbj._features.matrices cimport strength_at
from lbj._kernels.pages cimport CACHE_LINE, prefer_huge_pages
from lbj._memory cimport prefetch, reserve

cdef extern from "_kernels/sums.h" nogil:
    void sum_dense "lbj_sum_dense"(float* sums, const float* pool, const void* spans, const int32_t* ids,
                                   const float* strengths, Py_ssize_t count, Py_ssize_t blocks) noexcept
    Py_ssize_t add_run "lbj_add_run"(float* sums, const float* pool, const void* spans, const int32_t* ids,
                               const float* strengths, Py_ssize_t count, Py_ssize_t stride) noexcept

cdef enum:
    LONG_ROW = 256  # features


cdef int wait_for_readers(Cells table) except -1:
    """Before anything moves. No job can start reading meanwhile, since that takes the interpreter lock."""
    if table.reader_process:
        # A forked child does not have the threads that were reading.
        if table.reader_process != getpid():
            table.readers = 0
        while count_readers(&table.readers, 0):
            pass
        table.reader_process = 0
    return 0


cdef int begin_reading(Cells table) except -1:
    process = getpid()
    if table.reader_process != process:
        table.reader_process, table.readers = process, 0
    count_readers(&table.readers, 1)
    return 0


cdef uint32_t new_block(Cells table, Py_ssize_t floats) except? 0:
    cdef Py_ssize_t start = table.pool_size
    wait_for_readers(table)
    if start // BLOCK >= UINT32_MAX:
        raise MemoryError()
    reserve(&table.pool, &table.pool_room, start + floats, sizeof(float))
    memset(table.pool + start, 0, floats * sizeof(float))
    table.pool_size += floats
    return <uint32_t> (start // BLOCK)


cdef int outgrow(Cells table, Span* span) except -1:
    """Move a full list of pairs to one twice as long, or to a dense vector."""
    cdef Py_ssize_t i
    cdef bint dense = span.size * 4 >= table.stride
    cdef uint32_t block = new_block(table, table.stride if dense else max(BLOCK, 4 * span.size))
    cdef Pair* pairs = <Pair*> weights_at(table, span[0])
    span.block = block
    if dense:
        for i in range(span.size):
            weights_at(table, span[0])[pairs[i].label] = pairs[i].weight
        span.size = DENSE
    else:
        memcpy(weights_at(table, span[0]), pairs, span.size * sizeof(Pair))
    return 0


cdef float* new_cell(Cells table, Span* span, Py_ssize_t label) except NULL:
    """For a label that the span does not list. With no search, a long list is filled in linear time."""
    # Lists have room for 2, 4, 8... pairs.
    if span.size == DENSE:
        if span.block == 0:
            span.block = new_block(table, table.stride)
    elif span.size != 1 and span.size & (span.size - 1) == 0:
        outgrow(table, span)
    if span.size == DENSE:
        return weights_at(table, span[0]) + label
    cdef Pair* pair = <Pair*> weights_at(table, span[0]) + span.size
    span.size += 1
    pair[0] = Pair(<int32_t> label, 0)
    return &pair.weight


cdef Py_ssize_t nonzero(Cells table, Py_ssize_t feature, Pair* found) noexcept:
    """Copy a feature's weights that are not zero into `found`, and count them."""
    cdef Span span = table.spans[feature + 1]
    cdef float* weights = weights_at(table, span)
    cdef Py_ssize_t i, count = 0
    if span.block == 0:
        return 0
    for i in range(table.labels if span.size == DENSE else span.size):
        found[count] = Pair(<int32_t> i, weights[i]) if span.size == DENSE else (<Pair*> weights)[i]
        count += found[count].weight != 0
    return count


cdef int add_table(Cells target, Cells source, double factor, Pair* found) except -1:
    cdef Py_ssize_t feature, i
    cdef float* cell
    target.cover(source.span_count - 1)
    for feature in range(BIAS, source.span_count - 1):
        for i in range(nonzero(source, feature, found)):
            cell = target.cell(feature, found[i].label)
            cell[0] = <float> (cell[0] + factor * found[i].weight)
    return 0


cdef inline Row covered(Cells table, Row row) noexcept nogil:
    """Without the last features, if they have no weights yet."""
    while row.size and row.ids[row.size - 1] + 1 >= table.span_count:
        row.size -= 1
    return row


cdef inline void add_span(Cells table, Span span, float strength, float* scores) noexcept nogil:
    cdef Pair* pairs = <Pair*> weights_at(table, span)
    cdef Py_ssize_t j
    if span.size == DENSE:
        add_scaled(scores, weights_at(table, span), strength, table.stride)
    for j in range(span.size):
        scores[pairs[j].label] += strength * pairs[j].weight


@cython.final
cdef class Cells:
    """A sparse matrix of features by labels. The feature -1 is the bias."""

    def __cinit__(self, Py_ssize_t labels):
        if labels < 0:
            raise ValueError("a negative number of labels")
        self.labels = labels
        self.stride = max(BLOCK, (labels + BLOCK - 1) // BLOCK * BLOCK)
        # Block 0 holds the zeros that all untouched features share. An empty list needs none.
        new_block(self, self.stride if labels <= FEW_LABELS else BLOCK)
        self.cover(0)

    def __dealloc__(self):
        PyMem_Free(self.spans)
        PyMem_Free(self.pool)

    cdef int cover(self, Py_ssize_t features) except -1:
        if self.span_count <= features:
            wait_for_readers(self)
        reserve(&self.spans, &self.span_room, features + 1, sizeof(Span))
        while self.span_count <= features:
            self.spans[self.span_count] = Span(0, DENSE if self.labels <= FEW_LABELS else 0)
            self.span_count += 1
        return 0

    cdef void sum(self, Row row, float* scores) noexcept nogil:
        if self.labels > FEW_LABELS:
            memset(scores, 0, self.stride * sizeof(float))
            add_span(self, self.spans[0], 1, scores)
            self.add(row, scores)
            return
        row = covered(self, row)
        if row.size and row.ids[row.size - 1] + 1 < self.in_order:
            sum_dense(scores, weights_at(self, self.spans[0]), NULL, row.ids, row.strengths, row.size, self.stride // BLOCK)
        else:
            sum_dense(scores, self.pool, self.spans, row.ids, row.strengths, row.size, self.stride // BLOCK)

    cdef void add(self, Row row, float* scores) noexcept nogil:
        """Go on with a sum, which comes to the same bits as if it had not been interrupted."""
        cdef Py_ssize_t i = 0
        cdef Span span
        row = covered(self, row)
        while i < row.size:
            span = self.spans[row.ids[i] + 1]
            if span.size != DENSE or self.labels <= FEW_LABELS:
                add_span(self, span, strength_at(row, i), scores)
                i += 1
            else:
                i += add_run(scores, self.pool, self.spans, row.ids + i,
                             row.strengths + (i if row.strengths != NULL else 0), row.size - i, self.stride)

    cdef void expect(self, Row soon, Row later) noexcept nogil:
        """Start fetching the weights of a row that is about to be summed, and the spans of a later one."""
        cdef Py_ssize_t i
        cdef float* weights
        cdef float* first
        cdef const Span* spans = self.spans + 1
        cdef Py_ssize_t last = min(self.stride, FEW_LABELS) - 1
        # A vector's weights are read by every row, and so are in the cache already.
        if soon.strengths != NULL and soon.size > LONG_ROW:
            return
        if self.in_order == self.span_count:
            first = weights_at(self, self.spans[0]) + self.stride
            for i in range(later.size):
                weights = first + later.ids[i] * self.stride
                prefetch(weights)
                prefetch(weights + last)
            # Only rows of this size can lie across three cache lines.
            for i in range(later.size if self.stride == 28 else 0):
                prefetch(first + later.ids[i] * self.stride + last // 2)
            return
        for i in range(later.size):
            prefetch(spans + later.ids[i])
        for i in range(soon.size):
            weights = weights_at(self, spans[soon.ids[i]])
            prefetch(weights)
            prefetch(weights + last // 2)
            prefetch(weights + last)

    cdef float* cell(self, Py_ssize_t feature, Py_ssize_t label) except NULL:
        """Where a covered feature's weight is, until the next call."""
        cdef Span* span = &self.spans[feature + 1]
        cdef Pair* pairs
        cdef Py_ssize_t i
        if span.size != DENSE:
            pairs = <Pair*> weights_at(self, span[0])
            for i in range(span.size):
                if pairs[i].label == label:
                    return &pairs[i].weight
        return new_cell(self, span, label)

    cdef float get(self, Py_ssize_t feature, Py_ssize_t label) noexcept:
        cdef Py_ssize_t i
        if feature + 1 >= self.span_count:
            return 0
        cdef Span span = self.spans[feature + 1]
        cdef Pair* pairs = <Pair*> weights_at(self, span)
        if span.size == DENSE:
            return weights_at(self, span)[label]
        for i in range(span.size):
            if pairs[i].label == label:
                return pairs[i].weight
        return 0


cdef float* new_scratch(Cells table) except NULL:
    """Room for two vectors of scores, or for all of one feature's pairs. Not zeroed, it takes no pages until used."""
    cdef float* scratch = <float*> PyMem_Malloc(2 * table.stride * sizeof(float))
    if scratch == NULL:
        raise MemoryError()
    return scratch


cdef Cells copy_table(Cells source, Py_ssize_t labels, float* scratch):
    cdef Cells target = Cells(labels)
    cdef Pair* found = <Pair*> scratch
    cdef Py_ssize_t position, i
    target.cover(source.span_count - 1)
    for position in range(source.span_count):
        for i in range(nonzero(source, position - 1, found)):
            new_cell(target, &target.spans[position], found[i].label)[0] = found[i].weight
    return target


cdef int make_room_for(Cells table, const int32_t[::1] sizes) except -1:
    """In a new table, for features with so many weights each. Memory that is taken at once can be in huge pages."""
    cdef Py_ssize_t i, used = 0
    reserve(&table.spans, &table.span_room, sizes.shape[0], sizeof(Span))
    prefer_huge_pages(table.spans, table.span_room * sizeof(Span))
    table.cover(sizes.shape[0] - 1)
    if table.labels > FEW_LABELS:
        return 0
    for i in range(sizes.shape[0]):
        used += sizes[i] > 0
    # Rows in order are worth a quarter more memory.
    if 5 * used >= 4 * sizes.shape[0]:
        used = table.in_order = sizes.shape[0]
    reserve(&table.pool, &table.pool_room, table.pool_size + used * table.stride + CACHE_LINE, sizeof(float))
    prefer_huge_pages(table.pool, table.pool_room * sizeof(float))
    new_block(table, -<size_t> (table.pool + table.pool_size) % CACHE_LINE // sizeof(float) // BLOCK * BLOCK)
    for i in range(table.in_order):
        table.spans[i].block = new_block(table, table.stride)
    return 0


cdef bint is_finite(Cells table, Pair* found) noexcept:
    cdef Py_ssize_t feature, i
    for feature in range(BIAS, table.span_count - 1):
        for i in range(nonzero(table, feature, found)):
            if not isfinite(found[i].weight):
                return False
    return True

"""A linear model's weights, which can be trained and averaged."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.float cimport FLT_MAX
from libc.math cimport fabsf, isfinite

from lbj._features.extractor cimport Extractor
from lbj._features.lexicon cimport Lexicon
from lbj._features.matrices cimport strength_at
from lbj._features.sink cimport Sink
from lbj._learners.linear.cells cimport (
    BIAS, DENSE, FEW_LABELS, Pair, Span, add_scaled, add_table, begin_reading, copy_table, count_readers, dense_weights,
    is_finite, make_room_for, new_cell, new_scratch, nonzero, wait_for_readers, weights_at,
)
from lbj._memory cimport prefetch

from lbj._errors import LbjError, TrainingError

cdef extern from "_kernels/sums.h" nogil:
    float largest "lbj_largest"(const float* scores, Py_ssize_t count) noexcept

cdef enum:
    LARGEST_SPARE = 1 << 14

# An empty sink, whose buffers a single prediction would otherwise allocate. It is None while one is using it.
cdef Sink spare_sink = None


cdef object too_large():
    return LbjError("A score grew past what a float holds. Scale the real features down.")


cdef inline int add_to(Cells table, Py_ssize_t feature, Py_ssize_t label, float amount) except -1:
    cdef float* weights = dense_weights(table, feature)
    cdef float* cell = table.cell(feature, label) if weights == NULL else weights + label
    cell[0] += amount
    return 0


cdef inline Py_ssize_t first_best(const float* scores, Py_ssize_t count) noexcept:
    cdef Py_ssize_t label = 0
    cdef float most = largest(scores, count)
    while scores[label] < most:
        label += 1
    return label


cdef inline Row row_of(Lexicon lexicon, Sink sink) except *:
    lexicon.encode(sink, False)
    return Row(sink.ids, sink.strengths, sink.row_size)


@cython.final
cdef class Weights:
    """A table that can be trained, and read as the mean of its states after each step so far.

    No method lets go of the interpreter lock while it uses the scratch space. A job that runs without the lock brings
    its own, and says when it is reading, so that nothing moves under it.
    """

    def __cinit__(self, Py_ssize_t labels):
        self.current = Cells(labels)
        self.scratch = new_scratch(self.current)
        self.common = None

    def __dealloc__(self):
        PyMem_Free(self.scratch)

    @property
    def label_count(self):
        return self.current.labels

    def share(self, weights):
        """Let every feature have these weights, one for each label, on top of its own. Copies do not keep them."""
        common = np.zeros(self.current.stride, np.float32)
        common[:self.current.labels] = weights
        wait_for_readers(self.current)
        self.common = common

    @property
    def shared(self):
        return None if self.common is None else np.array(self.common[:self.current.labels])

    def widened(self, Py_ssize_t labels):
        """A copy with more labels, whose weights start at zero."""
        cdef Weights wider = Weights(max(labels, self.current.labels))
        wider.current = copy_table(self.current, wider.current.labels, self.scratch)
        wider.lag = None if self.lag is None else copy_table(self.lag, wider.current.labels, self.scratch)
        wider.steps = self.steps
        return wider

    cdef int update(self, Row row, const float* rates, Py_ssize_t label, float change, bint averaged) except -1:
        """Add `change` times the row, and times each feature's rate if there are any, to a label."""
        cdef Py_ssize_t i, feature, features = row.ids[row.size - 1] + 1 if row.size else 0
        cdef float amount
        if averaged and self.lag is None:
            wait_for_readers(self.current)
            self.lag = Cells(self.current.labels)
        self.current.cover(features)
        if averaged:
            self.lag.cover(features)
            # Nothing else reads these, so they are seldom in the cache.
            for i in range(row.size):
                prefetch(self.lag.spans + row.ids[i] + 1)
            for i in range(row.size if self.current.labels <= FEW_LABELS else 0):
                prefetch(weights_at(self.lag, self.lag.spans[row.ids[i] + 1]) + label)
        for i in range(BIAS, row.size):
            feature = BIAS if i == BIAS else row.ids[i]
            amount = change
            if i != BIAS and row.strengths != NULL:
                amount *= row.strengths[i]
            if i != BIAS and rates != NULL:
                amount *= rates[feature]
            add_to(self.current, feature, label, amount)
            if averaged:
                add_to(self.lag, feature, label, amount * self.steps)
        return 0

    cdef inline void sum_current(self, Row row, float* sums) noexcept nogil:
        cdef Py_ssize_t i
        cdef float total = 0
        self.current.sum(row, sums)
        if self.common is not None:
            for i in range(row.size):
                total += strength_at(row, i)
            add_scaled(sums, &self.common[0], total, self.current.stride)

    cdef float* score_current(self, Row row) noexcept:
        self.sum_current(row, self.scratch)
        return self.scratch

    cdef bint score_into(self, Row row, float* sums) noexcept nogil:
        """`sums` has room for two vectors of scores. Returns whether they are all finite, on which the solvers rely."""
        cdef float* lagging = sums + self.current.stride
        cdef Py_ssize_t label
        cdef int overflowed = 0
        self.sum_current(row, sums)
        if self.lag is not None:
            self.lag.sum(row, lagging)
            add_scaled(sums, lagging, -1.0 / self.steps, self.current.stride)
        # With no early exit, the loop vectorises.
        for label in range(self.current.stride):
            overflowed |= not fabsf(sums[label]) <= FLT_MAX
        return not overflowed

    cdef float* score(self, Row row) except NULL:
        if not self.score_into(row, self.scratch):
            raise too_large()
        return self.scratch

    cdef int begin_reading(self, Py_ssize_t features) except -1:
        self.current.cover(features)
        begin_reading(self.current)
        if self.lag is not None:
            begin_reading(self.lag)
        return 0

    cdef void end_reading(self) noexcept nogil:
        if self.lag is not None:
            count_readers(&self.lag.readers, -1)
        count_readers(&self.current.readers, -1)

    def best(self, Lexicon lexicon not None, tuple labels not None, Extractor extractor not None, item, /):
        """The first of the best labels."""
        global spare_sink
        cdef Sink sink = Sink() if spare_sink is None else spare_sink
        spare_sink = None
        extractor.fill(item, sink, lexicon, False)
        cdef Row row = row_of(lexicon, sink)
        if sink.all_ones:
            row.strengths = NULL
        label = labels[first_best(self.score(row), len(labels))]
        if sink.text_room + sink.entry_room + sink.ids_room <= LARGEST_SPARE:
            spare_sink = sink
        return label

    def scores(self, Lexicon lexicon not None, Sink sink not None, /):
        """A list of each label's score for what the sink holds. Empties the sink."""
        cdef Py_ssize_t label, labels = self.current.labels
        cdef list scores = [None] * labels
        cdef float* sums = self.score(row_of(lexicon, sink))
        for label in range(labels):
            scores[label] = sums[label]
        return scores

    def score_array(self, Lexicon lexicon not None, Sink sink not None, /):
        """The same as an array, with a 0 at its end."""
        result = np.zeros(self.current.labels + 1)
        cdef double[::1] scores = result
        cdef float* sums = self.score(row_of(lexicon, sink))
        cdef Py_ssize_t label
        for label in range(self.current.labels):
            scores[label] = sums[label]
        return result

    def settle(self):
        """Make the mean the current weights, and start averaging afresh."""
        wait_for_readers(self.current)
        if self.lag is not None:
            add_table(self.current, self.lag, -1.0 / self.steps, <Pair*> self.scratch)
        self.lag = None
        self.steps = 0

    def is_finite(self):
        return is_finite(self.current, <Pair*> self.scratch)

    def copy(self):
        """The mean weights, with nothing left to average."""
        cdef Weights copied = Weights(self.current.labels)
        copied.current = copy_table(self.current, self.current.labels, self.scratch)
        copied.lag, copied.steps = self.lag, self.steps
        copied.settle()
        return copied

    def get(self, Py_ssize_t feature, Py_ssize_t label):
        check_cell(self.current, feature, label)
        cdef double weight = self.current.get(feature, label) + common_weight(self, feature, label)
        return weight if self.lag is None else weight - self.lag.get(feature, label) / <double> self.steps

    def set(self, Py_ssize_t feature, Py_ssize_t label, float weight):
        check_cell(self.current, feature, label)
        if self.lag is not None and self.lag.get(feature, label) != 0:
            self.lag.cell(feature, label)[0] = 0
        self.current.cover(feature + 1)
        self.current.cell(feature, label)[0] = weight - common_weight(self, feature, label)

    def arrays(self):
        """For the bias and then each feature, how many weights are in use; their labels; their values."""
        cdef Cells table = self.current if self.lag is None else (<Weights> self.copy()).current
        cdef Pair* found = <Pair*> self.scratch
        cdef Py_ssize_t position, i, total = 0
        cdef int32_t[::1] sizes = np.empty(table.span_count, np.int32)
        for position in range(table.span_count):
            sizes[position] = <int32_t> nonzero(table, position - 1, found)
            total += sizes[position]
        cdef int32_t[::1] labels = np.empty(total, np.int32)
        cdef float[::1] values = np.empty(total, np.float32)
        total = 0
        for position in range(table.span_count):
            for i in range(nonzero(table, position - 1, found)):
                labels[total], values[total] = found[i].label, found[i].weight
                total += 1
        return np.asarray(sizes), np.asarray(labels), np.asarray(values)

    @staticmethod
    def from_arrays(Py_ssize_t label_count, const int32_t[::1] sizes not None,
                    const int32_t[::1] labels not None, const float[::1] values not None):
        cdef Weights weights = Weights(label_count)
        cdef Py_ssize_t position, i, start = 0
        make_room_for(weights.current, sizes)
        for position in range(sizes.shape[0]):
            if not 0 <= sizes[position] <= min(labels.shape[0], values.shape[0]) - start:
                raise ValueError("the weights are cut short")
            for i in range(start, start + sizes[position]):
                if not 0 <= labels[i] < label_count:
                    raise ValueError("a weight's label is out of range")
                if not isfinite(values[i]):
                    raise TrainingError("A weight has diverged: it is not finite.")
                new_cell(weights.current, &weights.current.spans[position], labels[i])[0] = values[i]
            start += sizes[position]
        return weights


cdef float common_weight(Weights weights, Py_ssize_t feature, Py_ssize_t label) noexcept:
    return 0 if weights.common is None or feature == BIAS else weights.common[label]


cdef int check_cell(Cells table, Py_ssize_t feature, Py_ssize_t label) except -1:
    if feature < BIAS or not 0 <= label < table.labels:
        raise IndexError((feature, label))
    return 0

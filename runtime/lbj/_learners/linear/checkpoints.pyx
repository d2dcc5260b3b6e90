"""Undoing a step of online learning that went wrong."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from lbj._learners.linear.cells cimport BIAS, Cells, Pair, is_finite, new_cell, nonzero
from lbj._learners.linear.weights cimport Weights


cdef Cells excerpt(Cells table, const int32_t[::1] features, Pair* found):
    """The weights of the bias, and of these features under their places in the list."""
    if table is None:
        return None
    cdef Cells part = Cells(table.labels)
    cdef Py_ssize_t place, i, feature
    part.cover(features.shape[0])
    for place in range(BIAS, features.shape[0]):
        feature = BIAS if place == BIAS else features[place]
        for i in range(nonzero(table, feature, found) if BIAS <= feature < table.span_count - 1 else 0):
            new_cell(part, &part.spans[place + 1], found[i].label)[0] = found[i].weight
    return part


cdef int put_back(Cells table, Cells part, const int32_t[::1] features, Py_ssize_t span_count, Pair* found) except -1:
    cdef Py_ssize_t place, i, feature
    table.span_count = span_count
    for place in range(BIAS, features.shape[0]):
        feature = BIAS if place == BIAS else features[place]
        if BIAS <= feature < span_count - 1:
            for i in range(nonzero(table, feature, found)):
                table.cell(feature, found[i].label)[0] = 0
            for i in range(nonzero(part, place, found)):
                table.cell(feature, found[i].label)[0] = found[i].weight
    return 0


@cython.final
cdef class Checkpoint:
    """All that a step on these features can change, so that it can be undone in time that follows their number."""

    cdef Weights weights
    cdef const int32_t[::1] features
    cdef Cells current, lag
    cdef Py_ssize_t current_spans, lag_spans
    cdef int64_t steps
    cdef float[::1] common

    def __cinit__(self, Weights weights not None, const int32_t[::1] features not None):
        self.weights, self.features, self.steps, self.common = weights, features, weights.steps, weights.common
        self.current = excerpt(weights.current, features, <Pair*> weights.scratch)
        self.lag = excerpt(weights.lag, features, <Pair*> weights.scratch)
        self.current_spans = weights.current.span_count
        self.lag_spans = 0 if weights.lag is None else weights.lag.span_count

    def is_finite(self):
        """Whether those weights are finite now."""
        cdef Pair* found = <Pair*> self.weights.scratch
        if not is_finite(excerpt(self.weights.current, self.features, found), found):
            return False
        return self.weights.lag is None or is_finite(excerpt(self.weights.lag, self.features, found), found)

    def restore(self):
        cdef Weights weights = self.weights
        put_back(weights.current, self.current, self.features, self.current_spans, <Pair*> weights.scratch)
        if self.lag is None:
            weights.lag = None
        else:
            put_back(weights.lag, self.lag, self.features, self.lag_spans, <Pair*> weights.scratch)
        weights.steps, weights.common = self.steps, self.common

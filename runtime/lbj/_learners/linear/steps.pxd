# What the training kernels share.

from libc.math cimport isfinite
from libc.stdint cimport int64_t

from lbj._features.matrices cimport Matrix, Row, row_at, strength_at
from lbj._learners.linear.weights cimport Weights
from lbj._memory cimport prefetch


cdef inline Row score_step(Weights weights, Matrix features, Matrix labels, const int64_t* order,
                           Py_ssize_t left) noexcept:
    """Leave the current scores of the first of the `left` examples in the scratch space, and return its row.

    The weights must cover all the features.
    """
    # Shuffled examples miss the cache at each level, so each level is fetched a few steps ahead.
    if left > 16:
        prefetch(features.bounds + order[16])
        prefetch(labels.bounds + order[16])
        prefetch(row_at(features, order[10]).ids)
        prefetch(row_at(features, order[10]).ids + 15)
        prefetch(row_at(labels, order[10]).ids)
        weights.current.expect(row_at(features, order[2]), row_at(features, order[5]))
    cdef Row row = row_at(features, order[0])
    weights.current.sum(row, weights.scratch)
    return row


cdef inline const float* start_of(const float[::1] rates) noexcept:
    if rates is None or not rates.shape[0]:
        return NULL
    return &rates[0]


cdef inline double squared_length(Row row, const float* rates) noexcept:
    """How far an update of size 1 moves this row's score."""
    cdef Py_ssize_t i
    cdef double strength, total = 1
    if row.strengths == NULL and rates == NULL:
        return 1 + row.size
    for i in range(row.size):
        strength = strength_at(row, i)
        total += strength * strength * (1 if rates == NULL else rates[row.ids[i]])
    return total


cdef inline int check_finite(double score) except -1:
    if not isfinite(score):
        raise FloatingPointError()
    return 0

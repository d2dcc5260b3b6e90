"""The loss of logistic regression, and its gradient, over a dense table of weights."""

import numpy as np

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t

from lbj._features.matrices cimport Matrix, Row, matrix_of, row_at, strength_at


def loss(rows, const int32_t[::1] golds not None, const double[::1] weights not None, const double[:, ::1] table not None,
         double[:, ::1] gradient not None):
    """The weighted sum of minus each gold column's log-probability. Its gradient is added to `gradient`.

    The table's first row is the bias. If it has one column, that is the second of two, and the first scores 0.
    """
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t example, i, label, width = table.shape[1], first = width == 1
    cdef double[::1] spare = np.empty(width + 1)
    cdef double* scores = &spare[0]
    cdef const double* source
    cdef double* target
    cdef double most, total, strength, lost = 0
    cdef Row row
    for example in range(golds.shape[0]):
        row, scores[0], most, total = row_at(matrix, example), 0, -INFINITY, 0
        for label in range(width):
            scores[first + label] = table[0, label]
        for i in range(row.size):
            source, strength = &table[row.ids[i] + 1, 0], strength_at(row, i)
            for label in range(width):
                scores[first + label] += strength * source[label]
        for label in range(first + width):
            most = max(most, scores[label])
        lost -= weights[example] * (scores[golds[example]] - most)
        for label in range(first + width):
            scores[label] = exp(scores[label] - most)
            total += scores[label]
        lost += weights[example] * log(total)
        for label in range(first + width):
            scores[label] = weights[example] * (scores[label] / total - (label == golds[example]))
        for i in range(-1, row.size):
            target, strength = &gradient[0 if i < 0 else row.ids[i] + 1, 0], 1 if i < 0 else strength_at(row, i)
            for label in range(width):
                target[label] += strength * scores[first + label]
    return lost

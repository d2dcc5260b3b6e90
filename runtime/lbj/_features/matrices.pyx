"""Loops over a `Rows`."""

import numpy as np

from libc.string cimport memcpy


cdef Matrix matrix_of(object rows) except *:
    """It points into `rows`, which the caller must keep alive."""
    cdef const int64_t[::1] bounds = rows.bounds
    cdef const int32_t[::1] ids = rows.ids
    cdef const float[::1] strengths = rows.strengths
    cdef Matrix matrix = Matrix(&bounds[0], NULL, NULL)
    if ids.shape[0]:
        matrix.ids = &ids[0]
    if strengths is not None and strengths.shape[0]:
        matrix.strengths = &strengths[0]
    return matrix


def select(rows, const int64_t[::1] indexes not None):
    """The bounds, ids and strengths of these rows."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t i, count = len(rows)
    cdef int64_t[::1] bounds = np.zeros(indexes.shape[0] + 1, np.int64)
    cdef Row row
    for i in range(indexes.shape[0]):
        if not 0 <= indexes[i] < count:
            raise IndexError(indexes[i])
        bounds[i + 1] = bounds[i] + row_at(matrix, indexes[i]).size
    cdef int32_t[::1] ids = np.empty(bounds[indexes.shape[0]], np.int32)
    cdef float[::1] strengths = None if rows.strengths is None else np.empty(ids.shape[0], np.float32)
    for i in range(indexes.shape[0]):
        row = row_at(matrix, indexes[i])
        if row.size:
            memcpy(&ids[bounds[i]], row.ids, row.size * sizeof(int32_t))
        if row.size and row.strengths != NULL:
            memcpy(&strengths[bounds[i]], row.strengths, row.size * sizeof(float))
    return np.asarray(bounds), np.asarray(ids), None if strengths is None else np.asarray(strengths)


def multiply(rows, const double[::1] vector not None, double[::1] result not None):
    """Set `result` to the rows times `vector`."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t index, i
    cdef double total
    cdef Row row
    for index in range(result.shape[0]):
        row = row_at(matrix, index)
        total = 0
        for i in range(row.size):
            total += vector[row.ids[i]] * strength_at(row, i)
        result[index] = total


def add_rows(rows, const double[::1] factors not None, double[::1] result not None):
    """Add each row, times its factor, to `result`."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t index, i
    cdef Row row
    for index in range(factors.shape[0]):
        row = row_at(matrix, index)
        for i in range(row.size):
            result[row.ids[i]] += factors[index] * strength_at(row, i)


def track_scales(rows, float[::1] counts not None, double[::1] squares not None, float[::1] rates not None):
    """Count each feature's strengths and their squares, and set its rate to 1 over their mean."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Row entries = Row(matrix.ids, matrix.strengths, len(rows.ids))
    cdef Py_ssize_t i, feature
    cdef double strength
    for i in range(entries.size):
        feature, strength = entries.ids[i], strength_at(entries, i)
        if strength != 0:
            counts[feature] += 1
            squares[feature] += (strength * strength - squares[feature]) / counts[feature]
            rates[feature] = min(1 / squares[feature], 1e30)


def column_totals(rows, Py_ssize_t width):
    """Each feature's number of entries, and the sum of their strengths. NumPy would first copy both at twice the size."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Row entries = Row(matrix.ids, matrix.strengths, len(rows.ids))
    cdef int64_t[::1] counts = np.zeros(width, np.int64)
    cdef double[::1] sums = np.zeros(width)
    cdef Py_ssize_t i
    for i in range(entries.size):
        counts[entries.ids[i]] += 1
        sums[entries.ids[i]] += strength_at(entries, i)
    return np.asarray(counts), np.asarray(sums)


def strengths_less(rows, const double[::1] amounts not None):
    """With each feature's amount taken away."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Row entries = Row(matrix.ids, matrix.strengths, len(rows.ids))
    cdef float[::1] moved = np.empty(entries.size, np.float32)
    cdef Py_ssize_t i
    for i in range(entries.size):
        moved[i] = <float> (strength_at(entries, i) - amounts[entries.ids[i]])
    return np.asarray(moved)

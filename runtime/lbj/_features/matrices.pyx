"""Loops over a `Rows`."""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from lbj._features.sorting cimport sort_row

from lbj._features import scratch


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
    cdef int64_t[::1] bounds = scratch.empty(indexes.shape[0] + 1, np.int64)
    cdef Row row
    bounds[0] = 0
    for i in range(indexes.shape[0]):
        if not 0 <= indexes[i] < count:
            raise IndexError(indexes[i])
        bounds[i + 1] = bounds[i] + row_at(matrix, indexes[i]).size
    cdef int32_t[::1] ids = scratch.empty(bounds[indexes.shape[0]], np.int32)
    cdef float[::1] strengths = None if rows.strengths is None else scratch.empty(ids.shape[0], np.float32)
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
    cdef float[::1] moved = scratch.empty(entries.size, np.float32)
    cdef Py_ssize_t i
    for i in range(entries.size):
        moved[i] = <float> (strength_at(entries, i) - amounts[entries.ids[i]])
    return np.asarray(moved)


def strengths_times(rows, const float[::1] factors not None):
    """With each feature's multiplied by its factor."""
    cdef Matrix matrix = matrix_of(rows)
    cdef Row entries = Row(matrix.ids, matrix.strengths, len(rows.ids))
    cdef float[::1] scaled = scratch.empty(entries.size, np.float32)
    cdef Py_ssize_t i
    for i in range(entries.size):
        scaled[i] = strength_at(entries, i) * factors[entries.ids[i]]
    return np.asarray(scaled)


def write_renumbered(rows, const int32_t[::1] new_ids not None, int64_t[::1] bounds not None, int32_t[::1] ids not None,
                     float[::1] strengths):
    """Write the rows with their new ids, ascending, from the entry `bounds[0]` on. A negative new id drops its entry.

    The new ids are distinct. `bounds` gets each row's end.
    """
    cdef Matrix matrix = matrix_of(rows)
    cdef Py_ssize_t index, i, size, count = len(rows), longest = 0, at = bounds[0]
    cdef int32_t new, last, limit = np.max(new_ids, initial=0) + 1
    cdef bint is_sorted, all_ones
    cdef float strength
    cdef uint32_t bits
    cdef Row row
    cdef Py_ssize_t room = ids.shape[0] if strengths is None else min(ids.shape[0], strengths.shape[0])
    if bounds.shape[0] <= count or at + len(rows.ids) > room:
        raise ValueError("there is no room for these rows")
    for index in range(count):
        longest = max(longest, row_at(matrix, index).size)
    cdef uint64_t[::1] entries = np.empty(longest + 1, np.uint64)
    cdef int32_t[::1] sorted_ids = np.empty(longest + 16, np.int32)
    cdef float[::1] sorted_strengths = np.empty(longest + 16, np.float32)
    for index in range(count):
        row, size, last, is_sorted = row_at(matrix, index), 0, -1, True
        for i in range(row.size):
            new, strength = new_ids[row.ids[i]], strength_at(row, i)
            if new >= 0:
                memcpy(&bits, &strength, 4)
                entries[size], sorted_ids[size], sorted_strengths[size] = <uint64_t> new << 32 | bits, new, strength
                size, is_sorted, last = size + 1, is_sorted and new > last, new
        if not is_sorted:
            size = sort_row(&entries[0], size, limit, &sorted_ids[0], &sorted_strengths[0], &all_ones)
            for i in range(size if all_ones else 0):
                sorted_strengths[i] = 1
        if size:
            memcpy(&ids[at], &sorted_ids[0], size * sizeof(int32_t))
        if size and strengths is not None:
            memcpy(&strengths[at], &sorted_strengths[0], size * sizeof(float))
        at = bounds[index + 1] = at + size


def as_runs(const int32_t[::1] ids not None):
    """The ids, with -n in place of n that each follow the one before. None unless that halves them.

    A vector's dimensions have consecutive ids, so a row then holds little but its strengths.
    """
    cdef Py_ssize_t i, size = 0
    cdef bint follows, followed = False
    for i in range(ids.shape[0]):
        follows = i > 0 and ids[i] == ids[i - 1] + 1
        size, followed = size + (not (follows and followed)), follows
    if 2 * size >= ids.shape[0]:
        return None
    cdef int32_t[::1] runs = scratch.empty(size, np.int32)
    size = 0
    for i in range(ids.shape[0]):
        follows = i > 0 and ids[i] == ids[i - 1] + 1
        if follows and runs[size - 1] < 0:
            runs[size - 1] -= 1
        else:
            runs[size] = -1 if follows else ids[i]
            size += 1
    return np.asarray(runs)


def from_runs(const int32_t[::1] runs not None, Py_ssize_t count):
    """The `count` ids that `as_runs` was given."""
    cdef int32_t[::1] ids = scratch.empty(count, np.int32)
    cdef Py_ssize_t i, j, at = 0
    cdef int32_t last = 0
    for i in range(runs.shape[0]):
        if at + max(-runs[i], 1) > count:
            raise ValueError("these runs hold more ids")
        if runs[i] >= 0:
            ids[at] = last = runs[i]
            at += 1
        else:
            for j in range(-runs[i]):
                ids[at + j] = last + 1 + <int32_t> j
            at -= runs[i]
    return np.asarray(ids)

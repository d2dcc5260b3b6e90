"""Some answer, quickly: columns are settled in turn, and each settles whatever the rows then force.

A column whose preferred value leads straight to a contradiction gets the other, and nothing earlier is undone. That
always succeeds where rules only say "these together imply that", as transitivity does.
"""

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from lbj._solving import patience

cdef enum:
    OPEN = -1

cdef double ROUNDING = 1e-12


@cython.final
cdef class Rounder:
    cdef const int32_t[::1] bounds, columns
    cdef const double[::1] coefficients, lower
    cdef const uint8_t[::1] is_equation
    # For each column and value, the rows that the value makes harder to meet.
    cdef int64_t[::1] starts
    cdef int32_t[::1] rows, trail
    cdef int8_t[::1] values
    cdef Py_ssize_t trail_size

    def __init__(self, program):
        cdef Py_ssize_t row, i, value, slot, width = len(program.costs)
        self.bounds, self.columns, self.coefficients = program.bounds, program.columns, program.coefficients
        self.lower, self.is_equation = program.lower, program.is_equation.view(np.uint8)
        self.trail, self.starts = np.empty(width, np.int32), np.zeros(2 * width + 2, np.int64)
        for row in range(self.lower.shape[0]):
            for i in range(self.bounds[row], self.bounds[row + 1]):
                for value in range(2):
                    self.starts[2 * self.columns[i] + value + 2] += self.hurts(row, i, value)
        self.starts = np.cumsum(self.starts)
        self.rows = np.empty(self.starts[2 * width + 1], np.int32)
        for row in range(self.lower.shape[0]):
            for i in range(self.bounds[row], self.bounds[row + 1]):
                for value in range(2):
                    if self.hurts(row, i, value):
                        slot = 2 * self.columns[i] + value + 1
                        self.rows[self.starts[slot]] = <int32_t> row
                        self.starts[slot] += 1

    cdef inline bint hurts(self, Py_ssize_t row, Py_ssize_t entry, bint value) noexcept:
        return self.is_equation[row] or (self.coefficients[entry] < 0) == value

    def rounded(self, const int64_t[::1] order, const uint8_t[::1] preferred, double deadline):
        """A point that meets every row, or None if this way fails or the monotonic clock reaches `deadline`."""
        cdef Py_ssize_t row, place, column
        self.values, self.trail_size = np.full(order.shape[0], OPEN, np.int8), 0
        for row in range(self.lower.shape[0]):
            if not self.enforce(row):
                return None
        if not self.propagate(0):
            return None
        for place in range(order.shape[0]):
            column = order[place]
            if self.values[column] == OPEN:
                if not (self.attempt(column, preferred[column]) or self.attempt(column, not preferred[column])):
                    return None
            if place % 256 == 255 and patience.is_past(deadline):
                return None
        return np.asarray(self.values, np.float64)

    cdef bint attempt(self, Py_ssize_t column, bint value) noexcept:
        cdef Py_ssize_t start = self.trail_size
        self.settle(column, value)
        if self.propagate(start):
            return True
        while self.trail_size > start:
            self.trail_size -= 1
            self.values[self.trail[self.trail_size]] = OPEN
        return False

    cdef inline void settle(self, Py_ssize_t column, bint value) noexcept:
        self.values[column] = value
        self.trail[self.trail_size] = <int32_t> column
        self.trail_size += 1

    cdef bint propagate(self, Py_ssize_t start) noexcept:
        cdef Py_ssize_t i, slot
        while start < self.trail_size:
            slot = 2 * self.trail[start] + self.values[self.trail[start]]
            for i in range(self.starts[slot], self.starts[slot + 1]):
                if not self.enforce(self.rows[i]):
                    return False
            start += 1
        return True

    cdef inline bint enforce(self, Py_ssize_t row) noexcept:
        return self.enforce_side(row, 1) and (not self.is_equation[row] or self.enforce_side(row, -1))

    cdef inline bint enforce_side(self, Py_ssize_t row, int sign) noexcept:
        """Settle the columns that the row cannot do without. Returns whether it can still be met."""
        cdef Py_ssize_t i
        cdef double coefficient, largest = 0, slack = ROUNDING - sign * self.lower[row]
        for i in range(self.bounds[row], self.bounds[row + 1]):
            coefficient = sign * self.coefficients[i]
            if self.values[self.columns[i]] == OPEN:
                slack += max(coefficient, 0)
                largest = max(largest, coefficient, -coefficient)
            else:
                slack += coefficient * self.values[self.columns[i]]
        if 0 <= slack < largest:
            for i in range(self.bounds[row], self.bounds[row + 1]):
                coefficient = sign * self.coefficients[i]
                if self.values[self.columns[i]] == OPEN and max(coefficient, -coefficient) > slack:
                    self.settle(self.columns[i], coefficient > 0)
        return slack >= 0

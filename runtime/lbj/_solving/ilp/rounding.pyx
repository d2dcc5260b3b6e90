"""Some answer, quickly: columns are settled in turn, and each settles whatever the rows then force.

A column whose preferred value leads straight to a contradiction gets the other, and nothing earlier is undone. That
always succeeds where rules only say "these together imply that", as transitivity does.

Local search works in the same way. It changes one column, and settles anew those that share a row with it.
"""

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from lbj._solving import patience

cdef enum:
    OPEN = -1
    MOST_REOPENED = 2048
    IDLE_SWEEPS = 4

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
    # The columns of the present move, and the values that they had.
    cdef int64_t[::1] reopened
    cdef int8_t[::1] before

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

    def improved(self, const double[::1] costs, double deadline):
        """The point that `rounded` last gave, after moves that lower its cost. It stops when several sweeps find none."""
        cdef Py_ssize_t i, column, idle = 0
        cdef int64_t[::1] order, ranks = np.argsort(np.argsort(costs, kind="stable"))
        self.reopened, self.before = np.empty(2 * MOST_REOPENED, np.int64), np.empty(costs.shape[0], np.int8)
        random = np.random.RandomState(0)
        while idle < IDLE_SWEEPS and not patience.is_past(deadline):
            order, idle = random.permutation(costs.shape[0]).astype(np.int64), idle + 1
            for i in range(order.shape[0]):
                column = order[i]
                if costs[column] * (2 * self.values[column] - 1) > 0 or (not self.values[column] and self.is_in_equation(column)):
                    if patience.is_past(deadline):
                        break
                    if self.moved(column, costs, ranks, random):
                        idle = 0
        return np.asarray(self.values, np.float64)

    cdef bint is_in_equation(self, Py_ssize_t column) noexcept:
        cdef Py_ssize_t i
        for i in range(self.starts[2 * column], self.starts[2 * column + 1]):
            if self.is_equation[self.rows[i]]:
                return True
        return False

    cdef Py_ssize_t reopen_around(self, Py_ssize_t column, Py_ssize_t count, bint only_equations) noexcept:
        cdef Py_ssize_t i, j, other
        for i in range(self.starts[2 * column], self.starts[2 * column + (1 if only_equations else 2)]):
            for j in range(self.bounds[self.rows[i]], self.bounds[self.rows[i] + 1]):
                if only_equations and not self.is_equation[self.rows[i]]:
                    break
                other = self.columns[j]
                if self.values[other] != OPEN and count < MOST_REOPENED * (1 + only_equations):
                    self.reopened[count], self.before[other], self.values[other] = other, self.values[other], OPEN
                    count += 1
        return count

    cdef bint moved(self, Py_ssize_t column, const double[::1] costs, const int64_t[::1] ranks, object random) except -1:
        """Whether it has found a cheaper point in which this column has its other value."""
        cdef Py_ssize_t i, other, count
        cdef double change = 0, stake = 0
        self.reopened[0], self.before[column], self.values[column] = column, self.values[column], OPEN
        count = self.reopen_around(column, 1, False)
        # A choice that loses its value must be free to take any other.
        for i in range(1, count):
            count = self.reopen_around(self.reopened[i], count, True)
        # First the columns that were 1, in any order. Then the others from the dearest, so that the cheapest is left to be 1.
        cdef double[::1] keys = random.random_sample(count)
        for i in range(count):
            keys[i] = -keys[i] - ranks.shape[0] if self.before[self.reopened[i]] else -ranks[self.reopened[i]]
        cdef int64_t[::1] order = np.argsort(keys).astype(np.int64)
        self.trail_size = 0
        cdef bint is_legal = self.attempt(column, not self.before[column])
        for i in range(count):
            other = self.reopened[order[i]]
            if is_legal and self.values[other] == OPEN:
                is_legal = self.attempt(other, self.before[other]) or self.attempt(other, not self.before[other])
        for i in range(count if is_legal else 0):
            other = self.reopened[i]
            change, stake = change + costs[other] * (self.values[other] - self.before[other]), max(stake, costs[other], -costs[other])
        if change < -1e-9 * stake:
            return True
        for i in range(count):
            self.values[self.reopened[i]] = self.before[self.reopened[i]]
        return False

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

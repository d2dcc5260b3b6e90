"""The loops over a program's columns and rows."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.stdlib cimport abs

from lbj._logic.clauses cimport Clauses
from lbj._logic.formulas cimport Choice, Formulas


def decode(Formulas formulas not None, const int32_t[:] choices, const int32_t[:] values, const double[::1] point):
    """The assignment nearest to a point, given each column's choice and value."""
    assignment = formulas.best_values()
    cdef int32_t[::1] chosen = assignment
    cdef double[::1] largest = np.full(formulas.choice_count, -1.0)
    cdef Py_ssize_t column
    cdef int32_t value
    cdef Choice choice
    for column in range(point.shape[0]):
        if choices[column] < 0 or point[column] <= largest[choices[column]]:
            continue
        choice, value = formulas.choices[choices[column]], values[column]
        if choice.possible == 2 and point[column] <= 0.5:
            value = 0
            while not formulas.scores[choice.offset + value] > -INFINITY:
                value += 1
        largest[choices[column]], chosen[choices[column]] = point[column], value
    return assignment


def with_clauses(Clauses clauses not None, Formulas formulas not None, program):
    """The arrays of a program's rows, and then of the clauses. It must have columns for every choice."""
    cdef const int32_t[::1] choices = program.choices, values = program.values
    cdef int32_t[::1] column_of = np.zeros(formulas.node_count, np.int32)
    cdef Py_ssize_t i, row = len(program.lower), entry = len(program.columns)
    if entry + clauses.size >= INT32_MAX:
        raise MemoryError()
    for i in range(choices.shape[0]):
        if choices[i] >= 0 and formulas.choices[choices[i]].first_atom:
            column_of[formulas.choices[choices[i]].first_atom + values[i]] = <int32_t> i
    arrays = {name: np.pad(getattr(program, name), (0, clauses.count)) for name in ("bounds", "lower", "is_equation")}
    for name in ("columns", "coefficients"):
        arrays[name] = np.pad(getattr(program, name), (0, clauses.size - clauses.count))
    cdef int32_t[::1] bounds = arrays["bounds"], columns = arrays["columns"]
    cdef double[::1] lower = arrays["lower"], coefficients = arrays["coefficients"]
    for i in range(clauses.size):
        if clauses.literals[i]:
            columns[entry], coefficients[entry] = column_of[abs(clauses.literals[i])], 1 if clauses.literals[i] > 0 else -1
            lower[row] -= clauses.literals[i] < 0
            entry += 1
        else:
            lower[row] += 1
            row += 1
            bounds[row] = <int32_t> entry
    return arrays


def shortfalls(const int32_t[::1] bounds, const int32_t[::1] columns, const double[::1] coefficients,
               const double[::1] lower, const double[::1] point, double tolerance):
    """The rows that the point falls short of, and by how much."""
    cdef Py_ssize_t row, i, count = 0
    cdef double gap
    cdef int64_t[::1] rows = np.empty(lower.shape[0], np.int64)
    cdef double[::1] amounts = np.empty(lower.shape[0])
    for row in range(lower.shape[0]):
        gap = lower[row]
        for i in range(bounds[row], bounds[row + 1]):
            gap -= coefficients[i] * point[columns[i]]
        if gap > tolerance:
            rows[count], amounts[count] = row, gap
            count += 1
    return np.asarray(rows)[:count], np.asarray(amounts)[:count]

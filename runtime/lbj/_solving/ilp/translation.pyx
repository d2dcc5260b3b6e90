"""TranslateToILP: ground rules as rows over 0-1 columns, in time and space linear in their size.

A choice has a column for each possible value and a row that picks one; a choice of two values has
one column. A leaf is the sum of its columns, or one minus that. An inner literal gets a column `q`
and rows for "q implies the literal", once however often it is used. The converse is never needed,
since a literal is only ever wanted to hold. A soft rule costs its weight times `1 - q`.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

from lbj._logic.clauses cimport Clauses
from lbj._logic.formulas cimport ATOM, CONSTANT, OR, SET, Choice, Formulas, Node, Rules
from lbj._memory cimport reserve

cdef enum:
    NONE = -1
    ALWAYS = -2  # in place of a column: the literal must hold


cdef struct Column:
    double cost
    double coefficient  # in the row that is being written
    int32_t choice  # NONE for a literal's column
    int32_t value


cdef struct Entry:
    int32_t column
    int32_t coefficient


cdef struct RowEnd:
    int32_t end
    int32_t lower
    int32_t is_equation


cdef struct Task:
    int32_t literal
    int32_t guard


@cython.final
cdef class Translator:
    cdef Formulas formulas
    cdef bint scored
    cdef int32_t[::1] value_columns, literal_columns
    cdef Column* columns
    cdef Entry* entries
    cdef RowEnd* rows
    cdef Task* tasks
    cdef int32_t* opened  # choices with columns, whose own rows are still to be written
    cdef Py_ssize_t column_count, entry_count, row_count, task_count, opened_count
    cdef Py_ssize_t column_room, entry_room, row_room, task_room, opened_room
    cdef Py_ssize_t row_start, constant
    cdef double offset

    def __cinit__(self, Formulas formulas not None, bint scored):
        self.formulas, self.scored = formulas, scored
        self.value_columns = np.full(formulas.score_count, NONE, np.int32)
        self.literal_columns = np.full(2 * formulas.node_count, NONE, np.int32)

    def __dealloc__(self):
        PyMem_Free(self.columns)
        PyMem_Free(self.entries)
        PyMem_Free(self.rows)
        PyMem_Free(self.tasks)
        PyMem_Free(self.opened)

    cdef int32_t new_column(self, double cost, int32_t choice, int32_t value) except -1:
        reserve(&self.columns, &self.column_room, self.column_count + 1, sizeof(Column))
        self.columns[self.column_count] = Column(cost, 0, choice, value)
        self.column_count += 1
        return <int32_t> self.column_count - 1

    cdef int open(self, int32_t number) except -1:
        """Give a choice its columns, unless it has them."""
        cdef Choice choice = self.formulas.choices[number]
        cdef const double* scores = self.formulas.scores + choice.offset
        cdef int32_t value
        cdef double cost, other = 0
        if self.value_columns[choice.offset + choice.last_possible] != NONE:
            return 0
        for value in range(choice.size):
            if scores[value] > -INFINITY:
                cost = scores[choice.best] - scores[value] if self.scored else 0
                if choice.possible == 2 and value != choice.last_possible:
                    other = cost
                else:
                    self.value_columns[choice.offset + value] = self.new_column(cost - other, number, value)
        self.offset += other
        if choice.possible != 2:
            reserve(&self.opened, &self.opened_room, self.opened_count + 1, sizeof(int32_t))
            self.opened[self.opened_count] = number
            self.opened_count += 1
        return 0

    cdef inline int schedule(self, int32_t literal, int32_t guard) except -1:
        reserve(&self.tasks, &self.task_room, self.task_count + 1, sizeof(Task))
        self.tasks[self.task_count] = Task(literal, guard)
        self.task_count += 1
        return 0

    cdef inline int32_t guard_of(self, int32_t literal) except -3:
        """The column that implies the literal, or ALWAYS."""
        cdef Py_ssize_t slot = 2 * <Py_ssize_t> abs(literal) + (literal < 0)
        if self.literal_columns[slot] == NONE:
            self.literal_columns[slot] = self.new_column(0, NONE, 0)
            self.schedule(literal, self.literal_columns[slot])
        return self.literal_columns[slot]

    cdef inline int require(self, int32_t literal) except -1:
        cdef Py_ssize_t slot = 2 * <Py_ssize_t> abs(literal) + (literal < 0)
        if self.literal_columns[slot] != ALWAYS:
            self.literal_columns[slot] = ALWAYS
            self.schedule(literal, ALWAYS)
        return 0

    cdef inline int add_term(self, int32_t column, Py_ssize_t coefficient) except -1:
        if column == ALWAYS:
            self.constant += coefficient
            return 0
        reserve(&self.entries, &self.entry_room, self.entry_count + 1, sizeof(Entry))
        self.entries[self.entry_count].column = column
        self.entry_count += 1
        self.columns[column].coefficient += coefficient
        return 0

    cdef inline int add_literal(self, int32_t literal) except -1:
        cdef Node node = self.formulas.nodes[abs(literal)]
        cdef Py_ssize_t i, offset, sign = 1 if literal > 0 else -1
        if node.kind > SET:
            return self.add_term(self.guard_of(literal), 1)
        if node.kind == CONSTANT:
            return self.add_term(ALWAYS, literal > 0)
        self.open(node.subject)
        offset = self.formulas.choices[node.subject].offset
        self.constant += literal < 0
        if node.kind == ATOM:
            return self.add_term(self.value_columns[offset + node.start], sign)
        for i in range(node.start, node.start + node.size):
            self.add_term(self.value_columns[offset + self.formulas.parts[i]], sign)
        return 0

    cdef int end_row(self, bint is_equation) except -1:
        """Finish "the terms add up to 0 or more". HiGHS refuses a row that repeats a column."""
        cdef Py_ssize_t i, end = self.row_start
        cdef int32_t column
        for i in range(self.row_start, self.entry_count):
            column = self.entries[i].column
            if self.columns[column].coefficient != 0:
                self.entries[end] = Entry(column, <int32_t> self.columns[column].coefficient)
                self.columns[column].coefficient = 0
                end += 1
        if end >= INT32_MAX:
            raise MemoryError()
        if end > self.row_start or self.constant < 0:
            reserve(&self.rows, &self.row_room, self.row_count + 1, sizeof(RowEnd))
            self.rows[self.row_count] = RowEnd(<int32_t> end, <int32_t> -self.constant, is_equation)
            self.row_count += 1
        self.row_start = self.entry_count = end
        self.constant = 0
        return 0

    cdef int write(self, Task task) except -1:
        """The rows for "the guard implies the literal"."""
        cdef Node node = self.formulas.nodes[abs(task.literal)]
        cdef int32_t sign = 1 if task.literal > 0 else -1
        cdef Py_ssize_t i, wanted = 1
        if node.kind <= SET:
            self.add_literal(task.literal)
        elif node.kind == OR and sign < 0:
            # A row for each part of a conjunction is tighter than one row for all.
            for i in range(node.start, node.start + node.size):
                if task.guard == ALWAYS:
                    self.require(-self.formulas.parts[i])
                else:
                    self.add_literal(-self.formulas.parts[i])
                    self.add_term(task.guard, -1)
                    self.end_row(False)
            return 0
        else:
            if node.kind != OR:
                wanted = node.subject if sign > 0 else node.size - node.subject + 1
            for i in range(node.start, node.start + node.size):
                self.add_literal(sign * self.formulas.parts[i])
        self.add_term(task.guard, -wanted)
        return self.end_row(False)

    cdef int add_rule(self, int32_t literal, double weight) except -1:
        cdef int32_t guard
        if weight == INFINITY:
            self.require(literal)
        elif weight != 0:
            guard = self.guard_of(literal if weight > 0 else -literal)
            if guard != ALWAYS:
                self.offset += fabs(weight)
                self.columns[guard].cost -= fabs(weight)
        while self.task_count:
            self.task_count -= 1
            self.write(self.tasks[self.task_count])
        return 0

    cdef int pick_one_value_each(self) except -1:
        cdef Py_ssize_t i, value
        cdef Choice choice
        for i in range(self.opened_count):
            choice = self.formulas.choices[self.opened[i]]
            for value in range(choice.offset, choice.offset + choice.size):
                if self.value_columns[value] != NONE:
                    self.add_term(self.value_columns[value], 1)
            self.add_term(ALWAYS, -1)
            self.end_row(True)
        return 0


cdef object copied(const void* data, Py_ssize_t count, fields):
    result = np.empty(count, fields)
    cdef unsigned char[::1] target = result.view(np.uint8)
    if count:
        memcpy(&target[0], data, target.shape[0])
    return result


def translate(Formulas formulas not None, Rules rules not None, bint scored, choices):
    """The cost of all columns being 0, and record arrays of the columns, the rows and the rows' entries.

    Choices that no rule reads are left out, unless they are among `choices`.
    """
    cdef Translator translator = Translator(formulas, scored)
    cdef Py_ssize_t i
    for i in choices:
        translator.open(<int32_t> i)
    for i in range(rules.count):
        translator.add_rule(rules.literals[i], rules.weights[i])
    translator.pick_one_value_each()
    return (
        translator.offset,
        copied(translator.columns, translator.column_count,
               [("cost", "f8"), ("scratch", "f8"), ("choice", "i4"), ("value", "i4")]),
        copied(translator.rows, translator.row_count, [("end", "i4"), ("lower", "i4"), ("is_equation", "i4")]),
        copied(translator.entries, translator.entry_count, [("column", "i4"), ("coefficient", "i4")]),
    )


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
    cdef int32_t[::1] bounds = arrays["bounds"], lower = arrays["lower"]
    cdef int32_t[::1] columns = arrays["columns"], coefficients = arrays["coefficients"]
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


def shortfalls(const int32_t[::1] bounds, const int32_t[::1] columns, const int32_t[::1] coefficients,
               const int32_t[::1] lower, const double[::1] point, double tolerance):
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

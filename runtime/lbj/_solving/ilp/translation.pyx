"""TranslateToILP: ground rules as rows over 0-1 columns, in time and space linear in their size.

A choice has a column for each possible value and a row that picks one; a choice of two values has
one column. A leaf is the sum of its columns, or one minus that. An inner literal gets a column `q`
and rows for "q implies the literal", once however often it is used. The converse is never needed,
since a literal is only ever wanted to hold. A soft rule costs its weight times `1 - q`, and one that is per unit has a
column for its miss, which need not be whole.

Formulas over two choices are first made canonical, and hard rules that each forbid a pair are gathered into cliques.
A row with weights may let in points that miss by less than HiGHS's tolerance. Lemmas then exclude those.
A global constraint gets only a column for each candidate. Its rows come from `separation`.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

from lbj._logic.formulas cimport (
    ATOM, CONSTANT, GLOBAL, LINEAR, OR, SET, Choice, Formulas, Node, coefficient_of, is_per_unit, largest_miss, scale_of,
    signed_bound,
)
from lbj._logic.rules cimport Rules
from lbj._memory cimport reserve
from lbj._solving.elimination.graph cimport Reader
from lbj._solving.ilp.pairs cimport canonical

from lbj._solving.ilp import cliques

cdef enum:
    NONE = -1
    ALWAYS = -2  # in place of a column: the literal must hold
    REAL = -2  # in place of a choice: the column need not be whole

# HiGHS cannot tell a coefficient from 0 that is this much smaller than another in its row.
cdef double NEGLIGIBLE = 1e-7
cdef double ROUNDING = 1e-13


cdef struct Column:
    double cost
    double coefficient  # in the row that is being written
    int32_t choice  # NONE for a literal's column
    int32_t value


cdef struct Entry:
    double coefficient
    int64_t column


cdef struct RowEnd:
    double lower
    int32_t end
    int32_t is_equation


cdef struct Task:
    int32_t literal
    int32_t guard


cdef inline double within_reach(double coefficient) noexcept:
    return min(max(coefficient, NEGLIGIBLE), 1 / NEGLIGIBLE)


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
    cdef Py_ssize_t row_start, read_count
    cdef double constant, offset, most
    cdef Reader reader
    cdef dict lemmas
    cdef list conflicts
    # The columns of each global constraint's candidates, by its literal.
    cdef dict globals
    cdef bint has_weights

    def __cinit__(self, Formulas formulas not None, bint scored, double most, dict lemmas):
        self.formulas, self.scored, self.most, self.lemmas = formulas, scored, most, lemmas
        self.reader, self.read_count, self.conflicts = Reader(formulas, 2), formulas.node_count, []
        self.globals, self.value_columns = {}, np.full(formulas.score_count, NONE, np.int32)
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

    cdef inline Py_ssize_t slot_of(self, int32_t literal) except -1:
        if 2 * abs(literal) >= self.literal_columns.shape[0]:
            self.literal_columns = np.pad(self.literal_columns, (0, 2 * self.formulas.node_count), constant_values=NONE)
        return 2 * <Py_ssize_t> abs(literal) + (literal < 0)

    cdef inline int32_t guard_of(self, int32_t literal) except -3:
        """The column that implies the literal, or ALWAYS."""
        cdef Py_ssize_t slot = self.slot_of(literal)
        if self.literal_columns[slot] == NONE:
            self.literal_columns[slot] = self.new_column(0, NONE, 0)
            self.schedule(literal, self.literal_columns[slot])
        return self.literal_columns[slot]

    cdef inline int require(self, int32_t literal) except -1:
        cdef Py_ssize_t slot = self.slot_of(literal)
        if self.literal_columns[slot] != ALWAYS:
            self.literal_columns[slot] = ALWAYS
            self.schedule(literal, ALWAYS)
        return 0

    cdef inline int add_term(self, int32_t column, double coefficient) except -1:
        if column == ALWAYS:
            self.constant += coefficient
            return 0
        reserve(&self.entries, &self.entry_room, self.entry_count + 1, sizeof(Entry))
        self.entries[self.entry_count].column = column
        self.entry_count += 1
        self.columns[column].coefficient += coefficient
        return 0

    cdef inline int add_literal(self, int32_t literal, double coefficient=1) except -1:
        cdef Node node = self.formulas.nodes[abs(literal)]
        cdef Py_ssize_t i, offset
        if node.kind > SET:
            return self.add_term(self.guard_of(literal), coefficient)
        if node.kind == CONSTANT:
            return self.add_term(ALWAYS, coefficient * (literal > 0))
        self.open(node.subject)
        offset = self.formulas.choices[node.subject].offset
        if literal < 0:
            self.constant, coefficient = self.constant + coefficient, -coefficient
        if node.kind == ATOM:
            return self.add_term(self.value_columns[offset + node.start], coefficient)
        for i in range(node.start, node.start + node.size):
            self.add_term(self.value_columns[offset + self.formulas.parts[i]], coefficient)
        return 0

    cdef int end_row(self, bint is_equation) except -1:
        """Finish "the terms add up to 0 or more". HiGHS refuses a row that repeats a column."""
        cdef Py_ssize_t i, end = self.row_start
        cdef int32_t column
        for i in range(self.row_start, self.entry_count):
            column = <int32_t> self.entries[i].column
            if self.columns[column].coefficient != 0:
                self.entries[end] = Entry(self.columns[column].coefficient, column)
                self.columns[column].coefficient = 0
                end += 1
        if end >= INT32_MAX:
            raise MemoryError()
        if end > self.row_start or self.constant < -NEGLIGIBLE:
            reserve(&self.rows, &self.row_room, self.row_count + 1, sizeof(RowEnd))
            self.rows[self.row_count] = RowEnd(0 - self.constant, <int32_t> end, is_equation)
            self.row_count += 1
        self.row_start = self.entry_count = end
        self.constant = 0
        return 0

    cdef int write(self, Task task) except -1:
        """The rows for "the guard implies the literal"."""
        if self.formulas.nodes[abs(task.literal)].kind == GLOBAL:
            return self.open_candidates(task.literal)
        # Newer nodes are canonical already, and the reader has no room for them.
        if abs(task.literal) < self.read_count:
            task.literal = canonical(self.reader, task.literal, task.guard == ALWAYS)
        cdef Node node = self.formulas.nodes[abs(task.literal)]
        cdef int32_t sign = 1 if task.literal > 0 else -1
        cdef Py_ssize_t i, wanted = 1
        if node.kind <= SET:
            self.add_literal(task.literal)
        elif node.kind == LINEAR:
            return self.write_weighted(task, NONE, 0)
        elif task.guard == ALWAYS and task.literal > 0 and self.forbids_a_pair(node):
            self.conflicts.append((-self.formulas.parts[node.start], -self.formulas.parts[node.start + 1]))
            return 0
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

    cdef int open_candidates(self, int32_t number) except -1:
        """A candidate that is chosen where its column is 0 has that column's number inverted. No two share one."""
        cdef Node leaf, node = self.formulas.nodes[number]
        cdef int32_t[::1] columns = self.globals.setdefault(number, np.empty(node.size, np.int32))
        cdef bytearray is_used = bytearray(self.formulas.choice_count)
        cdef Py_ssize_t i
        cdef int32_t literal
        for i in range(node.size):
            literal = self.formulas.parts[node.start + i]
            leaf = self.formulas.nodes[abs(literal)]
            if leaf.kind == ATOM and not is_used[leaf.subject]:
                self.open(leaf.subject)
                columns[i], is_used[leaf.subject] = self.value_columns[self.formulas.choices[leaf.subject].offset + leaf.start], True
                columns[i] = columns[i] if literal > 0 else ~columns[i]
            else:
                columns[i] = self.new_column(0, NONE, 0)
                self.add_literal(literal)
                self.add_term(columns[i], -1)
                self.end_row(True)
        return 0

    cdef bint forbids_a_pair(self, Node clause) noexcept:
        cdef Py_ssize_t i
        cdef const Node* leaf
        if clause.kind != OR or clause.size != 2:
            return False
        for i in range(clause.start, clause.start + 2):
            leaf = &self.formulas.nodes[abs(self.formulas.parts[i])]
            if leaf.kind != ATOM or (self.formulas.parts[i] > 0 and self.formulas.choices[leaf.subject].possible != 2):
                return False
        return True

    cdef int write_weighted(self, Task task, int32_t miss_column, double room) except -1:
        """The rows of a LINEAR, which may miss by `room` times that column."""
        cdef Node node = self.formulas.nodes[abs(task.literal)]
        cdef int sign = 1 if task.literal > 0 else -1
        cdef double weight, unit = 0, bound = signed_bound(&node, self.formulas.parts, sign), spare = room
        cdef Py_ssize_t i
        self.has_weights = True
        for i in range(node.size):
            spare += max(sign * coefficient_of(&node, self.formulas.parts, i), 0)
        spare += (ROUNDING * (spare + fabs(bound)) if room else 0) - bound
        # A part that it cannot do without gets a row of its own, so that a huge weight does not swamp the others.
        for i in range(node.size):
            weight = sign * coefficient_of(&node, self.formulas.parts, i)
            if fabs(weight) > spare:
                self.add_literal(self.helping(node, i, weight))
                self.add_term(task.guard, -1)
                self.end_row(False)
                bound -= max(weight, 0)
            else:
                bound, unit = bound - min(weight, 0), max(unit, fabs(weight))
        if bound > 0:
            unit = min(unit, bound) or bound
            for i in range(node.size):
                weight = sign * coefficient_of(&node, self.formulas.parts, i)
                if fabs(weight) < NEGLIGIBLE * unit:
                    self.constant += fabs(weight) / unit
                elif fabs(weight) <= spare:
                    self.add_literal(self.helping(node, i, weight), min(fabs(weight), bound) / unit)
            if room:
                self.add_term(miss_column, within_reach(room / unit))
            self.add_term(task.guard, -bound / unit)
            self.end_row(False)
        for lemma, miss in self.lemmas.get(task.literal, {}).items():
            self.add_literal(lemma)
            if room:
                self.add_term(miss_column, within_reach(room / miss))
            self.add_term(task.guard, -1)
            self.end_row(False)
        return 0

    cdef inline int32_t helping(self, Node node, Py_ssize_t index, double weight) noexcept:
        return self.formulas.parts[node.start + index] * (1 if weight > 0 else -1)

    cdef int add_rule(self, int32_t literal, double weight) except -1:
        cdef int32_t guard
        cdef Node node = self.formulas.nodes[abs(literal)]
        cdef double units
        if weight == INFINITY:
            self.require(literal)
        elif weight > 0 and is_per_unit(&node):
            units = min(largest_miss(&node, self.formulas.parts), self.most / weight)
            guard = self.new_column(weight * units, REAL, 0)
            self.write_weighted(Task(literal, ALWAYS), guard, units * scale_of(&node, self.formulas.parts))
        elif weight != 0:
            guard = self.guard_of(literal if weight > 0 else -literal)
            if guard != ALWAYS:
                self.offset += fabs(weight)
                self.columns[guard].cost -= fabs(weight)
        while self.task_count:
            self.task_count -= 1
            self.write(self.tasks[self.task_count])
        return 0

    cdef int write_cliques(self) except -1:
        for clique in cliques.cover(self.conflicts):
            for literal in clique:
                self.add_literal(literal, -1)
            self.add_term(ALWAYS, 1)
            self.end_row(False)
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


def translate(Formulas formulas not None, Rules rules not None, bint scored, choices, double most, dict lemmas not None):
    """The cost of all columns being 0; record arrays of the columns, the rows and their entries; if any row has weights;
    and the columns of the global constraints.

    Choices that no rule reads are left out, unless they are among `choices`. Answers that cost over `most` may be too.
    No rule that is per unit may have a negative weight.
    """
    cdef Translator translator = Translator(formulas, scored, most, lemmas)
    cdef Py_ssize_t i
    for i in choices:
        translator.open(<int32_t> i)
    for i in range(rules.count):
        translator.add_rule(rules.literals[i], rules.weights[i])
    translator.write_cliques()
    translator.pick_one_value_each()
    return (
        translator.offset,
        copied(translator.columns, translator.column_count,
               [("cost", "f8"), ("scratch", "f8"), ("choice", "i4"), ("value", "i4")]),
        copied(translator.rows, translator.row_count, [("lower", "f8"), ("end", "i4"), ("is_equation", "i4")]),
        copied(translator.entries, translator.entry_count, [("coefficient", "f8"), ("column", "i8")]),
        translator.has_weights,
        translator.globals,
    )

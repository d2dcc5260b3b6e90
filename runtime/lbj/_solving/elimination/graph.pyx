"""A problem as tables of scores over few choices: its factors, and those of its rules that are narrow enough.

It reads the scores and the weights when it is used, so training builds it once and changes them in place.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdlib cimport abs
from libc.string cimport memcmp, memcpy, memset

from lbj._logic.factors cimport Potential
from lbj._logic.formulas cimport AT_LEAST, GLOBAL, LINEAR, OR, SET, TRUE, Node, is_per_unit, length_of
from lbj._memory cimport allocate, bytes_of, reserve

from lbj._solving import patience
from lbj._solving.elimination.truth_tables import FAILURES

cdef enum:
    # A table over two choices is always worth its room. Wider ones soon cost more than a linear program's rows.
    MOST_PAIR_CELLS = 1 << 22
    MOST_CELLS = 1 << 15
    CELLS_BETWEEN_PAUSES = 1 << 16

WIDEST_TABLE = WIDEST


@cython.final
cdef class Reader:
    """Finds the choices and the shape of one formula after another."""

    def __cinit__(self, Formulas formulas, Py_ssize_t widest):
        self.formulas, self.widest = formulas, widest
        self.numbers = <int32_t*> allocate(formulas.node_count, sizeof(int32_t))
        self.last_terms = <int32_t*> allocate(formulas.choice_count, sizeof(int32_t))

    def __dealloc__(self):
        PyMem_Free(self.numbers)
        PyMem_Free(self.last_terms)
        PyMem_Free(self.shape)

    cdef bint is_narrow(self, int32_t literal) noexcept:
        cdef Py_ssize_t i
        cdef double cells = 1
        for i in range(self.count):
            self.numbers[self.visited[i]] = 0
        self.arity = self.count = 0
        if not self.visit(abs(literal), 0):
            return False
        for i in range(self.arity):
            cells *= self.formulas.choices[self.scope[i]].size
        return cells <= (MOST_CELLS if self.arity > 2 else MOST_PAIR_CELLS)

    cdef bint visit(self, int32_t number, int depth) noexcept:
        cdef Node node = self.formulas.nodes[number]
        cdef Py_ssize_t i
        if self.numbers[number]:
            return True
        if node.kind == GLOBAL or node.kind <= SET and not self.add_choice(node.subject):
            return False
        for i in range(node.start, node.start + node.size if node.kind > SET else 0):
            if depth > MOST_NODES or not self.visit(abs(self.formulas.parts[i]), depth + 1):
                return False
        if self.count == MOST_NODES:
            return False
        self.visited[self.count] = number
        self.count += 1
        self.numbers[number] = <int32_t> self.count
        return True

    cdef Py_ssize_t place_of(self, int32_t choice) noexcept:
        cdef Py_ssize_t place = 0
        while place < self.arity and self.scope[place] < choice:
            place += 1
        return place

    cdef bint add_choice(self, int32_t choice) noexcept:
        cdef Py_ssize_t i, place = self.place_of(choice)
        if place < self.arity and self.scope[place] == choice:
            return True
        if self.arity == self.widest:
            return False
        for i in range(self.arity, place, -1):
            self.scope[i] = self.scope[i - 1]
        self.scope[place] = choice
        self.arity += 1
        return True

    cdef tuple failing(self, int32_t literal):
        """For the formula that was just found narrow. truth_tables.py says how a shape is written."""
        cdef Py_ssize_t i, j, size = 1 + self.arity
        cdef int32_t part
        cdef Node node
        reserve(&self.shape, &self.shape_room, size, sizeof(int32_t))
        self.shape[0] = <int32_t> self.arity
        for i in range(self.arity):
            self.shape[1 + i] = self.formulas.choices[self.scope[i]].size
        for i in range(self.count):
            node = self.formulas.nodes[self.visited[i]]
            reserve(&self.shape, &self.shape_room, size + length_of(node.kind, node.size) + 5, sizeof(int32_t))
            self.shape[size] = node.subject if node.kind == AT_LEAST else -1 if node.kind == LINEAR else node.kind == OR
            self.shape[size + 1] = <int32_t> self.place_of(node.subject) if node.kind <= SET else is_per_unit(&node)
            self.shape[size + 2], self.shape[size + 3] = node.size or node.kind <= SET, node.start
            for j in range(node.size):
                part = self.formulas.parts[node.start + j]
                self.shape[size + 3 + j] = part if node.kind == SET else self.numbers[abs(part)] * (1 if part > 0 else -1)
            size += 3 + self.shape[size + 2]
            if node.kind == LINEAR:
                memcpy(self.shape + size, self.formulas.parts + node.start + node.size, (node.size + 2) * sizeof(double))
                size += 2 * (node.size + 2)
        self.shape[size] = literal > 0
        return FAILURES[bytes_of(self.shape, (size + 1) * sizeof(int32_t))]


cdef Py_ssize_t add_term(Graph graph, const int32_t* scope, Py_ssize_t arity) except -1:
    cdef Py_ssize_t i
    reserve(&graph.terms, &graph.term_room, graph.term_count + 1, sizeof(Term))
    reserve(&graph.scopes, &graph.scope_room, graph.scope_count + arity, sizeof(int32_t))
    graph.terms[graph.term_count] = Term(<int32_t> graph.scope_count, <int32_t> arity, -1, graph.table_size)
    for i in range(arity):
        graph.scopes[graph.scope_count + i] = scope[i]
    graph.scope_count += arity
    graph.term_count += 1
    return graph.term_count - 1


cdef int64_t cells_of(Graph graph, Py_ssize_t term) noexcept:
    cdef int64_t cells = 1
    cdef Py_ssize_t i
    for i in range(graph.terms[term].start, graph.terms[term].start + graph.terms[term].arity):
        cells *= graph.formulas.choices[graph.scopes[i]].size
    return cells


cdef Py_ssize_t term_for(Graph graph, Reader reader) except -1:
    cdef int32_t* last = &reader.last_terms[reader.scope[reader.arity - 1]]
    cdef Py_ssize_t term = last[0] - 1
    while term >= 0:
        if graph.terms[term].arity == reader.arity and memcmp(
                graph.scopes + graph.terms[term].start, reader.scope, reader.arity * sizeof(int32_t)) == 0:
            return term
        term = graph.terms[term].next
    term = add_term(graph, reader.scope, reader.arity)
    graph.terms[term].next, last[0] = last[0] - 1, <int32_t> term + 1
    graph.table_size += cells_of(graph, term)
    return term


cdef bint add_rule(Graph graph, Reader reader, int32_t rule, int32_t literal) except -1:
    """Whether all of it went into tables."""
    cdef Node node = graph.formulas.nodes[abs(literal)]
    cdef bytes failing, misses
    cdef Py_ssize_t i
    if literal == TRUE:
        return True
    if literal == -TRUE or (node.kind == LINEAR and not node.size):
        graph.constant.append(rule)
        return graph.rules.weights[rule] < INFINITY
    if reader.is_narrow(literal):
        failing, misses = table = reader.failing(literal)
        graph.kept.append(table)
        reserve(&graph.entries, &graph.entry_room, graph.entry_count + 1, sizeof(Entry))
        graph.entries[graph.entry_count] = Entry(
            <int32_t> term_for(graph, reader), rule, <const int32_t*> <const char*> failing,
            NULL, len(failing) // 4)
        if misses:
            graph.entries[graph.entry_count].misses = <const double*> <const char*> misses
        graph.entry_count += 1
        return True
    if literal > 0 or node.kind != OR or graph.rules.weights[rule] < INFINITY:
        return False
    # A hard conjunction is as good as its parts.
    for i in range(node.start, node.start + node.size):
        if not add_rule(graph, reader, rule, -graph.formulas.parts[i]):
            return False
    return True


@cython.final
cdef class Graph:
    def __cinit__(self, Formulas formulas not None, Rules rules not None, Factors factors not None,
                  Py_ssize_t widest=WIDEST, bint gives_up=False, double deadline=INFINITY):
        """`wide` lists the rules that are left out. If it `gives_up`, it stops at the first.

        `constant` lists those that always fail alike, and so need no table. Large tables raise `patience.OutOfTime`
        past the deadline.
        """
        cdef Py_ssize_t i, entry = 0, cells = 0
        self.formulas, self.rules, self.factors, self.kept, self.wide, self.constant = formulas, rules, factors, [], [], []
        for i in range(factors.count):
            add_term(self, factors.scopes + factors.starts[i], factors.starts[i + 1] - factors.starts[i])
        cdef Reader reader = Reader(formulas, min(widest, WIDEST)) if rules.count else None
        for i in range(rules.count):
            if not add_rule(self, reader, <int32_t> i, rules.literals[i]):
                self.wide.append(i)
                if gives_up:
                    break
            while entry < self.entry_count:
                entry, cells = entry + 1, cells + self.entries[entry].count
            if cells > CELLS_BETWEEN_PAUSES:
                cells = 0
                patience.check(deadline)

    def __dealloc__(self):
        PyMem_Free(self.terms)
        PyMem_Free(self.scopes)
        PyMem_Free(self.entries)

    cdef void fill_tables(self, double* tables) noexcept:
        cdef Py_ssize_t i, j
        cdef double* table
        cdef double weight
        memset(tables, 0, self.table_size * sizeof(double))
        for i in range(self.entry_count):
            table, weight = tables + self.terms[self.entries[i].term].offset, self.rules.weights[self.entries[i].rule]
            if self.entries[i].misses == NULL:
                for j in range(self.entries[i].count):
                    table[self.entries[i].failing[j]] -= weight
            else:
                for j in range(self.entries[i].count):
                    table[self.entries[i].failing[j]] -= weight * self.entries[i].misses[j]

    cdef const double* table(self, Py_ssize_t term, const double* tables) noexcept:
        if term < self.factors.count:
            return (<Potential> self.factors.potentials[term]).data
        return tables + self.terms[term].offset

    def all_scopes(self):
        """The choices of each term. A factor's may repeat."""
        cdef Py_ssize_t term, i
        return [tuple([self.scopes[self.terms[term].start + i] for i in range(self.terms[term].arity)])
                for term in range(self.term_count)]

    def placed_rules(self):
        """Each rule, or part of one, that is in a table: its term, its index, its failing places and its misses there."""
        cdef Py_ssize_t i
        return [(self.entries[i].term, self.entries[i].rule, np.frombuffer(failing, np.int32), np.frombuffer(misses) if misses else 1)
                for i, (failing, misses) in enumerate(self.kept)]

from libc.stdint cimport int32_t, int64_t

from lbj._logic.factors cimport Factors
from lbj._logic.formulas cimport Formulas
from lbj._logic.rules cimport Rules

cdef enum:
    WIDEST = 12  # choices in one rule's table
    MOST_NODES = 2048


cdef struct Term:
    int32_t start  # of its choices in `scopes`
    int32_t arity
    int32_t next  # an earlier term of rules with the same last choice, or -1
    int64_t offset  # for a term of rules, where its table is among all of theirs


cdef struct Entry:
    int32_t term
    int32_t rule
    const int32_t* failing
    const double* misses  # at each of those places, for a rule that is charged per unit; else NULL
    Py_ssize_t count


cdef class Reader:
    cdef Formulas formulas
    cdef Py_ssize_t widest, arity, count, shape_room
    cdef int32_t scope[WIDEST]
    cdef int32_t visited[MOST_NODES]
    cdef int32_t* numbers  # for each node that the formula has, its place among them, from 1
    cdef int32_t* last_terms
    cdef int32_t* shape

    cdef bint is_narrow(self, int32_t literal) noexcept
    cdef bint visit(self, int32_t number, int depth) noexcept
    cdef Py_ssize_t place_of(self, int32_t choice) noexcept
    cdef bint add_choice(self, int32_t choice) noexcept
    cdef tuple failing(self, int32_t literal)


cdef class Graph:
    cdef readonly Formulas formulas
    cdef readonly Rules rules
    cdef readonly Factors factors
    cdef Term* terms  # the factors, and then one for each set of choices that rules are over
    cdef int32_t* scopes
    cdef Entry* entries
    cdef Py_ssize_t term_count, scope_count, entry_count, term_room, scope_room, entry_room
    cdef int64_t table_size
    cdef list kept
    cdef readonly list wide, constant

    cdef void fill_tables(self, double* tables) noexcept
    cdef const double* table(self, Py_ssize_t term, const double* tables) noexcept

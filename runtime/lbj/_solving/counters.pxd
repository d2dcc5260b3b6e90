from libc.stdint cimport int32_t

from lbj._logic.formulas cimport Formulas


cdef struct Counter:
    double bound
    # For a rule's: what it costs to fall short at all, for each unit short, and for each unit over.
    double failing, under, over
    int32_t slot, first, last


cdef struct Report:
    int32_t counter, step
    int32_t literal
    int32_t source  # the counter of an inner literal, or -1
    double coefficient
    double least, most  # that the counter's later reports can add


cdef class Counters:
    cdef Formulas formulas
    cdef const int32_t[::1] sequence
    cdef int32_t[::1] steps
    cdef dict of_nodes
    cdef Counter* counters
    cdef Report* reports
    cdef Py_ssize_t counter_count, counter_room, report_count, report_room
    # For each step, where its reports start.
    cdef int32_t[::1] starts
    cdef readonly Py_ssize_t width
    cdef bint is_impossible

    cdef int32_t counter_for(self, int32_t literal, Counter counter) except -1
    cdef int32_t inner(self, int32_t number) except -1
    cdef int lay_out(self) except -1
    cdef double step(self, Py_ssize_t step, int32_t value, double* state) noexcept

from libc.stdint cimport int32_t

from lbj._logic.formulas cimport Formulas


cdef class Clauses:
    # Each clause's literals, and then a 0.
    cdef int32_t* literals
    cdef Py_ssize_t count, size, room

    cdef bint take(self, Formulas formulas, int32_t literal) except -1

from libc.stdint cimport int32_t, int64_t

from lbj._logic.formulas cimport Formulas


cdef class Potential:
    cdef readonly object array
    cdef double* data
    cdef Py_ssize_t size


cdef class Factors:
    cdef int32_t* scopes
    cdef int32_t* starts  # factor i is over scopes[starts[i]:starts[i + 1]]
    cdef Py_ssize_t count, scope_room, start_room
    cdef readonly list potentials

    cdef int add(self, const int32_t* choices, Py_ssize_t arity, Potential potential) except -1
    cdef Py_ssize_t cell(self, Formulas formulas, Py_ssize_t factor, const int32_t* values) noexcept

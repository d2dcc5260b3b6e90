from libc.stdint cimport int32_t

from lbj._logic.formulas cimport Formulas


cdef struct Addend:
    double coefficient
    int32_t literal  # TRUE for a constant


cdef class Sum:
    cdef Addend* addends
    cdef Py_ssize_t count, room

    cdef int add(self, double coefficient, int32_t literal) except -1
    cdef int add_term(self, object term, double factor) except -1
    cdef double least_step(self) noexcept
    cdef int merge(self) except -1


cdef Sum difference(object left, object right)
cdef int32_t not_negative(Formulas formulas, Sum given, bint per_unit) except 0

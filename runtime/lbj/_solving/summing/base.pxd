from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t

from lbj._solving.elimination.graph cimport Graph


cdef class Summing:
    cdef readonly Graph graph
    # Those of the rules, as the last forward pass filled them.
    cdef double[::1] tables

    cdef double forward(self, const int32_t* fixed) except? -1
    cdef double forward_under(self, const double[::1] scores, const int32_t[::1] fixed) except? -1
    cdef int backward(self, double* marginals, double** beliefs, double* misses) except -1
    cdef int draw(self, const double* uniforms, int32_t* values) except -1


cdef inline double log_sum(const double* terms, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i
    cdef double most = -INFINITY, total = 0
    for i in range(count):
        most = max(most, terms[i])
    if most == -INFINITY:
        return most
    for i in range(count):
        total += exp(terms[i] - most)
    return most + log(total)

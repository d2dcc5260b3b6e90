cimport cython

from lbj.data._span cimport Span


@cython.final
cdef class Offsets:
    cdef str text
    cdef tuple tokens
    # Each token's start and end.
    cdef Py_ssize_t* edges

    cdef Span span(self, object label, Py_ssize_t first, Py_ssize_t stop, double probability)

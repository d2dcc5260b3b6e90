cimport cython


@cython.final
cdef class Span:
    cdef readonly object label
    cdef readonly Py_ssize_t start, end
    # Those of its whole sentence, from which its own are cut when they are asked for.
    cdef str whole_text
    cdef tuple all_tokens
    cdef Py_ssize_t begin, stop, text_start
    # NaN if there is none.
    cdef double probability
    # See _skipped.py.
    cdef public list _skipped

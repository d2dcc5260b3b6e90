from libc.stdint cimport int32_t

from lbj._features.sink cimport Sink


cdef class Block:
    # Ascending ids, and the place of each in the vector.
    cdef int32_t[::1] ids, places
    cdef Py_ssize_t size
    # The size of the lexicon when dimensions that it lacks were left out, or -1 if none were.
    cdef Py_ssize_t lexicon_size
    cdef bint is_in_order

    cdef int copy(self, object values, float* strengths) except -1
    cdef int merge(self, object values, Sink sink) except -1

from libc.stdint cimport int32_t

from lbj._features.lexicon cimport Lexicon


cdef class WordPieces:
    cdef Lexicon vocabulary
    # The model's id of each piece of the vocabulary.
    cdef const int32_t[::1] ids
    cdef int32_t unknown
    cdef bint lowers

    cdef Py_ssize_t split(self, const char* text, Py_ssize_t size, int32_t* ids) noexcept

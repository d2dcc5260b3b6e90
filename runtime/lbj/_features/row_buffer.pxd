from libc.stdint cimport int64_t

from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport Sink


cdef class RowBuffer:
    cdef Lexicon lexicon
    cdef bytearray bounds, ids, strengths, firsts
    cdef int64_t size
    # Once the rows are many, the earlier ones' bounds, ids and strengths are on disk.
    cdef tuple spools
    cdef Py_ssize_t count, spill_at
    # The size of the lexicon before any row was added.
    cdef Py_ssize_t known
    cdef bint all_ones, grows

    cpdef append(self, Sink sink)
    cdef int spill(self) except -1

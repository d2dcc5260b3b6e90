from libc.stdint cimport int32_t

from lbj._solving.elimination.graph cimport Reader


cdef int32_t canonical(Reader reader, int32_t literal, bint is_hard) except 0

from libc.stdint cimport int32_t

from lbj._solving.pairwise.network cimport Network

cdef void pass_messages(Network network, double limit, double* scratch) noexcept
cdef double decode(Network network, int32_t* assignment, double* scratch) noexcept

from libc.stdint cimport int32_t, uint64_t


cdef Py_ssize_t sort_row(uint64_t* entries, Py_ssize_t count, int32_t limit, int32_t* ids, float* strengths,
                         bint* all_ones) noexcept nogil

from libc.stdint cimport int32_t


cdef class Rules:
    cdef int32_t* literals
    cdef double* weights
    cdef Py_ssize_t count, literal_room, weight_room

    cpdef int add(self, int32_t literal, double weight) except -1

cdef class Job:
    cdef bint is_long

    cdef int prepare(self) except -1
    cdef void work(self) noexcept nogil
    cpdef run(self)

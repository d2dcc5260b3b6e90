cdef class Contents:
    cdef list holders, held

    cpdef bint add(self, object value, object sentence=*) except -1
    cpdef bint is_unchanged(self) except -1


cdef bint is_scalar(object value) except -1
cdef object parts_of(object value)

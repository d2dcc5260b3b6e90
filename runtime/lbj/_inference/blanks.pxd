cdef class Filling:
    cdef object head
    cdef list tokens
    cdef dict steady, made

    cdef object filled(self, object value)
    cdef object rebuilt(self, object value)
    cdef list each_filled(self, list values)


cpdef list tokens_of(object head)

cdef class Function:
    cdef public object _core

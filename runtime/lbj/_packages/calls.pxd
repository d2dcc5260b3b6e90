cdef class Call:
    cdef Py_ssize_t depth
    cdef object stamp
    cdef dict memos
    cdef object instance
    cdef public Py_ssize_t unsteady_reads
    cdef readonly Py_ssize_t threads
    cdef public list log

    cdef dict own_memos(self)
    cpdef note(self, instance)


cpdef Call this_call()


cdef class Function:
    cdef public object _core
    cdef object instance

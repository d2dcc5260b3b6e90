from lbj._features.sink cimport Sink


cdef class Column:
    cdef object get(self, object item)


cdef class Node:
    cdef int run(self, object item, Sink sink) except -1


cdef object step(object token, bint forwards)

from lbj._features.sink cimport Sink


cdef class Extractor:
    cdef readonly str name
    cdef readonly object sense

    cdef int fill(self, object item, Sink sink) except -1
    cdef int fill_blaming(self, object item, Sink sink, object where, Py_ssize_t index) except -1

from lbj._features.batches cimport RowBatch
from lbj._features.lexicon cimport Lexicon
from lbj._features.matrices cimport Matrix
from lbj._features.sink cimport Sink


cdef class Compiled:
    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1
    cdef Py_ssize_t gather_run(self, list items, Py_ssize_t start, RowBatch batch, Lexicon lexicon, object blaming) except -1


cdef class Remembered:
    cdef Lexicon lexicon
    cdef object rows, place_of
    cdef Matrix matrix

    cdef bint fill(self, object item, Sink sink) except -1


cdef class Extractor:
    cdef readonly str name
    cdef readonly object sense
    cdef Compiled compiled
    cdef public Remembered remembered

    cdef int fill(self, object item, Sink sink, Lexicon lexicon, bint grow) except -1
    cdef int fill_blaming(self, object item, Sink sink, Lexicon lexicon, bint grow, object where, Py_ssize_t index) except -1
    cdef list fill_all(self, object objects, RowBatch batch, Lexicon lexicon, object where)
    cdef int add_row(self, object item, Sink sink, RowBatch batch, Lexicon lexicon, object where, Py_ssize_t index) except -1

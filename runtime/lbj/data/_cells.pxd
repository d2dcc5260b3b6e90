cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint64_t


cdef struct Cell:
    uint64_t code  # up to eight characters, the text itself
    Py_ssize_t size
    PyObject* text


@cython.final
cdef class Splitter:
    cdef Cell* cells
    cdef str delimiter

    cdef list split(self, str line)
    cdef object cell(self, str line, const uint8_t* text, Py_ssize_t start, Py_ssize_t size, uint64_t code)


@cython.final
cdef class Columns:
    cdef readonly tuple names
    cdef tuple given
    cdef str shown
    cdef list kept
    cdef Py_ssize_t width, starred, spaced
    # Whether the lines of one sentence may have different numbers of cells.
    cdef bint is_ragged

    cdef str misfit(self, list cells, list rows)
    cdef list gathered(self, list rows)
    cdef list with_tuples(self, list rows)


@cython.final
cdef class Cutter:
    cdef Columns layout
    cdef Splitter splitter
    cdef str delimiter
    cdef bint at_any_space

    cdef list cells(self, str line)
    cdef bint is_token(self, str blank, list rows) except -1
    cdef int adapt(self, str first) except -1
    cdef bint is_header(self, str line) except -1
    cdef list mended(self, str line, list rows)
    cdef str advice(self, str line, list cells)


cdef inline bint is_exactly(Columns layout, list cells):
    return layout.starred < 0 and len(cells) == layout.width


cdef bint is_span_tag(str cell) except -1
cdef bint is_tag(str cell) except -1

from cpython.object cimport PyObject
from libc.stdint cimport int32_t

from lbj._features.sink cimport Sink
from lbj._inference.variables cimport ScoreSource, Variable
from lbj._logic.connectives cimport Connectives

cdef enum:
    RECENT = 512


cdef class Atoms(Connectives):
    # The variables in order of first mention, and for each classifier by their objects.
    cdef readonly list variables
    cdef readonly dict tables
    # Each classifier with the text of a label that it was compared with and did not have, and the indexes of the
    # rules that were being made.
    cdef readonly dict unknown_labels
    cdef Py_ssize_t rule_count
    # Whether any variable's object goes by its value, and if so, the lists of objects that rules counted or chained.
    cdef readonly bint has_values
    cdef readonly list listings
    # The objective of the outermost inference.
    cdef readonly object objective
    # Whether a variable's features are running, and not the rules themselves.
    cdef readonly bint is_scoring
    # Whether `score` gives every variable its row, and factors go unscored: only the shape is wanted.
    cdef bint is_blank
    cdef object score
    cdef dict sources
    cdef Sink sink
    # Variables by their objects' addresses, which saves hashing most of them. `variables` keeps them alive.
    cdef PyObject* recent[RECENT]
    # The labels of the last variable that stood for a number, and those numbers.
    cdef tuple numbered, numbers

    cdef Variable variable(self, object callee, object item)
    cdef Variable look_up(self, object callee, object item)
    cdef Variable new_variable(self, object callee, object classifier, object item, dict table, object key)
    cdef int add_from_row(self, Variable variable) except -1
    cdef int add_from_source(self, Variable variable, ScoreSource source) except -1
    cdef int add_from_given(self, Variable variable, ScoreSource source) except -1
    cdef int32_t index_of(self, Variable variable, object label) except -2
    cdef object standing_alone(self, object callee, object item)
    cpdef note_listing(self, items)
    cdef int32_t compare(self, Variable variable, object other) except 0
    cdef int32_t one_of(self, Variable variable, object labels) except 0
    cdef int32_t agree(self, Variable left, Variable right) except 0
    cdef list sharing(self, list given)

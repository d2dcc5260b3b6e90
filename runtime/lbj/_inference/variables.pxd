from libc.stdint cimport int32_t

from lbj._features.extractor cimport Extractor
from lbj._features.lexicon cimport Lexicon
from lbj._learners.linear.weights cimport Weights

cdef enum:
    ABSENT = -1


cdef inline bint are_boolean(dict by_text) except -1:
    return len(by_text) <= 2 and len(by_text) == ("true" in by_text) + ("false" in by_text)


cdef class ScoreSource:
    cdef readonly object labels
    cdef Extractor extractor
    cdef Lexicon lexicon
    cdef Weights weights
    cdef double scale
    cdef double[::1] shifts
    cdef tuple values
    cdef dict by_text
    cdef bint is_boolean, is_normalized
    # In place of weights, it may have an array of scores, and each object's row in that.
    cdef const double[:, ::1] given
    cdef dict rows
    cdef object look_up

    cdef Py_ssize_t row_of(self, object item) except -1


cdef class Variable:
    # The classifier as users hold it, and its core.
    cdef readonly object classifier, scorer, item
    cdef readonly tuple labels
    cdef readonly int32_t first_choice
    cdef readonly bint is_multi, is_out
    cdef readonly object label_set
    # What `score` gave, unless a ScoreSource scored it.
    cdef readonly object row
    cdef dict by_text
    # Its literal as a Boolean, or None if it is not one.
    cdef object truth

    cpdef object value_in(self, assignment)


cdef int32_t find(Variable variable, object label) except -2
cpdef bint has_equality(object item) noexcept

from lbj._features.kinds cimport Kinds
from lbj._features.sink cimport Sensed, Sink


cdef class Survey:
    # Features before this id came with the lexicon, and are left as they are.
    cdef Py_ssize_t first_id
    # For each later one, its first strength other than 1. That is 0 until it has one, and NaN once they spread out.
    cdef double* firsts
    cdef Py_ssize_t first_count, first_room
    cdef dict crowded

    # All that follows is about the rows that are being added.
    cdef Py_ssize_t row
    cdef list exact
    cdef dict unsettled
    # The sink's keys, from before its numbers were resolved.
    cdef Sensed* marked
    cdef Py_ssize_t marked_count, marked_room

    cdef int meet_numbers(self, Sink sink, Kinds kinds) except -1
    cdef bint note(self, Sink sink, Kinds kinds) except -1

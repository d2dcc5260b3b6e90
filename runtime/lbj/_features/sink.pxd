from libc.stdint cimport int32_t, uint64_t


cdef struct Sensed:
    Py_ssize_t start
    Py_ssize_t size
    double strength
    uint64_t scratch  # the lexicon's: a hash, and then an id with its strength


cdef class Sink:
    cdef char* text
    cdef Py_ssize_t text_size, text_room
    cdef Sensed* sensed
    cdef Py_ssize_t count, sensed_room

    # The row that Lexicon.encode leaves: ascending ids, without repeats.
    cdef int32_t* ids
    cdef float* strengths
    cdef Py_ssize_t row_size, ids_room, strengths_room
    cdef bint all_ones

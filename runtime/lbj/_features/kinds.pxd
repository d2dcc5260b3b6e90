from libc.stdint cimport uint64_t

cdef enum NumberKind:
    UNMET
    WHOLE  # each value is a discrete feature
    REAL  # the value is a strength

cdef enum:
    RECENT = 64


cdef class Kinds:
    cdef dict by_name
    # For each name whose kind the latest training changed, its kind before that.
    cdef readonly dict earlier
    # Recent look-ups, which spare most numbers the dict.
    cdef uint64_t recent_names[RECENT]
    cdef NumberKind recent_kinds[RECENT]

    cdef NumberKind get(self, uint64_t name) except *
    cdef bint meet(self, uint64_t name, bint is_float, bint is_whole) except -1

"""Numbering the ends of users' pairs."""

import numpy as np

from cpython.object cimport Py_TYPE, PyTypeObject
from libc.stdint cimport int32_t

from lbj._errors import ConstraintError, brief
from lbj._identity import key_for


cdef tuple ends_of(object pair):
    if type(pair) is tuple and len(<tuple> pair) == 2:
        return <tuple> pair
    try:
        return pair.first, pair.second
    except AttributeError:
        if isinstance(pair, tuple) and len(pair) == 2:
            return pair[0], pair[1]
    raise ConstraintError(f"{brief(pair)} is not a pair. A pair is a tuple of two, or has .first and .second.")


def numbered(list pairs not None, bint has_sides=False):
    """Their distinct ends, and the numbers of their firsts and seconds. If it `has_sides`, no first is also a second."""
    cdef Py_ssize_t i, side
    cdef int32_t[:, ::1] found = np.empty((2, len(pairs)), np.int32)
    cdef list ends = []
    # For each side, the numbers of the ends that go by their values, and of those that go by their identities.
    cdef list tables = [{}, {}]
    cdef dict table
    tables += [{}, {}] if has_sides else tables
    for i in range(len(pairs)):
        both = ends_of(pairs[i])
        for side in range(2):
            end = both[side]
            table, key = (tables[2 * side + 1], id(end)) if Py_TYPE(end).tp_hash == (<PyTypeObject*> dict).tp_hash else (tables[2 * side], end)
            try:
                number = table.get(key)
            except TypeError:
                number = table.get(key := key_for(end))
            if number is None:
                number = table[key] = len(ends)
                ends.append(end)
            found[side, i] = number
    return ends, np.asarray(found[0]), np.asarray(found[1])

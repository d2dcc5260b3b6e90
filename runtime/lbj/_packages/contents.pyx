"""Values that cannot change, and an exact record of what plain containers hold."""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.string cimport memcmp

import datetime
import enum
import numbers
import pathlib
import re

import numpy as np

from lbj.data._sentences import Token

cdef object TokenClass = Token
cdef tuple SCALARS = (enum.Enum, np.number, np.bool_, np.str_, pathlib.PurePath, range, re.Pattern)
cdef tuple DATES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


cdef bint is_scalar(object value) except -1:
    kind = type(value)
    if kind is str or kind is int or kind is float or kind is bool or kind is bytes or value is None:
        return True
    if kind is dict or kind is list or kind is tuple:
        return False
    if isinstance(value, SCALARS) or kind in DATES:
        return True
    return kind.__module__ in ("decimal", "fractions") and isinstance(value, numbers.Number)


cdef object parts_of(object value):
    """All that makes up a tuple, a frozen set, or a frozen dataclass that compares by value. For others, None."""
    kind = type(value)
    if kind is tuple or kind is frozenset:
        return value
    if isinstance(value, tuple):
        return None if hasattr(value, "__dict__") else value
    options = getattr(kind, "__dataclass_params__", None)
    if options is not None and options.frozen and options.eq:
        return [getattr(value, name, None) for name in kind.__dataclass_fields__]
    return None


@cython.final
cdef class Contents:
    """What some dicts, lists, sets and arrays hold, at any depth. Their items are compared by identity."""

    def __init__(self):
        self.holders, self.held = [], []

    cpdef bint add(self, object value, object sentence=None) except -1:
        """Returns whether every change to `value` will be noticed. The tokens of `sentence` count their own edits."""
        cdef list pending = [value]
        cdef set seen = set()
        cdef bint is_whole = True
        while pending:
            value = pending.pop()
            if type(value) is str or value is sentence:
                continue
            if isinstance(value, TokenClass):
                is_whole &= value.sentence is sentence
            elif not is_scalar(value) and id(value) not in seen:
                seen.add(id(value))
                if isinstance(value, (dict, list, set)):
                    parts = [*dict.keys(value), *dict.values(value)] if isinstance(value, dict) else list(value)
                    self.holders.append(value)
                    self.held.append(parts)
                    is_whole &= type(value) in (dict, list, set)
                elif type(value) is np.ndarray and not value.dtype.hasobject:
                    self.holders.append(value)
                    self.held.append(array_state(value))
                    continue
                elif (parts := parts_of(value)) is None:
                    is_whole = False
                    continue
                pending += parts
        return is_whole

    cpdef bint is_unchanged(self) except -1:
        cdef Py_ssize_t i
        for i in range(len(self.holders)):
            holder, held = self.holders[i], self.held[i]
            if type(held) is not list:
                if array_state(holder) != held:
                    return False
            elif isinstance(holder, dict):
                if not is_same_dict(holder, held):
                    return False
            elif not is_same_list(holder if type(holder) is list else list(holder), held):
                return False
        return True


cdef tuple array_state(array):
    return array.shape, array.dtype, array.tobytes()


cdef bint is_same_list(list now, list then) noexcept:
    cdef size_t size = len(then) * sizeof(PyObject*)
    return len(now) == len(then) and (not size or memcmp(PySequence_Fast_ITEMS(now), PySequence_Fast_ITEMS(then), size) == 0)


cdef bint is_same_dict(now, list then) noexcept:
    """`then` has the keys, and after them the values."""
    cdef Py_ssize_t position = 0, i = 0, size = len(then) // 2
    cdef PyObject** items = PySequence_Fast_ITEMS(then)
    cdef PyObject* key
    cdef PyObject* value
    while PyDict_Next(now, &position, &key, &value):
        if i == size or key != items[i] or value != items[size + i]:
            return False
        i += 1
    return i == size

"""Telling whether two objects are the very same, and whether one still holds what it held."""

cimport cython
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS

import weakref
from collections import ChainMap, UserDict, UserList, deque
from types import MemberDescriptorType

cdef object MISSING = object()
cdef object SLOTS = weakref.WeakKeyDictionary()
cdef tuple CONTAINERS = (dict, list, tuple, set, deque)
cdef tuple WRAPPERS = (ChainMap, UserDict, UserList)

cdef enum:
    LARGE = 1000


cpdef bint is_same(left, right) except -1:
    """Text and numbers go by value, and tuples by their parts, since programs make those afresh."""
    cdef Py_ssize_t i
    if left is right:
        return True
    if type(left) is not type(right):
        return False
    if not isinstance(left, tuple):
        return is_scalar(left) and left == right
    if len(<tuple> left) != len(<tuple> right):
        return False
    for i in range(len(<tuple> left)):
        if not is_same((<tuple> left)[i], (<tuple> right)[i]):
            return False
    return True


cdef inline bint is_scalar(value) noexcept:
    return type(value) is str or type(value) is int or type(value) is float or type(value) is bytes


cdef list slots_of(kind):
    """Their names, since anything else would keep the class alive."""
    names = SLOTS.get(kind)
    if names is None:
        members = [pair for base in kind.__mro__ for pair in vars(base).items()]
        names = SLOTS[kind] = [name for name, each in members if type(each) is MemberDescriptorType]
    return names


cdef object contents_of(holder):
    """A list of what it holds, or an array's bytes."""
    if isinstance(holder, dict):
        return [*dict.keys(holder), *dict.values(holder)]
    if isinstance(holder, CONTAINERS):
        return list(holder)
    if PyObject_CheckBuffer(holder):
        return holder.tobytes() if hasattr(holder, "tobytes") else bytes(holder)
    try:
        array = holder.__array__()
        return repr(array.tolist()) if array.dtype.hasobject else array.tobytes()
    except (TypeError, RuntimeError):
        # Such as a tensor on another device. It equals nothing, so it counts as changed.
        return object()


cdef list slot_values(subject, list slots):
    return [getattr(subject, name, MISSING) for name in slots]


cdef bint are_same(now, list then) except -1:
    """`now` is a list or a tuple."""
    cdef Py_ssize_t i
    cdef PyObject** items = PySequence_Fast_ITEMS(now)
    cdef PyObject** earlier = PySequence_Fast_ITEMS(then)
    if PySequence_Fast_GET_SIZE(now) != len(then):
        return False
    for i in range(len(then)):
        if items[i] != earlier[i] and not is_same(<object> items[i], <object> earlier[i]):
            return False
    return True


cdef bint is_same_dict(now, list then) except -1:
    cdef Py_ssize_t position = 0, i = 0, size = len(then) // 2
    cdef PyObject* key
    cdef PyObject* value
    while PyDict_Next(now, &position, &key, &value):
        if i == size or not (is_same(<object> key, then[i]) and is_same(<object> value, then[size + i])):
            return False
        i += 1
    return i == size


@cython.final
cdef class Snapshot:
    """What an object holds: its own attributes, and all that is in its dicts, lists, sets and arrays, at any depth.

    Other objects inside it go by identity. Their attributes may lead to the whole of a program's data. So does a
    large container that an `earlier` snapshot of another object holds too, such as a vocabulary.
    """

    cdef readonly object subject
    cdef list holders, contents, slots, slotted
    cdef dict large, shared

    def __init__(self, subject, Snapshot earlier=None):
        cdef list pending = [subject]
        cdef set seen = set()
        cdef dict others = {} if earlier is None else earlier.shared if earlier.subject is subject else earlier.large
        self.subject, self.holders, self.contents, self.large, self.shared = subject, [], [], {}, {}
        if not is_scalar(subject) and not isinstance(subject, CONTAINERS):
            self.slots = slots_of(type(subject))
            self.slotted = slot_values(subject, self.slots)
            # A frame's own attributes are caches, which reading it fills.
            pending += [] if hasattr(type(subject), "__array__") else [*self.slotted, getattr(subject, "__dict__", None)]
        plain = None
        while pending:
            holder = pending.pop()
            if is_scalar(holder) or type(holder) is plain:
                continue
            if isinstance(holder, WRAPPERS):
                holder = vars(holder)
            if not (isinstance(holder, CONTAINERS) or PyObject_CheckBuffer(holder) or hasattr(type(holder), "__array__")):
                plain = type(holder)
                continue
            if id(holder) in seen:
                continue
            seen.add(id(holder))
            if id(holder) in others and holder is not subject:
                self.large[id(holder)] = self.shared[id(holder)] = holder
                continue
            held = contents_of(holder)
            if type(held) is not object and len(held) > LARGE:
                self.large[id(holder)] = holder
            if not isinstance(holder, tuple):
                self.holders.append(holder)
                self.contents.append(held)
            if type(held) is list:
                pending += held

    def is_unchanged(self):
        cdef Py_ssize_t i
        if self.slots and not are_same(slot_values(self.subject, self.slots), self.slotted):
            return False
        for i in range(len(self.holders)):
            holder, held = self.holders[i], self.contents[i]
            if type(held) is not list:
                if contents_of(holder) != held:
                    return False
            elif isinstance(holder, dict):
                if not is_same_dict(holder, held):
                    return False
            elif not are_same(holder if type(holder) is list else list(holder), held):
                return False
        return True

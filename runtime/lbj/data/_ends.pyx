"""The part of a `Pair` that each lookup of its variable runs: its hash and its equality."""

cimport cython

from lbj._identity import key_for

cdef extern from "Python.h":
    """
    #define lbj_is_never_hashable(item) (Py_TYPE(item)->tp_hash == PyObject_HashNotImplemented)
    """
    bint lbj_is_never_hashable(object item)


cdef size_t hash_of(object end) except? 0:
    if lbj_is_never_hashable(end):
        # The lowest bits of an address are always zero.
        return <size_t> <void*> end >> 4
    try:
        return <size_t> hash(end)
    except TypeError:
        return <size_t> hash(key_for(end))


cdef bint are_one(object one, object other) except -1:
    if one is other:
        return True
    if lbj_is_never_hashable(one) or lbj_is_never_hashable(other):
        return False
    return key_for(one) == key_for(other)


cdef inline unsigned long long mixed(unsigned long long bits) noexcept:
    bits *= 0x9E3779B97F4A7C15ULL
    return bits ^ (bits >> 32)


@cython.auto_pickle(False)
cdef class Ends:
    cdef readonly object first, second
    # Zero until it is asked for. While a pair is being unpickled, its ends may not be ready to be hashed.
    cdef Py_hash_t code
    # See _skipped.py.
    cdef public list _skipped

    def __init__(self, first, second, **more):
        self.first, self.second, self.code = first, second, 0
        for name, value in more.items():
            setattr(self, name, value)

    def __hash__(self):
        if not self.code:
            self.code = <Py_hash_t> (<size_t> mixed(mixed(hash_of(self.first)) + hash_of(self.second)) >> 1)
        return self.code

    def __eq__(self, other):
        if not isinstance(other, Ends):
            return NotImplemented
        return are_one(self.first, (<Ends> other).first) and are_one(self.second, (<Ends> other).second)

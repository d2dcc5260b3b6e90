"""Sets of words and of character n-grams, packed as the ascending 32-bit hashes of their members.

Such a set is far smaller than a set of strings, and its hashes are the same in every process.
"""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport qsort

cdef enum:
    # Insertion sort is quicker than `qsort` up to about this many items.
    SHORT = 200


cdef inline uint32_t hash_of(str text, Py_ssize_t start, Py_ssize_t stop, uint64_t state):
    cdef Py_ssize_t at
    for at in range(start, stop):
        state = (state ^ (state >> 29) ^ (<uint64_t> <Py_UCS4> text[at] << 8)) * 0x9E3779B97F4A7C15ULL
    return state >> 32


cdef int compare(const void* one, const void* other) noexcept nogil:
    return ((<uint32_t*> one)[0] > (<uint32_t*> other)[0]) - ((<uint32_t*> one)[0] < (<uint32_t*> other)[0])


cdef bytes as_set(uint32_t* hashes, Py_ssize_t count):
    cdef Py_ssize_t at, to, kept = 0
    cdef uint32_t moving
    if count > SHORT:
        qsort(hashes, count, sizeof(uint32_t), compare)
    else:
        for at in range(1, count):
            moving, to = hashes[at], at
            while to and hashes[to - 1] > moving:
                hashes[to] = hashes[to - 1]
                to -= 1
            hashes[to] = moving
    for at in range(count):
        if not kept or hashes[at] != hashes[kept - 1]:
            hashes[kept] = hashes[at]
            kept += 1
    return PyBytes_FromStringAndSize(<char*> hashes, kept * sizeof(uint32_t))


def gram_set(str text not None, Py_ssize_t length):
    """Its runs of `length` characters."""
    cdef Py_ssize_t at, count = max(len(text) - length + 1, 0)
    cdef bytearray room = bytearray(count * sizeof(uint32_t))
    cdef uint32_t* hashes = <uint32_t*> <char*> room
    for at in range(count):
        hashes[at] = hash_of(text, at, at + length, length)
    return as_set(hashes, count)


def word_set(list words not None):
    cdef Py_ssize_t at
    cdef bytearray room = bytearray(len(words) * sizeof(uint32_t))
    cdef uint32_t* hashes = <uint32_t*> <char*> room
    for at in range(len(words)):
        hashes[at] = hash_of(words[at], 0, len(words[at]), 0)
    return as_set(hashes, len(words))


def overlap(bytes one not None, bytes other not None):
    """How many members two sets share, and the sizes of the smaller and of the larger."""
    cdef const uint32_t* ours = <const uint32_t*> PyBytes_AS_STRING(one)
    cdef const uint32_t* theirs = <const uint32_t*> PyBytes_AS_STRING(other)
    cdef Py_ssize_t i = 0, j = 0, shared = 0
    cdef Py_ssize_t our_size = len(one) // sizeof(uint32_t), their_size = len(other) // sizeof(uint32_t)
    while i < our_size and j < their_size:
        shared += ours[i] == theirs[j]
        i, j = i + (ours[i] <= theirs[j]), j + (theirs[j] <= ours[i])
    return shared, min(our_size, their_size), max(our_size, their_size)

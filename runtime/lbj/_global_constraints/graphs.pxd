cimport cython
from libc.stdint cimport int32_t, uint64_t


@cython.final
cdef class Adjacency:
    cdef readonly Py_ssize_t count
    # Where each node's entries start; and for each entry, the node at its other end, and its edge.
    cdef int32_t[::1] starts, neighbours, edges


cdef struct Waiting:
    double distance
    int32_t node


@cython.final
cdef class Heap:
    """The nodes that wait in Dijkstra's algorithm. One that is reached again is added again."""

    cdef Waiting* items
    cdef Py_ssize_t size, room

    cdef int push(self, double distance, int32_t node) except -1
    cdef Waiting pop(self) noexcept


cdef inline double uniform(uint64_t* state) noexcept:
    """From 0 to 1, by SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = (state[0] ^ state[0] >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return <double> <long long> ((bits ^ bits >> 31) >> 11) / 9007199254740992.0


cdef inline Py_ssize_t place_among(const double* totals, Py_ssize_t first, Py_ssize_t last, double wanted) noexcept:
    """The first place from `first` to `last` whose running total is above `wanted`, or else `last`."""
    cdef Py_ssize_t middle
    while first < last:
        middle = (first + last) // 2
        first, last = (first, middle) if totals[middle] > wanted else (middle + 1, last)
    return first

# Disjoint sets, as a forest in which each node has a parent.

from libc.stdint cimport int32_t


cdef inline int32_t root_of(int32_t* parents, int32_t node) noexcept:
    """It halves the path on its way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node

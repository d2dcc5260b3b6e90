"""A bound on the best partition of a graph, and the nodes that this bound shows to be together in it.

An edge is a *mistake* if it is cut and has a positive gain, or is within a cluster and has a negative one. A triangle with
one negative edge has a mistake in every partition. So an amount can be taken off each of its edges, and paid in advance.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t

from lbj._global_constraints.graphs cimport Adjacency, Heap


def residuals(Adjacency graph not None, const double[::1] gains, const uint8_t[::1] is_mistake):
    """What is left of each edge's size, once triangles have paid for as much of these mistakes as they can.

    No partition beats the one that has these mistakes by more than is left of them. No two edges may be parallel.
    """
    found = np.abs(gains)
    cdef double[::1] left = found
    cdef int32_t[::1] edge_to = np.full(graph.count, -1, np.int32), ones, others
    ones, others = np.empty((2, graph.count), np.int32)
    cdef Py_ssize_t node, at, i, count
    cdef int32_t edge, one, other, far
    cdef double room, share, amount
    for node in range(graph.count):
        PyErr_CheckSignals()
        for at in range(graph.starts[node], graph.starts[node + 1]):
            edge_to[graph.neighbours[at]] = -1 if is_mistake[graph.edges[at]] else graph.edges[at]
        for at in range(graph.starts[node], graph.starts[node + 1]):
            edge, far, count, room = graph.edges[at], graph.neighbours[at], 0, 0
            for i in range(graph.starts[far], graph.starts[far + 1] if is_mistake[edge] and far > node else 0):
                one, other = edge_to[graph.neighbours[i]], graph.edges[i]
                if one >= 0 and not is_mistake[other] and (gains[edge] < 0) + (gains[one] < 0) + (gains[other] < 0) == 1:
                    ones[count], others[count], count = one, other, count + 1
                    room += min(left[one], left[other])
            if not room:
                continue
            # Each triangle pays its share, which leaves room in all of them for later mistakes.
            share, left[edge] = min(left[edge] / room, 1.0), max(left[edge] - room, 0.0)
            for i in range(count):
                amount = share * min(left[ones[i]], left[others[i]])
                left[ones[i]] -= amount
                left[others[i]] -= amount
        for at in range(graph.starts[node], graph.starts[node + 1]):
            edge_to[graph.neighbours[at]] = -1
    return found


def inseparable(Adjacency graph not None, const double[::1] strengths, const double[::1] limits):
    """Flags edges whose ends only a cut that costs more than their nodes' limit can separate. It may miss some.

    Nodes are taken in the order of how strongly they are tied to those before. That strength is a lower bound on any cut
    between a node and the neighbour that was last taken (Nagamochi and Ibaraki, 1992).
    """
    found = np.zeros(strengths.shape[0], bool)
    cdef uint8_t[::1] flags = found, is_taken = np.zeros(graph.count, np.uint8)
    cdef double[::1] ties = np.zeros(graph.count)
    cdef Heap heap = Heap()
    cdef Py_ssize_t at
    cdef int32_t start, node, other
    for start in range(graph.count):
        heap.push(0, start)
        while heap.size:
            node = heap.pop().node
            if is_taken[node]:
                continue
            is_taken[node] = True
            for at in range(graph.starts[node], graph.starts[node + 1]):
                other = graph.neighbours[at]
                if not is_taken[other] and strengths[graph.edges[at]] > 0:
                    ties[other] += strengths[graph.edges[at]]
                    flags[graph.edges[at]] = ties[other] > limits[other]
                    heap.push(-ties[other], other)
    return found

"""Components and short paths, in graphs whose edges are two arrays of numbered nodes."""

from array import array

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from lbj._forests cimport root_of
from lbj._memory cimport reserve

from lbj._errors import LbjError

cdef double TOLERANCE = 1e-6
# What each step adds to a path's length, so that of two equal paths the one with fewer edges wins.
cdef double STEP = 1e-10


def check_ends(Py_ssize_t count, const int32_t[::1] firsts, const int32_t[::1] seconds):
    """Raise an error unless every edge joins two of the nodes, since the kernels check no bounds."""
    cdef Py_ssize_t i
    cdef bint fits = firsts.shape[0] == seconds.shape[0]
    for i in range(firsts.shape[0] if fits else 0):
        fits &= 0 <= firsts[i] < count and 0 <= seconds[i] < count
    if not fits:
        raise LbjError("A stored problem is inconsistent.")


def components(Py_ssize_t count, const int32_t[::1] firsts, const int32_t[::1] seconds, const uint8_t[::1] kept=None):
    """Each node's component, over the edges that are `kept`. They are numbered from 0, in the order of their first nodes."""
    found = np.arange(count + 1, dtype=np.int32)
    cdef int32_t[::1] parents = found
    cdef int32_t one, other, number = 0
    cdef Py_ssize_t i
    for i in range(firsts.shape[0]):
        if kept is None or kept[i]:
            one, other = root_of(&parents[0], firsts[i]), root_of(&parents[0], seconds[i])
            parents[max(one, other)] = min(one, other)
    # A node's parent is never later than itself, and so has its number already.
    for i in range(count):
        number += parents[i] == i
        parents[i] = number - 1 if parents[i] == i else parents[parents[i]]
    return found[:count]


@cython.final
cdef class Adjacency:
    def __init__(self, Py_ssize_t count, const int32_t[::1] firsts, const int32_t[::1] seconds,
                 const uint8_t[::1] kept=None, bint is_directed=False):
        """If it `is_directed`, an edge is listed only under its first node."""
        cdef Py_ssize_t i, at
        self.count, self.starts = count, np.zeros(count + 2, np.int32)
        for i in range(firsts.shape[0]):
            if kept is None or kept[i]:
                self.starts[firsts[i] + 2] += 1
                if not is_directed:
                    self.starts[seconds[i] + 2] += 1
        for i in range(count + 1):
            self.starts[i + 1] += self.starts[i]
        self.neighbours, self.edges = np.empty((2, self.starts[count + 1] + 1), np.int32)
        for i in range(firsts.shape[0]):
            if kept is None or kept[i]:
                at = self.starts[firsts[i] + 1]
                self.neighbours[at], self.edges[at], self.starts[firsts[i] + 1] = seconds[i], <int32_t> i, <int32_t> at + 1
                if not is_directed:
                    at = self.starts[seconds[i] + 1]
                    self.neighbours[at], self.edges[at], self.starts[seconds[i] + 1] = firsts[i], <int32_t> i, <int32_t> at + 1

    def reached(self, int32_t source):
        """A flag for each node."""
        found = np.zeros(self.count, bool)
        cdef uint8_t[::1] flags = found
        cdef int32_t[::1] queue = np.empty(self.count, np.int32)
        cdef Py_ssize_t at, done = 0, size = 1
        queue[0], flags[source] = source, True
        while done < size:
            for at in range(self.starts[queue[done]], self.starts[queue[done] + 1]):
                if not flags[self.neighbours[at]]:
                    queue[size], flags[self.neighbours[at]] = self.neighbours[at], True
                    size += 1
            done += 1
        return found

    def lists(self):
        """For each node, its neighbours, each with its edge."""
        return [[(self.neighbours[at], self.edges[at]) for at in range(self.starts[node], self.starts[node + 1])]
                for node in range(self.count)]


@cython.final
cdef class Heap:
    def __dealloc__(self):
        PyMem_Free(self.items)

    cdef int push(self, double distance, int32_t node) except -1:
        cdef Py_ssize_t at = self.size
        reserve(&self.items, &self.room, at + 1, sizeof(Waiting))
        while at and self.items[(at - 1) // 2].distance > distance:
            self.items[at] = self.items[(at - 1) // 2]
            at = (at - 1) // 2
        self.items[at] = Waiting(distance, node)
        self.size += 1
        return 0

    cdef Waiting pop(self) noexcept:
        cdef Waiting first = self.items[0], last = self.items[self.size - 1]
        cdef Py_ssize_t child, at = 0
        self.size -= 1
        while (child := 2 * at + 1) < self.size:
            child += child + 1 < self.size and self.items[child + 1].distance < self.items[child].distance
            if self.items[child].distance >= last.distance:
                break
            self.items[at], at = self.items[child], child
        self.items[at] = last
        return first


def path_cuts(Py_ssize_t count, const int32_t[::1] firsts, const int32_t[::1] seconds, point, const uint8_t[::1] is_target):
    """The pieces of rows for "if all the edges of a path are chosen, so is the target that joins its ends".

    An edge's length is 1 less its share in the point. The row is broken if the path is shorter than its target.
    """
    cdef const double[::1] shares = point
    is_used = point > TOLERANCE
    owners = components(count, firsts, seconds, is_used)
    cdef Adjacency graph = Adjacency(count, firsts, seconds, is_used)
    cdef Adjacency targets = Adjacency(
        count, firsts, seconds, (point < 1 - TOLERANCE) & is_target & (owners[firsts] == owners[seconds]), True)
    cdef double[::1] distances = np.full(count, INFINITY)
    cdef int32_t[::1] arrivals = np.empty(count, np.int32), touched = np.empty(count, np.int32)
    cdef uint8_t[::1] is_wanted = np.zeros(count, np.uint8)
    cdef Heap heap = Heap()
    cdef Waiting nearest
    cdef Py_ssize_t source, at, size, wanted
    cdef int32_t node, edge
    cdef double distance, longest
    cdef uint64_t state = 0
    bounds, candidates = array("i", [0]), array("i")
    for source in range(count):
        PyErr_CheckSignals()
        longest, wanted = 0, 0
        for at in range(targets.starts[source], targets.starts[source + 1]):
            longest, wanted = max(longest, 1 - shares[targets.edges[at]]), wanted + (not is_wanted[targets.neighbours[at]])
            is_wanted[targets.neighbours[at]] = True
        distances[source], touched[0], size, heap.size = 0, <int32_t> source, 1, 0
        heap.push(0, <int32_t> source)
        while heap.size and wanted:
            nearest = heap.pop()
            if nearest.distance > distances[nearest.node]:
                continue
            wanted -= is_wanted[nearest.node]
            for at in range(graph.starts[nearest.node], graph.starts[nearest.node + 1]):
                node = graph.neighbours[at]
                if distances[node] <= nearest.distance:
                    continue
                # Ties are broken at random, so that the paths of different targets share few edges.
                distance = nearest.distance + max(1 - shares[graph.edges[at]], 0.0) + STEP * (1 + uniform(&state) / 2)
                if distance < min(distances[node], longest):
                    if distances[node] == INFINITY:
                        touched[size], size = node, size + 1
                    distances[node], arrivals[node] = distance, graph.edges[at]
                    heap.push(distance, node)
        for at in range(targets.starts[source], targets.starts[source + 1]):
            node, edge = targets.neighbours[at], targets.edges[at]
            is_wanted[node] = False
            if distances[node] < 1 - shares[edge] - 2 * TOLERANCE:
                candidates.append(edge)
                while node != source:
                    candidates.append(arrivals[node])
                    node = firsts[arrivals[node]] + seconds[arrivals[node]] - node
                bounds.append(len(candidates))
        for at in range(size):
            distances[touched[at]] = INFINITY
    bounds, signs = np.array(bounds, np.int32), np.full(len(candidates), -1, np.int32)
    signs[bounds[:len(bounds) - 1]] = 1
    return bounds, np.array(candidates, np.int32), signs, 2 - np.diff(bounds)

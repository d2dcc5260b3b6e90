"""Moving a graph's nodes between clusters: to the best one, or at random. An edge within a cluster adds its gain."""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from lbj._global_constraints.graphs cimport Adjacency, place_among, uniform

cdef enum:
    MOST_SWEEPS = 100


cdef class Partition:
    cdef Adjacency graph
    # Each entry's gain. For each cluster that is next to the moving nodes, what they would gain in it.
    cdef double[::1] gains, totals
    # Each node's cluster, and each cluster's size. The clusters that are empty, and those that are next to the moving nodes.
    cdef int32_t[::1] owners, sizes, empty, near
    cdef Py_ssize_t empty_count, near_count
    # A node is moving, or a cluster is near, if it has the present stamp.
    cdef int64_t[::1] node_stamps, cluster_stamps
    cdef int64_t stamp

    def __init__(self, Adjacency graph not None, gains, owners):
        """It changes `owners`, whose numbers are less than the count of nodes."""
        self.graph, self.owners, self.gains = graph, owners, gains[graph.edges[:graph.starts[graph.count]]]
        sizes = np.bincount(owners, minlength=graph.count + 1)
        self.sizes, self.empty_count = sizes.astype(np.int32), (sizes == 0).sum()
        self.empty = np.argsort(sizes, kind="stable").astype(np.int32)
        self.totals, self.near = np.zeros(graph.count + 1), np.zeros(graph.count + 1, np.int32)
        self.node_stamps, self.cluster_stamps = np.zeros((2, graph.count + 1), np.int64)

    cdef void weigh(self, const int32_t* nodes, Py_ssize_t count) noexcept:
        """Find what these nodes of one cluster would gain, together, in each cluster that they touch."""
        cdef Py_ssize_t i, at
        cdef int32_t other, cluster
        self.stamp, self.near_count = self.stamp + 1, 0
        for i in range(count):
            self.node_stamps[nodes[i]] = self.stamp
        for i in range(count):
            for at in range(self.graph.starts[nodes[i]], self.graph.starts[nodes[i] + 1]):
                other = self.graph.neighbours[at]
                if self.node_stamps[other] != self.stamp:
                    cluster = self.owners[other]
                    if self.cluster_stamps[cluster] != self.stamp:
                        self.cluster_stamps[cluster], self.totals[cluster], self.near[self.near_count] = self.stamp, 0, cluster
                        self.near_count += 1
                    self.totals[cluster] += self.gains[at]

    cdef void move(self, const int32_t* nodes, Py_ssize_t count, int32_t target) noexcept:
        """A `target` of -1 is a new cluster."""
        cdef int32_t source = self.owners[nodes[0]]
        cdef Py_ssize_t i
        self.sizes[source] -= count
        if not self.sizes[source]:
            self.empty[self.empty_count], self.empty_count = source, self.empty_count + 1
        if target < 0:
            self.empty_count -= 1
            target = self.empty[self.empty_count]
        self.sizes[target] += count
        for i in range(count):
            self.owners[nodes[i]] = target


def move_nodes(Adjacency graph not None, gains, owners):
    """Move each node to its best cluster, until none would gain or the sweeps run out. Returns whether any moved."""
    cdef Partition partition = Partition(graph, gains, owners)
    cdef Py_ssize_t i, _, moves = 0, before
    cdef int32_t node, own, best
    cdef double now, most
    for _ in range(MOST_SWEEPS):
        before = moves
        for node in range(graph.count):
            partition.weigh(&node, 1)
            own, best, most = partition.owners[node], -1, 0
            now = partition.totals[own] if partition.cluster_stamps[own] == partition.stamp else 0
            for i in range(partition.near_count):
                if partition.totals[partition.near[i]] > most:
                    best, most = partition.near[i], partition.totals[partition.near[i]]
            if most - now > 1e-12 * fabs(most):
                partition.move(&node, 1, best)
                moves += 1
        if moves == before:
            break
        PyErr_CheckSignals()
    return moves > 0


@cython.final
cdef class Gibbs(Partition):
    """Each cluster stays connected, so that the partitions and the choices of edges are one to one."""

    cdef int32_t[::1] members, bounds, queue
    cdef double[::1] running
    cdef uint64_t state

    def __init__(self, Adjacency graph not None, gains, owners, groups, uint64_t seed):
        """Each of the `groups` is connected, and is moved whenever it is all in one cluster."""
        super().__init__(graph, gains, owners)
        self.members, self.bounds = np.concatenate(groups).astype(np.int32), np.cumsum([0, *map(len, groups)], dtype=np.int32)
        self.queue, self.running, self.state = np.empty(graph.count, np.int32), np.empty(graph.count + 1), seed

    cdef bint leaves_connected(self, const int32_t* nodes, Py_ssize_t count) noexcept:
        """Whether the rest of their cluster is connected without them. They must just have been weighed."""
        cdef int32_t other, cluster = self.owners[nodes[0]]
        cdef Py_ssize_t i, at, done = 0, size = 0, wanted = self.sizes[cluster] - count
        for i in range(count if wanted else 0):
            for at in range(self.graph.starts[nodes[i]], self.graph.starts[nodes[i] + 1]):
                other = self.graph.neighbours[at]
                if not size and self.owners[other] == cluster and self.node_stamps[other] != self.stamp:
                    self.queue[0], self.node_stamps[other], size = other, self.stamp, 1
        while done < size < wanted:
            for at in range(self.graph.starts[self.queue[done]], self.graph.starts[self.queue[done] + 1]):
                other = self.graph.neighbours[at]
                if self.owners[other] == cluster and self.node_stamps[other] != self.stamp:
                    self.queue[size], self.node_stamps[other], size = other, self.stamp, size + 1
            done += 1
        return size == wanted

    cdef void draw(self, const int32_t* nodes, Py_ssize_t count) noexcept:
        cdef int32_t target, own = self.owners[nodes[0]]
        cdef Py_ssize_t i
        cdef double most = 0, total = 0, lead
        for i in range(count):
            if self.owners[nodes[i]] != own:
                return
        self.weigh(nodes, count)
        for i in range(self.near_count):
            most = max(most, self.totals[self.near[i]])
        for i in range(self.near_count):
            lead = self.totals[self.near[i]] - most
            self.running[i] = total = total + (exp(lead) if lead > -40 else 0)
        i = place_among(&self.running[0], 0, self.near_count, uniform(&self.state) * (total + exp(-most)))
        target = self.near[i] if i < self.near_count else -1
        if target != own and self.leaves_connected(nodes, count):
            self.move(nodes, count, target)

    def sweep(self):
        """Each node's cluster, after a draw for each group."""
        cdef Py_ssize_t group
        for group in range(self.bounds.shape[0] - 1):
            PyErr_CheckSignals()
            self.draw(&self.members[self.bounds[group]], self.bounds[group + 1] - self.bounds[group])
        return np.asarray(self.owners)

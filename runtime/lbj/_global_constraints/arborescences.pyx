"""The best tree from the node 0, the sum over all such trees, and a random one. An arc with a gain of minus infinity is absent."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, log, log1p
from libc.stdint cimport int32_t, uint8_t, uint64_t

from lbj._global_constraints.graphs cimport Adjacency, place_among, uniform

cdef enum:
    NONE = -1
    # Wilson's walks give up after so many steps for each node.
    PATIENCE = 400

# A term that is smaller than another by this much, in logarithms, adds nothing to a double.
cdef double NEGLIGIBLE = -37


cdef inline int32_t top_of(int32_t* tops, int32_t node) noexcept:
    while tops[node] != node:
        tops[node] = tops[tops[node]]
        node = tops[node]
    return node


def best_arcs(Py_ssize_t count, const int32_t[::1] firsts, const int32_t[::1] seconds, const double[::1] gains, bint avoids_root):
    """The arc into each node but the root, or None if there is no tree. If it `avoids_root`, as few leave that as can.

    This is Chu, Liu and Edmonds's algorithm. It follows best arcs backwards, and makes each cycle that it meets a new node.
    """
    cdef Py_ssize_t total = 2 * count, arcs = firsts.shape[0], start
    cdef int32_t[::1] store = np.full(7 * total + arcs, NONE, np.int32)
    cdef double[::1] left = np.array(gains)
    # For each node: the cycle that it is in; the outermost such; its best arc; and the first in the list of its arcs.
    cdef int32_t* cycles = &store[0]
    cdef int32_t* tops = cycles + total
    cdef int32_t* best = tops + total
    cdef int32_t* heads = best + total
    # The walk that passed it; and while a cycle is made, the best arc from it so far, and for which cycle that was.
    cdef int32_t* walks = heads + total
    cdef int32_t* rivals = walks + total
    cdef int32_t* rivals_for = rivals + total
    cdef int32_t* following = rivals_for + total
    cdef int32_t node, member, arc, after, source, made = <int32_t> count
    cdef double base
    for node in range(total):
        tops[node] = node
    for arc in range(arcs - 1, -1, -1):
        if gains[arc] > -INFINITY:
            following[arc], heads[seconds[arc]] = heads[seconds[arc]], arc
    walks[0] = 0
    for start in range(1, count):
        node = top_of(tops, <int32_t> start)
        while walks[node] == NONE:
            walks[node], arc = <int32_t> start, heads[node]
            while arc != NONE:
                source = top_of(tops, firsts[arc])
                if source != node:
                    after = best[node]
                    if after == NONE or (
                            source != 0 if avoids_root and (source == 0) != (firsts[after] == 0) else left[arc] > left[after]):
                        best[node] = arc
                arc = following[arc]
            if best[node] == NONE:
                return None
            node = top_of(tops, firsts[best[node]])
            if walks[node] != start:
                continue
            member = node
            while cycles[member] == NONE:
                cycles[member] = made
                member = top_of(tops, firsts[best[member]])
            while tops[member] == member:
                source = top_of(tops, firsts[best[member]])
                arc, base = heads[member], left[best[member]]
                # An arc into the cycle is worth what it adds to the arc that it replaces.
                while arc != NONE:
                    after, left[arc] = following[arc], left[arc] - base
                    node = top_of(tops, firsts[arc])
                    if node != made and cycles[node] != made and (rivals_for[node] != made or left[arc] > left[rivals[node]]):
                        rivals[node], rivals_for[node] = arc, made
                        following[arc], heads[made] = heads[made], arc
                    arc = after
                tops[member] = made
                if source == made:
                    break
                member = source
            node, made = made, made + 1
    # The arc into a cycle replaces the best arcs of all the nodes between its own second and that cycle.
    found = np.empty(count - 1, np.int32)
    cdef int32_t[::1] chosen = found
    for node in range(made - 1, 0, -1):
        if (arc := best[node]) != NONE:
            chosen[seconds[arc] - 1] = arc
            member = seconds[arc]
            while member != node:
                best[member], member = NONE, cycles[member]
    return found


cdef inline double log_add(double one, double other) noexcept:
    cdef double most = max(one, other), least = min(one, other)
    return most + log1p(exp(least - most)) if least - most > NEGLIGIBLE else most


def sum_over_trees(Py_ssize_t count, const int32_t[::1] firsts, const int32_t[::1] seconds, const double[::1] gains, double most):
    """The logarithm of the sum, each arc's probability, and how many additions that took. It stops once those pass `most`.

    The sum is the determinant of the Laplacian. Each node in turn is eliminated, and the paths through it become arcs. That
    only ever adds, and in logarithms, so it is exact for any gains, where an inverse would cancel to nothing.
    """
    cdef double[:, ::1] weights = np.full((count, count), -INFINITY), shares = np.zeros((count, count))
    cdef double[::1] pivots = np.zeros(count)
    found = np.zeros(firsts.shape[0])
    cdef double[::1] marginals = found
    cdef Py_ssize_t i, j, k, arc
    cdef double through, flow, own, passed, total = 0, additions = 0
    for arc in range(firsts.shape[0]):
        weights[firsts[arc], seconds[arc]] = log_add(weights[firsts[arc], seconds[arc]], gains[arc])
    for k in range(count - 1, 0, -1):
        pivots[k] = -INFINITY
        for i in range(k):
            pivots[k] = log_add(pivots[k], weights[i, k])
        total += pivots[k]
        if total == -INFINITY or additions > most:
            return -INFINITY, found, additions
        for i in range(k):
            if (through := weights[i, k] - pivots[k]) > -INFINITY:
                additions += k
                for j in range(1, k):
                    weights[i, j] = log_add(weights[i, j], through + weights[k, j])
        PyErr_CheckSignals()
    # The way back gives the derivatives. An arc's share is its probability among the nodes that were left when it was used.
    for k in range(1, count):
        PyErr_CheckSignals()
        passed = 0
        for i in range(k):
            if (through := weights[i, k] - pivots[k]) > -INFINITY:
                own = 0
                for j in range(1, k):
                    if j != i and (flow := through + weights[k, j] - weights[i, j]) > NEGLIGIBLE:
                        flow = shares[i, j] * exp(flow)
                        own, shares[k, j] = own + flow, shares[k, j] + flow
                shares[i, k], passed = own, passed + own
        for i in range(k):
            shares[i, k] += (1 - passed) * exp(weights[i, k] - pivots[k])
    for arc in range(firsts.shape[0]):
        if gains[arc] > -INFINITY:
            own = shares[firsts[arc], seconds[arc]] * exp(gains[arc] - weights[firsts[arc], seconds[arc]])
            marginals[arc] = min(max(own, 0.0), 1.0)
    return total, found, additions


def random_arcs(Adjacency by_second not None, const double[::1] gains, uint64_t seed):
    """The arc into each node but the root. None if the walks take too long, which has no bearing on the tree (Wilson, 1996)."""
    cdef Py_ssize_t count = by_second.count, start, node, at, steps = PATIENCE * count
    cdef double[::1] totals = np.empty(by_second.edges.shape[0])
    cdef int32_t[::1] entries = np.zeros(count, np.int32)
    cdef uint8_t[::1] is_in_tree = np.zeros(count, np.uint8)
    cdef double most, total
    for node in range(1, count):
        most, total = -INFINITY, 0
        for at in range(by_second.starts[node], by_second.starts[node + 1]):
            most = max(most, gains[by_second.edges[at]])
        for at in range(by_second.starts[node], by_second.starts[node + 1]):
            totals[at] = total = total + exp(gains[by_second.edges[at]] - most)
    is_in_tree[0] = True
    for start in range(1, count):
        node = start
        while not is_in_tree[node]:
            at, steps = by_second.starts[node + 1] - 1, steps - 1
            if steps < 0:
                return None
            entries[node] = <int32_t> place_among(&totals[0], by_second.starts[node], at, uniform(&seed) * totals[at])
            node = by_second.neighbours[entries[node]]
        node = start
        while not is_in_tree[node]:
            is_in_tree[node], node = True, by_second.neighbours[entries[node]]
    return np.asarray(by_second.edges)[entries[1:]]

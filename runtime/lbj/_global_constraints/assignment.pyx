"""The best matching of a sparse bipartite graph, and a Markov chain over its matchings.

The graph lists each edge under its row, and its other end is a column. A row may stay alone, at a gain of 0, unless it is
`required`. SciPy's assignments would need a dummy column for each row, and give no prices, which the chain starts from.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, uint8_t, uint64_t

from lbj._global_constraints.graphs cimport Adjacency, Heap, Waiting, place_among, uniform

cdef enum:
    NONE = -1
    SCALINGS = 40
    LONGEST_WORM = 4096


def assign(Adjacency graph not None, const double[::1] gains, const uint8_t[::1] required):
    """Each row's edge or -1, and each column's price. None if the required rows cannot all be matched.

    Each row in turn takes the shortest augmenting path, by Dijkstra's algorithm. Prices keep the lengths from being negative.
    """
    cdef Py_ssize_t count = graph.count, source, at, size, i
    edges, prices_found = np.full(count + 1, NONE, np.int32), np.zeros(count + 1)
    cdef double[::1] prices = prices_found, distances = np.full(count + 1, INFINITY), own = np.empty(graph.edges.shape[0])
    # Each row's entry, and each column's row. Then the entry and the row by which the search reached each column.
    cdef int32_t[::1] entries = edges, rows = np.full(count + 1, NONE, np.int32)
    cdef int32_t[::1] by_entry, by_row, touched
    by_entry, by_row, touched = np.empty((3, count + 1), np.int32)
    cdef const int32_t* columns = &graph.neighbours[0]
    cdef double* reached = &distances[0]
    cdef Heap heap = Heap()
    cdef Waiting nearest
    cdef int32_t row, column, last_row, last_entry, entry
    cdef double start, distance, shortest
    for at in range(graph.starts[count]):
        own[at] = gains[graph.edges[at]]
    for source in range(count):
        row, start, shortest, size, heap.size = <int32_t> source, 0, INFINITY, 0, 0
        last_row, last_entry, nearest = NONE, NONE, Waiting(-INFINITY, NONE)
        while True:
            # A path ends at a free column, or at a row that is left alone.
            if not required[row] and start < shortest:
                shortest, last_row, last_entry = start, row, NONE
            for at in range(graph.starts[row], graph.starts[row + 1]):
                column = columns[at]
                distance = start + (prices[column] - own[at])
                # Rounding must not bring back a column that has been passed.
                if distance < min(shortest, reached[column]) and reached[column] > nearest.distance:
                    if rows[column] == NONE:
                        shortest, last_row, last_entry = distance, row, <int32_t> at
                        continue
                    if reached[column] == INFINITY:
                        touched[size], size = column, size + 1
                    reached[column], by_entry[column], by_row[column] = max(distance, nearest.distance), <int32_t> at, row
                    heap.push(reached[column], column)
            while heap.size and heap.items[0].distance > reached[heap.items[0].node]:
                heap.pop()
            if not heap.size or heap.items[0].distance >= shortest:
                break
            nearest = heap.pop()
            row = rows[nearest.node]
            start = nearest.distance + (own[entries[row]] - prices[nearest.node])
        if last_row == NONE:
            return None
        for i in range(size):
            prices[touched[i]] += max(shortest - reached[touched[i]], 0.0)
            reached[touched[i]] = INFINITY
        while True:
            entry, entries[last_row] = entries[last_row], last_entry
            if last_entry != NONE:
                rows[columns[last_entry]] = last_row
            if last_row == source:
                break
            last_row, last_entry = by_row[columns[entry]], by_entry[columns[entry]]
        PyErr_CheckSignals()
    for i in range(count):
        entries[i] = NONE if entries[i] == NONE else graph.edges[entries[i]]
    return edges[:count], prices_found[:count]


@cython.final
cdef class Worm:
    """A row lets go of its column and draws another. If that has a row, that one draws next, until a free column is drawn.

    The draws follow weights that Sinkhorn's method has balanced. So a cycle of any length is tried about as often as it is
    right, however large the gains are. Metropolis's rule then needs only the weights of the column freed and the one taken.
    """

    cdef Adjacency graph
    cdef const double[::1] gains
    cdef const uint8_t[::1] required
    # For each entry: its probability in its row, and their running total. For each row: that of staying alone.
    cdef double[::1] shares, totals, alone
    # The logarithm of each column's weight when it is free.
    cdef double[::1] slack
    # Each row's entry, and each column's row. The rows that have entries. What a worm has changed.
    cdef int32_t[::1] entries, rows, active, moved, before
    cdef Py_ssize_t worms
    cdef uint64_t state

    def __init__(self, Adjacency graph not None, gains, required, prices, const int32_t[::1] start, uint64_t seed):
        """`prices` are those of the best matching, and `start` has each row's edge."""
        cdef Py_ssize_t row, at
        self.graph, self.gains, self.required, self.state = graph, gains, required, seed
        self.shares, self.totals = np.zeros((2, graph.edges.shape[0]))
        self.alone, self.slack = np.zeros(graph.count), -prices
        self.entries, self.rows = np.full((2, graph.count), NONE, np.int32)
        self.moved, self.before = np.empty((2, LONGEST_WORM), np.int32)
        self.active = np.flatnonzero(np.diff(graph.starts[:graph.count + 1])).astype(np.int32)
        for row in range(graph.count):
            for at in range(graph.starts[row], graph.starts[row + 1]):
                if graph.edges[at] == start[row]:
                    self.entries[row], self.rows[graph.neighbours[at]] = <int32_t> at, <int32_t> row
        self.balance()
        # A sweep has a fixed number of worms. To stop after so many steps would favour the states that long worms end in.
        steps = sum([self.crawl() for _ in range(min(self.active.shape[0], 1000))])
        self.worms = 2 * self.active.shape[0] * min(self.active.shape[0], 1000) // max(steps, 1) + 1

    cdef void balance(self) noexcept:
        cdef Adjacency graph = self.graph
        cdef Py_ssize_t i, row, at, _
        cdef double most, total
        cdef double[::1] loads, scales, free
        for i in range(self.active.shape[0]):
            row = self.active[i]
            most = -INFINITY if self.required[row] else 0
            for at in range(graph.starts[row], graph.starts[row + 1]):
                self.shares[at] = self.gains[graph.edges[at]] + self.slack[graph.neighbours[at]]
                most = max(most, self.shares[at])
            for at in range(graph.starts[row], graph.starts[row + 1]):
                self.shares[at] = exp(self.shares[at] - most)
            self.alone[row] = 0 if self.required[row] else exp(-most)
        loads, scales, free = np.ones(graph.count), np.ones(graph.count), np.exp(self.slack)
        for _ in range(SCALINGS):
            for i in range(graph.count):
                scales[i] = 1 / max(loads[i], 1e-6)
                self.slack[i], free[i] = self.slack[i] + log(scales[i]), free[i] * scales[i]
                loads[i] = free[i]
            for i in range(self.active.shape[0]):
                row = self.active[i]
                total = self.alone[row]
                for at in range(graph.starts[row], graph.starts[row + 1]):
                    self.shares[at] *= scales[graph.neighbours[at]]
                    total += self.shares[at]
                self.alone[row], most = self.alone[row] / total, 0
                for at in range(graph.starts[row], graph.starts[row + 1]):
                    self.shares[at] /= total
                    loads[graph.neighbours[at]] += self.shares[at]
                    self.totals[at] = most = most + self.shares[at]

    cdef Py_ssize_t crawl(self) noexcept:
        """One worm. Returns its number of steps."""
        cdef Adjacency graph = self.graph
        cdef int32_t row = self.active[<Py_ssize_t> (uniform(&self.state) * self.active.shape[0])], entry = self.entries[row]
        cdef double change = 0, drawn
        cdef Py_ssize_t i, steps = 0, last
        if entry != NONE:
            self.rows[graph.neighbours[entry]], change = NONE, self.slack[graph.neighbours[entry]]
        while row != NONE and steps < LONGEST_WORM:
            self.moved[steps], self.before[steps], last = row, self.entries[row], graph.starts[row + 1] - 1
            steps, drawn = steps + 1, uniform(&self.state) * (self.totals[last] + self.alone[row])
            if drawn >= self.totals[last] and self.alone[row]:
                self.entries[row], row = NONE, NONE
                break
            entry = self.entries[row] = <int32_t> place_among(&self.totals[0], graph.starts[row], last, drawn)
            self.rows[graph.neighbours[entry]], row = row, self.rows[graph.neighbours[entry]]
            change -= self.slack[graph.neighbours[entry]] if row == NONE else 0
        if row == NONE and (change >= 0 or uniform(&self.state) < exp(change)):
            return steps
        for i in range(steps - 1, -1, -1):
            row, entry = self.moved[i], self.entries[self.moved[i]]
            if entry != NONE:
                self.rows[graph.neighbours[entry]] = NONE
            self.entries[row] = self.before[i]
        for i in range(steps):
            if (entry := self.entries[self.moved[i]]) != NONE:
                self.rows[graph.neighbours[entry]] = self.moved[i]
        if steps == LONGEST_WORM:
            self.mend_columns()
        return steps

    cdef void mend_columns(self) noexcept:
        """A worm that was cut short has taken the column of a row that it did not move."""
        cdef Py_ssize_t i
        for i in range(self.active.shape[0]):
            if self.entries[self.active[i]] != NONE:
                self.rows[self.graph.neighbours[self.entries[self.active[i]]]] = self.active[i]

    def sweep(self):
        """The edge, or -1, of each row that has any edges, after about two draws for each."""
        cdef Py_ssize_t i
        for i in range(self.worms if self.active.shape[0] else 0):
            self.crawl()
        found = np.full(self.active.shape[0], NONE, np.int32)
        cdef int32_t[::1] edges = found
        for i in range(self.active.shape[0]):
            if self.entries[self.active[i]] != NONE:
                edges[i] = self.graph.edges[self.entries[self.active[i]]]
        return found

    def chances(self):
        """Each edge's probability, given the edges of all the other rows."""
        cdef Adjacency graph = self.graph
        found = np.zeros(self.gains.shape[0])
        cdef double[::1] chances = found
        cdef Py_ssize_t i, row, at, size
        cdef double most, total
        cdef int32_t[::1] open_edges = np.empty(graph.edges.shape[0], np.int32)
        for i in range(self.active.shape[0]):
            row, size = self.active[i], 0
            for at in range(graph.starts[row], graph.starts[row + 1]):
                open_edges[size] = graph.edges[at]
                size += (self.rows[graph.neighbours[at]] == NONE) | (self.rows[graph.neighbours[at]] == row)
            most = -INFINITY if self.required[row] else 0
            for at in range(size):
                most = max(most, self.gains[open_edges[at]])
            total = 0 if self.required[row] else exp(-most)
            for at in range(size):
                chances[open_edges[at]] = exp(self.gains[open_edges[at]] - most)
                total += chances[open_edges[at]]
            for at in range(size):
                chances[open_edges[at]] /= total
        return found

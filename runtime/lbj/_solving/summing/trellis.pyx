"""Sum-product for any problem: over the paths through a trellis, which has a layer for each choice.

A state is all that later steps need to know: the counters of the wide rules, and the values that tables have still to
read. An edge gives the step's choice a value. Only the states that can be reached are made.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from lbj._logic.formulas cimport Choice
from lbj._memory cimport reserve
from lbj._solving.counters cimport Counters
from lbj._solving.elimination.graph cimport Graph, Term
from lbj._solving.summing.base cimport Summing, log_sum

from lbj._solving import patience

cdef enum:
    EDGES_BETWEEN_PAUSES = 1 << 16
    # A step of the limit is an edge with about this many numbers to copy or to work out.
    NUMBERS_IN_A_STEP = 16


cdef struct Edge:
    int32_t source, target, value
    double cost
    double score


class TooLarge(Exception):
    pass


@cython.final
cdef class Trellis(Summing):
    cdef const int32_t[::1] sequence, measured
    cdef Counters counters
    cdef list meters
    # For each step: the terms that it completes, and where its states, its edges and its edges' cells start.
    cdef list terms
    cdef int64_t[::1] state_starts, edge_starts, cell_starts
    cdef Edge* edges
    cdef int32_t* cells
    cdef double* misses
    cdef Py_ssize_t edge_count, cell_count, edge_room, cell_room, miss_room
    # For each state: the logarithm of the sum over the paths to it, and its probability.
    cdef double[::1] before, after
    # While it is being made: the states of this layer and of the next, and a hash table of the latter.
    cdef double* layer
    cdef double* following
    cdef int32_t* table
    cdef Py_ssize_t width, following_count, layer_room, following_room, table_room, table_size

    def __init__(self, Graph graph not None, sequence, measured, meters, int64_t limit, thin=None):
        """Raises TooLarge past `limit` steps.

        For each penalty that is `measured`, by one of its rules' indexes, `meters` has the wide rules with a weight of 1 for
        its own and 0 for the others. Its weight may then change. `thin` takes a layer's logarithms, and gives what to add to
        each: minus infinity drops the state.
        """
        super().__init__(graph)
        wide = graph.rules.only(graph.wide)
        fixed = type(wide)([(literal, 0 if any([each[i][1] for each in meters]) else weight) for i, (literal, weight) in enumerate(wide)])
        self.sequence, self.measured = sequence, np.array(measured, np.int32)
        self.counters = Counters(graph.formulas, fixed, sequence, as_written=True)
        self.meters = [Counters(graph.formulas, each, sequence, as_written=True) for each in meters]
        self.state_starts, self.edge_starts, self.cell_starts = np.zeros((3, len(sequence) + 2), np.int64)
        self.graph.fill_tables(&self.tables[0])
        self.make(limit, thin)
        self.before, self.after = np.empty((2, self.state_starts[len(sequence) + 1]))

    def __dealloc__(self):
        PyMem_Free(self.edges)
        PyMem_Free(self.cells)
        PyMem_Free(self.misses)
        PyMem_Free(self.layer)
        PyMem_Free(self.following)
        PyMem_Free(self.table)

    cdef int make(self, int64_t limit, object thin) except -1:
        cdef Py_ssize_t step, count = self.sequence.shape[0], size = 1
        cdef int32_t[::1] values = np.zeros(count + 1, np.int32)
        cdef double[::1] sums = np.zeros(1)
        steps, scopes = {choice: step for step, choice in enumerate(np.asarray(self.sequence).tolist())}, self.graph.all_scopes()
        last_reads, live, self.terms = dict(steps), [], [[] for _ in range(count)]
        for term, scope in enumerate(scopes):
            step = max([steps[choice] for choice in scope])
            self.terms[step].append(term)
            last_reads.update({choice: step for choice in scope if last_reads[choice] < step})
        self.width, self.state_starts[1] = self.counters.width, 1
        reserve(&self.layer, &self.layer_room, self.width + 1, sizeof(double))
        memset(self.layer, 0, self.width * sizeof(double))
        for step in range(count):
            self.terms[step] = np.array(self.terms[step], np.int32)
            kept = [choice for choice in (*live, self.sequence[step]) if last_reads[choice] > step]
            limit = self.add_layer(step, size, np.array(live, np.int32), np.array(kept, np.int32), &values[0], limit)
            live, size = kept, self.following_count
            self.edge_starts[step + 1], self.cell_starts[step + 1] = self.edge_count, self.cell_count
            if thin is not None:
                sums = self.thinned(step, sums, thin)
                size = sums.shape[0]
            self.state_starts[step + 2] = self.state_starts[step + 1] + size
            self.layer, self.following, self.layer_room, self.following_room = (
                self.following, self.layer, self.following_room, self.layer_room)
        return 0

    cdef int64_t add_layer(self, Py_ssize_t step, Py_ssize_t size, const int32_t[::1] live, const int32_t[::1] kept,
                           int32_t* values, int64_t limit) except -1:
        """Returns what is left of the limit."""
        cdef Py_ssize_t source, i, j, counted = self.counters.width, old_width = self.width, meters = len(self.meters)
        cdef int32_t value, choice = self.sequence[step]
        cdef const int32_t[::1] terms = self.terms[step]
        cdef Term term
        cdef double* state
        cdef double cost
        self.width, self.following_count, self.table_size = counted + kept.shape[0], 0, 0
        i = self.width + terms.shape[0] + (1 + meters) * (self.counters.starts[step + 1] - self.counters.starts[step])
        limit -= size * self.graph.formulas.choices[choice].possible * (1 + i // NUMBERS_IN_A_STEP)
        if limit < 0:
            raise TooLarge
        for source in range(size):
            for i in range(live.shape[0]):
                values[live[i]] = <int32_t> self.layer[source * old_width + counted + i]
            for value in range(self.graph.formulas.choices[choice].size):
                if not self.graph.formulas.scores[self.graph.formulas.choices[choice].offset + value] > -INFINITY:
                    continue
                reserve(&self.following, &self.following_room, (self.following_count + 1) * self.width + 1, sizeof(double))
                reserve(&self.misses, &self.miss_room, (self.edge_count + 1) * meters, sizeof(double))
                reserve(&self.cells, &self.cell_room, self.cell_count + terms.shape[0], sizeof(int32_t))
                state, values[choice] = self.following + self.following_count * self.width, value
                for i in range(meters):
                    memcpy(state, self.layer + source * old_width, counted * sizeof(double))
                    self.misses[self.edge_count * meters + i] = (<Counters> self.meters[i]).step(step, value, state)
                memcpy(state, self.layer + source * old_width, counted * sizeof(double))
                cost = self.counters.step(step, value, state)
                for i in range(terms.shape[0]):
                    term, self.cells[self.cell_count + i] = self.graph.terms[terms[i]], 0
                    for j in range(term.start, term.start + term.arity):
                        self.cells[self.cell_count + i] *= self.graph.formulas.choices[self.graph.scopes[j]].size
                        self.cells[self.cell_count + i] += values[self.graph.scopes[j]]
                    if self.graph.table(terms[i], &self.tables[0])[self.cells[self.cell_count + i]] == -INFINITY:
                        cost = INFINITY
                if cost == INFINITY:
                    continue
                for i in range(kept.shape[0]):
                    state[counted + i] = values[kept[i]]
                reserve(&self.edges, &self.edge_room, self.edge_count + 1, sizeof(Edge))
                self.edges[self.edge_count] = Edge(<int32_t> source, self.number_of_newest(), value, cost, 0)
                self.edge_count, self.cell_count = self.edge_count + 1, self.cell_count + terms.shape[0]
                if not self.edge_count % EDGES_BETWEEN_PAUSES:
                    patience.is_past(INFINITY)
        return limit

    cdef int32_t* slot_of(self, Py_ssize_t number) noexcept:
        cdef const double* state = self.following + number * self.width
        cdef uint64_t word = 0, code = 0
        cdef Py_ssize_t i
        for i in range(self.width):
            memcpy(&word, state + i, sizeof(double))
            code = (code ^ word ^ word >> 32) * 0x9E3779B97F4A7C15ULL + 1
            code ^= code >> 29
        i = code & (self.table_size - 1)
        while self.table[i] and memcmp(self.following + (self.table[i] - 1) * self.width, state, self.width * sizeof(double)):
            i = (i + 1) & (self.table_size - 1)
        return self.table + i

    cdef int32_t number_of_newest(self) except -1:
        """Of the state that has been written after the next layer's others. It joins them unless it is there."""
        cdef Py_ssize_t number
        if 2 * self.following_count >= self.table_size:
            self.table_size = max(4 * self.table_size, 64)
            reserve(&self.table, &self.table_room, self.table_size, sizeof(int32_t))
            memset(self.table, 0, self.table_size * sizeof(int32_t))
            for number in range(self.following_count):
                self.slot_of(number)[0] = <int32_t> number + 1
        cdef int32_t* slot = self.slot_of(self.following_count)
        if not slot[0]:
            self.following_count += 1
            slot[0] = <int32_t> self.following_count
        return slot[0] - 1

    cdef double[::1] thinned(self, Py_ssize_t step, double[::1] sums, object thin):
        """Drop some states of the newest layer, with their edges. Returns the sums of those that are left."""
        cdef Py_ssize_t i, kept = self.edge_starts[step], terms = len(self.terms[step]), cells = self.cell_starts[step]
        reached = np.empty(self.following_count + 1)
        cdef double[::1] view = reached
        self.score_edges(step, NULL)
        self.advance(step, &sums[0] if sums.shape[0] else <double*> NULL, &view[0], self.following_count)
        reached = reached[:self.following_count]
        cdef double[::1] boosts = thin(reached)
        is_kept = np.asarray(boosts) > -INFINITY
        cdef int64_t[::1] numbers = np.cumsum(is_kept, dtype=np.int64) - 1
        for i in range(self.following_count):
            if boosts[i] > -INFINITY and numbers[i] != i:
                memcpy(self.following + numbers[i] * self.width, self.following + i * self.width, self.width * sizeof(double))
        for i in range(self.edge_starts[step], self.edge_count):
            if boosts[self.edges[i].target] > -INFINITY:
                self.edges[kept] = self.edges[i]
                self.edges[kept].cost -= boosts[self.edges[kept].target]
                self.edges[kept].target = <int32_t> numbers[self.edges[kept].target]
                if terms and kept != i:
                    memcpy(self.cells + cells, self.cells + cells + (i - kept) * terms, terms * sizeof(int32_t))
                kept, cells = kept + 1, cells + terms
        self.edge_starts[step + 1], self.cell_starts[step + 1] = self.edge_count, self.cell_count = kept, cells
        return (reached + boosts)[is_kept]

    cdef int score_edges(self, Py_ssize_t step, const int32_t* fixed) except -1:
        cdef Choice choice = self.graph.formulas.choices[self.sequence[step]]
        cdef const double* scores = self.graph.formulas.scores + choice.offset
        cdef const int32_t[::1] terms = self.terms[step]
        cdef const int32_t* cells = self.cells + self.cell_starts[step]
        cdef int32_t wanted = -1 if fixed == NULL else fixed[self.sequence[step]]
        cdef Py_ssize_t i, j, meters = self.measured.shape[0]
        cdef Edge* edge
        for i in range(self.edge_starts[step], self.edge_starts[step + 1]):
            edge = &self.edges[i]
            edge.score = scores[edge.value] - scores[choice.best] - edge.cost if wanted < 0 or wanted == edge.value else -INFINITY
            for j in range(terms.shape[0]):
                edge.score += self.graph.table(terms[j], &self.tables[0])[cells[j]]
            for j in range(meters):
                edge.score -= self.graph.rules.weights[self.measured[j]] * self.misses[i * meters + j]
            cells += terms.shape[0]
        return 0

    cdef int advance(self, Py_ssize_t step, const double* sums, double* reached, Py_ssize_t size) except -1:
        cdef Py_ssize_t i
        cdef const Edge* edge
        cdef double[::1] totals = np.zeros(size)
        for i in range(size):
            reached[i] = -INFINITY
        for i in range(self.edge_starts[step], self.edge_starts[step + 1]):
            edge = &self.edges[i]
            reached[edge.target] = max(reached[edge.target], sums[edge.source] + edge.score)
        for i in range(self.edge_starts[step], self.edge_starts[step + 1]):
            edge = &self.edges[i]
            if reached[edge.target] > -INFINITY:
                totals[edge.target] += exp(sums[edge.source] + edge.score - reached[edge.target])
        for i in range(size):
            reached[i] += log(totals[i]) if totals[i] else 0
        return 0

    cdef double forward(self, const int32_t* fixed) except? -1:
        cdef Py_ssize_t step, i, size
        cdef double* reached
        cdef double scale, total = 0
        if self.counters.is_impossible:
            return -INFINITY
        self.graph.fill_tables(&self.tables[0])
        self.before[0] = 0
        for step in range(self.sequence.shape[0]):
            size = self.state_starts[step + 2] - self.state_starts[step + 1]
            if not size:
                return -INFINITY
            reached = &self.before[self.state_starts[step + 1]]
            self.score_edges(step, fixed)
            self.advance(step, &self.before[self.state_starts[step]], reached, size)
            if (scale := log_sum(reached, size)) == -INFINITY:
                return scale
            # Each layer is brought to a sum of 1, so a long problem loses no precision.
            for i in range(size):
                reached[i] -= scale
            for i in range(self.edge_starts[step], self.edge_starts[step + 1]):
                self.edges[i].score -= scale
            total += scale
        return total

    cdef inline double share_of(self, Py_ssize_t step, const Edge* edge) noexcept:
        """The logarithm of the share of the paths to its target that come by this edge."""
        cdef double target = self.before[self.state_starts[step + 1] + edge.target]
        return self.before[self.state_starts[step] + edge.source] + edge.score - target if target > -INFINITY else target

    cdef int backward(self, double* marginals, double** beliefs, double* misses) except -1:
        cdef Py_ssize_t step, i, j, meters = self.measured.shape[0], last = self.sequence.shape[0]
        cdef const int32_t[::1] terms
        cdef const int32_t* cells
        cdef const Edge* edge
        cdef double share
        self.after[:] = 0
        self.after[self.state_starts[last]] = 1
        for step in range(last - 1, -1, -1):
            terms, cells = self.terms[step], self.cells + self.cell_starts[step]
            for i in range(self.edge_starts[step], self.edge_starts[step + 1]):
                edge = &self.edges[i]
                share = self.after[self.state_starts[step + 1] + edge.target] * exp(self.share_of(step, edge))
                self.after[self.state_starts[step] + edge.source] += share
                marginals[self.graph.formulas.choices[self.sequence[step]].offset + edge.value] += share
                for j in range(terms.shape[0] if beliefs != NULL else 0):
                    if beliefs[terms[j]] != NULL:
                        beliefs[terms[j]][cells[j]] += share
                for j in range(meters if misses != NULL else 0):
                    misses[j] += share * self.misses[i * meters + j]
                cells += terms.shape[0]
        return 0

    cdef int draw(self, const double* uniforms, int32_t* values) except -1:
        cdef Py_ssize_t step, i, found
        cdef int32_t state = 0
        cdef double left
        for step in range(self.sequence.shape[0] - 1, -1, -1):
            left, found = uniforms[step], self.edge_starts[step]
            for i in range(self.edge_starts[step], self.edge_starts[step + 1]):
                if self.edges[i].target == state and self.share_of(step, &self.edges[i]) > -INFINITY:
                    found, left = i, left - exp(self.share_of(step, &self.edges[i]))
                    if left < 0:
                        break
            values[self.sequence[step]], state = self.edges[found].value, self.edges[found].source
        return 0

"""The best set of spans that do not cross, the sum over all such sets, and a random one. All come from one recurrence.

A *row* starts at a boundary, and adds the spans that start there or later, in the order of their stops. If spans may
nest, each boundary's row gives the total inside each span that starts there. The first row gives the total of the whole.
Rows are not kept but made again, so memory grows only with the number of spans.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, log1p
from libc.stdint cimport int32_t, uint8_t, uint64_t

from lbj._global_constraints.graphs cimport uniform

from lbj._global_constraints.graphs import check_ends

cdef enum Mode:
    BEST, SUM, DRAW


@cython.final
cdef class Chart:
    """A span with a gain of minus infinity is absent. Of two spans with the same ends, the earlier is the inner."""

    cdef Py_ssize_t count, size
    cdef bint nests
    cdef uint64_t state
    cdef object kept
    # The spans are sorted by their stops, and then by their starts, downwards. `bounds` has the first for each stop.
    cdef int32_t[::1] starts, bounds, reaches
    # A span's total counts what is inside it. In the present row: the total before each span, and at each boundary.
    cdef double[::1] gains, totals, befores, row

    def __init__(self, Py_ssize_t count, starts, stops, gains, bint nests):
        check_ends(count, starts, stops)
        kept = np.flatnonzero(gains > -INFINITY)
        self.kept = kept = kept[np.lexsort((-starts[kept], stops[kept]))]
        self.count, self.size, self.nests = count, len(starts), nests
        self.starts, self.gains, self.totals = starts[kept], gains[kept], gains[kept]
        self.bounds = np.searchsorted(stops[kept], np.arange(count + 1)).astype(np.int32)
        reaches = np.arange(count, dtype=np.int32)
        if nests:
            np.maximum.at(reaches, starts[kept], stops[kept])
        reaches[:1] = count - 1
        self.reaches, self.befores, self.row = reaches, np.empty(len(kept)), np.zeros(count + 1)

    def terms(self):
        """An upper bound on the number of terms that all the rows add up."""
        bounds = np.asarray(self.bounds, np.int64)
        return int((bounds[np.asarray(self.reaches) + 1] - bounds[1:]).sum())

    def best(self):
        self.inside(BEST)
        return self.outside(BEST) > 0.5

    def log_sum(self):
        return self.inside(SUM)

    def marginals(self):
        """After `log_sum`."""
        return self.outside(SUM)

    def drawn(self, uint64_t seed):
        """After `log_sum`."""
        self.state = seed
        return self.outside(DRAW) > 0.5

    cdef double inside(self, Mode mode) except? -1:
        cdef Py_ssize_t start
        cdef double total = 0
        for start in range(self.count - 1, -1, -1):
            total = self.fill(start, mode)
        return total

    cdef double fill(self, Py_ssize_t start, Mode mode) except? -1:
        """Make the row, and return its last total."""
        cdef Py_ssize_t stop, span
        cdef double total = 0, term
        if start % 256 == 0:
            PyErr_CheckSignals()
        self.row[start] = 0
        for stop in range(start + 1, self.reaches[start] + 1):
            for span in range(self.bounds[stop], self.bounds[stop + 1]):
                if self.starts[span] < start:
                    break
                if self.nests and self.starts[span] == start:
                    self.totals[span] = self.gains[span] + total
                self.befores[span], term = total, self.row[self.starts[span]] + self.totals[span]
                total = max(total, term) + (0 if mode == BEST else log1p(exp(-abs(total - term))))
            self.row[stop] = total
        return total

    cdef object outside(self, Mode mode):
        """Each span's probability. One unit flows back along the rows, and into the spans that it takes."""
        cdef double[::1] chances = np.zeros(self.starts.shape[0]), arrivals = np.zeros(self.count + 1)
        cdef uint8_t[::1] is_entered = np.zeros(self.count + 1, np.uint8)
        cdef Py_ssize_t start, stop, span, own
        cdef double flow, share, lead
        is_entered[0] = True
        for start in range(self.count):
            if not is_entered[start]:
                continue
            self.fill(start, mode)
            flow = start == 0
            for stop in range(self.reaches[start], start, -1):
                flow, arrivals[stop] = flow + arrivals[stop], 0
                for span in range(self.bounds[stop + 1] - 1, self.bounds[stop] - 1, -1):
                    if (own := self.starts[span]) < start:
                        continue
                    if flow:
                        lead = self.row[own] + self.totals[span] - self.befores[span]
                        share = lead > 0 if mode == BEST else 1 / (1 + exp(-lead))
                        if mode == DRAW:
                            share = uniform(&self.state) < share
                        chances[span] += flow * share
                        arrivals[own] += flow * share
                        is_entered[own] |= self.nests and share > 0
                        flow *= 1 - share
                    if self.nests and own == start:
                        flow += chances[span]
            arrivals[start] = 0
        found = np.zeros(self.size)
        found[self.kept] = chances
        return np.minimum(found, 1)


def innermost(Py_ssize_t count, const int32_t[::1] starts, const int32_t[::1] stops):
    """For each boundary, the latest start and the earliest stop of the spans that it is strictly inside."""
    check_ends(count, np.asarray(starts), np.asarray(stops))
    cdef int32_t[::1] latest = np.full(count, -1, np.int32), earliest = np.full(count, count, np.int32)
    cdef Py_ssize_t span, at
    for span in range(starts.shape[0]):
        for at in range(starts[span] + 1, stops[span]):
            latest[at], earliest[at] = max(latest[at], starts[span]), min(earliest[at], stops[span])
    return np.asarray(latest), np.asarray(earliest)

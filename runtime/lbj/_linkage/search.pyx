"""The nearest rows of a sparse matrix by cosine, with a fixed amount of work for each query."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t

from lbj._memory cimport prefetch

import numpy as np

cdef enum:
    # How many of a row's terms fit a line of the processor's cache.
    LINE = 16


cdef struct Candidate:
    float score
    int32_t row


cdef inline bint is_worse(Candidate one, Candidate other) noexcept nogil:
    return one.score < other.score or (one.score == other.score and one.row > other.row)


cdef inline Py_ssize_t offer(Candidate* heap, Py_ssize_t size, Py_ssize_t room, Candidate new) noexcept nogil:
    """Keep the best candidates in a heap, with the worst of them on top. Returns the heap's size."""
    cdef Py_ssize_t at = size, child
    if size < room:
        while at and is_worse(new, heap[(at - 1) // 2]):
            heap[at], at = heap[(at - 1) // 2], (at - 1) // 2
        heap[at] = new
        return size + 1
    if is_worse(heap[0], new):
        at = 0
        while (child := 2 * at + 1) < size:
            child += child + 1 < size and is_worse(heap[child + 1], heap[child])
            if not is_worse(heap[child], new):
                break
            heap[at], at = heap[child], child
        heap[at] = new
    return size


cdef struct Target:
    # Its dot product with the query so far, and one over its norm.
    float product, scale


cdef class _Lists:
    """Where the entries of a SciPy matrix are, by rows or by columns."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] places

    def __init__(self, matrix):
        self.starts, self.places = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)


def nearest(queries, targets, const float[::1] weights, norms, Py_ssize_t k, Py_ssize_t budget, Py_ssize_t shortlist):
    """For each row of `queries`, up to `k` rows of `targets`, in no order and padded with -1.

    Both are CSR matrices that say which terms a row has, with sorted columns from the rarest term to the commonest. A
    shared term adds its weight to a dot product, and `norms` are the targets'. If the two are one, no row finds itself.

    A query reads at most `budget` entries of the inverted index, for its rarest terms. The `shortlist` rows that those
    favour are then scored by all their terms.
    """
    cdef _Lists asked = _Lists(queries), rows = _Lists(targets), index = _Lists(targets.tocsc())
    cdef bint is_within = queries is targets
    found = np.full((queries.shape[0], k), -1, np.int32)
    states = np.zeros(len(norms), [("product", np.float32), ("scale", np.float32)])
    np.divide(1, norms, out=states["scale"], where=norms > 0)
    cdef int32_t[:, ::1] best = found
    cdef Target[::1] state = states
    cdef float[::1] by_term = np.zeros(len(weights), np.float32)
    cdef int32_t[::1] met = np.empty(budget + 1, np.int32)
    cdef Candidate[::1] heaps = np.empty(shortlist + k, [("score", np.float32), ("row", np.int32)])
    cdef Candidate* likely = &heaps[0]
    cdef Candidate* kept = likely + shortlist
    cdef Py_ssize_t query, at, entry, start, length, left, met_count, likely_count, kept_count
    cdef int32_t row, term
    cdef float weight, score
    for query in range(best.shape[0]):
        PyErr_CheckSignals()
        left, met_count, likely_count, kept_count = budget, 0, 0, 0
        # A large index outgrows the processor's cache, so the lists and the rows are asked for before they are read.
        for at in range(asked.starts[query], asked.starts[query + 1]):
            term = asked.places[at]
            by_term[term] = weights[term]
            if index.starts[term] < index.starts[term + 1]:
                prefetch(&index.places[index.starts[term]])
        for at in range(asked.starts[query], asked.starts[query + 1]):
            term = asked.places[at]
            weight, start, length = weights[term], index.starts[term], index.starts[term + 1] - index.starts[term]
            if length > left:
                # Each query reads another stretch of a long list, so that the first rows are not favoured.
                start, length = start + query * (length - left + 1) // best.shape[0], left
            for entry in range(start, start + length):
                row = met[met_count] = index.places[entry]
                met_count += state[row].product == 0
                state[row].product += weight
            left -= length
        for at in range(met_count):
            row = met[at]
            score, state[row].product = state[row].product * state[row].scale, 0
            if not (is_within and row == query):
                likely_count = offer(likely, likely_count, shortlist, Candidate(score, row))
        for at in range(likely_count):
            prefetch(&rows.starts[likely[at].row])
        for at in range(likely_count):
            for entry in range(rows.starts[likely[at].row], rows.starts[likely[at].row + 1], LINE):
                prefetch(&rows.places[entry])
            prefetch(&rows.places[rows.starts[likely[at].row + 1] - 1])
        for at in range(likely_count):
            row, score = likely[at].row, 0
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                score += by_term[rows.places[entry]]
            kept_count = offer(kept, kept_count, k, Candidate(score * state[row].scale, row))
        for at in range(kept_count):
            best[query, at] = kept[at].row
        for at in range(asked.starts[query], asked.starts[query + 1]):
            by_term[asked.places[at]] = 0
    return found

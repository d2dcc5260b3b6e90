"""A compiled chain: the tables of its factors and rules. It never changes, and holds no scores and no scratch space."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY

from lbj._memory cimport allocate

cdef extern from "_kernels/chains.h" nogil:
    double viterbi "lbj_viterbi"(const Links* chain, const double* scores, Py_ssize_t length, double* totals,
                                 int32_t* values) noexcept
    double sum_chain "lbj_sum_chain"(const Links* chain, const double* scores, Py_ssize_t length, double* weights,
                                     double* forward, double* backward) noexcept
    int multiply_rows "lbj_multiply_rows"(double* products, const double* forward, const double* backward, Py_ssize_t length,
                                          Py_ssize_t labels, Py_ssize_t width) noexcept
    double exponential "lbj_exp"(double x) noexcept
    int vectors "lbj_vectors"() noexcept


def instruction_set():
    """The vector instructions that this process's kernels use."""
    return ("plain", "neon", "avx2", "avx512")[vectors() - 1]


cdef tuple laid_out(object scores, Py_ssize_t width, double sharpness):
    """Four arrays end to end, with whole rows that start on cache lines, and a shift.

    They are the scores, those transposed, their exponentials less the shift, and those transposed.
    """
    cdef const double[:, ::1] given = scores.reshape(-1, scores.shape[scores.ndim - 1])
    cdef Py_ssize_t i, j, rows = given.shape[0], size = rows * width
    cdef double top = -INFINITY
    cdef double[::1] room = np.zeros(4 * size + 8)
    cdef double[::1] found = room[-<Py_ssize_t> &room[0] // 8 & 7:]
    found[:2 * size] = -INFINITY
    for i in range(rows):
        for j in range(given.shape[1]):
            top = max(top, given[i, j])
    cdef double shift = sharpness * top if top > -INFINITY else 0
    for i in range(rows):
        for j in range(given.shape[1]):
            found[i * width + j], found[2 * size + i * width + j] = given[i, j], exponential(sharpness * given[i, j] - shift)
            if rows == given.shape[1]:
                found[size + j * width + i], found[3 * size + j * width + i] = given[i, j], found[2 * size + i * width + j]
    return found, shift, scores


@cython.final
cdef class Chain:
    def __cinit__(self, list places not None, double sharpness, Py_ssize_t repeated, dict made not None):
        """Each place has the scores that rules add to its labels, and a table for its pairs with the place before.

        A longer chain repeats the place `repeated`. `made` keeps what is derived from the arrays, for chains that share them.
        """
        cdef Py_ssize_t at, labels = len(places[0][0]), width = width_for(labels), size = labels * width
        cdef double[::1] first, second
        cdef Place* own = <Place*> allocate(len(places), sizeof(Place))
        self.links = Links(own, len(places), repeated, labels, width, sharpness)
        self.places, self.arrays = places, []
        for at in range(len(places)):
            if at > 1 and places[at] is places[at - 1]:
                own[at] = own[at - 1]
                continue
            scores, table = places[at]
            if scores.shape != (labels,) or table.shape != (labels, labels):
                raise ValueError("the places of a chain differ in their labels")
            for each in (scores, table):
                if id(each) not in made:
                    made[id(each)] = laid_out(each, width, sharpness)
            (first, first_shift, _), (second, second_shift, _) = pair = made[id(scores)], made[id(table)]
            self.arrays.append(pair)
            own[at] = Place(&first[0], &second[0], &second[size], &first[2 * width], &second[2 * size], &second[3 * size],
                            first_shift + (second_shift if at else 0))

    def __dealloc__(self):
        PyMem_Free(<void*> self.links.places)

    @property
    def repeated(self):
        return self.links.repeated

    def stretched(self, Py_ssize_t length):
        """Its places, for a chain of this length."""
        return [self.places[place_at(&self.links, at, length) - self.links.places] for at in range(length)]


cdef double best_of(const Links* chain, const double* scores, Py_ssize_t length, double* space, int32_t* values) noexcept nogil:
    """The best answer's total, which is minus infinity if there is none."""
    return viterbi(chain, scores, length, space, values)


cdef double sum_over(const Links* chain, const double* scores, Py_ssize_t length, double* space) noexcept nogil:
    """The logarithm of the sum over the answers, or NaN. The space then serves `write_marginals` and `span_probability`."""
    cdef Py_ssize_t size = length * chain.width
    return sum_chain(chain, scores, length, space, space + size, space + 2 * size)


cdef void write_marginals(const Links* chain, Py_ssize_t length, const double* space, double* marginals) noexcept nogil:
    """A row for each place, with no padding."""
    cdef Py_ssize_t size = length * chain.width
    multiply_rows(marginals, space + size, space + 2 * size, length, chain.labels, chain.width)


cdef inline bint continues(Meaning before, Meaning after) noexcept nogil:
    """As the CoNLL scorer reads tags: whether two neighbours are in one span."""
    return after.kind >= 0 and before.kind == after.kind and not before.ends and not after.begins


cdef Py_ssize_t find_spans(const Meaning* meanings, const int32_t* values, Py_ssize_t length, Found* found) noexcept nogil:
    cdef Py_ssize_t at, count = 0
    for at in range(length):
        if at and continues(meanings[values[at - 1]], meanings[values[at]]):
            found[count - 1].stop += 1
        elif meanings[values[at]].kind >= 0:
            found[count] = Found(<int32_t> at, <int32_t> at + 1, 0)
            count += 1
    return count


cdef inline double carried(const Meaning* meanings, const double* amounts, const double* row, int32_t tag) noexcept nogil:
    """The sum of each amount times the row, over the tags whose span this tag would go on with."""
    cdef int32_t other = tag
    cdef double total = 0
    while True:
        total += amounts[other] * row[other] * continues(meanings[other], meanings[tag])
        if (other := meanings[other].next) == tag:
            return total


cdef double span_probability(const Links* chain, const Meaning* meanings, Py_ssize_t length, double* space,
                             Py_ssize_t first, Py_ssize_t stop, int32_t tag) noexcept nogil:
    """That the tags mark exactly this span, of this tag's kind.

    It is a forward pass over the span alone, and over the kind's own tags. The answers in which the span starts
    earlier, or ends later, are subtracted at its edges.
    """
    cdef Py_ssize_t at, width = chain.width, size = length * width
    cdef int32_t j = tag
    cdef const double* weights = space
    cdef const double* forward = space + size
    cdef const double* backward = space + 2 * size
    cdef const double* table
    cdef double* now = space + 3 * size + width
    cdef double* other = now + width
    cdef double total = 0, reaching
    for at in range(first, min(stop + 1, length)):
        table = place_at(chain, at, length).weights_back
        while True:
            reaching = carried(meanings, forward + (at - 1) * width if at == first else now, table + j * width, j) if at else 0
            reaching *= weights[at * width + j]
            other[j] = forward[at * width + j] - reaching if at == first else reaching
            if at >= stop - 1:
                total += other[j] * backward[at * width + j] * (1 if at < stop else -1)
            if (j := meanings[j].next) == tag:
                break
        now, other = other, now
    return min(max(total, 0.0), 1.0)

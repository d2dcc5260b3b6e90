"""The inner loop of the CRF on chains. A step follows the gradient of a head, or of a piece given its neighbours' gold values."""

import math

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from lbj._features.matrices cimport Row, row_at
from lbj._joint.ascent cimport Ascent
from lbj._joint.rounds cimport LATENT, Columns, Trainee
from lbj._kernels.chains cimport width_for
from lbj._learners.linear.cells cimport Pair
from lbj._learners.linear.steps cimport check_finite

cdef extern from "_kernels/gradients.h":
    enum:
        SUMMED "LBJ_SUMMED"
        OVERFLOWED "LBJ_OVERFLOWED"
    ctypedef struct Stretch "lbj_stretch":
        Py_ssize_t labels, width
        const double* tables
        const double* tables_back
        const int32_t* numbers
        double* weights
        double* forward
        double* backward
        double* gradient
        double* pair_gradient
        int32_t* likely
    void exponentiate_rows "lbj_exponentiate_rows"(double* rows, Py_ssize_t count, Py_ssize_t width) noexcept
    int add_marginals "lbj_add_marginals"(const Stretch* stretch, Py_ssize_t length, double sign) noexcept


@cython.final
cdef class ChainLikelihood:
    cdef public double rate
    cdef double smallest
    cdef Trainee trainee
    cdef Columns columns
    cdef Ascent own_ascent, factor_ascent
    cdef dict shapes
    cdef const int64_t[:, ::1] pieces
    cdef const int32_t[::1] golds
    cdef Py_ssize_t labels, width
    # As exponentials: each table of the rules; that times the factor's; and that transposed.
    cdef double[:, :, ::1] rules, tables, tables_back
    # The factor's scores as the tables have them, and their gradient.
    cdef double[:, ::1] pair_scores, pair_gradient
    # For each place of the piece and its neighbours: the exponentials of its scores, the passes, and the gradient.
    cdef double[:, ::1] weights, scaled, forward, backward, gradient
    # That stretch's length, its gold values and its tables' numbers.
    cdef Py_ssize_t length
    cdef const int32_t* gold
    cdef const int32_t* numbers
    cdef int32_t[::1] likely

    def __init__(self, Trainee trainee not None, Columns columns not None, Ascent own_ascent not None,
                 Ascent factor_ascent not None, dict shapes not None, tables, pieces, golds, double smallest):
        """See `pieces.Chains`. A label whose gradient is below `smallest` is left alone."""
        count, labels, _ = tables.shape
        self.trainee, self.columns, self.own_ascent, self.factor_ascent = trainee, columns, own_ascent, factor_ascent
        self.shapes, self.pieces, self.golds, self.smallest = shapes, pieces, golds, smallest
        self.labels, self.width = labels, width_for(labels)
        # NumPy's own exponential rounds differently from one processor to the next.
        self.rules = np.vectorize(math.exp)(tables)
        self.tables, self.tables_back = np.zeros((2, count, labels, self.width))
        self.pair_scores, self.pair_gradient = np.full((2, labels, self.width), np.nan)
        longest = (pieces[:, 4] - pieces[:, 3]).max() + 2
        self.weights, self.scaled, self.forward, self.backward, self.gradient = np.zeros((5, longest, self.width))
        self.likely = np.zeros(self.width + 1, np.int32)

    def take_steps(self, const int64_t[::1] pieces not None):
        cdef Py_ssize_t i
        for i in range(pieces.shape[0]):
            self.step(&self.pieces[pieces[i], 0])
            PyErr_CheckSignals()

    cdef int step(self, const int64_t* piece) except -1:
        cdef const double[:, ::1] added
        cdef const int32_t[::1] numbers
        added, numbers = self.shapes[piece[0]]
        # The stretch has the piece, and each neighbour that it has. Only the places from `first` to `stop` are free.
        cdef Py_ssize_t at, first = piece[3] > 0, start = piece[3] - first, stop = piece[4] - start
        cdef bint has_latent = False
        self.length = stop + (piece[4] < numbers.shape[0])
        self.gold, self.numbers = &self.golds[piece[1] + start], &numbers[start]
        self.trainee.next = piece[2] + piece[3]
        for at in range(self.length):
            has_latent |= self.gold[at] == LATENT
            if first <= at < stop:
                self.score(&self.weights[at, 0], &added[start + at, 0])
            else:
                memset(&self.weights[at, 0], 0, self.width * sizeof(double))
                self.weights[at, self.gold[at]] = 1
        exponentiate_rows(&self.weights[first, 0], stop - first, self.width)
        self.renew_tables()
        memset(&self.gradient[0, 0], 0, self.length * self.width * sizeof(double))
        memset(&self.pair_gradient[0, 0], 0, self.labels * self.width * sizeof(double))
        # Gold values that break a hard rule have no likelihood to raise.
        if not (self.add_marginals(True) if has_latent else self.add_gold(&added[start, 0])) or not self.add_marginals(False):
            return 0
        for at in range(first, stop):
            self.move_variable(row_at(self.trainee.rows, piece[2] + start + at), &self.gradient[at, 0])
        return self.move_factor()

    cdef int score(self, double* row, const double* added) except -1:
        """Write the scores of the trainee's next row."""
        cdef const float* scores = self.trainee.weights.score_current(self.trainee.take())
        cdef Py_ssize_t j
        cdef double scale = self.trainee.scale
        check_finite(scores[0])
        for j in range(self.labels):
            row[j] = scale * scores[j] + added[j]
        for j in range(self.labels, self.width):
            row[j] = -INFINITY
        return 0

    cdef void renew_tables(self) noexcept:
        """Most steps change only a few of the factor's scores."""
        cdef const float* scores = self.columns.trainee.weights.score_current(Row(NULL, NULL, 0))
        cdef const int32_t* columns = &self.columns.columns[0]
        cdef Py_ssize_t i, j, table
        cdef double weight
        for i in range(self.labels):
            for j in range(self.labels):
                if self.pair_scores[i, j] != scores[columns[j]]:
                    self.pair_scores[i, j], weight = scores[columns[j]], exp(scores[columns[j]])
                    for table in range(self.rules.shape[0]):
                        self.tables[table, i, j] = self.tables_back[table, j, i] = weight * self.rules[table, i, j]
            columns += self.labels

    cdef bint add_gold(self, const double* added) noexcept:
        cdef Py_ssize_t at
        cdef const int32_t* gold = self.gold
        for at in range(self.length):
            if added[at * self.labels + gold[at]] == -INFINITY or (at and not self.rules[self.numbers[at], gold[at - 1], gold[at]]):
                return False
            self.gradient[at, gold[at]] += 1
            if at:
                self.pair_gradient[gold[at - 1], gold[at]] += 1
        return True

    cdef bint add_marginals(self, bint given_gold) except -1:
        """Add those that are given the gold values to the gradient, or subtract the free ones. False if there is no answer."""
        cdef Py_ssize_t at, j
        memcpy(&self.scaled[0, 0], &self.weights[0, 0], self.length * self.width * sizeof(double))
        for at in range(self.length if given_gold else 0):
            for j in range(self.labels if self.gold[at] != LATENT else 0):
                self.scaled[at, j] *= j == self.gold[at]
        cdef Stretch stretch = Stretch(
            self.labels, self.width, &self.tables[0, 0, 0], &self.tables_back[0, 0, 0], self.numbers, &self.scaled[0, 0],
            &self.forward[0, 0], &self.backward[0, 0], &self.gradient[0, 0], &self.pair_gradient[0, 0], &self.likely[0])
        cdef int outcome = add_marginals(&stretch, self.length, 1 if given_gold else -1)
        if outcome == OVERFLOWED:
            raise FloatingPointError
        return outcome == SUMMED

    cdef int move_variable(self, Row row, const double* gradient) except -1:
        cdef Py_ssize_t label, count = 0
        for label in range(self.labels):
            self.own_ascent.found[count] = Pair(<int32_t> label, <float> (self.trainee.scale * gradient[label]))
            count += fabs(gradient[label]) > self.smallest
        return self.own_ascent.step(row, count, self.rate)

    cdef int move_factor(self) except -1:
        cdef Py_ssize_t i, j, count = 0
        for i in range(self.labels):
            for j in range(self.labels):
                if fabs(self.pair_gradient[i, j]) > self.smallest:
                    self.factor_ascent.found[count] = Pair(self.columns.columns[i * self.labels + j], <float> self.pair_gradient[i, j])
                    count += 1
        return self.factor_ascent.step(Row(NULL, NULL, 0), count, self.rate)

"""The inner loops of the learners that weigh all labels at once. Each takes a step for each example in `order`.

A score that is no longer finite raises FloatingPointError.
"""

import numpy as np

from libc.math cimport INFINITY, log1p
from libc.stdint cimport int64_t

from lbj._features.matrices cimport Matrix, Row, matrix_of, row_at, strength_at
from lbj._learners.linear.steps cimport check_finite, score_step, squared_length, start_of
from lbj._learners.linear.cells cimport BIAS
from lbj._learners.linear.weights cimport Weights


cdef extern from "_kernels/sums.h":
    float largest "lbj_largest"(const float* scores, Py_ssize_t count) noexcept


cdef inline float best_except(float* scores, Py_ssize_t count, Py_ssize_t excluded) noexcept:
    scores[excluded] = -INFINITY
    return largest(scores, count)


def multiclass_perceptron(Weights weights not None, examples, const int64_t[::1] order not None,
                          const float[::1] feature_rates, float learning_rate, float margin, bint averaged):
    cdef Matrix features = matrix_of(examples.features), labels = matrix_of(examples.labels)
    cdef const float* rates = start_of(feature_rates)
    cdef float* scores = weights.scratch
    cdef Py_ssize_t step, gold, rival
    cdef float gold_score, rival_score
    cdef Row row
    weights.current.cover(examples.feature_count)
    for step in range(order.shape[0] if weights.current.labels > 1 else 0):
        row = score_step(weights, features, labels, &order[step], order.shape[0] - step)
        gold = row_at(labels, order[step]).ids[0]
        gold_score = scores[gold]
        rival_score = best_except(scores, weights.current.labels, gold)
        check_finite(gold_score - rival_score)
        if gold_score - rival_score <= margin * learning_rate * squared_length(row, rates):
            rival = 0
            while scores[rival] != rival_score:
                rival += 1
            weights.update(row, rates, gold, learning_rate, averaged)
            weights.update(row, rates, rival, -learning_rate, averaged)
        weights.steps += 1


def mira(Weights weights not None, examples, const int64_t[::1] order not None, const float[::1] feature_rates,
         double margin, bint averaged):
    """The least change that gives gold the margin over every rival: those above some level are brought down to it."""
    cdef Matrix features = matrix_of(examples.features), labels = matrix_of(examples.labels)
    cdef float* scores = weights.scratch
    cdef Py_ssize_t step, gold, label, above, before, count = weights.current.labels
    cdef const float* rates = start_of(feature_rates)
    cdef double length, start, level, total, promotion
    cdef Row row
    weights.current.cover(examples.feature_count)
    for step in range(order.shape[0] if count > 1 else 0):
        row = score_step(weights, features, labels, &order[step], order.shape[0] - step)
        gold = row_at(labels, order[step]).ids[0]
        start = scores[gold] - margin
        total = best_except(scores, count, gold)
        check_finite(total - start)
        if total > start:
            length, level, before = squared_length(row, rates), -INFINITY, count
            # The level only rises, so each pass drops some rivals or is the last.
            while True:
                above, total = 0, 0
                for label in range(count):
                    if scores[label] > level:
                        above += 1
                        total += scores[label]
                if above >= before or above == 0:
                    break
                before, level = above, max((total + start) / (above + 1), (total - length) / above)
            promotion = 0
            for label in range(count):
                if scores[label] > level:
                    promotion += (scores[label] - level) / length
                    weights.update(row, rates, label, (level - scores[label]) / length, averaged)
            weights.update(row, rates, gold, promotion, averaged)
        weights.steps += 1


def least_mean_squares(Weights weights not None, examples, const float[::1] feature_rates, float learning_rate):
    """Remove the share `learning_rate` of each example's error, in turn."""
    cdef Matrix features = matrix_of(examples.features)
    cdef const double[::1] numbers = examples.numbers
    cdef const float* rates = start_of(feature_rates)
    cdef Py_ssize_t index
    cdef double error
    cdef Row row
    for index in range(numbers.shape[0]):
        row = row_at(features, index)
        error = numbers[index] - weights.score_current(row)[0]
        check_finite(error)
        weights.update(row, rates, 0, learning_rate * error / squared_length(row, rates), False)


def count_features(Weights weights not None, Weights counts not None, examples, double smoothing):
    """Add to each feature's count with each label, and set its weight to `log(1 + count / smoothing)`."""
    cdef Matrix features = matrix_of(examples.features), labels = matrix_of(examples.labels)
    cdef Py_ssize_t index, i, label
    cdef const double[::1] shares = examples.weights
    cdef double share
    cdef float* count
    cdef Row row
    weights.current.cover(examples.feature_count)
    counts.current.cover(examples.feature_count)
    for index in range(len(examples)):
        row, label = row_at(features, index), row_at(labels, index).ids[0]
        share = 1 if shares is None else shares[index]
        counts.current.cell(BIAS, label)[0] += share
        for i in range(row.size):
            count = counts.current.cell(row.ids[i], label)
            count[0] += share * strength_at(row, i)
            weights.current.cell(row.ids[i], label)[0] = log1p(count[0] / smoothing)


def score_rows(Weights weights not None, rows):
    """A matrix of each row's score for each label."""
    cdef Matrix features = matrix_of(rows)
    cdef float[:, ::1] result = np.empty((len(rows), weights.current.labels), np.float32)
    cdef Py_ssize_t index, label
    cdef float* scores
    for index in range(result.shape[0]):
        scores = weights.score(row_at(features, index))
        for label in range(result.shape[1]):
            result[index, label] = scores[label]
    return np.asarray(result)

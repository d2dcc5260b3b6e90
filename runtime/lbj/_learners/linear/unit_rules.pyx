"""The update rules of the learners that train each label's unit apart from the others.

A unit's target is +1 or -1, or in a regression the number. A score that is no longer finite raises FloatingPointError.
"""

from libc.math cimport INFINITY, exp, pow, sqrt
from libc.stdint cimport int64_t

from lbj._features.matrices cimport Matrix, Row, matrix_of, row_at, strength_at
from lbj._learners.linear.steps cimport check_finite, score_step, squared_length, start_of
from lbj._learners.linear.cells cimport BIAS
from lbj._learners.linear.weights cimport Weights

cdef enum Loss:
    HINGE
    LOG
    SQUARED

LOSSES = {"hinge": HINGE, "log": LOG, "squared": SQUARED}

# Winnow reads zero as a weight that was never set.
cdef float SMALLEST_WEIGHT = 1e-30


cdef inline Py_ssize_t feature_at(Row row, Py_ssize_t index) noexcept:
    return BIAS if index == BIAS else row.ids[index]


cdef inline double input_at(Row row, Py_ssize_t index) noexcept:
    return 1 if index == BIAS else strength_at(row, index)


cdef class Rule:
    cdef Weights weights
    # A second number for each weight, for the rules that keep one.
    cdef Weights tally
    cdef const float* rates
    cdef bint averaged
    # A unit whose score times its target is above this is left alone, which saves most calls.
    cdef double enough

    cdef int update(self, Row row, Py_ssize_t label, double target, double score) except -1:
        raise NotImplementedError()

    def take_steps(self, Weights weights not None, Weights tally not None, examples, Py_ssize_t first_unit,
                   const float[::1] feature_rates, const int64_t[::1] order not None):
        """Train each label from `first_unit` on against the rest, on each example in `order`."""
        cdef const double[::1] numbers = examples.numbers
        cdef Matrix features = matrix_of(examples.features)
        cdef Matrix labels = features if numbers.shape[0] else matrix_of(examples.labels)
        cdef float* scores = weights.scratch
        cdef Py_ssize_t step, label, next_gold
        cdef double target
        cdef Row row, gold
        self.weights, self.tally, self.rates = weights, tally, start_of(feature_rates)
        weights.current.cover(examples.feature_count)
        for step in range(order.shape[0]):
            row = score_step(weights, features, labels, &order[step], order.shape[0] - step)
            gold, next_gold = row_at(labels, order[step]), 0
            for label in range(weights.current.labels):
                target = -1
                if numbers.shape[0]:
                    target = numbers[order[step]]
                elif next_gold < gold.size and gold.ids[next_gold] == label:
                    target = 1
                    next_gold += 1
                check_finite(scores[label])
                if label >= first_unit and target * scores[label] <= self.enough:
                    self.update(row, label, target, scores[label])
            weights.steps += 1


cdef class Perceptron(Rule):
    cdef float learning_rate

    def __init__(self, float learning_rate, float thickness, bint averaged):
        self.learning_rate, self.enough, self.averaged = learning_rate, thickness, averaged

    cdef int update(self, Row row, Py_ssize_t label, double target, double score) except -1:
        return self.weights.update(row, self.rates, label, target * self.learning_rate, self.averaged)


cdef class SmallestStep(Rule):
    """The least change that gives the margin, in a step of at most `cap`."""

    cdef double cap

    def __init__(self, double margin, double cap, bint averaged):
        self.enough, self.cap, self.averaged = margin, cap, averaged

    cdef int update(self, Row row, Py_ssize_t label, double target, double score) except -1:
        cdef double size = min(self.cap, (self.enough - target * score) / squared_length(row, self.rates))
        return self.weights.update(row, self.rates, label, target * size, self.averaged)


cdef class Winnow(Rule):
    cdef double promotion, demotion

    def __init__(self, double promotion, double demotion, double thickness):
        self.promotion, self.demotion, self.enough = promotion, demotion, thickness

    @staticmethod
    def start(Weights weights not None, examples, Py_ssize_t first_unit, float initial_weight):
        """Give the examples' features this weight wherever they have none."""
        cdef Matrix features = matrix_of(examples.features)
        cdef Py_ssize_t i, label
        cdef float* cell
        weights.current.cover(examples.feature_count)
        for i in range(len(examples.features.ids)):
            for label in range(first_unit, weights.current.labels):
                cell = weights.current.cell(features.ids[i], label)
                if cell[0] == 0:
                    cell[0] = initial_weight

    cdef int update(self, Row row, Py_ssize_t label, double target, double score) except -1:
        cdef double factor = self.promotion if target > 0 else self.demotion
        cdef Py_ssize_t i
        cdef float* cell
        for i in range(row.size):
            cell = self.weights.current.cell(row.ids[i], label)
            cell[0] = max(<float> (cell[0] * pow(factor, strength_at(row, i))), SMALLEST_WEIGHT)
        return 0


cdef class ConfidenceWeighted(Rule):
    """The tally holds what has been added to the inverse of each weight's variance."""

    cdef double confidence, precision

    def __init__(self, double confidence, double initial_variance):
        self.confidence, self.precision, self.enough = confidence, 1 / initial_variance, INFINITY

    cdef int update(self, Row row, Py_ssize_t label, double target, double score) except -1:
        cdef double strength, size, variance = 0, margin = target * score, linear = 1 + 2 * self.confidence * margin
        cdef Py_ssize_t i, feature
        cdef float* added
        for i in range(BIAS, row.size):
            feature, strength = feature_at(row, i), input_at(row, i)
            variance += strength * strength / (self.precision + self.tally.current.get(feature, label))
        if margin >= self.confidence * variance:
            return 0
        size = sqrt(linear * linear - 8 * self.confidence * (margin - self.confidence * variance)) - linear
        size /= 4 * self.confidence * variance
        self.tally.current.cover(self.weights.current.span_count - 1)
        for i in range(BIAS, row.size):
            feature, strength = feature_at(row, i), input_at(row, i)
            added = self.tally.current.cell(feature, label)
            self.weights.current.cell(feature, label)[0] += size * target * strength / (self.precision + added[0])
            # Noisy labels shrink a variance without end, and past this it no longer matters.
            added[0] = min(added[0] + 2 * size * self.confidence * strength * strength, 1e30)
        return 0


cdef class Gradient(Rule):
    cdef double learning_rate
    cdef Loss loss

    def __init__(self, double learning_rate, str loss, bint averaged):
        self.learning_rate, self.loss, self.averaged = learning_rate, LOSSES[loss], averaged
        self.enough = 1 if self.loss == HINGE else INFINITY

    cdef inline double descent(self, double target, double score) noexcept:
        if self.loss == HINGE:
            return target if target * score < 1 else 0
        return target / (1 + exp(target * score)) if self.loss == LOG else target - score

    cdef int update(self, Row row, Py_ssize_t label, double target, double score) except -1:
        return self.weights.update(row, self.rates, label, self.learning_rate * self.descent(target, score), self.averaged)


cdef class AdaptiveGradient(Gradient):
    """The tally holds the sum of the squares of each weight's gradients."""

    cdef int update(self, Row row, Py_ssize_t label, double target, double score) except -1:
        cdef double gradient, descent = self.descent(target, score)
        cdef Py_ssize_t i, feature
        cdef float* squares
        self.tally.current.cover(self.weights.current.span_count - 1)
        for i in range(BIAS, row.size):
            feature, gradient = feature_at(row, i), descent * input_at(row, i)
            squares = self.tally.current.cell(feature, label)
            squares[0] += gradient * gradient
            if squares[0] > 0:
                self.weights.current.cell(feature, label)[0] += self.learning_rate * gradient / sqrt(squares[0])
        return 0

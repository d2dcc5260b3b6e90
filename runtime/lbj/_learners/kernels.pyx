"""The inner loops of training. Each takes one step for each example in `order`.

A score that is no longer finite raises FloatingPointError.
"""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t

from lbj._learners.weights cimport Row, Weights
from lbj._memory cimport prefetch


@cython.final
cdef class Matrix:
    """A `Rows`, unpacked for C."""

    cdef const int64_t[::1] bounds
    cdef const int32_t[::1] ids
    cdef const float[::1] strengths
    cdef bint all_ones

    def __cinit__(self, rows):
        self.bounds, self.ids, self.strengths = rows.bounds, rows.ids, rows.strengths
        self.all_ones = rows.strengths is None

    cdef inline Row row(self, Py_ssize_t index) noexcept:
        cdef int64_t start = self.bounds[index]
        cdef Row row = Row(&self.ids[start], NULL, self.bounds[index + 1] - start)
        if not self.all_ones:
            row.strengths = &self.strengths[start]
        return row


cdef inline const float* start_of(const float[::1] rates) noexcept:
    if rates is None:
        return NULL
    return &rates[0]


cdef inline Row score_step(Weights weights, Matrix features, Matrix labels, const int64_t[::1] order,
                           Py_ssize_t step) noexcept:
    """Leave the current scores of this step's example in the scratch space, and return its row.

    The weights must cover all the features.
    """
    # Shuffled examples miss the cache at each level, so each level is fetched a few steps ahead.
    if step + 16 < order.shape[0]:
        prefetch(&features.bounds[order[step + 16]])
        prefetch(&labels.bounds[order[step + 16]])
        prefetch(features.row(order[step + 10]).ids)
        prefetch(features.row(order[step + 10]).ids + 15)
        prefetch(labels.row(order[step + 10]).ids)
        weights.current.expect(features.row(order[step + 2]), features.row(order[step + 5]))
    cdef Row row = features.row(order[step])
    weights.current.sum(row, weights.scratch)
    return row


cdef inline double squared_length(Row row, const float* rates) noexcept:
    """How far an update of size 1 moves this row's score."""
    cdef Py_ssize_t i
    cdef double strength, total = 1
    if row.strengths == NULL and rates == NULL:
        return 1 + row.size
    for i in range(row.size):
        strength = 1 if row.strengths == NULL else row.strengths[i]
        total += strength * strength * (1 if rates == NULL else rates[row.ids[i]])
    return total


cdef inline float best_except(float* scores, Py_ssize_t count, Py_ssize_t excluded) noexcept:
    # Two running maxima halve the chain of dependent comparisons.
    cdef float even = -INFINITY, odd = -INFINITY
    cdef Py_ssize_t pair
    scores[excluded] = -INFINITY
    for pair in range(count // 2):
        even = even if even > scores[2 * pair] else scores[2 * pair]
        odd = odd if odd > scores[2 * pair + 1] else scores[2 * pair + 1]
    even = even if even > scores[count - 1] else scores[count - 1]
    return even if even > odd else odd


cdef inline int check_finite(double score) except -1:
    if not isfinite(score):
        raise FloatingPointError()
    return 0


def multiclass_perceptron(Weights weights not None, examples, const int64_t[::1] order not None,
                          const float[::1] feature_rates, float learning_rate, float margin, bint averaged):
    cdef Matrix features = Matrix(examples.features), labels = Matrix(examples.labels)
    cdef const float* rates = start_of(feature_rates)
    cdef float* scores = weights.scratch
    cdef Py_ssize_t step, gold, rival
    cdef float gold_score, rival_score
    cdef Row row
    weights.current.cover(examples.feature_count)
    for step in range(order.shape[0] if weights.current.labels > 1 else 0):
        row = score_step(weights, features, labels, order, step)
        gold = labels.row(order[step]).ids[0]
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


def perceptron_units(Weights weights not None, examples, const int64_t[::1] order not None,
                     Py_ssize_t first_unit, float learning_rate, float thickness, bint averaged):
    """Train each label from `first_unit` on against the rest."""
    cdef Matrix features = Matrix(examples.features), labels = Matrix(examples.labels)
    cdef float* scores = weights.scratch
    cdef Py_ssize_t step, label, next_gold
    cdef float sign
    cdef Row row, gold
    weights.current.cover(examples.feature_count)
    for step in range(order.shape[0]):
        row = score_step(weights, features, labels, order, step)
        gold = labels.row(order[step])
        next_gold = 0
        for label in range(weights.current.labels):
            sign = -1
            if next_gold < gold.size and gold.ids[next_gold] == label:
                sign = 1
                next_gold += 1
            check_finite(scores[label])
            if label >= first_unit and sign * scores[label] <= thickness:
                weights.update(row, NULL, label, sign * learning_rate, averaged)
        weights.steps += 1


def least_mean_squares(Weights weights not None, examples, const float[::1] feature_rates, float learning_rate):
    """Remove the share `learning_rate` of each example's error, in turn."""
    cdef Matrix features = Matrix(examples.features)
    cdef const double[::1] numbers = examples.numbers
    cdef const float* rates = start_of(feature_rates)
    cdef Py_ssize_t index
    cdef double error
    cdef Row row
    for index in range(numbers.shape[0]):
        row = features.row(index)
        error = numbers[index] - weights.score(row)[0]
        check_finite(error)
        weights.update(row, rates, 0, learning_rate * error / squared_length(row, rates), False)


def multiply(rows, const double[::1] vector not None, double[::1] result not None):
    """Set `result` to the rows times `vector`."""
    cdef Matrix matrix = Matrix(rows)
    cdef Py_ssize_t index, i
    cdef double total
    cdef Row row
    for index in range(result.shape[0]):
        row = matrix.row(index)
        total = 0
        for i in range(row.size):
            total += vector[row.ids[i]] * (1 if row.strengths == NULL else row.strengths[i])
        result[index] = total


def add_rows(rows, const double[::1] factors not None, double[::1] result not None):
    """Add each row, times its factor, to `result`."""
    cdef Matrix matrix = Matrix(rows)
    cdef Py_ssize_t index, i
    cdef Row row
    for index in range(factors.shape[0]):
        row = matrix.row(index)
        for i in range(row.size):
            result[row.ids[i]] += factors[index] * (1 if row.strengths == NULL else row.strengths[i])


def track_scales(rows, float[::1] counts not None, double[::1] squares not None, float[::1] rates not None):
    """Count each feature's strengths and their squares, and set its rate to 1 over their mean."""
    cdef Matrix matrix = Matrix(rows)
    cdef Py_ssize_t i, feature
    cdef double strength
    for i in range(matrix.ids.shape[0]):
        feature = matrix.ids[i]
        strength = 1 if matrix.all_ones else matrix.strengths[i]
        if strength != 0:
            counts[feature] += 1
            squares[feature] += (strength * strength - squares[feature]) / counts[feature]
            rates[feature] = min(1 / squares[feature], 1e30)

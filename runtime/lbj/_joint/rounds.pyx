"""The inner loop of the joint perceptrons.

A step writes the present scores into its head's ground problem, solves that, and moves the weights towards the gold
values. A problem that elimination can solve never leaves this module. A score that is no longer finite raises
FloatingPointError.
"""

from array import array

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from lbj._features.matrices cimport Matrix, Row, matrix_of, row_at
from lbj._learners.linear.steps cimport check_finite, squared_length, start_of
from lbj._learners.linear.cells cimport BIAS
from lbj._learners.linear.weights cimport Weights
from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport Choice, Formulas
from lbj._logic.rules cimport Rules
from lbj._memory cimport prefetch, reserve
from lbj._solving.elimination.plan cimport Elimination

from lbj._logic import evaluation

@cython.final
cdef class Trainee:
    """The weights of a classifier or a factor, and a row for each of its instances unless it has no features."""

    def __init__(self, Weights weights not None, rows, Py_ssize_t features, double scale, bint is_multi, rates):
        self.rates = rates
        self.weights, self.kept, self.scale, self.is_multi = weights, rows, scale, is_multi
        self.rows, self.count = matrix_of(rows), len(rows)
        weights.current.cover(features)

    cdef void add_scores(self, double* totals, const float* scores) noexcept:
        cdef Py_ssize_t label, count = self.weights.current.labels
        cdef double scale = self.scale
        if self.is_multi:
            for label in range(count):
                totals[2 * label + 1] += scale * scores[label]
        else:
            for label in range(count):
                totals[label] += scale * scores[label]

    cdef void expect(self, Py_ssize_t soon, Py_ssize_t later) noexcept:
        """Start fetching the rows of the next two heads, which shuffling has put far away."""
        cdef Py_ssize_t line
        if soon < self.count and later < self.count:
            prefetch(self.rows.bounds + later)
            for line in range(LINES_AHEAD):
                prefetch(self.rows.ids + self.rows.bounds[soon] + 16 * line)

    cdef Row take(self) noexcept:
        if not self.count:
            return Row(NULL, NULL, 0)
        if self.next + 3 < self.count:
            self.weights.current.expect(row_at(self.rows, self.next + 1), row_at(self.rows, self.next + 3))
        self.next += 1
        return row_at(self.rows, self.next - 1)


@cython.final
cdef class Columns:
    """For factors whose variables have the same labels: the column of each combination in their weights."""

    def __init__(self, Trainee trainee not None, columns):
        self.trainee, self.columns, self.spare = trainee, columns, []

    cdef Potential scored(self, Row row):
        cdef Py_ssize_t i
        if self.lent and not self.trainee.count:
            return self.spare[0]
        if self.lent == len(self.spare):
            self.spare.append(Potential(np.zeros(self.columns.shape[0])))
        cdef Potential potential = self.spare[self.lent]
        cdef const float* scores = self.trainee.weights.score_current(row)
        self.lent += 1
        for i in range(potential.size):
            potential.data[i] = scores[self.columns[i]]
        return potential


@cython.final
cdef class TrainingProblem:
    """A ground problem whose learned scores were left at 0. Heads that ground alike share one."""

    def __init__(self, problem, variables, layouts, penalties, featured=array("i"), first_featured=2**31 - 1):
        self.featured, self.first_featured = featured, first_featured
        self.problem, self.formulas, self.rules, self.factors = problem, problem.formulas, problem.rules, problem.factors
        self.variables, self.layouts, self.penalties = variables, layouts, penalties
        self.base, self.kept = self.formulas.pieces()[3], None if len(penalties) else {}


cdef class Rounds:
    def __init__(self, heads, list trainees, list layouts, list problems, Weights penalties, solve, complete,
                 double learning_rate, double margin, bint averaged, bint is_local):
        """`solve(problem)` and `complete(problem, gold)` give an assignment, or None."""
        self.trainees, self.layouts, self.problems, self.penalties = trainees, layouts, problems, penalties
        self.shapes, self.golds = heads.shapes, heads.golds
        self.gold_starts, self.row_starts = heads.gold_starts, heads.row_starts
        self.solve, self.complete = solve, complete
        self.learning_rate, self.margin, self.averaged, self.is_local = learning_rate, margin, averaged, is_local

    def __dealloc__(self):
        PyMem_Free(self.rows)
        PyMem_Free(self.predicted)
        PyMem_Free(self.wanted)

    def take_steps(self, const int64_t[::1] heads not None):
        cdef Py_ssize_t step, table
        cdef Trainee trainee
        for step in range(heads.shape[0]):
            for table in range(len(self.trainees)):
                trainee = self.trainees[table]
                trainee.next = self.row_starts[heads[step], table]
                if step + 2 < heads.shape[0]:
                    trainee.expect(self.row_starts[heads[step + 1], table], self.row_starts[heads[step + 2], table])
            self.step(self.problems[self.shapes[heads[step]]], &self.golds[self.gold_starts[heads[step]]])
            for trainee in self.trainees:
                trainee.weights.steps += 1
            self.penalties.steps += 1
            PyErr_CheckSignals()

    def scored(self, Py_ssize_t head):
        """A copy of the head's problem, with the present scores."""
        cdef TrainingProblem problem = self.problems[self.shapes[head]]
        cdef Py_ssize_t table
        for table in range(len(self.trainees)):
            (<Trainee> self.trainees[table]).next = self.row_starts[head, table]
        self.score(problem, &self.golds[self.gold_starts[head]])
        copies = {each: Potential(each.array) for each in set(problem.factors.potentials)}
        return problem.problem.packed().unpacked([copies[each] for each in problem.factors.potentials])

    cdef int step(self, TrainingProblem problem, const int32_t* gold) except -1:
        cdef Py_ssize_t choice, count = problem.formulas.choice_count
        cdef bint is_wrong = False, has_latent = False
        reserve(&self.predicted, &self.predicted_room, count + 1, sizeof(int32_t))
        reserve(&self.wanted, &self.wanted_room, count + 1, sizeof(int32_t))
        self.score(problem, gold)
        memcpy(self.wanted, gold, count * sizeof(int32_t))
        if self.is_local:
            self.predict_locally(problem, gold)
        elif not (problem.plan.run(self.predicted) if problem.plan is not None
                  else copy_into(self.predicted, self.solve(problem))):
            return 0
        for choice in range(count):
            has_latent |= gold[choice] == LATENT
            is_wrong |= gold[choice] != LATENT and gold[choice] != self.predicted[choice]
        if not is_wrong:
            return 0
        if has_latent and not self.is_local and not copy_into(self.wanted, self.complete(problem, listed(gold, count))):
            return 0
        self.update_variables(problem, gold)
        self.update_factors(problem)
        return 0 if self.is_local else self.update_penalties(problem)

    cdef int score(self, TrainingProblem problem, const int32_t* gold) except -1:
        cdef Formulas formulas = problem.formulas
        cdef Py_ssize_t i, choice, place, count = problem.variables.shape[0] // 2
        cdef const float* scores
        cdef double* own
        cdef double loss
        cdef Trainee trainee
        cdef Columns columns
        reserve(&self.rows, &self.row_room, featured_row(problem, problem.featured.shape[0]), sizeof(Row))
        memcpy(formulas.scores, <const char*> problem.base, len(problem.base))
        for i in range(count):
            choice, loss = problem.variables[2 * i + 1], self.margin * self.learning_rate
            own = formulas.scores + formulas.choices[choice].offset
            if problem.variables[2 * i] != FIXED:
                trainee = self.trainees[problem.variables[2 * i]]
                self.rows[i] = trainee.take()
                scores = trainee.weights.score_current(self.rows[i])
                trainee.add_scores(own, scores)
                check_finite(scores[0])
                if loss:
                    loss *= trainee.scale * trainee.scale * squared_length(self.rows[i], start_of(trainee.rates))
            for choice in range(choice, problem.variables[2 * i + 3] if i + 1 < count else formulas.choice_count):
                # To charge every wrong value is to charge the right one less.
                if gold[choice] != LATENT:
                    formulas.scores[formulas.choices[choice].offset + gold[choice]] -= loss
                if problem.plan is None and problem.summing is None:
                    formulas.rescored(choice)
        for columns in self.layouts:
            columns.lent = 0
        for i in range(problem.factors.count):
            if problem.layouts[i] >= 0:
                columns = self.layouts[problem.layouts[i]]
                self.rows[count + i] = columns.trainee.take()
                problem.factors.potentials[i] = columns.scored(self.rows[count + i])
        for i in range(0, problem.penalties.shape[0], 2):
            if (place := problem.penalties[i + 1] - problem.first_featured) < 0:
                problem.rules.weights[problem.penalties[i]] = self.penalties.current.get(BIAS, problem.penalties[i + 1])
                continue
            trainee = self.trainees[problem.featured[place]]
            self.rows[featured_row(problem, place)] = trainee.take()
            scores = trainee.weights.score_current(self.rows[featured_row(problem, place)])
            check_finite(scores[0])
            problem.rules.weights[problem.penalties[i]] = scores[0]
        return 0

    cdef void predict_locally(self, TrainingProblem problem, const int32_t* gold) noexcept:
        """Each choice's best value, were the earlier ones gold. A factor counts for the last of its choices."""
        cdef Formulas formulas = problem.formulas
        cdef Py_ssize_t factor, choice, place
        cdef int32_t value
        for factor in range(problem.factors.count):
            choice = last_choice(problem.factors, factor)
            for value in range(formulas.choices[choice].size):
                self.wanted[choice] = value
                place = problem.factors.cell(formulas, factor, self.wanted)
                if place >= 0:
                    formulas.scores[formulas.choices[choice].offset + value] += (
                        (<Potential> problem.factors.potentials[factor]).data[place])
            self.wanted[choice] = gold[choice]
        for choice in range(formulas.choice_count):
            formulas.rescored(choice)
            self.predicted[choice] = formulas.choices[choice].best

    cdef int update_variables(self, TrainingProblem problem, const int32_t* gold) except -1:
        cdef Py_ssize_t i, label, choice
        cdef Trainee trainee
        cdef double change
        for i in range(problem.variables.shape[0] // 2):
            if problem.variables[2 * i] == FIXED:
                continue
            trainee = self.trainees[problem.variables[2 * i]]
            change = self.learning_rate * trainee.scale
            for label in range(trainee.weights.current.labels if trainee.is_multi else 1):
                choice = problem.variables[2 * i + 1] + label
                if gold[choice] == LATENT or gold[choice] == self.predicted[choice]:
                    continue
                if trainee.is_multi:
                    trainee.weights.update(self.rows[i], start_of(trainee.rates), label, change if gold[choice] else -change, self.averaged)
                else:
                    trainee.weights.update(self.rows[i], start_of(trainee.rates), gold[choice], change, self.averaged)
                    trainee.weights.update(self.rows[i], start_of(trainee.rates), self.predicted[choice], -change, self.averaged)
        return 0

    cdef int update_factors(self, TrainingProblem problem) except -1:
        cdef Py_ssize_t i, right, wrong, last, first = problem.variables.shape[0] // 2
        cdef int32_t kept
        cdef Columns columns
        for i in range(problem.factors.count):
            right = problem.factors.cell(problem.formulas, i, self.wanted)
            if self.is_local:
                last = last_choice(problem.factors, i)
                kept, self.wanted[last] = self.wanted[last], self.predicted[last]
                wrong = problem.factors.cell(problem.formulas, i, self.wanted)
                self.wanted[last] = kept
            else:
                wrong = problem.factors.cell(problem.formulas, i, self.predicted)
            if problem.layouts[i] >= 0 and right >= 0 and right != wrong:
                columns = self.layouts[problem.layouts[i]]
                columns.trainee.weights.update(self.rows[first + i], start_of(columns.trainee.rates), columns.columns[right], self.learning_rate, self.averaged)
                columns.trainee.weights.update(self.rows[first + i], start_of(columns.trainee.rates), columns.columns[wrong], -self.learning_rate, self.averaged)
        return 0

    cdef int update_penalties(self, TrainingProblem problem) except -1:
        cdef Py_ssize_t i, place, count = problem.formulas.choice_count
        cdef double difference
        cdef Trainee trainee
        if not problem.penalties.shape[0]:
            return 0
        cdef dict right = evaluation.misses(problem.formulas, problem.rules, listed(self.wanted, count))
        cdef dict wrong = evaluation.misses(problem.formulas, problem.rules, listed(self.predicted, count))
        for i in range(0, problem.penalties.shape[0], 2):
            difference = wrong.get(problem.penalties[i], 0) - right.get(problem.penalties[i], 0)
            place = problem.penalties[i + 1] - problem.first_featured
            if difference and place >= 0:
                trainee = self.trainees[problem.featured[place]]
                trainee.weights.update(
                    self.rows[featured_row(problem, place)], start_of(trainee.rates), 0, difference * self.learning_rate, self.averaged)
            elif difference:
                self.penalties.update(
                    Row(NULL, NULL, 0), NULL, problem.penalties[i + 1], difference * self.learning_rate, self.averaged)
        return 0


cdef inline Py_ssize_t last_choice(Factors factors, Py_ssize_t factor) noexcept:
    cdef Py_ssize_t i
    cdef int32_t last = 0
    for i in range(factors.starts[factor], factors.starts[factor + 1]):
        last = max(last, factors.scopes[i])
    return last


cdef object listed(const int32_t* values, Py_ssize_t count):
    return array("i", (<const char*> values)[:4 * count])


cdef bint copy_into(int32_t* values, const int32_t[::1] assignment) noexcept:
    if assignment is not None:
        if assignment.shape[0]:
            memcpy(values, &assignment[0], assignment.shape[0] * sizeof(int32_t))
    return assignment is not None

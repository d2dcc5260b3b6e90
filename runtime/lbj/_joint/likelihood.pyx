"""The inner loop of the CRF: stochastic gradient ascent on the log-likelihood of the gold values, a head at a time."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.string cimport memset

from lbj._features.matrices cimport Row
from lbj._joint.ascent cimport Ascent
from lbj._joint.rounds cimport FIXED, LATENT, Columns, Rounds, TrainingProblem, Trainee, featured_row
from lbj._learners.linear.cells cimport Pair
from lbj._logic.evaluation cimport loss_of, sweep
from lbj._memory cimport reserve
from lbj._solving.elimination.graph cimport Entry
from lbj._solving.summing.base cimport Summing


@cython.final
cdef class Likelihood(Rounds):
    # One for each trainee, and last, that of the penalties.
    cdef list ascents
    cdef public double rate
    cdef double smallest
    # The gradient: of the scores, the factors' cells, the rules' cells, and the problem's penalties, end to end.
    cdef double* gradient
    cdef double** beliefs
    cdef Py_ssize_t gradient_room, belief_room

    def __init__(self, heads, list trainees, list layouts, list problems, penalties, list ascents, double smallest):
        """A label whose gradient is below `smallest` is left alone, which keeps most steps and weights sparse."""
        super().__init__(heads, trainees, layouts, problems, penalties, None, None, 0, 0, False, False)
        self.ascents, self.smallest = ascents, smallest

    def __dealloc__(self):
        PyMem_Free(self.gradient)
        PyMem_Free(self.beliefs)

    cdef int step(self, TrainingProblem problem, const int32_t* gold) except -1:
        cdef Summing summing = problem.summing
        cdef Py_ssize_t i, size, count = problem.penalties.shape[0] // 2
        cdef bint has_latent = False
        self.score(problem, gold)
        size = self.lay_out(problem, summing)
        cdef double* misses = self.gradient + size - count
        for i in range(problem.formulas.choice_count):
            has_latent |= gold[i] == LATENT
        if summing.forward(NULL) == -INFINITY:
            return 0
        summing.backward(self.gradient, self.beliefs, misses)
        for i in range(size):
            self.gradient[i] = -self.gradient[i]
        # Gold values that break a hard rule have no likelihood to raise.
        if has_latent or count:
            if summing.forward(gold) == -INFINITY:
                return 0
            summing.backward(self.gradient, self.beliefs, misses)
        elif not self.add_gold(problem, gold):
            return 0
        self.move_variables(problem)
        self.move_factors(problem)
        return self.move_penalties(problem, summing, misses) if count else 0

    cdef Py_ssize_t lay_out(self, TrainingProblem problem, Summing summing) except -1:
        """Clear the gradient, and count its numbers. Factors that share their scores share their part of it."""
        cdef Py_ssize_t i, run, size = 0, factors = problem.factors.count, count = problem.penalties.shape[0] // 2
        cdef Columns columns
        reserve(&self.beliefs, &self.belief_room, summing.graph.term_count + len(self.layouts) + 1, sizeof(double*))
        cdef double** shared = self.beliefs + summing.graph.term_count
        # The first run only measures.
        for run in range(2):
            reserve(&self.gradient, &self.gradient_room, size + 1, sizeof(double))
            memset(shared, 0, len(self.layouts) * sizeof(double*))
            size = problem.formulas.score_count
            for i in range(factors):
                self.beliefs[i] = NULL if problem.layouts[i] < 0 else shared[problem.layouts[i]]
                if problem.layouts[i] >= 0 and self.beliefs[i] == NULL:
                    columns, self.beliefs[i] = self.layouts[problem.layouts[i]], self.gradient + size * run
                    shared[problem.layouts[i]] = NULL if columns.trainee.count else self.beliefs[i]
                    size += columns.columns.shape[0]
            for i in range(factors, summing.graph.term_count):
                self.beliefs[i] = self.gradient + (size + summing.graph.terms[i].offset) * run if count else NULL
            size += summing.graph.table_size + count if count else 0
        memset(self.gradient, 0, size * sizeof(double))
        return size

    cdef bint add_gold(self, TrainingProblem problem, const int32_t* gold) except -1:
        cdef Py_ssize_t i
        cdef bytearray states = sweep(problem.formulas, gold) if problem.rules.count else None
        for i in range(problem.rules.count):
            if loss_of(problem.formulas, problem.rules.literals[i], problem.rules.weights[i], states) == INFINITY:
                return False
        for i in range(problem.formulas.choice_count):
            self.gradient[problem.formulas.choices[i].offset + gold[i]] += 1
        for i in range(problem.factors.count):
            if self.beliefs[i] != NULL:
                self.beliefs[i][problem.factors.cell(problem.formulas, i, gold)] += 1
        return True

    cdef int move_variables(self, TrainingProblem problem) except -1:
        cdef Py_ssize_t i, label, count
        cdef Trainee trainee
        cdef Ascent ascent
        cdef const double* own
        for i in range(problem.variables.shape[0] // 2):
            if problem.variables[2 * i] == FIXED:
                continue
            trainee, ascent, count = self.trainees[problem.variables[2 * i]], self.ascents[problem.variables[2 * i]], 0
            own = self.gradient + problem.formulas.choices[problem.variables[2 * i + 1]].offset + trainee.is_multi
            for label in range(trainee.weights.current.labels):
                ascent.found[count] = Pair(<int32_t> label, <float> (trainee.scale * own[label << trainee.is_multi]))
                count += fabs(own[label << trainee.is_multi]) > self.smallest
            ascent.step(self.rows[i], count, self.rate)
        return 0

    cdef int move_factors(self, TrainingProblem problem) except -1:
        cdef Py_ssize_t i, cell, count, first = problem.variables.shape[0] // 2
        cdef const double* done = NULL
        cdef Columns columns
        cdef Ascent ascent
        for i in range(problem.factors.count):
            # Each part of the gradient is met for the first time in order.
            if self.beliefs[i] == NULL or (done != NULL and self.beliefs[i] <= done):
                continue
            columns, done, count = self.layouts[problem.layouts[i]], self.beliefs[i], 0
            ascent = self.ascents[self.trainees.index(columns.trainee)]
            for cell in range(columns.columns.shape[0]):
                ascent.found[count] = Pair(columns.columns[cell], <float> done[cell])
                count += fabs(done[cell]) > self.smallest
            ascent.step(self.rows[first + i], count, self.rate)
        return 0

    cdef int move_penalties(self, TrainingProblem problem, Summing summing, const double* misses) except -1:
        """`misses` has those of the wide rules, for the problem's penalties in the order of their numbers."""
        cdef Py_ssize_t i, j, place, count = 0
        cdef Entry entry
        cdef Ascent own, ascent = self.ascents[len(self.ascents) - 1]
        numbers = {problem.penalties[i]: problem.penalties[i + 1] for i in range(0, problem.penalties.shape[0], 2)}
        totals = {number: misses[i] for i, number in enumerate(sorted({*numbers.values()}))}
        for i in range(summing.graph.entry_count):
            entry = summing.graph.entries[i]
            for j in range(entry.count if entry.rule in numbers else 0):
                totals[numbers[entry.rule]] += self.beliefs[entry.term][entry.failing[j]] * (1 if entry.misses == NULL else entry.misses[j])
        for number, total in totals.items():
            if (place := number - problem.first_featured) < 0:
                ascent.found[count] = Pair(number, -total)
                count += 1
            elif fabs(total) > self.smallest:
                own = self.ascents[problem.featured[place]]
                own.found[0] = Pair(0, -total)
                own.step(self.rows[featured_row(problem, place)], 1, self.rate)
        return ascent.step(Row(NULL, NULL, 0), count, self.rate)

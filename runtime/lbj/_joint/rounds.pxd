from libc.stdint cimport int32_t, int64_t

from lbj._features.matrices cimport Matrix, Row
from lbj._learners.linear.weights cimport Weights
from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport Formulas
from lbj._logic.rules cimport Rules
from lbj._solving.elimination.plan cimport Elimination

cdef enum:
    FIXED = -1
    LATENT = -1
    LINES_AHEAD = 12


cdef class Trainee:
    cdef Weights weights
    cdef object kept
    cdef Matrix rows
    cdef const float[::1] rates
    cdef Py_ssize_t next, count
    cdef double scale
    cdef bint is_multi

    cdef void add_scores(self, double* totals, const float* scores) noexcept
    cdef void expect(self, Py_ssize_t soon, Py_ssize_t later) noexcept
    cdef Row take(self) noexcept


cdef class Columns:
    cdef Trainee trainee
    cdef const int32_t[::1] columns
    # Potentials to lend for one step, and how many are out. Without features, one serves all.
    cdef list spare
    cdef Py_ssize_t lent

    cdef Potential scored(self, Row row)


cdef class TrainingProblem:
    cdef readonly object problem
    cdef Formulas formulas
    cdef Rules rules
    cdef Factors factors
    cdef bytes base
    # For each variable its trainee and its first choice; for each factor its columns; each learned penalty's rule and number.
    cdef readonly const int32_t[::1] variables, layouts, penalties
    # Each rule whose weight comes from features has a number of its own, from `first_featured`. These are their trainees.
    cdef const int32_t[::1] featured
    cdef Py_ssize_t first_featured
    cdef public Elimination plan
    # What the solver may keep between steps, unless the rules' weights change.
    cdef readonly dict kept
    # For the CRF.
    cdef public object summing


cdef class Rounds:
    cdef list trainees, layouts, problems
    cdef const int32_t[::1] shapes, golds
    cdef const int64_t[::1] gold_starts
    cdef const int64_t[:, ::1] row_starts
    cdef Weights penalties
    cdef object solve, complete
    cdef double learning_rate, margin
    cdef bint averaged, is_local
    # This step's row for each variable, each factor and each rule that has features, and its predicted and its wanted values.
    cdef Row* rows
    cdef int32_t* predicted
    cdef int32_t* wanted
    cdef Py_ssize_t row_room, predicted_room, wanted_room

    cdef int step(self, TrainingProblem problem, const int32_t* gold) except -1
    cdef int score(self, TrainingProblem problem, const int32_t* gold) except -1
    cdef void predict_locally(self, TrainingProblem problem, const int32_t* gold) noexcept
    cdef int update_variables(self, TrainingProblem problem, const int32_t* gold) except -1
    cdef int update_factors(self, TrainingProblem problem) except -1
    cdef int update_penalties(self, TrainingProblem problem) except -1


cdef inline Py_ssize_t featured_row(TrainingProblem problem, Py_ssize_t place) noexcept:
    """Where that rule's row is among a step's."""
    return problem.variables.shape[0] // 2 + problem.factors.count + place

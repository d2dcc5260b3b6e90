"""What the two ways of summing share."""

from array import array

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from cpython.mem cimport PyMem_Free

from lbj._logic.formulas cimport Choice, Formulas
from lbj._memory cimport allocate


cdef class Summing:
    """Like a graph, it reads the scores and the weights at each forward pass. The other passes follow a forward one."""

    def __init__(self, Graph graph not None):
        self.graph, self.tables = graph, np.empty(graph.table_size + 1)

    cdef double forward(self, const int32_t* fixed) except? -1:
        """The logarithm of the sum, with each score less its choice's best. It leaves out the constant rules.

        `fixed` has a value or -1 for each choice, or is NULL.
        """
        raise NotImplementedError

    cdef int backward(self, double* marginals, double** beliefs, double* misses) except -1:
        """Add each value's probability to `marginals`, which is laid out as the scores are.

        Unless they are NULL: add each cell's to the table that `beliefs` has for its term, if it has one; and to
        `misses`, the expected miss of each measured penalty's wide rules.
        """
        raise NotImplementedError

    cdef int draw(self, const double* uniforms, int32_t* values) except -1:
        raise NotImplementedError

    def log_sum(self, const int32_t[::1] fixed=None):
        if fixed is not None and fixed.shape[0] != self.graph.formulas.choice_count:
            raise ValueError("these values are for other formulas")
        return self.forward(&fixed[0]) if fixed is not None and fixed.shape[0] else self.forward(NULL)

    cdef double forward_under(self, const double[::1] scores, const int32_t[::1] fixed) except? -1:
        """The whole logarithm of the sum, but for the constant rules. These scores replace its own for good."""
        cdef Formulas formulas = self.graph.formulas
        cdef Py_ssize_t i, value
        cdef Choice* choice
        cdef double total = 0
        if scores.shape[0] != formulas.score_count or (fixed is not None and fixed.shape[0] != formulas.choice_count):
            raise ValueError("these arrays are for other formulas")
        if not formulas.choice_count:
            return self.forward(NULL)
        memcpy(formulas.scores, &scores[0], formulas.score_count * sizeof(double))
        for i in range(formulas.choice_count):
            # Which values are possible stays as it was planned.
            choice = &formulas.choices[i]
            for value in range(choice.size):
                if scores[choice.offset + value] > scores[choice.offset + choice.best]:
                    choice.best = <int32_t> value
            total += scores[choice.offset + choice.best]
        if total == -INFINITY:
            return total
        return total + (self.forward(NULL) if fixed is None else self.forward(&fixed[0]))

    def log_sum_under(self, const double[::1] scores not None):
        """Its own scores are left as they were."""
        cdef Formulas formulas = self.graph.formulas
        cdef bytes usual = (<char*> formulas.scores)[:formulas.score_count * sizeof(double)]
        cdef bytes planned = (<char*> formulas.choices)[:formulas.choice_count * sizeof(Choice)]
        try:
            return self.forward_under(scores, None)
        finally:
            memcpy(formulas.scores, <const char*> usual, len(usual))
            memcpy(formulas.choices, <const char*> planned, len(planned))

    def differentiate(self, const double[::1] scores not None, const int32_t[::1] fixed, double[::1] gradient not None,
                      const int64_t[::1] places not None):
        """What `forward_under` gives. Its gradient is added to `gradient`, which starts as the scores do.

        That of each factor's table goes to its place there, unless that is -1.
        """
        cdef Py_ssize_t i
        cdef double** beliefs
        if gradient.shape[0] <= scores.shape[0] or places.shape[0] != self.graph.factors.count:
            raise ValueError("these arrays are for other formulas")
        cdef double total = self.forward_under(scores, fixed)
        if total == -INFINITY:
            return total
        beliefs = <double**> allocate(self.graph.term_count + 1, sizeof(double*))
        try:
            for i in range(self.graph.term_count):
                beliefs[i] = &gradient[places[i]] if i < places.shape[0] and places[i] >= 0 else NULL
            self.backward(&gradient[0], beliefs, NULL)
        finally:
            PyMem_Free(beliefs)
        return total

    def marginals(self):
        cdef double[::1] marginals = np.zeros(self.graph.formulas.score_count + 1)
        self.backward(&marginals[0], NULL, NULL)
        return np.asarray(marginals)[:self.graph.formulas.score_count]

    def sample(self, random):
        cdef Py_ssize_t count = self.graph.formulas.choice_count
        cdef double[::1] uniforms = random.random_sample(count + 1)
        cdef int32_t[::1] values = np.zeros(count + 1, np.int32)
        self.draw(&uniforms[0], &values[0])
        return array("i", (<char*> &values[0])[:4 * count])

"""What the two ways of summing share."""

from array import array

import numpy as np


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

"""The sum over a problem's answers, as the product of the sums over its independent parts."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from lbj._logic.formulas cimport Choice
from lbj._memory cimport allocate
from lbj._solving.elimination.graph cimport Graph
from lbj._solving.summing.base cimport Summing


@cython.final
cdef class Multiplicand:
    """The summing of one part, and the numbers that the part's members have in the whole."""

    cdef Summing summing
    # A term that the whole's graph lacks has -1.
    cdef const int32_t[::1] choices, rules, terms, penalties
    cdef int32_t[::1] values
    # Its marginals, and then the misses of its penalties.
    cdef double[::1] found
    cdef double** beliefs

    def __init__(self, Summing summing not None, choices, rules, terms, penalties):
        self.summing, self.choices, self.rules, self.terms, self.penalties = summing, choices, rules, terms, penalties
        self.values = np.zeros(len(choices) + 1, np.int32)
        self.found = np.zeros(summing.graph.formulas.score_count + len(penalties) + 1)
        self.beliefs = <double**> allocate(len(terms), sizeof(double*))

    def __dealloc__(self):
        PyMem_Free(self.beliefs)

    cdef double forward(self, Graph whole, const int32_t* fixed) except? -1:
        """It first copies the scores, the weights and the factors' tables, which training changes in the whole."""
        cdef Graph own = self.summing.graph
        cdef Py_ssize_t i
        cdef Choice choice
        for i in range(self.choices.shape[0]):
            choice = whole.formulas.choices[self.choices[i]]
            memcpy(own.formulas.scores + own.formulas.choices[i].offset, whole.formulas.scores + choice.offset,
                   choice.size * sizeof(double))
            own.formulas.choices[i].best, self.values[i] = choice.best, -1 if fixed == NULL else fixed[self.choices[i]]
        for i in range(self.rules.shape[0]):
            own.rules.weights[i] = whole.rules.weights[self.rules[i]]
        for i in range(own.factors.count):
            own.factors.potentials[i] = whole.factors.potentials[self.terms[i]]
        return self.summing.forward(&self.values[0])

    cdef int backward(self, Graph whole, double* marginals, double** beliefs, double* misses) except -1:
        cdef Py_ssize_t i, value, place = 0
        cdef Choice choice
        cdef double* own_misses = &self.found[self.summing.graph.formulas.score_count]
        self.found[:] = 0
        for i in range(self.terms.shape[0]):
            self.beliefs[i] = NULL if beliefs == NULL or self.terms[i] < 0 else beliefs[self.terms[i]]
        self.summing.backward(&self.found[0], self.beliefs, own_misses)
        for i in range(self.choices.shape[0]):
            choice = whole.formulas.choices[self.choices[i]]
            for value in range(choice.size):
                marginals[choice.offset + value] += self.found[place + value]
            place += choice.size
        for i in range(self.penalties.shape[0] if misses != NULL else 0):
            misses[self.penalties[i]] += own_misses[i]
        return 0


@cython.final
cdef class Product(Summing):
    cdef list parts

    def __init__(self, Graph graph not None, list parts not None):
        """Each of the graph's choices, rules and factors is in one of the multiplicands."""
        super().__init__(graph)
        self.parts = parts

    cdef double forward(self, const int32_t* fixed) except? -1:
        cdef Multiplicand part
        cdef double total = 0
        for part in self.parts:
            total += part.forward(self.graph, fixed)
            if total == -INFINITY:
                break
        return total

    cdef int backward(self, double* marginals, double** beliefs, double* misses) except -1:
        cdef Multiplicand part
        for part in self.parts:
            part.backward(self.graph, marginals, beliefs, misses)
        return 0

    cdef int draw(self, const double* uniforms, int32_t* values) except -1:
        cdef Multiplicand part
        cdef Py_ssize_t i
        for part in self.parts:
            part.summing.draw(uniforms, &part.values[0])
            uniforms += part.choices.shape[0]
            for i in range(part.choices.shape[0]):
                values[part.choices[i]] = part.values[i]
        return 0

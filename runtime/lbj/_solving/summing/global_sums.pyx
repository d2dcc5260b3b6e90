"""Sums over a problem that is one global constraint alone, by the constraint's own method."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from lbj._solving.elimination.graph cimport Graph
from lbj._solving.summing.base cimport Summing

from lbj._logic.rules import Rules
from lbj._solving.candidates import Pooled, subtract_losses


@cython.final
cdef class GlobalSums(Summing):
    """It has no tables of rules, and so counts all of them as wide."""

    cdef object found, method, scores, pooled
    # For each learned penalty, how many of its rules fail at each slot.
    cdef dict failures
    cdef double total
    cdef double[::1] chances

    def __init__(self, found, learned, method):
        """`method` takes the gains, and gives the logarithm of the sum and the candidates' probabilities."""
        formulas, rules, factors, _ = found.problem
        super().__init__(Graph(formulas, rules, factors, 0))
        self.found, self.method, self.failures = found, method, {}
        for index in found.narrow_rules:
            if index in learned:
                failures = self.failures.setdefault(learned[index], np.zeros(formulas.score_count))
                subtract_losses(formulas, Rules([(rules[index][0], -1)]), failures)

    cdef double forward(self, const int32_t* fixed) except? -1:
        cdef Py_ssize_t count = self.graph.formulas.choice_count
        scores = self.found.scores(fixed=None if fixed == NULL else np.frombuffer((<const char*> fixed)[:4 * count], np.int32))
        if self.scores is None or not np.array_equal(scores, self.scores):
            self.scores, self.pooled = None, Pooled(self.found.candidates, scores, True)
            total, chances = (-INFINITY, self.pooled.gains) if self.pooled.base == -INFINITY else self.method(self.pooled.gains)
            self.scores, self.total = scores, self.pooled.base + total
            self.chances = self.pooled.marginals(chances)
        return self.total

    cdef int backward(self, double* marginals, double** beliefs, double* misses) except -1:
        cdef Py_ssize_t i, factor, penalty, first
        for i in range(self.chances.shape[0]):
            marginals[i] += self.chances[i]
        for factor in self.found.narrow_factors if beliefs != NULL else ():
            slots = self.found.slots_of(factor)
            first = slots.start
            for i in range(first, <Py_ssize_t> slots.stop if beliefs[factor] != NULL else 0):
                beliefs[factor][i - first] += self.chances[i]
        for penalty, failures in self.failures.items() if misses != NULL else ():
            misses[penalty] += failures @ np.asarray(self.chances)
        return 0

    cdef int draw(self, const double* uniforms, int32_t* values) except -1:
        random = np.random.RandomState(int(uniforms[0] * 4294967296.0))
        chosen = self.found.constraint.exact_draw(self.pooled.gains, random)
        noisy = Pooled(self.found.candidates, self.scores + random.gumbel(size=len(self.scores)))
        for choice, value in enumerate(noisy.assignment(chosen)):
            values[<Py_ssize_t> choice] = value
        return 0

"""Between a problem's choices and a global constraint's candidates.

A candidate is some of one choice's values. The places of a problem's scores are called *slots*.
"""

from array import array

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport abs

from lbj._logic.formulas cimport CONSTANT, TRUE, Choice, Formulas, Node, leaf_has
from lbj._logic.rules cimport Rules

cdef enum:
    NONE = -1
    # In place of a choice: the candidate is chosen whatever happens.
    ALWAYS = -2


def subtract_losses(Formulas formulas not None, Rules rules not None, double[::1] scores not None):
    """Each rule is a leaf. Its weight comes off the scores of the values at which it fails."""
    cdef Py_ssize_t i
    cdef int32_t value
    cdef const Node* leaf
    for i in range(rules.count):
        leaf = &formulas.nodes[abs(rules.literals[i])]
        for value in range(formulas.choices[leaf.subject].size):
            if leaf_has(leaf, formulas.parts, value) != (rules.literals[i] > 0):
                scores[formulas.choices[leaf.subject].offset + value] -= rules.weights[i]


@cython.final
cdef class Candidates:
    cdef Formulas formulas
    # Each slot's candidate, and each candidate's choice.
    cdef const int32_t[::1] owners
    cdef int32_t[::1] choices
    cdef readonly Py_ssize_t count

    def __init__(self, Formulas formulas not None, const int32_t[::1] owners not None, Py_ssize_t count):
        """If a choice has several candidates, they have all of its values, and the constraint chooses just one."""
        cdef Py_ssize_t choice, slot
        self.formulas, self.owners, self.count, self.choices = formulas, owners, count, np.full(count, NONE, np.int32)
        for choice in range(formulas.choice_count):
            for slot in range(formulas.choices[choice].offset, formulas.choices[choice].offset + formulas.choices[choice].size):
                if owners[slot] != NONE:
                    self.choices[owners[slot]] = <int32_t> choice

    @staticmethod
    def of(Formulas formulas not None, const int32_t[::1] literals not None):
        """Each is a leaf or a constant. None if two are of one choice."""
        cdef int32_t[::1] owners = np.full(formulas.score_count, NONE, np.int32)
        cdef bytearray is_used = bytearray(formulas.choice_count)
        cdef Py_ssize_t i
        cdef int32_t value
        cdef const Node* leaf
        for i in range(literals.shape[0]):
            leaf = &formulas.nodes[abs(literals[i])]
            if leaf.kind == CONSTANT:
                continue
            if is_used[leaf.subject]:
                return None
            is_used[leaf.subject] = True
            for value in range(formulas.choices[leaf.subject].size):
                if leaf_has(leaf, formulas.parts, value) == (literals[i] > 0):
                    owners[formulas.choices[leaf.subject].offset + value] = <int32_t> i
        cdef Candidates found = Candidates(formulas, owners, literals.shape[0])
        for i in range(literals.shape[0]):
            if literals[i] == TRUE:
                found.choices[i] = ALWAYS
        return found


@cython.final
cdef class Pooled:
    """The scores of each candidate's values, and of each choice's other values, pooled by their best or by their sum."""

    cdef Candidates candidates
    cdef const double[::1] scores
    # For the candidates and then for the choices' other values: the pooled score, and the best value.
    cdef double[::1] pools
    cdef int32_t[::1] best
    cdef readonly object gains
    # The total score if no candidate were chosen but those that must be. It is minus infinity if some choice has no value.
    cdef readonly double base

    def __init__(self, Candidates candidates not None, const double[::1] scores not None, bint is_sum=False):
        cdef Formulas formulas = candidates.formulas
        cdef Py_ssize_t i, slot, pool, count = candidates.count, size = count + formulas.choice_count
        cdef Choice choice
        self.candidates, self.scores, self.gains = candidates, scores, np.empty(count)
        self.pools, self.best = np.full(size, -INFINITY), np.full(size, NONE, np.int32)
        cdef double[::1] gains = self.gains, totals = np.zeros(size if is_sum else 0)
        for i in range(formulas.choice_count):
            choice = formulas.choices[i]
            for slot in range(choice.offset, choice.offset + choice.size):
                pool = self.pool_of(i, slot)
                if scores[slot] > self.pools[pool] or self.best[pool] == NONE:
                    self.pools[pool], self.best[pool] = scores[slot], <int32_t> (slot - choice.offset)
            for slot in range(choice.offset, choice.offset + choice.size if is_sum else 0):
                pool = self.pool_of(i, slot)
                totals[pool] += 1 if scores[slot] == self.pools[pool] else exp(scores[slot] - self.pools[pool])
        for pool in range(size if is_sum else 0):
            self.pools[pool] += log(totals[pool]) if totals[pool] > 1 else 0
        cdef double[::1] bases = np.zeros(formulas.choice_count)
        for i in range(formulas.choice_count):
            bases[i] = 0 if self.best[count + i] == NONE else self.pools[count + i]
        for pool in range(count):
            if (i := candidates.choices[pool]) < 0:
                gains[pool] = INFINITY if i == ALWAYS else -INFINITY
            elif bases[i] == -INFINITY:
                gains[pool], bases[i] = INFINITY, self.pools[pool]
            else:
                gains[pool] = self.pools[pool] - bases[i]
        for i in range(formulas.choice_count):
            self.base += bases[i]

    cdef inline Py_ssize_t pool_of(self, Py_ssize_t choice, Py_ssize_t slot) noexcept:
        return self.candidates.count + choice if self.candidates.owners[slot] == NONE else self.candidates.owners[slot]

    def assignment(self, const uint8_t[::1] chosen not None, const int32_t[::1] kept=None):
        """The best values that choose just these. Values that are to be `kept` change only where they must."""
        cdef Candidates candidates = self.candidates
        cdef Py_ssize_t i, choice, count = candidates.formulas.choice_count
        found = array("i", bytes(4 * count))
        cdef int32_t[::1] values = found
        for i in range(count):
            values[i] = self.best[candidates.count + i] if kept is None else kept[i]
        for i in range(candidates.count):
            if (choice := candidates.choices[i]) < 0:
                continue
            if kept is None:
                values[choice] = self.best[i] if chosen[i] else values[choice]
            elif (candidates.owners[candidates.formulas.choices[choice].offset + kept[choice]] == i) != chosen[i]:
                values[choice] = self.best[i if chosen[i] else candidates.count + choice]
        return found

    def marginals(self, const double[::1] chances not None):
        """Each slot's probability, from each candidate's. The scores must be pooled by their sum."""
        cdef Candidates candidates = self.candidates
        cdef Formulas formulas = candidates.formulas
        cdef Py_ssize_t i, slot, pool
        cdef double[::1] shares = np.concatenate([chances, np.ones(formulas.choice_count)])
        found = np.zeros(formulas.score_count)
        cdef double[::1] marginals = found
        for i in range(candidates.count):
            if candidates.choices[i] >= 0:
                shares[candidates.count + candidates.choices[i]] -= chances[i]
        for i in range(formulas.choice_count):
            for slot in range(formulas.choices[i].offset, formulas.choices[i].offset + formulas.choices[i].size):
                if self.scores[slot] > -INFINITY:
                    pool = self.pool_of(i, slot)
                    marginals[slot] = max(shares[pool], 0.0) * exp(self.scores[slot] - self.pools[pool])
        return found

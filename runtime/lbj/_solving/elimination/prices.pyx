"""Prices for counting and arithmetic rules that an elimination has left out: their Lagrange multipliers.

The scores are made to pay a price for each unit of such a rule's sum. With the right prices, the best answer without
the rules nearly obeys them, so the messages are a close guide. Any prices at all leave the search exact.
"""

from array import array

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport abs

from lbj._logic.evaluation cimport loss_of, sum_of, sweep
from lbj._logic.formulas cimport SET, Formulas, Node, coefficient_of, is_per_unit, scale_of, signed_bound
from lbj._logic.rules cimport Rules
from lbj._solving.elimination.plan cimport Elimination

from lbj._solving import patience

cdef enum:
    # The aim is halved after this many steps without a better bound.
    STEPS_IN_VAIN = 6

# A step keeps this much of the last one's direction, which damps zigzags.
cdef double MOMENTUM = 0.7
# What one step aims to gain stays within these multiples of a typical difference between scores.
cdef double FINEST_AIM = 5e-3, BOLDEST_AIM = 1e6


@cython.final
cdef class Pricing:
    cdef Formulas formulas
    cdef Rules left_out
    # The rules to build the graph from: those that it had, and one for each part of a rule that may get a price.
    cdef readonly Rules rules
    # Those rules, by their indexes among the ones left out; and where each one's parts start.
    cdef readonly list priced
    cdef list starts
    cdef double[::1] lengths, highest
    cdef readonly object prices
    # The best assignment that it met which obeys the hard rules.
    cdef readonly object known

    def __cinit__(self, Formulas formulas not None, Rules kept not None, Rules left_out not None):
        cdef Py_ssize_t i, j
        cdef const Node* node
        self.formulas, self.left_out, self.rules, self.priced, self.starts = formulas, left_out, kept.copy(), [], []
        self.lengths, self.highest = np.zeros(left_out.count), np.zeros(left_out.count)
        for i in range(left_out.count):
            node = &formulas.nodes[abs(left_out.literals[i])]
            if node.kind > SET and node.size and (left_out.weights[i] == INFINITY or is_per_unit(node)):
                for j in range(node.size):
                    self.lengths[len(self.priced)] += coefficient_of(node, formulas.parts, j) ** 2
                self.lengths[len(self.priced)] = sqrt(self.lengths[len(self.priced)])
                self.highest[len(self.priced)] = left_out.weights[i] / (scale_of(node, formulas.parts) if is_per_unit(node) else 1)
                self.priced.append(i)
                self.starts.append(self.rules.count)
                for j in range(node.size):
                    self.rules.add(-formulas.parts[node.start + j], 0)
        self.starts.append(self.rules.count)
        self.prices = np.zeros(len(self.priced))

    cdef int pay(self, const double[::1] prices) except -1:
        cdef Py_ssize_t i, j, start
        cdef int32_t literal
        cdef const Node* node
        for i in range(prices.shape[0]):
            literal, start = self.left_out.literals[<Py_ssize_t> self.priced[i]], self.starts[i]
            node = &self.formulas.nodes[abs(literal)]
            for j in range(node.size):
                self.rules.weights[start + j] = (-prices[i] if literal > 0 else prices[i]) * coefficient_of(node, self.formulas.parts, j)
        return 0

    @property
    def largest_payment(self):
        """The scores' sums are rounded at about this size."""
        cdef Py_ssize_t i
        return sum([fabs(self.rules.weights[i]) for i in range(self.starts[0], self.rules.count)])

    cdef double typical_difference(self) noexcept:
        cdef Py_ssize_t choice, value, count = 0
        cdef double total = 0
        cdef const double* scores
        for choice in range(self.formulas.choice_count):
            scores = self.formulas.scores + self.formulas.choices[choice].offset
            for value in range(self.formulas.choices[choice].size):
                if -INFINITY < scores[value] < scores[self.formulas.choices[choice].best]:
                    total, count = total + scores[self.formulas.choices[choice].best] - scores[value], count + 1
        return total / count if count else 1

    cdef double parts_to_flip(self, const double[::1] excess) except -1:
        """Roughly, for all the rules to hold."""
        cdef Py_ssize_t i
        cdef double total = 0
        for i in range(excess.shape[0]):
            if self.highest[i]:
                total += max(-excess[i], 0) * sqrt(self.starts[i + 1] - self.starts[i]) / self.lengths[i]
        return total

    def settle(self, Elimination plan not None, Py_ssize_t most_steps, double deadline):
        """Lower the bound on the optimum by subgradient steps, and leave `rules` with the best prices."""
        cdef Formulas formulas = self.formulas
        cdef Py_ssize_t i, step, in_vain = 0, count = len(self.priced)
        cdef double[::1] best = self.prices, prices = np.zeros(count), excess = np.zeros(count), direction = np.zeros(count)
        cdef int32_t[::1] values = np.zeros(formulas.choice_count + 1, np.int32)
        cdef double typical = self.typical_difference(), aim = typical, lowest = INFINITY, reached = -INFINITY
        cdef double bound, objective, total, length
        cdef int32_t literal
        cdef bytearray states
        wide = set(plan.graph.wide)
        for i in range(count):
            if not (0 < self.lengths[i] < INFINITY and wide.isdisjoint(range(self.starts[i], self.starts[i + 1]))):
                self.highest[i], self.lengths[i] = 0, 1
        for step in range(most_steps):
            self.pay(prices)
            if patience.is_past(deadline) or not plan.run(&values[0]):
                break
            states, bound, objective = sweep(formulas, &values[0]), plan.total, plan.total
            for i in range(count):
                literal = self.left_out.literals[<Py_ssize_t> self.priced[i]]
                total = sum_of(&formulas.nodes[abs(literal)], formulas.parts, states) * (1 if literal > 0 else -1)
                excess[i] = total - signed_bound(&formulas.nodes[abs(literal)], formulas.parts, literal)
                bound, objective = bound - prices[i] * (total - excess[i]), objective - prices[i] * total
            for i in range(self.left_out.count):
                objective -= loss_of(formulas, self.left_out.literals[i], self.left_out.weights[i], states)
            if objective > reached:
                reached, self.known = objective, array("i", (<char*> &values[0])[:4 * formulas.choice_count])
            if not step:
                aim = typical * max(1, self.parts_to_flip(excess) / 2)
            if bound < lowest:
                aim = min(1.5 * aim, BOLDEST_AIM * typical) if step and bound < lowest - aim / 2 else aim
                lowest, in_vain, best[:] = bound, 0, prices
            elif (in_vain := in_vain + 1) == STEPS_IN_VAIN:
                aim, in_vain = aim / 2, 0
            aim, length = min(aim, lowest - reached), 0
            for i in range(count):
                direction[i] = excess[i] / self.lengths[i] + MOMENTUM * direction[i]
                if (direction[i] > 0 and prices[i] == 0) or (direction[i] < 0 and prices[i] == self.highest[i]):
                    direction[i] = 0
                length += direction[i] * direction[i]
            if not length or not aim > FINEST_AIM * typical:
                break
            for i in range(count):
                total = prices[i] - (bound - lowest + aim) / length * direction[i] / self.lengths[i]
                prices[i] = min(max(total, 0), self.highest[i])
        self.pay(best)

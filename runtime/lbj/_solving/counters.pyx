"""Rules of any width, followed while the choices get their values one at a time.

Each inner node of a rule has a counter: the sum so far of its parts that hold. A leaf reports to it at its choice's
step, and an inner part at the step of its own last report. A counter whose outcome is settled becomes plus or minus
infinity, and after its last step its slot is cleared. So beginnings that leave the rules alike have equal states, and
a search can merge them.

A rule is charged as soon as its cost is certain, and no charge is negative.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, fabs
from libc.stdlib cimport abs, qsort

from lbj._logic.formulas cimport CONSTANT, SET, Node, coefficient_of, is_per_unit, leaf_has, scale_of, signed_bound
from lbj._logic.rules cimport Rules
from lbj._memory cimport reserve
from lbj._stack cimport check_stack


cdef int compare_reports(const void* a, const void* b) noexcept nogil:
    """A counter is made after those of its parts, so within a step they are settled before it hears of them."""
    cdef const Report* left = <const Report*> a
    cdef const Report* right = <const Report*> b
    if left.step != right.step or left.counter != right.counter or left.literal != right.literal:
        return left.step - right.step or left.counter - right.counter or (1 if left.literal > right.literal else -1)
    return (left.coefficient > right.coefficient) - (left.coefficient < right.coefficient)


@cython.final
cdef class Counters:
    def __cinit__(self, Formulas formulas not None, Rules rules not None, const int32_t[::1] sequence not None, prices=(),
                  bint as_written=False):
        """`sequence` has all the choices, in order. No rule that is per unit may have a negative weight.

        The first rules may have `prices`: what the scores already pay for each unit of their sums. That is taken back.
        With `as_written`, a rule costs just its weight times its miss, whatever the sign, and no weight changes the states.
        """
        cdef Py_ssize_t i
        cdef Counter counter
        cdef const Node* node
        cdef double weight, price
        self.formulas, self.sequence, self.of_nodes = formulas, sequence, {}
        self.steps = np.empty(formulas.choice_count, np.int32)
        for i in range(sequence.shape[0]):
            self.steps[sequence[i]] = <int32_t> i
        for i in range(rules.count):
            node, weight = &formulas.nodes[abs(rules.literals[i])], rules.weights[i]
            price = prices[i] if i < len(prices) else 0
            counter = Counter(0, fabs(weight), 0, price, 0, 0, 0)
            if is_per_unit(node) and weight < INFINITY:
                counter.failing, counter.under = 0, weight / scale_of(node, formulas.parts)
                counter.under = counter.under if as_written else max(counter.under - price, 0)
            elif as_written:
                counter.failing = weight
            if node.kind == CONSTANT or (node.kind > SET and not node.size):
                self.is_impossible |= weight == INFINITY and rules.literals[i] != 1
            elif weight or as_written:
                self.counter_for(rules.literals[i] if weight > 0 or as_written else -rules.literals[i], counter)
        self.lay_out()

    def __dealloc__(self):
        PyMem_Free(self.counters)
        PyMem_Free(self.reports)

    cdef int32_t inner(self, int32_t number) except -1:
        if number not in self.of_nodes:
            self.of_nodes[number] = self.counter_for(number, Counter(0, 0, 0, 0, 0, 0, 0))
        return self.of_nodes[number]

    cdef int32_t counter_for(self, int32_t literal, Counter counter) except -1:
        cdef const Node* node = &self.formulas.nodes[abs(literal)]
        cdef const int32_t* parts = self.formulas.parts
        cdef Py_ssize_t i, size = node.size if node.kind > SET else 1
        cdef int sign = 1 if literal > 0 else -1
        cdef Report report
        check_stack()
        for i in range(node.size if node.kind > SET else 0):
            if self.formulas.nodes[abs(parts[node.start + i])].kind > SET:
                self.inner(abs(parts[node.start + i]))
        counter.bound = signed_bound(node, parts, sign) if node.kind > SET else 1
        counter.first, counter.last = <int32_t> self.sequence.shape[0], 0
        reserve(&self.reports, &self.report_room, self.report_count + size, sizeof(Report))
        for i in range(size):
            report = Report(<int32_t> self.counter_count, 0, literal, -1, 1, 0, 0)
            if node.kind > SET:
                report.literal, report.coefficient = parts[node.start + i], sign * coefficient_of(node, parts, i)
            if self.formulas.nodes[abs(report.literal)].kind > SET:
                report.source = self.of_nodes[abs(report.literal)]
                report.step = self.counters[report.source].last
            else:
                report.step = self.steps[self.formulas.nodes[abs(report.literal)].subject]
            counter.first, counter.last = min(counter.first, report.step), max(counter.last, report.step)
            self.reports[self.report_count] = report
            self.report_count += 1
        reserve(&self.counters, &self.counter_room, self.counter_count + 1, sizeof(Counter))
        self.counters[self.counter_count] = counter
        self.counter_count += 1
        return <int32_t> self.counter_count - 1

    cdef int lay_out(self) except -1:
        """Order the reports, and give each counter a slot that no other has while it is in use."""
        cdef Py_ssize_t i, step, count = self.sequence.shape[0]
        cdef Report* report
        cdef Counter* counter
        cdef double[::1] rests = np.zeros(2 * self.counter_count)
        cdef list free = []
        if self.report_count:
            qsort(self.reports, self.report_count, sizeof(Report), compare_reports)
        self.starts = np.zeros(count + 1, np.int32)
        for i in range(self.report_count - 1, -1, -1):
            report = &self.reports[i]
            report.least, report.most = rests[2 * report.counter], rests[2 * report.counter + 1]
            rests[2 * report.counter + (report.coefficient > 0)] += report.coefficient
            self.starts[report.step + 1] += 1
            self.counters[report.counter].slot = -1
        for step in range(count):
            self.starts[step + 1] += self.starts[step]
            for i in range(self.starts[step], self.starts[step + 1]):
                counter = &self.counters[self.reports[i].counter]
                if counter.slot < 0:
                    self.width += not free
                    counter.slot = free.pop() if free else self.width - 1
            for i in range(self.starts[step], self.starts[step + 1]):
                report = &self.reports[i]
                if report.least == report.most:
                    free.append(self.counters[report.counter].slot)
        return 0

    cdef double step(self, Py_ssize_t step, int32_t value, double* state) noexcept:
        """Give the step's choice this value. Returns what that costs. The first state is all zeros."""
        cdef Py_ssize_t i
        cdef const Report* report
        cdef const Counter* counter
        cdef double total, added, cost = 0
        cdef bint holds
        for i in range(self.starts[step], self.starts[step + 1]):
            report = &self.reports[i]
            counter = &self.counters[report.counter]
            if report.source < 0:
                holds = leaf_has(&self.formulas.nodes[abs(report.literal)], self.formulas.parts, value)
            else:
                holds = state[self.counters[report.source].slot] > 0
            added = report.coefficient if holds == (report.literal > 0) else 0
            total = state[counter.slot] + added
            if total == INFINITY:
                cost += counter.over * (added - min(report.coefficient, 0))
            elif total == -INFINITY:
                cost += counter.under * (max(report.coefficient, 0) - added)
            elif total + report.least >= counter.bound:
                cost += counter.over * (total + report.least - counter.bound)
                total = INFINITY
            elif total + report.most < counter.bound:
                if counter.failing == INFINITY:
                    return INFINITY
                cost += counter.failing + counter.under * (counter.bound - total - report.most)
                total = -INFINITY
            state[counter.slot] = total
        for i in range(self.starts[step], self.starts[step + 1]):
            if self.counters[self.reports[i].counter].last == step:
                state[self.counters[self.reports[i].counter].slot] = 0
        return cost

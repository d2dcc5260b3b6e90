"""Exact branch and bound that repairs the local answer, for problems where few rules are broken.

Each choice holds the best value that is still open to it. A rule that fails can be mended only by
flipping one of certain leaves, so the search picks such a leaf and tries it both ways. Failing
rules that are mended by different choices add their costs to the bound. A rule is watched only
once it has been seen to fail. The search gives up when its budget
of work is spent, and a linear program takes over.
"""

from array import array

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport abs

from lbj._logic.evaluation cimport sum_of
from lbj._logic.formulas cimport (
    AT_LEAST, ATOM, CONSTANT, LINEAR, OR, SET, Choice, Formulas, Node, bound_of, coefficient_of, is_per_unit, leaf_has,
    scale_of,
)
from lbj._logic.rules cimport Rules
from lbj._memory cimport allocate

from lbj._solving import patience

cdef enum:
    DEEPEST = 4000
    WORK_BETWEEN_PAUSES = 1 << 20

# A branch that can gain less than this share of the cost is a tie.
cdef double TIE = 1e-12


cdef struct ChoiceState:
    int32_t value
    int32_t failures  # how many failing rules it could mend
    int64_t round  # when `failures` and `charged` were last cleared
    double charged  # how much of the cost of changing it is already in the bound


cdef struct NodeState:
    int64_t evaluated
    int64_t visited
    bint holds


cdef struct Repair:
    int32_t leaf
    double cost


cdef struct Closing:
    int32_t choice
    int32_t value


cdef struct Branch:
    int32_t leaf  # 0 when nothing is left to mend
    double merit  # lower is better
    bint flip_first


@cython.final
cdef class Search:
    cdef Formulas formulas
    cdef Rules rules
    cdef const Node* nodes
    cdef const int32_t* parts
    cdef const Choice* choices
    cdef double* costs
    cdef char* closed
    cdef Closing* trail
    cdef ChoiceState* choice_states
    cdef NodeState* node_states
    cdef Repair* repairs
    cdef int32_t* watched
    cdef char* is_watched
    cdef char* truths
    cdef int32_t* best_values
    cdef Py_ssize_t trail_size, repair_count, watched_count
    cdef int64_t round, visit, work, budget, last_look, next_pause
    cdef double best_cost, deadline, patient_until
    cdef bint is_late

    def __cinit__(self, Formulas formulas not None, Rules rules not None, bint scored):
        cdef Py_ssize_t choice, value
        cdef Choice own
        cdef const double* scores
        self.formulas, self.rules = formulas, rules
        self.nodes, self.parts, self.choices = formulas.nodes, formulas.parts, formulas.choices
        self.costs = <double*> allocate(formulas.score_count, sizeof(double))
        self.closed = <char*> allocate(formulas.score_count, 1)
        self.trail = <Closing*> allocate(formulas.score_count, sizeof(Closing))
        self.choice_states = <ChoiceState*> allocate(formulas.choice_count, sizeof(ChoiceState))
        self.best_values = <int32_t*> allocate(formulas.choice_count, sizeof(int32_t))
        self.node_states = <NodeState*> allocate(formulas.node_count, sizeof(NodeState))
        self.repairs = <Repair*> allocate(formulas.node_count, sizeof(Repair))
        self.watched = <int32_t*> allocate(rules.count, sizeof(int32_t))
        self.is_watched = <char*> allocate(rules.count, 1)
        self.truths = <char*> allocate(formulas.node_count, 1)
        self.best_cost = INFINITY
        for choice in range(formulas.choice_count):
            own = self.choices[choice]
            scores = formulas.scores + own.offset
            self.choice_states[choice].value = own.best
            for value in range(own.size):
                self.closed[own.offset + value] = not scores[value] > -INFINITY
                self.costs[own.offset + value] = scores[own.best] - scores[value] if scored else 0

    def __dealloc__(self):
        PyMem_Free(self.costs)
        PyMem_Free(self.closed)
        PyMem_Free(self.trail)
        PyMem_Free(self.choice_states)
        PyMem_Free(self.best_values)
        PyMem_Free(self.node_states)
        PyMem_Free(self.repairs)
        PyMem_Free(self.watched)
        PyMem_Free(self.is_watched)
        PyMem_Free(self.truths)

    cdef inline int32_t wanted(self, Py_ssize_t rule) noexcept:
        """The literal whose failure costs: a reward is a penalty on the negation."""
        return -self.rules.literals[rule] if self.rules.weights[rule] < 0 else self.rules.literals[rule]

    cdef inline bint holds(self, int32_t literal) noexcept:
        cdef const Node* node = &self.nodes[abs(literal)]
        if node.kind == ATOM:
            return (self.choice_states[node.subject].value == node.start) == (literal > 0)
        return self.node_holds(abs(literal)) == (literal > 0)

    cdef bint node_holds(self, int32_t number) noexcept:
        cdef const Node* node = &self.nodes[number]
        cdef NodeState* state = &self.node_states[number]
        cdef Py_ssize_t i, missing = node.subject if node.kind == AT_LEAST else 1
        if node.kind == SET:
            return leaf_has(node, self.parts, self.choice_states[node.subject].value)
        if state.evaluated != self.round and node.kind == LINEAR:
            state.evaluated, state.holds = self.round, self.shortfall(node) <= 0
        elif state.evaluated != self.round:
            self.work += node.size
            for i in range(node.start, node.start + node.size):
                missing -= self.holds(self.parts[i])
                if not missing:
                    break
            state.evaluated, state.holds = self.round, not missing or node.kind == CONSTANT
        return state.holds

    cdef double shortfall(self, const Node* node) noexcept:
        cdef Py_ssize_t i
        cdef double total = 0
        self.work += node.size
        for i in range(node.size):
            total += coefficient_of(node, self.parts, i) * self.holds(self.parts[node.start + i])
        return bound_of(node, self.parts) - total

    cdef void find_repairs(self, int32_t literal) noexcept:
        """Add leaves, one of which must flip if this failing literal is to hold."""
        cdef int32_t part, number = abs(literal), sign = 1 if literal > 0 else -1
        cdef const Node* node = &self.nodes[number]
        cdef Py_ssize_t i
        cdef double cost
        if self.node_states[number].visited == self.visit or node.kind == CONSTANT:
            return
        self.node_states[number].visited = self.visit
        if node.kind <= SET:
            cost = self.flip_cost(node)
            if cost < INFINITY:
                self.repairs[self.repair_count] = Repair(number, cost)
                self.repair_count += 1
            return
        self.work += node.size
        for i in range(node.start, node.start + node.size):
            part = (sign if coefficient_of(node, self.parts, i - node.start) > 0 else -sign) * self.parts[i]
            if not self.holds(part):
                self.find_repairs(part)
                # A conjunction needs all its parts, so any one that fails will do.
                if node.kind == OR and sign < 0:
                    return

    cdef inline double flip_cost(self, const Node* leaf) noexcept:
        cdef const Choice* choice = &self.choices[leaf.subject]
        cdef int32_t value, present = self.choice_states[leaf.subject].value
        cdef bint now = leaf_has(leaf, self.parts, present)
        cdef double least = INFINITY
        self.work += choice.size
        for value in range(choice.size):
            if not self.closed[choice.offset + value] and self.costs[choice.offset + value] < least:
                if leaf_has(leaf, self.parts, value) != now:
                    least = self.costs[choice.offset + value]
        return least - self.costs[choice.offset + present]

    cdef double restrict(self, int32_t number, bint flip) noexcept:
        """Close the values at which the leaf would stay, or flip. Returns what that costs."""
        cdef const Node* leaf = &self.nodes[number]
        cdef const Choice* choice = &self.choices[leaf.subject]
        cdef const double* costs = self.costs + choice.offset
        cdef int32_t value, best = -1, present = self.choice_states[leaf.subject].value
        cdef bint kept = leaf_has(leaf, self.parts, present) != flip
        for value in range(choice.size):
            if self.closed[choice.offset + value]:
                continue
            if leaf_has(leaf, self.parts, value) != kept:
                self.closed[choice.offset + value] = True
                # The present value is noted as negative, so that undoing restores it.
                self.trail[self.trail_size] = Closing(leaf.subject, -1 - value if value == present else value)
                self.trail_size += 1
            elif best < 0 or costs[value] < costs[best]:
                best = value
        if flip:
            self.choice_states[leaf.subject].value = best
        return costs[best] - costs[present] if flip else 0

    cdef void undo(self, Py_ssize_t size) noexcept:
        cdef Closing closing
        while self.trail_size > size:
            self.trail_size -= 1
            closing = self.trail[self.trail_size]
            if closing.value < 0:
                closing.value = self.choice_states[closing.choice].value = -1 - closing.value
            self.closed[self.choices[closing.choice].offset + closing.value] = False

    cdef double bound(self, Branch* branch) noexcept:
        """The least that the watched rules will still cost, and the leaf to branch on."""
        cdef Py_ssize_t i
        cdef double total = 0
        self.round += 1
        self.work += self.watched_count + 1
        branch[0] = Branch(0, INFINITY, True)
        for i in range(self.watched_count):
            if not self.holds(self.wanted(self.watched[i])):
                total += self.charge(self.watched[i], branch)
                if total == INFINITY:
                    break
        return total

    cdef inline double charge(self, Py_ssize_t rule, Branch* branch) noexcept:
        cdef const Node* node = &self.nodes[abs(self.rules.literals[rule])]
        cdef double merit, share, weight = fabs(self.rules.weights[rule])
        cdef ChoiceState* state
        cdef Repair repair
        cdef Py_ssize_t i
        # It cannot miss by less unless one of the same leaves flips.
        share = weight = weight * self.shortfall(node) / scale_of(node, self.parts) if is_per_unit(node) else weight
        self.visit += 1
        self.repair_count = 0
        self.find_repairs(self.wanted(rule))
        for i in range(self.repair_count):
            repair = self.repairs[i]
            state = &self.choice_states[self.nodes[repair.leaf].subject]
            if state.round != self.round:
                state.round, state.failures, state.charged = self.round, 0, 0
            state.failures += 1
            share = min(share, max(repair.cost - state.charged, 0))
            merit = -1 if self.repair_count == 1 and weight == INFINITY else repair.cost / state.failures
            if merit < branch.merit or not branch.leaf:
                branch[0] = Branch(repair.leaf, merit, merit <= weight)
        for i in range(self.repair_count):
            self.choice_states[self.nodes[self.repairs[i].leaf].subject].charged += share
        return share

    cdef bint watch_failing(self) noexcept:
        cdef Py_ssize_t number, i, missing, rule, before = self.watched_count
        cdef const Node* node
        cdef int32_t literal
        cdef char* truths = self.truths
        self.work += self.formulas.node_count
        # One sweep in order, with no branch on any outcome, is several times faster than asking rule by rule.
        truths[1] = True
        for number in range(2, self.formulas.node_count):
            node = &self.nodes[number]
            if node.kind <= SET:
                truths[number] = leaf_has(node, self.parts, self.choice_states[node.subject].value)
                continue
            if node.kind == LINEAR:
                truths[number] = sum_of(node, self.parts, truths) >= bound_of(node, self.parts)
                continue
            missing = node.subject if node.kind == AT_LEAST else 1
            for i in range(node.start, node.start + node.size):
                missing -= truths[abs(self.parts[i])] == (self.parts[i] > 0)
            truths[number] = missing <= 0
        for rule in range(self.rules.count):
            literal = self.wanted(rule)
            if truths[abs(literal)] != (literal > 0) and not self.is_watched[rule] and self.rules.weights[rule] != 0:
                self.is_watched[rule] = True
                self.watched[self.watched_count] = <int32_t> rule
                self.watched_count += 1
        self.last_look = self.work
        return self.watched_count > before

    cdef bint may_go_on(self) except -1:
        if self.work > self.next_pause:
            self.next_pause = self.work + WORK_BETWEEN_PAUSES
            self.patient_until = -INFINITY if patience.is_past(self.patient_until) else self.patient_until
            self.is_late = patience.is_past(self.deadline)
        if self.best_cost == INFINITY:
            return self.work <= self.budget or self.patient_until > -INFINITY
        return self.work <= self.budget and not self.is_late

    cdef bint explore(self, double spent, int depth) except -1:
        """Whether everything below was searched."""
        cdef Py_ssize_t choice, inner, start = self.trail_size
        cdef Branch branch
        cdef double least
        cdef bint is_due
        while True:
            least = spent + self.bound(&branch)
            if least >= self.best_cost * (1 - TIE):
                break
            # Looking over all the rules now and then finds dead ends early, for a fraction more work.
            is_due = not branch.leaf or self.work > self.last_look + 4 * self.rules.count
            if is_due and self.watch_failing():
                continue
            if not branch.leaf:
                self.best_cost = least
                for choice in range(self.formulas.choice_count):
                    self.best_values[choice] = self.choice_states[choice].value
                break
            if depth > DEEPEST or not self.may_go_on():
                return False
            inner = self.trail_size
            if not self.explore(spent + self.restrict(branch.leaf, branch.flip_first), depth + 1):
                return False
            self.undo(inner)
            spent += self.restrict(branch.leaf, not branch.flip_first)
        self.undo(start)
        return True


def search(Formulas formulas not None, Rules rules not None, bint scored, int64_t budget, double deadline,
           double patient_until):
    """The best assignment found, or None; and whether the search was complete.

    Unless `scored`, every possible value is as good as any other. Past the `deadline`, on the monotonic clock, it
    stops at its first assignment. While it has none at all, it goes on past its budget until `patient_until`.
    """
    cdef Search state = Search(formulas, rules, scored)
    state.budget, state.patient_until, state.next_pause = budget, patient_until, WORK_BETWEEN_PAUSES
    state.deadline, state.is_late = deadline, deadline < INFINITY and patience.is_past(deadline)
    cdef bint is_complete = state.explore(0, 0)
    if state.best_cost == INFINITY:
        return None, is_complete
    return array("i", (<char*> state.best_values)[:4 * formulas.choice_count]), is_complete

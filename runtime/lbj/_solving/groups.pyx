"""Finding the rules that say "at most one of these leaves", and the matching that they may make.

`distinct` makes such a group for each label. Each of its variables then acts as one more group, since it has one value.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport abs

from lbj._forests cimport root_of
from lbj._logic.formulas cimport AT_LEAST, ATOM, OR, SET, Formulas, Node, leaf_has
from lbj._logic.rules cimport Rules

cdef enum:
    NONE = -1
    DEEPEST_CONJUNCTION = 3

cdef enum Shape:
    ONE_CHOICE, GROUP, SOME_OF, OTHER


cdef inline bint is_leaf(Formulas formulas, int32_t literal) noexcept:
    return ATOM <= formulas.nodes[abs(literal)].kind <= SET


cdef Shape shape_of(Formulas formulas, int32_t literal) noexcept:
    """A GROUP's members are its parts, negated. A clause of two leaves is a group if both are negated."""
    cdef const Node* node = &formulas.nodes[abs(literal)]
    cdef const int32_t* parts = formulas.parts + node.start
    cdef Py_ssize_t i
    if node.kind <= SET:
        return ONE_CHOICE
    if literal < 0 or not (node.kind == OR or (node.kind == AT_LEAST and node.subject == node.size - 1)):
        return OTHER
    for i in range(node.size):
        if not is_leaf(formulas, parts[i]):
            return OTHER
    return GROUP if node.kind == AT_LEAST or (node.size == 2 and parts[0] < 0 and parts[1] < 0) else SOME_OF


cdef void count_shapes(Formulas formulas, int32_t literal, int depth, Py_ssize_t* counts) noexcept:
    cdef const Node* node = &formulas.nodes[abs(literal)]
    cdef Py_ssize_t i
    if literal < 0 and node.kind == OR and depth < DEEPEST_CONJUNCTION:
        for i in range(node.start, node.start + node.size):
            count_shapes(formulas, -formulas.parts[i], depth + 1, counts)
    elif (shape := shape_of(formulas, literal)) != GROUP or node.kind == AT_LEAST:
        counts[<int> shape] += 1


def census(Formulas formulas not None, Rules rules not None):
    """How many hard groups of three or more there are; how many clauses of leaves; and how many other wide rules."""
    cdef Py_ssize_t i
    cdef Py_ssize_t counts[4]
    counts[:] = [0, 0, 0, 0]
    for i in range(rules.count):
        if rules.weights[i] == INFINITY:
            count_shapes(formulas, rules.literals[i], 0, counts)
        else:
            counts[<int> OTHER] += formulas.nodes[abs(rules.literals[i])].kind > SET
    return counts[<int> GROUP], counts[<int> SOME_OF], counts[<int> OTHER]


def by_width(Formulas formulas not None, Rules rules not None, bint are_hard):
    """The indexes of the hard or of the soft rules: those over one choice, and the others that are not soft constants."""
    cdef Py_ssize_t i
    cdef const Node* node
    cdef list narrow = [], wide = []
    for i in range(rules.count):
        node = &formulas.nodes[abs(rules.literals[i])]
        if (rules.weights[i] == INFINITY) == are_hard and (are_hard or node.kind == ATOM or node.size):
            (narrow if is_leaf(formulas, rules.literals[i]) else wide).append(i)
    return narrow, wide


def members_of(Formulas formulas not None, int32_t literal):
    """Whether the rule says "at most one" or "at least one" of some leaves, and those. None for any other rule."""
    cdef Shape shape = shape_of(formulas, literal)
    cdef Node node = formulas.nodes[abs(literal)]
    if shape != GROUP and shape != SOME_OF:
        return None
    return shape == GROUP, [each * (-1 if shape == GROUP else 1) for each in formulas.parts[node.start:node.start + node.size]]


@cython.final
cdef class _Bipartite:
    """Each group is a node, and each member is an edge between its two groups. The choices follow the rules as nodes."""

    cdef Formulas formulas
    cdef Rules rules
    cdef Py_ssize_t count
    # Each slot's candidate. Each candidate's literal, choice and two nodes.
    cdef int32_t[::1] owners, literals, choices, firsts, seconds
    # For each choice: its number of candidates, whether one of them is in two groups, and the last rule that read it.
    cdef int32_t[::1] shares, doubles, stamps
    cdef uint8_t[::1] is_taken

    def __init__(self, Formulas formulas, Rules rules):
        self.formulas, self.rules, self.owners = formulas, rules, np.full(formulas.score_count + 1, NONE, np.int32)
        self.literals, self.choices, self.firsts, self.seconds = np.empty((4, formulas.score_count + 1), np.int32)
        self.shares, self.doubles, self.stamps = np.zeros((3, formulas.choice_count + 1), np.int32)
        self.is_taken = np.zeros(rules.count + 1, np.uint8)

    cdef inline int32_t candidate_of(self, int32_t literal, int32_t number=NONE) noexcept:
        """That which has just its values; NONE if no candidate has any; and else -2. Given a `number`, it takes them."""
        cdef const Node* leaf = &self.formulas.nodes[abs(literal)]
        cdef Py_ssize_t offset = self.formulas.choices[leaf.subject].offset
        cdef bint is_one = literal > 0 and leaf.kind == ATOM
        cdef int32_t value, owner
        for value in range(leaf.start if is_one else 0, leaf.start + 1 if is_one else self.formulas.choices[leaf.subject].size):
            if is_one or leaf_has(leaf, self.formulas.parts, value) == (literal > 0):
                if (owner := self.owners[offset + value]) != NONE:
                    return owner if self.literals[owner] == literal else -2
                self.owners[offset + value] = number
        return NONE

    cdef bint fits(self, int32_t rule) noexcept:
        cdef Node node = self.formulas.nodes[self.rules.literals[rule]]
        cdef Py_ssize_t i
        cdef int32_t choice, candidate
        for i in range(node.start, node.start + node.size):
            choice, candidate = self.formulas.nodes[abs(self.formulas.parts[i])].subject, self.candidate_of(-self.formulas.parts[i])
            if candidate == -2 or self.stamps[choice] == rule + 1 or self.doubles[choice]:
                return False
            if candidate != NONE and self.shares[choice] > 1:
                return False
            self.stamps[choice] = rule + 1
        return True

    cdef void take(self, int32_t rule) noexcept:
        cdef Node node = self.formulas.nodes[self.rules.literals[rule]]
        cdef Py_ssize_t i
        cdef int32_t choice, candidate, literal
        self.is_taken[rule] = True
        for i in range(node.start, node.start + node.size):
            literal = -self.formulas.parts[i]
            choice = self.formulas.nodes[abs(literal)].subject
            if (candidate := self.candidate_of(literal, <int32_t> self.count)) == NONE:
                self.add(literal, choice, rule)
            else:
                self.seconds[candidate], self.doubles[choice] = rule, True

    cdef inline void add(self, int32_t literal, int32_t choice, int32_t node) noexcept:
        self.literals[self.count], self.choices[self.count] = literal, choice
        self.firsts[self.count], self.seconds[self.count] = node, NONE
        self.count, self.shares[choice] = self.count + 1, self.shares[choice] + 1

    cdef void share_choices(self) noexcept:
        """A choice that has several candidates is their second node. Its other values are one more candidate."""
        cdef Py_ssize_t i, slot
        cdef bint has_others
        for i in range(self.formulas.choice_count):
            has_others = False
            for slot in range(self.formulas.choices[i].size if self.shares[i] > 1 else 0):
                if self.owners[self.formulas.choices[i].offset + slot] == NONE:
                    self.owners[self.formulas.choices[i].offset + slot], has_others = <int32_t> self.count, True
            if has_others:
                self.add(0, <int32_t> i, NONE)
        for i in range(self.count):
            if self.shares[self.choices[i]] > 1:
                self.seconds[i] = <int32_t> self.rules.count + self.choices[i]

    cdef int32_t node_covered_by(self, int32_t rule) noexcept:
        """The group whose members are just this clause's leaves, or NONE."""
        cdef Node node = self.formulas.nodes[self.rules.literals[rule]]
        cdef Py_ssize_t i
        cdef int32_t candidate = self.candidate_of(self.formulas.parts[node.start]), group, other
        for group in (self.firsts[max(candidate, 0)], self.seconds[max(candidate, 0)]):
            if candidate >= 0 and 0 <= group < self.rules.count and self.formulas.nodes[self.rules.literals[group]].size == node.size:
                for i in range(node.start, node.start + node.size):
                    other = self.candidate_of(self.formulas.parts[i])
                    if other < 0 or (self.firsts[other] != group and self.seconds[other] != group):
                        break
                else:
                    return group
        return NONE


def matching_in(Formulas formulas not None, Rules rules not None):
    """The matching that these hard rules make, with any that do not fit left out. None if they make none.

    It gives each slot's candidate; the count of ends; the candidates' firsts and seconds; the firsts that must be
    matched; and a flag for each rule that it has taken.
    """
    cdef _Bipartite graph = _Bipartite(formulas, rules)
    cdef int32_t rule, kind, first, second, side
    cdef Py_ssize_t i, nodes = rules.count + formulas.choice_count
    # Groups of two come last, since many other rules look like them.
    for kind in (AT_LEAST, OR):
        for rule in range(rules.count):
            if formulas.nodes[abs(rules.literals[rule])].kind == kind and shape_of(formulas, rules.literals[rule]) == GROUP:
                if graph.fits(rule):
                    graph.take(rule)
    if not graph.count:
        return None
    graph.share_choices()
    # Each node stands for two sets: that of the nodes on its own side, and that of those on the other.
    cdef int32_t[::1] parents = np.arange(2 * nodes, dtype=np.int32), covered = np.full(rules.count, NONE, np.int32)
    cdef double[::1] claims = np.zeros(2 * nodes)
    for i in range(graph.count):
        for side in range(2 if graph.firsts[i] != NONE and graph.seconds[i] != NONE else 0):
            first, second = root_of(&parents[0], 2 * graph.firsts[i] + side), root_of(&parents[0], 2 * graph.seconds[i] + 1 - side)
            parents[max(first, second)] = min(first, second)
    # Only firsts can be required to match. A choice must be one, and a group that needs a member would like to be.
    for rule in range(rules.count):
        if shape_of(formulas, rules.literals[rule]) == SOME_OF and (first := graph.node_covered_by(rule)) != NONE:
            covered[rule] = first
            claims[root_of(&parents[0], 2 * first)] += 1
    for i in range(formulas.choice_count):
        claims[root_of(&parents[0], 2 * (rules.count + i))] += INFINITY if graph.shares[i] > 1 else 0
    cdef int32_t[::1] numbers = np.full(nodes, NONE, np.int32)
    cdef uint8_t[::1] is_first = np.zeros(nodes, np.uint8)
    cdef int32_t count = 0
    for i in range(nodes):
        first, second = root_of(&parents[0], 2 * i), root_of(&parents[0], 2 * i + 1)
        if first == second or claims[first] == claims[second] == INFINITY:
            return None
        is_first[i] = claims[first] > claims[second] or (claims[first] == claims[second] and first < second)
        if graph.is_taken[i] if i < rules.count else graph.shares[i - rules.count] > 1:
            numbers[i], count = count, count + 1
    for i in range(graph.count):
        first, second = graph.firsts[i], graph.seconds[i]
        if is_first[second] if second != NONE else not is_first[first]:
            first, second = second, first
        # A candidate that is in one group has an end of its own.
        graph.firsts[i] = count if first == NONE else numbers[first]
        graph.seconds[i] = count if second == NONE else numbers[second]
        count += first == NONE or second == NONE
    required = np.zeros(count, bool)
    cdef uint8_t[::1] is_required = required
    for i in range(nodes):
        if i >= rules.count and numbers[i] != NONE:
            is_required[numbers[i]] = True
        elif i < rules.count and covered[i] != NONE and is_first[covered[i]]:
            is_required[numbers[covered[i]]] = graph.is_taken[i] = True
    firsts, seconds = np.asarray(graph.firsts[:graph.count]), np.asarray(graph.seconds[:graph.count])
    return np.asarray(graph.owners), count, firsts, seconds, required, np.asarray(graph.is_taken)[:rules.count].view(bool)

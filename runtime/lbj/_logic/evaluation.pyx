"""The plain evaluator of ground rules, against which every solver's answer is checked."""

from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.stdlib cimport abs

from lbj._logic.formulas cimport OR, SET, TRUE, Formulas, Node, Rules, check_assignment, leaf_has


cpdef enum Verdict:
    FAILS = 0
    HOLDS = 1
    UNKNOWN = 2


def verdicts(Formulas formulas not None, Rules rules not None, const int32_t[::1] assignment not None):
    """A Verdict for each rule: unknown if it reads a value of -1."""
    check_assignment(formulas, assignment)
    cdef bytearray states = bytearray(formulas.node_count), result = bytearray(rules.count)
    cdef char* state = states
    cdef Py_ssize_t number, i, holding
    cdef bint unknown
    cdef int32_t literal
    cdef Node* node
    state[TRUE] = HOLDS
    for number in range(2, formulas.node_count):
        node = &formulas.nodes[number]
        if node.kind <= SET:
            literal = assignment[node.subject]
            state[number] = UNKNOWN if literal < 0 else leaf_has(node, formulas.parts, literal)
            continue
        holding, unknown = 0, False
        for i in range(node.start, node.start + node.size):
            literal = formulas.parts[i]
            unknown |= state[abs(literal)] == UNKNOWN
            holding += state[abs(literal)] == (literal > 0)
        state[number] = UNKNOWN if unknown else holding >= (1 if node.kind == OR else node.subject)
    for i in range(rules.count):
        literal = rules.literals[i]
        result[i] = UNKNOWN if state[abs(literal)] == UNKNOWN else state[abs(literal)] == (literal > 0)
    return result


def cost(Formulas formulas not None, Rules rules not None, const int32_t[::1] assignment not None, bint scored):
    """What the assignment gives up against each choice's best value and each rule's better outcome.

    Summing only these differences keeps small ones exact beside large scores.
    """
    cdef bytearray found = verdicts(formulas, rules, assignment)
    cdef Py_ssize_t i
    cdef double total = 0
    cdef const double* scores
    for i in range(formulas.choice_count if scored else 0):
        scores = formulas.scores + formulas.choices[i].offset
        total += scores[formulas.choices[i].best] - scores[assignment[i]]
    for i in range(rules.count):
        if (found[i] == FAILS) == (rules.weights[i] > 0):
            total += fabs(rules.weights[i])
    return total


def broken(Formulas formulas not None, Rules rules not None, assignment):
    """The indexes of the rules that fail."""
    cdef bytearray found = verdicts(formulas, rules, assignment)
    cdef Py_ssize_t i
    return [i for i in range(rules.count) if found[i] == FAILS]

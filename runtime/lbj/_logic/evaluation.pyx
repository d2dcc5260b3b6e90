"""The plain evaluator of ground rules, against which every solver's answer is checked."""

import numpy as np

from libc.stdlib cimport abs

from lbj._logic.formulas cimport (
    GLOBAL, LINEAR, OR, SET, TRUE, Node, bound_of, check_assignment, is_per_unit, largest_miss, leaf_has, scale_of,
)

from lbj._logic.global_nodes import constraint_at


cdef bint obeys(Formulas formulas, Py_ssize_t number, const char* state) except -1:
    cdef const Node* node = &formulas.nodes[number]
    cdef Py_ssize_t i
    cdef bytearray chosen = bytearray(node.size)
    for i in range(node.size):
        (<char*> chosen)[i] = holds(formulas.parts[node.start + i], state)
    return constraint_at(formulas, number)[0].holds(np.frombuffer(chosen, bool))


cdef bytearray sweep(Formulas formulas, const int32_t* values):
    """A Verdict for each node: unknown if it reads a value of -1."""
    cdef bytearray states = bytearray(formulas.node_count)
    cdef char* state = states
    cdef Py_ssize_t number, i, holding
    cdef bint unknown
    cdef int32_t literal
    cdef const Node* node
    cdef const int32_t* parts = formulas.parts
    state[TRUE] = HOLDS
    for number in range(2, formulas.node_count):
        node = &formulas.nodes[number]
        if node.kind <= SET:
            literal = values[node.subject]
            state[number] = UNKNOWN if literal < 0 else leaf_has(node, parts, literal)
            continue
        holding, unknown = 0, False
        for i in range(node.start, node.start + node.size):
            literal = parts[i]
            unknown |= state[abs(literal)] == UNKNOWN
            holding += state[abs(literal)] == (literal > 0)
        if unknown:
            state[number] = UNKNOWN
        elif node.kind == GLOBAL:
            state[number] = obeys(formulas, number, state)
        elif node.kind == LINEAR:
            state[number] = sum_of(node, parts, state) >= bound_of(node, parts)
        else:
            state[number] = holding >= (1 if node.kind == OR else node.subject)
    return states


cdef bytearray swept(Formulas formulas, const int32_t[::1] assignment):
    check_assignment(formulas, assignment)
    return sweep(formulas, &assignment[0] if assignment.shape[0] else NULL)


cdef inline double miss_of(Formulas formulas, int32_t literal, const char* state) noexcept:
    cdef const Node* node = &formulas.nodes[abs(literal)]
    if not holds(-literal, state):
        return 0
    if not is_per_unit(node):
        return 1
    return (bound_of(node, formulas.parts) - sum_of(node, formulas.parts, state)) / scale_of(node, formulas.parts)


cdef double loss_of(Formulas formulas, int32_t literal, double weight, const char* state) noexcept:
    """What a rule gives up against its best outcome."""
    cdef double miss = miss_of(formulas, literal, state)
    if weight < 0:
        return -weight * max(largest_miss(&formulas.nodes[abs(literal)], formulas.parts) - miss, 0)
    return weight * miss if miss else 0


def verdicts(Formulas formulas not None, Rules rules not None, const int32_t[::1] assignment not None):
    """A Verdict for each rule: unknown if it reads a value of -1."""
    cdef bytearray states = swept(formulas, assignment), result = bytearray(rules.count)
    cdef const char* state = states
    cdef Py_ssize_t i
    for i in range(rules.count):
        result[i] = UNKNOWN if state[abs(rules.literals[i])] == UNKNOWN else holds(rules.literals[i], state)
    return result


def misses(Formulas formulas not None, Rules rules not None, const int32_t[::1] assignment not None):
    """For the index of each rule that fails, how many times its weight is lost."""
    cdef bytearray states = swept(formulas, assignment)
    cdef const char* state = states
    cdef Py_ssize_t i
    return {i: miss_of(formulas, rules.literals[i], state) for i in range(rules.count) if holds(-rules.literals[i], state)}


def losing(Formulas formulas not None, Rules rules not None, const int32_t[::1] assignment not None):
    """The indexes of the rules that do not have their best outcome."""
    cdef bytearray states = swept(formulas, assignment)
    cdef const char* state = states
    cdef Py_ssize_t i
    return [i for i in range(rules.count) if loss_of(formulas, rules.literals[i], rules.weights[i], state)]


def cost(Formulas formulas not None, Rules rules not None, const int32_t[::1] assignment not None, bint scored):
    """What the assignment gives up against each choice's best value and each rule's best outcome.

    Summing only these differences keeps small ones exact beside large scores.
    """
    cdef bytearray states = swept(formulas, assignment)
    cdef const char* state = states
    cdef Py_ssize_t i
    cdef double total = 0
    cdef const double* scores
    for i in range(formulas.choice_count if scored else 0):
        scores = formulas.scores + formulas.choices[i].offset
        total += scores[formulas.choices[i].best] - scores[assignment[i]]
    for i in range(rules.count):
        total += loss_of(formulas, rules.literals[i], rules.weights[i], state)
    return total


def choices_in(Formulas formulas not None, int32_t literal):
    """Those that the formula reads."""
    cdef set found = set(), seen = set()
    cdef list pending = [abs(literal)]
    cdef Node node
    cdef Py_ssize_t i
    while pending:
        number = pending.pop()
        if not TRUE < number < formulas.node_count or number in seen:
            continue
        seen.add(number)
        node = formulas.nodes[<Py_ssize_t> number]
        if node.kind <= SET:
            found.add(node.subject)
        else:
            for i in range(node.start, node.start + node.size):
                pending.append(abs(formulas.parts[i]))
    return found

"""A ground problem's factors and narrow rules, as the tables of a chain."""

import numpy as np

from libc.stdint cimport int32_t
from libc.stdlib cimport abs

from lbj._logic.factors cimport Potential
from lbj._solving.elimination.graph cimport Entry, Graph


cdef Py_ssize_t place_of(Graph graph, Py_ssize_t term, const int32_t[::1] places) noexcept:
    """That of its one choice, or of the later of two neighbours. For any other term, -1."""
    cdef const int32_t* scope = graph.scopes + graph.terms[term].start
    if graph.terms[term].arity == 1:
        return places[scope[0]]
    if graph.terms[term].arity == 2 and abs(places[scope[0]] - places[scope[1]]) == 1:
        return max(places[scope[0]], places[scope[1]])
    return -1


def tables_of(Graph graph not None, const int32_t[::1] places not None, Py_ssize_t labels, dict known not None):
    """For each place its own scores and its table, and the indexes of the rules that are in neither.

    `places` has each choice's. Arrays that are equal are one, which `known` keeps. None if a factor is off the chain.
    """
    cdef Py_ssize_t i, j, term, place, cell, size = labels * labels
    cdef list at_place = [[] for _ in range(places.shape[0])], found = []
    cdef set left_out = set(graph.wide)
    cdef double[::1] own, table
    cdef double* target
    cdef const int32_t* scope
    cdef Entry entry
    cdef bint is_turned
    for i in range(graph.factors.count):
        if (place := place_of(graph, i, places)) < 0:
            return None
        at_place[place].append(i)
    for i in range(graph.entry_count):
        if (place := place_of(graph, graph.entries[i].term, places)) < 0:
            left_out.add(graph.entries[i].rule)
        else:
            at_place[place].append(~i)
    for members in at_place:
        own, table = arrays = np.zeros(labels), np.zeros(size)
        for i in members:
            entry = graph.entries[~i] if i < 0 else entry
            term = entry.term if i < 0 else i
            scope = graph.scopes + graph.terms[term].start
            target = &own[0] if graph.terms[term].arity == 1 else &table[0]
            is_turned = graph.terms[term].arity == 2 and places[scope[0]] > places[scope[1]]
            for j in range(entry.count if i < 0 else (<Potential> graph.factors.potentials[i]).size):
                cell = entry.failing[j] if i < 0 else j
                cell = cell % labels * labels + cell // labels if is_turned else cell
                if i < 0:
                    target[cell] -= graph.rules.weights[entry.rule] * (1 if entry.misses == NULL else entry.misses[j])
                else:
                    target[cell] += (<Potential> graph.factors.potentials[i]).data[j]
        found.append((known.setdefault((1, arrays[0].tobytes()), arrays[0]),
                      known.setdefault((2, arrays[1].tobytes()), arrays[1].reshape(labels, labels))))
    return found, sorted(left_out)

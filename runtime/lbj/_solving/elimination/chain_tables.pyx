"""A ground problem's factors and narrow rules, as the tables of a chain."""

import numpy as np

from libc.stdint cimport int32_t
from libc.stdlib cimport abs
from libc.string cimport memcmp, memset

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
    # A place's own scores and then its table, and those of the place before.
    cdef double[::1] cells = np.zeros(labels + size), before = np.zeros(labels + size)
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
        cells, before = before, cells
        memset(&cells[0], 0, (labels + size) * sizeof(double))
        for i in members:
            entry = graph.entries[~i] if i < 0 else entry
            term = entry.term if i < 0 else i
            scope = graph.scopes + graph.terms[term].start
            target = &cells[0] if graph.terms[term].arity == 1 else &cells[labels]
            is_turned = graph.terms[term].arity == 2 and places[scope[0]] > places[scope[1]]
            for j in range(entry.count if i < 0 else (<Potential> graph.factors.potentials[i]).size):
                cell = entry.failing[j] if i < 0 else j
                cell = cell % labels * labels + cell // labels if is_turned else cell
                if i < 0:
                    target[cell] -= graph.rules.weights[entry.rule] * (1 if entry.misses == NULL else entry.misses[j])
                else:
                    target[cell] += (<Potential> graph.factors.potentials[i]).data[j]
        if found and not memcmp(&cells[0], &before[0], (labels + size) * sizeof(double)):
            found.append(found[len(found) - 1])
            continue
        own, table = np.array(cells[:labels]), np.array(cells[labels:]).reshape(labels, labels)
        found.append((known.setdefault((1, own.tobytes()), own), known.setdefault((2, table.tobytes()), table)))
    return found, sorted(left_out)

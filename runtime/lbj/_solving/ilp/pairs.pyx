"""A formula over two choices, written anew from its truth table. So its rows do not depend on how it was spelled.

A block is some values of one choice, with some of the other. A formula is either "no failing block", with a clause for
each; or "some holding block". Where the blocks share no values, the relaxation is as tight as any can be.
"""

import functools

import numpy as np

from libc.stdlib cimport abs

from lbj._logic.formulas cimport OR, SET, Formulas, Node

cdef enum:
    MOST_CELLS = 1 << 16


@functools.lru_cache(256)
def blocks_of(bytes failing, Py_ssize_t height, Py_ssize_t width, bint is_hard):
    """Whether the blocks hold, and the values of each. It is None if they would take far more room than the choices."""
    fails = np.zeros(height * width, bool)
    fails[np.frombuffer(failing, np.int32)] = True
    fails = fails.reshape(height, width)
    holds = not is_hard and not are_apart(fails) and are_apart(~fails)
    table = ~fails if holds else fails
    blocks = [*largest_blocks(table), *[(rows, columns) for columns, rows in largest_blocks(table.T)]]
    blocks = list(dict.fromkeys(blocks))
    room = sum([min(len(rows), height - len(rows)) + min(len(columns), width - len(columns)) for rows, columns in blocks])
    return (holds, blocks) if room <= 8 * (height + width) else None


def are_apart(table):
    return bool((np.unique(table, axis=0).sum(axis=0) <= 1).all())


def largest_blocks(table):
    """For each distinct row, its columns, with all the rows that have them."""
    return [(tuple(np.flatnonzero(table[:, row].all(axis=1)).tolist()), tuple(np.flatnonzero(row).tolist()))
            for row in np.unique(table, axis=0) if row.any()]


cdef int32_t leaf_of(Formulas formulas, int32_t choice, tuple values) except 0:
    cdef char* marks = formulas.blank_marks(choice)
    for value in values:
        marks[<Py_ssize_t> value] = True
    return formulas.marked(choice)


cdef bint is_clause(Formulas formulas, Node node) noexcept:
    cdef Py_ssize_t i
    for i in range(node.start, node.start + node.size):
        if formulas.nodes[abs(formulas.parts[i])].kind > SET:
            return False
    return node.kind == OR


cdef int32_t canonical(Reader reader, int32_t literal, bint is_hard) except 0:
    """The literal itself, unless it is over two choices and is more than one clause."""
    cdef Formulas formulas = reader.formulas
    cdef Node node = formulas.nodes[abs(literal)]
    cdef int32_t pair[2]
    cdef Py_ssize_t i
    if node.kind <= SET or is_clause(formulas, node) or not reader.is_narrow(literal) or reader.arity != 2:
        return literal
    cdef Py_ssize_t height = formulas.choices[reader.scope[0]].size, width = formulas.choices[reader.scope[1]].size
    found = blocks_of(reader.failing(literal)[0], height, width, is_hard) if height * width <= MOST_CELLS else None
    if found is None:
        return literal
    holds, blocks = found
    cdef int32_t[::1] inside = np.empty(len(blocks) + 1, np.int32)
    for i, (rows, columns) in enumerate(blocks):
        pair[0], pair[1] = leaf_of(formulas, reader.scope[0], rows), leaf_of(formulas, reader.scope[1], columns)
        inside[i] = -formulas.any_of(pair, 2, -1)
    return formulas.any_of(&inside[0], len(blocks), 1) * (1 if holds else -1)

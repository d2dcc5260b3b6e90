"""Global constraints as nodes of formulas.

Such a node's literals are its candidates. After them stand their firsts and their seconds, the count of ends, and the
split. It is only ever a hard rule by itself, and never a part of another node.
"""

import numpy as np

from libc.stdint cimport int32_t
from libc.stdlib cimport abs

from lbj._logic.formulas cimport GLOBAL, TRUE, Formulas, Node
from lbj._logic.rules cimport Rules

from lbj._global_constraints.graphs import check_ends
from lbj._global_constraints.kinds import KINDS


def node_for(Formulas formulas not None, constraint, const int32_t[::1] literals not None):
    """Its literal. Each of `literals` is a leaf or a constant."""
    given = np.asarray(literals)
    if (np.abs(given) == TRUE).all():
        return TRUE if constraint.holds(given > 0) else -TRUE
    cdef int32_t[::1] parts = np.concatenate(
        [given, constraint.firsts, constraint.seconds, [constraint.count, constraint.split, 0, 0]], dtype=np.int32, casting="same_kind")
    return formulas.intern(GLOBAL, KINDS.index(type(constraint)), &parts[0], literals.shape[0])


def constraint_at(Formulas formulas not None, int32_t literal):
    """The constraint, and its candidates' literals."""
    cdef Node node = formulas.nodes[literal]
    cdef const int32_t* parts = formulas.parts + node.start
    cdef Py_ssize_t size = node.size
    copied = np.frombuffer((<const char*> parts)[:12 * size], np.int32)
    firsts, seconds = copied[size:2 * size], copied[2 * size:]
    check_ends(parts[3 * size], firsts, seconds)
    return KINDS[node.subject](parts[3 * size], firsts, seconds, parts[3 * size + 1]), copied[:size]


def global_rules(Formulas formulas not None, Rules rules not None):
    """Their indexes."""
    cdef Py_ssize_t i
    return [i for i in range(rules.count) if formulas.nodes[abs(rules.literals[i])].kind == GLOBAL]


def literals_of_rows(Formulas formulas not None, rows, literals):
    """The formula of each row."""
    own = literals.tolist()
    for added, subtracted, least in rows:
        yield formulas.enough(least + len(subtracted), [*[own[each] for each in added], *[-own[each] for each in subtracted]])

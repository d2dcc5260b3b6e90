"""A number that tells one ground problem from another, so that a solution need not keep its problem."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from lbj._logic.clauses cimport Clauses
from lbj._logic.factors cimport Factors, Potential
from lbj._logic.formulas cimport Choice, Formulas, Node
from lbj._logic.rules cimport Rules

cdef enum:
    LANES = 4


cdef inline uint64_t mixed(uint64_t state, uint64_t word) noexcept:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 29)


cdef uint64_t with_bytes(uint64_t state, const void* data, size_t size) noexcept:
    """The lanes' multiplications overlap in the processor."""
    cdef uint64_t lanes[LANES]
    cdef uint64_t words[LANES]
    cdef size_t lane, at = 0
    for lane in range(LANES):
        lanes[lane] = size + lane
    while at < size:
        if size - at >= sizeof(words):
            memcpy(words, <const char*> data + at, sizeof(words))
        else:
            memset(words, 0, sizeof(words))
            memcpy(words, <const char*> data + at, size - at)
        for lane in range(LANES):
            lanes[lane] = mixed(lanes[lane], words[lane])
        at += sizeof(words)
    for lane in range(LANES):
        state = mixed(state, lanes[lane])
    return state


def fingerprint(Formulas formulas not None, Rules rules not None, Factors factors not None, Clauses clauses not None):
    cdef uint64_t own = 0, state = with_bytes(0, formulas.nodes, formulas.node_count * sizeof(Node))
    cdef Potential potential, last = None
    state = with_bytes(state, formulas.parts, formulas.part_count * 4)
    state = with_bytes(state, formulas.choices, formulas.choice_count * sizeof(Choice))
    state = with_bytes(state, formulas.scores, formulas.score_count * 8)
    state = with_bytes(state, rules.literals, rules.count * 4)
    state = with_bytes(state, rules.weights, rules.count * 8)
    state = with_bytes(state, clauses.literals, clauses.size * 4)
    state = with_bytes(state, factors.scopes, factors.starts[factors.count] * 4)
    for potential in factors.potentials:
        if potential is not last:
            last, own = potential, with_bytes(0, potential.data, potential.size * 8)
        state = mixed(state, own)
    return state

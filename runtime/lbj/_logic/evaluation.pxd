from libc.stdint cimport int32_t

from lbj._logic.formulas cimport Formulas, Node, coefficient_of
from lbj._logic.rules cimport Rules


cpdef enum Verdict:
    FAILS = 0
    HOLDS = 1
    UNKNOWN = 2


cdef bytearray sweep(Formulas formulas, const int32_t* values)
cdef double loss_of(Formulas formulas, int32_t literal, double weight, const char* state) noexcept


cdef inline bint holds(int32_t literal, const char* state) noexcept:
    return state[literal] == HOLDS if literal > 0 else state[-literal] == FAILS


cdef inline double sum_of(const Node* node, const int32_t* parts, const char* state) noexcept:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(node.size):
        total += coefficient_of(node, parts, i) * holds(parts[node.start + i], state)
    return total

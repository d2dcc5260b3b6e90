"""Rows that exclude an answer which HiGHS took to obey an arithmetic rule, within its own coarser tolerance."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t

from lbj._logic.evaluation cimport holds, sum_of, sweep
from lbj._logic.formulas cimport (
    LINEAR, TRUE, Formulas, Node, check_assignment, coefficient_of, is_per_unit, signed_bound,
)
from lbj._logic.sums cimport Sum, not_negative

# Beside its largest coefficient, those below this share are too small for HiGHS to weigh.
cdef double SMALL = 1e-4


@cython.final
cdef class Lemmas:
    """For some literals of LINEAR nodes, others that they imply, each with how far the first misses without it."""

    cdef readonly dict implied

    def __cinit__(self):
        self.implied = {}

    def learn(self, Formulas formulas not None, const int32_t[::1] assignment not None):
        """Add those that the assignment breaks. Returns whether any is new."""
        check_assignment(formulas, assignment)
        cdef bytearray states = sweep(formulas, &assignment[0] if assignment.shape[0] else NULL)
        cdef Py_ssize_t number
        cdef bint is_new = False
        for number in range(2, len(states)):
            if formulas.nodes[number].kind == LINEAR:
                literal = -number if holds(<int32_t> number, states) else number
                known = self.implied.setdefault(literal, {})
                for lemma, miss in lemmas_of(formulas, literal, states):
                    is_new |= lemma not in known
                    known.setdefault(lemma, miss)
        return is_new


cdef list lemmas_of(Formulas formulas, int32_t literal, const char* state):
    """The literal fails. To hold, it needs a part to flip in its favour: a large one, or else enough of the small."""
    cdef int sign = 1 if literal > 0 else -1
    cdef Node node = formulas.nodes[sign * literal]
    cdef Py_ssize_t i
    cdef int32_t part
    cdef double coefficient, largest = 0, bound = signed_bound(&node, formulas.parts, sign)
    cdef double size = fabs(bound), miss = bound - sign * sum_of(&node, formulas.parts, state)
    cdef list flips = [], large_flips = []
    cdef Sum small = Sum()
    for i in range(node.size):
        largest = max(largest, fabs(coefficient_of(&node, formulas.parts, i)))
    for i in range(node.size):
        part, coefficient = formulas.parts[node.start + i], sign * coefficient_of(&node, formulas.parts, i)
        if fabs(coefficient) < SMALL * largest:
            small.add(coefficient, part)
        elif holds(part, state):
            bound, size = bound - coefficient, size + fabs(coefficient)
        if holds(part, state) != (coefficient > 0):
            flips.append(part if coefficient > 0 else -part)
            large_flips += flips[len(flips) - 1:] if fabs(coefficient) >= SMALL * largest else []
    lemmas = [(formulas.enough(1, flips), miss)]
    if small.count and not is_per_unit(&node):
        # The subtractions have rounded the bound, and a lemma must never be too strict.
        small.add(1e-14 * size - bound, TRUE)
        lemmas.append((formulas.enough(1, [*large_flips, not_negative(formulas, small, False)]), miss))
    return lemmas

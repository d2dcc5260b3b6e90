from libc.stdint cimport int32_t

from lbj._logic.formulas cimport FALSE, Formulas
from lbj._logic.rules cimport Rules


cdef inline int32_t literal_of(object formula) except 0:
    return FALSE if formula is False else formula


cdef class Connectives:
    cdef readonly Formulas formulas
    # When auditing, each rule's premise, and no rule is left out for being always true.
    cdef readonly Rules premises
    cdef int32_t premise
    cdef int32_t* literals
    cdef Py_ssize_t literal_room
    # Those of the statement that is being built. A quantifier's list holds one for each item.
    cdef Py_ssize_t operand_count, most_operands

    cdef int check_operands(self) except -1
    cdef Py_ssize_t gather(self, object formulas) except -1
    cdef object junction(self, object formulas, object settling, int sign)
    cdef object implication(self, tuple formulas)
    cdef object counting(self, Py_ssize_t wanted, list formulas, int sign)
    cdef list comparisons(self, tuple chain, bint per_unit)
    cdef int32_t exceeds(self, object greater, object less, bint is_strict, bint per_unit) except 0


cdef inline int count_operand(Connectives self) except -1:
    self.operand_count += 1
    return self.check_operands() if self.operand_count > self.most_operands else 0

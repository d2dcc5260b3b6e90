"""The grounder's connectives and quantifiers.

They take and return literals, which are ints. A formula that Python constants have settled is True or False
instead, and only that makes a connective short-circuit.
"""

from cpython.mem cimport PyMem_Free

from lbj._logic.formulas cimport TRUE
from lbj._memory cimport reserve

from lbj._limits import OPERANDS
from lbj._logic import operands

cdef Py_ssize_t most_operands = 0


cdef class Connectives:
    def __dealloc__(self):
        PyMem_Free(self.literals)

    cdef int check_operands(self) except -1:
        global most_operands
        if self.operand_count > most_operands:
            most_operands = OPERANDS.check(self.operand_count)
        self.most_operands = most_operands
        return 0

    cdef Py_ssize_t gather(self, object formulas) except -1:
        """Put a list's or a tuple's literals in the buffer, and count those that are Python constants."""
        cdef Py_ssize_t i = 0, constants = 0
        if not formulas:
            count_operand(self)
        reserve(&self.literals, &self.literal_room, len(formulas) + 1, sizeof(int32_t))
        for formula in formulas:
            constants += formula is True or formula is False
            self.literals[i] = literal_of(formula)
            i += 1
        return constants

    cdef object junction(self, object formulas, object settling, int sign):
        cdef Py_ssize_t constants = self.gather(formulas)
        if constants or not formulas:
            for formula in formulas:
                if formula is settling:
                    return settling
            if constants == len(formulas):
                return not settling
        return sign * self.formulas.any_of(self.literals, len(formulas), sign)

    def not_(self, formula, /):
        return formula is False if formula is True or formula is False else -<int32_t> formula

    def and_(self, *formulas):
        return self.junction(formulas, False, -1)

    def or_(self, *formulas):
        return self.junction(formulas, True, 1)

    def forall(self, list formulas not None, /):
        return self.junction(formulas, False, -1)

    def exists(self, list formulas not None, /):
        return self.junction(formulas, True, 1)

    cdef object implication(self, tuple formulas):
        cdef Py_ssize_t i, last = len(formulas) - 1
        reserve(&self.literals, &self.literal_room, last + 1, sizeof(int32_t))
        for i in range(last + 1):
            if formulas[i] is True or formulas[i] is False:
                return self.junction([self.not_(formulas[i]) for i in range(last)] + [formulas[last]], True, 1)
            self.literals[i] = formulas[i]
        self.literals[last] = -self.literals[last]
        return self.formulas.any_of(self.literals, last + 1, -1)

    def implies(self, *formulas):
        """All but the last, together, imply the last."""
        return self.implication(formulas)

    def rule(self, *formulas):
        """`implies`, as a whole statement, whose premise an audit wants."""
        if self.premises is not None:
            self.premise = literal_of(self.junction(formulas[:len(formulas) - 1], False, -1))
        return self.implication(formulas)

    def iff(self, left, right, /):
        return self.junction((self.implication((left, right)), self.implication((right, left))), False, -1)

    cdef object counting(self, Py_ssize_t wanted, list formulas, int sign):
        cdef bint is_constant = self.gather(formulas) == len(formulas)
        cdef int32_t literal = self.formulas.at_least(wanted, self.literals, len(formulas), sign)
        if is_constant:
            return literal == TRUE
        return literal

    def atleast(self, count, list formulas not None, /):
        return self.counting(operands.count(count, len(formulas)), formulas, 1)

    def atmost(self, count, list formulas not None, /):
        return self.counting(len(formulas) - operands.count(count, len(formulas)), formulas, -1)

    def exactly(self, count, list formulas not None, /):
        return self.junction((self.atleast(count, formulas), self.atmost(count, formulas)), False, -1)

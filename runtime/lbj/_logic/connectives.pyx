"""The grounder's connectives, quantifiers and comparisons.

They take and return literals, which are ints. A formula that Python constants have settled is True or False
instead, and only that makes a connective short-circuit.
"""

from cpython.mem cimport PyMem_Free

from lbj._logic.formulas cimport TRUE
from lbj._logic.sums cimport Sum, difference, not_negative
from lbj._memory cimport reserve

from lbj._limits import OPERANDS
from lbj._logic import operands

cdef Py_ssize_t most_operands = 0


cdef inline Py_ssize_t count_of(object count, Py_ssize_t most) except -2:
    return count if type(count) is int and 0 <= count <= most else operands.count(count, most)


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
        return self.counting(count_of(count, len(formulas)), formulas, 1)

    def atmost(self, count, list formulas not None, /):
        return self.counting(len(formulas) - count_of(count, len(formulas)), formulas, -1)

    def exactly(self, count, list formulas not None, /):
        return self.junction((self.atleast(count, formulas), self.atmost(count, formulas)), False, -1)

    # Arithmetic. A term is a number or a Sum, and Python's own operators combine them.

    def indicator(self, formula, /):
        """1 if it holds, and else 0."""
        if formula is True or formula is False:
            return int(formula)
        cdef Sum term = Sum()
        term.add(1, formula)
        return term

    def count(self, list formulas not None, /):
        cdef Sum total = Sum()
        for formula in formulas:
            total.add(1, literal_of(formula))
        return total

    def total(self, list addends not None, /):
        """Each is a tuple of a term, and the formulas that must hold for it to count."""
        cdef Sum total = Sum()
        cdef tuple addend
        cdef int32_t pair[2]
        cdef Py_ssize_t i, start
        for addend in addends:
            count_operand(self)
            start = total.count
            total.add_term(addend[0], 1)
            if len(addend) > 1:
                pair[0] = literal_of(addend[1] if len(addend) == 2 else self.junction(addend[1:], False, -1))
                start, total.count = total.count, start
                for i in range(total.count, start):
                    pair[1] = total.addends[i].literal
                    total.add(total.addends[i].coefficient, -self.formulas.any_of(pair, 2, -1))
        return total

    def comparison(self, *chain):
        """Terms, with a sign between each two."""
        cdef list formulas = self.comparisons(chain, False)
        if not any([type(term) is Sum for term in chain]):
            return FALSE not in formulas
        return self.junction(formulas, False, -1)

    def misses(self, *chain):
        """The same for `per unit`: a list of formulas, whose misses add up to its own."""
        return self.comparisons(chain, True)

    def count_misses(self, list formulas not None, str sign not None, count, /):
        """The same for a counting quantifier."""
        operands.count(count, 0)
        return self.comparisons((self.count(formulas), sign, count), True)

    cdef list comparisons(self, tuple chain, bint per_unit):
        cdef list formulas = []
        cdef Py_ssize_t i
        for i in range(1, len(chain), 2):
            left, sign, right = chain[i - 1], chain[i], chain[i + 1]
            if sign == "!=":
                formulas.append(-self.junction(self.comparisons((left, "==", right), False), False, -1))
                continue
            if sign != "<=" and sign != "<":
                formulas.append(self.exceeds(left, right, sign == ">", per_unit))
            if sign != ">=" and sign != ">":
                formulas.append(self.exceeds(right, left, sign == "<", per_unit))
        return formulas

    cdef int32_t exceeds(self, object greater, object less, bint is_strict, bint per_unit) except 0:
        if is_strict and not per_unit:
            return -self.exceeds(less, greater, False, False)
        cdef Sum excess = difference(greater, less)
        if is_strict:
            excess.add(-excess.least_step(), TRUE)
        return not_negative(self.formulas, excess, per_unit)

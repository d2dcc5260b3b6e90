"""The terms of arithmetic, as sums of numbers times literals; and the formula that such a sum is 0 or more.

Decimals are scaled to whole numbers, which add up exactly. Any other number is moved by TOLERANCE of its size, in the
direction that helps the formula to hold. So the tolerance follows the numbers that an answer adds up, and a huge
amount that it leaves out cannot hide a small excess.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, ceil, fabs, fmod, isfinite, rint
from libc.stdlib cimport abs, qsort
from libc.string cimport memcpy

from lbj._logic.formulas cimport FALSE, LINEAR, PER_UNIT, SET, TRUE, WHOLE, Node, leaf_has, length_of
from lbj._memory cimport allocate, reserve

from lbj._errors import ConstraintError
from lbj._logic import operands

cdef double TOLERANCE = 1e-12
# A decimal may be this far off after a few operations.
cdef double ROUNDING = 4e-15
cdef double LARGEST_EXACT = 2.0 ** 53, LARGEST_SCALED = 2.0 ** 48, FINEST_SCALE = 1e6


@cython.final
cdef class Sum:
    # So that a NumPy number on the left leaves the operation to this class.
    __array_ufunc__ = None

    def __dealloc__(self):
        PyMem_Free(self.addends)

    cdef int add(self, double coefficient, int32_t literal) except -1:
        if not isfinite(coefficient):
            raise ConstraintError("A number in this rule has grown past what a float holds.")
        if literal != FALSE and coefficient != 0:
            # Most sums are one formula.
            if not self.room:
                self.addends, self.room = <Addend*> allocate(1, sizeof(Addend)), 2
            reserve(&self.addends, &self.room, self.count + 1, sizeof(Addend))
            self.addends[self.count] = Addend(coefficient, literal)
            self.count += 1
        return 0

    cdef int add_term(self, object term, double factor) except -1:
        cdef Py_ssize_t i
        if type(term) is not Sum:
            return self.add(factor * number(term), TRUE)
        for i in range((<Sum> term).count):
            self.add(factor * (<Sum> term).addends[i].coefficient, (<Sum> term).addends[i].literal)
        return 0

    cdef double least_step(self) noexcept:
        """What all its numbers are multiples of, or 0."""
        cdef double scale = whole_scale(self, True)
        return 1 / scale if scale else 0

    cdef int merge(self) except -1:
        """Leave one addend for each literal, in a fixed order."""
        cdef Py_ssize_t i, count = self.count
        cdef Addend addend
        if count:
            qsort(self.addends, count, sizeof(Addend), compare_addends)
        self.count, i = 0, 0
        while i < count:
            addend, i = self.addends[i], i + 1
            while i < count and self.addends[i].literal == addend.literal:
                addend.coefficient += self.addends[i].coefficient
                i += 1
            self.add(addend.coefficient, addend.literal)
        return 0

    def __add__(self, other):
        return combined(self, 1, other, 1)

    def __radd__(self, other):
        return combined(self, 1, other, 1)

    def __sub__(self, other):
        return combined(self, 1, other, -1)

    def __rsub__(self, other):
        return combined(self, -1, other, 1)

    def __neg__(self):
        return combined(self, -1, 0, 0)

    def __pos__(self):
        return self

    def __mul__(self, other):
        return combined(self, number(other), 0, 0)

    def __rmul__(self, other):
        return combined(self, number(other), 0, 0)

    def __truediv__(self, other):
        cdef double divisor = number(other)
        cdef Sum result = Sum()
        cdef Py_ssize_t i
        if divisor == 0:
            raise ZeroDivisionError("division by zero")
        for i in range(self.count):
            result.add(self.addends[i].coefficient / divisor, self.addends[i].literal)
        return result

    def __rtruediv__(self, other):
        return number(self)


cdef double number(object value) except? -1:
    if type(value) is Sum:
        raise ConstraintError("A variable can be multiplied or divided only by a number, and nothing can be divided by it.")
    return <double> value if type(value) is float and isfinite(<double> value) else operands.number(value)


cdef Sum combined(object left, double left_factor, object right, double right_factor):
    cdef Sum result = Sum()
    result.add_term(left, left_factor)
    if right_factor:
        result.add_term(right, right_factor)
    return result


cdef Sum difference(object left, object right):
    return combined(left, 1, right, -1)


cdef int compare_addends(const void* a, const void* b) noexcept nogil:
    cdef Addend left = (<const Addend*> a)[0], right = (<const Addend*> b)[0]
    if left.literal != right.literal:
        return abs(left.literal) - abs(right.literal) or (1 if left.literal > 0 else -1)
    return (left.coefficient > right.coefficient) - (left.coefficient < right.coefficient)


cdef inline bint is_near_whole(double value, Py_ssize_t count) noexcept:
    """Rounding all `count` numbers must change their sum by less than 1."""
    return fabs(value - rint(value)) <= min(ROUNDING * fabs(value), 0.25 / count)


cdef bint fits(Sum given, double scale, bint with_constants) noexcept:
    cdef Py_ssize_t i
    cdef double value, total = 0
    for i in range(given.count):
        value = scale * given.addends[i].coefficient
        total += fabs(value)
        if value == 0 or ((with_constants or given.addends[i].literal != TRUE) and not is_near_whole(value, given.count)):
            return False
    return total < (LARGEST_EXACT if scale == 1 else LARGEST_SCALED)


cdef double whole_scale(Sum given, bint with_constants) noexcept:
    """A power of ten, or one over the smallest coefficient, that makes the numbers whole. If there is none, 0."""
    cdef Py_ssize_t i
    cdef double scale = 1, smallest = INFINITY
    while scale <= FINEST_SCALE:
        if fits(given, scale, with_constants):
            return scale
        scale *= 10
    for i in range(given.count):
        if given.addends[i].literal != TRUE:
            smallest = min(smallest, fabs(given.addends[i].coefficient))
    return 1 / smallest if fits(given, 1 / smallest, with_constants) else 0


cdef int32_t not_negative(Formulas formulas, Sum given, bint per_unit) except 0:
    cdef double value, scale = whole_scale(given, per_unit), bound = 0, moved = 0, least = 0, most = 0
    cdef Sum terms = Sum()
    cdef Py_ssize_t i
    cdef int32_t literal
    for i in range(given.count):
        value, literal = (scale or 1) * given.addends[i].coefficient, given.addends[i].literal
        value = rint(value) if scale and is_near_whole(value, given.count) else value + TOLERANCE * fabs(value)
        if literal == TRUE:
            bound -= value
        elif scale and literal < 0:
            moved += value
            terms.add(-value, -literal)
        else:
            terms.add(value, literal)
    terms.merge()
    if scale:
        bound = ceil(bound) - moved
        make_positive(terms, &bound)
    for i in range(terms.count):
        least += min(terms.addends[i].coefficient, 0)
        most += max(terms.addends[i].coefficient, 0)
    if not isfinite(most - least + fabs(bound)):
        raise ConstraintError("The numbers in this rule add up to more than a float holds.")
    if least >= bound:
        return TRUE
    if not per_unit:
        if most < bound:
            return FALSE
        if is_over_one_choice(formulas, terms):
            return values_that_reach(formulas, terms, bound)
        if scale and divide_through(terms, &bound):
            return counted(formulas, terms, <Py_ssize_t> bound)
    return stored(formulas, terms, bound, scale if per_unit and scale else 1, WHOLE * (scale != 0) | PER_UNIT * per_unit)


cdef void make_positive(Sum terms, double* bound) noexcept:
    """And no larger than the bound, which makes a linear program tighter."""
    cdef Py_ssize_t i
    for i in range(terms.count):
        if terms.addends[i].coefficient < 0:
            bound[0] -= terms.addends[i].coefficient
            terms.addends[i] = Addend(-terms.addends[i].coefficient, -terms.addends[i].literal)
    for i in range(terms.count if bound[0] > 0 else 0):
        terms.addends[i].coefficient = min(terms.addends[i].coefficient, bound[0])


cdef bint divide_through(Sum terms, double* bound) noexcept:
    """By the coefficients' greatest common divisor. Returns whether all of them are then 1."""
    cdef Py_ssize_t i
    cdef double other, divisor = 0, largest = 0
    for i in range(terms.count):
        other = terms.addends[i].coefficient
        largest = max(largest, other)
        while other:
            divisor, other = other, fmod(divisor, other)
    for i in range(terms.count):
        terms.addends[i].coefficient /= divisor
    other = fmod(bound[0], divisor)
    bound[0] = (bound[0] - other) / divisor + (other != 0)
    return largest == divisor


cdef bint is_over_one_choice(Formulas formulas, Sum terms) noexcept:
    cdef Py_ssize_t i
    cdef const Node* node
    for i in range(terms.count):
        node = &formulas.nodes[abs(terms.addends[i].literal)]
        if node.kind > SET or node.subject != formulas.nodes[abs(terms.addends[0].literal)].subject:
            return False
    return True


cdef int32_t values_that_reach(Formulas formulas, Sum terms, double bound) except 0:
    cdef int32_t value, choice = formulas.nodes[abs(terms.addends[0].literal)].subject
    cdef char* marks = formulas.blank_marks(choice)
    cdef Py_ssize_t i
    cdef double total
    for value in range(formulas.choices[choice].size):
        total = 0
        for i in range(terms.count):
            if leaf_has(&formulas.nodes[abs(terms.addends[i].literal)], formulas.parts, value) == (terms.addends[i].literal > 0):
                total += terms.addends[i].coefficient
        marks[value] = total >= bound
    return formulas.marked(choice)


cdef int32_t counted(Formulas formulas, Sum terms, Py_ssize_t wanted) except 0:
    cdef int32_t* literals = <int32_t*> allocate(terms.count, sizeof(int32_t))
    cdef Py_ssize_t i
    try:
        for i in range(terms.count):
            literals[i] = terms.addends[i].literal
        return formulas.at_least(wanted, literals, terms.count, 1)
    finally:
        PyMem_Free(literals)


cdef int32_t stored(Formulas formulas, Sum terms, double bound, double scale, int32_t flags) except 0:
    cdef Py_ssize_t i, size = terms.count
    cdef int32_t* parts = <int32_t*> allocate(length_of(LINEAR, size), sizeof(int32_t))
    try:
        for i in range(size):
            parts[i] = terms.addends[i].literal
            memcpy(parts + size + 2 * i, &terms.addends[i].coefficient, sizeof(double))
        memcpy(parts + 3 * size, &bound, sizeof(double))
        memcpy(parts + 3 * size + 2, &scale, sizeof(double))
        return formulas.intern(LINEAR, flags, parts, size)
    finally:
        PyMem_Free(parts)

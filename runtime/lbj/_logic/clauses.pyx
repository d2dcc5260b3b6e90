"""Hard rules of the form "one of these atoms, or negated atoms, holds", in a sixth of the memory of other rules.

Nothing says which statement made one, so they serve only for solving.
"""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT32_MAX
from libc.stdlib cimport abs

from lbj._logic.formulas cimport ATOM, OR, Node
from lbj._memory cimport reserve


@cython.final
cdef class Clauses:
    def __dealloc__(self):
        PyMem_Free(self.literals)

    def __len__(self):
        return self.count

    cdef bint take(self, Formulas formulas, int32_t literal) except -1:
        """Move the newest node out of the formulas, if this literal is it and is a clause. No rule may have it."""
        cdef Node node = formulas.nodes[abs(literal)]
        cdef Py_ssize_t i
        if literal != formulas.node_count - 1 or node.kind != OR:
            return False
        reserve(&self.literals, &self.room, self.size + node.size + 1, sizeof(int32_t))
        for i in range(node.size):
            self.literals[self.size + i] = formulas.parts[node.start + i]
            if formulas.nodes[abs(self.literals[self.size + i])].kind != ATOM:
                return False
        self.literals[self.size + node.size] = 0
        self.size += node.size + 1
        self.count += 1
        formulas.drop_newest()
        return True

    def hold(self, Formulas formulas not None, const int32_t[::1] assignment not None):
        cdef Py_ssize_t i
        cdef bint is_met = False
        cdef const Node* atom
        if assignment.shape[0] != formulas.choice_count:
            raise ValueError("this assignment is for other formulas")
        for i in range(self.size):
            if self.literals[i]:
                atom = &formulas.nodes[abs(self.literals[i])]
                is_met |= (assignment[atom.subject] == atom.start) == (self.literals[i] > 0)
            elif not is_met:
                return False
            else:
                is_met = False
        return True

    def added_to(self, Formulas formulas not None, program):
        """The arrays of a program's rows, and then of these. It must have columns for every choice."""
        cdef const int32_t[::1] choices = program.choices, values = program.values
        cdef int32_t[::1] column_of = np.zeros(formulas.node_count, np.int32)
        cdef Py_ssize_t i, row = len(program.lower), entry = len(program.columns)
        if entry + self.size >= INT32_MAX:
            raise MemoryError()
        for i in range(choices.shape[0]):
            if choices[i] >= 0 and formulas.choices[choices[i]].first_atom:
                column_of[formulas.choices[choices[i]].first_atom + values[i]] = <int32_t> i
        arrays = {name: np.pad(getattr(program, name), (0, self.count)) for name in ("bounds", "lower", "is_equation")}
        for name in ("columns", "coefficients"):
            arrays[name] = np.pad(getattr(program, name), (0, self.size - self.count))
        cdef int32_t[::1] bounds = arrays["bounds"], lower = arrays["lower"]
        cdef int32_t[::1] columns = arrays["columns"], coefficients = arrays["coefficients"]
        for i in range(self.size):
            if self.literals[i]:
                columns[entry], coefficients[entry] = column_of[abs(self.literals[i])], 1 if self.literals[i] > 0 else -1
                lower[row] -= self.literals[i] < 0
                entry += 1
            else:
                lower[row] += 1
                row += 1
                bounds[row] = <int32_t> entry
        return arrays

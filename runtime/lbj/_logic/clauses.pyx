"""Hard rules of the form "one of these atoms, or negated atoms, holds", in a sixth of the memory of other rules.

Nothing says which statement made one, so they serve only for solving.
"""

cimport cython
from cpython.mem cimport PyMem_Free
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

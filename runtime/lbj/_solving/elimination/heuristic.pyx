"""A greedy order of elimination. It is compiled because it runs in vain on every problem that is left to HiGHS."""

from heapq import heapify, heappop, heappush

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from lbj._logic.formulas cimport Choice
from lbj._memory cimport allocate, reserve
from lbj._solving.elimination.graph cimport Graph, Term

cdef enum:
    MOST_NEIGHBOURS = 30  # past this, a message could never be afforded


cdef struct Near:
    int32_t* choices
    Py_ssize_t count, room
    Py_ssize_t fewest  # that it can still have, since its list is not always settled
    double message_size  # or -1, once it is eliminated
    int64_t mark


@cython.final
cdef class Neighbours:
    cdef Near* of
    cdef const Choice* choices
    cdef Py_ssize_t count
    cdef int64_t mark

    def __cinit__(self, Graph graph not None):
        self.of = <Near*> allocate(graph.formulas.choice_count, sizeof(Near))
        self.choices, self.count = graph.formulas.choices, graph.formulas.choice_count

    def __dealloc__(self):
        for choice in range(self.count):
            PyMem_Free(self.of[choice].choices)
        PyMem_Free(self.of)

    cdef int add(self, int32_t choice, const int32_t* others, Py_ssize_t count) except -1:
        cdef Near* near = &self.of[choice]
        reserve(&near.choices, &near.room, near.count + count, sizeof(int32_t))
        for i in range(count):
            near.choices[near.count + i] = others[i]
        near.count += count
        return 0

    cdef double settle(self, int32_t choice) noexcept:
        """Drop repeats, itself and the eliminated from its neighbours. Returns the size of its message."""
        cdef Near* near = &self.of[choice]
        cdef Py_ssize_t kept = 0
        cdef double size = 1
        self.mark += 1
        near.mark = self.mark
        for i in range(near.count):
            other = near.choices[i]
            if self.of[other].mark != self.mark and self.of[other].message_size >= 0:
                self.of[other].mark, near.choices[kept] = self.mark, other
                size *= self.choices[other].size
                kept += 1
        near.count = near.fewest = kept
        near.message_size = 0 if kept <= 1 else INFINITY if kept > MOST_NEIGHBOURS else size
        return near.message_size


def cell_count(Graph graph not None):
    """Of all its tables."""
    cdef double total = 0, cells
    cdef const int32_t* scope
    cdef Py_ssize_t term, i, first
    for term in range(graph.term_count):
        scope, cells = graph.scopes + graph.terms[term].start, 1
        for i in range(graph.terms[term].arity):
            first = 0
            while scope[first] != scope[i]:
                first += 1
            cells *= graph.formulas.choices[scope[i]].size if first == i else 1
        total += cells
    return total


def smallest_first(Graph graph not None, double budget):
    """Each time, a leaf, or else the choice whose message is smallest. None if that takes more sums than the budget."""
    cdef Neighbours neighbours = Neighbours(graph)
    cdef const Term* term
    cdef Near* near
    cdef int32_t choice
    cdef Py_ssize_t i, j
    cdef double size
    for i in range(graph.term_count):
        term = &graph.terms[i]
        for j in range(term.arity):
            neighbours.add(graph.scopes[term.start + j], graph.scopes + term.start, term.arity)
    cdef list order = [], waiting = [(neighbours.settle(choice), choice) for choice in range(neighbours.count)]
    heapify(waiting)
    while waiting:
        size, choice = heappop(waiting)
        near = &neighbours.of[choice]
        if size != near.message_size:
            continue
        budget -= size * neighbours.choices[choice].size
        if budget < 0:
            return None
        order.append(choice)
        near.message_size = -1
        for i in range(near.count):
            neighbours.add(near.choices[i], near.choices, near.count)
            neighbours.of[near.choices[i]].fewest -= 1
            # To settle a hub's list for each of its leaves would take quadratic time.
            if neighbours.of[near.choices[i]].fewest <= MOST_NEIGHBOURS:
                heappush(waiting, (neighbours.settle(near.choices[i]), near.choices[i]))
    return order

"""Branch and bound over a network, with bounds from message passing.

The messages rule out most values. What is left is copied into smaller networks, one for each component, which are
solved apart. Only a network whose bound has stopped rising is branched on.
"""

from array import array

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

from lbj._memory cimport allocate
from lbj._stack cimport lbj_stack_is_low
from lbj._solving.pairwise.messages cimport decode, pass_messages
from lbj._solving.pairwise.network cimport Network, Value, Variable

from lbj._solving import patience

cdef enum:
    DEEPEST = 300
    WORK_BETWEEN_PAUSES = 1 << 20
    WORK_OF_A_PART = 1000
    WORK_OF_A_VALUE = 4

# Costs that differ by less than this share count as ties, so that a bound need not reach the optimum to the last bit.
cdef double TIE = 1e-10
# Passing goes on while a pass closes this share of the gap.
cdef double STALL = 0.01
# A network is copied once no more than this share of its values is left.
cdef double SPARSE = 0.7
# A variable's doubt is s / (s + its margin), where s is this many times the mean margin.
cdef double DOUBT_SCALE = 5


@cython.final
cdef class Search:
    cdef int64_t work, budget, pause
    cdef Py_ssize_t cells_to_spare
    cdef double deadline
    cdef bint is_cut_short
    # The sizes are those of the first network, which is the largest.
    cdef double* scratch
    cdef int32_t* decoded

    def __cinit__(self, Network network, int64_t budget, Py_ssize_t cells_to_spare, double deadline):
        self.budget, self.cells_to_spare, self.deadline = budget, cells_to_spare, deadline
        self.scratch = <double*> allocate(max(2 * network.widest, network.count), sizeof(double))
        self.decoded = <int32_t*> allocate(network.count, sizeof(int32_t))

    def __dealloc__(self):
        PyMem_Free(self.scratch)
        PyMem_Free(self.decoded)

    cdef int charge(self, Network network) except -1:
        """Count the work of one pass over the network, and cut the search short if it is past its budget or deadline."""
        self.work += network.cell_count + WORK_OF_A_VALUE * network.value_count
        self.is_cut_short |= self.work > self.budget
        if self.work > self.pause:
            self.pause = self.work + WORK_BETWEEN_PAUSES
            self.is_cut_short |= <bint> patience.is_past(self.deadline)
        return 0

    cdef double solve(self, Network network, double limit, int depth) except -1:
        """The least cost below `limit`, with its assignment in the variables' `best`; or infinity if there is none.

        Once the search is cut short, it is only the least that was met.
        """
        cdef double cost, before, gap, least = INFINITY
        cdef Py_ssize_t i, left
        cdef int32_t variable
        while True:
            before = network.bound
            pass_messages(network, limit, self.scratch)
            self.charge(network)
            if network.bound >= limit:
                return least
            if (cost := decode(network, self.decoded, self.scratch)) < limit:
                least, limit = cost, cost * (1 - TIE)
                for i in range(network.count):
                    network.variables[i].best = self.decoded[i]
            if network.bound >= limit or self.is_cut_short:
                return least
            left = 0
            for i in range(network.count):
                left += network.values_left(i)
            # With no assignment yet, the bound itself stands in for the gap.
            gap = limit - before if limit < INFINITY else fabs(network.bound)
            if left <= SPARSE * network.value_count or left == network.count:
                return min(least, self.by_components(network, limit, depth, -1))
            if before > -INFINITY and network.bound - before <= STALL * gap:
                variable = most_doubtful(network, self.scratch)
                if (cost := self.by_components(network, limit, depth, variable)) < INFINITY:
                    least, limit = cost, cost * (1 - TIE)
                if self.is_cut_short:
                    return least
                favourite(network, variable).cost = INFINITY

    cdef double by_components(self, Network network, double limit, int depth, int32_t variable) except -1:
        """As `solve`. Unless `variable` is -1, that variable is held to its favourite value."""
        cdef Network part
        cdef Py_ssize_t i, cells = 0
        cdef double total = 0, later = 0
        cdef int32_t[::1] assignment = array("i", bytes(4 * network.count))
        if depth > DEEPEST or lbj_stack_is_low() or network.cell_count > self.cells_to_spare:
            self.is_cut_short = True
            return INFINITY
        cdef list parts = split(network, variable, &assignment[0], &total)
        self.charge(network)
        for part in parts:
            pass_messages(part, INFINITY, self.scratch)
            self.charge(part)
            later, cells, self.work = later + part.bound, cells + part.cell_count, self.work + WORK_OF_A_PART
        self.cells_to_spare -= cells
        # The smallest go first. They are the quickest to show that the rest need not be tried.
        parts.sort(key=size_of)
        for part in parts:
            if not total + later < limit:
                total = INFINITY
                break
            later -= part.bound
            total += self.solve(part, limit - total - later, depth + 1)
            for i in range(part.count):
                assignment[part.variables[i].origin] = part.values[part.variables[i].start + part.variables[i].best].origin
        self.cells_to_spare += cells
        if not total < limit:
            return INFINITY
        for i in range(network.count):
            network.variables[i].best = assignment[i]
        return total


def size_of(Network network):
    return network.cell_count


cdef inline Value* favourite(Network network, int32_t variable) noexcept:
    cdef Value* value = network.values + network.variables[variable].start
    while value.regret > 0:
        value += 1
    return value


cdef list split(Network network, int32_t variable, int32_t* settled, double* constant):
    cdef Py_ssize_t i
    if variable < 0:
        return network.split(settled, constant)
    cdef Value* values = network.values + network.variables[variable].start
    cdef const Value* kept = favourite(network, variable)
    cdef list costs = [values[i].cost for i in range(network.variables[variable].size)]
    for i in range(len(costs)):
        if values + i != kept:
            values[i].cost = INFINITY
    cdef list parts = network.split(settled, constant)
    for i in range(len(costs)):
        values[i].cost = costs[i]
    return parts


cdef int32_t most_doubtful(Network network, double* doubts) noexcept:
    """The variable to branch on: one whose second value is close behind its first, and which has many such neighbours."""
    cdef Py_ssize_t i, direction, count = 0
    cdef int32_t number, edge, found = -1
    cdef const Variable* variable
    cdef const Value* first
    cdef double total = 0, most = -1
    for number in range(network.count):
        variable, first, doubts[number] = &network.variables[number], favourite(network, number), INFINITY
        for i in range(variable.start, variable.start + variable.size):
            if network.values + i != first:
                doubts[number] = min(doubts[number], network.values[i].regret)
        if doubts[number] < INFINITY:
            total, count = total + doubts[number], count + 1
    cdef double scale = DOUBT_SCALE * total / count if total else 1
    for number in range(network.count):
        doubts[number] = scale / (scale + doubts[number])
    for number in range(network.count):
        total = 0
        for direction in range(2):
            edge = network.variables[number].heads[direction]
            while edge >= 0:
                total, edge = total + doubts[network.edges[edge].ends[direction]], network.edges[edge].nexts[1 - direction]
        if total * doubts[number] > most and network.values_left(number) > 1:
            most, found = total * doubts[number], number
    return found


def search(Network network not None, double limit, int64_t budget, Py_ssize_t cells_to_spare, double deadline):
    """The best assignment that it finds below `limit`, or None; its cost; and how far below that another may be.

    `budget` is in about nanoseconds. The copies that it makes have at most `cells_to_spare` cells at one time.
    """
    cdef Py_ssize_t i
    cdef Search own = Search(network, budget, cells_to_spare, deadline)
    cdef double cost = own.solve(network, limit * (1 - TIE), 0)
    found = array("i", [network.variables[i].best for i in range(network.count)]) if cost < INFINITY else None
    cost = min(cost, limit)
    return found, cost, cost - network.bound if own.is_cut_short and network.bound < cost * (1 - TIE) else 0

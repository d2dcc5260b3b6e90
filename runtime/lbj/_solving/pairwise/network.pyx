"""A cost function network: a cost for each value of each variable, and a table of costs for each edge.

No cost is negative, and an infinite one forbids. Each edge also holds a message to each of its ends.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.string cimport memset

from lbj._forests cimport root_of
from lbj._logic.formulas cimport Choice
from lbj._memory cimport allocate, reserve
from lbj._solving.elimination.graph cimport Graph


@cython.final
cdef class Network:
    def __cinit__(self):
        self.bound = -INFINITY

    def __dealloc__(self):
        PyMem_Free(self.variables)
        PyMem_Free(self.values)
        PyMem_Free(self.edges)
        PyMem_Free(self.cells)

    cdef int32_t add_variable(self, int32_t origin, int32_t size) except -1:
        """Returns the variable's number. The caller fills in its values."""
        reserve(&self.variables, &self.variable_room, self.count + 1, sizeof(Variable))
        reserve(&self.values, &self.value_room, self.value_count + size, sizeof(Value))
        cdef Variable* variable = &self.variables[self.count]
        memset(variable, 0, sizeof(Variable))
        variable.origin, variable.start, variable.size = origin, <int32_t> self.value_count, size
        variable.heads[0] = variable.heads[1] = -1
        self.count, self.value_count, self.widest = self.count + 1, self.value_count + size, max(self.widest, size)
        return <int32_t> self.count - 1

    cdef int32_t add_edge(self, int32_t earlier, int32_t later) except -1:
        """Returns the edge's number. Its table and its messages start as zeros."""
        cdef Variable* first = &self.variables[earlier]
        cdef Variable* second = &self.variables[later]
        cdef Py_ssize_t start = self.cell_count, size = first.size + second.size + <Py_ssize_t> first.size * second.size
        reserve(&self.edges, &self.edge_room, self.edge_count + 1, sizeof(Edge))
        reserve(&self.cells, &self.cell_room, start + size, sizeof(double))
        memset(self.cells + start, 0, size * sizeof(double))
        cdef Edge* edge = &self.edges[self.edge_count]
        edge.ends[0], edge.ends[1], edge.nexts[0], edge.nexts[1] = earlier, later, first.heads[1], second.heads[0]
        edge.inboxes[0], edge.inboxes[1], edge.table = start, start + first.size, start + first.size + second.size
        first.heads[1] = second.heads[0] = <int32_t> self.edge_count
        first.degrees[1] += 1
        second.degrees[0] += 1
        self.edge_count, self.cell_count = self.edge_count + 1, start + size
        return <int32_t> self.edge_count - 1

    cdef Py_ssize_t values_left(self, Py_ssize_t variable) noexcept:
        cdef Py_ssize_t i, count = 0
        for i in range(self.variables[variable].start, self.variables[variable].start + self.variables[variable].size):
            count += self.values[i].cost < INFINITY
        return count

    def forbid_from(self, double limit):
        """Make each cost of `limit` or more infinite, before any messages are passed. Returns the largest finite one."""
        cdef Py_ssize_t i
        cdef double largest = 0
        for i in range(self.value_count):
            largest = max(largest, capped(&self.values[i].cost, limit))
        for i in range(self.cell_count):
            largest = max(largest, capped(&self.cells[i], limit))
        return largest

    def cost_count(self):
        """How many costs in its tables are not 0, before any messages are passed."""
        cdef Py_ssize_t i, count = 0
        for i in range(self.cell_count):
            count += self.cells[i] != 0
        return count

    @property
    def is_complete(self):
        """Whether every two variables have an edge."""
        return 2 * self.edge_count == self.count * (self.count - 1)

    def mean_regret(self):
        """The mean regret of the remaining values that have any, after a pass."""
        cdef Py_ssize_t i, count = 0
        cdef double total = 0
        for i in range(self.value_count):
            if 0 < self.values[i].regret < INFINITY:
                total, count = total + self.values[i].regret, count + 1
        return total / max(count, 1)

    cdef list split(self, int32_t* settled, double* constant):
        """Split the remaining values into connected networks, which take over the messages.

        A variable that is in none of them gets its best value in `settled`, and `constant` gets the cost of all that
        they leave out. It is infinite if a variable has no value left.
        """
        cdef Splitter splitter = Splitter(self)
        cdef list networks = splitter.networks(settled)
        constant[0] = splitter.constant
        return networks


cdef inline double capped(double* cost, double limit) noexcept:
    if cost[0] < limit:
        return cost[0]
    cost[0] = INFINITY
    return 0


@cython.final
cdef class Splitter:
    cdef Network whole
    # The values that are left, in order, and where each variable's start among them.
    cdef int32_t* left
    cdef int32_t* starts
    # Their costs, with those of the edges to variables that have one value.
    cdef double* costs
    # A forest over the variables, whose trees are the components. Each root is its tree's first variable.
    cdef int32_t* parents
    # For each variable: its number in its own network, or -1 if it is in none.
    cdef int32_t* numbers
    cdef int32_t* kept_edges
    cdef Py_ssize_t kept_count
    cdef double constant

    def __cinit__(self, Network whole):
        cdef Py_ssize_t variable, value, count = 0
        cdef const Value* values
        self.whole, self.costs = whole, <double*> allocate(whole.value_count, sizeof(double))
        self.left = <int32_t*> allocate(whole.value_count + 3 * whole.count + 1 + whole.edge_count, sizeof(int32_t))
        self.starts = self.left + whole.value_count
        self.parents = self.starts + whole.count + 1
        self.numbers = self.parents + whole.count
        self.kept_edges = self.numbers + whole.count
        for variable in range(whole.count):
            values = whole.values + whole.variables[variable].start
            for value in range(whole.variables[variable].size):
                if values[value].cost < INFINITY:
                    self.left[count], self.costs[count] = <int32_t> value, values[value].cost
                    count += 1
            self.starts[variable + 1], self.parents[variable], self.numbers[variable] = <int32_t> count, <int32_t> variable, -1
            if count == self.starts[variable]:
                self.constant = INFINITY

    def __dealloc__(self):
        PyMem_Free(self.costs)
        PyMem_Free(self.left)

    cdef bint absorbs(self, const Edge* edge) noexcept:
        """Whether the edge's costs depend on one end at most. If so, they are moved to that end, or to the constant."""
        cdef Py_ssize_t i, j, width = self.whole.variables[edge.ends[1]].size
        cdef Py_ssize_t top = self.starts[edge.ends[0]], bottom = self.starts[edge.ends[0] + 1]
        cdef Py_ssize_t first = self.starts[edge.ends[1]], last = self.starts[edge.ends[1] + 1]
        cdef const double* table = self.whole.cells + edge.table
        cdef const double* row = table + self.left[top] * width
        if bottom == top + 1:
            for j in range(first, last):
                self.costs[j] += row[self.left[j]]
            return True
        if last == first + 1:
            for i in range(top, bottom):
                self.costs[i] += table[self.left[i] * width + self.left[first]]
            return True
        for i in range(top, bottom):
            for j in range(first, last):
                if table[self.left[i] * width + self.left[j]] != row[self.left[first]]:
                    return False
        self.constant += row[self.left[first]]
        return True

    cdef list networks(self, int32_t* settled):
        cdef Py_ssize_t i
        cdef int32_t one, other
        cdef const Edge* edge
        cdef dict by_root = {}
        if self.constant == INFINITY:
            return []
        for i in range(self.whole.edge_count):
            edge = &self.whole.edges[i]
            if not self.absorbs(edge):
                self.kept_edges[self.kept_count] = <int32_t> i
                self.kept_count += 1
                self.numbers[edge.ends[0]] = self.numbers[edge.ends[1]] = 0
                one, other = root_of(self.parents, edge.ends[0]), root_of(self.parents, edge.ends[1])
                self.parents[max(one, other)] = min(one, other)
        for one in range(self.whole.count):
            if self.numbers[one] < 0:
                settled[one] = self.settle(one)
            else:
                if self.parents[one] == one:
                    by_root[one] = Network()
                self.copy_variable(one, by_root[root_of(self.parents, one)])
        for i in range(self.kept_count):
            edge = &self.whole.edges[self.kept_edges[i]]
            self.copy_edge(edge, by_root[root_of(self.parents, edge.ends[0])])
        return list(by_root.values())

    cdef int32_t settle(self, int32_t variable) noexcept:
        cdef Py_ssize_t i, best = self.starts[variable]
        for i in range(best + 1, self.starts[variable + 1]):
            if self.costs[i] < self.costs[best]:
                best = i
        self.constant += self.costs[best]
        return self.left[best]

    cdef int copy_variable(self, int32_t variable, Network part) except -1:
        cdef Py_ssize_t i, start = self.starts[variable], size = self.starts[variable + 1] - start
        self.numbers[variable] = part.add_variable(variable, <int32_t> size)
        for i in range(size):
            part.values[part.value_count - size + i] = Value(self.costs[start + i], 0, self.left[start + i])
        return 0

    cdef int copy_edge(self, const Edge* edge, Network part) except -1:
        cdef int32_t number = part.add_edge(self.numbers[edge.ends[0]], self.numbers[edge.ends[1]])
        cdef Py_ssize_t end, i, j, width = self.whole.variables[edge.ends[1]].size
        cdef const double* cells = self.whole.cells
        # An edge's two messages and its table lie one after another.
        cdef double* copy = part.cells + part.edges[number].inboxes[0]
        for end in range(2):
            for i in range(self.starts[edge.ends[end]], self.starts[edge.ends[end] + 1]):
                copy[0] = cells[edge.inboxes[end] + self.left[i]]
                copy += 1
        for i in range(self.starts[edge.ends[0]], self.starts[edge.ends[0] + 1]):
            for j in range(self.starts[edge.ends[1]], self.starts[edge.ends[1] + 1]):
                copy[0] = cells[edge.table + self.left[i] * width + self.left[j]]
                copy += 1
        return 0


def network_of(Graph graph not None, Py_ssize_t most_cells):
    """The graph as a network, without its wide rules. None if a term ties more than two choices, or the tables are too large."""
    cdef Network network = Network()
    cdef const Choice* choice
    cdef Py_ssize_t i, value
    cdef double* tables
    cdef dict edges = {}
    if not fits(graph, most_cells):
        return None
    for i in range(graph.formulas.choice_count):
        choice = &graph.formulas.choices[i]
        network.add_variable(<int32_t> i, choice.size)
        for value in range(choice.size):
            network.values[network.value_count - choice.size + value] = Value(
                shortfall(graph.formulas.scores[choice.offset + value], graph.formulas.scores[choice.offset + choice.best]),
                0, <int32_t> value)
    tables = <double*> allocate(graph.table_size, sizeof(double))
    try:
        graph.fill_tables(tables)
        for i in range(graph.term_count):
            add_term(network, graph.scopes + graph.terms[i].start, graph.terms[i].arity, graph.table(i, tables), edges)
    finally:
        PyMem_Free(tables)
    return network


cdef bint fits(Graph graph, Py_ssize_t most_cells) noexcept:
    cdef Py_ssize_t i
    cdef const int32_t* scope
    for i in range(graph.term_count):
        scope = graph.scopes + graph.terms[i].start
        if graph.terms[i].arity == 2:
            most_cells -= (<Py_ssize_t> graph.formulas.choices[scope[0]].size + 1) * (graph.formulas.choices[scope[1]].size + 1)
        if graph.terms[i].arity > 2 or most_cells < 0:
            return False
    return True


cdef inline double shortfall(double score, double best) noexcept:
    """A finite score never forbids, even if the difference overflows."""
    return INFINITY if score == -INFINITY else min(best - score, 1e300)


cdef int add_term(Network network, const int32_t* scope, Py_ssize_t arity, const double* scores, dict edges) except -1:
    """Terms over the same two variables share an edge, which makes for a tighter bound."""
    if not arity:
        return 0
    cdef int32_t first = scope[0], last = scope[arity - 1]
    cdef Py_ssize_t i, j, height = network.variables[first].size, width = network.variables[last].size if arity == 2 else 1
    cdef double best = -INFINITY
    for i in range(height * width):
        best = max(best, scores[i])
    if first == last:
        for i in range(height):
            network.values[network.variables[first].start + i].cost += shortfall(scores[i * (width + 1 if arity == 2 else 1)], best)
        return 0
    key = min(first, last) * network.count + max(first, last)
    if key not in edges:
        edges[key] = network.add_edge(min(first, last), max(first, last))
    cdef double* table = network.cells + network.edges[<Py_ssize_t> edges[key]].table
    for i in range(height):
        for j in range(width):
            table[i * width + j if first < last else j * height + i] += shortfall(scores[i * width + j], best)
    return 0

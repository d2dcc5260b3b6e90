"""Sequential tree-reweighted message passing, or TRW-S (Kolmogorov, 2006).

A pass visits the variables forwards or backwards, in turn. Each variable adds up its costs and its messages, gives the
least total to the bound, and shares the rest among the edges that lie ahead. That only moves costs about, so the bound
is valid whatever the messages were at first, and no pass lowers it. `scratch` has room for twice the widest variable.
"""

from libc.math cimport INFINITY

from lbj._solving.pairwise.network cimport Edge, Value, Variable


cdef inline void add_messages(Network network, const Variable* variable, int direction, double* totals) noexcept:
    """Add the messages from earlier variables, or if `direction` is 1, from later ones."""
    cdef int32_t edge = variable.heads[direction]
    cdef Py_ssize_t i
    cdef const double* message
    while edge >= 0:
        message = network.cells + network.edges[edge].inboxes[1 - direction]
        for i in range(variable.size):
            totals[i] += message[i]
        edge = network.edges[edge].nexts[1 - direction]


cdef inline void send(Network network, const Edge* edge, int direction, const double* shares, double* offers) noexcept:
    """Renew the message to the edge's later end, or if `direction` is 0, to its earlier one."""
    cdef Py_ssize_t i, j, height = network.variables[edge.ends[0]].size, width = network.variables[edge.ends[1]].size
    cdef const double* row = network.cells + edge.table
    cdef const double* received = network.cells + edge.inboxes[1 - direction]
    cdef double* message = network.cells + edge.inboxes[direction]
    cdef double least
    for i in range(height if direction else width):
        offers[i] = shares[i] - received[i] if shares[i] < INFINITY else INFINITY
    if direction:
        for j in range(width):
            least = INFINITY
            for i in range(height):
                least = min(least, offers[i] + row[i * width + j])
            message[j] = least
    else:
        for i in range(height):
            least = INFINITY
            for j in range(width):
                least = min(least, offers[j] + row[i * width + j])
            message[i] = least


cdef void pass_messages(Network network, double limit, double* scratch) noexcept:
    """Renews the bound and the regrets, and rules out each value that no assignment below `limit` can have."""
    cdef int direction = 1 - network.passes % 2
    cdef Py_ssize_t turn, i
    cdef const Variable* variable
    cdef Value* values
    cdef int32_t edge
    # An assignment costs at least the last pass's bound, and the regret of any one of its values on top.
    cdef double least, portion, bound = 0, room = limit - network.bound
    network.passes += 1
    for turn in range(network.count):
        variable = &network.variables[turn if direction else network.count - 1 - turn]
        values, least = network.values + variable.start, INFINITY
        for i in range(variable.size):
            scratch[i] = values[i].cost
        add_messages(network, variable, 0, scratch)
        add_messages(network, variable, 1, scratch)
        for i in range(variable.size):
            least = min(least, scratch[i])
        if least == INFINITY:
            network.bound = INFINITY
            return
        bound, portion = bound + least, 1.0 / max(variable.degrees[0], variable.degrees[1], 1)
        for i in range(variable.size):
            values[i].regret = scratch[i] - least
            if values[i].regret >= room:
                values[i].cost = values[i].regret = INFINITY
            scratch[i] = portion * values[i].regret
        edge = variable.heads[direction]
        while edge >= 0:
            send(network, &network.edges[edge], direction, scratch, scratch + network.widest)
            edge = network.edges[edge].nexts[1 - direction]
    network.bound = bound


cdef double decode(Network network, int32_t* assignment, double* scratch) noexcept:
    """Gives each variable in turn its best value, by those before it and the messages from the rest. Returns the cost."""
    # The messages of the last pass point back to where it began, so this goes the other way.
    cdef int direction = 1 - network.passes % 2
    cdef Py_ssize_t turn, i, number, best, width, stride
    cdef const Variable* variable
    cdef const Edge* edge
    cdef const double* line
    cdef int32_t following
    cdef double total = 0
    cdef double* outlook = scratch + network.widest
    for turn in range(network.count):
        number = turn if direction else network.count - 1 - turn
        variable, best = &network.variables[number], 0
        for i in range(variable.size):
            scratch[i] = network.values[variable.start + i].cost
        following = variable.heads[1 - direction]
        while following >= 0:
            edge = &network.edges[following]
            width = network.variables[edge.ends[1]].size
            line = network.cells + edge.table + assignment[edge.ends[1 - direction]] * (width if direction else 1)
            stride = 1 if direction else width
            for i in range(variable.size):
                scratch[i] += line[i * stride]
            following = edge.nexts[direction]
        for i in range(variable.size):
            outlook[i] = scratch[i]
        add_messages(network, variable, direction, outlook)
        for i in range(1, variable.size):
            if outlook[i] < outlook[best]:
                best = i
        assignment[number], total = <int32_t> best, total + scratch[best]
        if total == INFINITY:
            break
    return total

from libc.stdint cimport int32_t, int64_t


cdef struct Variable:
    int32_t origin  # its number in the network that this one was cut from, or its choice
    int32_t start  # of its values
    int32_t size
    # For the edges to earlier variables, and then to later ones: how many there are, and the first of them or -1.
    int32_t degrees[2]
    int32_t heads[2]
    int32_t best  # its value in the best assignment so far


cdef struct Value:
    double cost  # infinite once it is ruled out
    double regret  # what it gives up against its variable's best value, by the latest messages
    int32_t origin


cdef struct Edge:
    # Each has an entry for the earlier variable, and then one for the later.
    int32_t ends[2]
    int32_t nexts[2]  # that variable's next edge in the same direction, or -1
    int64_t inboxes[2]  # where the message to that variable is, in `cells`
    int64_t table  # in `cells`, with a row for each value of the earlier variable


cdef class Network:
    cdef Variable* variables
    cdef Value* values
    cdef Edge* edges
    cdef double* cells
    cdef Py_ssize_t count, value_count, edge_count, cell_count, widest
    cdef Py_ssize_t variable_room, value_room, edge_room, cell_room
    # No assignment of the values that are left costs less than `bound`. It is minus infinity before the first pass.
    cdef double bound
    cdef int passes

    cdef int32_t add_variable(self, int32_t origin, int32_t size) except -1
    cdef int32_t add_edge(self, int32_t earlier, int32_t later) except -1
    cdef Py_ssize_t values_left(self, Py_ssize_t variable) noexcept
    cdef list split(self, int32_t* settled, double* constant)

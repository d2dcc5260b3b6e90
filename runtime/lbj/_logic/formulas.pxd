from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    TRUE = 1
    FALSE = -1

cdef enum Kind:
    CONSTANT
    ATOM
    SET
    OR
    AT_LEAST
    LINEAR
    GLOBAL

# The flags of a LINEAR.
cdef enum:
    WHOLE = 1  # its coefficients and its bound are whole numbers
    PER_UNIT = 2  # as a rule, it costs its weight for each unit that it misses by


cdef struct Node:
    int32_t kind
    int32_t subject  # the choice of an ATOM or a SET; the count of an AT_LEAST; the flags of a LINEAR; the kind of a GLOBAL
    int32_t start  # the value of an ATOM; else where the values or the literals start in `parts`
    int32_t size


cdef struct Choice:
    int32_t first_atom  # 0 until a formula reads it
    int32_t offset  # where its values start in `scores`
    int32_t size
    int32_t possible  # how many of them have a finite score
    int32_t last_possible
    int32_t best


cdef class Formulas:
    cdef Node* nodes
    cdef int32_t* parts
    cdef Choice* choices
    cdef double* scores
    cdef Py_ssize_t node_count, part_count
    cdef readonly Py_ssize_t choice_count, score_count
    cdef Py_ssize_t node_room, part_room, choice_room, score_room
    cdef int32_t* table
    cdef Py_ssize_t table_size, interned
    cdef int64_t* keys
    cdef int32_t* kept
    cdef int32_t* values
    cdef char* marks
    cdef Py_ssize_t key_room, kept_room, value_room, mark_room

    cdef double* add_choice(self, Py_ssize_t size) except NULL
    cdef int take_nodes(self, Formulas model) except -1
    cdef void rescored(self, Py_ssize_t choice) noexcept
    cpdef int32_t atom(self, int32_t choice, int32_t value) except 0
    cdef char* blank_marks(self, int32_t choice) except NULL
    cdef int32_t marked(self, int32_t choice) except 0
    cdef int32_t among(self, int32_t choice, const int32_t* values, Py_ssize_t count) except 0
    cdef int32_t intern(self, int32_t kind, int32_t subject, const int32_t* parts, Py_ssize_t size) except 0
    cdef void drop_newest(self) noexcept
    cdef int32_t any_of(self, const int32_t* literals, Py_ssize_t count, int sign) except 0
    cdef int32_t at_least(self, Py_ssize_t wanted, const int32_t* literals, Py_ssize_t count, int sign) except 0


cdef int check_assignment(Formulas formulas, const int32_t[::1] assignment) except -1


cdef inline bint leaf_has(const Node* leaf, const int32_t* parts, int32_t value) noexcept:
    cdef Py_ssize_t i
    if leaf.kind == ATOM:
        return leaf.start == value
    for i in range(leaf.start, leaf.start + leaf.size):
        if parts[i] == value:
            return True
    return False


cdef inline Py_ssize_t length_of(int32_t kind, Py_ssize_t size) noexcept:
    """How many places in `parts` a node takes. After a LINEAR's literals stand its coefficients, bound and scale."""
    return 3 * size + 4 if kind >= LINEAR else size


cdef inline double number_at(const Node* node, const int32_t* parts, Py_ssize_t index) noexcept:
    cdef double number
    memcpy(&number, parts + node.start + node.size + 2 * index, sizeof(double))
    return number


# Any inner node holds when the coefficients of the parts that hold, added in order, reach its bound.

cdef inline double coefficient_of(const Node* node, const int32_t* parts, Py_ssize_t index) noexcept:
    return number_at(node, parts, index) if node.kind == LINEAR else 1


cdef inline double bound_of(const Node* node, const int32_t* parts) noexcept:
    return number_at(node, parts, node.size) if node.kind == LINEAR else 1 if node.kind == OR else node.subject


cdef inline double signed_bound(const Node* node, const int32_t* parts, int sign) noexcept:
    """The bound of the node, or of its negation, whose coefficients are the node's times -1."""
    cdef double bound = bound_of(node, parts)
    if sign > 0:
        return bound
    return 1 - bound if node.kind != LINEAR or node.subject & WHOLE else nextafter(-bound, INFINITY)


cdef inline bint is_per_unit(const Node* node) noexcept:
    return node.kind == LINEAR and node.subject & PER_UNIT != 0


cdef inline double scale_of(const Node* node, const int32_t* parts) noexcept:
    """What a LINEAR's numbers were multiplied by, to make them whole."""
    return number_at(node, parts, node.size + 1)


cdef inline double largest_miss(const Node* node, const int32_t* parts) noexcept:
    """The most that a rule's weight can be multiplied by."""
    cdef Py_ssize_t i
    cdef double total = 0
    if not is_per_unit(node):
        return 1
    for i in range(node.size):
        total += min(number_at(node, parts, i), 0)
    return (bound_of(node, parts) - total) / scale_of(node, parts)

"""Ground formulas, as a graph of numbered nodes.

A choice is a variable that takes exactly one of its values. A literal is a node's number, negated
for "not". Nodes come after their parts, and equal nodes are stored once, so subformulas are shared.

    ATOM, SET   a leaf: the choice has this value, or one of these
    OR          some part holds. "And" is a negated OR of negated parts.
    AT_LEAST    `subject` or more of the parts hold, counting repeats
    LINEAR      the coefficients of the parts that hold add up to a bound, or more
    GLOBAL      the parts that hold obey a global constraint. See global_nodes.pyx.

Constants are folded away, and an OR has at most one leaf of each choice: a disjunction over one
variable's values is one literal, which keeps the linear program tight.
"""

from array import array

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport INT32_MAX
from libc.stdlib cimport abs, qsort
from libc.string cimport memcmp, memcpy, memset

from lbj._memory cimport bytes_of, fill, reserve

from lbj._limits import TERMS

cdef enum:
    # Copying only short ORs into their parents keeps the graph linear in the formula's size.
    LONGEST_FLATTENED = 16
    SHORT = 24

cdef Py_ssize_t most_terms = 0
cdef Node any_node
cdef Choice any_choice
# What `pieces` dumps. A build's cached examples are dropped when it changes.
LAYOUT = repr([sizeof(Node), *<dict> any_node, sizeof(Choice), *<dict> any_choice])


cdef inline int check_room(Formulas self, Py_ssize_t more) except -1:
    global most_terms
    cdef Py_ssize_t terms = self.node_count + self.part_count + self.score_count + more
    if terms > most_terms:
        # Whatever the limit, they are numbered in 32 bits.
        if terms >= INT32_MAX:
            raise MemoryError()
        most_terms = min(TERMS.check(terms, what="formulas and scores"), INT32_MAX - 1)
    return 0


cdef inline uint64_t mixed(uint64_t state, uint64_t word) noexcept:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 32


cdef inline uint64_t hash_of(int32_t kind, int32_t subject, const int32_t* parts, Py_ssize_t size) noexcept:
    cdef uint64_t state = (<uint64_t> subject << 3 | kind) * 0x9E3779B97F4A7C15ULL
    cdef uint64_t words[4]
    cdef Py_ssize_t i, length = length_of(kind, size), bulk = length - length % 8
    # The words of a long list are mixed apart, so that their multiplications overlap in the processor.
    for i in range(0, bulk, 8):
        memcpy(words, parts + i, sizeof(words))
        state = mixed(state, mixed(1, words[0]) + 3 * mixed(2, words[1]) + 5 * mixed(3, words[2]) + 7 * mixed(4, words[3]))
    for i in range(bulk, length):
        state = mixed(state, parts[i])
    return state


cdef inline int32_t new_node(Formulas self, Node node) except 0:
    check_room(self, 1 + length_of(node.kind, node.size))
    reserve(&self.nodes, &self.node_room, self.node_count + 1, sizeof(Node))
    self.nodes[self.node_count] = node
    self.node_count += 1
    return <int32_t> self.node_count - 1


cdef int grow_table(Formulas self) except -1:
    cdef Py_ssize_t number, size = max(256, 4 * self.table_size)
    while size <= 2 * self.interned:
        size *= 4
    cdef int32_t* table = <int32_t*> PyMem_Calloc(size, sizeof(int32_t))
    cdef uint64_t at
    cdef Node node
    if table == NULL:
        raise MemoryError()
    for number in range(self.node_count):
        node = self.nodes[number]
        if node.kind > ATOM:
            at = hash_of(node.kind, node.subject, self.parts + node.start, node.size) & (size - 1)
            while table[at]:
                at = (at + 1) & (size - 1)
            table[at] = <int32_t> number
    PyMem_Free(self.table)
    self.table, self.table_size = table, size
    return 0


cdef int compare_keys(const void* a, const void* b) noexcept nogil:
    return ((<const int64_t*> a)[0] > (<const int64_t*> b)[0]) - ((<const int64_t*> a)[0] < (<const int64_t*> b)[0])


cdef inline void sort_keys(int64_t* keys, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i, j
    cdef int64_t key
    if count > SHORT:
        qsort(keys, count, sizeof(int64_t), compare_keys)
        return
    for i in range(1, count):
        key, j = keys[i], i
        while j > 0 and keys[j - 1] > key:
            keys[j] = keys[j - 1]
            j -= 1
        keys[j] = key


cdef inline int64_t key_of(Formulas self, int32_t literal) noexcept:
    """Sorts the leaves of one choice together, and a node beside its negation."""
    cdef Node* node = &self.nodes[abs(literal)]
    cdef int64_t group = -1 - node.subject if node.kind <= SET else abs(literal)
    return group * 0x100000000LL + <int64_t> <unsigned int> literal


cdef int32_t merged_leaves(Formulas self, const int64_t* keys, Py_ssize_t count) except 0:
    cdef int32_t value, literal, choice = self.nodes[abs(<int32_t> keys[0])].subject
    cdef char* marks = self.blank_marks(choice)
    cdef Py_ssize_t i
    cdef Node* leaf
    for i in range(count):
        literal = <int32_t> keys[i]
        leaf = &self.nodes[abs(literal)]
        if literal > 0 and leaf.kind == ATOM:
            marks[leaf.start] = True
        else:
            for value in range(self.choices[choice].size):
                marks[value] |= leaf_has(leaf, self.parts, value) == (literal > 0)
    return self.marked(choice)


@cython.final
cdef class Formulas:
    def __cinit__(self):
        reserve(&self.nodes, &self.node_room, 2, sizeof(Node))
        self.nodes[0] = self.nodes[TRUE] = Node(CONSTANT, 0, 0, 0)
        self.node_count = 2

    def __dealloc__(self):
        PyMem_Free(self.nodes)
        PyMem_Free(self.parts)
        PyMem_Free(self.choices)
        PyMem_Free(self.scores)
        PyMem_Free(self.table)
        PyMem_Free(self.keys)
        PyMem_Free(self.kept)
        PyMem_Free(self.values)
        PyMem_Free(self.marks)

    cdef double* add_choice(self, Py_ssize_t size) except NULL:
        """Where to write a new choice's scores, before calling `rescored`. Minus infinity makes a value impossible."""
        check_room(self, size)
        reserve(&self.scores, &self.score_room, self.score_count + size + 1, sizeof(double))
        reserve(&self.choices, &self.choice_room, self.choice_count + 1, sizeof(Choice))
        self.choices[self.choice_count] = Choice(0, <int32_t> self.score_count, <int32_t> size, 0, 0, 0)
        self.choice_count += 1
        self.score_count += size
        return self.scores + self.score_count - size

    cdef int take_nodes(self, Formulas model) except -1:
        """In place of its own. The model's choices must be like these, but for their scores, and none may be impossible."""
        cdef Py_ssize_t choice
        if model.choice_count != self.choice_count or model.score_count != self.score_count:
            raise ValueError("these nodes are for other choices")
        reserve(&self.nodes, &self.node_room, model.node_count, sizeof(Node))
        reserve(&self.parts, &self.part_room, model.part_count + 1, sizeof(int32_t))
        memcpy(self.nodes, model.nodes, model.node_count * sizeof(Node))
        if model.part_count:
            memcpy(self.parts, model.parts, model.part_count * sizeof(int32_t))
        for choice in range(self.choice_count):
            self.choices[choice].first_atom = model.choices[choice].first_atom
        # The table is made again when it is next needed.
        self.node_count, self.part_count, self.interned, self.table_size = model.node_count, model.part_count, model.interned, 0
        return 0

    cdef void rescored(self, Py_ssize_t choice) noexcept:
        cdef Choice* own = &self.choices[choice]
        cdef const double* scores = self.scores + own.offset
        cdef int32_t value, best = 0, possible = 0, last_possible = 0
        cdef double most = -INFINITY
        for value in range(own.size):
            if scores[value] > -INFINITY:
                possible, last_possible = possible + 1, value
            if scores[value] > most:
                best, most = value, scores[value]
        own.best, own.possible, own.last_possible = best, possible, last_possible

    cpdef int32_t atom(self, int32_t choice, int32_t value) except 0:
        cdef Choice* own = &self.choices[choice]
        cdef int32_t each
        if not self.scores[own.offset + value] > -INFINITY:
            return FALSE
        if own.possible == 1:
            return TRUE
        if not own.first_atom:
            check_room(self, own.size)
            reserve(&self.nodes, &self.node_room, self.node_count + own.size, sizeof(Node))
            for each in range(own.size):
                self.nodes[self.node_count + each] = Node(ATOM, choice, each, 0)
            own.first_atom, self.node_count = <int32_t> self.node_count, self.node_count + own.size
        # Of two values, one is the other's negation, so the pair takes one column in a linear program.
        if own.possible == 2 and value != own.last_possible:
            return -(own.first_atom + own.last_possible)
        return own.first_atom + value

    cdef char* blank_marks(self, int32_t choice) except NULL:
        """A flag for each of the choice's values, to be set before calling `marked`."""
        reserve(&self.marks, &self.mark_room, self.choices[choice].size + 1, 1)
        memset(self.marks, 0, self.choices[choice].size)
        return self.marks

    cdef int32_t marked(self, int32_t choice) except 0:
        cdef Choice own = self.choices[choice]
        cdef int32_t value, left_out = 0
        cdef Py_ssize_t count = 0
        reserve(&self.values, &self.value_room, own.size, sizeof(int32_t))
        for value in range(own.size):
            if self.scores[own.offset + value] > -INFINITY:
                if self.marks[value]:
                    self.values[count] = value
                    count += 1
                else:
                    left_out = value
        if count == 0 or count == own.possible:
            return TRUE if count else FALSE
        if count == 1:
            return self.atom(choice, self.values[0])
        if count == own.possible - 1:
            return -self.atom(choice, left_out)
        return self.intern(SET, choice, self.values, count)

    cdef int32_t among(self, int32_t choice, const int32_t* values, Py_ssize_t count) except 0:
        """As `marked`, from a list. A short one takes no pass over all the choice's values."""
        cdef Py_ssize_t i, size = 0
        cdef char* marks
        if count <= 1:
            return self.atom(choice, values[0]) if count else FALSE
        if count <= SHORT and count + 1 < self.choices[choice].size == self.choices[choice].possible:
            reserve(&self.keys, &self.key_room, count, sizeof(int64_t))
            reserve(&self.values, &self.value_room, count, sizeof(int32_t))
            for i in range(count):
                self.keys[i] = values[i]
            sort_keys(self.keys, count)
            for i in range(count):
                self.values[size] = <int32_t> self.keys[i]
                size += not i or self.keys[i] != self.keys[i - 1]
            if size > 1:
                return self.intern(SET, choice, self.values, size)
        marks = self.blank_marks(choice)
        for i in range(count):
            marks[values[i]] = True
        return self.marked(choice)

    cdef int32_t intern(self, int32_t kind, int32_t subject, const int32_t* parts, Py_ssize_t size) except 0:
        cdef Node* node
        cdef Py_ssize_t length = length_of(kind, size)
        if 2 * self.interned >= self.table_size:
            grow_table(self)
        cdef uint64_t at = hash_of(kind, subject, parts, size) & (self.table_size - 1)
        while self.table[at]:
            node = &self.nodes[self.table[at]]
            if (node.kind == kind and node.subject == subject and node.size == size
                    and self.parts[node.start + length - 1] == parts[length - 1]
                    and memcmp(self.parts + node.start, parts, length * sizeof(int32_t)) == 0):
                return self.table[at]
            at = (at + 1) & (self.table_size - 1)
        reserve(&self.parts, &self.part_room, self.part_count + length, sizeof(int32_t))
        memcpy(self.parts + self.part_count, parts, length * sizeof(int32_t))
        self.table[at] = new_node(self, Node(kind, subject, <int32_t> self.part_count, <int32_t> size))
        self.part_count += length
        self.interned += 1
        return self.table[at]

    cdef void drop_newest(self) noexcept:
        """It must be an inner node. Nothing was put in the table after it, so its slot can simply be emptied."""
        cdef Node node = self.nodes[self.node_count - 1]
        cdef uint64_t at = hash_of(node.kind, node.subject, self.parts + node.start, node.size) & (self.table_size - 1)
        while self.table[at] != self.node_count - 1:
            at = (at + 1) & (self.table_size - 1)
        self.table[at] = 0
        self.node_count -= 1
        self.part_count -= node.size
        self.interned -= 1

    cdef int32_t any_of(self, const int32_t* literals, Py_ssize_t count, int sign) except 0:
        """The disjunction of the literals, each times `sign`."""
        cdef Py_ssize_t i, j, size = 0, kept = 0
        cdef int32_t literal
        cdef Node node
        for i in range(count):
            literal = sign * literals[i]
            if literal == TRUE:
                return TRUE
            reserve(&self.keys, &self.key_room, size + LONGEST_FLATTENED, sizeof(int64_t))
            node = self.nodes[abs(literal)]
            if literal > 0 and node.kind == OR and node.size <= LONGEST_FLATTENED:
                for j in range(node.size):
                    self.keys[size + j] = key_of(self, self.parts[node.start + j])
                size += node.size
            elif literal != FALSE:
                self.keys[size] = key_of(self, literal)
                size += 1
        sort_keys(self.keys, size)
        reserve(&self.kept, &self.kept_room, size, sizeof(int32_t))
        i = 0
        while i < size:
            j = i + 1
            while j < size and self.keys[j] >> 32 == self.keys[i] >> 32:
                j += 1
            literal = <int32_t> self.keys[i]
            if self.keys[j - 1] != self.keys[i]:
                literal = merged_leaves(self, self.keys + i, j - i) if self.keys[i] < 0 else TRUE
            if literal == TRUE:
                return TRUE
            self.kept[kept] = literal
            kept += 1
            i = j
        if kept <= 1:
            return self.kept[0] if kept else FALSE
        return self.intern(OR, 0, self.kept, kept)

    cdef int32_t at_least(self, Py_ssize_t wanted, const int32_t* literals, Py_ssize_t count, int sign) except 0:
        """That `wanted` or more of the literals, each times `sign`, hold."""
        cdef Py_ssize_t i, size = 0
        cdef int32_t* open = <int32_t*> PyMem_Calloc(count + 1, sizeof(int32_t))
        if open == NULL:
            raise MemoryError()
        try:
            for i in range(count):
                wanted -= sign * literals[i] == TRUE
                if abs(literals[i]) != TRUE:
                    open[size] = sign * literals[i]
                    size += 1
            if wanted <= 0 or wanted > size:
                return TRUE if wanted <= 0 else FALSE
            if wanted == 1:
                return self.any_of(open, size, 1)
            if wanted == size:
                return -self.any_of(open, size, -1)
            return self.intern(AT_LEAST, <int32_t> wanted, open, size)
        finally:
            PyMem_Free(open)

    def pieces(self):
        """All that `from_pieces` needs, as bytes."""
        return (bytes_of(self.nodes, self.node_count * sizeof(Node)), bytes_of(self.parts, self.part_count * 4),
                bytes_of(self.choices, self.choice_count * sizeof(Choice)), bytes_of(self.scores, self.score_count * 8))

    @staticmethod
    def from_pieces(bytes nodes, bytes parts, bytes choices, bytes scores):
        cdef Formulas self = Formulas()
        self.node_count = self.interned = fill(&self.nodes, &self.node_room, nodes, sizeof(Node))
        self.part_count = fill(&self.parts, &self.part_room, parts, sizeof(int32_t))
        self.choice_count = fill(&self.choices, &self.choice_room, choices, sizeof(Choice))
        self.score_count = fill(&self.scores, &self.score_room, scores, sizeof(double))
        return self

    @staticmethod
    def of_sizes(sizes):
        """Choices with this many values each, which all score 0."""
        cdef Formulas self = Formulas()
        for size in sizes:
            memset(self.add_choice(size), 0, size * sizeof(double))
            self.rescored(self.choice_count - 1)
        return self

    @staticmethod
    def of_gains(const double[::1] gains not None):
        """Choices of two values, of which the second scores so much more."""
        cdef Formulas self = Formulas()
        cdef Py_ssize_t i
        cdef double* scores
        for i in range(gains.shape[0]):
            scores = self.add_choice(2)
            scores[0], scores[1] = 0, gains[i]
            self.rescored(i)
        return self

    def with_scores(self, const double[::1] scores not None):
        """A copy with other scores, which must be finite just where its own were."""
        cdef Formulas copied = Formulas.from_pieces(*self.pieces())
        cdef Py_ssize_t choice
        if scores.shape[0] != self.score_count:
            raise ValueError("these scores are for other formulas")
        memcpy(copied.scores, &scores[0], self.score_count * sizeof(double))
        for choice in range(self.choice_count):
            copied.rescored(choice)
        return copied

    def sizes(self):
        """How many values each choice has."""
        return [self.choices[choice].size for choice in range(self.choice_count)]

    def best_values(self):
        """The assignment of each choice's first best value."""
        cdef Py_ssize_t choice
        assignment = array("i", bytes(4 * self.choice_count))
        cdef int32_t[::1] values = assignment
        for choice in range(self.choice_count):
            values[choice] = self.choices[choice].best
        return assignment

    def score(self, const int32_t[::1] assignment not None):
        """The sum of the scores of the values. A value of -1 is unknown, and adds nothing."""
        cdef Py_ssize_t choice
        cdef double total = 0
        check_assignment(self, assignment)
        for choice in range(self.choice_count):
            if assignment[choice] >= 0:
                total += self.scores[self.choices[choice].offset + assignment[choice]]
        return total

    def is_possible(self, Py_ssize_t choice, Py_ssize_t value):
        if not (0 <= choice < self.choice_count and 0 <= value < self.choices[choice].size):
            return False
        return self.scores[self.choices[choice].offset + value] > -INFINITY

    def differing(self, const int32_t[::1] assignment not None, choices):
        """The literal that one of these choices has another value than in `assignment`."""
        cdef int32_t choice
        check_assignment(self, assignment)
        cdef int32_t[::1] same = array("i", [self.atom(choice, assignment[choice]) for choice in choices] + [TRUE])
        return self.any_of(&same[0], same.shape[0], -1)

    def enough(self, Py_ssize_t wanted, literals):
        """The literal that `wanted` or more of these hold."""
        cdef int32_t[::1] listed = array("i", [*literals, FALSE])
        return self.at_least(wanted, &listed[0], listed.shape[0], 1)


cdef int check_assignment(Formulas formulas, const int32_t[::1] assignment) except -1:
    cdef Py_ssize_t choice
    if assignment.shape[0] != formulas.choice_count:
        raise ValueError("this assignment is for other formulas")
    for choice in range(formulas.choice_count):
        if assignment[choice] >= formulas.choices[choice].size:
            raise ValueError("this assignment is for other formulas")
    return 0

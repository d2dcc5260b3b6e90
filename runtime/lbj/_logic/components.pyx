"""The connected components of a ground problem: sets of choices that no rule or factor ties to any other choice."""

from array import array

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

from lbj._forests cimport root_of
from lbj._logic.clauses cimport Clauses
from lbj._logic.evaluation cimport holds, loss_of, sweep
from lbj._logic.factors cimport Factors
from lbj._logic.formulas cimport ATOM, OR, SET, TRUE, Choice, Formulas, Node, check_assignment, length_of
from lbj._logic.rules cimport Rules
from lbj._memory cimport allocate, reserve

# What a problem is made of.
cdef enum:
    CHOICES, NODES, RULES, FACTORS, CLAUSES, KINDS

cdef enum:
    UNUSED = -1
    # A node that a rule uses, and that reads no choice.
    NO_CHOICE = -2
    # A part with more clauses than this keeps them bare. In a smaller one they become rules, which every method takes.
    MOST_RESTORED = 200_000


cdef struct Members:
    Py_ssize_t count
    int32_t* owners  # the component of each, or UNUSED
    int32_t* by_owner  # their numbers, sorted by component
    int32_t* starts  # where each component's are in `by_owner`


cdef inline int32_t joined(int32_t* parents, int32_t one, int32_t other) noexcept:
    """The first choice of the two's common set. Either may be NO_CHOICE."""
    if one < 0 or other < 0:
        return max(one, other)
    one, other = root_of(parents, one), root_of(parents, other)
    parents[max(one, other)] = min(one, other)
    return min(one, other)


@cython.final
cdef class Components:
    """They are numbered from 1, in the order of their first choices. Number 0 has the rules that read no choice.

    `part` reads the scores and the weights as they then are, so one that is kept follows changes made in place.
    """

    cdef Formulas formulas
    cdef Rules rules
    cdef Factors factors
    cdef Clauses clauses
    cdef readonly Py_ssize_t count
    cdef Members members[KINDS]
    # The literal of each rule, or of each conjunct of one, and that rule's index.
    cdef int32_t* literals
    cdef int32_t* origins
    cdef Py_ssize_t literal_room, origin_room
    cdef int32_t* clause_starts
    # The numbers that the choices and the nodes have in the part that is being made.
    cdef int32_t* new_choices
    cdef int32_t* new_nodes

    def __cinit__(self, Formulas formulas not None, Rules rules not None, Factors factors not None,
                  Clauses clauses not None, bint splits_conjunctions=True):
        """If it `splits_conjunctions`, the conjuncts of a hard rule may fall in different components."""
        cdef Py_ssize_t kind
        self.formulas, self.rules, self.factors, self.clauses = formulas, rules, factors, clauses
        self.list_rules(splits_conjunctions)
        self.members[CHOICES].count, self.members[NODES].count = formulas.choice_count, formulas.node_count
        self.members[FACTORS].count, self.members[CLAUSES].count = factors.count, clauses.count
        for kind in range(KINDS):
            self.members[kind].owners = <int32_t*> allocate(self.members[kind].count, sizeof(int32_t))
        self.clause_starts = <int32_t*> allocate(clauses.count, sizeof(int32_t))
        self.join_choices()
        self.number_components()

    def __dealloc__(self):
        cdef Py_ssize_t kind
        for kind in range(KINDS):
            PyMem_Free(self.members[kind].owners)
            PyMem_Free(self.members[kind].by_owner)
            PyMem_Free(self.members[kind].starts)
        PyMem_Free(self.literals)
        PyMem_Free(self.origins)
        PyMem_Free(self.clause_starts)
        PyMem_Free(self.new_choices)
        PyMem_Free(self.new_nodes)

    cdef int list_rules(self, bint splits_conjunctions) except -1:
        cdef Py_ssize_t i, j, count = 0
        cdef int32_t literal
        cdef const Node* node
        cdef list waiting = []
        cdef set opened = set()
        for i in range(self.rules.count):
            literal = self.rules.literals[i]
            while True:
                node = &self.formulas.nodes[abs(literal)]
                if not (splits_conjunctions and literal < 0 and node.kind == OR and self.rules.weights[i] == INFINITY):
                    reserve(&self.literals, &self.literal_room, count + 1, sizeof(int32_t))
                    reserve(&self.origins, &self.origin_room, count + 1, sizeof(int32_t))
                    self.literals[count], self.origins[count] = literal, <int32_t> i
                    count += 1
                elif literal not in opened:
                    opened.add(literal)
                    for j in range(node.start + node.size - 1, node.start - 1, -1):
                        waiting.append(-self.formulas.parts[j])
                if not waiting:
                    break
                literal = waiting.pop()
        self.members[RULES].count = count
        return 0

    cdef void join_choices(self) noexcept:
        """Union-find. It leaves a parent as each choice's owner, and one of its choices as everything else's."""
        cdef int32_t* parents = self.members[CHOICES].owners
        cdef int32_t* read = self.members[NODES].owners
        cdef const int32_t* parts = self.formulas.parts
        cdef const Node* node
        cdef Py_ssize_t i, j, count = self.members[NODES].count
        cdef int32_t choice
        for i in range(self.members[CHOICES].count):
            parents[i] = <int32_t> i
        # Formulas that no rule uses tie nothing. Nodes come after their parts, so one pass backwards marks the others.
        for i in range(count):
            read[i] = UNUSED
        for i in range(self.members[RULES].count):
            read[abs(self.literals[i])] = NO_CHOICE
        for i in range(count - 1, TRUE, -1):
            node = &self.formulas.nodes[i]
            for j in range(node.start, node.start + node.size if node.kind > SET and read[i] != UNUSED else 0):
                read[abs(parts[j])] = NO_CHOICE
        for i in range(TRUE + 1, count):
            node = &self.formulas.nodes[i]
            # A choice's atoms stand together, so it takes all of them along.
            if node.kind == ATOM or (node.kind == SET and read[i] != UNUSED):
                read[i] = node.subject
            for j in range(node.start, node.start + node.size if node.kind > SET and read[i] != UNUSED else 0):
                read[i] = joined(parents, read[i], read[abs(parts[j])])
        for i in range(self.members[RULES].count):
            self.members[RULES].owners[i] = read[abs(self.literals[i])]
        read[TRUE] = UNUSED
        for i in range(self.factors.count):
            choice = NO_CHOICE
            for j in range(self.factors.starts[i], self.factors.starts[i + 1]):
                choice = joined(parents, choice, self.factors.scopes[j])
            self.members[FACTORS].owners[i] = choice
        j = 0
        for i in range(self.clauses.count):
            choice = NO_CHOICE
            while self.clauses.literals[j]:
                choice = joined(parents, choice, read[abs(self.clauses.literals[j])])
                j += 1
            j += 1
            self.members[CLAUSES].owners[i], self.clause_starts[i + 1] = choice, <int32_t> j

    cdef void number_components(self) noexcept:
        cdef int32_t* of_choices = self.members[CHOICES].owners
        cdef int32_t* owners
        cdef Py_ssize_t kind, i
        # A choice's parent is never later than itself, and so has its number already.
        for i in range(self.members[CHOICES].count):
            self.count += of_choices[i] == i
            of_choices[i] = <int32_t> self.count if of_choices[i] == i else of_choices[of_choices[i]]
        for kind in range(NODES, KINDS):
            owners = self.members[kind].owners
            for i in range(self.members[kind].count):
                owners[i] = of_choices[owners[i]] if owners[i] >= 0 else 0 if owners[i] == NO_CHOICE else UNUSED

    cdef int sort_members(self) except -1:
        """Most problems prove to be connected, so this waits until a component is asked for."""
        cdef Members* members
        cdef Py_ssize_t kind, i
        if self.new_nodes != NULL:
            return 0
        for kind in range(KINDS):
            members = &self.members[kind]
            members.starts = <int32_t*> allocate(self.count + 2, sizeof(int32_t))
            members.by_owner = <int32_t*> allocate(members.count, sizeof(int32_t))
            for i in range(members.count):
                members.starts[members.owners[i] + 2] += members.owners[i] != UNUSED
            for i in range(self.count + 2):
                members.starts[i + 1] += members.starts[i]
            for i in range(members.count):
                if members.owners[i] != UNUSED:
                    members.by_owner[members.starts[members.owners[i] + 1]] = <int32_t> i
                    members.starts[members.owners[i] + 1] += 1
        self.new_choices = <int32_t*> allocate(self.members[CHOICES].count, sizeof(int32_t))
        self.new_nodes = <int32_t*> allocate(self.members[NODES].count, sizeof(int32_t))
        self.new_nodes[TRUE] = TRUE
        return 0

    cdef object gathered(self, Py_ssize_t kind, list numbers):
        """The members of these components."""
        cdef const Members* members = &self.members[kind]
        cdef Py_ssize_t number
        found = array("i")
        for number in numbers:
            if not 0 <= number <= self.count:
                raise IndexError(number)
            found.frombytes((<char*> members.by_owner)[4 * members.starts[number]:4 * members.starts[number + 1]])
        return found

    def sizes(self):
        """How many choices each has."""
        cdef Py_ssize_t number
        self.sort_members()
        return [self.members[CHOICES].starts[number + 1] - self.members[CHOICES].starts[number]
                for number in range(self.count + 1)]

    def of_choice(self, Py_ssize_t choice):
        if not 0 <= choice < self.members[CHOICES].count:
            raise IndexError(choice)
        return self.members[CHOICES].owners[choice]

    def of_rules(self):
        """Each rule's index, with its component. One that was split comes once for each conjunct."""
        cdef Py_ssize_t i
        return [(self.origins[i], self.members[RULES].owners[i]) for i in range(self.members[RULES].count)]

    def losing(self, const int32_t[::1] assignment not None):
        """In order, those in which some rule does not have its best outcome."""
        check_assignment(self.formulas, assignment)
        cdef bytearray states = sweep(self.formulas, &assignment[0] if assignment.shape[0] else NULL)
        cdef bytearray marks = bytearray(self.count + 1)
        cdef const char* state = states
        cdef Py_ssize_t i, j
        cdef bint is_met
        for i in range(self.members[RULES].count):
            if loss_of(self.formulas, self.literals[i], self.rules.weights[self.origins[i]], state):
                marks[self.members[RULES].owners[i]] = True
        for i in range(self.clauses.count):
            is_met = False
            for j in range(self.clause_starts[i], self.clause_starts[i + 1] - 1):
                is_met |= holds(self.clauses.literals[j], state)
            if not is_met:
                marks[self.members[CLAUSES].owners[i]] = True
        return [i for i in range(self.count + 1) if marks[i]]

    def part(self, list numbers not None):
        """These distinct components as a problem of their own, in time proportional to their size.

        It gives the formulas, the rules, the factors and the clauses; and then the indexes that the choices, the rules
        and the factors have in the whole.
        """
        self.sort_members()
        chosen, origins, kept = self.gathered(CHOICES, numbers), self.gathered(RULES, numbers), self.gathered(FACTORS, numbers)
        cdef int32_t[::1] choices = chosen, listed = origins, nodes = self.gathered(NODES, numbers)
        cdef int32_t[::1] own_factors = kept, own_clauses = self.gathered(CLAUSES, numbers)
        cdef Formulas formulas = Formulas()
        cdef Rules rules = Rules()
        cdef Factors factors = Factors()
        cdef Clauses clauses = Clauses()
        cdef Py_ssize_t i
        for i in range(choices.shape[0]):
            self.copy_choice(choices[i], formulas)
        for i in range(nodes.shape[0]):
            self.copy_node(nodes[i], formulas)
        for i in range(listed.shape[0]):
            rules.add(self.renumbered(self.literals[listed[i]]), self.rules.weights[self.origins[listed[i]]])
            listed[i] = self.origins[listed[i]]
        for i in range(own_factors.shape[0]):
            self.copy_factor(own_factors[i], factors)
        for i in range(own_clauses.shape[0]):
            self.copy_clause(own_clauses[i], clauses)
        if clauses.count and clauses.count + rules.count <= MOST_RESTORED:
            restore(clauses, formulas, rules)
            clauses = Clauses()
        return formulas, rules, factors, clauses, chosen, origins, kept

    cdef inline int32_t renumbered(self, int32_t literal) noexcept:
        return self.new_nodes[literal] if literal > 0 else -self.new_nodes[-literal]

    cdef int copy_choice(self, int32_t number, Formulas target) except -1:
        cdef Choice choice = self.formulas.choices[number]
        self.new_choices[number] = <int32_t> target.choice_count
        memcpy(target.add_choice(choice.size), self.formulas.scores + choice.offset, choice.size * sizeof(double))
        choice.offset, choice.first_atom = target.choices[target.choice_count - 1].offset, 0
        target.choices[target.choice_count - 1] = choice
        return 0

    cdef int copy_node(self, int32_t number, Formulas target) except -1:
        """The new numbers are in the order of the old ones, so the parts of a node stay sorted."""
        cdef Node node = self.formulas.nodes[number]
        cdef Py_ssize_t i, length = length_of(node.kind, node.size)
        for i in range(node.start, node.start + node.size if node.kind > SET else 0):
            # A formula that reads no choice may be a part of formulas in any component.
            if self.members[NODES].owners[abs(self.formulas.parts[i])] == 0:
                self.copy_node(abs(self.formulas.parts[i]), target)
        self.new_nodes[number] = <int32_t> target.node_count
        if node.kind <= SET:
            node.subject = self.new_choices[node.subject]
        if node.kind == ATOM and node.start == 0:
            target.choices[node.subject].first_atom = <int32_t> target.node_count
        if node.kind != ATOM:
            reserve(&target.parts, &target.part_room, target.part_count + length, sizeof(int32_t))
            memcpy(target.parts + target.part_count, self.formulas.parts + node.start, length * sizeof(int32_t))
            node.start = <int32_t> target.part_count
            target.part_count += length
            target.interned += 1
        for i in range(node.start, node.start + node.size if node.kind > SET else 0):
            target.parts[i] = self.renumbered(target.parts[i])
        reserve(&target.nodes, &target.node_room, target.node_count + 1, sizeof(Node))
        target.nodes[target.node_count] = node
        target.node_count += 1
        return 0

    cdef int copy_factor(self, int32_t number, Factors target) except -1:
        cdef Py_ssize_t i, start = self.factors.starts[number]
        target.add(self.factors.scopes + start, self.factors.starts[number + 1] - start, self.factors.potentials[number])
        for i in range(target.starts[target.count - 1], target.starts[target.count]):
            target.scopes[i] = self.new_choices[target.scopes[i]]
        return 0

    cdef int copy_clause(self, int32_t number, Clauses target) except -1:
        cdef Py_ssize_t i, start = self.clause_starts[number], size = self.clause_starts[number + 1] - start
        reserve(&target.literals, &target.room, target.size + size, sizeof(int32_t))
        for i in range(size):
            target.literals[target.size + i] = self.renumbered(self.clauses.literals[start + i])
        target.size += size
        target.count += 1
        return 0


def with_clauses(Rules rules not None, Clauses clauses not None, Formulas formulas not None):
    """A copy of the rules, and then the clauses in full."""
    restore(clauses, formulas, found := rules.copy())
    return found


cdef int restore(Clauses clauses, Formulas formulas, Rules rules) except -1:
    """Add each bare clause as a hard rule."""
    cdef Py_ssize_t end, start = 0
    for end in range(clauses.size):
        if not clauses.literals[end]:
            rules.add(formulas.intern(OR, 0, clauses.literals + start, end - start), INFINITY)
            start = end + 1
    return 0

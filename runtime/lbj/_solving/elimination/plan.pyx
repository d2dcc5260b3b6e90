"""Exact inference by eliminating one choice after another. On a chain this is Viterbi's algorithm.

A choice's bucket holds the tables that read it and no choice eliminated before. Its message is their best total, for
each combination of the other choices that they read. The way back works each best value out again, so the way
forward takes only maxima, which vectorise.
"""

from array import array

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY
from libc.string cimport memcpy

from lbj._logic.formulas cimport Choice
from lbj._memory cimport allocate, reserve

cdef extern from "_kernels/maxima.h":
    void column_maxima "lbj_column_maxima"(double* maxima, const double* table, int64_t stride, const double* shifts,
                                           Py_ssize_t rows, Py_ssize_t width) noexcept

cdef enum:
    MOST_CHOICES = 24  # in one message


cdef struct Scope:
    const int32_t* choices
    Py_ssize_t arity


cdef inline Scope scope_of(Elimination plan, int32_t source) noexcept:
    if source >= 0:
        return Scope(plan.graph.scopes + plan.graph.terms[source].start, plan.graph.terms[source].arity)
    return Scope(plan.scopes + plan.buckets[-1 - source].start, plan.buckets[-1 - source].arity)


cdef inline int64_t stride_in(Scope scope, int32_t choice, const Choice* choices) noexcept:
    cdef int64_t total = 0, stride = 1
    cdef Py_ssize_t i
    for i in range(scope.arity - 1, -1, -1):
        total += stride if scope.choices[i] == choice else 0
        stride *= choices[scope.choices[i]].size
    return total


@cython.final
cdef class Planner:
    """Keeps, for each bucket, a list of the sources that wait for it."""

    cdef Elimination plan
    cdef int32_t* turns
    cdef int32_t* firsts
    cdef int32_t* nexts  # for the terms, and then for the messages; 0 ends a list

    def __cinit__(self, Elimination plan):
        cdef Py_ssize_t count = plan.graph.formulas.choice_count
        self.plan = plan
        self.turns = <int32_t*> allocate(3 * count + plan.graph.term_count, sizeof(int32_t))
        self.firsts, self.nexts = self.turns + count, self.turns + 2 * count

    def __dealloc__(self):
        PyMem_Free(self.turns)

    cdef void take_own_order(self) noexcept:
        """Choices that are tied to no other come last. A search then settles them first, and so meets their rules early."""
        cdef Graph graph = self.plan.graph
        cdef Py_ssize_t term, i, turn = 0
        cdef int32_t choice, is_tied
        for term in range(graph.term_count):
            for i in range(graph.terms[term].arity if graph.terms[term].arity > 1 else 0):
                self.turns[graph.scopes[graph.terms[term].start + i]] = True
        for is_tied in range(1, -1, -1):
            for choice in range(graph.formulas.choice_count):
                if self.turns[choice] == is_tied:
                    self.plan.buckets[turn].choice, turn = choice, turn + 1

    cdef void queue(self, int32_t source) noexcept:
        cdef Scope scope = scope_of(self.plan, source)
        cdef Py_ssize_t i, slot = source if source >= 0 else self.plan.graph.term_count - 1 - source
        cdef int32_t turn = self.turns[scope.choices[0]]
        for i in range(1, scope.arity):
            turn = min(turn, self.turns[scope.choices[i]])
        self.nexts[slot], self.firsts[turn] = self.firsts[turn], <int32_t> slot + 1

    cdef double plan_bucket(self, Py_ssize_t turn) except -1:
        """How many sums it takes, or infinity."""
        cdef Elimination plan = self.plan
        cdef Bucket* bucket = &plan.buckets[turn]
        cdef const Choice* choices = plan.graph.formulas.choices
        cdef Py_ssize_t i, slot = self.firsts[turn] - 1
        cdef double size = 1
        reserve(&plan.scopes, &plan.scope_room, plan.scope_count + MOST_CHOICES, sizeof(int32_t))
        bucket.start, bucket.first_part = <int32_t> plan.scope_count, <int32_t> plan.part_count
        while slot >= 0:
            plan.parts[plan.part_count].source = <int32_t> (
                slot if slot < plan.graph.term_count else plan.graph.term_count - 1 - slot)
            if not self.widen(bucket, scope_of(plan, plan.parts[plan.part_count].source)):
                return INFINITY
            plan.part_count += 1
            bucket.part_count += 1
            slot = self.nexts[slot] - 1
        plan.scope_count += bucket.arity
        if bucket.arity > 1:
            self.put_least_read_last(bucket)
        for i in range(bucket.first_part, plan.part_count):
            self.set_strides(bucket, &plan.parts[i])
        for i in range(bucket.arity):
            size *= choices[plan.scopes[bucket.start + i]].size
        if size > 1e9:
            return INFINITY
        bucket.offset = plan.message_size
        plan.message_size += <int64_t> size
        plan.most_parts = max(plan.most_parts, bucket.part_count)
        plan.most_values = max(plan.most_values, choices[bucket.choice].size)
        plan.is_forest &= bucket.arity <= 1
        plan.is_in_line &= bucket.arity == 0 or (bucket.arity == 1 and plan.scopes[bucket.start] == bucket.choice + 1)
        if bucket.arity:
            self.queue(<int32_t> (-1 - turn))
        return size * choices[bucket.choice].size

    cdef bint widen(self, Bucket* bucket, Scope scope) noexcept:
        """Add a part's choices to the message's, which stay sorted."""
        cdef int32_t* own = self.plan.scopes + bucket.start
        cdef Py_ssize_t i, j, place
        for i in range(scope.arity):
            place = 0
            while place < bucket.arity and own[place] < scope.choices[i]:
                place += 1
            if scope.choices[i] == bucket.choice or (place < bucket.arity and own[place] == scope.choices[i]):
                continue
            if bucket.arity == MOST_CHOICES:
                return False
            for j in range(bucket.arity, place, -1):
                own[j] = own[j - 1]
            own[place] = scope.choices[i]
            bucket.arity += 1
        return True

    cdef void put_least_read_last(self, const Bucket* bucket) noexcept:
        """The innermost loop is over the message's last choice, and takes only the parts that read that one."""
        cdef int32_t* own = self.plan.scopes + bucket.start
        cdef Py_ssize_t i, place, readers, last = bucket.arity - 1, found = last, fewest = bucket.part_count + 1
        for place in range(last, -1, -1):
            readers = 0
            for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
                readers += stride_in(scope_of(self.plan, self.plan.parts[i].source), own[place], self.plan.graph.formulas.choices) != 0
            if readers < fewest:
                found, fewest = place, readers
        own[found], own[last] = own[last], own[found]

    cdef int set_strides(self, Bucket* bucket, Part* part) except -1:
        cdef Elimination plan = self.plan
        cdef Scope scope = scope_of(plan, part.source)
        cdef Py_ssize_t i
        reserve(&plan.strides, &plan.stride_room, plan.stride_count + bucket.arity, sizeof(int64_t))
        part.own_stride, part.strides = stride_in(scope, bucket.choice, plan.graph.formulas.choices), -1
        for i in range(bucket.arity):
            plan.strides[plan.stride_count + i] = stride_in(scope, plan.scopes[bucket.start + i], plan.graph.formulas.choices)
            if plan.strides[plan.stride_count + i]:
                part.strides = <int32_t> plan.stride_count
        plan.stride_count += bucket.arity if part.strides >= 0 else 0
        return 0


cdef inline void raise_to(double* best, const double* row, double shift, Py_ssize_t size) noexcept:
    cdef Py_ssize_t i
    cdef double total
    for i in range(size):
        total = row[i] + shift
        best[i] = total if total > best[i] else best[i]


cdef inline double largest(const double* scores, Py_ssize_t size) noexcept:
    # Two running maxima halve the chain of dependent comparisons.
    cdef double even = -INFINITY, odd = scores[size - 1]
    cdef Py_ssize_t pair
    for pair in range(size // 2):
        even, odd = max(scores[2 * pair], even), max(scores[2 * pair + 1], odd)
    return max(even, odd)


cdef void send(Elimination plan, Space* space, const Bucket* bucket) noexcept:
    cdef const Choice* choices = plan.graph.formulas.choices
    cdef Choice choice = choices[bucket.choice]
    cdef const double* scores = plan.graph.formulas.scores + choice.offset
    cdef double* own = space.own + choice.offset
    cdef double best = scores[choice.best]
    cdef const double* table
    cdef const Part* part
    cdef Py_ssize_t i, value, count = 0, inner = 0
    # Scores are taken against the best, which keeps small differences exact beside large scores.
    for value in range(choice.size):
        own[value] = scores[value] - best
    for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
        part = &plan.parts[i]
        table = table_of(plan, space, part)
        if part.strides >= 0:
            space.parts[count], space.starts[count] = part, table
            count += 1
            if plan.strides[part.strides + bucket.arity - 1]:
                space.parts[count - 1], space.starts[count - 1] = space.parts[inner], space.starts[inner]
                space.parts[inner], space.starts[inner] = part, table
                inner += 1
        else:
            add_to(own, table, part.own_stride, choice.size)
    if not bucket.arity:
        return

    cdef const int32_t* scope = plan.scopes + bucket.start
    cdef double* message = space.messages + bucket.offset
    cdef Py_ssize_t last = bucket.arity - 1, width = choices[scope[last]].size, place
    cdef double* shifts = space.sums + plan.most_values
    cdef int32_t digits[MOST_CHOICES]
    for place in range(last):
        digits[place] = 0
    while True:
        if inner < count:
            # Values that these parts rule out are then skipped.
            memcpy(shifts, own, choice.size * sizeof(double))
            for i in range(inner, count):
                add_to(shifts, space.starts[i], space.parts[i].own_stride, choice.size)
        send_row(plan, space, inner, last, shifts if inner < count else own, choice.size, message, width)
        message += width
        # Count up in the other choices, moving each part's start along.
        place = last - 1
        while place >= 0 and digits[place] == choices[scope[place]].size - 1:
            for i in range(count):
                space.starts[i] -= digits[place] * plan.strides[space.parts[i].strides + place]
            digits[place] = 0
            place -= 1
        if place < 0:
            return
        digits[place] += 1
        for i in range(count):
            space.starts[i] += plan.strides[space.parts[i].strides + place]


cdef inline void send_row(Elimination plan, Space* space, Py_ssize_t count, Py_ssize_t last, const double* own,
                          Py_ssize_t size, double* message, Py_ssize_t width) noexcept:
    cdef Py_ssize_t i, j, value
    cdef int64_t stride = plan.strides[space.parts[0].strides + last]
    cdef const double* table
    if count == 1 and stride == 1:
        column_maxima(message, space.starts[0], space.parts[0].own_stride, own, size, width)
        return
    for j in range(width):
        message[j] = -INFINITY
    for value in range(size):
        if not own[value] > -INFINITY:
            continue
        for j in range(width):
            space.sums[j] = 0
        for i in range(count):
            table, stride = space.starts[i] + value * space.parts[i].own_stride, plan.strides[space.parts[i].strides + last]
            for j in range(width):
                space.sums[j] += table[j * stride]
        raise_to(message, space.sums, own[value], width)


@cython.final
cdef class Elimination:
    def __cinit__(self, Graph graph not None, order, double budget):
        """`order` lists all the choices, or is None for their own order. A forest is affordable at any size."""
        cdef Py_ssize_t i, count = graph.formulas.choice_count
        cdef double work
        self.graph, self.is_forest, self.is_in_line = graph, True, True
        self.buckets = <Bucket*> allocate(count, sizeof(Bucket))
        self.parts = <Part*> allocate(count + graph.term_count, sizeof(Part))
        cdef Planner planner = Planner(self)
        if order is None:
            planner.take_own_order()
        for i in range(count):
            if order is not None:
                self.buckets[i].choice = order[i]
            planner.turns[self.buckets[i].choice] = <int32_t> i
        for i in range(graph.term_count):
            planner.queue(<int32_t> i)
        for i in range(count):
            work = planner.plan_bucket(i)
            self.work += work
            budget -= work if self.buckets[i].arity > 1 else 0
            if budget < 0 or work == INFINITY:
                self.is_forest = self.is_in_line = False
                return
        self.is_affordable = True

    def __dealloc__(self):
        PyMem_Free(self.buckets)
        PyMem_Free(self.parts)
        PyMem_Free(self.scopes)
        PyMem_Free(self.strides)

    cdef int forward(self, Space* space) except -1:
        """Send all the messages. The caller frees `space.own`."""
        cdef Py_ssize_t turn, scores = self.graph.formulas.score_count
        if not self.is_affordable:
            raise ValueError("this plan was given up")
        space.own = <double*> PyMem_Malloc(
            8 * (scores + self.message_size + self.graph.table_size + 2 * self.most_values + 2 * self.most_parts))
        if space.own == NULL:
            raise MemoryError()
        space.messages = space.own + scores
        space.tables = space.messages + self.message_size
        space.sums = space.tables + self.graph.table_size
        space.starts = <const double**> (space.sums + 2 * self.most_values)
        space.parts = <const Part**> (space.starts + self.most_parts)
        self.graph.fill_tables(space.tables)
        for turn in range(self.graph.formulas.choice_count):
            send(self, space, &self.buckets[turn])
        return 0

    cdef double outlook(self, Space* space, Py_ssize_t turn, const int32_t* values, double* totals) noexcept:
        """The best total that each value of a bucket's choice allows, given the values of later ones. Returns the largest."""
        cdef const Bucket* bucket = &self.buckets[turn]
        cdef Choice choice = self.graph.formulas.choices[bucket.choice]
        cdef const double* table
        cdef const Part* part
        cdef Py_ssize_t i, j
        if not choice.size:
            return -INFINITY
        memcpy(totals, space.own + choice.offset, choice.size * sizeof(double))
        for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
            part = &self.parts[i]
            if part.strides >= 0:
                table = table_of(self, space, part)
                for j in range(bucket.arity):
                    table += values[self.scopes[bucket.start + j]] * self.strides[part.strides + j]
                add_to(totals, table, part.own_stride, choice.size)
        return largest(totals, choice.size)

    cdef bint backward(self, Space* space, int32_t* values) noexcept:
        """Give each choice the first of its best values. Returns whether there is an answer."""
        cdef Py_ssize_t turn
        cdef int32_t value
        cdef double most
        self.total = 0
        for turn in range(self.graph.formulas.choice_count - 1, -1, -1):
            most, value = self.outlook(space, turn, values, space.sums), 0
            if not most > -INFINITY:
                return False
            while space.sums[value] != most:
                value += 1
            values[self.buckets[turn].choice] = value
            self.total += 0 if self.buckets[turn].arity else most
        return True

    cdef bint run(self, int32_t* values) except -1:
        cdef Space space
        self.forward(&space)
        cdef bint is_found = self.backward(&space, values)
        PyMem_Free(space.own)
        return is_found

    def sequence(self):
        """The choices, in the order in which they get their values: the reverse of their elimination."""
        cdef Py_ssize_t turn
        return array("i", [self.buckets[turn].choice for turn in range(self.graph.formulas.choice_count - 1, -1, -1)])

    def solve(self):
        """The best assignment, or None if the tables allow none."""
        assignment = array("i", bytes(4 * self.graph.formulas.choice_count))
        cdef int32_t[::1] values = assignment
        return assignment if self.run(&values[0] if values.shape[0] else NULL) else None

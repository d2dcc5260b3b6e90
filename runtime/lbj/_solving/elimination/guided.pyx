"""Best-first search for the best assignments under rules that an elimination has left out.

The choices get their values in the reverse of their elimination. The messages then say exactly what each value gives
up against the best completion, were it not for those rules; and counters add what the rules cost. Both amounts are
never negative, so assignments are completed in order of merit (A*). Of the beginnings that look alike from there on,
only the best few are continued.
"""

from array import array

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from lbj._logic.formulas cimport Choice
from lbj._memory cimport allocate, reserve
from lbj._solving.counters cimport Counters
from lbj._solving.elimination.plan cimport Bucket, Elimination, Space

from lbj._solving import patience

cdef enum:
    WORK_BETWEEN_PAUSES = 1 << 20
    WORK_OF_A_STEP = 100
    SUCCESSOR_BITS = 10


cdef struct Beginning:
    double cost
    # Hashes: of the values that later steps read; of those with the counters; and of the values that tell answers apart.
    uint64_t context, code, identity
    int32_t parent, value, length
    int32_t alike  # the next that looks the same, or 0
    int32_t alike_count


cdef struct Candidate:
    double cost
    int32_t parent, value, length
    bint is_charged  # whether the cost includes the counters'


cdef struct Successor:
    # The step, the values that it reads, and the value before in their ranking. It is never 0.
    uint64_t key
    double cost
    int32_t value  # or -1, past the last


cdef inline bint precedes(const Candidate* left, const Candidate* right) noexcept:
    """Among ties, the longest goes first, or the search would try them all."""
    if left.cost != right.cost:
        return left.cost < right.cost
    return left.length > right.length if left.length != right.length else left.value < right.value


cdef inline uint64_t mixed(uint64_t state, uint64_t word) noexcept:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    state = (state ^ state >> 32) * 0xD6E8FEB86659FD93ULL
    return state ^ state >> 32


@cython.final
cdef class Guide:
    """An elimination's messages, for any number of searches."""

    cdef Elimination plan
    cdef Space space
    cdef Py_ssize_t count
    # For each choice, the last step that reads it. For each length, the first step whose value is still to be read.
    cdef int32_t* last_reads
    cdef int32_t* firsts_read
    # Those of the beginning `present`, as far as they are still to be read.
    cdef int32_t* values
    cdef int32_t present
    # All the work that its searches have done.
    cdef int64_t work

    cdef Counters counters
    cdef const unsigned char[::1] is_distinct
    cdef Beginning* beginnings
    cdef double* states
    cdef Candidate* heap
    cdef int32_t* table
    # Beginnings that differ only in their counters rank the next values alike. A newer entry replaces an older.
    cdef Successor* successors
    cdef Py_ssize_t beginning_count, beginning_room, state_room, heap_size, heap_room, table_size

    def __cinit__(self, Elimination plan not None):
        cdef Py_ssize_t step, i, first = 0
        cdef const Bucket* bucket
        self.plan, self.count = plan, plan.graph.formulas.choice_count
        plan.forward(&self.space)
        self.last_reads = <int32_t*> allocate(3 * (self.count + 1), sizeof(int32_t))
        self.firsts_read = self.last_reads + self.count + 1
        self.values = self.firsts_read + self.count + 1
        for step in range(self.count):
            bucket = self.bucket_at(step)
            self.last_reads[bucket.choice] = <int32_t> step
            for i in range(bucket.start, bucket.start + bucket.arity):
                self.last_reads[plan.scopes[i]] = <int32_t> step
        for step in range(self.count + 1):
            while first < step and self.last_reads[self.bucket_at(first).choice] < step:
                first += 1
            self.firsts_read[step] = <int32_t> first

    def __dealloc__(self):
        PyMem_Free(self.space.own)
        PyMem_Free(self.last_reads)
        PyMem_Free(self.beginnings)
        PyMem_Free(self.states)
        PyMem_Free(self.heap)
        PyMem_Free(self.table)
        PyMem_Free(self.successors)

    cdef inline const Bucket* bucket_at(self, Py_ssize_t step) noexcept:
        return &self.plan.buckets[self.count - 1 - step]

    cdef inline int push(self, Candidate candidate) except -1:
        cdef Py_ssize_t place = self.heap_size
        reserve(&self.heap, &self.heap_room, place + 1, sizeof(Candidate))
        self.heap_size += 1
        while place and precedes(&candidate, &self.heap[(place - 1) // 2]):
            self.heap[place] = self.heap[(place - 1) // 2]
            place = (place - 1) // 2
        self.heap[place] = candidate
        return 0

    cdef inline Candidate pop(self) noexcept:
        cdef Candidate first = self.heap[0], last = self.heap[self.heap_size - 1]
        cdef Py_ssize_t child = 1, place = 0
        self.heap_size -= 1
        while child < self.heap_size:
            child += child + 1 < self.heap_size and precedes(&self.heap[child + 1], &self.heap[child])
            if not precedes(&self.heap[child], &last):
                break
            self.heap[place] = self.heap[child]
            place, child = child, 2 * child + 1
        self.heap[place] = last
        return first

    cdef inline void go_to(self, int32_t number, Py_ssize_t first) noexcept:
        """Take a beginning's values, from step `first` on."""
        cdef const Beginning* beginning = &self.beginnings[number]
        self.present = number
        while beginning.length > first:
            self.values[self.bucket_at(beginning.length - 1).choice] = beginning.value
            beginning = &self.beginnings[beginning.parent]
            self.work += 1

    cdef int offer(self, int32_t parent, int32_t after) except -1:
        """The best value that may follow this beginning, of those that rank below `after`. Its values must be taken."""
        cdef Py_ssize_t i, step = self.beginnings[parent].length
        cdef const Bucket* bucket = self.bucket_at(step)
        cdef const Choice* choices = self.plan.graph.formulas.choices
        # The message has an entry for each combination of these values, so the key fits.
        cdef uint64_t key = 0
        for i in range(bucket.start, bucket.start + bucket.arity):
            key = key * choices[self.plan.scopes[i]].size + self.values[self.plan.scopes[i]]
        key = (key * (choices[bucket.choice].size + 1) + after + 1) * self.count + step + 1
        cdef Successor* known = self.successors + (key * 0x9E3779B97F4A7C15ULL >> 64 - SUCCESSOR_BITS)
        if known.key != key:
            known[0] = self.successor(step, after)
            known.key = key
        if known.value >= 0:
            self.push(Candidate(self.beginnings[parent].cost + known.cost, parent, known.value, <int32_t> step + 1, False))
        return 0

    cdef Successor successor(self, Py_ssize_t step, int32_t after) noexcept:
        cdef double* totals = self.space.sums
        cdef double best = -INFINITY, most = self.plan.outlook(&self.space, self.count - 1 - step, self.values, totals)
        cdef double limit = INFINITY if after < 0 else totals[after]
        cdef int32_t value, found = -1, size = self.plan.graph.formulas.choices[self.bucket_at(step).choice].size
        self.work += size
        for value in range(size):
            if totals[value] > best and (totals[value] < limit or (totals[value] == limit and value > after)):
                best, found = totals[value], value
        return Successor(0, most - best, found)

    cdef bint agree(self, int32_t left, int32_t right, bint in_identity) noexcept:
        """In the values that tell answers apart, or else in those that are still to be read."""
        cdef Py_ssize_t length = self.beginnings[left].length, first = 0 if in_identity else self.firsts_read[length]
        cdef int32_t choice
        while left != right and self.beginnings[left].length > first:
            choice = self.bucket_at(self.beginnings[left].length - 1).choice
            if self.beginnings[left].value != self.beginnings[right].value:
                if self.is_distinct[choice] if in_identity else self.last_reads[choice] >= length:
                    return False
            left, right = self.beginnings[left].parent, self.beginnings[right].parent
            self.work += 1
        return True

    cdef int grow_table(self) except -1:
        cdef Py_ssize_t i, at, size = self.table_size
        cdef int32_t* old = self.table
        self.table = <int32_t*> allocate(max(4 * size, 256), sizeof(int32_t))
        self.table_size = max(4 * size, 256)
        for i in range(size):
            if old[i]:
                at = self.beginnings[old[i]].code & (self.table_size - 1)
                while self.table[at]:
                    at = (at + 1) & (self.table_size - 1)
                self.table[at] = old[i]
        PyMem_Free(old)
        return 0

    cdef bint is_among_best(self, int32_t number, Py_ssize_t wanted) except -1:
        """Whether fewer than `wanted` better beginnings look like it, and none of them makes the same answers."""
        cdef Beginning* own = &self.beginnings[number]
        cdef Py_ssize_t i, width = self.counters.width
        cdef const Bucket* bucket = self.bucket_at(own.length - 1)
        cdef const double* state = self.states + number * width
        cdef int32_t choice, first, other
        cdef uint64_t word = 0
        if self.last_reads[bucket.choice] >= own.length:
            own.context ^= mixed(bucket.choice + 1, <uint64_t> own.value << 32)
        for i in range(bucket.start, bucket.start + bucket.arity):
            choice = self.plan.scopes[i]
            if self.last_reads[choice] < own.length:
                own.context ^= mixed(choice + 1, <uint64_t> self.values[choice] << 32)
        if self.is_distinct is not None and self.is_distinct[bucket.choice]:
            own.identity = mixed(own.identity, own.value + 1)
        own.code = mixed(own.context, own.length)
        for i in range(width):
            memcpy(&word, state + i, sizeof(double))
            own.code = mixed(own.code, word) if word else own.code + 1
        if 2 * number >= self.table_size:
            self.grow_table()
        i = own.code & (self.table_size - 1)
        while self.table[i]:
            first = other = self.table[i]
            if (self.beginnings[first].code == own.code and self.beginnings[first].length == own.length
                    and not memcmp(self.states + first * width, state, width * sizeof(double))
                    and self.agree(first, number, False)):
                if self.beginnings[first].alike_count + 1 >= wanted:
                    return False
                while other and self.is_distinct is not None:
                    if self.beginnings[other].identity == own.identity and self.agree(other, number, True):
                        return False
                    other = self.beginnings[other].alike
                    self.work += 1
                own.alike, self.beginnings[first].alike = self.beginnings[first].alike, number
                self.beginnings[first].alike_count += 1
                return True
            i = (i + 1) & (self.table_size - 1)
        self.table[i] = number
        return True

    cdef int32_t extend(self, Candidate candidate, Py_ssize_t wanted) except -1:
        """The number of the beginning that it makes, or 0 if it is dropped or must wait."""
        cdef Py_ssize_t width = self.counters.width, step = candidate.length - 1
        cdef int32_t number = <int32_t> self.beginning_count
        if candidate.parent != self.present:
            self.go_to(candidate.parent, self.firsts_read[step])
        if not candidate.is_charged:
            self.offer(candidate.parent, candidate.value)
        reserve(&self.beginnings, &self.beginning_room, number + 1, sizeof(Beginning))
        reserve(&self.states, &self.state_room, (number + 1) * width + 1, sizeof(double))
        memcpy(self.states + number * width, self.states + candidate.parent * width, width * sizeof(double))
        cdef double charge = self.counters.step(step, candidate.value, self.states + number * width)
        self.work += WORK_OF_A_STEP + 4 * (width + self.counters.starts[step + 1] - self.counters.starts[step])
        if charge > 0 and not candidate.is_charged:
            if charge < INFINITY:
                self.push(Candidate(candidate.cost + charge, candidate.parent, candidate.value, candidate.length, True))
            return 0
        cdef const Beginning* parent = &self.beginnings[candidate.parent]
        self.beginnings[number] = Beginning(
            candidate.cost, parent.context, 0, parent.identity, candidate.parent, candidate.value, candidate.length, 0, 0)
        # Without counters the messages are exact, so no beginning is continued in vain.
        if (width or self.is_distinct is not None) and not self.is_among_best(number, wanted):
            return 0
        self.values[self.bucket_at(step).choice], self.present = candidate.value, number
        self.beginning_count += 1
        return number

    def search(self, Counters counters not None, Py_ssize_t wanted, is_distinct, int64_t budget, double deadline):
        """The `wanted` best assignments, or as many as there are. It is None if the guide's work passes the budget first.

        Answers count as one unless they differ in a choice that `is_distinct` marks. None marks them all.
        """
        cdef int32_t number
        cdef int64_t pause = self.work + WORK_BETWEEN_PAUSES
        cdef list found = []
        if counters.is_impossible or not self.count:
            return [] if counters.is_impossible else [array("i")]
        self.counters, self.is_distinct, self.beginning_count, self.heap_size, self.present = counters, is_distinct, 1, 0, 0
        if self.successors == NULL:
            self.successors = <Successor*> allocate(1 << SUCCESSOR_BITS, sizeof(Successor))
        if self.table != NULL:
            memset(self.table, 0, self.table_size * sizeof(int32_t))
        reserve(&self.beginnings, &self.beginning_room, 1, sizeof(Beginning))
        reserve(&self.states, &self.state_room, counters.width + 1, sizeof(double))
        memset(self.beginnings, 0, sizeof(Beginning))
        memset(self.states, 0, counters.width * sizeof(double))
        self.offer(0, -1)
        while self.heap_size and len(found) < wanted:
            if self.work > budget:
                return None
            if self.work > pause:
                pause = self.work + WORK_BETWEEN_PAUSES
                if patience.is_past(deadline):
                    return None
            number = self.extend(self.pop(), wanted)
            if number and self.beginnings[number].length < self.count:
                self.offer(number, -1)
            elif number:
                self.go_to(number, 0)
                found.append(array("i", (<char*> self.values)[:4 * self.count]))
        return found

    def best(self):
        """What `search` gives for one answer and no counters."""
        return [array("i", (<char*> self.values)[:4 * self.count])] if self.plan.backward(&self.space, self.values) else []

    def margins(self):
        """For each choice that is tied to no other, how far its best value is ahead of the next."""
        cdef Py_ssize_t turn, value
        cdef double most, second
        cdef bint is_passed
        cdef list margins = [0.0] * self.count
        for turn in range(self.count):
            if not self.plan.buckets[turn].arity:
                most, second, is_passed = self.plan.outlook(&self.space, turn, self.values, self.space.sums), -INFINITY, False
                for value in range(self.plan.graph.formulas.choices[self.plan.buckets[turn].choice].size):
                    if is_passed or self.space.sums[value] != most:
                        second = max(second, self.space.sums[value])
                    is_passed |= self.space.sums[value] == most
                margins[self.plan.buckets[turn].choice] = most - second
        return margins

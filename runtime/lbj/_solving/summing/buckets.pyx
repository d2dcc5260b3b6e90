"""Sum-product along an elimination's plan. On a chain this is the forward-backward algorithm.

Messages are logarithms, so no score is too large. A bucket that sends to one choice multiplies plain exponentials
instead, but for any cell whose sum then comes near to underflow.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcmp, memcpy, memset

from lbj._logic.formulas cimport Choice
from lbj._memory cimport allocate, reserve
from lbj._solving.elimination.plan cimport Bucket, Elimination, Part, Space, add_to, table_of
from lbj._solving.summing.base cimport Summing, log_sum

from lbj._solving import patience

cdef extern from "_kernels/products.h":
    void mix_rows "lbj_mix_rows"(double* sums, const double* table, const double* weights, Py_ssize_t rows,
                                 Py_ssize_t width) noexcept
    void add_scaled_table "lbj_add_scaled_table"(double* target, const double* table, const double* row_weights,
                                                 const double* column_weights, Py_ssize_t rows, Py_ssize_t width) noexcept

cdef enum:
    CELLS_BETWEEN_PAUSES = 1 << 16

cdef double SMALLEST_SUM = 1e-250


cdef inline Py_ssize_t picked(const double* terms, Py_ssize_t count, double uniform) noexcept:
    """One of these, with a probability that is proportional to its exponential."""
    cdef Py_ssize_t i, last = 0
    cdef double total = log_sum(terms, count)
    for i in range(count):
        if terms[i] > -INFINITY:
            last, uniform = i, uniform - exp(terms[i] - total)
            if uniform < 0:
                break
    return last


@cython.final
cdef class Buckets(Summing):
    cdef Elimination plan
    cdef Space space
    # Laid out as the scores: the exponentials of `own`. As the messages: the sums of those, and the probabilities.
    cdef double* weights
    cdef double* sums
    cdef double* shares
    cdef double* scratch
    cdef int32_t* values
    # The last table between two choices, in four forms: its parts' sum, a spare, its exponentials, and their transpose.
    cdef double* pair
    cdef Py_ssize_t pair_room, pair_rows, pair_width
    cdef const double* pair_source
    cdef int64_t pair_stride
    cdef double pair_shift

    def __init__(self, Elimination plan not None):
        super().__init__(plan.graph)
        cdef Py_ssize_t scores = plan.graph.formulas.score_count, choice, widest = 0
        for choice in range(plan.graph.formulas.choice_count):
            widest = max(widest, plan.graph.formulas.choices[choice].size)
        self.plan, self.space.tables = plan, &self.tables[0]
        self.space.own = <double*> allocate(2 * scores + 3 * plan.message_size + 3 * widest, sizeof(double))
        self.weights = self.space.own + scores
        self.space.messages = self.weights + scores
        self.sums, self.shares = self.space.messages + plan.message_size, self.space.messages + 2 * plan.message_size
        self.scratch = self.shares + plan.message_size
        self.values = <int32_t*> allocate(plan.graph.formulas.choice_count, sizeof(int32_t))

    def __dealloc__(self):
        PyMem_Free(self.space.own)
        PyMem_Free(self.values)
        PyMem_Free(self.pair)

    cdef inline Py_ssize_t size_of(self, int32_t choice) noexcept:
        return self.graph.formulas.choices[choice].size

    cdef inline Py_ssize_t cell_count(self, const Bucket* bucket) noexcept:
        cdef Py_ssize_t i, count = 1
        for i in range(bucket.start, bucket.start + bucket.arity):
            count *= self.size_of(self.plan.scopes[i])
        return count

    cdef inline double cell_sum(self, Py_ssize_t turn, Py_ssize_t cell) noexcept:
        """Leaves the cell's values in `values`, and each own value's total in `scratch`."""
        cdef const Bucket* bucket = &self.plan.buckets[turn]
        cdef Py_ssize_t i
        for i in range(bucket.start + bucket.arity - 1, bucket.start - 1, -1):
            self.values[self.plan.scopes[i]] = <int32_t> (cell % self.size_of(self.plan.scopes[i]))
            cell //= self.size_of(self.plan.scopes[i])
        self.plan.outlook(&self.space, turn, self.values, self.scratch)
        return log_sum(self.scratch, self.size_of(bucket.choice))

    cdef int take_pair(self, const Bucket* bucket, Py_ssize_t rows, Py_ssize_t width) except -1:
        """Most buckets of a chain have the same table as the one before."""
        cdef Py_ssize_t i, row, count = 0, size = rows * width
        cdef const Part* part
        cdef const Part* last = NULL
        cdef bint is_alike = rows == self.pair_rows and width == self.pair_width
        for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
            if self.plan.parts[i].strides >= 0:
                last, count = &self.plan.parts[i], count + 1
        cdef const double* source = table_of(self.plan, &self.space, last) if count == 1 else <const double*> NULL
        if is_alike and source != NULL and source == self.pair_source and last.own_stride == self.pair_stride:
            return 0
        self.pair_source, self.pair_stride, self.pair_rows, self.pair_width = source, last.own_stride, rows, width
        reserve(&self.pair, &self.pair_room, 4 * size, sizeof(double))
        memset(self.pair + size, 0, size * sizeof(double))
        for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
            part = &self.plan.parts[i]
            for row in range(rows if part.strides >= 0 else 0):
                add_to(self.pair + size + row * width, table_of(self.plan, &self.space, part) + row * part.own_stride,
                       self.plan.strides[part.strides], width)
        if is_alike and not memcmp(self.pair, self.pair + size, size * sizeof(double)):
            return 0
        memcpy(self.pair, self.pair + size, size * sizeof(double))
        self.pair_shift = -1e300
        for i in range(size):
            self.pair_shift = max(self.pair_shift, self.pair[i])
        for row in range(rows):
            for i in range(width):
                self.pair[2 * size + row * width + i] = exp(self.pair[row * width + i] - self.pair_shift)
                self.pair[3 * size + i * rows + row] = self.pair[2 * size + row * width + i]
        return 0

    cdef double forward(self, const int32_t* fixed) except? -1:
        cdef Py_ssize_t turn, i, count
        cdef const Bucket* bucket
        cdef const Part* part
        cdef Choice choice
        cdef const double* scores
        cdef double* own
        cdef double* message
        cdef double most, total = 0
        self.graph.fill_tables(self.space.tables)
        self.pair_source = NULL
        for turn in range(self.graph.formulas.choice_count):
            bucket = &self.plan.buckets[turn]
            choice, count = self.graph.formulas.choices[bucket.choice], self.cell_count(bucket)
            scores, own = self.graph.formulas.scores + choice.offset, self.space.own + choice.offset
            message, most = self.space.messages + bucket.offset, -INFINITY
            for i in range(choice.size):
                own[i] = scores[i] - scores[choice.best]
            for i in range(choice.size if fixed != NULL and fixed[bucket.choice] >= 0 else 0):
                own[i] = own[i] if i == fixed[bucket.choice] else -INFINITY
            for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
                part = &self.plan.parts[i]
                if part.strides < 0:
                    add_to(own, table_of(self.plan, &self.space, part), part.own_stride, choice.size)
            if bucket.arity == 1:
                self.send_to_one(turn, choice, count)
            for i in range(count if bucket.arity != 1 else 0):
                message[i] = self.cell_sum(turn, i)
                if i % CELLS_BETWEEN_PAUSES == CELLS_BETWEEN_PAUSES - 1:
                    patience.is_past(INFINITY)
            for i in range(count):
                most = max(most, message[i])
            if most == -INFINITY:
                return most
            for i in range(count):
                message[i] -= most
            total += most
        return total

    cdef inline int send_to_one(self, Py_ssize_t turn, Choice choice, Py_ssize_t width) except -1:
        cdef const Bucket* bucket = &self.plan.buckets[turn]
        cdef double* own = self.space.own + choice.offset
        cdef double* sums = self.sums + bucket.offset
        cdef double most = -1e300
        cdef Py_ssize_t i
        self.take_pair(bucket, choice.size, width)
        for i in range(choice.size):
            most = max(most, own[i])
        for i in range(choice.size):
            self.weights[choice.offset + i] = exp(own[i] - most)
        mix_rows(sums, self.pair + 2 * choice.size * width, self.weights + choice.offset, choice.size, width)
        for i in range(width):
            if sums[i] > SMALLEST_SUM:
                self.space.messages[bucket.offset + i] = log(sums[i]) + most + self.pair_shift
            else:
                sums[i], self.space.messages[bucket.offset + i] = 0, self.cell_sum(turn, i)
        return 0

    cdef inline double* belief_of(self, const Part* part, double** beliefs) noexcept:
        if part.source < 0:
            return self.shares + self.plan.buckets[-1 - part.source].offset
        return beliefs[part.source] if beliefs != NULL else <double*> NULL

    cdef int backward(self, double* marginals, double** beliefs, double* misses) except -1:
        cdef Py_ssize_t turn, i, value, count
        cdef const Bucket* bucket
        cdef const Part* part
        cdef Choice choice
        cdef double* own
        cdef double* target
        cdef double share
        memset(self.shares, 0, self.plan.message_size * sizeof(double))
        for turn in range(self.graph.formulas.choice_count - 1, -1, -1):
            bucket = &self.plan.buckets[turn]
            choice, count = self.graph.formulas.choices[bucket.choice], self.cell_count(bucket)
            own = self.scratch + choice.size
            if bucket.arity == 1:
                self.share_from_one(bucket, choice, count, own, beliefs)
            else:
                memset(own, 0, choice.size * sizeof(double))
            for i in range(count):
                share = self.shares[bucket.offset + i] if bucket.arity else 1
                if share and (bucket.arity != 1 or not self.sums[bucket.offset + i]):
                    self.share_cell(turn, i, share, own, beliefs)
            add_to(marginals + choice.offset, own, 1, choice.size)
            for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
                part = &self.plan.parts[i]
                target = self.belief_of(part, beliefs)
                for value in range(choice.size if part.strides < 0 and target != NULL else 0):
                    target[value * part.own_stride] += own[value]
        return 0

    cdef inline int share_from_one(self, const Bucket* bucket, Choice choice, Py_ssize_t width, double* own,
                                   double** beliefs) except -1:
        cdef Py_ssize_t i, value, cell, size = choice.size * width
        cdef double* ratios = own + choice.size
        cdef const double* weights = self.weights + choice.offset
        cdef const Part* part
        cdef double* target
        self.take_pair(bucket, choice.size, width)
        for i in range(width):
            ratios[i] = self.shares[bucket.offset + i] / self.sums[bucket.offset + i] if self.sums[bucket.offset + i] else 0
        mix_rows(own, self.pair + 3 * size, ratios, width, choice.size)
        for value in range(choice.size):
            own[value] *= weights[value]
        for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
            part = &self.plan.parts[i]
            target = self.belief_of(part, beliefs)
            if part.strides < 0 or target == NULL:
                continue
            if part.own_stride == width and self.plan.strides[part.strides] == 1:
                add_scaled_table(target, self.pair + 2 * size, weights, ratios, choice.size, width)
                continue
            for value in range(choice.size):
                for cell in range(width):
                    target[value * part.own_stride + cell * self.plan.strides[part.strides]] += (
                        weights[value] * self.pair[2 * size + value * width + cell] * ratios[cell])
        return 0

    cdef void share_cell(self, Py_ssize_t turn, Py_ssize_t cell, double share, double* own, double** beliefs) noexcept:
        cdef const Bucket* bucket = &self.plan.buckets[turn]
        cdef Py_ssize_t i, j, value, size = self.size_of(bucket.choice)
        cdef double total = self.cell_sum(turn, cell)
        cdef const Part* part
        cdef double* target
        for value in range(size):
            self.scratch[value] = share * exp(self.scratch[value] - total)
            own[value] += self.scratch[value]
        for i in range(bucket.first_part, bucket.first_part + bucket.part_count):
            part = &self.plan.parts[i]
            target = self.belief_of(part, beliefs)
            if part.strides >= 0 and target != NULL:
                for j in range(bucket.arity):
                    target += self.values[self.plan.scopes[bucket.start + j]] * self.plan.strides[part.strides + j]
                for value in range(size):
                    target[value * part.own_stride] += self.scratch[value]

    cdef int draw(self, const double* uniforms, int32_t* values) except -1:
        cdef Py_ssize_t turn
        cdef int32_t choice
        for turn in range(self.graph.formulas.choice_count - 1, -1, -1):
            choice = self.plan.buckets[turn].choice
            self.plan.outlook(&self.space, turn, values, self.scratch)
            values[choice] = <int32_t> picked(self.scratch, self.size_of(choice), uniforms[turn])
        return 0

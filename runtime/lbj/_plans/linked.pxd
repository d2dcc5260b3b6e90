cimport cython
from libc.stdint cimport int32_t, uint64_t

from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport Sink
from lbj._plans.nodes cimport Node
from lbj._plans.words cimport EDGE, WIDEST_GROUP, Memo


cdef struct Miss:
    int32_t token  # its place in a run
    int32_t group
    int32_t number
    int32_t after  # in a run, the same token's next miss, or -1
    uint64_t key  # 0 if it is not to be remembered
    Py_ssize_t first, end


cdef struct Operand:
    int32_t input, single


cdef struct Group:
    int32_t width
    int32_t inputs[WIDEST_GROUP]


@cython.final
cdef class Linked:
    cdef Node whole, rest
    cdef tuple columns, nodes
    cdef int32_t* offsets
    # Those of one input come first.
    cdef Group* groups
    cdef Py_ssize_t narrow_count
    # The nodes of the singles and of the coded terms; and each operand as it was linked.
    cdef tuple singles, coded, described
    cdef Operand* operands
    # For each coded term, its number of operands and then their places.
    cdef int32_t* terms
    cdef bint has_cached
    cdef object needs, batch_size
    # For runs: the distinct columns, each with the least and the greatest of its offsets; and the column of each input.
    cdef tuple distinct
    cdef int32_t* reaches
    cdef int32_t* column_of
    cdef int32_t before, after
    cdef bint has_rest, takes_runs, is_one_vector

    cdef Memo new_memo(self, Lexicon lexicon, object stamp)
    cdef uint64_t new_code(self, Py_ssize_t single, object value, int32_t number, Sink sink, Memo memo) except 0
    cdef int gather_coded(self, list values, const int32_t* numbers, Sink sink, Lexicon lexicon, bint grow, Memo memo) except -1
    cdef inline list read(self, object item, Memo memo, int32_t* numbers)
    cdef int gather(self, object item, Sink sink, Lexicon lexicon, bint grow, Memo memo) except -1


cdef inline uint64_t code_at(Memo memo, Py_ssize_t operand, int32_t number, uint64_t code) noexcept:
    """That of an operand, from that of its single."""
    return memo.shifts[2 * operand + 1] if number == EDGE else code + memo.shifts[2 * operand]

cimport cython
from libc.stdint cimport int32_t, uint64_t

from lbj._features.batches cimport RowBatch
from lbj._features.index cimport Bucket
from lbj._features.lexicon cimport Lexicon
from lbj._features.sink cimport Sink
from lbj._plans.linked cimport Linked, Miss
from lbj._plans.words cimport Memo, Span

cdef enum:
    LONGEST_RUN = 64


cdef struct Range:
    Py_ssize_t first, end


@cython.final
cdef class Run:
    cdef Linked linked
    cdef Memo memo
    cdef Sink sink
    cdef list items
    # The token at each place, with the run's neighbours. For each column, its value and its word's number at each place.
    cdef list line, values
    # What a group's node takes. Only that group's inputs are current.
    cdef list inputs
    cdef int32_t* numbers
    cdef Py_ssize_t size, start, count, groups, missed
    # How many of its objects have been sensed.
    cdef Py_ssize_t done
    # For each group and object.
    cdef Span* spans
    cdef uint64_t* keys
    cdef Miss* misses
    # For each operand, a code for each object. And for each object, a code for each coded term, and then its entry.
    cdef uint64_t* operands
    cdef uint64_t* coded
    cdef Bucket** buckets
    # For each object, where the features that are not remembered are in the sink.
    cdef Range rests[LONGEST_RUN]

    cdef int read(self, Py_ssize_t start) except -1
    cdef int compose(self, Lexicon lexicon) except -1
    cdef inline Py_ssize_t place_of(self, Py_ssize_t input) noexcept
    cdef void recall_spans(self) noexcept
    cdef int sense(self) except -1
    cdef inline void set_input(self, Py_ssize_t input, Py_ssize_t token) noexcept
    cdef int finish(self, RowBatch batch, bint remembers) except -1


cdef Py_ssize_t add_ready_vectors(object need, list items, Py_ssize_t start, RowBatch batch) except -1

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from lbj._features.lexicon cimport Lexicon

cdef enum:
    BUCKET_SIZE = 5


# One cache line.
cdef struct Bucket:
    uint64_t codes[BUCKET_SIZE]
    uint32_t ids[BUCKET_SIZE]  # each plus 1
    uint32_t arrivals  # those that did not fit went on to the next bucket


@cython.final
cdef class Conjunctions:
    cdef void* memory
    cdef Bucket* buckets
    cdef uint64_t bucket_count
    # It has `count` conjunctions, which are all those among the lexicon's first `searched` keys.
    cdef Py_ssize_t count, searched

    cdef void add_new(self, Lexicon lexicon) noexcept


cdef Conjunctions conjunctions_of(Lexicon lexicon)
cdef uint64_t operand_code(const char* key, Py_ssize_t size) noexcept


cdef inline uint64_t joined(uint64_t code, uint64_t operand) noexcept:
    """The code of a conjunction with one more operand. That of no operands is 0."""
    return (code ^ code >> 29) * 0x9E3779B97F4A7C15ULL + operand


cdef inline Bucket* bucket_of(Conjunctions self, uint64_t code) noexcept:
    return self.buckets + ((code >> 32) * self.bucket_count >> 32)


cdef inline int32_t id_of(Conjunctions self, uint64_t code) noexcept:
    """Or -1. Whether a key is known is hard to guess, so no branch depends on it."""
    cdef Bucket* bucket = bucket_of(self, code)
    cdef uint32_t found = 0
    cdef int i
    while True:
        for i in range(BUCKET_SIZE):
            found |= bucket.ids[i] & -<uint32_t> (bucket.codes[i] == code)
        if bucket.arrivals <= BUCKET_SIZE or found:
            return <int32_t> found - 1
        bucket = bucket + 1 if bucket + 1 < self.buckets + self.bucket_count else self.buckets

"""An index of a lexicon's conjunctions, by a code that is composed from the hashes of their operands' keys.

Most pairs of words in a text are new to a memo. With this index, such a pair costs one read of memory, and its key is
never spelled. A code has 64 bits, one more than a digest, and like a digest it is trusted to stand for its key.
"""

import os

cimport cython
from cpython.mem cimport PyMem_Free
from libc.string cimport memchr

from lbj._features.digests cimport siphash
from lbj._features.sink cimport AND
from lbj._kernels.pages cimport prefer_huge_pages
from lbj._memory cimport allocate, prefetch

cdef enum:
    AHEAD = 16

# No model or text can be made to collide under a seed that it cannot know.
cdef uint64_t seed = int.from_bytes(os.urandom(8), "little")


cdef uint64_t operand_code(const char* key, Py_ssize_t size) noexcept:
    return siphash(key, size, seed)


cdef inline const char* first_and(Lexicon lexicon, Py_ssize_t index) noexcept:
    return <const char*> memchr(lexicon.text + lexicon.bounds[index], AND, lexicon.bounds[index + 1] - lexicon.bounds[index])


cdef uint64_t code_at(Lexicon lexicon, Py_ssize_t index, const char* mark) noexcept:
    cdef const char* start = lexicon.text + lexicon.bounds[index]
    cdef const char* end = lexicon.text + lexicon.bounds[index + 1]
    cdef uint64_t code = 0
    while mark != NULL:
        code, start = joined(code, operand_code(start, mark - start)), mark + 1
        mark = <const char*> memchr(start, AND, end - start)
    return joined(code, operand_code(start, end - start))


cdef void place(Conjunctions self, uint64_t code, Py_ssize_t index) noexcept:
    cdef Bucket* bucket = bucket_of(self, code)
    while bucket.arrivals >= BUCKET_SIZE:
        bucket.arrivals = BUCKET_SIZE + 1
        bucket = bucket + 1 if bucket + 1 < self.buckets + self.bucket_count else self.buckets
    bucket.codes[bucket.arrivals], bucket.ids[bucket.arrivals] = code, <uint32_t> index + 1
    bucket.arrivals += 1


@cython.final
cdef class Conjunctions:
    def __cinit__(self, Py_ssize_t count):
        """Half full once it has `count`."""
        self.bucket_count = 2 * count // BUCKET_SIZE + 16
        self.memory = allocate(self.bucket_count, sizeof(Bucket))
        self.buckets = <Bucket*> ((<size_t> self.memory + 63) // 64 * 64)
        prefer_huge_pages(self.buckets, self.bucket_count * sizeof(Bucket))

    def __dealloc__(self):
        PyMem_Free(self.memory)

    cdef void add_new(self, Lexicon lexicon) noexcept:
        cdef uint64_t codes[AHEAD]
        cdef Py_ssize_t ids[AHEAD]
        cdef Py_ssize_t i, waiting
        cdef const char* mark
        while self.searched < lexicon.count:
            waiting = 0
            while waiting < AHEAD and self.searched < lexicon.count:
                mark = first_and(lexicon, self.searched)
                if mark != NULL:
                    codes[waiting], ids[waiting] = code_at(lexicon, self.searched, mark), self.searched
                    prefetch(bucket_of(self, codes[waiting]))
                    waiting += 1
                self.searched += 1
            for i in range(waiting):
                place(self, codes[i], ids[i])
            self.count += waiting


cdef Conjunctions conjunctions_of(Lexicon lexicon):
    """Up to date. None if the keys are digests, whose operands cannot be told, or if strengths need their bases."""
    if not lexicon.has_names or lexicon.base_count:
        return None
    cdef Conjunctions known = <Conjunctions> lexicon.conjunctions
    cdef Py_ssize_t index, count = 0 if known is None else known.count
    for index in range(0 if known is None else known.searched, lexicon.count):
        count += first_and(lexicon, index) != NULL
    if known is None or 4 * count > 3 * BUCKET_SIZE * <Py_ssize_t> known.bucket_count:
        known = lexicon.conjunctions = Conjunctions(count)
    known.add_new(lexicon)
    return known

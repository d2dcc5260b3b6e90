# A hash table from codes to ids. A look-up reads one cache line, and compares no text.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, uint32_t, uint64_t

from lbj._kernels.pages cimport aligned_to_pages, room_to_align
from lbj._memory cimport allocate

cdef extern from "buckets.h":
    enum:
        BUCKET_SIZE "LBJ_BUCKET_SIZE"
    uint32_t id_in "lbj_id_in"(const uint64_t* codes, const uint32_t* ids, uint64_t code) noexcept


cdef struct Bucket:
    uint64_t codes[BUCKET_SIZE]
    uint32_t ids[BUCKET_SIZE]  # each plus 1; 0 is a free place
    # For each code that did not fit, and went on to the next bucket, the bit that its last five name.
    uint32_t passed


cdef struct Index:
    Bucket* buckets
    uint64_t bucket_count
    # It is odd and secret, so that no stored codes can be made to share a bucket.
    uint64_t multiplier
    # How many more codes it may be given. Removing one does not add to this, since `passed` stays as it is.
    Py_ssize_t room
    void* memory


cdef inline Bucket* bucket_of(const Index* index, uint64_t code) noexcept:
    return index.buckets + ((code * index.multiplier >> 32) * index.bucket_count >> 32)


cdef inline Bucket* next_bucket(const Index* index, Bucket* bucket) noexcept:
    return bucket + 1 if bucket + 1 < index.buckets + index.bucket_count else index.buckets


cdef inline int32_t id_from(const Index* index, Bucket* bucket, uint64_t code) noexcept:
    """Or -1."""
    cdef uint32_t found
    while True:
        found = id_in(bucket.codes, bucket.ids, code)
        if not bucket.passed >> (code & 31) & 1 or found:
            return <int32_t> found - 1
        bucket = next_bucket(index, bucket)


cdef inline int32_t id_of(const Index* index, uint64_t code) noexcept:
    return id_from(index, bucket_of(index, code), code)


cdef inline void insert(Index* index, uint64_t code, Py_ssize_t number) noexcept:
    """It must have room, and must not have the code."""
    cdef Bucket* bucket = bucket_of(index, code)
    cdef uint32_t i, free
    while True:
        free = BUCKET_SIZE
        for i in range(BUCKET_SIZE):
            free = free if bucket.ids[i] else i
        if free < BUCKET_SIZE:
            break
        bucket.passed |= <uint32_t> 1 << (code & 31)
        bucket = next_bucket(index, bucket)
    bucket.codes[free], bucket.ids[free] = code, <uint32_t> number + 1
    index.room -= 1


cdef inline void remove(Index* index, uint64_t code, Py_ssize_t number) noexcept:
    cdef Bucket* bucket = bucket_of(index, code)
    cdef int i
    while True:
        for i in range(BUCKET_SIZE):
            if bucket.ids[i] == <uint32_t> number + 1:
                bucket.codes[i], bucket.ids[i] = 0, 0
                return
        if not bucket.passed >> (code & 31) & 1:
            return
        bucket = next_bucket(index, bucket)


cdef inline int resize(Index* index, Py_ssize_t count) except -1:
    """So that it is half full with `count` codes. It has room until it is seven tenths full."""
    cdef Index old = index[0]
    cdef size_t at, i, buckets = 2 * count // BUCKET_SIZE + 8
    index.memory = allocate(room_to_align(buckets * sizeof(Bucket)), 1)
    index.buckets = <Bucket*> aligned_to_pages(index.memory, buckets * sizeof(Bucket))
    index.bucket_count, index.room = buckets, 7 * BUCKET_SIZE * buckets // 10
    for at in range(old.bucket_count):
        for i in range(BUCKET_SIZE):
            if old.buckets[at].ids[i]:
                insert(index, old.buckets[at].codes[i], old.buckets[at].ids[i] - 1)
    PyMem_Free(old.memory)
    return 0

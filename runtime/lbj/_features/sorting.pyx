"""From an object's entries, in any order, to a row with ascending ids."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

cdef extern from "_kernels/sorting.h" nogil:
    int sort_ids "lbj_sort_ids"(const uint64_t* entries, Py_ssize_t count, int32_t* ids, int32_t* spare, int32_t limit) noexcept
    bint sort_plain_row "lbj_sort_plain_row"(const uint64_t* entries, Py_ssize_t count, int32_t* ids, float* strengths) noexcept

cdef enum:
    ONE = 0x3F800000  # the bits of a strength of 1


cdef int compare_entries(const void* a, const void* b) noexcept nogil:
    cdef uint64_t left = (<const uint64_t*> a)[0], right = (<const uint64_t*> b)[0]
    return (left > right) - (left < right)


cdef Py_ssize_t sort_row(uint64_t* entries, Py_ssize_t count, int32_t limit, int32_t* ids, float* strengths,
                         bint* all_ones) noexcept nogil:
    """Sort the entries, whose ids are below `limit`, add up the repeats, and count what is left."""
    cdef Py_ssize_t i, size = 0
    cdef uint32_t bits, others = 0
    cdef bint is_unsorted = False, has_repeats = False
    all_ones[0] = sort_plain_row(entries, count, ids, strengths)
    if all_ones[0]:
        return count
    for i in range(count):
        others |= <uint32_t> entries[i] ^ ONE
    if others:
        for i in range(1, count):
            is_unsorted |= entries[i - 1] > entries[i]
        if is_unsorted:
            qsort(entries, count, sizeof(uint64_t), compare_entries)
        for i in range(count):
            ids[i], bits = <int32_t> (entries[i] >> 32), <uint32_t> entries[i]
            memcpy(strengths + i, &bits, 4)
    else:
        sort_ids(entries, count, ids, <int32_t*> strengths, limit)
        for i in range(count):
            strengths[i] = 1
    for i in range(1, count):
        has_repeats |= ids[i - 1] == ids[i]
    all_ones[0] = not (others or has_repeats)
    if not has_repeats:
        return count
    for i in range(count):
        if size and ids[size - 1] == ids[i]:
            strengths[size - 1] += strengths[i]
        else:
            ids[size], strengths[size] = ids[i], strengths[i]
            size += 1
    return size

/* Sorting one row's ids, without the branches that a processor would guess wrongly. */

#include <stdint.h>
#include <string.h>

#include "dispatch.h"

#define LBJ_SHORT_ROW 64

/* Each id's place is the number of smaller ones. With its index in its low bits, no two are equal. */
LBJ_INLINE void lbj_rank_sort(const uint64_t* entries, int count, int32_t* ids) {
    int32_t keys[LBJ_SHORT_ROW], places[LBJ_SHORT_ROW];
    for (int i = 0; i < count; i++)
        keys[i] = (int32_t) (entries[i] >> 32) * LBJ_SHORT_ROW + i;
    for (int i = count; i & 7; i++)
        keys[i] = 0;
    for (int first = 0; first < count; first += 8) {
        int32_t below[8] = {0};
        for (int j = 0; j < count; j++) {
            _Pragma("omp simd")
            for (int i = 0; i < 8; i++)
                below[i] += keys[first + i] > keys[j];
        }
        memcpy(places + first, below, sizeof(below));
    }
    for (int i = 0; i < count; i++)
        ids[places[i]] = (int32_t) (entries[i] >> 32);
}

/* An entry's upper half is its id. `spare` has as much room as `ids`. */
LBJ_INLINE int lbj_sort_ids_loops(const uint64_t* entries, Py_ssize_t count, int32_t* ids, int32_t* spare, int32_t limit) {
    if (count <= LBJ_SHORT_ROW && limit <= INT32_MAX / LBJ_SHORT_ROW) {
        lbj_rank_sort(entries, (int) count, ids);
        return 0;
    }
    /* A radix sort, six bits at a time. `spare` is a float array at other times, so it is reached through memcpy. */
    uint32_t all = 0;
    for (Py_ssize_t i = 0; i < count; i++)
        all |= ids[i] = (int32_t) (entries[i] >> 32);
    for (int shift = 0; shift < 32 && all >> shift; shift += 6) {
        Py_ssize_t starts[65] = {0};
        for (Py_ssize_t i = 0; i < count; i++)
            starts[(ids[i] >> shift & 63) + 1]++;
        for (int digit = 0; digit < 64; digit++)
            starts[digit + 1] += starts[digit];
        for (Py_ssize_t i = 0; i < count; i++)
            memcpy(spare + starts[ids[i] >> shift & 63]++, ids + i, sizeof(int32_t));
        memcpy(ids, spare, count * sizeof(int32_t));
    }
    return 0;
}

LBJ_KERNEL(int, lbj_sort_ids, (const uint64_t* entries, Py_ssize_t count, int32_t* ids, int32_t* spare, int32_t limit),
           (entries, count, ids, spare, limit))

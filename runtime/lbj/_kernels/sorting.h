/* Sorting one row's ids, without the branches that a processor would guess wrongly. */

#include <stdint.h>
#include <string.h>

#include "dispatch.h"

#define LBJ_SHORT_ROW 64
#define LBJ_ONE 0x3F800000 /* the bits of a strength of 1 */

#if defined(__GNUC__)
typedef int32_t lbj_keys __attribute__((vector_size(32), aligned(4), may_alias));
#define LBJ_COUNT_GREATER(counts, keys, key) ((counts) -= (keys) > (key))
#else
typedef struct { int32_t lanes[8]; } lbj_keys;
#define LBJ_COUNT_GREATER(counts, keys, key) \
    for (int lane = 0; lane < 8; lane++) (counts).lanes[lane] += (keys).lanes[lane] > (key)
#endif

/* For so many vectors of eight keys, how many of all the keys are smaller. The counts stay in registers. */
LBJ_INLINE void lbj_count_smaller(const int32_t* keys, int count, int first, int32_t* places, const int vectors) {
    const lbj_keys none = {0};
    lbj_keys below[4] = {none, none, none, none};
    for (int j = 0; j < count; j++) {
        LBJ_UNROLLED
        for (int vector = 0; vector < vectors; vector++)
            LBJ_COUNT_GREATER(below[vector], ((const lbj_keys*) (keys + first))[vector], keys[j]);
    }
    LBJ_UNROLLED
    for (int vector = 0; vector < vectors; vector++)
        ((lbj_keys*) (places + first))[vector] = below[vector];
}

/* Each key's place is the number of smaller ones. If any keys are equal, the places add up to less. */
LBJ_INLINE void lbj_rank(const int32_t* keys, int count, int32_t* places) {
    int first = 0;
    for (; count - first > 24; first += 32)
        lbj_count_smaller(keys, count, first, places, 4);
    if (count - first > 16)
        lbj_count_smaller(keys, count, first, places, 3);
    else if (count > first)
        lbj_count_smaller(keys, count, first, places, 2);
}

/* Sorts a short row whose strengths are all 1, and says whether it was one. Its ids may not repeat. */
LBJ_INLINE int lbj_sort_plain_row_loops(const uint64_t* entries, Py_ssize_t count, int32_t* ids, float* strengths) {
    int32_t keys[LBJ_SHORT_ROW], places[LBJ_SHORT_ROW];
    uint32_t others = 0;
    int total = 0;
    if (count > LBJ_SHORT_ROW)
        return 0;
    const lbj_keys none = {0};
    LBJ_UNROLLED
    for (int vector = 0; vector < LBJ_SHORT_ROW / 8; vector++)
        ((lbj_keys*) keys)[vector] = none;
    for (int i = 0; i < count; i++) {
        keys[i] = (int32_t) (entries[i] >> 32);
        others |= (uint32_t) entries[i] ^ LBJ_ONE;
    }
    if (others)
        return 0;
    lbj_rank(keys, (int) count, places);
    for (int i = 0; i < count; i++) {
        ids[places[i]] = keys[i];
        strengths[i] = 1;
        total += places[i];
    }
    return total == count * (count - 1) / 2;
}

LBJ_KERNEL(int, lbj_sort_plain_row, (const uint64_t* entries, Py_ssize_t count, int32_t* ids, float* strengths),
           (entries, count, ids, strengths))

/* With its index in its low bits, no two keys are equal. */
LBJ_INLINE void lbj_rank_sort(const uint64_t* entries, int count, int32_t* ids) {
    int32_t keys[LBJ_SHORT_ROW] = {0}, places[LBJ_SHORT_ROW];
    for (int i = 0; i < count; i++)
        keys[i] = (int32_t) (entries[i] >> 32) * LBJ_SHORT_ROW + i;
    lbj_rank(keys, count, places);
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

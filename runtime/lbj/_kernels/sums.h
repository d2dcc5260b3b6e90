/* The sums that prediction and training spend their time in, over blocks of four floats. */

#ifndef LBJ_SUMS_H
#define LBJ_SUMS_H

#include <stdint.h>

#include "dispatch.h"

#if defined(__GNUC__)
typedef float lbj_block __attribute__((vector_size(16), aligned(4), may_alias));
LBJ_INLINE lbj_block lbj_plus_times(lbj_block sum, lbj_block weights, float strength) {
    return sum + weights * strength;
}
#else
typedef struct { float lanes[4]; } lbj_block;
LBJ_INLINE lbj_block lbj_plus_times(lbj_block sum, lbj_block weights, float strength) {
    for (int lane = 0; lane < 4; lane++)
        sum.lanes[lane] += weights.lanes[lane] * strength;
    return sum;
}
#endif

/* `size` is a multiple of four. */
LBJ_INLINE void lbj_add_scaled(void* sums, const void* weights, float strength, Py_ssize_t size) {
    lbj_block* totals = sums;
    for (Py_ssize_t i = 0; i < size / 4; i++)
        totals[i] = lbj_plus_times(totals[i], ((const lbj_block*) weights)[i], strength);
}

#if defined(__GNUC__)
typedef float lbj_pair __attribute__((vector_size(32), aligned(4), may_alias));
#define LBJ_ADD_TIMES(sum, weights, strength) ((sum) += (weights) * (strength))
#else
typedef struct { float lanes[8]; } lbj_pair;
#define LBJ_ADD_TIMES(sum, weights, strength) \
    for (int lane = 0; lane < 8; lane++) (sum).lanes[lane] += (weights).lanes[lane] * (strength)
#endif

/* With `blocks` known when it is compiled, the totals stay in registers. A span is two words. Without `spans`, the
   bias and the features are in order. */
LBJ_INLINE void lbj_sum_fixed(lbj_block* sums, const lbj_block* pool, const uint32_t* spans, const int32_t* ids,
                              const float* strengths, Py_ssize_t count, const int blocks) {
    lbj_pair totals[4];
    const lbj_block* bias = pool + (spans ? spans[0] : 0);
    lbj_block last = bias[blocks - 1];
    LBJ_UNROLLED
    for (int pair = 0; pair < blocks / 2; pair++)
        totals[pair] = ((const lbj_pair*) bias)[pair];
    for (Py_ssize_t i = 0; i < count; i++) {
        const lbj_block* weights = pool + (spans ? spans[2 * ((size_t) ids[i] + 1)] : ((size_t) ids[i] + 1) * blocks);
        const float strength = strengths ? strengths[i] : 1.0f;
        LBJ_UNROLLED
        for (int pair = 0; pair < blocks / 2; pair++)
            LBJ_ADD_TIMES(totals[pair], ((const lbj_pair*) weights)[pair], strength);
        if (blocks % 2)
            last = lbj_plus_times(last, weights[blocks - 1], strength);
    }
    LBJ_UNROLLED
    for (int pair = 0; pair < blocks / 2; pair++)
        ((lbj_pair*) sums)[pair] = totals[pair];
    if (blocks % 2)
        sums[blocks - 1] = last;
}

/* The bias plus a row's weights, in a table whose vectors are all dense and of 1 to 8 blocks. */
LBJ_INLINE int lbj_sum_dense_loops(void* sums, const void* pool, const void* spans, const int32_t* ids,
                                   const float* strengths, Py_ssize_t count, Py_ssize_t blocks) {
#define LBJ_SUM(n, given) \
    (spans ? lbj_sum_fixed(sums, pool, spans, ids, given, count, n) : lbj_sum_fixed(sums, pool, NULL, ids, given, count, n))
#define LBJ_CASE(n) case n: strengths ? LBJ_SUM(n, strengths) : LBJ_SUM(n, NULL); break;
    switch (blocks) {
        LBJ_CASE(1) LBJ_CASE(2) LBJ_CASE(3) LBJ_CASE(4) LBJ_CASE(5) LBJ_CASE(6) LBJ_CASE(7) LBJ_CASE(8)
    }
    return 0;
#undef LBJ_CASE
#undef LBJ_SUM
}

LBJ_KERNEL(int, lbj_sum_dense,
           (void* sums, const void* pool, const void* spans, const int32_t* ids, const float* strengths, Py_ssize_t count,
            Py_ssize_t blocks),
           (sums, pool, spans, ids, strengths, count, blocks))

/* The largest of these scores. Four running maxima make one vector instruction of each four comparisons. */
LBJ_INLINE float lbj_largest(const float* scores, Py_ssize_t count) {
    float most[4] = {scores[0], scores[0], scores[0], scores[0]};
    for (Py_ssize_t i = 0; i + 4 <= count; i += 4)
        for (int lane = 0; lane < 4; lane++)
            most[lane] = most[lane] > scores[i + lane] ? most[lane] : scores[i + lane];
    for (Py_ssize_t i = count & ~3; i < count; i++)
        most[0] = most[0] > scores[i] ? most[0] : scores[i];
    most[0] = most[0] > most[1] ? most[0] : most[1];
    most[2] = most[2] > most[3] ? most[2] : most[3];
    return most[0] > most[2] ? most[0] : most[2];
}

/* Over so many pairs of blocks, and perhaps one block more. With both known, the totals stay in registers. */
LBJ_INLINE Py_ssize_t lbj_add_columns(float* sums, const float* pool, const uint32_t* spans, const int32_t* ids,
                                const float* strengths, Py_ssize_t count, const int pairs, const int is_odd) {
    lbj_pair totals[12];
    lbj_block last = *(lbj_block*) (sums + 8 * pairs * is_odd);
    LBJ_UNROLLED
    for (int pair = 0; pair < pairs; pair++)
        totals[pair] = ((lbj_pair*) sums)[pair];
    Py_ssize_t i = 0;
    for (; i < count; i++) {
        const uint32_t* span = spans + 2 * ((size_t) ids[i] + 1);
        if ((int32_t) span[1] >= 0)
            break;
        const float* weights = pool + 4 * (size_t) span[0];
        const float strength = strengths ? strengths[i] : 1.0f;
        LBJ_UNROLLED
        for (int pair = 0; pair < pairs; pair++)
            LBJ_ADD_TIMES(totals[pair], ((const lbj_pair*) weights)[pair], strength);
        if (is_odd)
            last = lbj_plus_times(last, *(const lbj_block*) (weights + 8 * pairs), strength);
    }
    LBJ_UNROLLED
    for (int pair = 0; pair < pairs; pair++)
        ((lbj_pair*) sums)[pair] = totals[pair];
    if (is_odd)
        *(lbj_block*) (sums + 8 * pairs) = last;
    return i;
}

/* Adds features for as long as their weights are dense, and says how many that was. A vector's are, and so are the
   frequent ones, which tend to have the first ids. */
LBJ_INLINE Py_ssize_t lbj_add_run_loops(float* sums, const float* pool, const void* spans, const int32_t* ids,
                                        const float* strengths, Py_ssize_t count, Py_ssize_t stride) {
#define LBJ_COLUMNS(n, odd) lbj_add_columns(sums, pool, spans, ids, strengths, count, n, odd)
#define LBJ_CASE(n) case n: return stride & 4 ? LBJ_COLUMNS(n, 1) : LBJ_COLUMNS(n, 0);
    for (; stride >= 104; stride -= 64, sums += 64, pool += 64)
        LBJ_COLUMNS(8, 0);
    /* A table with sparse lists has more than 32 labels. */
    switch (stride / 8) {
        LBJ_CASE(4) LBJ_CASE(5) LBJ_CASE(6) LBJ_CASE(7) LBJ_CASE(8) LBJ_CASE(9) LBJ_CASE(10) LBJ_CASE(11) LBJ_CASE(12)
    }
    return 0;
#undef LBJ_CASE
#undef LBJ_COLUMNS
}

LBJ_KERNEL(Py_ssize_t, lbj_add_run,
           (float* sums, const float* pool, const void* spans, const int32_t* ids, const float* strengths, Py_ssize_t count,
            Py_ssize_t stride),
           (sums, pool, spans, ids, strengths, count, stride))

#endif

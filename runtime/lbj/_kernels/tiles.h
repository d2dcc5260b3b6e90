/* The sums of several rows that have the same ids, as the rows of one vector do. They share each read of a weight. */

#include "sums.h"

#define LBJ_TILE_ROWS 4
#define LBJ_TILE_WIDTH 16

/* Each row of `sums` becomes `bias` plus that row's features, added in the order of a single row's.
   The features' weights are all dense, and `stride` is at least a tile's width. */
LBJ_INLINE int lbj_sum_tiles_loops(float* sums, const float* bias, const float* pool, const void* spans, const int32_t* ids,
                                   const float** strengths, Py_ssize_t count, Py_ssize_t stride) {
    for (Py_ssize_t next = 0; next < stride; next += LBJ_TILE_WIDTH) {
        /* The last tile overlaps the one before it. */
        const Py_ssize_t first = next + LBJ_TILE_WIDTH <= stride ? next : stride - LBJ_TILE_WIDTH;
        lbj_pair left[LBJ_TILE_ROWS], right[LBJ_TILE_ROWS];
        LBJ_UNROLLED
        for (int row = 0; row < LBJ_TILE_ROWS; row++) {
            left[row] = ((const lbj_pair*) (bias + first))[0];
            right[row] = ((const lbj_pair*) (bias + first))[1];
        }
        for (Py_ssize_t i = 0; i < count; i++) {
            const size_t block = ((const uint32_t*) spans)[2 * ((size_t) ids[i] + 1)];
            const lbj_pair* weights = (const lbj_pair*) (pool + 4 * block + first);
            LBJ_UNROLLED
            for (int row = 0; row < LBJ_TILE_ROWS; row++) {
                LBJ_ADD_TIMES(left[row], weights[0], strengths[row][i]);
                LBJ_ADD_TIMES(right[row], weights[1], strengths[row][i]);
            }
        }
        LBJ_UNROLLED
        for (int row = 0; row < LBJ_TILE_ROWS; row++) {
            ((lbj_pair*) (sums + row * stride + first))[0] = left[row];
            ((lbj_pair*) (sums + row * stride + first))[1] = right[row];
        }
    }
    return 0;
}

LBJ_KERNEL(int, lbj_sum_tiles,
           (float* sums, const float* bias, const float* pool, const void* spans, const int32_t* ids, const float** strengths,
            Py_ssize_t count, Py_ssize_t stride),
           (sums, bias, pool, spans, ids, strengths, count, stride))

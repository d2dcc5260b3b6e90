/* The sum of some rows of a table, each times its own scale. */

#include <stdint.h>

#include "dispatch.h"

#define LBJ_ADD_PIECES(name, cell) \
    LBJ_INLINE int name##_loops(float* __restrict sums, const cell* table, const float* scales, const int32_t* ids, \
                                Py_ssize_t count, Py_ssize_t width) { \
        for (Py_ssize_t i = 0; i < count; i++) { \
            const cell* __restrict row = table + (size_t) ids[i] * width; \
            const float scale = scales[ids[i]]; \
            for (Py_ssize_t j = 0; j < width; j++) \
                sums[j] += scale * row[j]; \
        } \
        return 0; \
    } \
    LBJ_KERNEL(int, name, \
               (float* sums, const cell* table, const float* scales, const int32_t* ids, Py_ssize_t count, Py_ssize_t width), \
               (sums, table, scales, ids, count, width))

LBJ_ADD_PIECES(lbj_add_small_pieces, int8_t)
LBJ_ADD_PIECES(lbj_add_pieces, float)

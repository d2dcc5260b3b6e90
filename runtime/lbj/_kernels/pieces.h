/* Sums of some rows of a table, each times its own scale. */

#include <math.h>

#include "sums.h"

/* So many lanes of eight columns are summed at a time, in registers. */
#define LBJ_LANES 8

#if defined(__GNUC__) && defined(__x86_64__)
/* GCC widens bytes in several steps, unless it is shown each of them. */
typedef int32_t lbj_whole_numbers __attribute__((vector_size(32)));
#define LBJ_OF_int8_t(row) __builtin_convertvector( \
    ((lbj_whole_numbers) {(row)[0], (row)[1], (row)[2], (row)[3], (row)[4], (row)[5], (row)[6], (row)[7]}), lbj_pair)
#else
#define LBJ_OF_int8_t(row) ((lbj_pair) {(row)[0], (row)[1], (row)[2], (row)[3], (row)[4], (row)[5], (row)[6], (row)[7]})
#endif
#define LBJ_OF_float(row) (*(const lbj_pair*) (row))

#define LBJ_ADD_PIECES(name, cell) \
    LBJ_INLINE int name##_loops(float* __restrict sums, const cell* table, const float* scales, const int32_t* ids, \
                                Py_ssize_t count, Py_ssize_t width) { \
        Py_ssize_t first = 0; \
        for (; first + 8 * LBJ_LANES <= width; first += 8 * LBJ_LANES) { \
            lbj_pair totals[LBJ_LANES]; \
            LBJ_UNROLLED \
            for (int lane = 0; lane < LBJ_LANES; lane++) \
                totals[lane] = ((lbj_pair*) (sums + first))[lane]; \
            for (Py_ssize_t i = 0; i < count; i++) { \
                const cell* row = table + (size_t) ids[i] * width + first; \
                const float scale = scales[ids[i]]; \
                LBJ_UNROLLED \
                for (int lane = 0; lane < LBJ_LANES; lane++) \
                    LBJ_ADD_TIMES(totals[lane], LBJ_OF_##cell(row + 8 * lane), scale); \
            } \
            LBJ_UNROLLED \
            for (int lane = 0; lane < LBJ_LANES; lane++) \
                ((lbj_pair*) (sums + first))[lane] = totals[lane]; \
        } \
        for (Py_ssize_t i = 0; i < count; i++) \
            for (Py_ssize_t j = first; j < width; j++) \
                sums[j] += scales[ids[i]] * table[(size_t) ids[i] * width + j]; \
        return 0; \
    } \
    LBJ_KERNEL(int, name, \
               (float* sums, const cell* table, const float* scales, const int32_t* ids, Py_ssize_t count, Py_ssize_t width), \
               (sums, table, scales, ids, count, width))

LBJ_ADD_PIECES(lbj_add_small_pieces, int8_t)
LBJ_ADD_PIECES(lbj_add_pieces, float)

/* Divides the sums by `count`, or if that is negative, by their own length. */
LBJ_INLINE int lbj_finish_pieces_loops(float* sums, Py_ssize_t count, Py_ssize_t width) {
    lbj_pair squares = {0};
    float divisor = 0;
    Py_ssize_t i = 0;
    for (; i + 8 <= width; i += 8)
        for (int lane = 0; lane < 8; lane++)
            ((float*) &squares)[lane] += sums[i + lane] * sums[i + lane];
    for (; i < width; i++)
        divisor += sums[i] * sums[i];
    for (int lane = 0; lane < 8; lane++)
        divisor += ((float*) &squares)[lane];
    divisor = count < 0 ? sqrtf(divisor) : (float) count;
    const float factor = divisor > 1e-18f ? 1 / divisor : 0;
    for (i = 0; i < width; i++)
        sums[i] *= factor;
    return 0;
}

LBJ_KERNEL(int, lbj_finish_pieces, (float* sums, Py_ssize_t count, Py_ssize_t width), (sums, count, width))

/* The step that Viterbi's algorithm spends its time in. Sums and maxima give the same bits at any vector width. */

#include <math.h>
#include <stdint.h>

#include "dispatch.h"

static inline double lbj_larger(double left, double right) {
    return left > right ? left : right;
}

/* For each column, the largest of its entries once each row is shifted. It takes eight rows at a time, to save stores. */
LBJ_INLINE int lbj_column_maxima_loops(double* __restrict maxima, const double* __restrict table, int64_t stride,
                              const double* __restrict shifts, Py_ssize_t rows, Py_ssize_t width) {
    for (Py_ssize_t j = 0; j < width; j++)
        maxima[j] = -INFINITY;
    for (Py_ssize_t i = 0; i < rows;) {
        const double* row[8];
        double shift[8];
        for (int k = 0; k < 8; k++) {
            while (i < rows - 1 && shifts[i] == -INFINITY)
                i++;
            /* Past the end, the last row comes again. */
            const Py_ssize_t at = i < rows ? i++ : rows - 1;
            row[k] = table + at * stride;
            shift[k] = shifts[at];
        }
#define LBJ_PAIR(k) lbj_larger(row[k][j] + shift[k], row[k + 1][j] + shift[k + 1])
        for (Py_ssize_t j = 0; j < width; j++) {
            const double most = lbj_larger(lbj_larger(LBJ_PAIR(0), LBJ_PAIR(2)), lbj_larger(LBJ_PAIR(4), LBJ_PAIR(6)));
            maxima[j] = lbj_larger(most, maxima[j]);
        }
#undef LBJ_PAIR
    }
    return 0;
}

LBJ_KERNEL(int, lbj_column_maxima,
           (double* maxima, const double* table, int64_t stride, const double* shifts, Py_ssize_t rows, Py_ssize_t width),
           (maxima, table, stride, shifts, rows, width))

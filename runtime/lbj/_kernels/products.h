/* The steps that the forward-backward algorithm spends its time in. They give the same bits at any vector width. */

#include <stdint.h>

#include "dispatch.h"

/* The sum of a table's rows, each times its weight. */
LBJ_INLINE int lbj_mix_rows_loops(double* __restrict sums, const double* __restrict table, const double* __restrict weights,
                         Py_ssize_t rows, Py_ssize_t width) {
    Py_ssize_t i = 0;
    for (Py_ssize_t j = 0; j < width; j++)
        sums[j] = 0;
    for (; i + 4 <= rows; i += 4) {
        const double* row = table + i * width;
        const double a = weights[i], b = weights[i + 1], c = weights[i + 2], d = weights[i + 3];
        for (Py_ssize_t j = 0; j < width; j++)
            sums[j] += (a * row[j] + b * row[width + j]) + (c * row[2 * width + j] + d * row[3 * width + j]);
    }
    for (; i < rows; i++)
        for (Py_ssize_t j = 0; j < width; j++)
            sums[j] += weights[i] * table[i * width + j];
    return 0;
}

LBJ_KERNEL(int, lbj_mix_rows,
           (double* sums, const double* table, const double* weights, Py_ssize_t rows, Py_ssize_t width),
           (sums, table, weights, rows, width))

/* Adds to each cell the table's own, times its row's and its column's weights. */
LBJ_INLINE int lbj_add_scaled_table_loops(double* __restrict target, const double* __restrict table,
                                 const double* __restrict row_weights, const double* __restrict column_weights,
                                 Py_ssize_t rows, Py_ssize_t width) {
    for (Py_ssize_t i = 0; i < rows; i++)
        for (Py_ssize_t j = 0; j < width; j++)
            target[i * width + j] += row_weights[i] * table[i * width + j] * column_weights[j];
    return 0;
}

LBJ_KERNEL(int, lbj_add_scaled_table,
           (double* target, const double* table, const double* row_weights, const double* column_weights, Py_ssize_t rows, Py_ssize_t width),
           (target, table, row_weights, column_weights, rows, width))

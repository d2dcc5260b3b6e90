/* The steps that the forward-backward algorithm spends its time in. They give the same bits at any vector width. */

#include <stdint.h>

#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__) && defined(__GLIBC__)
#define LBJ_FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define LBJ_FOR_EACH_PROCESSOR
#endif

/* The sum of a table's rows, each times its weight. */
LBJ_FOR_EACH_PROCESSOR
static void lbj_mix_rows(double* __restrict sums, const double* __restrict table, const double* __restrict weights,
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
}

/* Adds to each cell the table's own, times its row's and its column's weights. */
LBJ_FOR_EACH_PROCESSOR
static void lbj_add_scaled_table(double* __restrict target, const double* __restrict table,
                                 const double* __restrict row_weights, const double* __restrict column_weights,
                                 Py_ssize_t rows, Py_ssize_t width) {
    for (Py_ssize_t i = 0; i < rows; i++)
        for (Py_ssize_t j = 0; j < width; j++)
            target[i * width + j] += row_weights[i] * table[i * width + j] * column_weights[j];
}

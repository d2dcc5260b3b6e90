/* The gradient of the likelihood of one stretch of a chain, for the CRF. Rows are laid out as in chains.h. */

#include "chains.h"

/* A label that is less likely than this adds nothing to the factor's gradient. */
#define LBJ_NEGLIGIBLE 1e-5

enum { LBJ_SUMMED, LBJ_NO_ANSWER, LBJ_OVERFLOWED };

typedef struct {
    Py_ssize_t labels, width;
    /* Exponentials: the tables, and those transposed. `numbers` says which one each place has. */
    const double *tables, *tables_back;
    const int32_t* numbers;
    /* A row for each place. `weights` has the exponentials of its scores, and is overwritten. */
    double *weights, *forward, *backward, *gradient;
    double* pair_gradient;
    int32_t* likely; /* room for a row of labels */
} lbj_stretch;

/* The exponentials of these rows of scores, each taken against its best. */
LBJ_INLINE int lbj_exponentiate_rows_loops(double* __restrict rows, Py_ssize_t count, Py_ssize_t width) {
    for (Py_ssize_t at = 0; at < count; at++) {
        double most = lbj_row_most(rows + at * width, width);
        most = most > -1e300 ? most : -1e300;
        for (Py_ssize_t j = at * width; j < (at + 1) * width; j++)
            rows[j] -= most;
    }
    for (Py_ssize_t j = 0; j < count * width; j++)
        rows[j] = lbj_exp(rows[j]);
    return 0;
}

LBJ_KERNEL(int, lbj_exponentiate_rows, (double* rows, Py_ssize_t count, Py_ssize_t width), (rows, count, width))

/* Adds the marginals, times `sign`, to both gradients. */
LBJ_INLINE int lbj_add_marginals_of(const Py_ssize_t width, const lbj_stretch* stretch, Py_ssize_t length, double sign) {
    const Py_ssize_t labels = stretch->labels, size = labels * width;
    for (Py_ssize_t at = 0; at < length; at++) {
        double *__restrict row = stretch->forward + at * width, *__restrict own = stretch->weights + at * width;
        if (at)
            lbj_fold_rows(row, stretch->tables + stretch->numbers[at] * size, row - width, labels, width, 1);
        for (Py_ssize_t j = 0; j < (at ? 0 : width); j++)
            row[j] = 1;
        for (Py_ssize_t j = 0; j < width; j++)
            row[j] *= own[j];
        const double total = lbj_row_sum(row, width), scale = 1 / total;
        if (!(total < INFINITY) || total < 1e-250)
            return total < INFINITY ? LBJ_NO_ANSWER : LBJ_OVERFLOWED;
        for (Py_ssize_t j = 0; j < width; j++) {
            row[j] *= scale;
            own[j] *= scale;
        }
    }
    for (Py_ssize_t j = 0; j < width; j++)
        stretch->backward[(length - 1) * width + j] = 1;
    for (Py_ssize_t at = length - 1; at >= 0; at--) {
        double *__restrict own = stretch->weights + at * width, *__restrict gradient = stretch->gradient + at * width;
        const double *row = stretch->forward + at * width, *behind = stretch->backward + at * width;
        for (Py_ssize_t j = 0; j < width; j++) {
            gradient[j] += sign * row[j] * behind[j];
            own[j] *= behind[j];
        }
        if (at)
            lbj_fold_rows(stretch->backward + (at - 1) * width, stretch->tables_back + stretch->numbers[at] * size, own, labels, width, 1);
    }
    /* Which labels are likely cannot be guessed, so they are listed without a branch. */
    for (Py_ssize_t at = 1; at < length; at++) {
        const double *row = stretch->forward + (at - 1) * width, *behind = stretch->backward + (at - 1) * width;
        const double* __restrict own = stretch->weights + at * width;
        Py_ssize_t count = 0;
        for (Py_ssize_t j = 0; j < labels; j++) {
            stretch->likely[count] = (int32_t) j;
            count += row[j] * behind[j] > LBJ_NEGLIGIBLE;
        }
        for (Py_ssize_t i = 0; i < count; i++) {
            const Py_ssize_t label = stretch->likely[i];
            const double amount = sign * row[label], *__restrict pairs = stretch->tables + stretch->numbers[at] * size + label * width;
            double* __restrict gradient = stretch->pair_gradient + label * width;
            _Pragma("omp simd")
            for (Py_ssize_t j = 0; j < width; j++)
                gradient[j] += amount * pairs[j] * own[j];
        }
    }
    return LBJ_SUMMED;
}

LBJ_INLINE int lbj_add_marginals_loops(const lbj_stretch* stretch, Py_ssize_t length, double sign) {
    return LBJ_FOR_WIDTH(lbj_add_marginals_of, stretch, length, sign);
}

LBJ_KERNEL(int, lbj_add_marginals, (const lbj_stretch* stretch, Py_ssize_t length, double sign), (stretch, length, sign))

/* Viterbi's algorithm and the forward-backward algorithm, on one chain.

   A row has `width` numbers, a multiple of eight, of which the first `labels` count. The others are minus infinity as
   scores, and 0 as weights. A table has a row for each label of the place before. */

#ifndef LBJ_CHAINS_H
#define LBJ_CHAINS_H

#include <math.h>
#include <stdint.h>

#include "dispatch.h"

typedef struct {
    const double* own;   /* what the rules add to each label here */
    const double *table, *table_back; /* and to each pair with the place before; and that transposed */
    /* The exponentials of both, the table's less its `shift`; and that table transposed. */
    const double *own_weights, *weights, *weights_back;
    double shift;
} lbj_place;

typedef struct {
    const lbj_place* places;
    /* A longer chain than `count` repeats the place `repeated`. */
    Py_ssize_t count, repeated, labels, width;
    double sharpness;
} lbj_chain;

LBJ_INLINE const lbj_place* lbj_place_at(const lbj_chain* chain, Py_ssize_t at, Py_ssize_t length) {
    const Py_ssize_t from_end = chain->count - (length - at);
    return chain->places + (at < chain->repeated ? at : from_end > chain->repeated ? from_end : chain->repeated);
}

/* Loops over a short row cost more to start than to run, unless its width is known when they are compiled. */
#define LBJ_FOR_WIDTH(pass, chain, ...) \
    (chain->width == 8 ? pass(8, chain, __VA_ARGS__) : chain->width == 16 ? pass(16, chain, __VA_ARGS__) : \
     chain->width == 24 ? pass(24, chain, __VA_ARGS__) : pass(chain->width, chain, __VA_ARGS__))

/* Reductions keep eight running values, so that their order is the same for every vector width. */
LBJ_INLINE double lbj_row_most(const double* row, Py_ssize_t width) {
    double most[8];
    for (int j = 0; j < 8; j++)
        most[j] = row[j];
    for (Py_ssize_t i = 8; i < width; i += 8) {
        _Pragma("omp simd")
        for (int j = 0; j < 8; j++)
            most[j] = most[j] > row[i + j] ? most[j] : row[i + j];
    }
    _Pragma("omp simd")
    for (int j = 0; j < 4; j++)
        most[j] = most[j] > most[j + 4] ? most[j] : most[j + 4];
    const double low = most[0] > most[2] ? most[0] : most[2], high = most[1] > most[3] ? most[1] : most[3];
    return low > high ? low : high;
}

/* The index of the first that equals `wanted`. Which that is cannot be guessed, so no branch depends on it. */
LBJ_INLINE int32_t lbj_first_equal(const double* row, Py_ssize_t width, double wanted) {
    static const double lanes[8] = {0, -1, -2, -3, -4, -5, -6, -7};
    double found[8];
    for (int j = 0; j < 8; j++)
        found[j] = -INFINITY;
    for (Py_ssize_t i = width - 8; i >= 0; i -= 8) {
        _Pragma("omp simd")
        for (int j = 0; j < 8; j++) {
            const double index = lanes[j] - (double) i;
            found[j] = row[i + j] == wanted ? index : found[j];
        }
    }
    return (int32_t) -lbj_row_most(found, 8);
}

LBJ_INLINE int32_t lbj_first_best_loops(const double* row, Py_ssize_t width) {
    return lbj_first_equal(row, width, lbj_row_most(row, width));
}

LBJ_KERNEL(int32_t, lbj_first_best, (const double* row, Py_ssize_t width), (row, width))

LBJ_INLINE double lbj_row_sum(const double* row, Py_ssize_t width) {
    double sums[8] = {0};
    for (Py_ssize_t i = 0; i < width; i += 8)
        for (int j = 0; j < 8; j++)
            sums[j] += row[i + j];
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

/* For `size` columns: the largest of each row plus its amount; or the sum of each row times its amount. With `size`
   known when it is compiled, the results stay in registers. */
LBJ_INLINE void lbj_fold_columns(double* __restrict results, const double* __restrict table, const double* __restrict amounts,
                                 Py_ssize_t rows, Py_ssize_t width, const int size, const int is_sum) {
    double found[32];
    for (int j = 0; j < size; j++)
        found[j] = is_sum ? 0 : -INFINITY;
    for (Py_ssize_t i = 0; i < rows; i++) {
        const double amount = amounts[i], *row = table + i * width;
        LBJ_UNROLLED
        for (int first = 0; first < size; first += 4) {
            _Pragma("omp simd")
            for (int j = first; j < first + 4; j++) {
                const double value = is_sum ? row[j] * amount : row[j] + amount;
                found[j] = is_sum ? found[j] + value : found[j] > value ? found[j] : value;
            }
        }
    }
    for (int j = 0; j < size; j++)
        results[j] = found[j];
}

LBJ_INLINE void lbj_fold_rows(double* results, const double* table, const double* amounts, Py_ssize_t rows,
                              Py_ssize_t width, const int is_sum) {
    Py_ssize_t j = 0;
    for (; width - j >= 32; j += 32)
        lbj_fold_columns(results + j, table + j, amounts, rows, width, 32, is_sum);
    if (width - j == 24)
        lbj_fold_columns(results + j, table + j, amounts, rows, width, 24, is_sum);
    else if (width - j == 16)
        lbj_fold_columns(results + j, table + j, amounts, rows, width, 16, is_sum);
    else if (width - j == 8)
        lbj_fold_columns(results + j, table + j, amounts, rows, width, 8, is_sum);
}

/* Writes the first of the best answers, and returns its total score, which is minus infinity if it finds none.
   `totals` has a row for each place. It keeps no back pointers: the way back works each best label out again. */
LBJ_INLINE double lbj_viterbi_of(const Py_ssize_t width, const lbj_chain* chain, const double* scores, Py_ssize_t length,
                                 double* totals, int32_t* values) {
    const Py_ssize_t labels = chain->labels;
    double total = 0;
    for (Py_ssize_t at = 0; at < length; at++) {
        const lbj_place* place = lbj_place_at(chain, at, length);
        const double* __restrict own = scores + at * width;
        double* __restrict row = totals + at * width;
        /* Scores are taken against the best, which keeps small differences exact beside large scores. */
        const double best = lbj_row_most(own, width);
        if (at)
            lbj_fold_rows(row, place->table, row - width, labels, width, 0);
        else
            memset(row, 0, width * sizeof(double));
        for (Py_ssize_t j = 0; j < width; j++)
            row[j] += (own[j] - best) + place->own[j];
    }
    const double* __restrict column = NULL;
    for (Py_ssize_t at = length - 1; at >= 0; at--) {
        const lbj_place* place = lbj_place_at(chain, at, length);
        double* __restrict row = totals + at * width;
        for (Py_ssize_t j = 0; j < (column ? width : 0); j++)
            row[j] += column[j];
        const double most = lbj_row_most(row, width);
        /* An answer that gives up so much may have the small differences wrong. */
        if (!(most > -1e8))
            return -INFINITY;
        const int32_t value = lbj_first_equal(row, width, most);
        total += scores[at * width + value] + place->own[value] + (column ? column[value] : 0);
        values[at] = value;
        column = place->table_back + value * width;
    }
    return total;
}

LBJ_INLINE double lbj_viterbi_loops(const lbj_chain* chain, const double* scores, Py_ssize_t length, double* totals,
                                    int32_t* values) {
    return LBJ_FOR_WIDTH(lbj_viterbi_of, chain, scores, length, totals, values);
}

LBJ_KERNEL(double, lbj_viterbi,
           (const lbj_chain* chain, const double* scores, Py_ssize_t length, double* totals, int32_t* values),
           (chain, scores, length, totals, values))

/* The exponential of a number that is 0 or less. Unlike the C library's, it vectorises, and is the same everywhere. */
LBJ_INLINE double lbj_exp(double x) {
    const double rounder = 6755399441055744.0, bounded = x > -700 ? x : -700;
    const double shifted = bounded * 1.4426950408889634 + rounder, twos = shifted - rounder;
    const double r = (bounded - twos * 6.93147180369123816490e-01) - twos * 1.90821492927058770002e-10;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    const double middle = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    const double high = (1.0 / 40320 + r * (1.0 / 362880)) + r2 * (1.0 / 3628800 + r * (1.0 / 39916800));
    uint64_t bits;
    double power;
    memcpy(&bits, &shifted, 8);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, 8);
    return (low + r4 * (middle + r4 * (high + r4 * (1.0 / 479001600)))) * (x > -700 ? power : 0);
}

/* The forward and the backward pass. Each of the arrays has a row for each place, and `backward` one more.

   It leaves each label's weight in `weights`, scaled so that `forward` times `backward` is its probability, and returns
   the logarithm of the sum over the answers. That is NaN where weights have left the range that doubles hold exactly
   enough, as they do if there is no answer. */
LBJ_INLINE double lbj_sum_chain_of(const Py_ssize_t width, const lbj_chain* chain, const double* scores, Py_ssize_t length,
                                   double* weights, double* forward, double* backward) {
    const Py_ssize_t labels = chain->labels;
    const double sharpness = chain->sharpness;
    double logarithm = 0, product = 1, *spare = backward + length * width;
    /* No exponential waits for the place before, so they are all taken first. */
    for (Py_ssize_t at = 0; at < length; at++) {
        const double best = lbj_row_most(scores + at * width, width);
        for (Py_ssize_t j = at * width; j < (at + 1) * width; j += 8) {
            _Pragma("omp simd")
            for (int lane = 0; lane < 8; lane++)
                weights[j + lane] = sharpness * (scores[j + lane] - best);
        }
        logarithm += sharpness * best + lbj_place_at(chain, at, length)->shift;
    }
    for (Py_ssize_t j = 0; j < length * width; j++)
        weights[j] = lbj_exp(weights[j]);
    for (Py_ssize_t at = 0; at < length; at++) {
        const lbj_place* place = lbj_place_at(chain, at, length);
        double *__restrict row = forward + at * width, *__restrict weight = weights + at * width;
        if (at)
            lbj_fold_rows(row, place->weights, row - width, labels, width, 1);
        for (Py_ssize_t j = 0; j < (at ? 0 : width); j++)
            row[j] = 1;
        for (Py_ssize_t j = 0; j < width; j++) {
            weight[j] *= place->own_weights[j];
            row[j] *= weight[j];
        }
        const double sum = lbj_row_sum(row, width), scale = 1 / sum;
        if (!(sum > 1e-100))
            return NAN;
        for (Py_ssize_t j = 0; j < width; j++) {
            row[j] *= scale;
            weight[j] *= scale;
        }
        /* One logarithm serves many places. */
        if ((product *= sum) < 1e-100 || product > 1e100) {
            logarithm += log(product);
            product = 1;
        }
    }
    for (Py_ssize_t j = 0; j < width; j++)
        backward[(length - 1) * width + j] = 1;
    for (Py_ssize_t at = length - 1; at > 0; at--) {
        for (Py_ssize_t j = 0; j < width; j++)
            spare[j] = weights[at * width + j] * backward[at * width + j];
        lbj_fold_rows(backward + (at - 1) * width, lbj_place_at(chain, at, length)->weights_back, spare, labels, width, 1);
        /* A label with so good a future may have been lost to underflow on the way forward. */
        if (!(lbj_row_most(backward + (at - 1) * width, width) < 1e150))
            return NAN;
    }
    return logarithm + log(product);
}

LBJ_INLINE double lbj_sum_chain_loops(const lbj_chain* chain, const double* scores, Py_ssize_t length, double* weights,
                                      double* forward, double* backward) {
    return LBJ_FOR_WIDTH(lbj_sum_chain_of, chain, scores, length, weights, forward, backward);
}

LBJ_KERNEL(double, lbj_sum_chain,
           (const lbj_chain* chain, const double* scores, Py_ssize_t length, double* weights, double* forward, double* backward),
           (chain, scores, length, weights, forward, backward))

/* Each label's probability, with no padding. */
LBJ_INLINE int lbj_multiply_rows_loops(double* __restrict products, const double* __restrict forward,
                                       const double* __restrict backward, Py_ssize_t length, Py_ssize_t labels, Py_ssize_t width) {
    for (Py_ssize_t at = 0; at < length; at++, products += labels, forward += width, backward += width)
        for (Py_ssize_t j = 0; j < labels; j++) {
            const double product = forward[j] * backward[j];
            products[j] = product < 1 ? product : 1;
        }
    return 0;
}

LBJ_KERNEL(int, lbj_multiply_rows,
           (double* products, const double* forward, const double* backward, Py_ssize_t length, Py_ssize_t labels, Py_ssize_t width),
           (products, forward, backward, length, labels, width))

#endif

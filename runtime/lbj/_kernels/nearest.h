/* One step of Dijkstra's algorithm over a dense row. Minima give the same bits at any vector width. */

#include <math.h>
#include <stdint.h>

#include "dispatch.h"

/* Shortens each column's distance by way of this row, and returns the least rank among the nearest columns.
   The row's costs are `best` less its scores. */
LBJ_INLINE int64_t lbj_nearest_column_loops(double* __restrict distances, int64_t* __restrict by_rows, const double* __restrict prices,
                                            const int64_t* __restrict ranks, const double* __restrict scores, double best,
                                            double start, int64_t row, Py_ssize_t width) {
    /* Only rounding could make a distance negative. Without signs, doubles are ordered as their bits are, and
       compilers vectorise a minimum of integers. */
    int64_t least = INT64_MAX, rank = INT64_MAX, bits;
    for (Py_ssize_t j = 0; j < width; j++) {
        const double offered = fabs(start + (prices[j] + (best - scores[j]))), known = distances[j];
        const double distance = offered < known ? offered : known;
        by_rows[j] = offered < known ? row : by_rows[j];
        distances[j] = distance;
        memcpy(&bits, &distance, sizeof bits);
        least = bits < least ? bits : least;
    }
    for (Py_ssize_t j = 0; j < width; j++) {
        memcpy(&bits, distances + j, sizeof bits);
        const int64_t offered = ranks[j] | (int64_t) (bits != least) << 62;
        rank = offered < rank ? offered : rank;
    }
    return rank;
}

LBJ_KERNEL(int64_t, lbj_nearest_column,
           (double* distances, int64_t* by_rows, const double* prices, const int64_t* ranks, const double* scores, double best,
            double start, int64_t row, Py_ssize_t width),
           (distances, by_rows, prices, ranks, scores, best, start, row, width))

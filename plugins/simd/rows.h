/* Softmax of rows, on the calling thread. */
#ifndef SIMD_ROWS_H
#define SIMD_ROWS_H

#include "vector.h"

/* The rows follow each other, and `to` may be `from`. */
void softmax_rows(float *to, const float *from, int64_t rows, int64_t columns)
    PER_SET(softmax_rows);

/* Microseconds, with the rows in the cache. */
float softmax_cost(int64_t rows, int64_t columns) PER_SET(softmax_cost);

#endif

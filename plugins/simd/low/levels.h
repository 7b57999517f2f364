/* Rounding one column of weights to the levels of int8. */
#ifndef SIMD_LOW_LEVELS_H
#define SIMD_LOW_LEVELS_H

#include "../held.h"

typedef struct column_levels {
    float step;            /* NaN if the column is not finite */
    int32_t total, offset; /* the offset brings every level into a byte */
} column_levels;

/* Turns the terms, which run over taps and within those over channels, into levels. Zeros
 * must fill them to whole vectors. */
column_levels quantize_column(float *terms, int64_t count, int64_t taps, bool is_quantized)
    PER_SET(quantize_column);

#endif

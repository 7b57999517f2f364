/* Counting, for the recipes. */
#ifndef OPENCL_ARITHMETIC_H
#define OPENCL_ARITHMETIC_H

#include "../common/counting.h"
#include "kernels/common.h"

#include <stdint.h>

/* The kernels count elements in an int, with room to spare. */
#define MAX_ELEMENTS ((int64_t)1 << 30)

/* Granlund and Montgomery's method, for a `number` from 1 to 2^31 - 1. */
static inline divider divider_for(int64_t number)
{
    unsigned shift = 0;
    while ((INT64_C(1) << shift) < number)
        shift++;
    return (divider){number, (((INT64_C(1) << shift) - number) << 32) / number + 1, shift};
}

#endif

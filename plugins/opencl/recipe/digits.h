/* An element's index as a number with mixed digits. Weighted by their strides, and from `start` on,
 * the digits give the element's place in a tensor. */
#ifndef OPENCL_DIGITS_H
#define OPENCL_DIGITS_H

#include <stdint.h>

/* Each digit counts to 2 at least, and a tensor has at most 2^30 elements. */
#define MAX_DIGITS 30

/* That are walked side by side. Most walks have one, and zeros for the others. */
#define MAX_WALKED_TENSORS 5

typedef struct walk_digit {
    int64_t count, strides[MAX_WALKED_TENSORS];
} walk_digit;

/* Starts as zeros. */
typedef struct tensor_walk {
    walk_digit digits[MAX_DIGITS]; /* the innermost first */
    int rank;
    int64_t start;
} tensor_walk;

/* Adds a digit outside the others. Each costs a kernel a division, so one that counts to 1 is left
 * out, and one that continues the last in every tensor is merged with it. */
void add_digit(tensor_walk *walk, walk_digit outer);

#endif

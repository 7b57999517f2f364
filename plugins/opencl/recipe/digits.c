#include "recipe/digits.h"

#include <stdbool.h>

static bool continues(const walk_digit *inner, const walk_digit *outer)
{
    for (int i = 0; i < MAX_WALKED_TENSORS; i++)
        if (outer->strides[i] != inner->count * inner->strides[i])
            return false;
    return true;
}

void add_digit(tensor_walk *walk, walk_digit outer)
{
    if (walk->rank > 0 && continues(&walk->digits[walk->rank - 1], &outer))
        walk->digits[walk->rank - 1].count *= outer.count;
    else if (outer.count > 1)
        walk->digits[walk->rank++] = outer;
}

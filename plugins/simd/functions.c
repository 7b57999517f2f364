#include "functions.h"

INLINED void apply_as(int32_t kind, vec a, vec b, float *to, const float *from, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        vec_store_up_to(to + i, vec_function(kind, vec_load_up_to(from + i, count - i), a, b),
                        count - i);
}

void apply_function(const oar_unary_attrs *function, float *to, const float *from, int64_t count)
{
    const vec a = vec_all(function->alpha), b = vec_all(function->beta);

    switch (function->kind) {
#define X(id, expression)                                                                          \
    case OAR_UNARY_##id:                                                                           \
        apply_as(OAR_UNARY_##id, a, b, to, from, count);                                           \
        break;
        FUNCTIONS(X)
#undef X
    }
}

void activate_slowly(const oar_unary_attrs *function, float *values, int64_t rows, int64_t columns,
                     int64_t step)
{
    if (is_quick(function->kind))
        return;
    if (step == columns)
        apply_function(function, values, values, rows * columns);
    else
        for (int64_t row = 0; row < rows; row++)
            apply_function(function, values + row * step, values + row * step, columns);
}

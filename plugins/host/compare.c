/* compare, which works in the wide type. */
#include "walk.h"

typedef void comparison_fn(host_wide *ys, const host_wide *as, const host_wide *bs, int64_t count);

#define COMPARISON(name, member, sign)                                                             \
    static void name##_##member##s(host_wide *ys, const host_wide *as, const host_wide *bs,        \
                                   int64_t count)                                                  \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            ys[i].integer = as[i].member sign bs[i].member;                                        \
    }

#define COMPARISONS(name, sign) COMPARISON(name, real, sign) COMPARISON(name, integer, sign)

COMPARISONS(equal, ==)
COMPARISONS(not_equal, !=)
COMPARISONS(less, <)
COMPARISONS(less_equal, <=)

static void compare_chunk(const host_call *call, host_chunks *chunks, int64_t count)
{
#define HOST_X(id, name) {[OAR_FLOAT64] = name##_reals, [OAR_INT64] = name##_integers},
    static comparison_fn *const kinds[][HOST_DTYPE_COUNT] = {OAR_COMPARE_KINDS(HOST_X)};
#undef HOST_X
    const oar_dtype wide = host_wide_dtype(host_input(call, 0).dtype);

    kinds[call->attrs->compare.kind][wide](chunks->of[HOST_Y], chunks->of[HOST_A],
                                           chunks->of[HOST_B], count);
}

void host_compare(const host_call *call)
{
    host_walk_wide(call, compare_chunk);
}

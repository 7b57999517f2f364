/* The activation of a product, whose kernel has a copy of this for each quad that it writes. With
 * ONLY_CLIPS it is a clip, and the other functions are not compiled. */
#include "kernels/functions.cl"

#if ONLY_CLIPS
INLINE float4 activate(unary_function function, float4 x)
{
    x = select(x, function.alpha, x < function.alpha);
    return select(x, function.beta, x > function.beta);
}
#else
static __attribute__((noinline)) float4 apply_apart(int kind, float alpha, float beta, float4 x)
{
    const unary_function function = {kind, alpha, beta};
    return apply_unary(function, x);
}

INLINE float4 activate(unary_function function, float4 x)
{
    return apply_apart(function.kind, function.alpha, function.beta, x);
}
#endif

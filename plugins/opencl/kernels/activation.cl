/* The activation of a product, whose kernel has a copy of this for each quad that it writes. So all
 * functions but a clip are behind a call or, with ONLY_CLIPS, not compiled. */
#include "kernels/functions.cl"

#if !ONLY_CLIPS
static __attribute__((noinline)) float4 apply_apart(int kind, float alpha, float beta, float4 x)
{
    const unary_function function = {kind, alpha, beta};
    return apply_unary(function, x);
}
#endif

INLINE float4 activate(unary_function function, float4 x)
{
#if !ONLY_CLIPS
    if (function.kind != UNARY_CLIP)
        return apply_apart(function.kind, function.alpha, function.beta, x);
#endif
    x = select(x, function.alpha, x < function.alpha);
    return select(x, function.beta, x > function.beta);
}

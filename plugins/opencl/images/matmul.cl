/* Matrix products of any two images. */
#include "images/image.cl"
#include "kernels/activation.cl"

static float16 for_each_position(float4 pixel)
{
    return (float16)(pixel, pixel, pixel, pixel);
}

/* A tile lies along W, which from rank 3 on is the result's columns: they share a's elements. */
KERNEL matmul(INPUT a, INPUT b, INPUT bias, INPUT residual, OUTPUT result, matmul_arguments op)
{
    int4 at = locate((int4)(op.size.s012, divide_up(op.size.W, TILE)), item_number());
    if (at.N >= op.size.N)
        return;
    at.W *= TILE;

    const int width = min(TILE, op.size.W - at.W);
    const int4 right = unit_along(AXIS_W);
    float16 sums = 0;
    for (int k = 0; k < op.depth; k++) {
        float16 factors = for_each_position(load_matched(b, op.b, at, k));
        if (width > 1)
            factors.lo.hi = load_matched(b, op.b, at + right, k);
        if (width > 2)
            factors.hi.lo = load_matched(b, op.b, at + 2 * right, k);
        if (width > 3)
            factors.hi.hi = load_matched(b, op.b, at + 3 * right, k);
        sums += for_each_position(load_matched(a, op.a, at, k)) * factors;
    }

    for (int i = 0; i < width; i++, at.W++, sums = sums.s456789abcdef0123) {
        const float4 biases = op.epilogue.has_bias ? load_matched(bias, op.bias, at, 0) : 0;
        float4 pixel = op.epilogue.scale * sums.lo.lo + biases;
        if (op.epilogue.has_residual)
            pixel += load(residual, op.size, at);
        store(result, op.size, at, activate(op.epilogue.activation, pixel));
    }
}

#include "import/normalizing.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "import/compose.h"

#include <inttypes.h>

/* Whether `values` has one number for each element of a row, and is the same for all rows. */
static bool fills_row(oar_graph *graph, const oar_value *values, const oar_value *x, int32_t first)
{
    const int32_t rank = x->shape.rank;

    if (!values)
        return true;

    const oar_shape *shape = &oar__raise_rank(graph, values, rank)->shape;
    for (int32_t axis = 0; axis < rank; axis++)
        if (shape->dims[axis] != (axis < first ? 1 : x->shape.dims[axis]))
            return false;
    return true;
}

const oar_value *oar__layer_norm(oar_graph *graph, const oar_value *x, int64_t axis,
                                 const oar_norm *norm)
{
    const int32_t first = oar__axis(graph, axis, x->shape.rank);

    if (fills_row(graph, norm->scale, x, first) && fills_row(graph, norm->bias, x, first))
        return oar__normalize(graph, x, first, norm->scale, norm->bias, &norm->attrs);

    const oar_value *y = oar__normalize(graph, x, first, NULL, NULL, &norm->attrs);
    if (norm->scale)
        y = oar__binary(graph, OAR_BINARY_MUL, y, norm->scale);
    if (norm->bias)
        y = oar__binary(graph, OAR_BINARY_ADD, y, norm->bias);
    if (!oar_shape_equal(&y->shape, &x->shape))
        oar__refuse(graph, OAR_BAD_SHAPE, "the scale or the bias is larger than the input, %s",
                    OAR_SHAPE_TEXT(&x->shape));
    return y;
}

static int64_t channel_count(oar_graph *graph, const oar_value *x)
{
    return x->shape.dims[oar__axis(graph, 1, x->shape.rank)];
}

const oar_value *oar__group_norm(oar_graph *graph, const oar_value *x, int64_t groups,
                                 const oar_norm *norm)
{
    const int64_t channels = channel_count(graph, x);

    if (groups < 1 || channels % groups)
        oar__refuse(graph, OAR_BAD_SHAPE, "%" PRId64 " channels cannot make %" PRId64 " groups",
                    channels, groups);

    const int64_t rows[] = {x->shape.dims[0], groups,
                            oar_shape_product(&x->shape, 1, x->shape.rank) / groups};
    const oar_value *y = oar__reshape_to(graph, x, rows, 3);

    y = oar__reshape(graph, oar__normalize(graph, y, 2, NULL, NULL, &norm->attrs), &x->shape);
    if (norm->scale)
        y = oar__binary(graph, OAR_BINARY_MUL, y, oar__per_channel(graph, norm->scale, x, 1));
    if (norm->bias)
        y = oar__binary(graph, OAR_BINARY_ADD, y, oar__per_channel(graph, norm->bias, x, 1));
    return y;
}

oar_moments oar__moments(oar_graph *graph, const oar_value *x, uint32_t axes)
{
    const oar_value *mean = oar__reduce(graph, OAR_REDUCE_MEAN, x, axes, true);
    const oar_value *centered = oar__binary(graph, OAR_BINARY_SUB, x, mean);
    const oar_value *squares = oar__power(graph, centered, 2);

    return (oar_moments){mean, oar__reduce(graph, OAR_REDUCE_MEAN, squares, axes, true), centered};
}

const oar_value *oar__inverse_deviation(oar_graph *graph, const oar_value *variance, double epsilon)
{
    const oar_value *deviation =
        oar__unary(graph, OAR_UNARY_SQRT, oar__affine(graph, variance, 1, epsilon));
    return oar__unary(graph, OAR_UNARY_RECIPROCAL, deviation);
}

uint32_t oar__other_axes(oar_graph *graph, const oar_value *x, int64_t axis)
{
    return ((1U << x->shape.rank) - 1) ^ 1U << oar__axis(graph, axis, x->shape.rank);
}

oar_normalized_batch oar__normalize_batch(oar_graph *graph, const oar_value *x,
                                          const oar_batch_norm *norm)
{
    const int32_t axis = norm->channel_axis;
    const oar_moments moments = oar__moments(graph, x, oar__other_axes(graph, x, axis));
    const oar_value *inverse = oar__inverse_deviation(graph, moments.variance, norm->epsilon);
    const oar_value *factor =
        oar__binary(graph, OAR_BINARY_MUL, oar__per_channel(graph, norm->scale, x, axis), inverse);
    const oar_value *scaled = oar__binary(graph, OAR_BINARY_MUL, moments.centered, factor);
    oar_normalized_batch batch;

    batch.y =
        oar__binary(graph, OAR_BINARY_ADD, scaled, oar__per_channel(graph, norm->bias, x, axis));
    batch.mean = oar__as_vector(graph, moments.mean);
    batch.variance = oar__as_vector(graph, moments.variance);
    batch.inverse_deviation = oar__as_vector(graph, inverse);
    return batch;
}

/* The sums are an average pool over a picture whose rows are the channels. */
const oar_value *oar__local_response_norm(oar_graph *graph, const oar_value *x, int32_t size,
                                          double bias, double factor, double exponent)
{
    const int64_t channels = channel_count(graph, x);
    const int64_t dims[] = {x->shape.dims[0], 1, channels,
                            oar_shape_product(&x->shape, 2, x->shape.rank)};
    const int32_t before = (int32_t)OAR_MIN((size - 1) / 2, channels);
    const int32_t after = (int32_t)OAR_MIN(size / 2, channels);
    const int32_t taps = before + 1 + after;
    const oar_pool_attrs pool = {.kind = OAR_POOL_AVERAGE,
                                 .window = {{taps, 1}, {1, 1}, {1, 1}, {before}, {after}},
                                 .count_padding = true};

    const oar_value *squares = oar__reshape_to(graph, oar__power(graph, x, 2), dims, 4);
    const oar_value *means =
        oar__reshape(graph, oar__pool(graph, squares, &pool, dims + 2), &x->shape);
    const oar_value *base = oar__affine(graph, means, factor * taps, bias);
    return oar__binary(graph, OAR_BINARY_MUL, x, oar__power(graph, base, -exponent));
}

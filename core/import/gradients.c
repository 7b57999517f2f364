#include "import/gradients.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/normalizing.h"
#include "import/offsets.h"
#include "import/sequencing.h"

static const oar_value *times(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_MUL, a, b);
}

static const oar_value *minus(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_SUB, a, b);
}

/* ---- Element-wise ops ---- */

const oar_value *oar__step(oar_graph *graph, const oar_value *x)
{
    return oar__unary(graph, OAR_UNARY_RELU, oar__unary(graph, OAR_UNARY_SIGN, x));
}

/* Of broadcasting from `shape`: g summed over the axes along which the operand was repeated. */
static const oar_value *sum_to(oar_graph *graph, const oar_value *g, const oar_shape *shape)
{
    const int32_t added = g->shape.rank - shape->rank;
    uint32_t axes = 0;

    for (int32_t axis = 0; axis < g->shape.rank; axis++)
        if (g->shape.dims[axis] != 1 && (axis < added || shape->dims[axis - added] == 1))
            axes |= 1U << axis;
    return oar__reshape(graph, axes ? oar__reduce(graph, OAR_REDUCE_SUM, g, axes, true) : g, shape);
}

static oar_gradient_pair quotient_gradients(oar_graph *graph, const oar_value *x,
                                            const oar_value *y, const oar_value *g)
{
    const oar_value *of_x = oar__binary(graph, OAR_BINARY_DIV, g, y);
    const oar_value *quotient = oar__binary(graph, OAR_BINARY_DIV, x, y);

    return (oar_gradient_pair){of_x, oar__affine(graph, times(graph, of_x, quotient), -1, 0)};
}

/* `lead` is above 0 where x is the extreme. */
static oar_gradient_pair extreme_gradients(oar_graph *graph, const oar_value *lead,
                                           const oar_value *g)
{
    const oar_value *of_x = times(graph, g, oar__step(graph, lead));
    return (oar_gradient_pair){of_x, minus(graph, g, of_x)};
}

static oar_gradient_pair power_gradients(oar_graph *graph, const oar_value *x, const oar_value *y,
                                         const oar_value *g)
{
    const oar_value *lower = oar__binary(graph, OAR_BINARY_POW, x, oar__affine(graph, y, 1, -1));
    const oar_value *of_x = times(graph, times(graph, g, y), lower);
    const oar_value *scaled = times(graph, g, oar__binary(graph, OAR_BINARY_POW, x, y));

    return (oar_gradient_pair){of_x, times(graph, scaled, oar__unary(graph, OAR_UNARY_LOG, x))};
}

/* Both have g's shape. */
static oar_gradient_pair unsummed_gradients(oar_graph *graph, int32_t kind, const oar_value *x,
                                            const oar_value *y, const oar_value *g)
{
    oar_gradient_pair pair = {g, g};

    switch (kind) {
    case OAR_BINARY_SUB:
        pair.y = oar__affine(graph, g, -1, 0);
        return pair;
    case OAR_BINARY_MUL:
        pair.x = times(graph, g, y);
        pair.y = times(graph, g, x);
        return pair;
    case OAR_BINARY_DIV:
        return quotient_gradients(graph, x, y, g);
    case OAR_BINARY_MAX:
        return extreme_gradients(graph, minus(graph, x, y), g);
    case OAR_BINARY_MIN:
        return extreme_gradients(graph, minus(graph, y, x), g);
    case OAR_BINARY_POW:
        return power_gradients(graph, x, y, g);
    default:
        return pair;
    }
}

oar_gradient_pair oar__binary_gradients(oar_graph *graph, int32_t kind, const oar_value *x,
                                        const oar_value *y, const oar_value *g)
{
    oar_gradient_pair pair = unsummed_gradients(graph, kind, x, y, g);

    pair.x = sum_to(graph, pair.x, &x->shape);
    pair.y = sum_to(graph, pair.y, &y->shape);
    return pair;
}

/* ---- Products ---- */

/* Neither operand is a vector. */
static oar_gradient_pair matrix_gradients(oar_graph *graph, const oar_value *x, const oar_value *y,
                                          bool transpose_x, bool transpose_y, const oar_value *g)
{
    /* The rows of a whole batch make one matrix, so that no sum of products is needed. */
    if (y->shape.rank == 2 && !transpose_x) {
        x = oar__as_matrix(graph, x, x->shape.rank - 1);
        g = oar__as_matrix(graph, g, oar__axis(graph, -1, g->shape.rank));
    }

    const oar_value *of_x = transpose_x ? oar__matmul(graph, y, g, transpose_y, true)
                                        : oar__matmul(graph, g, y, false, !transpose_y);
    const oar_value *of_y = transpose_y ? oar__matmul(graph, g, x, true, transpose_x)
                                        : oar__matmul(graph, x, g, !transpose_x, false);

    of_x = sum_to(graph, of_x, &x->shape);
    return (oar_gradient_pair){of_x, sum_to(graph, of_y, &y->shape)};
}

oar_gradient_pair oar__matmul_gradients(oar_graph *graph, const oar_value *x, const oar_value *y,
                                        bool transpose_x, bool transpose_y, const oar_value *g)
{
    const bool x_is_vector = x->shape.rank == 1, y_is_vector = y->shape.rank == 1;
    const oar_value *left = x_is_vector ? oar__insert_axis(graph, x, 0) : x;
    const oar_value *right = y_is_vector ? oar__insert_axis(graph, y, 1) : y;

    transpose_x &= !x_is_vector;
    transpose_y &= !y_is_vector;
    g = oar__reshape(graph, g, &oar__matmul(graph, left, right, transpose_x, transpose_y)->shape);

    oar_gradient_pair pair = matrix_gradients(graph, left, right, transpose_x, transpose_y, g);
    pair.x = oar__reshape(graph, pair.x, &x->shape);
    pair.y = oar__reshape(graph, pair.y, &y->shape);
    return pair;
}

/* ---- Along axes ---- */

const oar_value *oar__reduce_gradient(oar_graph *graph, int32_t kind, const oar_shape *shape,
                                      uint32_t axes, const oar_value *g)
{
    oar_shape reduced = *shape;
    double count = 1;

    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (axes >> axis & 1) {
            count *= (double)shape->dims[axis];
            reduced.dims[axis] = 1;
        }
    }
    g = oar__affine(graph, g, kind == OAR_REDUCE_MEAN ? 1 / count : 1, 0);
    return oar__expand(graph, oar__reshape(graph, g, &reduced), shape);
}

const oar_value *oar__take_gradient(oar_graph *graph, int64_t rows, const oar_value *positions,
                                    const oar_value *g)
{
    const oar_value *zeros =
        oar__filled(graph, g->dtype, &(oar_shape){2, {rows, g->shape.dims[1]}}, 0);
    const oar_value *column = oar__as_matrix(graph, positions, positions->shape.rank);

    return oar__scatter(graph, OAR_SCATTER_ADD, zeros, column, g, 0);
}

static const oar_value *sum_along(oar_graph *graph, const oar_value *x, int64_t axis)
{
    if (!x->shape.rank)
        return x;
    return oar__reduce(graph, OAR_REDUCE_SUM, x, 1U << oar__axis(graph, axis, x->shape.rank), true);
}

const oar_value *oar__softmax_gradient(oar_graph *graph, const oar_value *y, int64_t axis,
                                       const oar_value *g)
{
    return times(graph, minus(graph, g, sum_along(graph, times(graph, g, y), axis)), y);
}

const oar_value *oar__log_softmax_gradient(oar_graph *graph, const oar_value *y, int64_t axis,
                                           const oar_value *g)
{
    const oar_value *shares = oar__unary(graph, OAR_UNARY_EXP, y);
    return minus(graph, g, times(graph, shares, sum_along(graph, g, axis)));
}

/* With c = x - mean, r the inverse deviation, and means over each channel, x's gradient is
 * scale r (g - mean(g) - c r^2 mean(g c)). */
oar_norm_gradients oar__batch_norm_gradients(oar_graph *graph, const oar_value *x,
                                             const oar_applied_norm *norm, const oar_value *g)
{
    const int32_t axis = norm->channel_axis;
    const uint32_t axes = oar__other_axes(graph, x, axis);
    const oar_value *inverse = oar__per_channel(graph, norm->inverse_deviation, x, axis);
    const oar_value *centered = minus(graph, x, oar__per_channel(graph, norm->mean, x, axis));

    const oar_value *of_bias = oar__reduce(graph, OAR_REDUCE_SUM, g, axes, true);
    const oar_value *of_scale = times(
        graph, oar__reduce(graph, OAR_REDUCE_SUM, times(graph, g, centered), axes, true), inverse);

    if (norm->is_of_batch) {
        const double share =
            (double)oar_shape_count(&inverse->shape) / (double)oar_shape_count(&x->shape);
        const oar_value *slope = oar__affine(graph, times(graph, of_scale, inverse), share, 0);
        const oar_value *trend = times(graph, centered, slope);

        trend = oar__binary(graph, OAR_BINARY_ADD, trend, oar__affine(graph, of_bias, share, 0));
        g = minus(graph, g, trend);
    }

    const oar_value *factor = times(graph, oar__per_channel(graph, norm->scale, x, axis), inverse);
    oar_norm_gradients gradients = {.x = times(graph, g, factor)};

    gradients.scale = oar__as_vector(graph, of_scale);
    gradients.bias = oar__as_vector(graph, of_bias);
    return gradients;
}

/* ---- Sequences ---- */

/* Whether each element of x equals its own sequence's pooled one. */
static const oar_value *equals_pooled(oar_graph *graph, int32_t kind, const oar_value *x,
                                      const oar_value *offsets, const oar_value *owners)
{
    const oar_value *pooled = oar__pool_sequences(graph, kind, x, offsets, 0);
    return oar__compare(graph, OAR_COMPARE_EQUAL, x, oar__take(graph, pooled, owners, 0));
}

/* Whether pooling takes each element. The rows are numbered downward, so that of several the first
 * has the largest number. */
static const oar_value *is_taken(oar_graph *graph, int32_t kind, const oar_value *x,
                                 const oar_value *offsets, const oar_value *owners)
{
    const int64_t rows = x->shape.dims[0];
    const oar_value *numbers =
        oar__insert_axis(graph, oar__affine(graph, oar__iota(graph, rows), -1, (double)rows), 1);

    if (kind == OAR_POOLED_MAX) {
        const oar_value *is_largest = equals_pooled(graph, kind, x, offsets, owners);
        numbers = oar__select(graph, is_largest, numbers, oar__scalar(graph, OAR_INT64, 0));
    }
    return equals_pooled(graph, kind, numbers, offsets, owners);
}

const oar_value *oar__sequence_pool_gradient(oar_graph *graph, int32_t kind, const oar_value *x,
                                             const oar_value *offsets, const oar_value *g)
{
    const oar_value *owners = oar__row_owners(graph, offsets, x->shape.dims[0]);

    if (kind == OAR_POOLED_AVERAGE || kind == OAR_POOLED_SQRT) {
        const oar_value *divisors =
            oar__cast(graph, oar__sequence_lengths(graph, offsets), g->dtype);

        if (kind == OAR_POOLED_SQRT)
            divisors = oar__unary(graph, OAR_UNARY_SQRT, divisors);
        g = oar__binary(graph, OAR_BINARY_DIV, g, oar__insert_axis(graph, divisors, 1));
    }
    g = oar__take(graph, g, owners, 0);
    if (kind != OAR_POOLED_MAX && kind != OAR_POOLED_FIRST && kind != OAR_POOLED_LAST)
        return g;

    const oar_value *mask = is_taken(graph, kind, x, offsets, owners);
    return oar__select(graph, mask, g, oar__scalar(graph, g->dtype, 0));
}

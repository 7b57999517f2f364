#include "import/compose.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"

#include <inttypes.h>

/* ---- Arithmetic ---- */

/* Unary ops keep their constants as floats, which is too coarse for the other types. */
static bool suits_unary(const oar_value *x)
{
    return x->dtype == OAR_FLOAT32 || oar__is_half(x->dtype);
}

static const oar_value *with_number(oar_graph *graph, int32_t kind, const oar_value *x,
                                    double number)
{
    return oar__binary(graph, kind, x, oar__scalar(graph, x->dtype, number));
}

const oar_value *oar__with_integer(oar_graph *graph, int32_t kind, const oar_value *x,
                                   int64_t integer)
{
    return oar__binary(graph, kind, x,
                       oar__from_integers(graph, OAR_INT64, &(oar_shape){0}, &integer));
}

const oar_value *oar__affine(oar_graph *graph, const oar_value *x, double factor, double offset)
{
    if (suits_unary(x) && (factor != 1 || offset != 0))
        return oar__unary_with(graph, OAR_UNARY_LINEAR, x, (float)factor, (float)offset);
    if (factor != 1)
        x = with_number(graph, OAR_BINARY_MUL, x, factor);
    return offset != 0 ? with_number(graph, OAR_BINARY_ADD, x, offset) : x;
}

const oar_value *oar__weighted_sum(oar_graph *graph, const oar_value *x, double x_factor,
                                   const oar_value *y, double y_factor)
{
    x = oar__affine(graph, x, x_factor, 0);
    return oar__binary(graph, OAR_BINARY_ADD, x, oar__affine(graph, y, y_factor, 0));
}

const oar_value *oar__clip(oar_graph *graph, const oar_value *x, double least, double most)
{
    if (suits_unary(x))
        return oar__unary_with(graph, OAR_UNARY_CLIP, x, (float)least, (float)most);
    return with_number(graph, OAR_BINARY_MIN, with_number(graph, OAR_BINARY_MAX, x, least), most);
}

const oar_value *oar__sign(oar_graph *graph, const oar_value *x)
{
    return oar__is_float(x->dtype) ? oar__unary(graph, OAR_UNARY_SIGN, x)
                                   : oar__clip(graph, x, -1, 1);
}

const oar_value *oar__power(oar_graph *graph, const oar_value *x, double exponent)
{
    if (exponent == 1)
        return x;
    if (exponent == 2)
        return oar__binary(graph, OAR_BINARY_MUL, x, x);
    return with_number(graph, OAR_BINARY_POW, x, exponent);
}

const oar_value *oar__prelu(oar_graph *graph, const oar_value *x, const oar_value *slopes)
{
    if (suits_unary(x) && oar__is_known(slopes) && oar_shape_count(&slopes->shape) == 1)
        return oar__unary_with(graph, OAR_UNARY_LEAKY_RELU, x, (float)*oar__numbers(graph, slopes),
                               0);
    return oar__binary(graph, OAR_BINARY_PRELU, x, slopes);
}

/* The log of a softmax would be -inf wherever the softmax underflows. */
const oar_value *oar__log_softmax(oar_graph *graph, const oar_value *x, int64_t axis)
{
    const uint32_t axes = x->shape.rank ? oar__axis_set(graph, &axis, 1, x->shape.rank) : 0;
    const oar_value *largest = oar__reduce(graph, OAR_REDUCE_MAX, x, axes, true);
    const oar_value *shifted = oar__binary(graph, OAR_BINARY_SUB, x, largest);
    const oar_value *powers = oar__unary(graph, OAR_UNARY_EXP, shifted);
    const oar_value *total = oar__reduce(graph, OAR_REDUCE_SUM, powers, axes, true);

    return oar__binary(graph, OAR_BINARY_SUB, shifted, oar__unary(graph, OAR_UNARY_LOG, total));
}

static const oar_value *channel_vector(oar_graph *graph, const oar_value *values,
                                       const oar_value *x, int32_t axis)
{
    const int64_t channels = x->shape.dims[oar__axis(graph, axis, x->shape.rank)];

    if (oar_shape_count(&values->shape) != channels)
        oar__refuse(graph, OAR_BAD_SHAPE, "the input has %" PRId64 " channels, but '%s' is %s",
                    channels, values->name, OAR_SHAPE_TEXT(&values->shape));
    return oar__reshape_to(graph, values, &channels, 1);
}

const oar_value *oar__per_channel(oar_graph *graph, const oar_value *values, const oar_value *x,
                                  int32_t axis)
{
    return oar__align(graph, channel_vector(graph, values, x, axis),
                      oar__axis(graph, axis, x->shape.rank), x->shape.rank);
}

static const oar_value *apply_per_channel(oar_graph *graph, int32_t kind, const oar_value *x,
                                          const oar_value *values, int32_t axis)
{
    return oar__binary(graph, kind, x,
                       oar__per_channel(graph, oar__cast(graph, values, x->dtype), x, axis));
}

const oar_value *oar__batch_norm(oar_graph *graph, const oar_value *x, const oar_batch_norm *norm)
{
    const int32_t axis = norm->channel_axis;
    const oar_value *scale = channel_vector(graph, norm->scale, x, axis);
    const oar_value *bias = channel_vector(graph, norm->bias, x, axis);
    const oar_value *mean = channel_vector(graph, norm->mean, x, axis);
    const oar_value *variance = channel_vector(graph, norm->variance, x, axis);

    const oar_value *deviation =
        oar__unary(graph, OAR_UNARY_SQRT, oar__affine(graph, variance, 1, norm->epsilon));
    const oar_value *factor = oar__binary(graph, OAR_BINARY_DIV, scale, deviation);
    const oar_value *offset =
        oar__binary(graph, OAR_BINARY_SUB, bias, oar__binary(graph, OAR_BINARY_MUL, mean, factor));

    x = apply_per_channel(graph, OAR_BINARY_MUL, x, factor, axis);
    return apply_per_channel(graph, OAR_BINARY_ADD, x, offset, axis);
}

/* ---- Dropout ---- */

const oar_value *oar__dropout_mask(oar_graph *graph, const oar_value *numbers, double rate)
{
    if (!(rate >= 0 && rate <= 1))
        oar__refuse(graph, OAR_BAD_MODEL, "the rate of dropout is %g, but must be from 0 to 1",
                    rate);
    return oar__compare(graph, OAR_COMPARE_LESS_EQUAL, oar__scalar(graph, OAR_FLOAT32, rate),
                        numbers);
}

const oar_value *oar__masked(oar_graph *graph, const oar_value *x, const oar_value *mask,
                             double factor)
{
    const oar_value *factors = oar__affine(graph, oar__cast(graph, mask, x->dtype), factor, 0);
    return oar__binary(graph, OAR_BINARY_MUL, x, factors);
}

/* ---- Shapes ---- */

const oar_value *oar__reshape_to(oar_graph *graph, const oar_value *x, const int64_t *dims,
                                 size_t rank)
{
    const oar_shape shape = oar__shape(graph, dims, rank);
    return oar__reshape(graph, x, &shape);
}

const oar_value *oar__reshape_inferred(oar_graph *graph, const oar_value *x, const int64_t *dims,
                                       size_t rank)
{
    int64_t *resolved = OAR_ARRAY(graph, int64_t, rank);
    size_t open_axis = rank;

    for (size_t axis = 0; axis < rank; axis++) {
        resolved[axis] = dims[axis];
        if (dims[axis] == 0 && axis < (size_t)x->shape.rank) {
            resolved[axis] = x->shape.dims[axis];
        } else if (dims[axis] == -1 && open_axis == rank) {
            resolved[axis] = 1;
            open_axis = axis;
        }
    }

    oar_shape shape = oar__shape(graph, resolved, rank);
    if (open_axis < rank) {
        const int64_t total = oar_shape_count(&x->shape), rest = oar_shape_count(&shape);
        shape.dims[open_axis] = -1;
        if (rest == 0 || total % rest != 0)
            oar__refuse(graph, OAR_BAD_SHAPE, "%s cannot be reshaped to %s",
                        OAR_SHAPE_TEXT(&x->shape), OAR_SHAPE_TEXT(&shape));
        shape.dims[open_axis] = total / rest;
    }
    return oar__reshape(graph, x, &shape);
}

const oar_value *oar__as_matrix(oar_graph *graph, const oar_value *x, int32_t axis)
{
    const int64_t dims[] = {oar_shape_product(&x->shape, 0, axis),
                            oar_shape_product(&x->shape, axis, x->shape.rank)};
    return oar__reshape_to(graph, x, dims, 2);
}

const oar_value *oar__insert_axis(oar_graph *graph, const oar_value *x, int64_t axis)
{
    const int32_t rank = x->shape.rank + 1, inserted = oar__axis(graph, axis, rank);
    int64_t dims[OAR_MAX_RANK + 1];

    for (int32_t i = 0; i < rank; i++)
        dims[i] = i == inserted ? 1 : x->shape.dims[i - (i > inserted)];
    return oar__reshape_to(graph, x, dims, (size_t)rank);
}

uint32_t oar__axis_set(oar_graph *graph, const int64_t *axes, size_t count, int32_t rank)
{
    uint32_t set = 0;

    if (count > OAR_MAX_RANK)
        oar__refuse(graph, OAR_BAD_MODEL, "%zu axes are listed, but a tensor has at most %d", count,
                    OAR_MAX_RANK);
    for (size_t i = 0; i < count; i++)
        set |= 1U << oar__axis(graph, axes[i], rank);
    return set;
}

const oar_value *oar__move_axis(oar_graph *graph, const oar_value *x, int64_t from, int64_t to)
{
    const int32_t rank = x->shape.rank;
    const int32_t source = oar__axis(graph, from, rank), target = oar__axis(graph, to, rank);
    int64_t order[OAR_MAX_RANK];

    for (int32_t axis = 0; axis < rank; axis++) {
        const int32_t among_the_rest = axis - (axis > target);
        order[axis] = axis == target ? source : among_the_rest + (among_the_rest >= source);
    }
    return oar__transpose(graph, x, order, (size_t)rank);
}

const oar_value *oar__repeat(oar_graph *graph, const oar_value *x, int32_t axis, int32_t times)
{
    if (times == 1)
        return x;

    const oar_value *rows = oar__insert_axis(graph, oar__as_matrix(graph, x, axis), 1);
    oar_shape copies = rows->shape, joined = x->shape;
    copies.dims[1] = times;
    joined.dims[axis] *= times;
    return oar__reshape(graph, oar__expand(graph, rows, &copies), &joined);
}

/* ---- Windows ---- */

void oar__pad_same(oar_window *window, int32_t spatial_axis, int64_t size)
{
    const int64_t stride = window->strides[spatial_axis];
    const int64_t reach = oar__window_span(window, spatial_axis);
    const int64_t count = (size + stride - 1) / stride;
    const int64_t total = OAR_MIN(OAR_MAX((count - 1) * stride + reach - size, 0), INT32_MAX);

    window->pads_begin[spatial_axis] = (int32_t)(total / 2);
    window->pads_end[spatial_axis] = (int32_t)(total - total / 2);
}

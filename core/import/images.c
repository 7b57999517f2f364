#include "import/images.h"

#include "base/budget.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"

#include <inttypes.h>
#include <math.h>

/* ---- Windows ---- */

static oar_window along_a_row(const oar_window *line)
{
    return (oar_window){{1, line->sizes[0]},
                        {1, line->strides[0]},
                        {1, line->dilations[0]},
                        {0, line->pads_begin[0]},
                        {0, line->pads_end[0]}};
}

const oar_value *oar__slide_filter(oar_graph *graph, oar_op op, const oar_value *x,
                                   const oar_value *weight, const oar_value *bias,
                                   const oar_window *window, int64_t groups)
{
    const bool is_line = x->shape.rank == 3 && weight->shape.rank == 3;
    const oar_window used = is_line ? along_a_row(window) : *window;

    if (is_line) {
        x = oar__insert_axis(graph, x, 2);
        weight = oar__insert_axis(graph, weight, 2);
    }
    x = (op == OAR_OP_CONV ? oar__conv : oar__conv_transpose)(graph, x, weight, bias, &used,
                                                              groups);
    return oar__drop_axes(graph, x, (uint32_t)is_line << 2);
}

const oar_value *oar__slide_pool(oar_graph *graph, const oar_value *x, const oar_pool_attrs *pool,
                                 const int64_t *sizes)
{
    if (x->shape.rank != 3)
        return oar__pool(graph, x, pool, sizes);

    oar_pool_attrs row = *pool;
    row.window = along_a_row(&pool->window);
    x = oar__pool(graph, oar__insert_axis(graph, x, 2), &row, (int64_t[]){1, sizes[0]});
    return oar__drop_axes(graph, x, 1U << 2);
}

/* ---- Blocks of pixels ---- */

static void check_blocks(oar_graph *graph, const oar_value *x, int64_t side, bool are_in_depth)
{
    const int64_t *dims = x->shape.dims;

    if (x->shape.rank != 4 || side < 1 || side > INT16_MAX ||
        (are_in_depth ? dims[1] % (side * side) : dims[2] % side || dims[3] % side))
        oar__refuse(graph, OAR_BAD_SHAPE, "%s is no image with blocks of %" PRId64 " pixels a side",
                    OAR_SHAPE_TEXT(&x->shape), side);
}

static const oar_value *rearrange(oar_graph *graph, const oar_value *x, const int64_t parts[6],
                                  const int64_t order[6], const int64_t joined[4])
{
    x = oar__transpose(graph, oar__reshape_to(graph, x, parts, 6), order, 6);
    return oar__reshape_to(graph, x, joined, 4);
}

const oar_value *oar__depth_to_space(oar_graph *graph, const oar_value *x, int64_t side,
                                     int32_t order)
{
    static const int64_t orders[][6] = {
        [OAR_CHANNELS_FIRST] = {0, 1, 4, 2, 5, 3}, [OAR_BLOCKS_FIRST] = {0, 3, 4, 1, 5, 2}};

    check_blocks(graph, x, side, true);

    const int64_t *dims = x->shape.dims, channels = dims[1] / (side * side);
    int64_t parts[] = {dims[0], side, side, side, dims[2], dims[3]};

    parts[order == OAR_CHANNELS_FIRST ? 1 : 3] = channels;
    return rearrange(graph, x, parts, orders[order],
                     (int64_t[]){dims[0], channels, dims[2] * side, dims[3] * side});
}

const oar_value *oar__space_to_depth(oar_graph *graph, const oar_value *x, int64_t side,
                                     int32_t order)
{
    static const int64_t orders[][6] = {
        [OAR_CHANNELS_FIRST] = {0, 1, 3, 5, 2, 4}, [OAR_BLOCKS_FIRST] = {0, 3, 5, 1, 2, 4}};

    check_blocks(graph, x, side, false);

    const int64_t *dims = x->shape.dims, rows = dims[2] / side, columns = dims[3] / side;
    return rearrange(graph, x, (int64_t[]){dims[0], dims[1], rows, side, columns, side},
                     orders[order], (int64_t[]){dims[0], dims[1] * side * side, rows, columns});
}

/* ---- Resampling ---- */

/* In the two tables, in the constants that are made of them, and in one row of their results. */
#define TAP_BYTES 32

oar_taps oar__new_taps(oar_graph *graph, int64_t count, int64_t size)
{
    oar__require(graph, oar__check_shape(&(oar_shape){2, {count, size}}));
    oar__require(graph, oar__check_budget((uint64_t)(count * size) * TAP_BYTES));
    return (oar_taps){count, size, OAR_ARRAY(graph, int64_t, (size_t)(count * size)),
                      OAR_ARRAY(graph, double, (size_t)(count * size))};
}

const oar_value *oar__resample(oar_graph *graph, const oar_value *x, int32_t axis,
                               const oar_taps *taps)
{
    if (taps->count == 1) {
        const oar_shape line = {1, {taps->size}};
        return oar__take(graph, x, oar__from_integers(graph, OAR_INT32, &line, taps->positions),
                         axis);
    }

    const oar_shape table = {2, {taps->count, taps->size}};
    const oar_value *positions = oar__from_integers(graph, OAR_INT32, &table, taps->positions);
    const oar_value *weights = oar__from_numbers(graph, x->dtype, &table, taps->weights);
    const oar_value *read = oar__take(graph, x, positions, axis);

    read = oar__binary(graph, OAR_BINARY_MUL, read,
                       oar__align(graph, weights, axis, read->shape.rank));
    return oar__reduce(graph, OAR_REDUCE_SUM, read, 1U << axis, false);
}

double oar__cubic_weight(double distance, double a)
{
    const double d = fabs(distance);

    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/* The centres of `size` elements, from -1 to 1. */
static const oar_value *centres(oar_graph *graph, oar_dtype dtype, int64_t size,
                                bool aligns_corners)
{
    const int64_t gaps = size - aligns_corners;
    const double step = gaps > 0 ? 2 / (double)gaps : 0;

    return oar__affine(graph, oar__cast(graph, oar__iota(graph, size), dtype), step,
                       aligns_corners ? -1 : step / 2 - 1);
}

const oar_value *oar__affine_grid(oar_graph *graph, const oar_value *theta, const int64_t *sizes,
                                  int32_t axes, bool aligns_corners)
{
    const oar_value *coordinates[OAR_MAX_SPATIAL + 1];
    oar_shape plane = oar__shape(graph, sizes, (size_t)axes);
    oar_shape grid = {axes + 2, {theta->shape.dims[0]}};

    oar__require_operand(graph, "transformation", theta, theta->dtype,
                         (oar_shape){3, {-1, axes, axes + 1}});
    plane.dims[plane.rank++] = 1;
    for (int32_t axis = 0; axis < axes; axis++) {
        const oar_value *line = centres(graph, theta->dtype, sizes[axis], aligns_corners);
        coordinates[axes - 1 - axis] =
            oar__expand(graph, oar__align(graph, line, axis, plane.rank), &plane);
        grid.dims[1 + axis] = sizes[axis];
    }
    coordinates[axes] = oar__filled(graph, theta->dtype, &plane, 1);
    grid.dims[1 + axes] = axes;

    const oar_value *points = oar__concat(graph, coordinates, (size_t)axes + 1, -1);
    points = oar__matmul(graph, oar__as_matrix(graph, points, axes), theta, false, true);
    return oar__reshape(graph, points, &grid);
}

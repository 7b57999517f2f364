#include "import/window_gradients.h"

#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/images.h"
#include "import/picking.h"

/* ---- Convolution ---- */

/* The end pad with which the last of `count` windows ends exactly; below 0 if it ends inside x. */
static int32_t exact_end_pad(const oar_window *window, int32_t axis, int64_t size, int64_t count)
{
    const int64_t reach = (count - 1) * window->strides[axis] + oar__window_span(window, axis);
    return (int32_t)(reach - window->pads_begin[axis] - size);
}

/* From [N, groups * C, ...] to [C, groups * N, ...]. */
static const oar_value *swap_batch_and_channels(oar_graph *graph, const oar_value *x,
                                                int64_t groups)
{
    if (groups == 1)
        return oar__move_axis(graph, x, 0, 1);

    const int64_t batch = x->shape.dims[0], channels = x->shape.dims[1] / groups;
    const int64_t parts[] = {batch, groups, channels,
                             oar_shape_product(&x->shape, 2, x->shape.rank)};
    oar_shape swapped = x->shape;

    swapped.dims[0] = channels;
    swapped.dims[1] = groups * batch;
    x = oar__transpose(graph, oar__reshape_to(graph, x, parts, 4), (int64_t[]){2, 1, 0, 3}, 4);
    return oar__reshape(graph, x, &swapped);
}

/* A convolution of x with g as its filter, in which the batch is what is summed over. Strides and
 * dilations change places. With x padded beforehand, each result is one plain dot product. */
static const oar_value *filter_gradient(oar_graph *graph, const oar_value *x,
                                        const oar_window *exact, int64_t groups, const oar_value *g)
{
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};
    oar_window window = {0};

    for (int32_t axis = 0; axis < x->shape.rank - 2; axis++) {
        window.strides[axis] = exact->dilations[axis];
        window.dilations[axis] = exact->strides[axis];
        begins[2 + axis] = exact->pads_begin[axis];
        ends[2 + axis] = OAR_MAX(exact->pads_end[axis], 0);
    }
    x = oar__pad(graph, swap_batch_and_channels(graph, x, groups), begins, ends, 0);

    const oar_value *taps =
        oar__conv(graph, x, oar__move_axis(graph, g, 0, 1), NULL, &window, groups);
    for (int32_t axis = 0; axis < x->shape.rank - 2; axis++)
        taps = oar__narrow(graph, taps, 2 + axis, 0, exact->sizes[axis]);
    return oar__move_axis(graph, taps, 0, 1);
}

oar_gradient_pair oar__conv_gradients(oar_graph *graph, const oar_value *x, const oar_value *filter,
                                      const oar_window *window, int64_t groups, const oar_value *g)
{
    const oar_shape result = oar__conv(graph, x, filter, NULL, window, groups)->shape;
    oar_window exact = *window;

    oar__require_operand(graph, "gradient", g, x->dtype, result);
    for (int32_t axis = 0; axis < result.rank - 2; axis++)
        exact.pads_end[axis] =
            exact_end_pad(window, axis, x->shape.dims[2 + axis], result.dims[2 + axis]);

    const oar_value *of_x = oar__conv_transpose(graph, g, filter, NULL, &exact, groups);
    return (oar_gradient_pair){of_x, filter_gradient(graph, x, &exact, groups, g)};
}

/* ---- Pooling by small windows that lie side by side ----
 *
 * Each tap is a strided slice of x, so nothing has to be looked up. */

#define MOST_TILE_TAPS 16

/* The taps of a window, or 0 unless the windows are such tiles, and all lie wholly in x. */
static int32_t count_tile_taps(const oar_pool_attrs *pool, const oar_shape *in,
                               const oar_shape *out)
{
    const oar_window *window = &pool->window;
    int64_t count = !pool->adaptive;

    for (int32_t axis = 0; axis < in->rank - 2 && count; axis++) {
        const int32_t size = window->sizes[axis];

        count *= size;
        if (window->strides[axis] != size || window->dilations[axis] != 1 ||
            window->pads_begin[axis] || out->dims[2 + axis] * size > in->dims[2 + axis] ||
            count > MOST_TILE_TAPS)
            return 0;
    }
    return (int32_t)count;
}

static const oar_value *tile_tap(oar_graph *graph, const oar_value *x, const oar_window *window,
                                 int32_t tap, const oar_shape *shape)
{
    oar_slice_attrs slice = {.steps = {1, 1}};

    for (int32_t axis = shape->rank - 1; axis >= 2; axis--) {
        slice.steps[axis] = window->sizes[axis - 2];
        slice.starts[axis] = tap % window->sizes[axis - 2];
        tap /= window->sizes[axis - 2];
    }
    return oar__slice(graph, x, &slice, shape);
}

/* Gives g to the last tap that beats all before it. So there is one winner at any precision. */
static void share_among_maxima(oar_graph *graph, const oar_value *x, const oar_window *window,
                               const oar_value *g, int32_t count, const oar_value **shares)
{
    const oar_value *zero = oar__scalar(graph, g->dtype, 0);
    const oar_value *best = tile_tap(graph, x, window, 0, &g->shape);
    const oar_value *leads[MOST_TILE_TAPS];

    for (int32_t tap = 1; tap < count; tap++) {
        const oar_value *next = tile_tap(graph, x, window, tap, &g->shape);

        leads[tap] = oar__compare(graph, OAR_COMPARE_LESS, best, next);
        best = oar__binary(graph, OAR_BINARY_MAX, best, next);
    }
    for (int32_t tap = count - 1; tap > 0; tap--) {
        shares[tap] = oar__select(graph, leads[tap], g, zero);
        g = oar__select(graph, leads[tap], zero, g);
    }
    shares[0] = g;
}

/* Puts each tap's pixels back in their places. With the channels last, that is to join the rows of
 * matrices, one axis after the other. */
static const oar_value *interleave_taps(oar_graph *graph, const oar_value **parts, int32_t count,
                                        const oar_window *window)
{
    for (int32_t tap = 0; tap < count; tap++)
        parts[tap] = oar__move_axis(graph, parts[tap], 1, -1);

    oar_shape shape = parts[0]->shape;
    for (int32_t axis = shape.rank - 2; axis >= 1; axis--) {
        const int32_t size = window->sizes[axis - 1];

        shape.dims[axis] *= size;
        for (int32_t first = 0; first < count; first += size) {
            for (int32_t tap = first; tap < first + size; tap++)
                parts[tap] = oar__as_matrix(graph, parts[tap], axis + 1);
            parts[first / size] =
                oar__reshape(graph, oar__concat(graph, parts + first, (size_t)size, 1), &shape);
        }
        count /= size;
    }
    return oar__move_axis(graph, parts[0], -1, 1);
}

static const oar_value *tile_gradient(oar_graph *graph, const oar_value *x,
                                      const oar_pool_attrs *pool, int32_t count, const oar_value *g)
{
    const oar_value *shares[MOST_TILE_TAPS] = {0};
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};

    if (pool->kind == OAR_POOL_MAX) {
        share_among_maxima(graph, x, &pool->window, g, count, shares);
    } else {
        shares[0] = oar__affine(graph, g, 1.0 / count, 0);
        for (int32_t tap = 1; tap < count; tap++)
            shares[tap] = shares[0];
    }

    const oar_value *covered = interleave_taps(graph, shares, count, &pool->window);
    for (int32_t axis = 2; axis < x->shape.rank; axis++)
        ends[axis] = x->shape.dims[axis] - covered->shape.dims[axis];
    return oar__pad(graph, covered, begins, ends, 0);
}

/* ---- Pooling by any windows ---- */

/* The part of one window, along one axis, that lies in x. */
typedef struct span {
    int64_t first, step, count;
    int64_t divisor; /* of an average */
} span;

/* How many of a window's taps, which start at `start`, lie before `bound`. */
static int64_t taps_before(const oar_window *window, int32_t axis, int64_t start, int64_t bound)
{
    const int64_t step = window->dilations[axis];
    return OAR_MIN((OAR_MAX(bound - start, 0) + step - 1) / step, window->sizes[axis]);
}

static span find_span(const oar_pool_attrs *pool, int32_t axis, int64_t size, int64_t windows,
                      int64_t position)
{
    if (pool->adaptive) {
        const int64_t first = position * size / windows;
        const int64_t count = ((position + 1) * size + windows - 1) / windows - first;
        return (span){first, 1, count, count};
    }

    const oar_window *window = &pool->window;
    const int64_t start = position * window->strides[axis] - window->pads_begin[axis];
    const int64_t skipped = taps_before(window, axis, start, 0), step = window->dilations[axis];
    const int64_t count = taps_before(window, axis, start, size) - skipped;
    const int64_t padded = taps_before(window, axis, start, size + window->pads_end[axis]);

    return (span){count ? start + skipped * step : 0, step, count,
                  pool->count_padding ? padded : count};
}

/* The taps of the windows over one more axis. A tap that a window lacks repeats its last one, and
 * has no weight. */
static oar_taps add_axis(oar_graph *graph, const oar_taps *outer, const oar_pool_attrs *pool,
                         int32_t axis, int64_t size, int64_t windows)
{
    span *spans = OAR_ARRAY(graph, span, (size_t)windows);
    int64_t longest = 1;

    for (int64_t i = 0; i < windows; i++) {
        spans[i] = find_span(pool, axis, size, windows, i);
        longest = OAR_MAX(longest, spans[i].count);
    }

    const oar_taps taps = oar__new_taps(graph, outer->count * longest, outer->size * windows);
    for (int64_t at = 0; at < taps.count * taps.size; at++) {
        const int64_t tap = at / taps.size, window = at % taps.size, own_tap = tap % longest;
        const int64_t from = tap / longest * outer->size + window / windows;
        const span *own = &spans[window % windows];

        taps.positions[at] = outer->positions[from] * size + own->first +
                             OAR_MAX(OAR_MIN(own_tap, own->count - 1), 0) * own->step;
        taps.weights[at] = own_tap < own->count ? outer->weights[from] / (double)own->divisor : 0;
    }
    return taps;
}

/* The pixels of each window in row-major order, with the weights that they have in an average. */
static oar_taps list_taps(oar_graph *graph, const oar_pool_attrs *pool, const oar_shape *in,
                          const oar_shape *out)
{
    oar_taps taps = oar__new_taps(graph, 1, 1);

    taps.weights[0] = 1;
    for (int32_t axis = 2; axis < in->rank; axis++)
        taps = add_axis(graph, &taps, pool, axis - 2, in->dims[axis], out->dims[axis]);
    return taps;
}

/* [pixels, N * C], so that whole rows move at once. */
static const oar_value *pixel_rows(oar_graph *graph, const oar_value *x)
{
    return oar__move_axis(graph, oar__as_matrix(graph, x, 2), 0, 1);
}

/* [taps, windows, N * C]: g at the tap that wins each window. A ranking finds it, since a test for
 * equality with the pool's result would fail between places of different precision. */
static const oar_value *winners_shares(oar_graph *graph, const oar_value *x, const oar_taps *taps,
                                       const oar_value *positions, const oar_value *g)
{
    const oar_value *windows = oar__take(graph, pixel_rows(graph, x), positions, 0);
    const oar_value *winners = oar__arg_extreme(graph, windows, 0, false, false);
    int64_t *numbers = OAR_ARRAY(graph, int64_t, (size_t)(taps->count * taps->size));

    for (int64_t at = 0; at < taps->count * taps->size; at++)
        numbers[at] = taps->weights[at] > 0 ? at / taps->size : -1;

    const oar_shape column = {3, {taps->count, taps->size, 1}};
    const oar_value *own = oar__from_integers(graph, OAR_INT32, &column, numbers);
    const oar_value *wins =
        oar__compare(graph, OAR_COMPARE_EQUAL, oar__cast(graph, winners, OAR_INT32), own);
    return oar__select(graph, wins, g, oar__scalar(graph, g->dtype, 0));
}

static const oar_value *average_shares(oar_graph *graph, const oar_taps *taps, const oar_value *g)
{
    const oar_shape column = {3, {taps->count, taps->size, 1}};
    return oar__binary(graph, OAR_BINARY_MUL, g,
                       oar__from_numbers(graph, g->dtype, &column, taps->weights));
}

const oar_value *oar__pool_gradient(oar_graph *graph, const oar_value *x,
                                    const oar_pool_attrs *pool, const oar_value *g)
{
    const oar_shape *shape = &x->shape;
    const int64_t pixels = oar_shape_product(shape, 2, shape->rank);

    oar__require_operand(graph, "gradient", g, x->dtype,
                         oar__pool(graph, x, pool, g->shape.dims + 2)->shape);
    if (!oar_shape_count(shape) || !oar_shape_count(&g->shape))
        return oar__filled(graph, x->dtype, shape, 0);
    if (pool->kind == OAR_POOL_AVERAGE && pool->adaptive &&
        oar_shape_product(&g->shape, 2, shape->rank) == 1)
        return oar__reduce_gradient(graph, OAR_REDUCE_MEAN, shape, ~3U, g);

    const int32_t tile_taps = count_tile_taps(pool, shape, &g->shape);
    if (tile_taps)
        return tile_gradient(graph, x, pool, tile_taps, g);

    const oar_taps taps = list_taps(graph, pool, shape, &g->shape);
    const oar_value *positions = oar__from_integers(
        graph, OAR_INT32, &(oar_shape){2, {taps.count, taps.size}}, taps.positions);

    g = pixel_rows(graph, g);
    const oar_value *shares = pool->kind == OAR_POOL_MAX
                                  ? winners_shares(graph, x, &taps, positions, g)
                                  : average_shares(graph, &taps, g);
    const oar_value *sums =
        oar__take_gradient(graph, pixels, positions, oar__as_matrix(graph, shares, 2));
    return oar__reshape(graph, oar__move_axis(graph, sums, 0, 1), shape);
}

#include "import/picking.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"

/* ---- Along one axis ---- */

const oar_value *oar__positions_along(oar_graph *graph, const oar_shape *shape, int32_t axis)
{
    return oar__align(graph, oar__iota(graph, shape->dims[axis]), axis, shape->rank);
}

const oar_value *oar__flip(oar_graph *graph, const oar_value *x, int64_t axis)
{
    const int32_t along = oar__axis(graph, axis, x->shape.rank);
    oar_slice_attrs slice = {0};

    for (int32_t i = 0; i < x->shape.rank; i++)
        slice.steps[i] = i == along ? -1 : 1;
    slice.starts[along] = x->shape.dims[along] - 1;
    return oar__slice(graph, x, &slice, &x->shape);
}

const oar_value *oar__arg_extreme(oar_graph *graph, const oar_value *x, int64_t axis,
                                  bool takes_smallest, bool takes_last)
{
    const int64_t size = x->shape.dims[oar__axis(graph, axis, x->shape.rank)];
    const oar_value *searched = takes_last ? oar__flip(graph, x, axis) : x;
    const oar_value *found = oar__top_k(graph, searched, axis, 1, takes_smallest).positions;

    return takes_last ? oar__affine(graph, found, -1, (double)(size - 1)) : found;
}

/* x moved on by `distance` along the axis, with `filler` in the gap. */
static const oar_value *shift(oar_graph *graph, const oar_value *x, int32_t axis, int64_t distance,
                              double filler)
{
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};

    begins[axis] = OAR_MIN(distance, x->shape.dims[axis]);
    ends[axis] = -begins[axis];
    return oar__pad(graph, x, begins, ends, filler);
}

/* Each round doubles the number of factors that an element has taken in. */
static const oar_value *running_product(oar_graph *graph, const oar_value *x, int32_t axis)
{
    for (int64_t distance = 1; distance < x->shape.dims[axis]; distance *= 2)
        x = oar__binary(graph, OAR_BINARY_MUL, x, shift(graph, x, axis, distance, 1));
    return x;
}

const oar_value *oar__accumulate(oar_graph *graph, int32_t kind, const oar_value *x, int64_t axis,
                                 bool is_exclusive, bool is_reversed)
{
    const int32_t along = oar__axis(graph, axis, x->shape.rank);
    const bool multiplies = kind == OAR_BINARY_MUL;

    if (is_reversed)
        x = oar__flip(graph, x, along);
    if (is_exclusive)
        x = shift(graph, x, along, 1, multiplies);
    x = multiplies ? running_product(graph, x, along) : oar__cumsum(graph, x, along);
    return is_reversed ? oar__flip(graph, x, along) : x;
}

/* The elements that stand at `positions`, which may lie outside an axis of `size`. */
static const oar_value *bring_inside(oar_graph *graph, int32_t border, const oar_value *positions,
                                     int64_t size)
{
    if (border == OAR_BORDER_WRAP)
        return oar__with_integer(graph, OAR_BINARY_MOD, positions, size);
    if (border == OAR_BORDER_EDGE || size == 1)
        return oar__clip(graph, positions, 0, (double)(size - 1));

    const int64_t period = 2 * (size - 1);
    const oar_value *phase = oar__with_integer(graph, OAR_BINARY_MOD, positions, period);
    return oar__binary(graph, OAR_BINARY_MIN, phase, oar__affine(graph, phase, -1, (double)period));
}

const oar_value *oar__pad_with_copies(oar_graph *graph, int32_t border, const oar_value *x,
                                      const int64_t *begins, const int64_t *ends)
{
    int64_t cut_begins[OAR_MAX_RANK] = {0}, cut_ends[OAR_MAX_RANK] = {0};

    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        cut_begins[axis] = OAR_MIN(begins[axis], 0);
        cut_ends[axis] = OAR_MIN(ends[axis], 0);
        if (OAR_MAX(begins[axis], ends[axis]) > OAR_MAX_ELEMENTS)
            oar__refuse(graph, OAR_TOO_LARGE, "the padding of axis %d is too large", axis);
    }
    x = oar__pad(graph, x, cut_begins, cut_ends, 0);

    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        const int64_t begin = OAR_MAX(begins[axis], 0), end = OAR_MAX(ends[axis], 0);
        const int64_t size = x->shape.dims[axis];
        if (!begin && !end)
            continue;

        const oar_value *positions =
            oar__with_integer(graph, OAR_BINARY_SUB, oar__iota(graph, begin + size + end), begin);
        x = oar__take(graph, x, bring_inside(graph, border, positions, size), axis);
    }
    return x;
}

/* ---- By tensors of indices ---- */

/* The start of x, as far as the indices reach on the other axes. */
static oar_shape covered_shape(oar_graph *graph, const oar_value *x, const oar_value *indices,
                               int64_t axis)
{
    const int32_t along = oar__axis(graph, axis, x->shape.rank);
    oar_shape covered = indices->shape;

    if (covered.rank != x->shape.rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "the indices are %s, but need the rank of %s",
                    OAR_SHAPE_TEXT(&covered), OAR_SHAPE_TEXT(&x->shape));
    covered.dims[along] = x->shape.dims[along];
    return covered;
}

const oar_value *oar__gather_elements(oar_graph *graph, const oar_value *x,
                                      const oar_value *indices, int64_t axis)
{
    const oar_shape covered = covered_shape(graph, x, indices, axis);

    for (int32_t i = 0; i < covered.rank; i++)
        x = oar__narrow(graph, x, i, 0, covered.dims[i]);
    return oar__gather(graph, x, indices, axis);
}

const oar_value *oar__scatter_elements(oar_graph *graph, int32_t kind, const oar_value *x,
                                       const oar_value *indices, const oar_value *updates,
                                       int64_t axis)
{
    const oar_shape covered = covered_shape(graph, x, indices, axis);

    if (oar_shape_equal(&covered, &x->shape))
        return oar__scatter(graph, kind, x, indices, updates, axis);

    const oar_value *numbered =
        oar__reshape(graph, oar__iota(graph, oar_shape_count(&x->shape)), &x->shape);
    const oar_value *targets =
        oar__as_vector(graph, oar__gather_elements(graph, numbered, indices, axis));
    const oar_value *flat = oar__as_vector(graph, x);
    return oar__reshape(graph,
                        oar__scatter(graph, kind, flat, targets, oar__as_vector(graph, updates), 0),
                        &x->shape);
}

/* x as [batch, slices, elements], and the slice that each list of coordinates names. */
typedef struct slicing {
    const oar_value *slices, *picks;
    oar_shape picked;
} slicing;

static oar_shape picked_slices(oar_graph *graph, const oar_shape *x, const oar_shape *indices,
                               int64_t batch_axes)
{
    int64_t dims[2 * OAR_MAX_RANK];
    size_t rank = 0;
    bool fits = batch_axes >= 0 && batch_axes < indices->rank &&
                indices->dims[indices->rank - 1] <= x->rank - batch_axes;

    for (int32_t axis = 0; fits && axis < batch_axes; axis++)
        fits = x->dims[axis] == indices->dims[axis];
    if (!fits)
        oar__refuse(graph, OAR_BAD_SHAPE, "indices of shape %s do not fit %s",
                    OAR_SHAPE_TEXT(indices), OAR_SHAPE_TEXT(x));

    for (int32_t axis = 0; axis < indices->rank - 1; axis++)
        dims[rank++] = indices->dims[axis];
    for (int64_t axis = batch_axes + indices->dims[indices->rank - 1]; axis < x->rank; axis++)
        dims[rank++] = x->dims[axis];
    return oar__shape(graph, dims, rank);
}

/* Each coordinate is looked up in a table of its axis, which also checks its range. */
static slicing find_slices(oar_graph *graph, const oar_value *x, const oar_value *indices,
                           int64_t batch_axes)
{
    const oar_shape *from = &x->shape, *lists = &indices->shape;
    slicing found = {.picked = picked_slices(graph, from, lists, batch_axes)};
    const int32_t first = (int32_t)batch_axes, end = first + (int32_t)lists->dims[lists->rank - 1];
    const int64_t batch = oar_shape_product(from, 0, first);
    const oar_shape column = {3, {batch, oar_shape_product(lists, first, lists->rank - 1), 1}};
    const oar_shape slices = {
        3, {batch, oar_shape_product(from, first, end), oar_shape_product(from, end, from->rank)}};

    found.slices = oar__reshape(graph, x, &slices);
    found.picks = oar__filled(graph, OAR_INT64, &column, 0);
    for (int32_t axis = first; axis < end; axis++) {
        const oar_value *coordinates =
            oar__reshape(graph, oar__narrow(graph, indices, -1, axis - first, 1), &column);
        const oar_value *table =
            oar__with_integer(graph, OAR_BINARY_MUL, oar__iota(graph, from->dims[axis]),
                              oar_shape_product(from, axis + 1, end));
        found.picks = oar__binary(graph, OAR_BINARY_ADD, found.picks,
                                  oar__take(graph, table, coordinates, 0));
    }
    return found;
}

const oar_value *oar__gather_slices(oar_graph *graph, const oar_value *x, const oar_value *indices,
                                    int64_t batch_axes)
{
    const slicing found = find_slices(graph, x, indices, batch_axes);
    return oar__reshape(graph, oar__gather(graph, found.slices, found.picks, 1), &found.picked);
}

const oar_value *oar__scatter_slices(oar_graph *graph, int32_t kind, const oar_value *x,
                                     const oar_value *indices, const oar_value *updates)
{
    const slicing found = find_slices(graph, x, indices, 0);
    const oar_shape rows = {3, {1, found.picks->shape.dims[1], found.slices->shape.dims[2]}};

    if (!oar_shape_equal(&updates->shape, &found.picked))
        oar__refuse(graph, OAR_BAD_SHAPE, "the updates are %s, but must be %s",
                    OAR_SHAPE_TEXT(&updates->shape), OAR_SHAPE_TEXT(&found.picked));
    updates = oar__reshape(graph, updates, &rows);
    return oar__reshape(graph, oar__scatter(graph, kind, found.slices, found.picks, updates, 1),
                        &x->shape);
}

const oar_value *oar__checked_ids(oar_graph *graph, const oar_value *ids, int64_t count)
{
    return oar__look_up(graph, oar__iota(graph, count), ids);
}

/* ---- Masks ---- */

const oar_value *oar__one_hot(oar_graph *graph, const oar_value *indices, int64_t depth,
                              int64_t axis)
{
    const int32_t rank = indices->shape.rank + 1, along = oar__axis(graph, axis, rank);
    const oar_value *classes = oar__align(graph, oar__iota(graph, depth), along, rank);

    indices = oar__insert_axis(graph, oar__cast(graph, indices, OAR_INT64), along);
    return oar__compare(graph, OAR_COMPARE_EQUAL, indices, classes);
}

const oar_value *oar__diagonal_numbers(oar_graph *graph, const oar_shape *shape)
{
    const int32_t rows = oar__axis(graph, -2, shape->rank);

    return oar__binary(graph, OAR_BINARY_SUB, oar__positions_along(graph, shape, rows + 1),
                       oar__positions_along(graph, shape, rows));
}

const oar_value *oar__nonzero(oar_graph *graph, const oar_value *x)
{
    const oar_shape column = {2, {x->shape.rank, 1}};
    const oar_value *mask = oar__as_vector(graph, oar__cast(graph, x, OAR_BOOL));
    const oar_value *positions = oar__true_positions(graph, mask);
    int64_t strides[OAR_MAX_RANK] = {0};

    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        strides[axis] = oar_shape_product(&x->shape, axis + 1, x->shape.rank);
    positions = oar__binary(graph, OAR_BINARY_DIV, positions,
                            oar__from_integers(graph, OAR_INT64, &column, strides));
    return oar__binary(graph, OAR_BINARY_MOD, positions,
                       oar__from_integers(graph, OAR_INT64, &column, x->shape.dims));
}

/* Paddle's ops that read or write what Python's slices, start:end:step, pick out. */
#include "import/paddle/rules.h"

#include "base/memory.h"
#include "graph/build.h"
#include "import/compose.h"
#include "import/picking.h"

enum { READS, READS_IN_STEPS, WRITES }; /* the variants */

/* Where an op may keep one list of numbers, by precedence. */
typedef struct sources {
    const char *tensor, *tensor_list, *attribute;
} sources;

static const sources starts = {"StartsTensor", "StartsTensorList", "starts"};
static const sources ends = {"EndsTensor", "EndsTensorList", "ends"};
static const sources strides = {"StridesTensor", "StridesTensorList", "strides"};
static const sources steps = {"StepsTensor", "StepsTensorList", "steps"};

typedef struct region {
    oar_slice_attrs slice;
    oar_shape shape;
    uint32_t dropped; /* the axes that a plain index picks from */
} region;

static const int64_t *read_list(oar_lowering *op, const sources *from, size_t count)
{
    const char *source =
        oar__either(op, from->tensor, oar__either(op, from->tensor_list, from->attribute));
    const oar_integer_list list = oar__integer_list(op, source);

    oar__require_count(op, source, list.count, count);
    return list.items;
}

/* As in Python: negative from the end, and at most one step outside. */
static int64_t resolve_bound(int64_t bound, int64_t size, bool is_backward)
{
    return bound < 0 ? OAR_MAX(bound + size, -is_backward) : OAR_MIN(bound, size - is_backward);
}

static void cut_axis(oar_lowering *op, region *cut, int32_t axis, int64_t start, int64_t end,
                     int64_t step)
{
    const int64_t size = cut->shape.dims[axis];
    const bool is_backward = step < 0;

    if (step == 0)
        oar__refuse(op->graph, OAR_BAD_MODEL, "the step along axis %d is 0", axis);
    if (cut->dropped >> axis & 1 && start == -1 && end == 0)
        end = size; /* an index i that is known only at run time is written as i:i+1 */
    if (is_backward && !oar__paddle_is_pir(op)) {
        /* Paddle 2 writes -1 for an end that is left out. In reading, no other bound lies before
         * the first element. */
        start = OAR_MAX(start, -size);
        end = end == -1 ? -size - 1 : op->variant == READS_IN_STEPS ? OAR_MAX(end, -size) : end;
    }

    start = resolve_bound(start, size, is_backward);
    end = resolve_bound(end, size, is_backward);
    step = OAR_MAX(OAR_MIN(step, size + 1), -size - 1);
    cut->slice.starts[axis] = start;
    cut->slice.steps[axis] = step;
    cut->shape.dims[axis] = OAR_MAX((end - start + step + (is_backward ? 1 : -1)) / step, 0);
}

/* `step_sources` is NULL for an op whose steps are all 1. */
static region read_region(oar_lowering *op, const oar_value *x, const sources *step_sources)
{
    const oar_integer_list axes = oar__integer_list(op, "axes");
    const oar_integer_list dropped =
        oar__integer_list(op, oar__either(op, "decrease_axis", "decrease_axes"));
    const int64_t *first = read_list(op, &starts, axes.count);
    const int64_t *end = read_list(op, &ends, axes.count);
    const int64_t *step = step_sources ? read_list(op, step_sources, axes.count) : NULL;
    region cut = {
        .shape = x->shape,
        .dropped = oar__axis_set(op->graph, dropped.items, dropped.count, x->shape.rank),
    };

    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        cut.slice.steps[axis] = 1;
    for (size_t i = 0; i < axes.count; i++) {
        const int32_t axis = oar__axis(op->graph, axes.items[i], x->shape.rank);

        cut.shape.dims[axis] = x->shape.dims[axis];
        cut_axis(op, &cut, axis, first[i], end[i], step ? step[i] : 1);
    }
    return cut;
}

/* ---- Reading ---- */

static void lower_slice(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "Input");
    const region cut = read_region(op, x, op->variant == READS_IN_STEPS ? &strides : NULL);

    x = oar__slice(op->graph, x, &cut.slice, &cut.shape);
    oar__paddle_out(op, oar__drop_axes(op->graph, x, cut.dropped));
}

/* ---- Writing ---- */

/* The region as the values see it: without the dropped axes, and with one for each None. */
static oar_shape indexed_shape(oar_lowering *op, const region *cut)
{
    const oar_integer_list added = oar__integer_list(op, "none_axes");
    int64_t *dims = OAR_ARRAY(op->graph, int64_t, added.count + OAR_MAX_RANK);
    size_t rank = 0, next = 0;

    for (int32_t axis = 0; axis <= cut->shape.rank; axis++) {
        const bool is_end = axis == cut->shape.rank;

        for (; next < added.count && (is_end || added.items[next] <= axis); next++)
            dims[rank++] = 1;
        if (!is_end && !(cut->dropped >> axis & 1))
            dims[rank++] = cut->shape.dims[axis];
    }
    return oar__shape(op->graph, dims, rank);
}

static const oar_value *read_values(oar_lowering *op, oar_dtype dtype, const region *cut)
{
    const oar_value *given = oar__optional_operand(op, "ValueTensor");
    const oar_value *values =
        given ? oar__cast(op->graph, given, dtype) : oar__paddle_stored_values(op, dtype);
    const oar_shape shape = indexed_shape(op, cut);

    while (values->shape.rank > shape.rank)
        values = oar__drop_axes(op->graph, values, 1);
    return oar__reshape(op->graph, oar__expand(op->graph, values, &shape), &cut->shape);
}

/* Narrows x to the region one axis at a time, and then puts each part back into the one before. */
static void lower_set_value(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *parts[OAR_MAX_RANK + 1] = {oar__operand(op, "Input")};
    const oar_value *positions[OAR_MAX_RANK] = {0};
    const region cut = read_region(op, parts[0], &steps);
    const oar_value *written = read_values(op, parts[0]->dtype, &cut);

    for (int32_t axis = 0; axis < cut.shape.rank; axis++) {
        const int64_t step = cut.slice.steps[axis];

        parts[axis + 1] = parts[axis];
        if (step == 1 && cut.shape.dims[axis] == parts[0]->shape.dims[axis])
            continue;
        positions[axis] = oar__affine(graph, oar__positions_along(graph, &cut.shape, axis),
                                      (double)step, (double)cut.slice.starts[axis]);
        parts[axis + 1] = oar__gather(graph, parts[axis], positions[axis], axis);
    }
    for (int32_t axis = cut.shape.rank - 1; axis >= 0; axis--)
        if (positions[axis])
            written = oar__scatter(graph, OAR_SCATTER_REPLACE, parts[axis], positions[axis],
                                   written, axis);
    oar__paddle_out(op, written);
}

const oar_rule oar__paddle_spans[] = {
    {"set_value", lower_set_value, WRITES},
    {"slice", lower_slice, READS},
    {"strided_slice", lower_slice, READS_IN_STEPS},
    {0},
};

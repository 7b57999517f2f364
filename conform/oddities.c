/* NaNs, infinities, and indices that are out of range. docs/ops.md has the promises about them. */
#include "drawing.h"

#include "base/elements.h"
#include "base/memory.h"

#include <math.h>

static oddity draw_element(op_case *c, size_t operand)
{
    const int64_t count = oar_shape_count(&c->operands[operand].shape);
    return (oddity){count > 0, operand, count > 0 ? choose(c, count) : 0, 0};
}

/* One of those for which something is promised. */
static size_t draw_data_operand(op_case *c)
{
    switch (c->op) {
    case OAR_OP_CONV:
    case OAR_OP_CONV_TRANSPOSE:
        return PICK(OAR_PRODUCT_X, OAR_PRODUCT_X, OAR_PRODUCT_X, OAR_PRODUCT_BIAS,
                    OAR_PRODUCT_RESIDUAL);
    case OAR_OP_MATMUL:
        return CHANCE(50) ? BETWEEN(OAR_PRODUCT_WEIGHT, OAR_PRODUCT_RESIDUAL) : OAR_PRODUCT_X;
    case OAR_OP_NORMALIZE:
    case OAR_OP_QUANTIZE:
    case OAR_OP_DEQUANTIZE:
    case OAR_OP_RECURRENT:
        return 0;
    case OAR_OP_ROI_ALIGN:
        return 1;
    default:
        return choose(c, (int64_t)c->operand_count);
    }
}

/* A NaN that one of these loses is carried on as a number that nobody can foretell. */
static bool is_clipping_cell(const op_case *c)
{
    const oar_recurrent_attrs *cell = &c->attrs.recurrent;
    return c->op == OAR_OP_RECURRENT && (cell->clip > 0 || cell->candidate.kind == OAR_UNARY_RELU);
}

static void draw_special(op_case *c)
{
    static const double numbers[] = {NAN, NAN, INFINITY, -INFINITY};
    const size_t position = draw_data_operand(c);
    case_operand *operand = &c->operands[position];

    if (!oar__is_float(operand->dtype) || operand->source == FROM_FIRST || is_clipping_cell(c))
        return;
    if (operand->source != FROM_CONSTANT)
        operand->source = FROM_INPUT;
    c->special = draw_element(c, position);
    c->special.number = numbers[choose(c, OAR_LENGTH(numbers))];
}

int64_t spoiled_sample(const op_case *c)
{
    const oar_shape *x = &c->operands[0].shape;
    const bool mixes = c->op == OAR_OP_CONV || c->op == OAR_OP_CONV_TRANSPOSE ||
                       c->op == OAR_OP_GRID_SAMPLE ||
                       (c->op == OAR_OP_RESIZE && c->attrs.resize.kind == OAR_RESIZE_LINEAR);

    if (!mixes || !c->special.is_present || c->special.operand != 0)
        return -1;
    return c->special.element / oar_shape_product(x, 1, x->rank);
}

/* Just outside either end of x's axis; far outside; 0 in 32 bits; and those that are bad only in
 * some ops, or where another sequence has that row. */
static void draw_bad_index(op_case *c, size_t operand, int32_t axis)
{
    const int64_t size = c->operands[0].shape.dims[axis];
    const int64_t wrapping = c->operands[operand].dtype == OAR_INT64 ? INT64_C(1) << 32 : size + 1;

    c->bad_index = draw_element(c, operand);
    c->bad_index.number = (double)PICK(size, -size - 1, INT32_MAX, INT32_MIN, wrapping, -1, 0);
}

void draw_oddities(op_case *c)
{
    if (CHANCE(20))
        draw_special(c);

    if (c->op == OAR_OP_GATHER)
        draw_bad_index(c, 1, c->attrs.gather.axis);
    else if (c->op == OAR_OP_SCATTER)
        draw_bad_index(c, 1, c->attrs.scatter.axis);
    else if (c->op == OAR_OP_ROI_ALIGN)
        draw_bad_index(c, 2, 0);
    else if (c->op == OAR_OP_RECURRENT)
        draw_bad_index(c, PICK(OAR_RECURRENT_STARTS, OAR_RECURRENT_LENGTHS), 0);
}

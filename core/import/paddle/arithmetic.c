/* Paddle's arithmetic on several tensors: element-wise ops and products. */
#include "import/paddle/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/einsum.h"
#include "import/gradients.h"

#include <inttypes.h>

/* The operand of lower rank, with its first axis under `axis` of the other. Old files let its
 * last axes hang over the end if they have size 1. */
static const oar_value *line_up(oar_lowering *op, const oar_value *smaller, int32_t rank)
{
    const int64_t given = oar__integer(op, "axis", -1);
    const int64_t axis = given < 0 ? rank - smaller->shape.rank + 1 + given : given;
    oar_shape shape = smaller->shape;

    while (shape.rank > 0 && axis > rank - shape.rank && shape.dims[shape.rank - 1] == 1)
        shape.dims[--shape.rank] = 0;
    if (axis < 0 || axis > rank - shape.rank)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "%s does not fit at 'axis' %" PRId64 " of rank %d",
                    OAR_SHAPE_TEXT(&smaller->shape), given, rank);
    return oar__align(op->graph, oar__reshape(op->graph, smaller, &shape), (int32_t)axis, rank);
}

static oar_paddle_pair line_up_pair(oar_lowering *op, const oar_value *x, const oar_value *y)
{
    if (x->shape.rank < y->shape.rank)
        x = line_up(op, x, y->shape.rank);
    else if (!oar_shape_equal(&x->shape, &y->shape))
        y = line_up(op, y, x->shape.rank);
    return (oar_paddle_pair){x, y};
}

oar_paddle_pair oar__paddle_pair(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    return line_up_pair(op, x, oar__operand(op, "Y"));
}

static void lower_elementwise(oar_lowering *op)
{
    const oar_paddle_pair pair = oar__paddle_pair(op);
    oar__paddle_out(op, oar__binary(op->graph, op->variant, pair.x, pair.y));
}

/* Divides towards zero, where nothing overflows, and takes 1 off where that has rounded up. */
static const oar_value *floor_quotient(oar_graph *graph, oar_paddle_pair pair)
{
    const oar_value *rest = oar__binary(graph, OAR_BINARY_REMAINDER, pair.x, pair.y);
    const oar_value *modulus = oar__binary(graph, OAR_BINARY_MOD, pair.x, pair.y);
    const oar_value *is_rounded_up = oar__compare(graph, OAR_COMPARE_NOT_EQUAL, rest, modulus);
    const oar_value *multiple = oar__binary(graph, OAR_BINARY_SUB, pair.x, rest);
    const oar_value *quotient = oar__binary(graph, OAR_BINARY_DIV, multiple, pair.y);

    if (oar__is_float(quotient->dtype))
        quotient = oar__unary(graph, OAR_UNARY_ROUND, quotient);
    return oar__binary(graph, OAR_BINARY_SUB, quotient,
                       oar__cast(graph, is_rounded_up, quotient->dtype));
}

static void lower_floor_divide(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_paddle_pair pair = oar__paddle_pair(op);
    const oar_value *quotient = floor_quotient(graph, pair);

    if (oar__is_float(quotient->dtype)) /* over 0 it is an infinity, but has no remainder */
        quotient = oar__select(graph, oar__cast(graph, pair.y, OAR_BOOL), quotient,
                               oar__binary(graph, OAR_BINARY_DIV, pair.x, pair.y));
    oar__paddle_out(op, quotient);
}

static void lower_sum(oar_lowering *op)
{
    size_t count;
    const oar_value *const *terms = oar__operand_list(op, "X", &count);
    const oar_value *total = count ? terms[0] : oar__operand(op, "X");

    for (size_t i = 1; i < count; i++)
        total = oar__binary(op->graph, OAR_BINARY_ADD, total, terms[i]);
    oar__paddle_out(op, total);
}

/* Paddle's oneDNN passes leave these in a program that they have rewritten. */
static void refuse_fused_layouts(oar_lowering *op)
{
    static const char *const names[] = {
        "fused_reshape_X",   "fused_reshape_Y",     "fused_reshape_Out", "fused_transpose_X",
        "fused_transpose_Y", "fused_transpose_Out", "fuse_activation",   NULL,
    };

    for (const char *const *name = names; *name; name++)
        oar__require_off(op, *name);
}

static const oar_value *multiply(oar_lowering *op, bool transpose_x, bool transpose_y)
{
    const oar_value *x = oar__operand(op, "X"), *y = oar__operand(op, "Y");

    refuse_fused_layouts(op);
    return oar__matmul(op->graph, x, y, transpose_x, transpose_y);
}

static void lower_matmul_v2(oar_lowering *op)
{
    const bool transpose_x = oar__flag(op, "trans_x", false);
    oar__paddle_out(op, multiply(op, transpose_x, oar__flag(op, "trans_y", false)));
}

/* The first version would turn a transposed vector into a matrix. */
static bool transposes_matrix(oar_lowering *op, const char *slot, const char *name)
{
    if (oar__operand(op, slot)->shape.rank == 1)
        oar__require_off(op, name);
    return oar__flag(op, name, false);
}

static void lower_matmul(oar_lowering *op)
{
    const bool transpose_x = transposes_matrix(op, "X", "transpose_X");
    const oar_value *product = multiply(op, transpose_x, transposes_matrix(op, "Y", "transpose_Y"));

    oar__in_range(op, "head_number", oar__integer(op, "head_number", 1), 1, 1);
    oar__paddle_out(op, oar__affine(op->graph, product, oar__number(op, "alpha", 1), 0));
}

static int32_t row_axis_count(oar_lowering *op, const char *name, const oar_value *operand)
{
    return (int32_t)oar__in_range(op, name, oar__integer(op, name, 1), 1, operand->shape.rank - 1);
}

/* The product keeps the leading axes of X, so that a bias which follows can join it. */
static void lower_mul(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *y = oar__operand(op, "Y");
    const int32_t x_split = row_axis_count(op, "x_num_col_dims", x);
    const int32_t y_split = row_axis_count(op, "y_num_col_dims", y);
    int64_t dims[2 * OAR_MAX_RANK];
    size_t rank = 0;

    while (rank < (size_t)x_split) {
        dims[rank] = x->shape.dims[rank];
        rank++;
    }
    dims[rank] = oar_shape_product(&x->shape, x_split, x->shape.rank);
    const oar_value *rows = oar__reshape_to(graph, x, dims, rank + 1);
    const oar_value *product =
        oar__matmul(graph, rows, oar__as_matrix(graph, y, y_split), false, false);

    for (int32_t axis = y_split; axis < y->shape.rank; axis++)
        dims[rank++] = y->shape.dims[axis];
    oar__paddle_out(op, oar__reshape_to(graph, product, dims, rank));
}

static void lower_linear(oar_lowering *op)
{
    const oar_value *product = multiply(op, false, oar__flag(op, "transpose_weight", false));
    oar__paddle_out(op, oar__binary(op->graph, OAR_BINARY_ADD, product, oar__operand(op, "Bias")));
}

static void lower_einsum(oar_lowering *op)
{
    size_t count;
    const oar_value *const *operands = oar__operand_list(op, "Operands", &count);

    oar__paddle_out(op, oar__einsum(op->graph, oar__text(op, "equation", ""), operands, count));
}

/* ---- Gradients ---- */

static void set_gradients(oar_lowering *op, const oar_value *x, const oar_value *y,
                          oar_gradient_pair gradients)
{
    oar__set_result(op, "X@GRAD", 0, oar__reshape(op->graph, gradients.x, &x->shape));
    oar__set_result(op, "Y@GRAD", 0, oar__reshape(op->graph, gradients.y, &y->shape));
}

/* Some versions hand on no "X" where the rest is enough. It had the result's shape then. */
static const oar_value *first_forward_operand(oar_lowering *op, const oar_value *g)
{
    const bool is_absent = !oar__is_given(op, "X");

    if (is_absent && (op->variant == OAR_BINARY_ADD || op->variant == OAR_BINARY_SUB))
        return g;
    if (!is_absent || op->variant != OAR_BINARY_DIV)
        return oar__operand(op, "X");

    const oar_paddle_pair pair = line_up_pair(op, oar__operand(op, "Out"), oar__operand(op, "Y"));
    return oar__binary(op->graph, OAR_BINARY_MUL, pair.x, pair.y);
}

static void lower_elementwise_gradient(oar_lowering *op)
{
    const oar_value *g = oar__paddle_gradient(op);
    const oar_value *x = first_forward_operand(op, g), *y = oar__operand(op, "Y");
    const oar_paddle_pair pair = line_up_pair(op, x, y);

    set_gradients(op, x, y, oar__binary_gradients(op->graph, op->variant, pair.x, pair.y, g));
}

/* The variant is set for the first version. */
static void lower_matmul_gradient(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *y = oar__operand(op, "Y");
    const bool transpose_x = oar__flag(op, op->variant ? "transpose_X" : "trans_x", false);
    const bool transpose_y = oar__flag(op, op->variant ? "transpose_Y" : "trans_y", false);
    const oar_value *g =
        oar__affine(op->graph, oar__paddle_gradient(op), oar__number(op, "alpha", 1), 0);

    set_gradients(op, x, y, oar__matmul_gradients(op->graph, x, y, transpose_x, transpose_y, g));
}

static void lower_mul_gradient(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *y = oar__operand(op, "Y");
    const oar_value *left = oar__as_matrix(graph, x, row_axis_count(op, "x_num_col_dims", x));
    const oar_value *right = oar__as_matrix(graph, y, row_axis_count(op, "y_num_col_dims", y));

    set_gradients(
        op, x, y,
        oar__matmul_gradients(graph, left, right, false, false, oar__paddle_gradient(op)));
}

const oar_rule oar__paddle_arithmetic[] = {
    {"bitwise_and", lower_elementwise, OAR_BINARY_AND},
    {"bitwise_or", lower_elementwise, OAR_BINARY_OR},
    {"bitwise_xor", lower_elementwise, OAR_BINARY_XOR},
    {"bmm", lower_matmul_v2, 0},
    {"bmm_grad", lower_matmul_gradient, false},
    {"einsum", lower_einsum, 0},
    {"elementwise_add", lower_elementwise, OAR_BINARY_ADD},
    {"elementwise_add_grad", lower_elementwise_gradient, OAR_BINARY_ADD},
    {"elementwise_div", lower_elementwise, OAR_BINARY_DIV},
    {"elementwise_div_grad", lower_elementwise_gradient, OAR_BINARY_DIV},
    {"elementwise_floordiv", lower_floor_divide, 0},
    {"elementwise_max", lower_elementwise, OAR_BINARY_MAX},
    {"elementwise_max_grad", lower_elementwise_gradient, OAR_BINARY_MAX},
    {"elementwise_min", lower_elementwise, OAR_BINARY_MIN},
    {"elementwise_min_grad", lower_elementwise_gradient, OAR_BINARY_MIN},
    {"elementwise_mod", lower_elementwise, OAR_BINARY_MOD},
    {"elementwise_mul", lower_elementwise, OAR_BINARY_MUL},
    {"elementwise_mul_grad", lower_elementwise_gradient, OAR_BINARY_MUL},
    {"elementwise_pow", lower_elementwise, OAR_BINARY_POW},
    {"elementwise_pow_grad", lower_elementwise_gradient, OAR_BINARY_POW},
    {"elementwise_sub", lower_elementwise, OAR_BINARY_SUB},
    {"elementwise_sub_grad", lower_elementwise_gradient, OAR_BINARY_SUB},
    {"linear_v2", lower_linear, 0},
    {"matmul", lower_matmul, 0},
    {"matmul_grad", lower_matmul_gradient, true},
    {"matmul_v2", lower_matmul_v2, 0},
    {"matmul_v2_grad", lower_matmul_gradient, false},
    {"mul", lower_mul, 0},
    {"mul_grad", lower_mul_gradient, 0},
    {"sum", lower_sum, 0},
    {0},
};

/* Paddle's comparisons, logical ops, and choices by a mask. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/picking.h"

#include <math.h>

/* A rule's variant is a kind of comparison, with this bit if the operands change places. */
#define SWAPPED 0x100

enum { BY_ATTRIBUTE, LOWER_TRIANGLE, UPPER_TRIANGLE };

/* ---- Comparisons ---- */

static void lower_comparison(oar_lowering *op)
{
    const oar_paddle_pair pair = oar__paddle_pair(op);

    oar__paddle_out(op, op->variant & SWAPPED
                            ? oar__compare(op->graph, op->variant & ~SWAPPED, pair.y, pair.x)
                            : oar__compare(op->graph, op->variant, pair.x, pair.y));
}

static void lower_is_nan(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    oar__paddle_out(op, oar__compare(op->graph, OAR_COMPARE_NOT_EQUAL, x, x));
}

static void lower_comparison_with_infinity(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *magnitude = oar__unary(graph, OAR_UNARY_ABS, oar__operand(op, "X"));

    oar__paddle_out(op, oar__compare(graph, op->variant, magnitude,
                                     oar__scalar(graph, magnitude->dtype, INFINITY)));
}

/* ---- Truth values and bits ---- */

static const oar_value *truth_of(oar_lowering *op, const char *slot)
{
    return oar__cast(op->graph, oar__operand(op, slot), OAR_BOOL);
}

static const oar_value *invert(oar_graph *graph, const oar_value *x)
{
    const oar_value *ones = oar__from_integers(graph, x->dtype, &(oar_shape){0}, &(int64_t){-1});
    return oar__binary(graph, OAR_BINARY_XOR, x, ones);
}

static void lower_logical(oar_lowering *op)
{
    const oar_value *x = truth_of(op, "X");
    oar__paddle_out(op, oar__binary(op->graph, op->variant, x, truth_of(op, "Y")));
}

static void lower_logical_not(oar_lowering *op)
{
    oar__paddle_out(op, invert(op->graph, truth_of(op, "X")));
}

static void lower_bitwise_not(oar_lowering *op)
{
    oar__paddle_out(op, invert(op->graph, oar__operand(op, "X")));
}

/* ---- Choices ---- */

static void lower_where(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *y = oar__operand(op, "Y");
    oar__paddle_out(op, oar__select(op->graph, truth_of(op, "Condition"), x, y));
}

static void lower_masked_fill(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_value *filler = oar__cast(op->graph, oar__operand(op, "Value"), x->dtype);

    oar__paddle_out(op, oar__select(op->graph, truth_of(op, "Mask"), filler, x));
}

static void lower_triangle(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    const bool is_lower =
        op->variant == BY_ATTRIBUTE ? oar__flag(op, "lower", false) : op->variant == LOWER_TRIANGLE;
    const oar_value *numbers = oar__diagonal_numbers(graph, &x->shape);
    const oar_value *last = oar__scalar(graph, OAR_INT64, (double)oar__integer(op, "diagonal", 0));
    const oar_value *kept = is_lower ? oar__compare(graph, OAR_COMPARE_LESS_EQUAL, numbers, last)
                                     : oar__compare(graph, OAR_COMPARE_LESS_EQUAL, last, numbers);

    oar__paddle_out(op, oar__select(graph, kept, x, oar__scalar(graph, x->dtype, 0)));
}

const oar_rule oar__paddle_logic[] = {
    {"bitwise_not", lower_bitwise_not, 0},
    {"equal", lower_comparison, OAR_COMPARE_EQUAL},
    {"greater_equal", lower_comparison, OAR_COMPARE_LESS_EQUAL | SWAPPED},
    {"greater_than", lower_comparison, OAR_COMPARE_LESS | SWAPPED},
    {"isfinite_v2", lower_comparison_with_infinity, OAR_COMPARE_LESS},
    {"isinf_v2", lower_comparison_with_infinity, OAR_COMPARE_EQUAL},
    {"isnan_v2", lower_is_nan, 0},
    {"less_equal", lower_comparison, OAR_COMPARE_LESS_EQUAL},
    {"less_than", lower_comparison, OAR_COMPARE_LESS},
    {"logical_and", lower_logical, OAR_BINARY_AND},
    {"logical_not", lower_logical_not, 0},
    {"logical_or", lower_logical, OAR_BINARY_OR},
    {"logical_xor", lower_logical, OAR_BINARY_XOR},
    {"masked_fill", lower_masked_fill, 0},
    {"not_equal", lower_comparison, OAR_COMPARE_NOT_EQUAL},
    {"tril", lower_triangle, LOWER_TRIANGLE},
    {"tril_triu", lower_triangle, BY_ATTRIBUTE},
    {"triu", lower_triangle, UPPER_TRIANGLE},
    {"where", lower_where, 0},
    {0},
};

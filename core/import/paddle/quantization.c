/* Paddle's quantization, which keeps its integers in float tensors.
 *
 * It is symmetric: a scale is the real number that the largest integer stands for, and Paddle's
 * kernels never read a zero point. Each op has its inference meaning, with no running statistics.
 */
#include "import/paddle/rules.h"

#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"

#include <math.h>
#include <string.h>

#define WHOLE_TENSOR (-1) /* in the place of an axis */

enum { ROUNDS_TO_EVEN, ROUNDS_AWAY };        /* the values of `round_type` */
enum { GIVES_INTEGERS, GIVES_REAL_NUMBERS }; /* the variants of the fake ops */

/* ---- Reading ---- */

static int32_t largest_integer(oar_lowering *op, const char *name, int64_t bits)
{
    return (1 << (oar__in_range(op, name, bits, 2, 16) - 1)) - 1;
}

/* Paddle 3 stores the bound itself, and marks 8-bit floats by their largest numbers. */
static int32_t read_largest(oar_lowering *op)
{
    if (!oar__is_given(op, "qmax"))
        return largest_integer(op, "bit_length", oar__integer(op, "bit_length", 8));

    const int64_t largest = oar__in_range(op, "qmax", oar__integer(op, "qmax", 0), 1, UINT16_MAX);
    if (largest == 448 || largest == 57344)
        oar__refuse(op->graph, OAR_UNSUPPORTED,
                    "'qmax' asks for 8-bit floats, which are not supported");
    return (int32_t)largest;
}

static oar_quantize_attrs read_rounding(oar_lowering *op, int64_t fallback)
{
    const int32_t largest = read_largest(op);
    const int64_t type = oar__in_range(op, "round_type", oar__integer(op, "round_type", fallback),
                                       ROUNDS_TO_EVEN, ROUNDS_AWAY);

    return (oar_quantize_attrs){
        .least = type == ROUNDS_AWAY ? -largest : -largest - 1,
        .most = largest,
        .rounds_away = type == ROUNDS_AWAY,
    };
}

static int32_t read_axis(oar_lowering *op, const char *name, int64_t fallback, const oar_value *x)
{
    const int64_t axis = oar__integer(op, name, fallback);
    return axis < 0 ? WHOLE_TENSOR : oar__axis(op->graph, axis, x->shape.rank);
}

static void pass_over_statistics(oar_lowering *op)
{
    static const char *const slots[] = {"InAccum", "InState", "InScales", "Iter", "ZeroPoint"};

    for (size_t i = 0; i < OAR_LENGTH(slots); i++)
        oar__pass_over(op, slots[i]);
}

/* ---- Arithmetic ---- */

/* The real distance between neighbouring integers, shaped to broadcast over x. */
static const oar_value *find_steps(oar_graph *graph, const oar_value *scales, double largest,
                                   const oar_value *x, int32_t axis)
{
    scales = oar__cast(graph, scales, OAR_FLOAT32);
    scales = axis == WHOLE_TENSOR ? oar__reshape(graph, scales, &(oar_shape){0})
                                  : oar__per_channel(graph, scales, x, axis);
    return oar__binary(graph, OAR_BINARY_DIV, scales, oar__scalar(graph, OAR_FLOAT32, largest));
}

static const oar_value *dequantize(oar_graph *graph, const oar_value *integers,
                                   const oar_value *steps)
{
    return oar__dequantize(graph, integers, steps,
                           oar__filled(graph, integers->dtype, &steps->shape, 0));
}

/* Integers become floats by a step of 1, so that every 8-bit tensor ends in a dequantize. */
static const oar_value *quantize(oar_graph *graph, const oar_value *x, const oar_value *steps,
                                 const oar_quantize_attrs *rounding, int32_t result)
{
    const oar_dtype dtype = rounding->most <= INT8_MAX ? OAR_INT8 : OAR_INT32;
    const oar_value *real = oar__cast(graph, x, OAR_FLOAT32);
    const oar_value *integers =
        oar__quantize(graph, real, steps, oar__filled(graph, dtype, &steps->shape, 0), rounding);

    if (result == GIVES_INTEGERS)
        steps = oar__scalar(graph, OAR_FLOAT32, 1);
    return oar__cast(graph, dequantize(graph, integers, steps), x->dtype);
}

static bool has_step_of_one(oar_graph *graph, const oar_node *node)
{
    if (!node || node->op != OAR_OP_DEQUANTIZE)
        return false;

    const oar_value *steps = node->inputs[1];
    return oar__is_known(steps) && oar_shape_count(&steps->shape) == 1 &&
           *oar__numbers(graph, steps) == 1;
}

static bool holds_bytes(oar_graph *graph, const oar_value *weight)
{
    const int64_t count = oar_shape_count(&weight->shape);
    const void *data;

    oar__require(graph, oar__compute(graph, weight, &data));
    for (const float *number = data; number < (const float *)data + count; number++)
        if (*number < INT8_MIN || *number > INT8_MAX || *number != truncf(*number))
            return false;
    return true;
}

/* The integers that x holds, in a type of their own; NULL if they are not known to fit one. */
static const oar_value *find_integers(oar_graph *graph, const oar_value *x)
{
    if (x->dtype == OAR_INT8)
        return x;
    if (has_step_of_one(graph, x->producer))
        return x->producer->inputs[0];
    if (x->is_constant && x->dtype == OAR_FLOAT32 && oar_shape_count(&x->shape) &&
        holds_bytes(graph, x))
        return oar__cast(graph, x, OAR_INT8);
    return NULL;
}

/* Sums of products are no longer 8-bit. They are multiplied, which the product can absorb. */
static const oar_value *restore(oar_graph *graph, const oar_value *x, const oar_value *steps,
                                oar_dtype dtype)
{
    const oar_value *integers = find_integers(graph, x);

    if (integers)
        return oar__cast(graph, dequantize(graph, integers, steps), dtype);
    x = oar__cast(graph, x, dtype);
    return oar__binary(graph, OAR_BINARY_MUL, x, oar__cast(graph, steps, dtype));
}

/* ---- The fake ops ---- */

static void fake_quantize(oar_lowering *op, const oar_value *x, const oar_value *scales,
                          int32_t axis)
{
    const oar_quantize_attrs rounding = read_rounding(op, ROUNDS_AWAY);
    const oar_value *steps = find_steps(op->graph, scales, rounding.most, x, axis);

    oar__paddle_out(op, quantize(op->graph, x, steps, &rounding, op->variant));
}

static void quantize_by_largest(oar_lowering *op, const oar_value *x, int32_t axis)
{
    oar_graph *graph = op->graph;
    const uint32_t all = (1U << x->shape.rank) - 1;
    const uint32_t axes = axis == WHOLE_TENSOR ? all : all & ~(1U << axis);
    const oar_value *scales =
        oar__reduce(graph, OAR_REDUCE_MAX, oar__unary(graph, OAR_UNARY_ABS, x), axes, true);

    scales = oar__as_vector(graph, scales);
    oar__set_result(op, "OutScale", 0, scales);
    fake_quantize(op, x, scales, axis);
}

static void lower_abs_max(oar_lowering *op)
{
    quantize_by_largest(op, oar__operand(op, "X"), WHOLE_TENSOR);
}

/* NULL unless the result "OutScale" is also a weight. */
static const oar_value *stored_scales(oar_lowering *op)
{
    for (size_t i = 0; i < op->source->output_count; i++) {
        const oar_slot *slot = &op->source->outputs[i];
        const oar_variable *variable = slot->count ? slot->variables[0] : NULL;
        if (variable && variable->is_weight && strcmp(slot->name, "OutScale") == 0)
            return oar__current_value(op, variable);
    }
    return NULL;
}

/* With `is_test`, Paddle reads the scales that training left in the result. */
static void lower_channel_abs_max(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const int32_t axis = read_axis(op, "quant_axis", 0, x);
    const bool is_frozen = op->variant == GIVES_INTEGERS && oar__flag(op, "is_test", false);
    const oar_value *scales = is_frozen ? stored_scales(op) : NULL;

    if (scales)
        fake_quantize(op, x, scales, axis);
    else
        quantize_by_largest(op, x, axis);
}

static void lower_with_stored_scale(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *scale = oar__operand(op, "InScale");

    pass_over_statistics(op);
    if (!stored_scales(op))
        oar__set_result(op, "OutScale", 0, scale);
    fake_quantize(op, x, scale, WHOLE_TENSOR);
}

static void lower_observer(oar_lowering *op)
{
    pass_over_statistics(op);
    oar__paddle_out(op, oar__operand(op, "X"));
}

static void lower_dequantize(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *scale = oar__operand(op, "Scale");
    const oar_value *step =
        find_steps(op->graph, scale, oar__number(op, "max_range", INT8_MAX), x, WHOLE_TENSOR);

    oar__paddle_out(op, restore(op->graph, x, step, scale->dtype));
}

/* One list of scales restores a weight. For a product, the scale of its input follows. */
static void lower_channel_dequantize(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *steps = NULL;
    const oar_integer_list bits = oar__integer_list(op, "quant_bits");
    size_t count;
    const oar_value *const *scales = oar__operand_list(op, "Scales", &count);

    oar__require_count(op, "Scales", count, count > 1 ? 2 : 1);

    const int32_t axis =
        count == 1 ? read_axis(op, "quant_axis", 0, x) : read_axis(op, "x_num_col_dims", 1, x);
    for (size_t i = 0; i < count; i++) {
        const int32_t largest =
            largest_integer(op, "quant_bits", i < bits.count ? bits.items[i] : 8);
        const oar_value *factor = find_steps(graph, scales[i], largest, x, i ? WHOLE_TENSOR : axis);
        steps = steps ? oar__binary(graph, OAR_BINARY_MUL, steps, factor) : factor;
    }
    oar__paddle_out(op, restore(graph, x, steps, scales[0]->dtype));
}

/* ---- The linear ops ---- */

static void lower_linear(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *scales = oar__operand(op, "Scale");

    pass_over_statistics(op);
    if (oar__flag(op, "only_observer", false)) {
        oar__set_result(op, "Y", 0, x);
        return;
    }

    const oar_quantize_attrs rounding = read_rounding(op, ROUNDS_TO_EVEN);
    const oar_value *steps =
        find_steps(graph, scales, rounding.most, x, read_axis(op, "quant_axis", 0, x));
    oar__set_result(op, "Y", 0,
                    op->variant == GIVES_INTEGERS
                        ? quantize(graph, x, steps, &rounding, GIVES_INTEGERS)
                        : restore(graph, x, steps, scales->dtype));
}

const oar_rule oar__paddle_quantization[] = {
    {"dequantize_linear", lower_linear, GIVES_REAL_NUMBERS},
    {"fake_channel_wise_dequantize_max_abs", lower_channel_dequantize, 0},
    {"fake_channel_wise_quantize_abs_max", lower_channel_abs_max, GIVES_INTEGERS},
    {"fake_channel_wise_quantize_dequantize_abs_max", lower_channel_abs_max, GIVES_REAL_NUMBERS},
    {"fake_dequantize_max_abs", lower_dequantize, 0},
    {"fake_quantize_abs_max", lower_abs_max, GIVES_INTEGERS},
    {"fake_quantize_dequantize_abs_max", lower_abs_max, GIVES_REAL_NUMBERS},
    {"fake_quantize_dequantize_moving_average_abs_max", lower_with_stored_scale,
     GIVES_REAL_NUMBERS},
    {"fake_quantize_moving_average_abs_max", lower_with_stored_scale, GIVES_INTEGERS},
    {"fake_quantize_range_abs_max", lower_with_stored_scale, GIVES_INTEGERS},
    {"moving_average_abs_max_scale", lower_observer, 0},
    {"quantize_linear", lower_linear, GIVES_INTEGERS},
    {0},
};

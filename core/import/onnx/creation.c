/* ONNX's ops that make a tensor from a few numbers. */
#include "import/onnx/rules.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/picking.h"

#include <math.h>

static const oar_value *as_scalar(oar_lowering *op, const oar_value *value)
{
    return oar__reshape(op->graph, value, &(oar_shape){0});
}

static void lower_constant_of_shape(oar_lowering *op)
{
    const oar_integer_list dims = oar__onnx_required_list(op, "shape");
    const oar_shape shape = oar__shape(op->graph, dims.items, dims.count);
    const oar_value *value = oar__optional_operand(op, "value");

    value = value ? as_scalar(op, value) : oar__scalar(op->graph, OAR_FLOAT32, 0);
    oar__onnx_out(op, oar__expand(op->graph, value, &shape));
}

static void lower_eye_like(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "input");
    const oar_value *k = oar__scalar(graph, OAR_INT64, oar__number(op, "k", 0));
    const oar_value *is_one =
        oar__compare(graph, OAR_COMPARE_EQUAL, oar__diagonal_numbers(graph, &x->shape), k);

    oar__onnx_exact_result(
        op, 0, oar__cast(graph, is_one, oar__onnx_dtype_attribute(op, "dtype", x->dtype)));
}

/* Unsigned, since the distance between two int64 may not fit one. */
static double count_whole_steps(int64_t start, int64_t limit, int64_t delta)
{
    const uint64_t distance = (uint64_t)OAR_MAX(start, limit) - (uint64_t)OAR_MIN(start, limit);
    const uint64_t stride = delta < 0 ? -(uint64_t)delta : (uint64_t)delta;

    if (!delta)
        return NAN;
    if (!distance || (limit > start) != (delta > 0))
        return 0;

    const uint64_t count = (distance - 1) / stride + 1;
    return (double)count;
}

static int64_t range_length(oar_lowering *op, oar_dtype dtype)
{
    double count;

    if (oar__is_float(dtype)) {
        const double start = oar__number(op, "start", NAN), limit = oar__number(op, "limit", NAN);
        const double distance = dtype == OAR_FLOAT64 ? limit - start : (float)(limit - start);
        count = ceil(distance / oar__number(op, "delta", NAN));
    } else {
        const int64_t start = oar__onnx_required_integer(op, "start");
        const int64_t limit = oar__onnx_required_integer(op, "limit");
        count = count_whole_steps(start, limit, oar__onnx_required_integer(op, "delta"));
    }
    if (!(count <= OAR_MAX_ELEMENTS))
        oar__refuse(op->graph, OAR_BAD_SHAPE, "the range has no end, or too many elements");
    return count > 0 ? (int64_t)count : 0;
}

static void lower_range(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const int64_t count = range_length(op, oar__operand(op, "start")->dtype);
    const oar_value *start = as_scalar(op, oar__onnx_operand(op, "start"));
    const oar_value *delta = as_scalar(op, oar__onnx_operand(op, "delta"));
    const oar_value *steps = oar__cast(graph, oar__iota(graph, count), start->dtype);

    oar__onnx_out(op, oar__binary(graph, OAR_BINARY_ADD,
                                  oar__binary(graph, OAR_BINARY_MUL, steps, delta), start));
}

/* terms[0] - terms[1] cos(t) + terms[2] cos(2 t), over one turn of t. */
static void set_window(oar_lowering *op, const double terms[3])
{
    oar_graph *graph = op->graph;
    const int64_t size =
        oar__in_range(op, "size", oar__onnx_required_integer(op, "size"), 0, INT32_MAX);
    const double step = 2 * M_PI / (double)(size - !oar__flag(op, "periodic", true));
    const oar_value *positions = oar__cast(graph, oar__iota(graph, size), OAR_FLOAT64);
    const oar_value *window = oar__scalar(graph, OAR_FLOAT64, terms[0]);

    for (int32_t i = 1; i <= 2; i++) {
        const oar_value *wave =
            oar__unary(graph, OAR_UNARY_COS, oar__affine(graph, positions, i * step, 0));
        window = oar__binary(graph, OAR_BINARY_ADD, window,
                             oar__affine(graph, wave, i == 1 ? -terms[i] : terms[i], 0));
    }
    oar__onnx_out(op, oar__cast(graph, window,
                                oar__onnx_dtype_attribute(op, "output_datatype", OAR_FLOAT32)));
}

static void lower_blackman(oar_lowering *op)
{
    set_window(op, (double[]){0.42, 0.5, 0.08});
}

static void lower_hann(oar_lowering *op)
{
    set_window(op, (double[]){0.5, 0.5, 0});
}

static void lower_hamming(oar_lowering *op)
{
    const bool is_old = oar__onnx_opset(op) < 29;

    set_window(op, (double[]){oar__number(op, "alpha", is_old ? 25.0 / 46 : 0.54),
                              oar__number(op, "beta", is_old ? 21.0 / 46 : 0.46), 0});
}

const oar_onnx_rule oar__onnx_creation[] = {
    {{"BlackmanWindow", lower_blackman, 0}, "size", "output_datatype periodic"},
    {{"ConstantOfShape", lower_constant_of_shape, 0}, "shape", "value"},
    {{"EyeLike", lower_eye_like, 0}, "input", "dtype k"},
    {{"HammingWindow", lower_hamming, 0}, "size", "alpha beta output_datatype periodic"},
    {{"HannWindow", lower_hann, 0}, "size", "output_datatype periodic"},
    {{"Range", lower_range, 0}, "start limit delta", "stash_type"},
    {.rule = {0}},
};

#include "import/onnx/rules.h"

#include "base/elements.h"
#include "base/memory.h"
#include "graph/build.h"

#include <string.h>

const oar_onnx_rule *oar__onnx_rule(const char *type)
{
    static const oar_onnx_rule *const topics[] = {
        oar__onnx_activations,   oar__onnx_arithmetic, oar__onnx_creation,  oar__onnx_indexing,
        oar__onnx_reductions,    oar__onnx_shapes,     oar__onnx_slicing,   oar__onnx_unique,
        oar__onnx_convolution,   oar__onnx_pooling,    oar__onnx_pixels,    oar__onnx_products,
        oar__onnx_normalization, oar__onnx_resizing,   oar__onnx_recurrent, oar__onnx_attention,
        oar__onnx_quantization,  oar__onnx_detection,  oar__onnx_losses,
    };

    for (size_t i = 0; i < OAR_LENGTH(topics); i++)
        for (const oar_onnx_rule *row = topics[i]; row->rule.type; row++)
            if (strcmp(row->rule.type, type) == 0)
                return row;
    return NULL;
}

/* ---- Operands and results ---- */

const oar_value *oar__onnx_widen(oar_lowering *op, const oar_value *value)
{
    return value && oar__is_half(value->dtype) ? oar__cast(op->graph, value, OAR_FLOAT32) : value;
}

const oar_value *oar__onnx_operand(oar_lowering *op, const char *name)
{
    return oar__onnx_widen(op, oar__operand(op, name));
}

const oar_value *oar__onnx_optional(oar_lowering *op, const char *name)
{
    return oar__onnx_widen(op, oar__optional_operand(op, name));
}

static oar_dtype first_float_dtype(oar_lowering *op)
{
    for (size_t i = 0; i < op->source->input_count; i++) {
        const oar_slot *slot = &op->source->inputs[i];
        const oar_value *operand =
            slot->count && slot->variables[0] ? oar__current_value(op, slot->variables[0]) : NULL;
        if (operand && oar__is_float(operand->dtype))
            return operand->dtype;
    }
    return OAR_NO_DTYPE;
}

void oar__onnx_exact_result(oar_lowering *op, size_t position, const oar_value *value)
{
    oar__set_result(op, OAR_ONNX_RESULTS, position, value);
}

void oar__onnx_result(oar_lowering *op, size_t position, const oar_value *value)
{
    if (!oar__onnx_wants_result(op, position))
        return;

    const oar_dtype narrow = first_float_dtype(op);
    if (value->dtype == OAR_FLOAT32 && oar__is_half(narrow))
        value = oar__cast(op->graph, value, narrow);
    oar__onnx_exact_result(op, position, value);
}

void oar__onnx_out(oar_lowering *op, const oar_value *value)
{
    oar__onnx_result(op, 0, value);
}

bool oar__onnx_wants_result(const oar_lowering *op, size_t position)
{
    const oar_slot *results = op->source->outputs;
    return position < results->count && results->variables[position];
}

/* ---- Attributes ---- */

oar_integer_list oar__onnx_required_list(oar_lowering *op, const char *name)
{
    if (!oar__is_given(op, name))
        oar__refuse(op->graph, OAR_BAD_MODEL, "'%s' is missing", name);
    return oar__integer_list(op, name);
}

int64_t oar__onnx_required_integer(oar_lowering *op, const char *name)
{
    const oar_integer_list list = oar__integer_list(op, name);

    oar__require_count(op, name, list.count, 1);
    return list.items[0];
}

uint32_t oar__onnx_axes(oar_lowering *op, size_t count, int32_t rank, int32_t axes[OAR_MAX_RANK])
{
    const oar_integer_list listed = oar__integer_list(op, "axes");
    uint32_t seen = 0;

    if (listed.count)
        oar__require_count(op, "axes", listed.count, count);
    for (size_t i = 0; i < count; i++) {
        const int32_t axis =
            oar__axis(op->graph, listed.count ? listed.items[i] : (int64_t)i, rank);
        if (seen >> axis & 1)
            oar__refuse(op->graph, OAR_BAD_MODEL, "'axes' names axis %d twice", axis);
        seen |= 1U << axis;
        axes[i] = axis;
    }
    return seen;
}

/* By ONNX's numbers. */
static const struct {
    const char *name;
    oar_dtype dtype;
} element_types[] = {
    {"undefined", 0},
    {"float32", OAR_FLOAT32},
    {"uint8", OAR_UINT8},
    {"int8", OAR_INT8},
    {"uint16", 0},
    {"int16", 0},
    {"int32", OAR_INT32},
    {"int64", OAR_INT64},
    {"string", 0},
    {"bool", OAR_BOOL},
    {"float16", OAR_FLOAT16},
    {"float64", OAR_FLOAT64},
    {"uint32", 0},
    {"uint64", 0},
    {"complex64", 0},
    {"complex128", 0},
    {"bfloat16", OAR_BFLOAT16},
    {"float8e4m3fn", 0},
    {"float8e4m3fnuz", 0},
    {"float8e5m2", 0},
    {"float8e5m2fnuz", 0},
    {"uint4", 0},
    {"int4", 0},
    {"float4e2m1", 0},
    {"float8e8m0", 0},
    {"uint2", 0},
    {"int2", 0},
    {"float6e2m3", 0},
    {"float6e3m2", 0},
};

oar_dtype oar__onnx_dtype(int64_t element_type)
{
    return (uint64_t)element_type < OAR_LENGTH(element_types) ? element_types[element_type].dtype
                                                              : OAR_NO_DTYPE;
}

const char *oar__onnx_type_name(int64_t element_type)
{
    return (uint64_t)element_type < OAR_LENGTH(element_types) ? element_types[element_type].name
                                                              : "unknown";
}

oar_dtype oar__onnx_dtype_attribute(oar_lowering *op, const char *name, oar_dtype fallback)
{
    const int64_t element_type = oar__integer(op, name, 0);
    const oar_dtype dtype = element_type ? oar__onnx_dtype(element_type) : fallback;

    if (dtype == OAR_NO_DTYPE)
        oar__refuse(op->graph, OAR_UNSUPPORTED, "'%s' names the type %s, which is not supported",
                    name, oar__onnx_type_name(element_type));
    return dtype;
}

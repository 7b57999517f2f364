#include "import/paddle/rules.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "import/paddle/messages.h"

#include <inttypes.h>
#include <string.h>

const oar_rule *oar__paddle_rule(const char *type)
{
    static const oar_rule *const topics[] = {
        oar__paddle_windows,       oar__paddle_arithmetic, oar__paddle_activations,
        oar__paddle_shapes,        oar__paddle_slicing,    oar__paddle_reductions,
        oar__paddle_resizing,      oar__paddle_creation,   oar__paddle_recurrent,
        oar__paddle_sequence_ops,  oar__paddle_boxes,      oar__paddle_suppression,
        oar__paddle_quantization,  oar__paddle_spans,      oar__paddle_pixels,
        oar__paddle_normalization, oar__paddle_logic,      oar__paddle_indexing,
        oar__paddle_losses,        oar__paddle_optimizers, oar__paddle_activation_gradients,
        oar__paddle_yolo,
    };

    for (size_t i = 0; i < OAR_LENGTH(topics); i++)
        for (const oar_rule *rule = topics[i]; rule->type; rule++)
            if (strcmp(rule->type, type) == 0)
                return rule;
    return NULL;
}

const oar_value *oar__paddle_operand_of_rank(oar_lowering *op, const char *slot, int32_t rank)
{
    const oar_value *value = oar__operand(op, slot);

    if (value->shape.rank != rank)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "'%s' is %s, but must have rank %d", value->name,
                    OAR_SHAPE_TEXT(&value->shape), rank);
    return value;
}

const oar_value *oar__paddle_one_number(oar_lowering *op, const char *slot, oar_dtype dtype)
{
    const oar_value *number = oar__reshape(op->graph, oar__operand(op, slot), &(oar_shape){0});
    return oar__cast(op->graph, number, dtype);
}

void oar__paddle_out(oar_lowering *op, const oar_value *value)
{
    const oar_shape one = {1, {1}}, declared = oar__declared_result(op->source).shape;

    if (value->shape.rank == 0 && oar_shape_equal(&declared, &one))
        value = oar__reshape(op->graph, value, &one);
    oar__set_result(op, "Out", 0, value);
}

const oar_value *oar__paddle_gradient(oar_lowering *op)
{
    oar__pass_over(op, "X");
    oar__pass_over(op, "Y");
    oar__pass_over(op, "Out");
    return oar__operand(op, "Out@GRAD");
}

int32_t oar__paddle_channel_axis(oar_lowering *op, const char *name)
{
    static const oar_choice layouts[] = {
        {"NCHW", 1},  {"AnyLayout", 1}, {"NC", 1},   {"NCL", 1},    {"NCW", 1}, {"NCDHW", 1},
        {"NHWC", -1}, {"NLC", -1},      {"NWC", -1}, {"NDHWC", -1}, {0},
    };
    return oar__choose(op, name, layouts);
}

oar_dtype oar__paddle_dtype_attribute(oar_lowering *op, const char *name, oar_dtype fallback)
{
    const int64_t element_type = oar__integer(op, name, -1);
    const oar_dtype dtype = element_type == -1 ? fallback : oar__paddle_dtype(element_type);

    if (dtype == OAR_NO_DTYPE)
        oar__refuse(op->graph, OAR_UNSUPPORTED,
                    "'%s' names element type %" PRId64 ", which is not supported", name,
                    element_type);
    return dtype;
}

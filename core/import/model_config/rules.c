#include "import/model_config/rules.h"

#include "base/shape.h"
#include "import/compose.h"

#include <inttypes.h>
#include <string.h>

const oar_rule *oar__config_rule(const oar_rule *table, const char *type)
{
    while (table->type && strcmp(table->type, type) != 0)
        table++;
    return table->type ? table : NULL;
}

double oar__config_real(const ProtobufCMessage *message, uint32_t field, double fallback)
{
    double number = fallback;
    float narrow;

    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *found = &message->unknown_fields[i];

        if (found->tag == field && found->wire_type == PROTOBUF_C_WIRE_TYPE_64BIT)
            memcpy(&number, found->data, sizeof number);
        if (found->tag == field && found->wire_type == PROTOBUF_C_WIRE_TYPE_32BIT) {
            memcpy(&narrow, found->data, sizeof narrow);
            number = narrow;
        }
    }
    return number;
}

double oar__config_drop_rate(const Oar__Config__Layer *layer)
{
    enum { DROP_RATE = 10 };
    return oar__config_real(&layer->base, DROP_RATE, 0);
}

void oar__config_out(oar_lowering *op, const oar_value *value)
{
    oar__set_result(op, "Out", 0, value);
}

int64_t oar__config_width(const oar_value *x)
{
    return oar_shape_product(&x->shape, 1, x->shape.rank);
}

const oar_value *const *oar__config_operands(oar_lowering *op, size_t *count)
{
    const oar_value *const *operands = oar__operand_list(op, "X", count);

    if (!*count)
        oar__refuse(op->graph, OAR_BAD_MODEL, "it has no input");
    for (size_t i = 1; i < *count; i++)
        if (operands[i]->shape.dims[0] != operands[0]->shape.dims[0])
            oar__refuse(op->graph, OAR_BAD_SHAPE,
                        "its inputs have %" PRId64 " and %" PRId64 " rows",
                        operands[0]->shape.dims[0], operands[i]->shape.dims[0]);
    return operands;
}

const oar_value *oar__config_shaped(oar_graph *graph, const oar_value *weight, oar_shape shape)
{
    oar__require(graph, oar__check_shape(&shape));
    if (oar_shape_count(&weight->shape) != oar_shape_count(&shape))
        oar__refuse(graph, OAR_BAD_SHAPE,
                    "the parameter '%s' has %" PRId64 " numbers, but this input needs %s",
                    weight->name, oar_shape_count(&weight->shape), OAR_SHAPE_TEXT(&shape));
    return oar__reshape(graph, weight, &shape);
}

const oar_value *oar__config_weight(oar_lowering *op, size_t position, oar_shape shape)
{
    const oar_slot *weights = &op->source->inputs[1];

    oar__pass_over(op, "weight");
    if (position >= weights->count || !weights->variables[position])
        oar__refuse(op->graph, OAR_BAD_MODEL, "its input %zu has no parameter", position);
    return oar__config_shaped(op->graph, oar__current_value(op, weights->variables[position]),
                              shape);
}

const oar_value *oar__config_offsets(oar_lowering *op, bool are_innermost)
{
    const oar_sequences sequences = oar__operand_sequences(op, "X");

    if (!sequences.level_count)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "its input must be divided into sequences");

    const oar_value *offsets = sequences.levels[sequences.level_count - 1];
    for (size_t level = sequences.level_count - 1; !are_innermost && level-- > 0;)
        offsets = oar__take(op->graph, offsets, sequences.levels[level], 0);
    return offsets;
}

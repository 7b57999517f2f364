/* ONNX's recurrent layers. A rule's variant is the kind of recurrence. */
#include "import/onnx/rules.h"

#include "base/locale.h"
#include "base/memory.h"
#include "base/shape.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/recurrence.h"

#include <inttypes.h>
#include <strings.h>

enum { FORWARD, REVERSE, BOTH_WAYS };

static const struct {
    const char *stored_gates, *gates;
    size_t function_count;
} kinds[] = {
    [OAR_RECURRENT_PLAIN] = {"h", "h", 1},
    [OAR_RECURRENT_GRU] = {"zrn", "rzn", 2},
    [OAR_RECURRENT_LSTM] = {"iofg", "ifgo", 3},
};

/* ---- Activations ---- */

/* Each function takes from the lists only the constants that it has. */
typedef struct function_reader {
    oar_text_list names;
    oar_number_list alphas, betas;
} function_reader;

static float next_constant(oar_number_list *list, float fallback)
{
    if (!list->count)
        return fallback;
    list->count--;
    return (float)*list->items++;
}

static oar_unary_attrs next_function(oar_lowering *op, function_reader *reader, const char *name)
{
    static const struct {
        const char *name;
        int constant_count;
        oar_unary_attrs unary;
    } functions[] = {
        {"Affine", 2, {OAR_UNARY_LINEAR, 1, 0}},
        {"Elu", 1, {OAR_UNARY_ELU, 1, 0}},
        {"HardSigmoid", 2, {OAR_UNARY_HARD_SIGMOID, 0.2F, 0.5F}},
        {"LeakyRelu", 1, {OAR_UNARY_LEAKY_RELU, 0.01F, 0}},
        {"Relu", 0, {OAR_UNARY_RELU, 0, 0}},
        {"Sigmoid", 0, {OAR_UNARY_SIGMOID, 0, 0}},
        {"Softplus", 0, {OAR_UNARY_SOFTPLUS, 0, 0}},
        {"Tanh", 0, {OAR_UNARY_TANH, 0, 0}},
    };

    if (reader->names.count)
        name = *reader->names.items++;
    for (size_t i = 0; i < OAR_LENGTH(functions); i++) {
        oar_unary_attrs unary = functions[i].unary;
        if (strcasecmp_l(functions[i].name, name, oar__c_locale()) != 0)
            continue;
        if (functions[i].constant_count > 0)
            unary.alpha = next_constant(&reader->alphas, unary.alpha);
        if (functions[i].constant_count > 1)
            unary.beta = next_constant(&reader->betas, unary.beta);
        return unary;
    }
    oar__refuse(op->graph, OAR_UNSUPPORTED, "the activation \"%s\" is not supported", name);
}

/* A plain layer may name two functions even for one direction, as its default does. */
static function_reader start_functions(oar_lowering *op, int64_t directions)
{
    const function_reader reader = {oar__text_list(op, "activations"),
                                    oar__number_list(op, "activation_alpha"),
                                    oar__number_list(op, "activation_beta")};

    if (reader.names.count && (op->variant != OAR_RECURRENT_PLAIN || reader.names.count != 2))
        oar__require_count(op, "activations", reader.names.count,
                           (size_t)directions * kinds[op->variant].function_count);
    return reader;
}

static oar_recurrent_attrs read_attributes(oar_lowering *op, function_reader *reader)
{
    oar_recurrent_attrs attrs = {.kind = op->variant,
                                 .resets_product = oar__flag(op, "linear_before_reset", false),
                                 .clip = (float)oar__number(op, "clip", 0)};

    if (op->variant != OAR_RECURRENT_PLAIN)
        attrs.gate = next_function(op, reader, "Sigmoid");
    attrs.candidate = next_function(op, reader, "Tanh");
    if (op->variant == OAR_RECURRENT_LSTM)
        attrs.state = next_function(op, reader, "Tanh");
    return attrs;
}

/* ---- One direction ---- */

typedef struct direction {
    oar_lowering *op;
    int64_t index, count;
} direction;

/* This direction's part of an operand that has one along `axis`; NULL if it is absent. */
static const oar_value *part_of(const direction *way, const char *name, int32_t rank, int32_t axis)
{
    oar_graph *graph = way->op->graph;
    const oar_value *all = oar__onnx_optional(way->op, name);

    if (!all)
        return NULL;
    if (all->shape.rank != rank || all->shape.dims[axis] != way->count)
        oar__refuse(graph, OAR_BAD_SHAPE,
                    "'%s' is %s, but needs rank %d and %" PRId64 " direction(s)", name,
                    OAR_SHAPE_TEXT(&all->shape), rank, way->count);
    return oar__drop_axes(graph, oar__narrow(graph, all, axis, way->index, 1), 1U << axis);
}

static const oar_value *in_gate_order(oar_lowering *op, const oar_value *values)
{
    return oar__reorder_gates(op->graph, values, 0, kinds[op->variant].stored_gates,
                              kinds[op->variant].gates);
}

static oar_recurrent_layer read_layer(const direction *way, bool is_batch_first)
{
    oar_lowering *op = way->op;
    oar_recurrent_layer layer = {.lengths = oar__optional_operand(op, "sequence_lens")};
    const oar_value *biases = part_of(way, "B", 2, 0);

    layer.input_weight = in_gate_order(op, part_of(way, "W", 3, 0));
    layer.weight = in_gate_order(op, part_of(way, "R", 3, 0));
    if (!layer.input_weight || !layer.weight)
        oar__refuse(op->graph, OAR_BAD_MODEL, "the operand 'W' or 'R' is missing");
    if (biases) {
        const int64_t width = layer.weight->shape.dims[0];
        oar__require_operand(op->graph, "bias", biases, biases->dtype, (oar_shape){1, {2 * width}});
        layer.input_bias = in_gate_order(op, oar__narrow(op->graph, biases, 0, 0, width));
        layer.bias = in_gate_order(op, oar__narrow(op->graph, biases, 0, width, width));
    }
    layer.first_h = part_of(way, "initial_h", 3, is_batch_first);
    layer.first_c = part_of(way, "initial_c", 3, is_batch_first);
    layer.peepholes = oar__reorder_gates(op->graph, part_of(way, "P", 2, 0), 0, "iof", "ifo");
    return layer;
}

/* ---- The layer ---- */

static const oar_value *stack(oar_graph *graph, const oar_value *parts[2], int64_t count,
                              int32_t axis)
{
    for (int64_t i = 0; i < count; i++)
        parts[i] = oar__insert_axis(graph, parts[i], axis);
    return oar__concat(graph, parts, (size_t)count, axis);
}

/* A sequence of no steps ends in zeros, whatever it started with, as in ONNX Runtime. */
static const oar_value *last_state(oar_graph *graph, const oar_recurrent_layer *layer,
                                   const oar_value *first, const oar_value *last)
{
    if (!layer->lengths || !first)
        return last;

    const oar_value *has_steps = oar__cast(graph, layer->lengths, OAR_BOOL);
    return oar__select(graph, oar__per_channel(graph, has_steps, last, 0), last,
                       oar__scalar(graph, last->dtype, 0));
}

static void lower_recurrent(oar_lowering *op)
{
    static const oar_choice senses[] = {
        {"forward", FORWARD}, {"reverse", REVERSE}, {"bidirectional", BOTH_WAYS}, {0}};
    oar_graph *graph = op->graph;
    const int32_t sense = oar__choose(op, "direction", senses);
    const int64_t count = sense == BOTH_WAYS ? 2 : 1;
    const bool is_batch_first = oar__flag(op, "layout", false);
    const oar_value *x = oar__move_axis(graph, oar__onnx_operand(op, "X"), is_batch_first, 0);
    function_reader functions = start_functions(op, count);
    const oar_value *all_h[2], *last_h[2], *last_c[2];

    oar__require_off(op, "input_forget");
    for (int64_t i = 0; i < count; i++) {
        oar_recurrent_layer layer = read_layer(&(direction){op, i, count}, is_batch_first);
        layer.attrs = read_attributes(op, &functions);
        layer.attrs.is_reversed = sense == REVERSE || i == 1;

        const oar_states states = oar__run_layer(graph, x, &layer);
        all_h[i] = states.h;
        last_h[i] = last_state(graph, &layer, layer.first_h, states.last_h);
        last_c[i] = last_state(graph, &layer, layer.first_c, states.last_c);
    }

    oar__onnx_out(op,
                  oar__move_axis(graph, stack(graph, all_h, count, 1), 2, is_batch_first ? 0 : 2));
    oar__onnx_result(op, 1, stack(graph, last_h, count, is_batch_first));
    if (op->variant == OAR_RECURRENT_LSTM)
        oar__onnx_result(op, 2, stack(graph, last_c, count, is_batch_first));
}

#define OPERANDS "X W R B sequence_lens initial_h"
#define ATTRIBUTES "activation_alpha activation_beta activations clip direction hidden_size layout"

const oar_onnx_rule oar__onnx_recurrent[] = {
    {{"GRU", lower_recurrent, OAR_RECURRENT_GRU}, OPERANDS, ATTRIBUTES " linear_before_reset"},
    {{"LSTM", lower_recurrent, OAR_RECURRENT_LSTM},
     OPERANDS " initial_c P",
     ATTRIBUTES " input_forget"},
    {{"RNN", lower_recurrent, OAR_RECURRENT_PLAIN}, OPERANDS, ATTRIBUTES},
    {.rule = {0}},
};

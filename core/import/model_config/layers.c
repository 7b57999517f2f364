/* The function of each type of layer, with its bias. */
#include "import/model_config/rules.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/normalizing.h"
#include "import/offsets.h"
#include "import/recurrence.h"
#include "import/sequencing.h"

#include <inttypes.h>
#include <string.h>

static const Oar__Config__Layer *layer_of(const oar_lowering *op)
{
    return oar__config_step(op)->layer;
}

/* x with `channels` along axis 1. */
static const oar_value *by_channel(oar_graph *graph, const oar_value *x, int64_t channels)
{
    const int64_t width = oar__config_width(x);

    if (!channels || width % channels)
        oar__refuse(graph, OAR_BAD_SHAPE, "%s does not have %" PRId64 " channels",
                    OAR_SHAPE_TEXT(&x->shape), channels);
    if (x->shape.rank > 1 && x->shape.dims[1] == channels)
        return x;
    return oar__reshape(graph, x, &(oar_shape){3, {x->shape.dims[0], channels, width / channels}});
}

/* A bias has a number for each column or, if it is shared, for each channel. */
static const oar_value *add_bias(oar_lowering *op, const oar_value *x)
{
    oar_graph *graph = op->graph;
    const oar_value *bias = oar__optional_operand(op, "bias");
    oar_shape row = x->shape;

    if (!bias)
        return x;
    row.dims[0] = 1;
    if (!layer_of(op)->shared_biases)
        return oar__binary(graph, OAR_BINARY_ADD, x, oar__config_shaped(graph, bias, row));

    const oar_value *split = by_channel(graph, x, oar_shape_count(&bias->shape));
    bias = oar__per_channel(graph, oar__as_vector(graph, bias), split, 1);
    return oar__reshape(graph, oar__binary(graph, OAR_BINARY_ADD, split, bias), &x->shape);
}

/* ---- Sums and joins ---- */

/* In the shape of a. */
static const oar_value *add(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    if (oar__config_width(a) != oar__config_width(b))
        oar__refuse(graph, OAR_BAD_SHAPE, "%s and %s cannot be added", OAR_SHAPE_TEXT(&a->shape),
                    OAR_SHAPE_TEXT(&b->shape));
    return oar__binary(graph, OAR_BINARY_ADD, a, oar__reshape(graph, b, &a->shape));
}

static void lower_fc(oar_lowering *op)
{
    size_t count;

    oar__config_operands(op, &count);

    const oar_value *sum = oar__config_product(op, 0, (int64_t)layer_of(op)->size);
    for (size_t i = 1; i < count; i++)
        sum = add(op->graph, sum, oar__config_product(op, i, (int64_t)layer_of(op)->size));
    oar__config_out(op, add_bias(op, sum));
}

static void lower_sum(oar_lowering *op)
{
    size_t count;
    const oar_value *const *terms = oar__config_operands(op, &count), *sum = terms[0];

    for (size_t i = 1; i < count; i++)
        sum = add(op->graph, sum, terms[i]);
    oar__require_float(op->graph, sum);
    oar__config_out(op, add_bias(op, sum));
}

static bool share_a_frame(const oar_value *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (parts[i]->shape.rank != 4 || parts[i]->shape.dims[2] != parts[0]->shape.dims[2] ||
            parts[i]->shape.dims[3] != parts[0]->shape.dims[3])
            return false;
    return true;
}

static void lower_concat(oar_lowering *op)
{
    size_t count;
    const oar_value *const *given = oar__config_operands(op, &count);
    const oar_value **parts = OAR_ARRAY(op->graph, const oar_value *, count);
    const bool are_images = share_a_frame(given, count);

    for (size_t i = 0; i < count; i++)
        parts[i] = are_images ? given[i] : oar__as_matrix(op->graph, given[i], 1);
    oar__config_out(op, add_bias(op, oar__concat(op->graph, parts, count, 1)));
}

/* ---- Images ---- */

static const oar_value *convolve_input(oar_lowering *op, size_t position)
{
    const Oar__Config__Layer *layer = layer_of(op);
    const Oar__Config__Input *input = layer->inputs[position];

    return oar__config_convolve(op, position, input->conv, input->n_conv, layer->num_filters);
}

static void lower_conv(oar_lowering *op)
{
    size_t count;

    oar__config_operands(op, &count);

    const oar_value *sum = convolve_input(op, 0);
    for (size_t i = 1; i < count; i++)
        sum = add(op->graph, sum, convolve_input(op, i));
    oar__config_out(op, add_bias(op, sum));
}

static void lower_pool(oar_lowering *op)
{
    oar__operand(op, "X");

    const Oar__Config__Input *input = layer_of(op)->inputs[0];
    oar__config_out(op, add_bias(op, oar__config_pool(op, input->pool, input->n_pool)));
}

/* The layer names its input three times, for the scale, the mean and the variance. */
static void lower_batch_norm(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const Oar__Config__Layer *layer = layer_of(op);
    size_t count;
    const oar_value *x = oar__config_operands(op, &count)[0];

    oar__require_count(op, "inputs", count, 3);
    oar__require_count(op, "image_conf", layer->inputs[0]->n_image, 1);

    const oar_shape vector = {1, {layer->inputs[0]->image[0]->channels}};
    const oar_value *split = by_channel(graph, x, vector.dims[0]);
    const oar_value *shift = oar__optional_operand(op, "bias");
    const oar_batch_norm norm = {
        .scale = oar__config_weight(op, 0, vector),
        .bias = shift ? oar__config_shaped(graph, shift, vector)
                      : oar__filled(graph, OAR_FLOAT32, &vector, 0),
        .mean = oar__config_weight(op, 1, vector),
        .variance = oar__unary(graph, OAR_UNARY_RELU, oar__config_weight(op, 2, vector)),
        .epsilon = layer->epsilon,
        .channel_axis = 1,
    };
    const oar_value *y = op->is_training || !layer->use_global_stats
                             ? oar__normalize_batch(graph, split, &norm).y
                             : oar__batch_norm(graph, split, &norm);

    oar__config_out(op, oar__reshape(graph, y, &x->shape));
}

const oar_rule oar__config_layers[] = {
    {"addto", lower_sum, 0},
    {"batch_norm", lower_batch_norm, 0},
    {"concat", lower_concat, 0},
    {"concat2", lower_concat, 0},
    {"cudnn_batch_norm", lower_batch_norm, 0},
    {"cudnn_conv", lower_conv, 0},
    {"exconv", lower_conv, 0},
    {"fc", lower_fc, 0},
    {"mixed", lower_sum, 0},
    {"pool", lower_pool, 0},
    {0},
};

/* ---- Sequences ---- */

static int32_t pooling_type(oar_lowering *op)
{
    static const oar_choice strategies[] = {
        {"average", OAR_POOLED_AVERAGE},
        {"sum", OAR_POOLED_SUM},
        {"squarerootn", OAR_POOLED_SQRT},
    };
    const Oar__Config__Layer *layer = layer_of(op);

    if (op->variant != OAR_POOLED_AVERAGE)
        return op->variant == OAR_POOLED_LAST && layer->select_first ? OAR_POOLED_FIRST
                                                                     : op->variant;
    for (size_t i = 0; i < OAR_LENGTH(strategies); i++)
        if (strcmp(strategies[i].word, layer->average_strategy) == 0)
            return strategies[i].meaning;
    oar__refuse(op->graph, OAR_UNSUPPORTED, "'average_strategy' is \"%s\", which is not supported",
                layer->average_strategy);
}

/* "non-seq" pools whole sequences. "seq" pools sub-sequences, and leaves sequences of those. */
static void lower_pooling(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const char *target = layer_of(op)->trans_type;
    const bool keeps_sequences = strcmp(target, "seq") == 0;
    const oar_value *x = oar__as_matrix(graph, oar__operand(op, "X"), 1);
    const oar_value *offsets = oar__config_offsets(op, keeps_sequences);
    oar_sequences left = oar__operand_sequences(op, "X");

    if (!keeps_sequences && strcmp(target, "non-seq") != 0)
        oar__refuse(graph, OAR_UNSUPPORTED, "'trans_type' is \"%s\", which is not supported",
                    target);
    if (keeps_sequences && left.level_count < 2)
        oar__refuse(graph, OAR_BAD_SHAPE, "its input must be divided into sub-sequences");
    left.level_count = keeps_sequences ? left.level_count - 1 : 0;

    oar__require_float(graph, x);
    oar__set_sequence_result(
        op, "Out", add_bias(op, oar__pool_sequences(graph, pooling_type(op), x, offsets, 0)), left);
}

/* The reader has refused any that the table lacks. */
static oar_unary_attrs cell_activation(const char *name)
{
    return (oar_unary_attrs){.kind = oar__config_rule(oar__config_cell_activations, name)->variant};
}

static const oar_value *in_gate_order(oar_graph *graph, const oar_value *values, int64_t axis)
{
    return oar__reorder_gates(graph, values, axis, "gifo", "ifgo");
}

/* The bias holds the four gates', and then the three peepholes. */
static void lower_lstm(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const Oar__Config__Layer *layer = layer_of(op);
    const int64_t size = (int64_t)layer->size;
    const oar_value *x = oar__as_matrix(graph, oar__operand(op, "X"), 1);
    const oar_value *offsets = oar__config_offsets(op, false);
    const oar_value *weight = oar__config_weight(op, 0, (oar_shape){2, {size, 4 * size}});
    const oar_value *bias = oar__optional_operand(op, "bias");
    const oar_recurrent_attrs attrs = {
        .kind = OAR_RECURRENT_LSTM,
        .row_step = 1,
        .is_reversed = layer->reversed != 0,
        .gate = cell_activation(layer->gate_activation),
        .candidate = cell_activation(layer->activation),
        .state = cell_activation(layer->state_activation),
    };

    oar__require_operand(graph, "input", x, OAR_FLOAT32, (oar_shape){2, {-1, 4 * size}});

    const oar_value *operands[OAR_RECURRENT_OPERANDS] = {
        [OAR_RECURRENT_X] = in_gate_order(graph, x, 1),
        [OAR_RECURRENT_WEIGHT] = in_gate_order(graph, oar__move_axis(graph, weight, 0, 1), 0),
        [OAR_RECURRENT_STARTS] = oar__sequence_starts(graph, offsets),
        [OAR_RECURRENT_LENGTHS] = oar__sequence_lengths(graph, offsets),
    };
    if (bias) {
        bias = oar__config_shaped(graph, bias, (oar_shape){1, {7 * size}});
        operands[OAR_RECURRENT_BIAS] =
            in_gate_order(graph, oar__narrow(graph, bias, 0, 0, 4 * size), 0);
        operands[OAR_RECURRENT_PEEPHOLES] = oar__narrow(graph, bias, 0, 4 * size, 3 * size);
    }
    oar__config_out(op, oar__recurrent(graph, operands, &attrs).h);
}

const oar_rule oar__config_sequence_layers[] = {
    {"average", lower_pooling, OAR_POOLED_AVERAGE},
    {"lstmemory", lower_lstm, 0},
    {"max", lower_pooling, OAR_POOLED_MAX},
    {"seqlastins", lower_pooling, OAR_POOLED_LAST},
    {0},
};

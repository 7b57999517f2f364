/* Paddle's recurrent layers. */
#include "import/paddle/rules.h"

#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/offsets.h"
#include "import/paddle/lod.h"
#include "import/recurrence.h"

/* ---- rnn: layers on a padded batch ---- */

enum { MODE_LSTM, MODE_GRU, MODE_TANH, MODE_RELU };

/* A cell is one direction of one layer. */
typedef struct cell_stack {
    oar_recurrent_attrs attrs;
    int64_t directions, cell_count;
    const oar_value *const *weights; /* two matrices for each cell, and then two biases for each */
    const oar_value *first_h, *first_c, *lengths;
    const oar_value **last_h, **last_c; /* [1, N, H] for each cell */
} cell_stack;

static oar_recurrent_attrs read_mode(oar_lowering *op)
{
    static const oar_choice modes[] = {
        {"LSTM", MODE_LSTM},
        {"GRU", MODE_GRU},
        {"RNN_TANH", MODE_TANH},
        {"RNN_RELU", MODE_RELU},
        {0},
    };
    const int32_t mode = oar__choose(op, "mode", modes);

    return (oar_recurrent_attrs){
        .kind = mode == MODE_LSTM  ? OAR_RECURRENT_LSTM
                : mode == MODE_GRU ? OAR_RECURRENT_GRU
                                   : OAR_RECURRENT_PLAIN,
        .resets_product = mode == MODE_GRU,
        .gate.kind = OAR_UNARY_SIGMOID,
        .candidate.kind = mode == MODE_RELU ? OAR_UNARY_RELU : OAR_UNARY_TANH,
        .state.kind = OAR_UNARY_TANH,
    };
}

static cell_stack read_stack(oar_lowering *op)
{
    const int64_t layers =
        oar__in_range(op, "num_layers", oar__integer(op, "num_layers", 1), 1, INT32_MAX);
    cell_stack stack = {.attrs = read_mode(op)};
    const bool has_c = stack.attrs.kind == OAR_RECURRENT_LSTM;
    size_t count;

    stack.directions = oar__flag(op, "is_bidirec", false) ? 2 : 1;
    stack.cell_count = layers * stack.directions;
    stack.lengths = oar__optional_operand(op, "SequenceLength");
    stack.weights = oar__operand_list(op, "WeightList", &count);
    oar__require_count(op, "WeightList", count, 4 * (size_t)stack.cell_count);

    const oar_value *const *states = oar__operand_list(op, "PreState", &count);
    oar__require_count(op, "PreState", count, has_c ? 2 : 1);
    for (size_t i = 0; i < count; i++)
        oar__require_operand(op->graph, "first state", states[i], states[i]->dtype,
                             (oar_shape){3, {stack.cell_count, -1, -1}});
    stack.first_h = states[0];
    stack.first_c = has_c ? states[1] : NULL;
    stack.last_h = OAR_ARRAY(op->graph, const oar_value *, stack.cell_count);
    stack.last_c = OAR_ARRAY(op->graph, const oar_value *, stack.cell_count);
    return stack;
}

static const oar_value *state_of(oar_graph *graph, const oar_value *states, int64_t cell)
{
    return states ? oar__drop_axes(graph, oar__narrow(graph, states, 0, cell, 1), 1) : NULL;
}

static const oar_value *run_cell(oar_graph *graph, cell_stack *stack, int64_t cell,
                                 const oar_value *x)
{
    const oar_value *const *matrices = stack->weights + 2 * cell;
    const oar_value *const *biases = matrices + 2 * stack->cell_count;
    oar_recurrent_layer layer = {
        .attrs = stack->attrs,
        .input_weight = matrices[0],
        .input_bias = biases[0],
        .weight = matrices[1],
        .bias = biases[1],
        .lengths = stack->lengths,
    };

    layer.attrs.is_reversed = cell % stack->directions == 1;
    layer.first_h = state_of(graph, stack->first_h, cell);
    layer.first_c = state_of(graph, stack->first_c, cell);

    const oar_states states = oar__run_layer(graph, x, &layer);
    stack->last_h[cell] = oar__insert_axis(graph, states.last_h, 0);
    if (states.last_c)
        stack->last_c[cell] = oar__insert_axis(graph, states.last_c, 0);
    return states.h;
}

/* Dropout between the layers does nothing at inference. */
static void lower_rnn(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "Input");
    cell_stack stack = read_stack(op);

    oar__pass_over(op, "DropoutState");
    for (int64_t cell = 0; cell < stack.cell_count; cell += stack.directions) {
        const oar_value *sides[2];
        for (int64_t direction = 0; direction < stack.directions; direction++)
            sides[direction] = run_cell(graph, &stack, cell + direction, x);
        x = oar__concat(graph, sides, (size_t)stack.directions, 2);
    }

    oar__paddle_out(op, x);
    oar__set_result(op, "State", 0, oar__concat(graph, stack.last_h, (size_t)stack.cell_count, 0));
    if (stack.first_c)
        oar__set_result(op, "State", 1,
                        oar__concat(graph, stack.last_c, (size_t)stack.cell_count, 0));
}

/* ---- lstm and gru: one cell, on sequences whose rows are already projected ---- */

static oar_unary_attrs read_activation(oar_lowering *op, const char *name, int32_t fallback)
{
    static const oar_choice functions[] = {
        {"sigmoid", OAR_UNARY_SIGMOID},
        {"tanh", OAR_UNARY_TANH},
        {"relu", OAR_UNARY_RELU},
        {"identity", OAR_UNARY_IDENTITY},
        {0},
    };
    return (oar_unary_attrs){.kind = oar__is_given(op, name) ? oar__choose(op, name, functions)
                                                             : fallback};
}

/* [H, gates * H]: the transpose of the op set's. */
static const oar_value *read_weight(oar_lowering *op, int64_t gates)
{
    const oar_value *weight = oar__operand(op, "Weight");
    const int64_t hidden = weight->shape.dims[0];

    oar__require_operand(op->graph, "weight", weight, weight->dtype,
                         (oar_shape){2, {hidden, gates * hidden}});
    return weight;
}

static oar_states run_sequences(oar_lowering *op, const oar_value **operands,
                                oar_recurrent_attrs *attrs)
{
    const oar_value *offsets = oar__paddle_row_offsets(op, "Input");

    attrs->row_step = 1;
    attrs->is_reversed = oar__flag(op, "is_reverse", false);
    operands[OAR_RECURRENT_STARTS] = oar__sequence_starts(op->graph, offsets);
    operands[OAR_RECURRENT_LENGTHS] = oar__sequence_lengths(op->graph, offsets);
    operands[OAR_RECURRENT_FIRST_H] = oar__optional_operand(op, "H0");
    return oar__recurrent(op->graph, operands, attrs);
}

static const oar_value *order_lstm_gates(oar_graph *graph, const oar_value *values)
{
    return oar__reorder_gates(graph, values, -1, "gifo", "ifgo");
}

/* The peepholes follow the four gates in the bias. */
static void lower_lstm(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *weight = read_weight(op, 4);
    const oar_value *bias = oar__as_vector(graph, oar__operand(op, "Bias"));
    const int64_t hidden = weight->shape.dims[0];
    const bool has_peepholes = oar__flag(op, "use_peepholes", true);
    const oar_value *operands[OAR_RECURRENT_OPERANDS] = {0};
    oar_recurrent_attrs attrs = {
        .kind = OAR_RECURRENT_LSTM,
        .gate = read_activation(op, "gate_activation", OAR_UNARY_SIGMOID),
        .candidate = read_activation(op, "candidate_activation", OAR_UNARY_TANH),
        .state = read_activation(op, "cell_activation", OAR_UNARY_TANH),
    };

    oar__require_operand(graph, "bias", bias, weight->dtype,
                         (oar_shape){1, {(has_peepholes ? 7 : 4) * hidden}});
    operands[OAR_RECURRENT_X] = order_lstm_gates(graph, oar__operand(op, "Input"));
    operands[OAR_RECURRENT_WEIGHT] = oar__move_axis(graph, order_lstm_gates(graph, weight), 0, 1);
    operands[OAR_RECURRENT_BIAS] =
        order_lstm_gates(graph, oar__narrow(graph, bias, 0, 0, 4 * hidden));
    operands[OAR_RECURRENT_FIRST_C] = oar__optional_operand(op, "C0");
    if (has_peepholes)
        operands[OAR_RECURRENT_PEEPHOLES] = oar__narrow(graph, bias, 0, 4 * hidden, 3 * hidden);

    const oar_states states = run_sequences(op, operands, &attrs);
    oar__set_result(op, "Hidden", 0, states.h);
    oar__set_result(op, "Cell", 0, states.c);
}

/* Whatever its shape says, the weight is a matrix for the two gates and then the candidate's. */
static const oar_value *read_gru_weight(oar_lowering *op)
{
    const oar_value *stored = read_weight(op, 3);
    const int64_t hidden = stored->shape.dims[0], square = hidden * hidden;
    const oar_value *all = oar__as_vector(op->graph, stored), *parts[2];

    parts[0] = oar__reshape(op->graph, oar__narrow(op->graph, all, 0, 0, 2 * square),
                            &(oar_shape){2, {hidden, 2 * hidden}});
    parts[1] = oar__reshape(op->graph, oar__narrow(op->graph, all, 0, 2 * square, square),
                            &(oar_shape){2, {hidden, hidden}});
    return oar__concat(op->graph, parts, 2, 1);
}

/* The update gate comes first. Without `origin_mode` it weighs the candidate instead of the old
 * state, so it is 1 - z, and z is the sigmoid of its negated argument. */
static const oar_value *order_gru_gates(oar_graph *graph, const oar_value *values, int64_t hidden,
                                        bool is_origin_mode)
{
    const oar_value *gates[3];

    if (!values)
        return NULL;
    gates[0] = oar__narrow(graph, values, -1, hidden, hidden);
    gates[1] =
        oar__affine(graph, oar__narrow(graph, values, -1, 0, hidden), is_origin_mode ? 1 : -1, 0);
    gates[2] = oar__narrow(graph, values, -1, 2 * hidden, hidden);
    return oar__concat(graph, gates, 3, -1);
}

static void lower_gru(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "Input"), *weight = read_gru_weight(op);
    const oar_value *bias = oar__as_vector(graph, oar__optional_operand(op, "Bias"));
    const int64_t hidden = weight->shape.dims[0];
    const bool is_origin_mode = oar__flag(op, "origin_mode", false);
    const oar_value *operands[OAR_RECURRENT_OPERANDS] = {0};
    oar_recurrent_attrs attrs = {
        .kind = OAR_RECURRENT_GRU,
        .gate = read_activation(op, "gate_activation", OAR_UNARY_SIGMOID),
        .candidate = read_activation(op, "activation", OAR_UNARY_TANH),
    };

    if (!is_origin_mode && attrs.gate.kind != OAR_UNARY_SIGMOID)
        oar__refuse(graph, OAR_UNSUPPORTED,
                    "a 'gate_activation' other than sigmoid is supported only with 'origin_mode'");
    oar__require_operand(graph, "input", x, weight->dtype, (oar_shape){2, {-1, 3 * hidden}});
    oar__require_operand(graph, "bias", bias, weight->dtype, (oar_shape){1, {3 * hidden}});
    operands[OAR_RECURRENT_X] = order_gru_gates(graph, x, hidden, is_origin_mode);
    operands[OAR_RECURRENT_BIAS] = order_gru_gates(graph, bias, hidden, is_origin_mode);
    operands[OAR_RECURRENT_WEIGHT] =
        oar__move_axis(graph, order_gru_gates(graph, weight, hidden, is_origin_mode), 0, 1);
    oar__set_result(op, "Hidden", 0, run_sequences(op, operands, &attrs).h);
}

const oar_rule oar__paddle_recurrent[] = {
    {"gru", lower_gru, 0},
    {"lstm", lower_lstm, 0},
    {"rnn", lower_rnn, 0},
    {0},
};

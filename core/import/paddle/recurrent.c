/* Paddle's recurrent layers. */
#include "import/paddle/rules.h"

#include "base/memory.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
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

const oar_rule oar__paddle_recurrent[] = {
    {"rnn", lower_rnn, 0},
    {0},
};

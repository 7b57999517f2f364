/* What follows a layer's function: its activation, and dropout. */
#include "import/model_config/rules.h"

#include "import/compose.h"
#include "import/sequencing.h"

static const oar_value *unary_of_x(oar_lowering *op, int32_t kind, float alpha, float beta)
{
    return oar__unary_with(op->graph, kind, oar__operand(op, "X"), alpha, beta);
}

static void lower_unary(oar_lowering *op)
{
    oar__config_out(op, unary_of_x(op, op->variant, 0, 0));
}

static void lower_brelu(oar_lowering *op)
{
    oar__config_out(op, unary_of_x(op, OAR_UNARY_CLIP, 0, 24));
}

static void lower_stanh(oar_lowering *op)
{
    const oar_value *inner = unary_of_x(op, OAR_UNARY_LINEAR, 2.0F / 3, 0);
    oar__config_out(
        op, oar__affine(op->graph, oar__unary(op->graph, OAR_UNARY_TANH, inner), 1.7159, 0));
}

static void lower_softrelu(oar_lowering *op)
{
    oar__config_out(
        op, oar__unary(op->graph, OAR_UNARY_SOFTPLUS, unary_of_x(op, OAR_UNARY_CLIP, -40, 40)));
}

static void lower_softsign(oar_lowering *op)
{
    const oar_value *divisor = oar__affine(op->graph, unary_of_x(op, OAR_UNARY_ABS, 0, 0), 1, 1);
    oar__config_out(op, oar__binary(op->graph, OAR_BINARY_DIV, oar__operand(op, "X"), divisor));
}

static void lower_square(oar_lowering *op)
{
    oar__config_out(op, oar__power(op->graph, oar__operand(op, "X"), 2));
}

/* Over a whole row, even if that is an image. */
static void lower_softmax(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_value *rows = oar__softmax(op->graph, oar__as_matrix(op->graph, x, 1), 1);

    oar__config_out(op, oar__reshape(op->graph, rows, &x->shape));
}

static void lower_sequence_softmax(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    oar__config_out(op, oar__sequence_softmax(op->graph, x, oar__config_offsets(op, true)));
}

const oar_rule oar__config_activations[] = {
    {"abs", lower_unary, OAR_UNARY_ABS},
    {"brelu", lower_brelu, 0},
    {"exponential", lower_unary, OAR_UNARY_EXP},
    {"log", lower_unary, OAR_UNARY_LOG},
    {"reciprocal", lower_unary, OAR_UNARY_RECIPROCAL},
    {"relu", lower_unary, OAR_UNARY_RELU},
    {"sequence_softmax", lower_sequence_softmax, 0},
    {"sigmoid", lower_unary, OAR_UNARY_SIGMOID},
    {"softmax", lower_softmax, 0},
    {"softrelu", lower_softrelu, 0},
    {"softsign", lower_softsign, 0},
    {"sqrt", lower_unary, OAR_UNARY_SQRT},
    {"square", lower_square, 0},
    {"stanh", lower_stanh, 0},
    {"tanh", lower_unary, OAR_UNARY_TANH},
    {0},
};

const oar_rule oar__config_cell_activations[] = {
    {"", NULL, OAR_UNARY_IDENTITY}, {"linear", NULL, OAR_UNARY_IDENTITY},
    {"relu", NULL, OAR_UNARY_RELU}, {"sigmoid", NULL, OAR_UNARY_SIGMOID},
    {"tanh", NULL, OAR_UNARY_TANH}, {0},
};

/* What is kept in training is not scaled up; inference scales down instead. */
static void lower_dropout(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    const double rate = oar__config_drop_rate(oar__config_step(op)->layer);

    if (!(rate >= 0 && rate <= 1))
        oar__refuse(graph, OAR_BAD_MODEL, "'drop_rate' is %g, which is outside 0 to 1", rate);
    if (op->is_training) {
        const oar_value *mask = oar__dropout_mask(graph, oar__random_numbers(op, &x->shape), rate);
        oar__config_out(op, oar__masked(graph, x, mask, 1));
    } else {
        oar__config_out(op, oar__affine(graph, x, 1 - rate, 0));
    }
}

const oar_rule oar__config_dropout[] = {{"dropout", lower_dropout, 0}, {0}};

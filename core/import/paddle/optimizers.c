/* Paddle's optimizers, and the ops that only their schedules and clipping use. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "graph/shape_rules.h"
#include "import/compose.h"

#include <float.h>

/* What every optimizer is given. */
typedef struct update {
    const oar_value *weight, *gradient;
    const oar_value *rate; /* a scalar */
} update;

/* An operand with a number for each of the weight's. */
static const oar_value *operand_like(oar_lowering *op, const char *slot, const oar_value *weight)
{
    const oar_value *value = oar__operand(op, slot);

    oar__require_operand(op->graph, slot, value, weight->dtype, weight->shape);
    return value;
}

static update read_update(oar_lowering *op)
{
    update step = {.weight = oar__operand(op, "Param")};

    step.gradient = operand_like(op, "Grad", step.weight);
    step.rate = oar__paddle_one_number(op, "LearningRate", step.weight->dtype);
    return step;
}

static void descend(oar_lowering *op, const update *step, const oar_value *direction)
{
    const oar_value *change = oar__binary(op->graph, OAR_BINARY_MUL, direction, step->rate);
    oar__set_result(op, "ParamOut", 0,
                    oar__binary(op->graph, OAR_BINARY_SUB, step->weight, change));
}

static void lower_sgd(oar_lowering *op)
{
    const update step = read_update(op);
    descend(op, &step, step.gradient);
}

static void lower_momentum(oar_lowering *op)
{
    static const oar_choice regularizations[] = {{"", false}, {"l2_decay", true}, {0}};
    oar_graph *graph = op->graph;
    const update step = read_update(op);
    const double mu = oar__number(op, "mu", 0);
    const oar_value *gradient = step.gradient;

    if (oar__number(op, "rescale_grad", 1) != 1)
        oar__require_off(op, "rescale_grad"); /* Paddle applies it on a GPU, but not on the CPU */
    if (oar__choose(op, "regularization_method", regularizations))
        gradient = oar__weighted_sum(graph, gradient, 1, step.weight,
                                     oar__number(op, "regularization_coeff", 0));

    const oar_value *velocity =
        oar__weighted_sum(graph, operand_like(op, "Velocity", step.weight), mu, gradient, 1);
    const bool looks_ahead = oar__flag(op, "use_nesterov", false);

    oar__set_result(op, "VelocityOut", 0, velocity);
    descend(op, &step,
            looks_ahead ? oar__weighted_sum(graph, gradient, 1, velocity, mu) : velocity);
}

/* ---- Adam ---- */

/* The names of one of the two moments, and of what goes with it. */
typedef struct moment_names {
    const char *moment, *new_moment, *power, *new_power, *beta;
    double default_beta;
} moment_names;

typedef struct moment {
    const oar_value *average;
    const oar_value *coverage; /* 1 - beta ^ steps, by which the average falls short */
} moment;

static moment update_moment(oar_lowering *op, const moment_names *names, const oar_value *sample)
{
    oar_graph *graph = op->graph;
    const double beta = oar__number(op, names->beta, names->default_beta);
    const oar_value *average =
        oar__weighted_sum(graph, operand_like(op, names->moment, sample), beta, sample, 1 - beta);

    oar__set_result(op, names->new_moment, 0, average);
    if (!oar__flag(op, "use_global_beta_pow", false))
        oar__set_result(op, names->new_power, 0,
                        oar__affine(graph, oar__operand(op, names->power), beta, 0));
    return (moment){
        average,
        oar__affine(graph, oar__paddle_one_number(op, names->power, sample->dtype), -1, 1)};
}

/* The variant is set for AdamW, which first shrinks the weight. */
static void lower_adam(oar_lowering *op)
{
    static const moment_names names[] = {
        {"Moment1", "Moment1Out", "Beta1Pow", "Beta1PowOut", "beta1", 0.9},
        {"Moment2", "Moment2Out", "Beta2Pow", "Beta2PowOut", "beta2", 0.999},
    };
    oar_graph *graph = op->graph;
    update step = read_update(op);

    oar__require_off(op, "lazy_mode");
    oar__require_off(op, "amsgrad");
    if (oar__number(op, "lr_ratio", 1) != 1)
        oar__require_off(op, "lr_ratio");
    if (op->variant && oar__flag(op, "with_decay", false))
        step.weight =
            oar__binary(graph, OAR_BINARY_MUL, step.weight,
                        oar__affine(graph, step.rate, -oar__number(op, "coeff", 0.01), 1));

    const moment first = update_moment(op, &names[0], step.gradient);
    const moment second = update_moment(op, &names[1], oar__power(graph, step.gradient, 2));

    /* Both corrections go into scalars, which saves two passes over the weight. */
    const oar_value *root = oar__unary(graph, OAR_UNARY_SQRT, second.coverage);
    const oar_value *epsilon = oar__affine(graph, root, oar__number(op, "epsilon", 1e-8), 0);
    const oar_value *spread = oar__unary(graph, OAR_UNARY_SQRT, second.average);

    spread = oar__binary(graph, OAR_BINARY_ADD, spread, epsilon);
    step.rate = oar__binary(graph, OAR_BINARY_MUL, step.rate,
                            oar__binary(graph, OAR_BINARY_DIV, root, first.coverage));
    descend(op, &step, oar__binary(graph, OAR_BINARY_DIV, first.average, spread));
}

/* ---- Schedules and clipping ---- */

static void lower_increment(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    oar__paddle_out(op, oar__affine(op->graph, x, 1, oar__number(op, "step", 1)));
}

static const oar_value *sum_of_squares(oar_graph *graph, const oar_value *x)
{
    const oar_value *squares = oar__power(graph, oar__as_vector(graph, x), 2);
    return oar__reduce(graph, OAR_REDUCE_SUM, squares, 1, true);
}

static void lower_squared_norm(oar_lowering *op)
{
    oar__paddle_out(op, sum_of_squares(op->graph, oar__operand(op, "X")));
}

static void lower_clip_by_norm(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    const oar_value *norm = oar__unary(graph, OAR_UNARY_SQRT, sum_of_squares(graph, x));
    const oar_value *excess = oar__affine(graph, norm, 1 / oar__number(op, "max_norm", 1), 0);

    excess = oar__reshape(graph, oar__clip(graph, excess, 1, FLT_MAX), &(oar_shape){0});
    oar__paddle_out(op, oar__binary(graph, OAR_BINARY_DIV, x, excess));
}

const oar_rule oar__paddle_optimizers[] = {
    {"adam", lower_adam, false},
    {"adamw", lower_adam, true},
    {"clip_by_norm", lower_clip_by_norm, 0},
    {"increment", lower_increment, 0},
    {"momentum", lower_momentum, 0},
    {"sgd", lower_sgd, 0},
    {"squared_l2_norm", lower_squared_norm, 0},
    {0},
};

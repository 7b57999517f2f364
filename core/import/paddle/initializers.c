#include "import/paddle/initializers.h"

#include "base/memory.h"
#include "import/paddle/source_ops.h"

#include <math.h>
#include <string.h>

typedef enum start { CONSTANT, HE_NORMAL, XAVIER_UNIFORM } start;

/* A weight in this slot of an op whose type has this in it. */
typedef struct use {
    const char *type, *slot;
    start start;
    double number;         /* of a constant, */
    const char *attribute; /* unless the op has this */
} use;

/* As Paddle's layers and optimizers start them. */
static const use uses[] = {
    {"conv", "Filter", HE_NORMAL, 0, NULL},         {"matmul", "X", XAVIER_UNIFORM, 0, NULL},
    {"matmul", "Y", XAVIER_UNIFORM, 0, NULL},       {"elementwise_mul", "X", CONSTANT, 1, NULL},
    {"elementwise_mul", "Y", CONSTANT, 1, NULL},    {"elementwise_div", "Y", CONSTANT, 1, NULL},
    {"mul", "Y", XAVIER_UNIFORM, 0, NULL},          {"lookup_table", "W", XAVIER_UNIFORM, 0, NULL},
    {"batch_norm", "Scale", CONSTANT, 1, NULL},     {"batch_norm", "Variance", CONSTANT, 1, NULL},
    {"momentum", "Velocity", CONSTANT, 0, NULL},    {"adam", "Moment1", CONSTANT, 0, NULL},
    {"adam", "Moment2", CONSTANT, 0, NULL},         {"adam", "Beta1Pow", CONSTANT, 0.9, "beta1"},
    {"adam", "Beta2Pow", CONSTANT, 0.999, "beta2"},
};

static oar_initializer he_normal(const oar_shape *filter)
{
    const double inputs = (double)oar_shape_product(filter, 1, filter->rank);
    return (oar_initializer){OAR_DRAWN_NORMAL, 0, sqrt(2 / inputs)};
}

static oar_initializer xavier_uniform(const oar_shape *matrix)
{
    const int32_t split = OAR_MIN(matrix->rank, 1);
    const double rows = (double)oar_shape_product(matrix, 0, split);
    const double columns = (double)oar_shape_product(matrix, split, matrix->rank);

    return (oar_initializer){OAR_DRAWN_UNIFORM, 0, sqrt(6 / (rows + columns))};
}

static oar_initializer by_use(const use *how, const oar_source_op *op, const oar_shape *shape)
{
    if (how->start != CONSTANT)
        return how->start == HE_NORMAL ? he_normal(shape) : xavier_uniform(shape);

    const double number =
        how->attribute ? oar__paddle_stored_number(op, how->attribute, how->number) : how->number;
    return (oar_initializer){OAR_DRAWN_UNIFORM, number, 0};
}

/* A weight with one long axis at most is taken for a bias. */
static oar_initializer by_shape(const oar_shape *shape)
{
    int32_t long_axes = 0;

    for (int32_t axis = 0; axis < shape->rank; axis++)
        long_axes += shape->dims[axis] > 1;
    return long_axes > 1 ? xavier_uniform(shape) : (oar_initializer){OAR_DRAWN_UNIFORM, 0, 0};
}

/* A batch norm that goes by its moving statistics lists them as results, yet never changes them. */
static void find_changed_weights(const oar_program *program, bool *is_changed)
{
    for (size_t i = 0; i < program->ops.count; i++) {
        const oar_source_op *op = &program->ops.items[i];
        if (oar__paddle_stored_number(op, "use_global_stats", 0) == 0 &&
            oar__paddle_stored_number(op, "is_test", 0) == 0)
            oar__paddle_mark_all(op->outputs, op->output_count, is_changed);
    }
    for (size_t i = 0; i < program->variables.count; i++) {
        const oar_variable *variable = program->variables.items[i];
        is_changed[i] &= variable->is_weight && variable->declared.dtype == OAR_FLOAT32;
    }
}

/* A weight's first use in the table decides. */
oar_status oar__paddle_choose_initializers(oar_program *program, oar_arena *scratch)
{
    oar_variable **variables = program->variables.items;
    bool *is_open = OAR_NEW(scratch, bool, program->variables.count);

    if (!is_open)
        return OAR_NO_MEMORY;
    find_changed_weights(program, is_open);

    for (size_t i = 0; i < program->ops.count; i++) {
        const oar_source_op *op = &program->ops.items[i];
        for (const use *how = uses; how < uses + OAR_LENGTH(uses); how++) {
            const oar_variable *weight = oar__paddle_first_operand(op, how->slot);
            if (!weight || !is_open[weight->index] || !strstr(op->type, how->type))
                continue;
            variables[weight->index]->initializer = by_use(how, op, &weight->declared.shape);
            is_open[weight->index] = false;
        }
    }
    for (size_t i = 0; i < program->variables.count; i++)
        if (is_open[i])
            variables[i]->initializer = by_shape(&variables[i]->declared.shape);
    return OAR_OK;
}

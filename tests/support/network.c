/* A test's model is a program of one op, whose lowering rule is the recipe. */
#include "support/network.h"

#include "base/memory.h"
#include "import/lowering.h"
#include "runtime/model.h"
#include "support/test.h"

#include <math.h>
#include <pthread.h>

typedef struct recipe_rule {
    oar_rule rule; /* first, so that the op leads back to the rest */
    test_recipe recipe;
    oar_slot inputs, results[2];
    oar_arena *arena; /* the program's */
    oar_map weights;
} recipe_rule;

/* Weights are made on first use, which may be on any thread. */
static pthread_mutex_t weights_lock = PTHREAD_MUTEX_INITIALIZER;

static recipe_rule *rule_of(const oar_lowering *op)
{
    return (recipe_rule *)op->source->rule;
}

static void lower_recipe(oar_lowering *op)
{
    const test_recipe *recipe = &rule_of(op)->recipe;
    test_network net = {.graph = op->graph, .context = recipe->context, .op = op};
    size_t input_count;

    net.inputs = oar__operand_list(op, "x", &input_count);
    recipe->build(&net);
}

static oar_slot declare_slot(oar_program *program, const char *slot, const char *const *names,
                             size_t count)
{
    const oar_variable **variables = OAR_NEW(&program->arena, const oar_variable *, count);

    ck_assert_ptr_nonnull(variables);
    for (size_t i = 0; i < count; i++) {
        const char *name = names ? names[i] : oar__arena_text(&program->arena, "%s%zu", slot, i);
        variables[i] = oar__declare(program, name);
        ck_assert_ptr_nonnull(variables[i]);
    }
    return (oar_slot){slot, variables, count};
}

static void fill_program(oar_program *program, const test_recipe *recipe)
{
    oar_arena *arena = &program->arena;
    recipe_rule *rule = OAR_NEW(arena, recipe_rule, 1);
    size_t name_count = 0;

    ck_assert_ptr_nonnull(rule);
    while (recipe->names && recipe->names[name_count])
        name_count++;
    *rule = (recipe_rule){.rule = {"recipe", lower_recipe, 0}, .recipe = *recipe, .arena = arena};
    rule->inputs = declare_slot(program, "x", NULL, OAR_MAX(recipe->input_count, 1));
    rule->results[0] = declare_slot(program, "y", NULL, OAR_MAX(recipe->output_count, 1));
    rule->results[1] = declare_slot(program, "named", recipe->names, name_count);

    for (size_t i = 0; i < rule->inputs.count; i++) {
        oar_variable *input = (oar_variable *)rule->inputs.variables[i];
        input->declared.dtype = recipe->dtypes[i] ? recipe->dtypes[i] : OAR_FLOAT32;
        ck_assert(OAR_APPEND(arena, program->inputs, input));
    }
    for (size_t i = 0; i < rule->results[0].count; i++)
        ck_assert(OAR_APPEND(arena, program->outputs, rule->results[0].variables[i]));

    const oar_source_op op = {.type = "recipe",
                              .rule = &rule->rule,
                              .inputs = &rule->inputs,
                              .outputs = rule->results,
                              .input_count = 1,
                              .output_count = OAR_LENGTH(rule->results)};
    ck_assert(OAR_APPEND(arena, program->ops, op));
    ASSERT_OK(oar__program_finish(program, "test"));
}

oar_model *test_model(const test_recipe *recipe)
{
    oar_model *model = oar__model_create();

    ck_assert_ptr_nonnull(model);
    fill_program(&model->program, recipe);
    return model;
}

void test_output(test_network *net, const oar_value *value)
{
    oar__set_result(net->op, "y", net->output_count++, value);
}

const oar_value *test_name(test_network *net, const char *name, const oar_value *value)
{
    const oar_slot *named = &rule_of(net->op)->results[1];

    for (size_t i = 0; i < named->count; i++)
        if (strcmp(named->variables[i]->declared.name, name) == 0) {
            oar__set_result(net->op, named->name, i, value);
            return value;
        }
    oar__refuse(net->graph, OAR_BAD_ARGUMENT, "the recipe does not list \"%s\"", name);
}

const oar_value *test_weight(test_network *net, oar_shape shape, double low, double high)
{
    recipe_rule *rule = rule_of(net->op);
    test_random random = {++net->weight_count << 32};
    const oar_key key = oar__hash_more(oar__hash(&random.state, sizeof random.state), shape.dims,
                                       shape.rank * sizeof *shape.dims);

    pthread_mutex_lock(&weights_lock);
    const void *data = oar__map_find(&rule->weights, key);
    if (!data) {
        data = test_tensor_in(rule->arena, &random, OAR_FLOAT32, shape, low, high).data;
        ck_assert(oar__map_put(rule->arena, &rule->weights, key, (void *)data));
    }
    pthread_mutex_unlock(&weights_lock);
    return oar__weight(net->graph, "weight", key.low, OAR_FLOAT32, &shape, data);
}

oar_window test_window(int32_t axes, int32_t size, int32_t pad)
{
    oar_window window = {0};

    for (int32_t axis = 0; axis < axes; axis++) {
        window.sizes[axis] = size;
        window.strides[axis] = window.dilations[axis] = 1;
        window.pads_begin[axis] = window.pads_end[axis] = pad;
    }
    return window;
}

const oar_value *test_conv(test_network *net, const oar_value *x, int64_t channels, int32_t size)
{
    const oar_window window = test_window(x->shape.rank - 2, size, size / 2);
    oar_shape shape = {x->shape.rank, {channels, x->shape.dims[1], size, size, size}};
    const double bound = sqrt(3 / fmax(1, (double)oar_shape_product(&shape, 1, shape.rank)));

    for (int32_t axis = shape.rank; axis < OAR_MAX_RANK; axis++)
        shape.dims[axis] = 0;
    return oar__conv(net->graph, x, test_weight(net, shape, -bound, bound), NULL, &window, 1);
}

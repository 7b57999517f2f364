/* Recipes for reductions.cl and rows.cl. Each has a variant for either layout. */
#include "buffers/reductions.h"
#include "buffers/recipes.h"
#include "buffers/tensor.h"
#include "buffers/walk.h"

#include "buffers/reductions.inc"
#include "buffers/rows.inc"

/* Items that read side by side fill a sector of memory from this many on. */
#define LEAST_NEIGHBOURS 4

/* Reading this many terms in turn takes an item as long as a second launch does. */
#define LONG_SHARE 40

/* The terms that an item should have, where that is free to choose. */
#define SHORT_SHARE 4

_Static_assert(2 * MAX_RUNS >= OAR_MAX_RANK, "reduced axes may take turns with the others");

/* ---- Tasks and teams ---- */

static task_layout find_runs(const oar_shape *shape, int32_t layout, uint32_t axes)
{
    tensor_walk tasks = {0}, terms = {0};
    task_layout found = {0};

    for (int32_t position = shape->rank - 1; position >= 0; position--) {
        const int32_t axis = axis_at(shape, layout, position);
        add_digit(axes >> axis & 1 ? &terms : &tasks,
                  (walk_digit){shape->dims[axis], {stride_of(shape, layout, axis)}});
    }
    list_runs(&tasks, &found.tasks);
    list_runs(&terms, &found.terms);
    found.is_along = found.terms.strides[0] == 1;
    return found;
}

/* Makes the units quads if it can, and gives their width. */
static int widen_units(task_layout *layout)
{
    run_walk *walk = layout->is_along ? &layout->terms : &layout->tasks;

    if (walk->depth == 0 || walk->sizes[0].number % 4)
        return 1;
    walk->sizes[0] = divider_for(walk->sizes[0].number / 4);
    walk->strides[0] = 4;
    walk->count /= 4;
    return 4;
}

static int64_t items_wanted(const node_recipe *recipe)
{
    return recipe->device->compute_units * ITEMS_PER_COMPUTE_UNIT;
}

/* Teams grow until they fill the device, and along a row until each has it in one pass. */
static void form_teams(const node_recipe *recipe, task_layout *layout)
{
    const int64_t tasks = layout->tasks.count, terms = layout->terms.count;
    const int most = recipe->group_size / (layout->is_along ? 1 : smaller(tasks, LEAST_NEIGHBOURS));
    int64_t size = 1;

    while (2 * size <= smaller(most, terms) &&
           (tasks * size < items_wanted(recipe) ||
            (layout->is_along && (size < LEAST_NEIGHBOURS || size * SHORT_SHARE < terms))))
        size *= 2;
    layout->team_size = size;
    layout->neighbours = divider_for(layout->is_along ? size : recipe->group_size / size);
}

static int64_t items_of(const node_recipe *recipe, const task_layout *layout)
{
    return round_up((int64_t)layout->tasks.count * layout->team_size, recipe->group_size);
}

/* Takes the node's first input and its result, in the layout of the recipe's variant. */
static oar_status take_tensors(const oar_node *node, const char *name, uint32_t axes,
                               node_recipe *recipe, task_layout *tasks)
{
    const oar_value *x = node->inputs[0];
    const int32_t layout = vary_layout(node, recipe);

    TRY(check_float(x));

    *tasks = find_runs(&x->shape, layout, axes);
    name_with_layout(recipe, name, layout);
    recipe->source = node->op == OAR_OP_REDUCE ? &buffers_reductions_cl : &buffers_rows_cl;
    define(recipe, "X_TYPE", held_type(recipe, x));
    define(recipe, "WIDTH", widen_units(tasks));
    form_teams(recipe, tasks);
    add_held_input(recipe, x, layout);
    set_held_output(recipe, node->outputs[0], layout);
    return OAR_OK;
}

/* ---- reduce ---- */

/* A few long tasks are cut into parts, which a second launch joins. */
static int count_parts(const node_recipe *recipe, const task_layout *layout, int64_t results)
{
    const int64_t share = divide_up(layout->terms.count, layout->team_size);
    int64_t room = items_wanted(recipe) / items_of(recipe, layout);

    if (recipe->offered)
        room = smaller(room, recipe->offered->scratch_bytes / sizeof(float) / results);
    return share > LONG_SHARE && room > 1 ? smaller(room, share / SHORT_SHARE) : 1;
}

static void launch_joining(const reduction_arguments *cut, int results, node_recipe *recipe)
{
    reduction_arguments join = {
        .layout = find_runs(&(oar_shape){2, {cut->parts, results}}, OAR_LAYOUT_NCHW, 1),
        .kind = cut->kind,
        .divisor = 1};

    join.layout.is_along = false;
    form_teams(recipe, &join.layout);
    recipe->scratch_bytes = sizeof(float) * cut->parts * results;
    add_launch(recipe, &(kernel_launch){.kernel = "join_parts",
                                        .items = items_of(recipe, &join.layout),
                                        .inputs = {SCRATCH},
                                        .input_count = 1,
                                        ARGUMENTS(join)});
}

oar_status buffer_reduce(const oar_node *node, node_recipe *recipe)
{
    const oar_reduce_attrs *attrs = &node->attrs.reduce;
    const int64_t results = oar_shape_count(&node->outputs[0]->shape);
    const int64_t terms = oar_shape_count(&node->inputs[0]->shape) / results;
    reduction_arguments reduce = {.kind = attrs->kind,
                                  .divisor = attrs->kind == OAR_REDUCE_MEAN ? (float)terms : 1};

    TRY(take_tensors(node, "reduce", attrs->axes, recipe, &reduce.layout));
    reduce.parts = count_parts(recipe, &reduce.layout, results);
    reduce.part_groups = divider_for(items_of(recipe, &reduce.layout) / recipe->group_size);
    add_launch(recipe, &(kernel_launch){.kernel = "reduce",
                                        .items = reduce.parts * items_of(recipe, &reduce.layout),
                                        .inputs = {0, reduce.parts > 1 ? SCRATCH : 0},
                                        .input_count = 2,
                                        ARGUMENTS(reduce)});
    if (reduce.parts > 1)
        launch_joining(&reduce, results, recipe);
    return OAR_OK;
}

/* ---- Along one axis ---- */

oar_status buffer_softmax(const oar_node *node, node_recipe *recipe)
{
    task_layout layout;

    TRY(take_tensors(node, "softmax", 1u << node->attrs.softmax.axis, recipe, &layout));
    add_launch(recipe, &(kernel_launch){.kernel = "softmax",
                                        .items = items_of(recipe, &layout),
                                        .input_count = 1,
                                        ARGUMENTS(layout)});
    return OAR_OK;
}

oar_status buffer_normalize(const oar_node *node, node_recipe *recipe)
{
    const oar_shape *x = &node->inputs[0]->shape;
    norm_arguments norm = {.length = (float)x->dims[x->rank - 1],
                           .epsilon = node->attrs.normalize.epsilon,
                           .is_centered = node->attrs.normalize.is_centered,
                           .has_scale = node->inputs[1] != NULL,
                           .has_bias = node->inputs[2] != NULL};

    TRY(take_tensors(node, "normalize", 1u << (x->rank - 1), recipe, &norm.layout));
    add_input(recipe, node->inputs[1], OAR_FLOAT32, OAR_LAYOUT_NCHW);
    add_input(recipe, node->inputs[2], OAR_FLOAT32, OAR_LAYOUT_NCHW);
    add_launch(recipe, &(kernel_launch){.kernel = "normalize_axis",
                                        .items = items_of(recipe, &norm.layout),
                                        .inputs = {0, 1, 2},
                                        .input_count = 3,
                                        ARGUMENTS(norm)});
    return OAR_OK;
}

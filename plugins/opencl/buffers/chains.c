/* Element-wise ops. A chain is a node, alone or with some of the nodes that lead to it. */
#include "buffers/chains.h"

#include "buffers/recipes.h"
#include "buffers/tensor.h"
#include "recipe/digits.h"

#include "buffers/chains.inc"
#include "buffers/integers.inc"

/* Up to this size of the result, repeating a broadcast operand's steps costs less than a launch. */
#define MAX_REPEATING_ELEMENTS (1 << 22)

_Static_assert(CHAIN_RANK >= OAR_MAX_RANK, "no two axes may merge");
_Static_assert(CHAIN_OPERANDS <= MAX_WALKED_TENSORS, "one walk is over all operands");

/* The last node to run comes first. */
typedef struct node_chain {
    const oar_node *nodes[CHAIN_STEPS];
    int length, limit;
} node_chain;

/* ---- Which nodes ---- */

static bool is_integer(oar_dtype dtype)
{
    return dtype == OAR_INT8 || dtype == OAR_UINT8 || dtype == OAR_INT32 || dtype == OAR_INT64;
}

static bool needs_integers(const oar_node *node)
{
    return is_integer(node->outputs[0]->dtype) ||
           (node->op == OAR_OP_COMPARE && is_integer(node->inputs[0]->dtype));
}

static const oar_value *unknown_operand(const oar_node *node)
{
    for (uint32_t i = 0; i <= node->input_count; i++) {
        const oar_value *value = i < node->input_count ? node->inputs[i] : node->outputs[0];
        if (value->dtype == OAR_FLOAT64 || value->dtype == OAR_BFLOAT16 ||
            (value->dtype == OAR_FLOAT16 && node->op != OAR_OP_CAST) ||
            (value->dtype != OAR_FLOAT32 && node->op == OAR_OP_UNARY))
            return value;
    }
    return NULL;
}

static int action_of(const oar_node *node)
{
    static const oar_op ops[] = {[STEP_UNARY] = OAR_OP_UNARY,     [STEP_BINARY] = OAR_OP_BINARY,
                                 [STEP_COMPARE] = OAR_OP_COMPARE, [STEP_SELECT] = OAR_OP_SELECT,
                                 [STEP_SNAP] = OAR_OP_SNAP,       [STEP_CAST] = OAR_OP_CAST};

    for (size_t action = 0; action < LENGTH(ops); action++)
        if (ops[action] == node->op)
            return (int)action;
    return -1;
}

/* A resize that repeats each element a whole number of times is one more way to broadcast. */
static bool is_enlargement(const oar_node *node)
{
    const oar_shape *x = &node->inputs[0]->shape, *result = &node->outputs[0]->shape;
    if (node->attrs.resize.kind != OAR_RESIZE_NEAREST)
        return false;

    for (int32_t axis = 2; axis < x->rank; axis++) {
        const int64_t length = x->dims[axis], repeats = result->dims[axis] / length;
        if (repeats * length != result->dims[axis])
            return false;
        for (int64_t i = 0; i < result->dims[axis]; i++)
            if ((int64_t)oar_resize_source(&node->attrs.resize, axis - 2, i, length) != i / repeats)
                return false;
    }
    return true;
}

static int position_in(const node_chain *chain, const oar_node *node)
{
    for (int i = 0; i < chain->length; i++)
        if (chain->nodes[i] == node)
            return i;
    return -1;
}

/* A mask that is added before a softmax is left to attention, which saves more. */
static bool may_repeat_steps(const oar_value *result)
{
    return oar_shape_count(&result->shape) <= MAX_REPEATING_ELEMENTS &&
           (result->reader_count == 0 || result->readers[0]->op != OAR_OP_SOFTMAX);
}

/* A chain has one enlargement at most, since two could cut an axis in different places. */
static bool may_join(const node_chain *chain, const oar_node *node)
{
    if (node->op != OAR_OP_RESIZE)
        return action_of(node) >= 0 && check_kind(node) == OAR_OK;

    for (int i = 0; i < chain->length; i++)
        if (chain->nodes[i]->op == OAR_OP_RESIZE)
            return false;
    return chain->nodes[0]->outputs[0]->shape.rank <= 4 && is_enlargement(node);
}

/* Whether `value` can stay in a register. A cast to float16 has to round, and so ends a chain. */
static bool may_absorb(const node_chain *chain, const oar_value *value)
{
    const oar_node *node = value->producer;
    const oar_value *result = chain->nodes[0]->outputs[0];

    if (!node || value->is_output || value->dtype == OAR_FLOAT16 || position_in(chain, node) >= 0 ||
        !may_join(chain, node) || needs_integers(node) || unknown_operand(node))
        return false;
    for (uint32_t i = 0; i < value->reader_count; i++)
        if (position_in(chain, value->readers[i]) < 0)
            return false;
    return oar_shape_count(&value->shape) == oar_shape_count(&result->shape) ||
           may_repeat_steps(result);
}

/* Depth first, so that most steps read the result of the step before. */
static void grow(node_chain *chain, const oar_node *node)
{
    chain->nodes[chain->length++] = node;
    if (needs_integers(node) || node->op == OAR_OP_RESIZE)
        return;
    for (uint32_t i = 0; i < node->input_count; i++)
        if (chain->length < chain->limit && may_absorb(chain, node->inputs[i]))
            grow(chain, node->inputs[i]->producer);
}

/* ---- Steps ---- */

static chain_step describe_step(const oar_node *node)
{
    const oar_attrs *attrs = &node->attrs;
    chain_step step = {.action = action_of(node)};

    switch (node->op) {
    case OAR_OP_UNARY:
        step.function = describe_function(&attrs->unary);
        break;
    case OAR_OP_BINARY:
        step.function.kind = attrs->binary.kind;
        break;
    case OAR_OP_COMPARE:
        step.function.kind = attrs->compare.kind;
        break;
    case OAR_OP_SNAP:
        step.function =
            (unary_function){attrs->snap.rounds_away, attrs->snap.step, attrs->snap.scale};
        step.least = (float)attrs->snap.least;
        step.most = (float)attrs->snap.most;
        break;
    case OAR_OP_SELECT:
        break;
    default: /* an enlargement only copies, as a cast of floats does */
        step.action = STEP_CAST;
        step.function.kind = node->outputs[0]->dtype;
    }
    return step;
}

static int find_or_add_operand(node_recipe *recipe, const oar_value *value, int32_t layout)
{
    for (uint32_t i = 0; i < recipe->input_count; i++)
        if (recipe->inputs[i].value == value)
            return (int)i;
    return (int)add_held_input(recipe, value, layout);
}

static oar_status list_steps(const node_chain *chain, int32_t layout, node_recipe *recipe,
                             chain_arguments *op)
{
    int last_saved = -1, last_use = 0; /* the steps that wrote and read SOURCE_SAVED */

    for (int at = 0; at < chain->length; at++) {
        const oar_node *node = chain->nodes[chain->length - 1 - at];
        chain_step *step = &op->steps[op->step_count++];

        *step = describe_step(node);
        for (uint32_t i = 0; i < node->input_count; i++) {
            const int position = position_in(chain, node->inputs[i]->producer);
            const int maker = chain->length - 1 - position;

            if (position < 0) {
                step->sources[i] = find_or_add_operand(recipe, node->inputs[i], layout);
            } else if (maker == at - 1) {
                step->sources[i] = SOURCE_LAST;
            } else if (maker == last_saved || maker >= last_use) {
                step->sources[i] = SOURCE_SAVED;
                op->steps[maker].is_saved = true;
                last_saved = maker;
                last_use = at;
            } else {
                return DECLINE("a chain keeps only one result aside");
            }
        }
    }
    op->operand_count = (int)recipe->input_count;
    if (op->operand_count > CHAIN_OPERANDS)
        return DECLINE("a chain has at most %d operands", CHAIN_OPERANDS);
    return recipe->status;
}

/* ---- Axes ---- */

/* An axis along which an operand is enlarged becomes two: the repeats, and what is repeated. */
static void add_result_axis(const node_recipe *recipe, int32_t axis, tensor_walk *walk)
{
    const int64_t length = recipe->output.value->shape.dims[axis];
    int64_t repeats = 1;

    for (uint32_t i = 0; i < recipe->input_count; i++) {
        const int64_t own = recipe->inputs[i].value->shape.dims[axis];
        repeats = own > 1 ? larger(repeats, length / own) : repeats;
    }

    walk_digit inner = {.count = repeats}, outer = {.count = length / repeats};
    for (uint32_t i = 0; i < recipe->input_count; i++) {
        const oar_shape *shape = &recipe->inputs[i].value->shape;
        const int64_t stride =
            shape->dims[axis] == 1 ? 0 : stride_of(shape, recipe->output.form.layout, axis);

        inner.strides[i] = shape->dims[axis] == length ? stride : 0;
        outer.strides[i] = shape->dims[axis] == length ? stride * repeats : stride;
    }
    add_digit(walk, inner);
    add_digit(walk, outer);
}

static void list_axes(const node_recipe *recipe, chain_arguments *op)
{
    const oar_shape *shape = &recipe->output.value->shape;
    tensor_walk walk = {0};

    for (int32_t position = shape->rank - 1; position >= 0; position--)
        add_result_axis(recipe, axis_at(shape, recipe->output.form.layout, position), &walk);
    op->rank = walk.rank;
    for (int axis = 0; axis < walk.rank; axis++) {
        op->axes[axis].count = divider_for(walk.digits[axis].count);
        for (int i = 0; i < CHAIN_OPERANDS; i++)
            op->axes[axis].strides[i] = (int)walk.digits[axis].strides[i];
    }
}

static bool has_quads(const node_recipe *recipe, const chain_arguments *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (recipe->inputs[i].form.dtype == OAR_INT64 && op->axes[0].strides[i])
            return false;
    return op->rank > 0 && op->axes[0].count.number % 4 == 0;
}

/* ---- The recipe ---- */

/* A work item reads its elements before it writes them, and no other item reads those. */
static uint32_t operands_like_result(const node_recipe *recipe)
{
    const oar_operand *result = &recipe->output;
    uint32_t operands = 0;

    for (uint32_t i = 0; i < recipe->input_count; i++)
        if (recipe->inputs[i].form.dtype == result->form.dtype &&
            oar_shape_count(&recipe->inputs[i].value->shape) ==
                oar_shape_count(&result->value->shape))
            operands |= 1u << i;
    return operands;
}

static oar_status launch_chain(const node_chain *chain, int32_t layout, node_recipe *recipe)
{
    const oar_value *result = chain->nodes[0]->outputs[0];
    const bool has_integers = needs_integers(chain->nodes[0]);
    chain_arguments op = {.count = (int)oar_shape_count(&result->shape)};

    set_held_output(recipe, result, layout);
    TRY(list_steps(chain, layout, recipe, &op));
    list_axes(recipe, &op);
    op.lanes = !has_integers && has_quads(recipe, &op) ? 4 : 1;

    kernel_launch launch = {.kernel = has_integers ? "integers" : "chain",
                            .items = op.count / op.lanes,
                            .input_count = CHAIN_OPERANDS,
                            ARGUMENTS(op)};
    for (uint32_t i = 0; i < recipe->input_count; i++)
        launch.inputs[i] = i;
    recipe->source = has_integers ? &buffers_integers_cl : &buffers_chains_cl;
    recipe->in_place = operands_like_result(recipe);
    name_with_layout(recipe, launch.kernel, layout);
    add_launch(recipe, &launch);
    return OAR_OK;
}

/* Each length is a variant, since an earlier block may have taken the chain's first nodes. */
oar_status buffer_chain(const oar_node *node, node_recipe *recipe)
{
    const oar_shape *shape = &node->outputs[0]->shape;
    const oar_value *unknown = unknown_operand(node);
    if (unknown)
        return DECLINE("%s is %s, and this kernel does not take that", unknown->name,
                       oar_dtype_name(unknown->dtype));

    node_chain longest = {.limit = CHAIN_STEPS};
    grow(&longest, node);
    recipe->variant_count = longest.length * layout_count(shape);

    node_chain chain = {.limit = longest.length - recipe->variant / layout_count(shape)};
    grow(&chain, node);
    for (int i = 1; i < chain.length; i++)
        add_node(recipe, chain.nodes[i]);
    return launch_chain(&chain, nth_layout(shape, recipe->variant % layout_count(shape)), recipe);
}

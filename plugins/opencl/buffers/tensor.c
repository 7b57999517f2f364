#include "buffers/tensor.h"

#include <math.h>

#define LARGEST_HALF 65504

/* How many ops a question about one value may visit. Past that, the answer is float32. */
#define MAX_VISITS 64

/* ---- Types ---- */

/* What an op does to the precision of the numbers that pass through it. */
enum {
    KEEPS_FLOAT32, /* any op that is not listed; most run on the host */
    MULTIPLIES,    /* reads halves, and writes them unless a reader needs more */
    MIXES,         /* writes halves, unless a reader needs more */
    MAPS,          /* also writes float32 if it reads that from other than a constant */
    MOVES          /* the same, and from a constant too */
};

static const uint8_t roles[OAR_OP_COUNT] = {
    [OAR_OP_CONV] = MULTIPLIES,   [OAR_OP_CONV_TRANSPOSE] = MULTIPLIES,
    [OAR_OP_MATMUL] = MULTIPLIES, [OAR_OP_REDUCE] = MAPS,
    [OAR_OP_SOFTMAX] = MIXES,     [OAR_OP_NORMALIZE] = MIXES,
    [OAR_OP_GATHER] = MAPS,       [OAR_OP_POOL] = MIXES,
    [OAR_OP_RESIZE] = MIXES,      [OAR_OP_GRID_SAMPLE] = MIXES,
    [OAR_OP_UNARY] = MAPS,        [OAR_OP_BINARY] = MAPS,
    [OAR_OP_SNAP] = MAPS,         [OAR_OP_SELECT] = MAPS,
    [OAR_OP_CAST] = MAPS,         [OAR_OP_RESHAPE] = MOVES,
    [OAR_OP_TRANSPOSE] = MOVES,   [OAR_OP_SLICE] = MOVES,
    [OAR_OP_EXPAND] = MOVES,      [OAR_OP_PAD] = MOVES,
    [OAR_OP_CONCAT] = MOVES,
};

bool adds_mask(const oar_node *product)
{
    return product->op == OAR_OP_MATMUL && product->inputs[OAR_PRODUCT_RESIDUAL] &&
           product->outputs[0]->reader_count == 1 &&
           product->outputs[0]->readers[0]->op == OAR_OP_SOFTMAX;
}

static bool is_mask_of(const oar_value *value, const oar_node *product)
{
    return adds_mask(product) && product->inputs[OAR_PRODUCT_RESIDUAL] == value;
}

static bool is_rounded_by_all_readers(const oar_value *value)
{
    for (uint32_t i = 0; i < value->reader_count; i++)
        if (roles[value->readers[i]->op] != MULTIPLIES || is_mask_of(value, value->readers[i]))
            return false;
    return value->reader_count > 0;
}

/* Whether it leads to a threshold, an integer or a place in a picture. Near the edge of a picture
 * 1024 wide, halves are a quarter of a pixel apart. */
static bool decides_something(const oar_value *value, int *visits)
{
    for (uint32_t i = 0; i < value->reader_count; i++) {
        const oar_node *reader = value->readers[i];

        if (++*visits > MAX_VISITS || reader->op == OAR_OP_COMPARE || reader->op == OAR_OP_CAST ||
            (reader->op == OAR_OP_GRID_SAMPLE && reader->inputs[1] == value))
            return true;
        if (roles[reader->op] >= MAPS && decides_something(reader->outputs[0], visits))
            return true;
    }
    return false;
}

/* Masks and positions start at these ops, or at an input. */
static bool may_leave_half_range(const oar_node *node)
{
    return node->op == OAR_OP_CAST || node->op == OAR_OP_SELECT ||
           (node->op == OAR_OP_PAD && isfinite(node->attrs.pad.value) &&
            fabs(node->attrs.pad.value) > LARGEST_HALF);
}

/* What is float32 stays so up to the next op that multiplies or mixes. */
static bool stays_float32(const oar_value *value, int *visits)
{
    const oar_node *node = value->producer;
    if (!node || ++*visits > MAX_VISITS || roles[node->op] == KEEPS_FLOAT32)
        return true;

    const int role = roles[node->op];
    if (node->op == OAR_OP_RESHAPE || node->op == OAR_OP_TRANSPOSE) /* which may be views */
        return stays_float32(node->inputs[0], visits);
    if (role == MULTIPLIES)
        return value->reader_count == 0 || adds_mask(node) || decides_something(value, visits);
    if (is_rounded_by_all_readers(value))
        return false;
    if (value->reader_count == 0 || may_leave_half_range(node) || decides_something(value, visits))
        return true;

    for (uint32_t i = 0; role >= MAPS && i < node->input_count; i++) {
        const oar_value *input = node->inputs[i];
        if (input->dtype == OAR_FLOAT32 && (role == MOVES || !input->is_constant) &&
            stays_float32(input, visits))
            return true;
    }
    return false;
}

oar_dtype held_type(const node_recipe *recipe, const oar_value *value)
{
    if (value->dtype != OAR_FLOAT32 || recipe->precision == OAR_FLOAT32 ||
        stays_float32(value, &(int){0}))
        return value->dtype;
    return recipe->precision;
}

uint32_t add_held_input(node_recipe *recipe, const oar_value *value, int32_t layout)
{
    return add_input(recipe, value, held_type(recipe, value), layout);
}

void set_held_output(node_recipe *recipe, const oar_value *value, int32_t layout)
{
    set_output(recipe, value, held_type(recipe, value), layout);
}

/* ---- Layouts ---- */

int layout_count(const oar_shape *shape)
{
    return last_layout(shape) + 1;
}

int32_t nth_layout(const oar_shape *shape, int number)
{
    return number + 1 < layout_count(shape) ? OAR_LAYOUT_NHWC : OAR_LAYOUT_NCHW;
}

int64_t stride_of(const oar_shape *shape, int32_t layout, int32_t axis)
{
    int64_t stride = 1;

    for (int32_t position = shape->rank - 1; axis_at(shape, layout, position) != axis; position--)
        stride *= shape->dims[axis_at(shape, layout, position)];
    return stride;
}

int32_t vary_layout(const oar_node *node, node_recipe *recipe)
{
    recipe->variant_count = layout_count(&node->outputs[0]->shape);
    return nth_layout(&node->outputs[0]->shape, recipe->variant);
}

const char *layout_name(int32_t layout)
{
    return layout == OAR_LAYOUT_NHWC ? "nhwc" : "nchw";
}

void name_with_layout(node_recipe *recipe, const char *name, int32_t layout)
{
    name_recipe(recipe, "%s_%s", name, layout_name(layout));
}

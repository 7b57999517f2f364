/* The recipe for attention.cl: a block around a softmax, on row-major tensors. */
#include "buffers/attention.h"
#include "../common/attention.h"
#include "buffers/recipes.h"
#include "buffers/walk.h"

#include "buffers/attention.inc"

#define NARROW_SLICE 32
#define WIDE_SLICE 64

/* Each slice of the result computes the scores again, so wider heads are faster unfused. */
#define MAX_WIDTH (4 * WIDE_SLICE)

#define MANY_ROWS 4
#define GROUPS_PER_COMPUTE_UNIT 2

/* The keys are seen as [depth, keys], and are turned so that their rows are tokens too. */
static oar_status describe_matrices_of(const attention_block *block, int which, int64_t rows,
                                       int64_t columns, head_matrices *described)
{
    const int64_t *steps = block->views[which].steps;
    const int32_t last = block->scores.rank - 1;
    tensor_walk heads = {0};

    *described = (head_matrices){.rows = rows,
                                 .columns = columns,
                                 .row_step = steps[which == KEYS ? last : last - 1],
                                 .column_step = steps[which == KEYS ? last - 1 : last]};
    for (int32_t axis = last - 2; axis >= 0; axis--)
        add_digit(&heads, (walk_digit){block->scores.dims[axis], {steps[axis]}});
    if (!list_runs(&heads, &described->heads))
        return DECLINE("the heads lie along too many separate axes");
    return OAR_OK;
}

static oar_status describe_block(const attention_block *block, attention_arguments *op)
{
    *op = (attention_arguments){.score_scale = block->scoring->attrs.epilogue.scale,
                                .result_scale = block->mixing->attrs.epilogue.scale,
                                .has_mask = block->views[MASK].value != NULL};
    TRY(describe_matrices_of(block, QUERIES, block->queries, block->depth, &op->queries));
    TRY(describe_matrices_of(block, KEYS, block->keys, block->depth, &op->keys));
    TRY(describe_matrices_of(block, VALUES, block->keys, block->width, &op->values));
    TRY(describe_matrices_of(block, MASK, block->queries, block->keys, &op->mask));
    return describe_matrices_of(block, RESULT, block->queries, block->width, &op->result);
}

/* The columns are then the tensor's innermost axis, so every other step is a multiple of them. */
static bool has_whole_quads(const head_matrices *matrices)
{
    return matrices->column_step == 1 && matrices->columns % 4 == 0;
}

/* A reshape that splits the heads, or joins them, moves nothing and joins the block. */
static void take_operands(const attention_block *block, node_recipe *recipe)
{
    for (uint32_t i = 1; i < block->node_count; i++)
        add_node(recipe, block->nodes[i]);
    for (int which = QUERIES; which <= VALUES; which++) {
        const oar_value *value = block->views[which].value;
        const oar_node *split = private_producer(value, OAR_OP_RESHAPE);

        if (split)
            add_node(recipe, split);
        add_input(recipe, split ? split->inputs[0] : value, recipe->precision, OAR_LAYOUT_NCHW);
    }

    /* As a half, the lowest float would be an infinity, and a row of those has no softmax. */
    add_input(recipe, block->views[MASK].value, OAR_FLOAT32, OAR_LAYOUT_NCHW);

    const oar_value *result = block->views[RESULT].value;
    const oar_node *join = private_reader(result, OAR_OP_RESHAPE);
    if (join)
        add_node(recipe, join);
    set_output(recipe, join ? join->outputs[0] : result, recipe->precision, OAR_LAYOUT_NCHW);
}

static void launch_tiles(const attention_block *block, attention_arguments *op, node_recipe *recipe)
{
    const int slice = block->width > NARROW_SLICE ? WIDE_SLICE : NARROW_SLICE;
    const int64_t slices = divide_up(block->width, slice);
    const int64_t teams = recipe->group_size / TEAM_SIZE;
    const int64_t tall_groups = block->heads * slices * (block->queries / teams / MANY_ROWS);
    const int rows =
        tall_groups >= GROUPS_PER_COMPUTE_UNIT * recipe->device->compute_units ? MANY_ROWS : 1;
    const int64_t query_tiles = divide_up(block->queries, teams * rows);

    op->slices = divider_for(slices);
    op->query_tiles = divider_for(query_tiles);
    recipe->source = &buffers_attention_cl;
    define(recipe, "PRECISION", recipe->precision);
    define(recipe, "SLICE", slice);
    define(recipe, "ROWS", rows);
    define(recipe, "IS_ALIGNED",
           has_whole_quads(&op->queries) && has_whole_quads(&op->keys) &&
               has_whole_quads(&op->values));
    add_launch(recipe,
               &(kernel_launch){.kernel = "attention",
                                .items = block->heads * query_tiles * slices * recipe->group_size,
                                .inputs = {QUERIES, KEYS, VALUES, MASK},
                                .input_count = 4,
                                ARGUMENTS(*op)});
}

oar_status buffer_attention(const oar_node *softmax, node_recipe *recipe)
{
    attention_block block;
    attention_arguments op;

    if (softmax->inputs[0]->dtype != OAR_FLOAT32 || !find_attention(softmax, &block))
        return DECLINE("this softmax is no part of an attention");
    if (block.width > MAX_WIDTH || recipe->device->max_local_bytes < ATTENTION_LOCAL_BYTES)
        return DECLINE("attention takes heads of up to %d columns, and %d bytes of local memory",
                       MAX_WIDTH, ATTENTION_LOCAL_BYTES);

    take_operands(&block, recipe);
    TRY(recipe->status);
    TRY(describe_block(&block, &op));
    launch_tiles(&block, &op, recipe);
    return OAR_OK;
}

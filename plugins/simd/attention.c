/* softmax(queries x keys + mask) x values, with the transposes before and after it.
 *
 * The transposes become steps between elements. A thread packs one head's keys and values, and
 * then takes a few queries at a time, whose scores never leave its cache. */
#include "neighbours.h"
#include "rows.h"

#define QUERY_BLOCK 24 /* a multiple of every tile's height */
#define MOST_NODES 8

enum { QUERIES, KEYS, VALUES, MASK, RESULT, VIEW_COUNT };

/* A tensor as the matrices that a product sees. An axis that repeats has a step of 0. */
typedef struct view {
    const oar_value *value;
    int64_t steps[OAR_MAX_RANK];
} view;

typedef struct attention {
    const oar_node *scoring, *mixing;
    const oar_node *nodes[MOST_NODES];
    uint32_t node_count;
    view views[VIEW_COUNT];

    oar_shape scores; /* [heads..., queries, keys] */
    int64_t heads, queries, keys, depth, width;
    int64_t parts; /* of each head's queries */
    float cost;
} attention;

/* ---- Finding the block ---- */

static view plain_view(const oar_value *value)
{
    const oar_shape *shape = &value->shape;
    view plain = {.value = value};

    for (int32_t axis = 0; axis < shape->rank; axis++)
        plain.steps[axis] =
            shape->dims[axis] > 1 ? oar_shape_product(shape, axis + 1, shape->rank) : 0;
    return plain;
}

static view operand_view(attention *block, const oar_value *value, bool is_transposed)
{
    const oar_node *transpose = private_producer(value, OAR_OP_TRANSPOSE);
    const int32_t last = value->shape.rank - 1;
    const view source = plain_view(transpose ? transpose->inputs[0] : value);
    view seen = {.value = source.value};

    if (transpose)
        block->nodes[block->node_count++] = transpose;
    for (int32_t axis = 0; axis <= last; axis++) {
        const int32_t own = is_transposed && axis >= last - 1 ? 2 * last - 1 - axis : axis;
        seen.steps[axis] = source.steps[transpose ? transpose->attrs.transpose.order[own] : own];
    }
    return seen;
}

/* A product writes whole rows, so the last axis must stay where it is. */
static view result_view(attention *block, const oar_value *value)
{
    const oar_node *transpose = private_reader(value, OAR_OP_TRANSPOSE);
    const int32_t last = value->shape.rank - 1;

    if (!transpose || transpose->attrs.transpose.order[last] != last)
        return plain_view(value);

    const view target = plain_view(transpose->outputs[0]);
    view seen = {.value = target.value};
    block->nodes[block->node_count++] = transpose;
    for (int32_t axis = 0; axis <= last; axis++)
        seen.steps[transpose->attrs.transpose.order[axis]] = target.steps[axis];
    return seen;
}

static bool is_bare(const oar_node *matmul)
{
    return matmul && !matmul->inputs[OAR_PRODUCT_BIAS] && floats_of(matmul->inputs[0]) &&
           matmul->attrs.epilogue.activation.kind == OAR_UNARY_IDENTITY;
}

/* The mask is the product's residual, or is added after it. */
static bool find_scoring(attention *block, const oar_value *scores)
{
    const oar_node *add = private_producer(scores, OAR_OP_BINARY);
    const int32_t last = scores->shape.rank - 1;
    const oar_value *mask = NULL;

    block->scoring = private_producer(scores, OAR_OP_MATMUL);
    for (int i = 0; i < 2 && is_binary(add, OAR_BINARY_ADD) && !block->scoring; i++) {
        block->scoring = private_producer(add->inputs[i], OAR_OP_MATMUL);
        mask = add->inputs[!i];
    }
    if (!is_bare(block->scoring) ||
        !oar_shape_equal(&block->scoring->outputs[0]->shape, &scores->shape))
        return false;

    const oar_value *residual = block->scoring->inputs[OAR_PRODUCT_RESIDUAL];
    if (mask && (residual || mask->shape.dims[last] != scores->shape.dims[last]))
        return false;
    block->nodes[block->node_count++] = block->scoring;
    if (mask)
        block->nodes[block->node_count++] = add;
    if (mask || residual)
        block->views[MASK] = plain_view(mask ? mask : residual);
    return true;
}

static bool find_attention(const oar_node *softmax, attention *block)
{
    const oar_value *shares = softmax->outputs[0];
    const oar_node *mixing = private_reader(shares, OAR_OP_MATMUL);
    const oar_shape *scores = &shares->shape;
    const int32_t last = scores->rank - 1;

    *block = (attention){.mixing = mixing, .nodes = {softmax, mixing}, .node_count = 2};
    if (softmax->attrs.softmax.axis != last || !is_bare(mixing) || mixing->inputs[0] != shares ||
        mixing->attrs.matmul.transpose_a || mixing->inputs[OAR_PRODUCT_RESIDUAL] ||
        oar_shape_product(&mixing->outputs[0]->shape, 0, last) !=
            oar_shape_product(scores, 0, last) ||
        !find_scoring(block, softmax->inputs[0]))
        return false;

    const oar_node *scoring = block->scoring;
    const oar_matmul_attrs *attrs = &scoring->attrs.matmul;
    block->views[QUERIES] = operand_view(block, scoring->inputs[0], attrs->transpose_a);
    block->views[KEYS] = operand_view(block, scoring->inputs[1], attrs->transpose_b);
    block->views[VALUES] = operand_view(block, mixing->inputs[1], mixing->attrs.matmul.transpose_b);
    block->views[RESULT] = result_view(block, mixing->outputs[0]);
    block->scores = *scores;
    block->heads = oar_shape_product(scores, 0, last - 1);
    block->queries = scores->dims[last - 1];
    block->keys = scores->dims[last];
    block->depth = scoring->inputs[0]->shape.dims[attrs->transpose_a ? last - 1 : last];
    block->width = mixing->outputs[0]->shape.dims[last];
    return true;
}

/* ---- Planning ---- */

static int64_t packed_head(const attention *block)
{
    return packed_floats(block->depth, block->keys) + packed_floats(block->keys, block->width);
}

static int64_t own_floats(const attention *block)
{
    return packed_head(block) + smaller(QUERY_BLOCK, block->queries) * block->keys;
}

static float part_cost(const attention *block, int64_t parts)
{
    const int64_t rows = divide_up(block->queries, parts);

    return multiply_cost(rows, block->depth, block->keys) + softmax_cost(rows, block->keys) +
           multiply_cost(rows, block->keys, block->width) + moving_cost(packed_head(block));
}

/* Cutting a head evens out the threads' shares, but each part packs it again. */
static void share_heads(attention *block, int32_t threads)
{
    float least = INFINITY;

    block->cost = (float)block->heads * part_cost(block, 1);
    threads = useful_threads(threads, block->cost);
    for (int64_t parts = 1; parts <= smaller(threads, block->queries); parts++) {
        const float cost =
            (float)divide_up(block->heads * parts, threads) * part_cost(block, parts);
        if (cost < least) {
            least = cost;
            block->parts = parts;
        }
    }
}

static oar_status offer_attention(const oar_request *request)
{
    oar_operand operands[VIEW_COUNT];
    attention block;

    if (!find_attention(request->nodes[0], &block))
        return OAR_UNSUPPORTED;
    share_heads(&block, request->threads);
    for (int i = 0; i < VIEW_COUNT; i++)
        operands[i] = (oar_operand){.value = block.views[i].value};
    return core->propose(request, &(oar_candidate){.size = sizeof(oar_candidate),
                                                   .name = "attention",
                                                   .variant = VARIANT_attention,
                                                   .nodes = block.nodes,
                                                   .node_count = block.node_count,
                                                   .inputs = operands,
                                                   .input_count = RESULT,
                                                   .outputs = &operands[RESULT],
                                                   .output_count = 1,
                                                   .scratch_bytes = scratch_for(request->threads,
                                                                                own_floats(&block)),
                                                   .cost_us = block.cost});
}

static oar_status prepare_attention(kernel *self, const oar_preparation *preparation)
{
    if (!find_attention(self->node, self->state))
        return core->fail(OAR_BAD_ARGUMENT, "the nodes of '%s' are no attention", self->node->name);
    share_heads(self->state, preparation->threads);
    return OAR_OK;
}

/* ---- Running ---- */

/* One head's matrix of a view. */
typedef struct matrix {
    int64_t start, row_step, column_step;
} matrix;

static matrix matrix_of(const attention *block, int which, int64_t head)
{
    const int64_t *steps = block->views[which].steps;
    const int32_t last = block->scores.rank - 1;
    matrix found = {0, steps[last - 1], larger(steps[last], 1)};

    for (int32_t axis = last - 2; axis >= 0; head /= block->scores.dims[axis--])
        found.start += head % block->scores.dims[axis] * steps[axis];
    return found;
}

static packed_matrix pack_head(const job *work, float *to, int which, int64_t head)
{
    const attention *block = work->kernel->state;
    const matrix from = matrix_of(block, which, head);
    const bool is_keys = which == KEYS;

    return pack_matrix(
        to,
        &(plain_matrix){job_input(work, which) + from.start, is_keys ? block->depth : block->keys,
                        is_keys ? block->keys : block->width, from.row_step, from.column_step,
                        (is_keys ? block->scoring : block->mixing)->attrs.epilogue.scale});
}

static void attend(const job *work, int64_t head, range rows, float *scratch)
{
    const attention *block = work->kernel->state;
    const matrix queries = matrix_of(block, QUERIES, head), mask = matrix_of(block, MASK, head);
    const matrix result = matrix_of(block, RESULT, head);
    const packed_matrix keys = pack_head(work, scratch, KEYS, head);
    const packed_matrix values =
        pack_head(work, scratch + packed_floats(block->depth, block->keys), VALUES, head);
    const float *masks = job_input(work, MASK);
    float *scores = scratch + packed_head(block);

    for (int64_t row = rows.begin; row < rows.end; row += QUERY_BLOCK) {
        const int64_t count = smaller(QUERY_BLOCK, rows.end - row);

        multiply(
            &(product){.rows = count,
                       .input = job_input(work, QUERIES) + queries.start + row * queries.row_step,
                       .input_step = queries.row_step,
                       .term_step = queries.column_step,
                       .weights = keys,
                       .residual = masks ? masks + mask.start + row * mask.row_step : NULL,
                       .residual_step = mask.row_step,
                       .output = scores,
                       .output_step = block->keys});
        softmax_rows(scores, scores, count, block->keys);
        multiply(&(product){.rows = count,
                            .input = scores,
                            .input_step = block->keys,
                            .weights = values,
                            .output = job_output(work) + result.start + row * result.row_step,
                            .output_step = result.row_step});
    }
}

static void attend_parts(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const attention *block = work->kernel->state;

    for (int64_t item = begin; item < end; item++)
        attend(work, item / block->parts,
               part_of(block->queries, block->parts, item % block->parts),
               thread_scratch(work, thread, own_floats(block)));
}

static void run_attention(job *work)
{
    const attention *block = work->kernel->state;
    run_items(work, block->heads * block->parts, attend_parts);
}

const kernel_type attention_kernel = {OP_BIT(OAR_OP_SOFTMAX), offer_attention, sizeof(attention),
                                      prepare_attention, run_attention};

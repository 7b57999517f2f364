/* softmax(queries x keys + mask) x values, with the transposes before and after it.
 *
 * A thread packs one head's keys and values, and then takes a few queries at a time, whose scores
 * never leave its cache. */
#include "../common/attention.h"
#include "neighbours.h"
#include "rows.h"

#define QUERY_BLOCK 24 /* a multiple of every tile's height */

typedef struct attention {
    attention_block block;
    int64_t parts; /* of each head's queries */
    float cost;
} attention;

/* ---- Planning ---- */

static int64_t packed_head(const attention_block *block)
{
    return packed_floats(block->depth, block->keys) + packed_floats(block->keys, block->width);
}

static int64_t own_floats(const attention_block *block)
{
    return packed_head(block) + smaller(QUERY_BLOCK, block->queries) * block->keys;
}

static float part_cost(const attention_block *block, int64_t parts)
{
    const int64_t rows = divide_up(block->queries, parts);

    return multiply_cost(rows, block->depth, block->keys) + softmax_cost(rows, block->keys) +
           multiply_cost(rows, block->keys, block->width) + moving_cost(packed_head(block));
}

/* Cutting a head evens out the threads' shares, but each part packs it again. */
static void share_heads(attention *plan, int32_t threads)
{
    const attention_block *block = &plan->block;
    float least = INFINITY;

    plan->cost = (float)block->heads * part_cost(block, 1);
    threads = useful_threads(threads, plan->cost);
    for (int64_t parts = 1; parts <= smaller(threads, block->queries); parts++) {
        const float cost =
            (float)divide_up(block->heads * parts, threads) * part_cost(block, parts);
        if (cost < least) {
            least = cost;
            plan->parts = parts;
        }
    }
}

static oar_status offer_attention(const oar_request *request)
{
    oar_operand operands[VIEW_COUNT];
    attention plan;
    const attention_block *block = &plan.block;

    if (!find_attention(request->nodes[0], &plan.block))
        return OAR_UNSUPPORTED;
    share_heads(&plan, request->threads);
    for (int i = 0; i < VIEW_COUNT; i++)
        operands[i] = (oar_operand){.value = block->views[i].value};
    return core->propose(
        request, &(oar_candidate){.size = sizeof(oar_candidate),
                                  .name = "attention",
                                  .variant = VARIANT_attention,
                                  .nodes = block->nodes,
                                  .node_count = block->node_count,
                                  .inputs = operands,
                                  .input_count = RESULT,
                                  .outputs = &operands[RESULT],
                                  .output_count = 1,
                                  .scratch_bytes = scratch_for(request->threads, own_floats(block)),
                                  .cost_us = plan.cost});
}

static oar_status prepare_attention(kernel *self, const oar_preparation *preparation)
{
    attention *plan = self->state;

    if (!find_attention(self->node, &plan->block))
        return core->fail(OAR_BAD_ARGUMENT, "the nodes of '%s' are no attention", self->node->name);
    share_heads(plan, preparation->threads);
    return OAR_OK;
}

/* ---- Running ---- */

/* One head's matrix of a view. */
typedef struct matrix {
    int64_t start, row_step, column_step;
} matrix;

static matrix matrix_of(const attention_block *block, int which, int64_t head)
{
    const int64_t *steps = block->views[which].steps;
    const int32_t last = block->scores.rank - 1;
    matrix found = {0, steps[last - 1], larger(steps[last], 1)};

    for (int32_t axis = last - 2; axis >= 0; head /= block->scores.dims[axis--])
        found.start += head % block->scores.dims[axis] * steps[axis];
    return found;
}

static const attention_block *block_of(const job *work)
{
    return &((const attention *)work->kernel->state)->block;
}

static packed_matrix pack_head(const job *work, float *to, int which, int64_t head)
{
    const attention_block *block = block_of(work);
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
    const attention_block *block = block_of(work);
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
    const attention *plan = work->kernel->state;

    for (int64_t item = begin; item < end; item++)
        attend(work, item / plan->parts,
               part_of(plan->block.queries, plan->parts, item % plan->parts),
               thread_scratch(work, thread, own_floats(&plan->block)));
}

static void run_attention(job *work)
{
    const attention *plan = work->kernel->state;
    run_items(work, plan->block.heads * plan->parts, attend_parts);
}

const kernel_type attention_kernel = {OP_BIT(OAR_OP_SOFTMAX), offer_attention, sizeof(attention),
                                      prepare_attention, run_attention};

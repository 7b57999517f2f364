/* Fused blocks: candidates that cover several nodes. A block runs where its last node stood, and
 * is taken, longest first, if no node of it has a better place. */
#include "plan/planner.h"

#include <string.h>

static bool covers(const oar_candidate *block, const oar_node *node)
{
    for (uint32_t i = 0; i < block->node_count; i++)
        if (block->nodes[i] == node)
            return true;
    return false;
}

static bool is_read_by(const oar_candidate *block, const oar_value *value)
{
    for (uint32_t i = 0; i < value->reader_count; i++)
        if (covers(block, value->readers[i]))
            return true;
    return false;
}

/* Whether its nodes are in the graph, in order, and free for this place. */
static bool may_claim(const oar_planner *planner, const oar_option *block, const bool *is_claimed)
{
    const oar_candidate *candidate = &block->candidate;

    for (uint32_t i = 0; i < candidate->node_count; i++) {
        const oar_node_record *node = oar__node(candidate->nodes[i]);
        if (node->is_removed || is_claimed[node->index] ||
            (i && node->index <= oar__node(candidate->nodes[i - 1])->index))
            return false;

        const oar_options *alone = &planner->task_of[node->index]->options;
        if (alone->count && alone->items[0].place->rank < block->place->rank)
            return false;
    }
    return true;
}

/* A result that is wanted outside must be written, and not before the block's last node. */
static bool serves_outside(const oar_candidate *block, const oar_value *result)
{
    const size_t last = oar__node(block->nodes[block->node_count - 1])->index;
    bool is_wanted = result->is_output;

    for (uint32_t i = 0; i < result->reader_count; i++) {
        if (covers(block, result->readers[i]))
            continue;
        if (oar__node(result->readers[i])->index < last)
            return false;
        is_wanted = true;
    }
    return !is_wanted || oar__lists_value(block->outputs, block->output_count, result);
}

static bool has_whole_border(const oar_candidate *block)
{
    for (uint32_t n = 0; n < block->node_count; n++) {
        const oar_node *node = block->nodes[n];
        for (uint32_t i = 0; i < node->input_count; i++) {
            const oar_value *value = node->inputs[i];
            if (value && !value->is_constant && !covers(block, value->producer) &&
                !oar__lists_value(block->inputs, block->input_count, value))
                return false;
        }
        for (uint32_t i = 0; i < node->output_count; i++)
            if (!serves_outside(block, node->outputs[i]))
                return false;
    }
    return true;
}

static bool keeps_to_border(const oar_candidate *block)
{
    for (uint32_t i = 0; i < block->input_count; i++) {
        const oar_value *value = block->inputs[i].value;
        if (value && (!is_read_by(block, value) || covers(block, value->producer)))
            return false;
    }
    for (uint32_t i = 0; i < block->output_count; i++)
        if (block->outputs[i].value && !covers(block, block->outputs[i].value->producer))
            return false;
    return true;
}

static bool is_alike(const oar_option *a, const oar_option *b)
{
    return a->place->rank == b->place->rank && a->candidate.node_count == b->candidate.node_count &&
           memcmp(a->candidate.nodes, b->candidate.nodes,
                  a->candidate.node_count * sizeof *a->candidate.nodes) == 0;
}

/* The options for the best block that starts with this task. They were offered by rank. */
static oar_options best_block(oar_planner *planner, const oar_task *task, const bool *is_claimed)
{
    oar_options best = {0};

    for (size_t i = 0; i < task->blocks.count; i++) {
        const oar_option *block = &task->blocks.items[i];
        if (!may_claim(planner, block, is_claimed) || !has_whole_border(&block->candidate) ||
            !keeps_to_border(&block->candidate))
            continue;

        if (best.count && block->place->rank == best.items[0].place->rank &&
            block->candidate.node_count > best.items[0].candidate.node_count)
            best.count = 0;
        if (!best.count || is_alike(block, &best.items[0]))
            OAR_KEEP(planner, best, *block);
    }
    return best;
}

void oar__form_blocks(oar_planner *planner)
{
    oar_task **tasks = planner->tasks.items; /* still one for each node, by its index */
    bool *is_claimed = OAR_SCRATCH(planner, bool, planner->tasks.count);
    size_t kept = 0;

    for (size_t i = 0; i < planner->tasks.count; i++) {
        oar_task *task = tasks[i];
        const oar_options block = task ? best_block(planner, task, is_claimed) : (oar_options){0};

        if (block.count) {
            const oar_candidate *candidate = &block.items[0].candidate;
            task->options = block;
            for (uint32_t n = 0; n < candidate->node_count; n++) {
                const size_t index = oar__node(candidate->nodes[n])->index;
                is_claimed[index] = true;
                planner->task_of[index] = task;
                tasks[index] = n + 1 == candidate->node_count ? task : NULL;
            }
        } else if (task) {
            tasks[kept++] = task;
        }
    }
    planner->tasks.count = kept;
}

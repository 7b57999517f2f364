/* Fused blocks: candidates that cover several nodes. A block runs where its last node stood. By
 * priority it is taken, longest first, if no node of it has a better place. */
#include "plan/planner.h"

#include <stdlib.h>
#include <string.h>

/* ---- Which blocks can run at all ---- */

static bool covers(const oar_option *block, const oar_node *node)
{
    for (uint32_t i = 0; i < block->node_count; i++)
        if (block->nodes[i] == node)
            return true;
    return false;
}

/* Whether its nodes are in the graph, each once, and free to run on its place. */
static bool may_cover(const oar_planner *planner, const oar_option *block)
{
    const bool needs_sending =
        block->place->is_implied ? !oar__is_lossless(block) : block->place->is_extra;

    for (uint32_t i = 0; i < block->node_count; i++) {
        const oar_node_record *node = oar__node(block->nodes[i]);
        if (node->is_removed || (i && node->index <= oar__node(block->nodes[i - 1])->index))
            return false;

        if (node->updates_state && block->place->place.precision != OAR_FLOAT32)
            return false;

        const oar_place_set places = planner->offers[node->index]->direction.places;
        if (places ? !oar__is_among(planner, places, block->place) : needs_sending)
            return false;
    }
    return true;
}

/* A result that is wanted outside must be written, and not before the block's last node. */
static bool serves_outside(const oar_option *block, const oar_value *result)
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
    return !is_wanted ||
           oar__lists_value(block->candidate.outputs, block->candidate.output_count, result);
}

/* It writes all that is wanted outside, and reads nothing that it makes. */
static bool fits_the_graph(const oar_option *block)
{
    const oar_candidate *candidate = &block->candidate;

    for (uint32_t i = 0; i < candidate->input_count; i++)
        if (candidate->inputs[i].value && covers(block, candidate->inputs[i].value->producer))
            return false;
    for (uint32_t n = 0; n < block->node_count; n++)
        for (uint32_t i = 0; i < block->nodes[n]->output_count; i++)
            if (!serves_outside(block, block->nodes[n]->outputs[i]))
                return false;
    return true;
}

static int compare_nodes(const void *left, const void *right)
{
    const size_t a = oar__node(*(const oar_node *const *)left)->index;
    const size_t b = oar__node(*(const oar_node *const *)right)->index;
    return (a > b) - (a < b);
}

/* The candidate keeps the plugin's order. */
static void put_in_running_order(oar_planner *planner, oar_option *block)
{
    const oar_node **nodes = OAR_ARRAY(planner->graph, const oar_node *, block->node_count);

    memcpy(nodes, block->nodes, block->node_count * sizeof *nodes);
    qsort(nodes, block->node_count, sizeof *nodes, compare_nodes);
    block->nodes = nodes;
}

/* A block that can run belongs to the task of its earliest node. */
void oar__check_blocks(oar_planner *planner)
{
    for (size_t i = 0; i < planner->tasks.count; i++) {
        const oar_options offered = planner->tasks.items[i]->blocks;

        planner->tasks.items[i]->blocks.count = 0;
        for (size_t j = 0; j < offered.count; j++) {
            oar_option block = offered.items[j];

            put_in_running_order(planner, &block);
            if (may_cover(planner, &block) && fits_the_graph(&block))
                OAR_KEEP(planner, planner->offers[oar__node(block.nodes[0])->index]->blocks, block);
        }
    }
}

/* ---- Taking them ---- */

/* Makes one task of a task and the later ones that its options cover. */
static void absorb(oar_planner *planner, oar_task *task)
{
    const oar_option *option = &task->options.items[0];

    for (uint32_t n = 0; n < option->node_count; n++) {
        const size_t index = oar__node(option->nodes[n])->index;
        planner->task_of[index] = task;
        planner->tasks.items[index] = n + 1 == option->node_count ? task : NULL;
    }
}

/* Gives each node's task, from the first on, the options that `settle` picks. A node of a block
 * that has been taken is passed over. */
static void settle_tasks(oar_planner *planner,
                         oar_options (*settle)(oar_planner *planner, const oar_task *task))
{
    size_t kept = 0;

    for (size_t i = 0; i < planner->tasks.count; i++) {
        oar_task *task = planner->offers[i];

        if (planner->task_of[i] == task) {
            task->options = settle(planner, task);
            task->blocks.count = 0;
            if (task->options.count)
                absorb(planner, task);
        }
        if (planner->tasks.items[i])
            planner->tasks.items[kept++] = planner->tasks.items[i];
    }
    planner->tasks.count = kept;
}

static oar_options the_chosen(oar_planner *planner, const oar_task *task)
{
    (void)planner;
    return (oar_options){(oar_option *)task->chosen, 1, 1};
}

void oar__keep_chosen(oar_planner *planner)
{
    settle_tasks(planner, the_chosen);
}

/* In halves, so that an implied place fits between two others. */
static int32_t rank_of(const oar_planner *planner, const oar_option *option)
{
    const oar_listed_place *place = option->place;

    if (place->rank == planner->plan->favourite)
        return -2;
    return place->is_implied ? 2 * place->precedes - 1 : 2 * place->rank;
}

static bool may_claim(const oar_planner *planner, const oar_option *block)
{
    for (uint32_t i = 0; i < block->node_count; i++) {
        const size_t index = oar__node(block->nodes[i])->index;
        const oar_options *alone = &planner->offers[index]->options;

        if (planner->task_of[index] != planner->offers[index])
            return false;
        for (size_t j = 0; j < alone->count; j++)
            if (rank_of(planner, &alone->items[j]) < rank_of(planner, block))
                return false;
    }
    return true;
}

static void consider(oar_planner *planner, oar_options *best, const oar_option *option)
{
    const oar_option *rival = best->count ? &best->items[0] : NULL;
    const int32_t lead = rival ? rank_of(planner, rival) - rank_of(planner, option) : 1;

    if (lead > 0 || (lead == 0 && option->node_count > rival->node_count))
        best->count = 0;
    if (!best->count ||
        (lead == 0 && option->node_count == rival->node_count &&
         !memcmp(option->nodes, rival->nodes, rival->node_count * sizeof *rival->nodes)))
        OAR_KEEP(planner, *best, *option);
}

static oar_options the_best_ranked(oar_planner *planner, const oar_task *task)
{
    oar_options best = {0};

    for (size_t i = 0; i < task->blocks.count; i++)
        if (may_claim(planner, &task->blocks.items[i]))
            consider(planner, &best, &task->blocks.items[i]);
    for (size_t i = 0; i < task->options.count; i++)
        consider(planner, &best, &task->options.items[i]);
    return best;
}

void oar__keep_best_ranked(oar_planner *planner)
{
    settle_tasks(planner, the_best_ranked);
}

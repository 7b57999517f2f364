/* Regions for plugins that compile graphs.
 *
 * A task's wave is the most times that any path to it has left the place. A path that leaves a
 * wave's tasks comes back only in a later wave, so each wave is one region, and none makes a cycle.
 * Within a wave the other places' tasks run first, since they may feed the region. */
#include "plan/planner.h"

#include <stdlib.h>

typedef struct sorted_task {
    size_t turn; /* twice the wave, plus one in the region */
    oar_task *task;
} sorted_task;

static const oar_candidate *coverage(const oar_task *task)
{
    return &task->options.items[0].candidate;
}

static size_t find_turn(const oar_planner *planner, const sorted_task *earlier,
                        const oar_task *task, bool is_member)
{
    size_t turn = is_member;

    for (uint32_t i = 0; i < coverage(task)->input_count; i++) {
        const oar_value *value = coverage(task)->inputs[i].value;
        if (!value || !value->producer)
            continue;

        const size_t source = earlier[oar__task_of(planner, value->producer)->index].turn;
        const size_t soonest = source + (source % 2 != is_member);
        if (soonest > turn)
            turn = soonest;
    }
    return turn;
}

static int compare_turns(const void *left, const void *right)
{
    const sorted_task *a = left, *b = right;

    if (a->turn != b->turn)
        return a->turn < b->turn ? -1 : 1;
    return a->task->index < b->task->index ? -1 : 1;
}

/* The marks hold the turn of the last region that had a node inside, or a value as an input. */
typedef struct region_maker {
    oar_planner *planner;
    const oar_listed_place *place;
    size_t *node_marks, *value_marks;
    size_t turn;
} region_maker;

static bool is_inside(const region_maker *maker, const oar_node *node)
{
    return node && maker->node_marks[oar__node(node)->index] == maker->turn;
}

static bool leaves(const region_maker *maker, const oar_value *result)
{
    for (uint32_t i = 0; i < result->reader_count; i++)
        if (!is_inside(maker, result->readers[i]))
            return true;
    return result->is_output;
}

static void find_border(region_maker *maker, oar_request *request)
{
    OAR_LIST(const oar_value *) inputs = {0}, outputs = {0};

    for (uint32_t n = 0; n < request->node_count; n++) {
        const oar_node *node = request->nodes[n];
        for (uint32_t i = 0; i < node->input_count; i++) {
            const oar_value *value = node->inputs[i];
            if (!value || is_inside(maker, value->producer) ||
                maker->value_marks[oar__value(value)->index] == maker->turn)
                continue;
            maker->value_marks[oar__value(value)->index] = maker->turn;
            OAR_PUSH(maker->planner, inputs, value);
        }
        for (uint32_t i = 0; i < node->output_count; i++)
            if (leaves(maker, node->outputs[i]))
                OAR_PUSH(maker->planner, outputs, node->outputs[i]);
    }
    request->inputs = inputs.items;
    request->input_count = (uint32_t)inputs.count;
    request->outputs = outputs.items;
    request->output_count = (uint32_t)outputs.count;
}

/* Offers the tasks as a whole. If the place takes that, the first task stands for them all. */
static bool merge(region_maker *maker, const sorted_task *members, size_t count)
{
    oar_planner *planner = maker->planner;
    OAR_LIST(const oar_node *) nodes = {0};
    oar_options offered = {0}, whole = {0};

    maker->turn = members[0].turn;
    for (size_t i = 0; i < count; i++) {
        const oar_option *part = &members[i].task->options.items[0];
        for (uint32_t n = 0; n < part->node_count; n++) {
            maker->node_marks[oar__node(part->nodes[n])->index] = maker->turn;
            OAR_PUSH(planner, nodes, part->nodes[n]);
        }
    }

    oar_request request = {.nodes = nodes.items, .node_count = (uint32_t)nodes.count};
    find_border(maker, &request);
    if (!request.output_count ||
        !oar__collect(planner, maker->place, request, &planner->graph->arena, &offered))
        return false;
    for (size_t i = 0; i < offered.count; i++)
        if (offered.items[i].node_count == nodes.count)
            OAR_KEEP(planner, whole, offered.items[i]);
    if (!whole.count)
        return false;

    members[0].task->options = whole;
    for (size_t i = 0; i < nodes.count; i++)
        planner->task_of[oar__node(nodes.items[i])->index] = members[0].task;
    return true;
}

static void form_regions_of(oar_planner *planner, const oar_listed_place *place)
{
    const size_t count = planner->tasks.count;
    sorted_task *order = OAR_SCRATCH(planner, sorted_task, count);
    region_maker maker = {
        .planner = planner,
        .place = place,
        .node_marks = OAR_SCRATCH(planner, size_t, planner->graph->node_count),
        .value_marks = OAR_SCRATCH(planner, size_t, planner->graph->value_count),
    };

    for (size_t i = 0; i < count; i++) {
        oar_task *task = planner->tasks.items[i];
        task->index = i;
        order[i].turn = find_turn(planner, order, task, task->options.items[0].place == place);
        order[i].task = task;
    }
    qsort(order, count, sizeof *order, compare_turns);

    planner->tasks.count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end].turn == order[first].turn)
            end++;

        const bool is_merged =
            order[first].turn % 2 && end - first > 1 && merge(&maker, order + first, end - first);
        for (size_t i = first; i < (is_merged ? first + 1 : end); i++)
            planner->tasks.items[planner->tasks.count++] = order[i].task;
    }
}

bool oar__form_regions(oar_planner *planner)
{
    const oar_places *places = &planner->job->settings->places;
    const size_t count = planner->tasks.count;

    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        if (place->device && place->device->plugin->compiles_regions)
            form_regions_of(planner, place);
    }
    return planner->tasks.count < count;
}

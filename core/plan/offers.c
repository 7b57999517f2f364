/* The priority policy: each node goes to the first listed place that takes it. */
#include "base/status.h"
#include "graph/op_table.h"
#include "passes/passes.h"
#include "plan/planner.h"

static void note_decline(oar_planner *planner, oar_task *task, const oar_listed_place *place,
                         const char *reason)
{
    task->declines = oar__plan_text(planner, "%s%s%s declined: %s", task->declines,
                                    *task->declines ? "; " : "", place->name, reason);
}

static void ask_place(oar_planner *planner, oar_task *task, const oar_listed_place *place)
{
    oar_options offered = {0};
    const size_t before = task->options.count;

    if (!oar__collect(planner, place, oar__request_for(&task->node), &offered)) {
        note_decline(planner, task, place, oar__message());
        return;
    }
    for (size_t i = 0; i < offered.count; i++) {
        if (offered.items[i].candidate.node_count == 1)
            OAR_KEEP(planner, task->options, offered.items[i]);
        else
            OAR_KEEP(planner, task->blocks, offered.items[i]);
    }
    if (task->options.count == before)
        note_decline(planner, task, place, "it takes this op only within a block");
}

/* How much of a product's epilogue must come off for the place to take it; 0 if that is no help. */
static int depth_to_peel(oar_planner *planner, const oar_node *product,
                         const oar_listed_place *place)
{
    for (int depth = OAR_PEEL_ACTIVATION; depth <= OAR_PEEL_ALL; depth++) {
        const oar_value *inputs[4];
        oar_node trial;
        const oar_node *offered = &trial;
        oar_options options = {0};

        if (oar__try_peeling(product, depth, &trial, inputs) &&
            oar__collect(planner, place, oar__request_for(&offered), &options))
            return depth;
    }
    return 0;
}

/* Asks rank after rank. If a place would take the node but for its epilogue, this stops there,
 * and sets `peel`. */
static oar_task *find_place(oar_planner *planner, const oar_node *node, int *peel)
{
    const oar_places *places = &planner->settings->places;
    oar_task *task = OAR_SCRATCH(planner, oar_task, 1);

    *task = (oar_task){.node = node, .declines = ""};
    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        if ((place->is_fallback && places->is_strict) ||
            (task->options.count && place->rank > task->options.items[0].place->rank))
            break;

        ask_place(planner, task, place);
        if (peel && !task->options.count && (*peel = depth_to_peel(planner, node, place)))
            break;
    }
    return task;
}

typedef struct product_offer {
    oar_task *task;
    int peel;
} product_offer;

/* Products come first, since peeling changes the graph. Their tasks are kept, as offers for them
 * cost the most. Peeling waits for the last offer, so that plugins see a linked graph. */
static product_offer *offer_products(oar_planner *planner, size_t *count)
{
    OAR_LIST(product_offer) offers = {0};
    bool has_changed = false;

    OAR_EACH_NODE (node, planner->graph) {
        if (oar__is_product(node)) {
            product_offer offer = {0};
            offer.task = find_place(planner, node, &offer.peel);
            OAR_PUSH(planner, offers, offer);
        }
    }
    for (size_t i = 0; i < offers.count; i++) {
        if (offers.items[i].peel) {
            oar__peel_epilogue(planner->graph, offers.items[i].task->node, offers.items[i].peel);
            has_changed = true;
        }
    }
    if (has_changed)
        oar__link(planner->graph);
    *count = offers.count;
    return offers.items;
}

void oar__collect_offers(oar_planner *planner)
{
    size_t product_count;
    const product_offer *products = offer_products(planner, &product_count);

    planner->task_of = OAR_SCRATCH(planner, oar_task *, planner->graph->node_count);
    for (size_t i = 0; i < product_count; i++)
        if (!products[i].peel)
            planner->task_of[oar__node(products[i].task->node)->index] = products[i].task;

    OAR_EACH_NODE (node, planner->graph) {
        oar_task **task = &planner->task_of[oar__node(node)->index];
        if (!*task)
            *task = find_place(planner, node, NULL);
        OAR_PUSH(planner, planner->tasks, *task);
    }
}

void oar__require_places(oar_planner *planner)
{
    const oar_task *first = NULL;
    size_t count = 0;

    for (size_t i = planner->tasks.count; i-- > 0;) {
        if (!planner->tasks.items[i]->options.count) {
            first = planner->tasks.items[i];
            count++;
        }
    }
    if (first)
        oar__refuse(planner->graph, OAR_UNSUPPORTED, "no %splace takes %s '%s'%s: %s",
                    planner->settings->places.is_strict ? "listed " : "",
                    oar__node_text(first->node).text, first->node->name,
                    count > 1 ? oar__plan_text(planner, " (nor %zu more after it)", count - 1) : "",
                    first->declines);
}

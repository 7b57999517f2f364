#include "plan/ferry.h"

#include "base/shape.h"
#include "base/status.h"
#include "plan/routes.h"

void oar__ferry_start(oar_ferry *ferry, oar_plan_job job)
{
    oar_plan *plan = &ferry->plan;

    *ferry = (oar_ferry){.job = job, .plan.holdings.store = job.store};
    ferry->planner = (oar_planner){
        .job = &ferry->job,
        .plan = plan,
        .graph = &plan->graph,
        .workshop = {&job.settings->places, &plan->graph, &plan->holdings, NULL},
        .forest = {.arena = &ferry->planner.scratch, .penalty_us = OAR_PRIORITY_PENALTY_US},
    };
}

void oar__ferry_clear(oar_ferry *ferry)
{
    oar__destroy_queues(&ferry->planner.workshop.queues);
    oar__arena_clear(&ferry->planner.scratch);
    oar__plan_clear(&ferry->plan);
}

typedef struct crossing {
    oar_planner *planner;
    const oar_value *value;
    oar_full_form from, to;
    const oar_hop *hop;
    const char *way; /* so far */
} crossing;

static void name_hops(crossing *c, const oar_hop *hop)
{
    if (!hop->previous)
        return;
    name_hops(c, hop->previous);
    c->way = oar__plan_text(c->planner, "%s%s%s (%s -> %s)", c->way ? c->way : "",
                            c->way ? ", " : "", oar__work_name(&hop->work),
                            oar__form_text(c->planner, c->value, hop->previous->form),
                            oar__form_text(c->planner, c->value, hop->form));
}

static void find_way(oar_graph *graph, void *context)
{
    crossing *c = context;

    (void)graph;
    c->hop =
        oar__require_route(c->planner, oar__route_between(c->planner, c->value, c->from, c->to),
                           c->value, c->from, c->to);
    name_hops(c, c->hop);
}

static oar_status cross(crossing c, oar_buffer from, void *to, const char **way)
{
    if (!oar_shape_count(&c.value->shape))
        return OAR_OK;

    c.way = *way;
    const oar_status status = oar__build(c.planner->graph, find_way, &c);
    *way = c.way;
    return status == OAR_OK ? oar__follow_route(&c.planner->workshop, c.value, from, c.hop, to)
                            : status;
}

static crossing homeward(oar_ferry *ferry, const oar_copy *copy)
{
    return (crossing){.planner = &ferry->planner,
                      .value = copy->value,
                      .from = copy->form,
                      .to = oar__plain_form(copy->value)};
}

oar_status oar__bring_home(oar_ferry *ferry, const oar_copy *copy, oar_buffer from, void *plain)
{
    const char *way = NULL;
    return cross(homeward(ferry, copy), from, plain, &way);
}

oar_status oar__round_trip(oar_ferry *ferry, const oar_copy *copy, const void *plain, void *back,
                           const char **way)
{
    const crossing home = homeward(ferry, copy);
    crossing out = home;
    void *block;

    out.from = home.to;
    out.to = home.from;
    *way = NULL;
    OAR_TRY(oar__allocate_block(copy->form.device, &copy->storage, &block));

    oar_status status = cross(out, (oar_buffer){(void *)plain, 0}, block, way);
    if (status == OAR_OK)
        status = cross(home, (oar_buffer){block, 0}, back, way);
    oar__free_block(copy->form.device, block);
    return status;
}

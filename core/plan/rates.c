/* Each rate comes from a graph of one op, which is planned on the place and timed step by step. */
#include "plan/rates.h"

#include "base/status.h"
#include "graph/build.h"
#include "plan/plan.h"

/* A probe that is over sooner has not filled the device, and is repeated on a larger batch. */
#define FULL_US 500.0
#define LARGE_BATCH 16

typedef struct probe {
    const oar_value *(*build)(oar_graph *graph, const oar_value *x);
    oar_shape shape;
    double compute_us, upload_us, download_us;
    uint64_t multiply_adds;
    double difficulty;
} probe;

static const oar_value *convolve(oar_graph *graph, const oar_value *x)
{
    const oar_window window = {
        .strides = {1, 1}, .dilations = {1, 1}, .pads_begin = {1, 1}, .pads_end = {1, 1}};
    const int64_t channels = x->shape.dims[1];
    const oar_value *filter =
        oar__filled(graph, OAR_FLOAT32, &(oar_shape){4, {channels, channels, 3, 3}}, 0.01);

    return oar__conv(graph, x, filter, NULL, &window, 1);
}

static const oar_value *add(oar_graph *graph, const oar_value *x)
{
    return oar__binary(graph, OAR_BINARY_ADD, x,
                       oar__add_input(graph, "y", OAR_FLOAT32, &x->shape));
}

static void build_probe(oar_graph *graph, void *context)
{
    const probe *p = context;

    graph->source_name = "probe";
    oar__add_output(graph, p->build(graph, oar__add_input(graph, "x", OAR_FLOAT32, &p->shape)));
}

static oar_status lower_probe(oar_graph *graph, void *context)
{
    return oar__build(graph, build_probe, context);
}

/* The times stay 0 if the place has no kernel for it. */
static oar_status time_probe(oar_plan_job job, probe *p)
{
    oar_plan plan;

    job.context = p;

    const oar_status status = oar__make_plan(&job, &plan);
    for (size_t i = 0; status == OAR_OK && i < plan.steps.count; i++) {
        const oar_step *step = &plan.steps.items[i];
        if (step->report.node_count) {
            p->compute_us = step->report.cost_us;
            p->multiply_adds = step->report.multiply_adds;
            p->difficulty = oar__difficulty(&step->work);
        } else if (!step->work.option && step->work.is_upload) {
            p->upload_us = step->report.cost_us * (double)(4 * oar_shape_count(&p->shape)) /
                           (double)step->work.bytes;
        } else if (!step->work.option) {
            p->download_us = step->report.cost_us;
        }
    }

    const bool lacked_team = plan.lacked_team;
    oar__plan_clear(&plan);
    if (lacked_team)
        return oar__fail(OAR_UNSUPPORTED, "nothing can be timed while another run has the threads");
    return status == OAR_UNSUPPORTED ? OAR_OK : status;
}

static oar_status time_full_probe(const oar_plan_job *job, probe *p)
{
    OAR_TRY(time_probe(*job, p));
    if (!p->compute_us || p->compute_us >= FULL_US)
        return OAR_OK;

    probe large = {.build = p->build, .shape = p->shape};
    large.shape.dims[0] = LARGE_BATCH;
    OAR_TRY(time_probe(*job, &large));
    if (large.compute_us)
        *p = large;
    return OAR_OK;
}

/* In billions a second. */
static double rate(double amount, double time_us)
{
    return time_us > 0 ? amount / time_us / 1e3 : 0;
}

static oar_status time_probes(const oar_plan_job *job, const oar_listed_place *place,
                              oar_rates *rates)
{
    probe small = {.build = add, .shape = {4, {1, 4, 2, 2}}};
    probe sum = {.build = add, .shape = {4, {1, 64, 64, 64}}};
    probe product = {.build = convolve, .shape = {4, {1, 96, 28, 28}}};

    OAR_TRY(time_probe(*job, &small));
    OAR_TRY(time_full_probe(job, &sum));
    OAR_TRY(time_full_probe(job, &product));

    const double elements = (double)oar_shape_count(&sum.shape);
    *rates = (oar_rates){
        .gflops = rate(2 * (double)product.multiply_adds, product.compute_us),
        .gigabytes =
            rate(3 * elements * (double)oar_dtype_size(place->place.precision), sum.compute_us),
        .launch_us = small.compute_us,
        .transfer_gigabytes = rate(4 * elements, sum.upload_us),
        .wait_us = small.download_us,
    };

    /* A kernel such as Winograd's is quicker than its place's others, and its estimate says so. */
    oar_rates typical = *rates;
    typical.gflops *= product.difficulty;
    typical.gigabytes *= sum.difficulty;

    oar_cost_table *table = oar__cost_table(job->costs, place->device);
    return table ? oar__note_rates(table, place, &typical) : OAR_NO_MEMORY;
}

oar_status oar__measure_rates(oar_costs *costs, const oar_listed_place *place, oar_rates *rates)
{
    oar_plan_settings settings = {.places = {.is_strict = true, .threads = costs->threads},
                                  .policy = OAR_POLICY_PRIORITY};
    oar_store store = {0};
    const oar_plan_job job = {.settings = &settings,
                              .store = &store,
                              .costs = costs,
                              .lower = lower_probe,
                              .measuring = OAR_MEASURE_NEVER,
                              .favourite = OAR_NO_FAVOURITE,
                              .is_draft = true,
                              .times_steps = true};
    oar_status status = oar__resolve_places(place->device->backend->runtime, place->name,
                                            &store.arena, &settings.places);
    if (status == OAR_OK)
        status = time_probes(&job, place, rates);
    oar__store_clear(&store);
    OAR_TRY(status);
    return oar__save_costs(costs);
}

oar_status oar__learn_rates(oar_costs *costs, const oar_places *places)
{
    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        oar_rates rates = {0};

        if (!place->device || place->is_fallback || place->is_extra)
            continue;

        const oar_cost_table *table = oar__cost_table(costs, place->device);
        if (!table)
            return OAR_NO_MEMORY;
        if (oar__noted_rates(table, place, &rates))
            continue;

        const oar_status status = oar__measure_rates(costs, place, &rates);
        if (status != OAR_UNSUPPORTED)
            OAR_TRY(status);
    }
    return OAR_OK;
}

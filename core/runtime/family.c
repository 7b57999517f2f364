#include "runtime/family.h"

#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "base/threads.h"
#include "import/import.h"

#include <string.h>

/* Idle packed constants may take twice the weights' room, and this much more. */
#define SPARE_IDLE_BYTES ((uint64_t)4 << 20)

/* ---- Creating ---- */

static oar_status name_outputs(oar_family *family, const oar_predictor_options *options)
{
    const oar_program *program = &family->model->program;
    const char **names = OAR_NEW(&family->arena, const char *, family->output_count);

    family->settings.output_names = names;
    family->fetches = OAR_NEW(&family->arena, const oar_variable *, family->fetch_count);
    if (!names || !family->fetches)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < program->info.output_count; i++)
        *names++ = program->info.outputs[i].name;
    for (size_t i = 0; i < family->fetch_count; i++) {
        const char *name = options->fetches ? options->fetches[i] : NULL;
        if (!name)
            return oar__fail(OAR_BAD_ARGUMENT, "fetch %zu has no name", i);
        family->fetches[i] = oar__find_variable(program, name);
        if (!family->fetches[i])
            return oar__fail(OAR_BAD_ARGUMENT, "the model has no tensor '%s' to fetch", name);
        *names++ = family->fetches[i]->declared.name;
    }
    return OAR_OK;
}

static oar_status configure(oar_family *family, const oar_predictor_options *options)
{
    const oar_program *program = &family->model->program;
    oar_plan_settings *settings = &family->settings;

    if (options->threads < 0 || options->threads > OAR_MAX_THREADS)
        return oar__fail(OAR_BAD_ARGUMENT, "%d threads are outside 1 to %d", options->threads,
                         OAR_MAX_THREADS);
    if (options->reuse < OAR_REUSE_KEEP_INPUTS || options->reuse > OAR_REUSE_ALL)
        return oar__fail(OAR_BAD_ARGUMENT, "%d is no level of memory reuse", options->reuse);
    OAR_TRY(oar__program_check_runnable(program));

    family->input_count = program->info.input_count;
    family->fetch_count = options->fetch_count;
    family->output_count = program->info.output_count + options->fetch_count;
    family->store.idle_budget = 2 * program->info.weight_bytes + SPARE_IDLE_BYTES;
    OAR_TRY(name_outputs(family, options));

    settings->disabled_passes = options->disabled_passes;
    settings->reuse = options->reuse;
    settings->places.is_strict = options->strict;
    settings->places.threads = options->threads ? options->threads : oar__available_threads();
    return oar__resolve_places(family->runtime, options->places, &family->arena, &settings->places);
}

oar_status oar__family_create(oar_runtime *runtime, oar_model *model,
                              const oar_predictor_options *options, oar_family **family)
{
    oar_family *made = oar__allocate(sizeof *made);
    if (!made)
        return OAR_NO_MEMORY;

    atomic_init(&made->references, 1);
    pthread_mutex_init(&made->lock, NULL);
    atomic_fetch_add(&runtime->references, 1);
    made->runtime = runtime;
    made->model = oar__model_retain(model);

    const oar_status status = configure(made, options);
    if (status == OAR_OK)
        *family = made;
    else
        oar__family_release(made);
    return status;
}

oar_family *oar__family_retain(oar_family *family)
{
    atomic_fetch_add(&family->references, 1);
    return family;
}

static void drop_plan(oar_shared_plan *plan)
{
    if (plan && --plan->references == 0) {
        oar__plan_clear(&plan->plan);
        oar__free(plan);
    }
}

void oar__family_release(oar_family *family)
{
    if (atomic_fetch_sub(&family->references, 1) > 1)
        return;
    for (size_t i = 0; i < OAR_KEPT_PLANS; i++)
        drop_plan(family->plans[i]);
    oar__store_clear(&family->store);
    oar_model_destroy(family->model);
    oar_runtime_destroy(family->runtime);
    pthread_mutex_destroy(&family->lock);
    oar__arena_clear(&family->arena);
    oar__free(family);
}

/* ---- Plans ---- */

bool oar__plan_fits(const oar_plan *plan, const oar_tensor *inputs)
{
    for (size_t i = 0; i < plan->graph.inputs.count; i++) {
        const oar_value *planned = plan->graph.inputs.items[i];
        if (planned->dtype != inputs[i].dtype ||
            !oar_shape_equal(&planned->shape, &inputs[i].shape))
            return false;
    }
    return true;
}

typedef struct plan_request {
    const oar_family *family;
    const oar_tensor *inputs;
} plan_request;

static void lower(oar_graph *graph, void *context)
{
    const plan_request *request = context;
    const oar_family *family = request->family;
    const oar_program *program = &family->model->program;

    for (size_t i = 0; i < family->input_count; i++)
        oar__add_input(graph, program->info.inputs[i].name, request->inputs[i].dtype,
                       &request->inputs[i].shape);
    oar__lower_program(graph, program, family->fetches, family->fetch_count);
}

/* The op that refuses a shape may be far from the input that is at fault. */
static void blame_inputs(const oar_family *family, const oar_tensor *inputs)
{
    for (size_t i = 0; i < family->input_count; i++) {
        const oar_tensor_info *declared = &family->model->program.info.inputs[i];
        oar__set_message("%s; the input '%s' is %s, and is declared as %s", oar__message(),
                         declared->name, OAR_SHAPE_TEXT(&inputs[i].shape),
                         OAR_SHAPE_TEXT(&declared->shape));
    }
}

static oar_status make_plan(oar_family *family, const oar_tensor *inputs, oar_shared_plan **plan)
{
    oar_shared_plan *made = oar__allocate(sizeof *made);
    if (!made)
        return OAR_NO_MEMORY;
    made->references = 1;

    const oar_status status = oar__make_plan(&family->settings, &family->store, lower,
                                             &(plan_request){family, inputs}, &made->plan);
    if (status != OAR_OK) {
        if (status == OAR_BAD_SHAPE)
            blame_inputs(family, inputs);
        drop_plan(made);
        return status;
    }
    family->plans_made++;
    oar__log(family->runtime, OAR_LOG_INFO, "planned %zu steps", made->plan.steps.count);
    *plan = made;
    return OAR_OK;
}

static oar_status acquire_locked(oar_family *family, const oar_tensor *inputs,
                                 oar_shared_plan **plan)
{
    oar_shared_plan **plans = family->plans;
    size_t at = 0;

    while (at < OAR_KEPT_PLANS && !(plans[at] && oar__plan_fits(&plans[at]->plan, inputs)))
        at++;
    if (at < OAR_KEPT_PLANS) {
        *plan = plans[at];
    } else {
        OAR_TRY(make_plan(family, inputs, plan));
        drop_plan(plans[--at]);
    }
    memmove(plans + 1, plans, at * sizeof *plans);
    plans[0] = *plan;
    (*plan)->references++;
    return OAR_OK;
}

oar_status oar__acquire_plan(oar_family *family, const oar_tensor *inputs, oar_shared_plan **plan)
{
    pthread_mutex_lock(&family->lock);
    const oar_status status = acquire_locked(family, inputs, plan);
    pthread_mutex_unlock(&family->lock);
    return status;
}

void oar__release_plan(oar_family *family, oar_shared_plan *plan)
{
    pthread_mutex_lock(&family->lock);
    drop_plan(plan);
    pthread_mutex_unlock(&family->lock);
}

oar_counters oar__family_counters(oar_family *family)
{
    pthread_mutex_lock(&family->lock);
    const oar_counters counters = {sizeof counters, family->settings.places.threads,
                                   family->plans_made, family->store.entries_made};
    pthread_mutex_unlock(&family->lock);
    return counters;
}

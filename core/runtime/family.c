#include "runtime/family.h"

#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "base/threads.h"

#include <string.h>

/* Idle packed constants may take twice the weights' room, and this much more. */
#define SPARE_IDLE_BYTES ((uint64_t)4 << 20)

/* ---- Creating ---- */

static oar_status name_outputs(oar_family *family, const oar_predictor_options *options)
{
    const oar_program *program = &family->model->program;
    const char **names = OAR_NEW(&family->arena, const char *, family->output_count);

    family->output_names = names;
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

static void drop_stage(oar_stage *stage)
{
    while (stage && --stage->references == 0) {
        oar_stage *previous = stage->previous;
        oar__plan_clear(&stage->plan);
        oar__free(stage);
        stage = previous;
    }
}

void oar__family_release(oar_family *family)
{
    if (atomic_fetch_sub(&family->references, 1) > 1)
        return;
    for (size_t depth = 0; depth < family->kept.count; depth++)
        for (size_t i = 0; i < OAR_KEPT_PLANS; i++)
            drop_stage(family->kept.items[depth].stages[i]);
    oar__store_clear(&family->store);
    oar_model_destroy(family->model);
    oar_runtime_destroy(family->runtime);
    pthread_mutex_destroy(&family->lock);
    oar__arena_clear(&family->arena);
    oar__free(family);
}

/* ---- Stages ---- */

bool oar__stage_fits(const oar_stage *stage, const oar_stage *previous, const oar_tensor *inputs)
{
    if (!stage || stage->previous != previous)
        return false;

    for (size_t i = 0; i < stage->plan.graph.inputs.count; i++) {
        const oar_value *planned = stage->plan.graph.inputs.items[i];
        if (planned->dtype != inputs[i].dtype ||
            !oar_shape_equal(&planned->shape, &inputs[i].shape))
            return false;
        if (oar__value(planned)->is_consulted &&
            memcmp(oar__value(planned)->contents, inputs[i].data,
                   oar__tensor_bytes(planned->dtype, &planned->shape)) != 0)
            return false;
    }
    return true;
}

static oar_status make_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                             oar_stage **stage)
{
    oar_stage *made = oar__allocate(sizeof *made);
    if (!made)
        return OAR_NO_MEMORY;
    *made = (oar_stage){
        .previous = previous, .depth = previous ? previous->depth + 1 : 0, .references = 1};
    if (previous)
        previous->references++;

    oar_trace trace = {
        .program = &family->model->program,
        .fetches = family->fetches,
        .fetch_count = family->fetch_count,
        .from = previous ? &previous->end : NULL,
        .inputs = inputs,
        .to = &made->end,
    };
    const oar_status status =
        oar__make_plan(&family->settings, &family->store, oar__lower_stage, &trace, &made->plan);
    if (status != OAR_OK) {
        drop_stage(made);
        return status;
    }

    for (size_t i = 0; i < made->plan.steps.count; i++)
        made->plan.steps.items[i].report.stage = made->depth;
    family->plans_made++;
    oar__log(family->runtime, OAR_LOG_INFO, "planned %zu steps", made->plan.steps.count);
    *stage = made;
    return OAR_OK;
}

static oar_status acquire_locked(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                                 oar_stage **stage)
{
    const size_t depth = previous ? previous->depth + 1 : 0;
    size_t at = 0;

    if (depth == family->kept.count &&
        !OAR_APPEND(&family->arena, family->kept, (oar_kept_stages){0}))
        return OAR_NO_MEMORY;

    oar_stage **kept = family->kept.items[depth].stages;
    while (at < OAR_KEPT_PLANS && !oar__stage_fits(kept[at], previous, inputs))
        at++;
    if (at < OAR_KEPT_PLANS) {
        *stage = kept[at];
    } else {
        OAR_TRY(make_stage(family, previous, inputs, stage));
        drop_stage(kept[--at]);
    }
    memmove(kept + 1, kept, at * sizeof *kept);
    kept[0] = *stage;
    (*stage)->references++;
    return OAR_OK;
}

oar_status oar__acquire_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                              oar_stage **stage)
{
    pthread_mutex_lock(&family->lock);
    const oar_status status = acquire_locked(family, previous, inputs, stage);
    pthread_mutex_unlock(&family->lock);
    return status;
}

void oar__release_stage(oar_family *family, oar_stage *stage)
{
    pthread_mutex_lock(&family->lock);
    drop_stage(stage);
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

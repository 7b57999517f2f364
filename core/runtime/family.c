#include "runtime/family.h"

#include "base/clock.h"
#include "base/forks.h"
#include "base/memory.h"
#include "base/status.h"
#include "base/threads.h"
#include "plan/rates.h"

#include <string.h>

/* Idle packed constants may take twice the weights' room, and this much more. */
#define SPARE_IDLE_BYTES ((uint64_t)4 << 20)

#define DEFAULT_MEASURING_SECONDS 60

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

static oar_status choose_policy(oar_family *family, const oar_predictor_options *options)
{
    const bool trains = family->model->program.trains;
    const bool names_places = options->places && strcmp(options->places, "auto") != 0;
    oar_plan_settings *settings = &family->settings;

    if (options->policy < OAR_POLICY_DEFAULT || options->policy > OAR_POLICY_COST)
        return oar__fail(OAR_BAD_ARGUMENT, "%d is no policy", options->policy);
    if (options->measuring < OAR_MEASURE_DEFAULT || options->measuring > OAR_MEASURE_EACH_SHAPE)
        return oar__fail(OAR_BAD_ARGUMENT, "%d is no way of measuring", options->measuring);
    if (!(options->measuring_seconds >= 0))
        return oar__fail(OAR_BAD_ARGUMENT, "the time for measuring cannot be %g seconds",
                         options->measuring_seconds);

    settings->policy = options->policy                                     ? options->policy
                       : names_places && !options->place && !options->plan ? OAR_POLICY_PRIORITY
                                                                           : OAR_POLICY_COST;
    settings->on_measuring = options->on_measuring;
    settings->place = options->place;
    settings->context = options->context;

    family->costs = (oar_costs){.threads = settings->places.threads, .ignores_cache = trains};
    family->learns_rates = !trains && options->measuring != OAR_MEASURE_NEVER;
    family->measuring = trains                               ? OAR_MEASURE_NEVER
                        : options->measuring                 ? options->measuring
                        : options->policy == OAR_POLICY_COST ? OAR_MEASURE_ONCE
                                                             : OAR_MEASURE_NEVER;
    family->measuring_seconds =
        options->measuring_seconds ? options->measuring_seconds : DEFAULT_MEASURING_SECONDS;
    return OAR_OK;
}

const char *oar__model_hash(oar_family *family)
{
    pthread_mutex_lock(&family->lock);
    if (!family->model_hash.text[0])
        family->model_hash = oar__key_text(oar__program_hash(&family->model->program));
    pthread_mutex_unlock(&family->lock);
    return family->model_hash.text;
}

static oar_status take_plan(oar_family *family, const char *json, oar_arena *arena)
{
    oar_given_plan plan;
    OAR_TRY(oar__read_plan(json, arena, &plan));

    const char *model = oar__model_hash(family);
    if (strcmp(plan.model, model) != 0)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "it is for another model: that has the hash %s, and this one %s",
                         plan.model, model);
    return oar__resolve_plan(family->runtime, &plan, arena, &family->settings.places,
                             &family->settings.directions);
}

static oar_status configure(oar_family *family, const oar_predictor_options *options)
{
    const oar_program *program = &family->model->program;
    oar_plan_settings *settings = &family->settings;

    OAR_TRY(oar__choose_threads(options->threads, &settings->places.threads));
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
    OAR_TRY(choose_policy(family, options));
    OAR_TRY(
        oar__resolve_places(family->runtime, options->places, &family->arena, &settings->places));
    OAR_TRY(oar__resolve_pins(family->runtime, options->pins, options->pin_count, &family->arena,
                              &settings->places, &settings->directions));

    const oar_status status =
        options->plan ? take_plan(family, options->plan, &family->arena) : OAR_OK;
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "the plan");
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
    made->generation = oar__generation();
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

oar_status oar__check_family(const oar_family *family)
{
    const oar_places *places = &family->settings.places;

    if (family->generation == oar__generation())
        return OAR_OK;
    OAR_TRY(oar__check_process());
    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        if (place->device && place->device->plugin->role == OAR_ROLE_ACCELERATOR)
            return oar__fail(
                OAR_UNSUPPORTED,
                "the predictor was made before a fork, which its place %s does not survive",
                place->name);
    }
    return OAR_OK;
}

static void forget_stages(oar_family *family)
{
    for (size_t depth = 0; depth < family->kept.count; depth++)
        for (size_t i = 0; i < OAR_KEPT_PLANS; i++)
            oar__drop_stage(family->kept.items[depth].items[i].stage);
    family->kept.count = 0;
}

oar_status oar__redirect_family(oar_family *family, const char *plan)
{
    forget_stages(family);
    family->settings.directions.stage_count = 0;
    oar__arena_clear(&family->plan_arena);
    return plan ? take_plan(family, plan, &family->plan_arena) : OAR_OK;
}

void oar__family_release(oar_family *family)
{
    if (atomic_fetch_sub(&family->references, 1) > 1)
        return;
    forget_stages(family);
    oar__store_clear(&family->store);
    oar__arena_clear(&family->costs.arena);
    oar_model_destroy(family->model);
    oar_runtime_destroy(family->runtime);
    pthread_mutex_destroy(&family->lock);
    oar__arena_clear(&family->plan_arena);
    oar__arena_clear(&family->arena);
    oar__free(family);
}

/* ---- Stages ---- */

double oar__measuring_ends(const oar_family *family)
{
    return oar__now_us() + 1e6 * family->measuring_seconds;
}

oar_stage_order oar__order_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs)
{
    return (oar_stage_order){
        .job = {.settings = &family->settings,
                .store = &family->store,
                .costs = &family->costs,
                .measuring = family->measuring,
                .measuring_ends = family->measuring_ends,
                .favourite = OAR_NO_FAVOURITE},
        .trace = {.program = &family->model->program,
                  .fetches = family->fetches,
                  .fetch_count = family->fetch_count,
                  .inputs = inputs},
        .previous = previous,
    };
}

/* Estimates for the CPU alone need not be true to scale. Beside an accelerator's, they must. */
static bool weighs_devices(const oar_family *family)
{
    const oar_places *places = &family->settings.places;

    for (size_t i = 0; family->settings.policy == OAR_POLICY_COST && i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        if (place->device && !place->is_extra &&
            place->device->plugin->role == OAR_ROLE_ACCELERATOR)
            return true;
    }
    return false;
}

/* The stages of a run share the time for measuring. */
static oar_status make_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                             const oar_loans *loans, bool is_first, oar_stage **stage)
{
    const oar_plan_settings *settings = &family->settings;
    const bool may_race = settings->policy == OAR_POLICY_COST && !settings->place &&
                          !settings->directions.stage_count;

    if (!previous)
        family->measuring_ends = oar__measuring_ends(family);
    if (is_first && family->learns_rates && weighs_devices(family))
        OAR_TRY(oar__learn_rates(&family->costs, &settings->places));

    oar_stage_order order = oar__order_stage(family, previous, inputs);
    order.job.loans = *loans;
    order.trace.is_on_device = loans->inputs;
    if (may_race)
        order.job.favourite = OAR_BY_VERDICT;
    if (!is_first && family->measuring == OAR_MEASURE_ONCE)
        order.job.measuring = OAR_MEASURE_NEVER;
    OAR_TRY(oar__make_stage(order, stage));

    const oar_plan *plan = &(*stage)->plan;
    const oar_status status = may_race && plan->has_measured && !oar__has_raced(&plan->verdict)
                                  ? oar__race(order, stage)
                                  : OAR_OK;
    if (status != OAR_OK) {
        oar__drop_stage(*stage);
        return status;
    }
    family->plans_made++;
    oar__log(family->runtime, OAR_LOG_INFO, "planned %zu steps", (*stage)->plan.steps.count);
    return OAR_OK;
}

static oar_status acquire_locked(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                                 const oar_loans *loans, oar_stage **stage)
{
    const size_t depth = previous ? previous->depth + 1 : 0;

    if (depth == family->kept.count &&
        !OAR_APPEND(&family->arena, family->kept, (oar_kept_stages){0}))
        return OAR_NO_MEMORY;

    oar_kept_stages *kept = &family->kept.items[depth];
    if (!oar__recall_stage(kept, previous, inputs, loans)) {
        oar_stage *made;
        OAR_TRY(make_stage(family, previous, inputs, loans, !kept->items[0].stage, &made));
        oar__drop_stage(oar__keep_stage(kept, (oar_kept_stage){made, NULL}).stage);
    }
    *stage = kept->items[0].stage;
    (*stage)->references++;
    return OAR_OK;
}

oar_status oar__acquire_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                              const oar_loans *loans, oar_stage **stage)
{
    pthread_mutex_lock(&family->lock);
    const oar_status status = acquire_locked(family, previous, inputs, loans, stage);
    pthread_mutex_unlock(&family->lock);
    return status;
}

void oar__release_stage(oar_family *family, oar_stage *stage)
{
    pthread_mutex_lock(&family->lock);
    oar__drop_stage(stage);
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

/* The public call: sets a tuner up, takes it through its phases, and reports. */
#include "base/clock.h"
#include "runtime/entry.h"
#include "tuning/tuner.h"

#include <math.h>

/* The worst of the samples is rarely the worst input there is, so the search leaves some room, and
 * more each time that a held-out sample refutes its plan. */
#define FIRST_MARGIN 0.9
#define TIGHTENING 0.85
#define MAX_ATTEMPTS 4

#define SAMPLES_PER_HELD_OUT 4
#define LEAST_SPEEDUP 1.03 /* two timings of one plan differ by up to this */

/* Packed weights that no plan holds stay for later trials, up to so many times the usual room. */
#define IDLE_FACTOR 4

typedef struct owned_tuning {
    oar_tuning view;
    oar_arena arena; /* holds this struct too */
} owned_tuning;

/* ---- Samples ---- */

static oar_status check_request(const oar_tuner *tuner, const oar_model_info *info)
{
    const oar_tuning_options *options = &tuner->options;

    if (!(options->max_error > 0 && options->max_error < 1))
        return oar__fail(OAR_BAD_ARGUMENT, "the greatest error must be above 0 and below 1, not %g",
                         options->max_error);
    if (info->trains)
        return oar__fail(OAR_UNSUPPORTED, "a model that trains changes its weights, so no error "
                                          "would hold; tune its export for inference");
    if (tuner->case_count < 2)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "tuning needs at least 2 samples, since one must verify the plan, and has "
                         "%zu",
                         tuner->case_count);
    if (options->held_out >= tuner->case_count)
        return oar__fail(OAR_BAD_ARGUMENT, "holding out %zu of %zu samples leaves none to tune on",
                         options->held_out, tuner->case_count);
    OAR_REQUIRE_ARGUMENT(tuner->samples);
    for (size_t i = 0; info->input_count && i < tuner->case_count; i++)
        if (!tuner->samples[i].inputs)
            return oar__fail(OAR_BAD_ARGUMENT, "sample %zu has no inputs", i);
    return OAR_OK;
}

/* Those held out are spread evenly, since samples tend to come sorted by kind. */
static oar_status divide_samples(oar_tuner *tuner)
{
    const size_t count = tuner->case_count;
    const size_t held_out = tuner->options.held_out ? tuner->options.held_out
                                                    : OAR_MAX(count / SAMPLES_PER_HELD_OUT, 1);

    tuner->tuning_count = count - held_out;
    tuner->cases = OAR_NEW(&tuner->arena, oar_case, count);
    if (!tuner->cases)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const size_t before = i * held_out / count;
        const bool is_held_out = (i + 1) * held_out / count > before;

        tuner->cases[is_held_out ? tuner->tuning_count + before : i - before].sample =
            &tuner->samples[i];
    }
    return OAR_OK;
}

/* Shapes have not been checked yet. */
static double size_of(const oar_tuning_sample *sample, size_t input_count)
{
    double total = 0;

    for (const oar_tensor *input = sample->inputs; input_count--; input++) {
        double count = 1;
        for (int32_t axis = 0; axis < OAR_MIN(input->shape.rank, OAR_MAX_RANK); axis++)
            count *= (double)input->shape.dims[axis];
        total += count;
    }
    return total;
}

/* The plan is made for the shapes of a tuning sample of the median size. */
static oar_status choose_timed(oar_tuner *tuner, size_t input_count)
{
    double *sizes = OAR_NEW(&tuner->arena, double, tuner->tuning_count), nearest = INFINITY;

    if (!sizes)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < tuner->tuning_count; i++)
        sizes[i] = size_of(tuner->cases[i].sample, input_count);

    const double median = oar__median(sizes, tuner->tuning_count);
    for (size_t i = 0; i < tuner->tuning_count; i++) {
        const double distance = fabs(size_of(tuner->cases[i].sample, input_count) - median);
        if (distance < nearest) {
            nearest = distance;
            tuner->timed = tuner->cases[i].sample;
        }
    }
    tuner->result->timed_sample = (size_t)(tuner->timed - tuner->samples);
    return OAR_OK;
}

/* ---- Places ---- */

static bool is_usable(const oar_listed_place *place)
{
    return place->device && !place->is_fallback;
}

/* The fp32 places of a list, as a list; NULL if there are none. */
static oar_status list_fp32_places(oar_arena *arena, const oar_places *places, const char **list)
{
    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];

        if (!is_usable(place) || place->place.precision != OAR_FLOAT32)
            continue;
        *list = oar__arena_text(arena, "%s%s%s", *list ? *list : "", *list ? "," : "", place->name);
        if (!*list)
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

/* It is an extra: as for a user who follows the plan, it gets only the ops that are sent to it. */
static oar_status add_if_narrow(oar_tuner *tuner, const char *name, oar_place place)
{
    oar_family *family = tuner->family;
    oar_place_set found = 0;

    if (place.precision != OAR_FLOAT32)
        OAR_TRY(oar__find_places(family->runtime, name, &family->arena, &family->settings.places,
                                 &found));
    tuner->narrow_places |= found;
    return OAR_OK;
}

static oar_status add_narrow_places(oar_tuner *tuner, const oar_places *named)
{
    const oar_places places = tuner->options.places ? *named : tuner->family->settings.places;

    for (size_t i = 0; i < places.list.count; i++) {
        const oar_listed_place *place = &places.list.items[i];

        if (!is_usable(place))
            continue;
        OAR_TRY(add_if_narrow(tuner, place->name, place->place));
        for (uint32_t j = 0; !tuner->options.places && j < place->device->info->place_count; j++)
            OAR_TRY(add_if_narrow(tuner, place->device->report.places[j],
                                  place->device->info->places[j]));
    }
    return OAR_OK;
}

static void follow_measuring(void *context, size_t done, size_t total)
{
    oar_tuner *tuner = context;

    tuner->family->settings.has_stopped_measuring =
        oar__tell_progress(tuner, "timing kernels", done, total) != OAR_OK;
}

static oar_status start_family(oar_tuner *tuner, oar_runtime *runtime, oar_model *model)
{
    oar_places named = {0};
    oar_predictor_options options = {
        .size = sizeof options,
        .threads = tuner->options.threads,
        .policy = OAR_POLICY_COST,
        .measuring = tuner->options.is_untimed ? OAR_MEASURE_NEVER : OAR_MEASURE_EACH_SHAPE,
        .measuring_seconds = tuner->options.measuring_seconds,
        .on_measuring = follow_measuring,
        .context = tuner,
    };

    if (tuner->options.places)
        OAR_TRY(oar__resolve_places(runtime, tuner->options.places, &tuner->arena, &named));
    OAR_TRY(list_fp32_places(&tuner->arena, &named, &options.places));
    OAR_TRY(oar_predictor_create(runtime, model, &options, &tuner->parent));
    tuner->family = tuner->parent->family;
    tuner->family->store.idle_budget *= IDLE_FACTOR;
    return add_narrow_places(tuner, &named);
}

/* ---- The phases ---- */

/* Measures and races as the cost policy does. After that no run is measured. */
static oar_status plan_fp32(oar_tuner *tuner, const char **plan)
{
    OAR_TRY(oar__start_trial(tuner, NULL, &tuner->baseline));
    OAR_TRY(oar__run_sample(tuner, tuner->baseline, tuner->timed));
    tuner->family->measuring = OAR_MEASURE_NEVER;
    tuner->stage_count = tuner->baseline->executor.last + 1;
    for (size_t depth = 0; depth < tuner->stage_count; depth++)
        tuner->baseline_us +=
            oar__current_stage(&tuner->baseline->executor, depth)->plan.predicted_us;
    return oar_predictor_export_plan(tuner->baseline, plan);
}

/* A sample that refutes the plan steers the next search, and so is no longer held out. */
static oar_status verify(oar_tuner *tuner, bool *holds)
{
    oar_tuning *result = tuner->result;

    OAR_TRY(oar__tell_progress(tuner, "verifying", 0, 1));
    OAR_TRY(oar__try_mix(tuner, &tuner->best, tuner->cases + tuner->tuning_count,
                         tuner->case_count - tuner->tuning_count, INFINITY, &result->held_out));
    *holds = result->held_out.error <= tuner->options.max_error;
    for (size_t i = tuner->tuning_count; i < tuner->case_count; i++) {
        const oar_case one = tuner->cases[i];

        if (one.error > tuner->options.max_error) {
            tuner->cases[i] = tuner->cases[tuner->tuning_count];
            tuner->cases[tuner->tuning_count++] = one;
            result->refuting_count++;
        }
    }
    return oar__tell_progress(tuner, "verifying", 1, 1);
}

static bool has_any_source(const oar_tuner *tuner)
{
    for (size_t i = 0; i < tuner->source_count; i++)
        if (tuner->sources[i].witness)
            return true;
    return false;
}

static oar_status find_mix(oar_tuner *tuner)
{
    oar_tuning *result = tuner->result;
    bool holds = false;

    tuner->limit = FIRST_MARGIN * tuner->options.max_error;
    for (int attempt = 0; !holds && attempt < MAX_ATTEMPTS; attempt++) {
        OAR_TRY(oar__calibrate(tuner));
        OAR_TRY(oar__open_ledgers(tuner));
        OAR_TRY(oar__search_mixes(tuner));
        if (!tuner->best.source_count)
            break;
        OAR_TRY(verify(tuner, &holds));
        tuner->limit *= TIGHTENING;
    }
    result->outcome = holds                               ? OAR_TUNED
                      : result->fastest_predicted_speedup ? OAR_TUNING_NOTHING_FITS
                      : has_any_source(tuner)             ? OAR_TUNING_NOT_FASTER
                                                          : OAR_TUNING_NO_PLACE;
    return OAR_OK;
}

static oar_status weigh_plan(oar_tuner *tuner)
{
    oar_tuning *result = tuner->result;
    double fp32_us = tuner->baseline_us, tuned_us = tuner->best.cost_us;

    if (!tuner->options.is_untimed)
        OAR_TRY(oar__time_plan(tuner, result->plan, &fp32_us, &tuned_us));
    if (result->outcome == OAR_TUNED && fp32_us < LEAST_SPEEDUP * tuned_us)
        result->outcome = OAR_TUNING_NOT_FASTER;
    result->fp32_ms = fp32_us / 1e3;
    result->tuned_ms = result->outcome == OAR_TUNED ? tuned_us / 1e3 : result->fp32_ms;
    return OAR_OK;
}

static oar_status tune(oar_tuner *tuner, oar_runtime *runtime, oar_model *model, oar_arena *report)
{
    oar_tuning *result = tuner->result;
    const char *fp32_plan;

    OAR_TRY(check_request(tuner, oar_model_describe(model)));
    OAR_TRY(divide_samples(tuner));
    OAR_TRY(choose_timed(tuner, oar_model_describe(model)->input_count));
    OAR_TRY(start_family(tuner, runtime, model));
    OAR_TRY(plan_fp32(tuner, &fp32_plan));
    OAR_TRY(oar__keep_text(report, &fp32_plan));
    OAR_TRY(oar__record_expected(tuner, fp32_plan));
    OAR_TRY(find_mix(tuner));

    result->plan = fp32_plan;
    if (result->outcome == OAR_TUNED)
        OAR_TRY(oar__write_mix(tuner, &tuner->best, report, &result->plan));
    OAR_TRY(weigh_plan(tuner));
    if (result->outcome != OAR_TUNED) {
        result->plan = fp32_plan;
        result->tuning = (oar_tuning_error){.sample_count = tuner->tuning_count};
        result->held_out =
            (oar_tuning_error){.sample_count = tuner->case_count - tuner->tuning_count};
    }
    OAR_TRY(oar__describe_tuning(tuner, report));
    return oar__tell_progress(tuner, "tuning", 1, 1);
}

oar_status oar_tune(oar_runtime *runtime, oar_model *model, const oar_tuning_sample *samples,
                    size_t sample_count, const oar_tuning_options *options, oar_tuning **tuning)
{
    oar_tuner tuner = {.samples = samples, .case_count = sample_count};
    oar_arena report = {0};

    OAR_REQUIRE_ARGUMENT(tuning);
    *tuning = NULL;
    OAR_REQUIRE_ARGUMENT(runtime);
    OAR_REQUIRE_ARGUMENT(model);
    OAR_ENTER();
    OAR_TRY(oar__read_options(&tuner.options, sizeof tuner.options, options));

    owned_tuning *made = OAR_NEW(&report, owned_tuning, 1);
    if (!made)
        return OAR_NO_MEMORY;
    tuner.result = &made->view;

    const oar_status status = tune(&tuner, runtime, model, &report);
    oar__close_ledgers(&tuner);
    oar_predictor_destroy(tuner.baseline);
    oar_predictor_destroy(tuner.parent);
    oar__arena_clear(&tuner.arena);
    made->arena = report;
    if (status == OAR_OK)
        *tuning = &made->view;
    else
        oar_tuning_destroy(&made->view);
    return status;
}

void oar_tuning_destroy(oar_tuning *tuning)
{
    if (tuning)
        oar__arena_clear(&((owned_tuning *)tuning)->arena);
}

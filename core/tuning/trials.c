/* Runs plans on samples, for their error and for their time. A plan goes through its JSON text, so
 * what is tried is what a user will follow. */
#include "base/clock.h"
#include "base/elements.h"
#include "base/shape.h"
#include "plan/costs/turns.h"
#include "runtime/tolerance.h"
#include "tuning/tuner.h"

oar_status oar__tell_progress(oar_tuner *tuner, const char *activity, size_t done, size_t total)
{
    if (tuner->options.on_progress && tuner->stopped == OAR_OK)
        tuner->stopped = tuner->options.on_progress(tuner->options.context, activity, done, total);
    return tuner->stopped == OAR_OK ? OAR_OK : oar__fail(tuner->stopped, "the tuning was stopped");
}

oar_status oar__start_trial(oar_tuner *tuner, const char *plan, oar_predictor **predictor)
{
    *predictor = NULL;
    OAR_TRY(oar__redirect_family(tuner->family, plan));
    return oar_predictor_clone(tuner->parent, predictor);
}

static oar_status blame(const oar_tuner *tuner, const oar_tuning_sample *sample, oar_status status)
{
    if (status == OAR_OK)
        return OAR_OK;
    return sample->name ? oar__fail_within(status, "the sample '%s'", sample->name)
                        : oar__fail_within(status, "sample %td", sample - tuner->samples);
}

static oar_status feed_and_run(oar_predictor *predictor, const oar_tuning_sample *sample)
{
    for (size_t i = 0; i < predictor->inputs.count; i++) {
        OAR_TRY(oar_predictor_borrow_input(predictor, i, &sample->inputs[i]));
        OAR_TRY(oar_predictor_set_lod(predictor, i, sample->lods ? &sample->lods[i] : NULL));
    }
    return oar_predictor_run(predictor);
}

oar_status oar__run_sample(const oar_tuner *tuner, oar_predictor *predictor,
                           const oar_tuning_sample *sample)
{
    return blame(tuner, sample, feed_and_run(predictor, sample));
}

/* ---- What fp32 gives ---- */

static oar_status refuse_nans(const oar_predictor *predictor, const oar_side *side)
{
    for (size_t port = 0; port < side->count; port++) {
        const oar_tensor *tensor = &side->tensors[port];

        for (int64_t i = 0, count = oar_shape_count(&tensor->shape); i < count; i++)
            if (isnan(oar__load_number(tensor->data, tensor->dtype, i)))
                return oar__fail(OAR_BAD_ARGUMENT, "the %s '%s' has a NaN at fp32", side->role,
                                 oar__port_name(predictor, side, port));
    }
    return OAR_OK;
}

static oar_status record_case(oar_tuner *tuner, oar_predictor *predictor, oar_case *one)
{
    const oar_side *outputs = &predictor->outputs;

    OAR_TRY(feed_and_run(predictor, one->sample));
    OAR_TRY(refuse_nans(predictor, &predictor->inputs));
    OAR_TRY(refuse_nans(predictor, outputs));

    oar_tensor *kept =
        oar__arena_copy(&tuner->arena, outputs->tensors, outputs->port_count * sizeof *kept);
    for (size_t i = 0; kept && i < outputs->port_count; i++) {
        kept[i].data = oar__arena_copy(&tuner->arena, kept[i].data,
                                       oar__tensor_bytes(kept[i].dtype, &kept[i].shape));
        if (!kept[i].data)
            return OAR_NO_MEMORY;
    }
    one->expected = kept;
    return kept ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status record_cases(oar_tuner *tuner, oar_predictor *predictor)
{
    for (size_t i = 0; i < tuner->case_count; i++) {
        oar_case *one = &tuner->cases[i];

        OAR_TRY(blame(tuner, one->sample, record_case(tuner, predictor, one)));
        OAR_TRY(oar__tell_progress(tuner, "running at fp32", i + 1, tuner->case_count));
    }
    return OAR_OK;
}

oar_status oar__record_expected(oar_tuner *tuner, const char *fp32_plan)
{
    oar_predictor *predictor;
    OAR_TRY(oar__start_trial(tuner, fp32_plan, &predictor));

    const oar_status status = record_cases(tuner, predictor);
    oar_predictor_destroy(predictor);
    return status;
}

/* ---- The error of a mix ---- */

/* Class 501 is no nearer to 500 than any other, so integers count by the share that differ. */
static double error_of(const oar_tensor *got, const oar_tensor *expected)
{
    const oar_value value = {.dtype = expected->dtype, .shape = expected->shape};

    if (!oar_shape_equal(&got->shape, &expected->shape))
        return INFINITY;

    const oar_distance distance =
        oar__distance(&value, got->data, expected->data, (oar_standard){0});
    return oar__is_float(value.dtype) ? distance.error : distance.far_share;
}

/* Rounding may lead to an index or a shape that the model refuses. That is only a bad plan. */
static oar_status try_case(oar_tuner *tuner, oar_predictor *predictor, oar_case *one)
{
    const oar_side *outputs = &predictor->outputs;
    const oar_status status = oar__run_sample(tuner, predictor, one->sample);

    one->error = status == OAR_OK ? 0 : INFINITY;
    one->worst_output = 0;
    if (status == OAR_BAD_ARGUMENT || status == OAR_BAD_SHAPE || status == OAR_UNSUPPORTED) {
        oar__log(tuner->family->runtime, OAR_LOG_INFO, "a plan fails: %s", oar__message());
        return OAR_OK;
    }
    for (size_t port = 0; status == OAR_OK && port < outputs->port_count; port++) {
        const double error = error_of(&outputs->tensors[port], &one->expected[port]);
        if (!(error <= one->error)) {
            one->error = isnan(error) ? INFINITY : error;
            one->worst_output = port % outputs->count;
        }
    }
    return status;
}

oar_status oar__write_mix(const oar_tuner *tuner, const oar_mix *mix, oar_arena *arena,
                          const char **plan)
{
    const oar_placed_model placed = {oar__model_hash(tuner->family), PACKAGE_VERSION, mix->stages,
                                     tuner->stage_count};

    return oar__write_plan(&placed, arena, plan);
}

oar_status oar__try_mix(oar_tuner *tuner, const oar_mix *mix, oar_case *cases, size_t count,
                        double limit, oar_tuning_error *worst)
{
    oar_arena arena = {0};
    oar_predictor *predictor = NULL;
    const char *plan;
    oar_status status = oar__write_mix(tuner, mix, &arena, &plan);

    if (status == OAR_OK)
        status = oar__start_trial(tuner, plan, &predictor);
    *worst = (oar_tuning_error){.sample_count = count};
    for (size_t i = 0; status == OAR_OK && i < count && worst->error <= limit; i++) {
        status = try_case(tuner, predictor, &cases[i]);
        if (cases[i].error > worst->error)
            *worst = (oar_tuning_error){count, cases[i].error,
                                        (size_t)(cases[i].sample - tuner->samples),
                                        cases[i].worst_output};
    }
    tuner->result->plans_tried++;
    oar_predictor_destroy(predictor);
    oar__arena_clear(&arena);
    return status;
}

/* ---- The time of a plan ---- */

typedef struct duel {
    oar_tuner *tuner;
    oar_predictor *predictors[2];
} duel;

static oar_status run_lap(void *context, size_t runner, double *time_us)
{
    const duel *d = context;
    const double start = oar__now_us();

    OAR_TRY(oar__run_sample(d->tuner, d->predictors[runner], d->tuner->timed));
    *time_us = oar__now_us() - start;
    return OAR_OK;
}

static oar_status tell_round(void *context, size_t round)
{
    return oar__tell_progress(((duel *)context)->tuner, "timing the plan", round, OAR_MAX_ROUNDS);
}

oar_status oar__time_plan(oar_tuner *tuner, const char *plan, double *fp32_us, double *plan_us)
{
    duel d = {tuner, {tuner->baseline}};
    double times_us[2];

    OAR_TRY(oar__start_trial(tuner, plan, &d.predictors[1]));

    const oar_status status = oar__take_turns(&(oar_contest){2, run_lap, tell_round, &d}, times_us);
    oar_predictor_destroy(d.predictors[1]);
    OAR_TRY(status);
    *fp32_us = times_us[0];
    *plan_us = times_us[1];
    return tell_round(&d, OAR_MAX_ROUNDS);
}

/* Timing each step of a plan. */
#include "base/clock.h"
#include "runtime/entry.h"
#include "runtime/rehearsal.h"

#include <oarlock/inspection.h>

typedef struct profiler {
    oar_step_time *times;
    double *samples; /* for each step, one for each run */
    size_t step_count, runs;
    size_t steps_done; /* over all runs */
} profiler;

static oar_status time_by_host(const oar_watched_step *step, double *time_us)
{
    const double start = oar__now_us();
    const oar_status status = oar__run_watched(step);

    *time_us = oar__now_us() - start;
    return status;
}

static oar_status time_by_device(const oar_watched_step *step, double *time_us)
{
    const oar_device *device = step->queue->device;
    oar_status status = device->plugin->start_timer(step->queue->handle);

    if (status == OAR_OK) {
        const oar_status ran = oar__run_watched(step);
        status = device->plugin->stop_timer(step->queue->handle, time_us);
        OAR_TRY(ran);
    }
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "%s", device->info->name);
}

static oar_status time_step(void *context, const oar_watched_step *step)
{
    profiler *p = context;
    const size_t index = p->steps_done % p->step_count, run = p->steps_done / p->step_count;
    double *sample = &p->samples[index * p->runs + run];

    p->steps_done++;
    if (oar__is_view(step->step))
        return OAR_OK;
    p->times[index].is_device_time = step->queue->device->plugin->start_timer != NULL;
    return (p->times[index].is_device_time ? time_by_device : time_by_host)(step, sample);
}

static oar_status take_profile(oar_predictor *predictor, size_t runs, oar_arena *scratch,
                               oar_profile *profile)
{
    const size_t count = profile->plan->step_count;
    const oar_step_time **list = OAR_NEW(&predictor->report, const oar_step_time *, count);
    profiler p = {.times = OAR_NEW(&predictor->report, oar_step_time, count),
                  .samples = oar__arena_array(scratch, count, (1 + runs) * sizeof(double)),
                  .step_count = count,
                  .runs = 1 + runs};

    if (!list || !p.times || !p.samples)
        return OAR_NO_MEMORY;
    OAR_TRY(oar__rehearse(predictor, &(oar_watcher){.run_step = time_step, .context = &p}, p.runs));

    for (size_t i = 0; i < count; i++) {
        double *warm = &p.samples[i * p.runs + 1];
        p.times[i].median_us = oar__median(warm, runs);
        p.times[i].least_us = warm[0];
        profile->total_us += p.times[i].median_us;
        list[i] = &p.times[i];
    }
    profile->times = list;
    return OAR_OK;
}

oar_status oar_predictor_profile(oar_predictor *predictor, int32_t runs,
                                 const oar_profile **profile)
{
    const oar_plan_report *plan;
    oar_arena scratch = {0};

    OAR_REQUIRE_ARGUMENT(profile);
    *profile = NULL;
    OAR_ENTER_PREDICTOR(predictor);
    OAR_CANCELLABLE(&predictor->cancel);
    if (runs < 1)
        return oar__fail(OAR_BAD_ARGUMENT, "a profile takes at least one run, not %d", runs);
    OAR_TRY(oar_predictor_plan(predictor, &plan));

    oar_profile *made =
        oar__arena_copy(&predictor->report, &(oar_profile){.plan = plan}, sizeof *made);
    const oar_status status =
        made ? take_profile(predictor, (size_t)runs, &scratch, made) : OAR_NO_MEMORY;

    oar__arena_clear(&scratch);
    if (status == OAR_OK)
        *profile = made;
    return status;
}

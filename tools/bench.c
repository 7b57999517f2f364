/* oarlock bench: times runs from inputs in host memory to outputs in host memory. */
#include "clock.h"
#include "commands.h"
#include "inputs.h"
#include "profile.h"

#include <stdlib.h>

enum { WARM_UP_RUNS = 3 };

/* Milliseconds, at one set of input shapes. */
typedef struct timings {
    double first; /* with planning, packing and compiling */
    double median, minimum, maximum;
} timings;

typedef struct benchmark {
    int32_t runs;
    double load_ms;
    timings at_first_shape, at_new_shape;
    oar_counters counters;
    json_t *devices; /* each place that has a step, and the name of its device */
    json_t *profile; /* with --profile and --json */
} benchmark;

static bool time_run(session *work, double *elapsed)
{
    const double start = now_ms();
    const bool done =
        (work->given->reuse != OAR_REUSE_ALL || feed_inputs(work)) && run_predictor(work);

    *elapsed = now_ms() - start;
    return done;
}

static int compare_times(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static bool time_runs(session *work, int32_t runs, timings *found)
{
    double *times = allocate(runs, sizeof *times);
    bool done = times && time_run(work, &found->first);

    for (int32_t i = -WARM_UP_RUNS; done && i < runs; i++)
        done = time_run(work, &times[i < 0 ? 0 : i]);
    if (done) {
        qsort(times, runs, sizeof *times, compare_times);
        found->minimum = times[0];
        found->maximum = times[runs - 1];
        found->median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
    }
    free(times);
    return done;
}

static bool note_devices(session *work, json_t *devices)
{
    const oar_plan_report *plan;

    if (!feed_inputs(work) || !plan_predictor(work, &plan))
        return false;
    for (size_t i = 0; i < plan->step_count; i++)
        json_object_set_new(devices, plan->steps[i]->place, text_json(plan->steps[i]->device));
    return true;
}

/* A profile lasts only until the next run, so it is shown at once. */
static bool profile_steps(session *work, benchmark *found)
{
    const arguments *given = work->given;
    const oar_profile *profile;

    if (!given->profiles && !given->trace)
        return true;
    if (!succeeded(oar_predictor_profile(work->predictor, found->runs, &profile)) ||
        (given->trace && !write_trace(profile, given->trace)))
        return false;
    if (given->profiles && given->json)
        found->profile = profile_json(profile);
    return !given->profiles || given->json || print_profile(profile);
}

static bool measure(session *work, benchmark *found)
{
    const double start = now_ms();
    if (!open_predictor(work))
        return false;
    found->load_ms = now_ms() - start;

    if (!load_inputs(work, MISSING_INPUTS_ARE_RANDOM) ||
        !time_runs(work, found->runs, &found->at_first_shape) ||
        !note_devices(work, found->devices) || !profile_steps(work, found) ||
        !succeeded(oar_predictor_counters(work->predictor, &found->counters)))
        return false;
    return !work->given->new_shapes.count ||
           (load_new_shapes(work) && time_runs(work, found->runs, &found->at_new_shape));
}

static void print_timings(const timings *found, int32_t runs)
{
    print_line("first run  %10.3f ms", found->first);
    print_line("median     %10.3f ms  (%d run%s, %.3f to %.3f)", found->median, runs,
               runs == 1 ? "" : "s", found->minimum, found->maximum);
}

static void print_benchmark(const benchmark *found, bool has_new_shape)
{
    const char *place;
    json_t *device;

    json_object_foreach(found->devices, place, device)
        print_line("%s on %s", place, json_string_value(device));
    print_line("threads    %10d", found->counters.threads);
    print_line("load       %10.3f ms", found->load_ms);
    print_timings(&found->at_first_shape, found->runs);
    if (has_new_shape) {
        print_line("at the new shape:");
        print_timings(&found->at_new_shape, found->runs);
    }
}

static json_t *timings_json(const timings *found)
{
    return json_pack("{sf sf sf sf}", "first_run_ms", found->first, "median_ms", found->median,
                     "min_ms", found->minimum, "max_ms", found->maximum);
}

static json_t *benchmark_json(const benchmark *found, bool has_new_shape)
{
    json_t *object =
        json_pack("{sO si si sf}", "devices", found->devices, "threads", found->counters.threads,
                  "runs", found->runs, "load_ms", found->load_ms);

    json_object_update_new(object, timings_json(&found->at_first_shape));
    if (has_new_shape)
        json_object_set_new(object, "new_shape", timings_json(&found->at_new_shape));
    if (found->profile)
        json_object_set(object, "profile", found->profile);
    return object;
}

bool bench_command(session *work)
{
    const arguments *given = work->given;
    benchmark found = {
        .runs = given->runs ? given->runs : DEFAULT_RUNS,
        .counters.size = sizeof found.counters,
        .devices = json_object(),
    };
    const bool done = measure(work, &found);

    if (done && given->json)
        print_json(benchmark_json(&found, given->new_shapes.count > 0));
    else if (done)
        print_benchmark(&found, given->new_shapes.count > 0);
    json_decref(found.devices);
    json_decref(found.profile);
    return done;
}

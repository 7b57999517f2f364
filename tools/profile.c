#include "profile.h"

#include "files.h"
#include "tensor.h"

#include <stdlib.h>
#include <string.h>

/* One step, or all the steps of one kernel on one place. */
typedef struct tally {
    const char *place, *kernel;
    size_t step_count;
    uint64_t multiply_adds;
    double time_us, predicted_us;
} tally;

static tally tally_step(const oar_profile *profile, size_t index)
{
    const oar_step_report *step = profile->plan->steps[index];

    return (tally){.place = step->place,
                   .kernel = step->kernel,
                   .step_count = 1,
                   .multiply_adds = step->multiply_adds,
                   .time_us = profile->times[index]->median_us,
                   .predicted_us = step->cost_us};
}

static int slowest_first(const void *a, const void *b)
{
    const double first = ((const tally *)a)->time_us, second = ((const tally *)b)->time_us;
    return (first < second) - (first > second);
}

static tally *tally_kernels(const oar_profile *profile, size_t *count)
{
    tally *kernels = allocate(profile->plan->step_count, sizeof *kernels);

    *count = 0;
    if (!kernels)
        return NULL;
    for (size_t i = 0; i < profile->plan->step_count; i++) {
        const tally step = tally_step(profile, i);
        tally *sum = kernels;

        while (sum < kernels + *count &&
               (strcmp(sum->kernel, step.kernel) != 0 || strcmp(sum->place, step.place) != 0))
            sum++;
        if (sum == kernels + *count)
            kernels[(*count)++] = (tally){.place = step.place, .kernel = step.kernel};
        sum->step_count++;
        sum->multiply_adds += step.multiply_adds;
        sum->time_us += step.time_us;
        sum->predicted_us += step.predicted_us;
    }
    qsort(kernels, *count, sizeof *kernels, slowest_first);
    return kernels;
}

static double share_of(const tally *part, const oar_profile *profile)
{
    return profile->total_us > 0 ? part->time_us / profile->total_us : 0;
}

static double gflops_of(const tally *part)
{
    return part->time_us > 0 ? 2e-3 * (double)part->multiply_adds / part->time_us : 0;
}

/* ---- As text ---- */

static void add_figures(table *rows, const tally *part, const oar_profile *profile)
{
    add_cell(rows, "%s", part->place);
    add_cell(rows, "%s", part->kernel);
    add_cell(rows, "%.1f", part->time_us);
    add_cell(rows, "%.1f%%", 100 * share_of(part, profile));
    if (gflops_of(part) > 0)
        add_cell(rows, "%.1f", gflops_of(part));
    else
        add_cell(rows, "-");
    add_cell(rows, "%.1f", part->predicted_us);
}

#define FIGURE_TITLES "place", "kernel", "us", "share", "GFLOP/s", "predicted"

static void print_times(const oar_profile *profile)
{
    table rows = {.alignment = "rlllllrrrrl"};

    ADD_TITLES(&rows, "#", "op", "tensor", "shape", FIGURE_TITLES, "timer");
    for (size_t i = 0; i < profile->plan->step_count; i++) {
        const oar_step_report *step = profile->plan->steps[i];
        const tally figures = tally_step(profile, i);

        add_cell(&rows, "%zu", i);
        add_cell(&rows, "%s", step->detail);
        add_cell(&rows, "%s", step->name);
        add_cell(&rows, "%s", shape_text(&step->shape).text);
        add_figures(&rows, &figures, profile);
        add_cell(&rows, "%s", profile->times[i]->is_device_time ? "device" : "host");
    }
    print_table(&rows);
}

bool print_profile(const oar_profile *profile)
{
    table rows = {.alignment = "rllrrrr"};
    size_t count;
    tally *kernels = tally_kernels(profile, &count);

    if (!kernels)
        return false;
    print_line("time by step:");
    print_times(profile);

    print_line("time by kernel:");
    ADD_TITLES(&rows, "steps", FIGURE_TITLES);
    for (size_t i = 0; i < count; i++) {
        add_cell(&rows, "%zu", kernels[i].step_count);
        add_figures(&rows, &kernels[i], profile);
    }
    print_table(&rows);
    print_line("all steps  %10.3f ms  (predicted: %.3f)", profile->total_us / 1e3,
               profile->plan->predicted_ms);
    free(kernels);
    return true;
}

/* ---- As JSON ---- */

static json_t *figures_json(const tally *part, const oar_profile *profile)
{
    return json_pack("{so so sf sf sI sf sf}", "place", text_json(part->place), "kernel",
                     text_json(part->kernel), "time_us", part->time_us, "share",
                     share_of(part, profile), "multiply_adds", (json_int_t)part->multiply_adds,
                     "gflops", gflops_of(part), "predicted_us", part->predicted_us);
}

static json_t *timed_step_json(const oar_profile *profile, size_t index)
{
    const oar_step_report *step = profile->plan->steps[index];
    const oar_step_time *time = profile->times[index];
    const tally figures = tally_step(profile, index);
    json_t *object =
        json_pack("{ss ss so so so sI sf ss}", "kind", step->kind, "op", step->op, "detail",
                  text_json(step->detail), "name", text_json(step->name), "shape",
                  shape_json(&step->shape), "stage", (json_int_t)step->stage, "least_us",
                  time->least_us, "timer", time->is_device_time ? "device" : "host");

    json_object_update_new(object, figures_json(&figures, profile));
    return object;
}

json_t *profile_json(const oar_profile *profile)
{
    json_t *steps = json_array(), *sums = json_array();
    size_t count;
    tally *kernels = tally_kernels(profile, &count);

    for (size_t i = 0; i < profile->plan->step_count; i++)
        json_array_append_new(steps, timed_step_json(profile, i));
    for (size_t i = 0; i < count; i++) {
        json_t *sum = figures_json(&kernels[i], profile);
        json_object_set_new(sum, "steps", json_integer((json_int_t)kernels[i].step_count));
        json_array_append_new(sums, sum);
    }
    free(kernels);
    return json_pack("{sf sf so so}", "total_ms", profile->total_us / 1e3, "predicted_ms",
                     profile->plan->predicted_ms, "steps", steps, "kernels", sums);
}

/* ---- As a trace ---- */

/* The number of a step's track, which is added to `events` if it is new. Two devices may have one
 * name, but the start of a place tells them apart. */
static json_int_t track_of(const oar_step_report *step, json_t *tracks, json_t *events)
{
    char *name = format_text("%.*s: %s", (int)strcspn(step->place, ":"), step->place, step->device);

    if (name && !json_object_get(tracks, name)) {
        json_t *added = json_integer((json_int_t)json_object_size(tracks) + 1);
        json_array_append_new(events,
                              json_pack("{ss ss si sO s{so}}", "ph", "M", "name", "thread_name",
                                        "pid", 1, "tid", added, "args", "name", text_json(name)));
        json_object_set_new_nocheck(tracks, name, added);
    }

    const json_int_t track = json_integer_value(json_object_get(tracks, name));
    free(name);
    return track;
}

/* Times are whole nanoseconds, so that rounding never makes one step reach into the next. */
static json_t *trace_json(const oar_profile *profile)
{
    json_t *events = json_array(), *tracks = json_object();
    int64_t start_ns = 0;

    for (size_t i = 0; i < profile->plan->step_count; i++) {
        const oar_step_report *step = profile->plan->steps[i];
        const json_int_t track = track_of(step, tracks, events);
        const int64_t time_ns = (int64_t)(1e3 * profile->times[i]->median_us);

        json_array_append_new(events, json_pack("{ss so ss si sI sf sf so}", "ph", "X", "name",
                                                text_json(step->detail), "cat", step->kind, "pid",
                                                1, "tid", track, "ts", (double)start_ns / 1e3,
                                                "dur", (double)time_ns / 1e3, "args",
                                                timed_step_json(profile, i)));
        start_ns += time_ns;
    }
    json_decref(tracks);
    return json_pack("{so}", "traceEvents", events);
}

bool write_trace(const oar_profile *profile, const char *path)
{
    json_t *trace = trace_json(profile);
    char *text = json_dumps(trace, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));
    const bool done = text ? write_text_file(path, text) : fail("cannot make the trace");

    free(text);
    json_decref(trace);
    return done;
}

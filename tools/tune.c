/* oarlock tune: the fastest plan of mixed precision within an error. */
#include "commands.h"
#include "files.h"
#include "interruption.h"
#include "json.h"
#include "samples.h"

#include <math.h>

enum { PRINTED_PROBES = 5 };

static const struct {
    const char *name, *reason;
} outcomes[] = {
    [OAR_TUNED] = {"tuned", NULL},
    [OAR_TUNING_NO_PLACE] = {"no place", "no place runs any of this model at a lower precision"},
    [OAR_TUNING_NOTHING_FITS] = {"nothing fits", "no faster plan stays within the error"},
    [OAR_TUNING_NOT_FASTER] = {"not faster", "no plan within the error is faster"},
};

typedef struct findings {
    const session *work;
    const sample_set *samples;
    const oar_tuning *tuning;
    const char *file;
} findings;

static double speedup_of(const oar_tuning *tuning)
{
    return tuning->tuned_ms > 0 ? tuning->fp32_ms / tuning->tuned_ms : 1;
}

static double share_of(const oar_tuning *tuning, const oar_precision_use *use)
{
    double total = 0;

    for (size_t i = 0; i < tuning->precision_count; i++)
        total += (double)tuning->precisions[i]->multiply_adds;
    return total > 0 ? (double)use->multiply_adds / total : 0;
}

/* ---- As text ---- */

static void print_precisions(const oar_tuning *tuning)
{
    table rows = {.alignment = "lrrr"};

    ADD_TITLES(&rows, "precision", "ops", "arithmetic", "tensors");
    for (size_t i = 0; i < tuning->precision_count; i++) {
        const oar_precision_use *use = tuning->precisions[i];

        add_cell(&rows, "%s", use->precision);
        add_cell(&rows, "%zu", use->op_count);
        add_cell(&rows, "%.1f%%", 100 * share_of(tuning, use));
        add_cell(&rows, "%zu", use->tensor_count);
    }
    print_table(&rows);
}

static const char *kind_of(const oar_probe *probe)
{
    return probe->is_storage ? "storage" : "arithmetic";
}

static void print_probes(const oar_tuning *tuning)
{
    table rows = {.alignment = "lllrl"};

    if (!tuning->probe_count)
        return;
    print_line("The greatest errors that one op or tensor causes alone:");
    for (size_t i = 0; i < tuning->probe_count && i < PRINTED_PROBES; i++) {
        const oar_probe *probe = tuning->probes[i];

        add_cell(&rows, "%s", probe->id);
        add_cell(&rows, "%s", probe->precision);
        add_cell(&rows, "%s", kind_of(probe));
        add_cell(&rows, "%.2g", probe->error);
        add_cell(&rows, "%s", probe->is_in_plan ? "in the plan" : "left out");
    }
    print_table(&rows);
}

static void print_error(const findings *found, const char *kind, const oar_tuning_error *worst)
{
    if (!worst->sample_count)
        return;
    print("Error on %zu %s sample%s: %.3g", worst->sample_count, kind,
          worst->sample_count == 1 ? "" : "s", worst->error);
    if (worst->error > 0)
        print(", at worst, in '%s' of %s", found->work->info->outputs[worst->output].name,
              found->samples->items[worst->sample].name);
    end_line();
}

static void print_findings(const findings *found)
{
    const oar_tuning *tuning = found->tuning;
    const bool is_timed = !found->work->given->never_measures;

    print_probes(tuning);
    if (tuning->outcome == OAR_TUNED) {
        print_line("The plan:");
        print_precisions(tuning);
        print_line("Speed-up: %.2fx%s, from %s at fp32 to %s", speedup_of(tuning),
                   is_timed ? "" : " (predicted)", time_text(1e3 * tuning->fp32_ms, is_timed).text,
                   time_text(1e3 * tuning->tuned_ms, is_timed).text);
        print_error(found, "tuning", &tuning->tuning);
        print_error(found, "held-out", &tuning->held_out);
    } else {
        print_line("Keeping fp32, at %s: %s.", time_text(1e3 * tuning->fp32_ms, is_timed).text,
                   outcomes[tuning->outcome].reason);
    }
    if (tuning->refuting_count)
        print_line("Held-out samples that refuted an earlier plan, and were then tuned on: %zu",
                   tuning->refuting_count);
    if (tuning->fastest_error > found->work->given->max_error)
        print_line("The fastest plan of all, predicted at %.2fx, has an error of %.3g.",
                   tuning->fastest_predicted_speedup, tuning->fastest_error);
    print_line("Wrote %s; follow it with --plan.", found->file);
}

/* ---- As JSON ---- */

static json_t *error_json(const findings *found, const oar_tuning_error *worst)
{
    const bool errs = worst->error > 0;

    return json_pack("{sI so so so}", "samples", (json_int_t)worst->sample_count, "error",
                     worst->sample_count ? real_json(worst->error) : json_null(), "worst_sample",
                     text_json(errs ? found->samples->items[worst->sample].name : NULL),
                     "worst_output",
                     text_json(errs ? found->work->info->outputs[worst->output].name : NULL));
}

static json_t *precisions_json(const oar_tuning *tuning)
{
    json_t *list = json_array();

    for (size_t i = 0; i < tuning->precision_count; i++) {
        const oar_precision_use *use = tuning->precisions[i];

        json_array_append_new(list, json_pack("{ss sI sI sf sI}", "precision", use->precision,
                                              "ops", (json_int_t)use->op_count, "multiply_adds",
                                              (json_int_t)use->multiply_adds, "share",
                                              share_of(tuning, use), "tensors",
                                              (json_int_t)use->tensor_count));
    }
    return list;
}

static json_t *probes_json(const oar_tuning *tuning)
{
    json_t *list = json_array();

    for (size_t i = 0; i < tuning->probe_count; i++) {
        const oar_probe *probe = tuning->probes[i];

        json_array_append_new(list,
                              json_pack("{so ss ss so sb}", "id", text_json(probe->id), "precision",
                                        probe->precision, "kind", kind_of(probe), "error",
                                        real_json(probe->error), "is_in_plan", probe->is_in_plan));
    }
    return list;
}

static json_t *findings_json(const findings *found)
{
    const oar_tuning *tuning = found->tuning;
    json_t *fastest = tuning->fastest_predicted_speedup > 0
                          ? json_pack("{so so}", "predicted_speedup",
                                      real_json(tuning->fastest_predicted_speedup), "error",
                                      real_json(tuning->fastest_error))
                          : json_null();

    return json_pack("{ss sb so so so so sb so so so sI so so so sI so}", "outcome",
                     outcomes[tuning->outcome].name, "keeps_fp32", tuning->outcome != OAR_TUNED,
                     "speedup", real_json(speedup_of(tuning)), "error",
                     real_json(fmax(tuning->tuning.error, tuning->held_out.error)), "fp32_ms",
                     real_json(tuning->fp32_ms), "tuned_ms", real_json(tuning->tuned_ms),
                     "is_measured", !found->work->given->never_measures, "timed_sample",
                     text_json(found->samples->items[tuning->timed_sample].name), "tuning",
                     error_json(found, &tuning->tuning), "held_out",
                     error_json(found, &tuning->held_out), "refuting_samples",
                     (json_int_t)tuning->refuting_count, "precisions", precisions_json(tuning),
                     "probes", probes_json(tuning), "fastest", fastest, "plans_tried",
                     (json_int_t)tuning->plans_tried, "file", text_json(found->file));
}

/* ---- The command ---- */

static oar_status show_tuning(void *context, const char *activity, size_t done, size_t total)
{
    (void)context;
    show_progress(activity, done, total);
    return is_interrupted() ? OAR_CANCELLED : OAR_OK;
}

static void report(const findings *found)
{
    if (found->work->given->json)
        print_json(findings_json(found));
    else
        print_findings(found);
    if (found->tuning->outcome == OAR_TUNED && !found->tuning->held_out.sample_count)
        remark("warning: no held-out sample is left to verify this plan; give more samples");
}

bool tune_command(session *work)
{
    const arguments *given = work->given;
    const char *file = given->plan_file ? given->plan_file : DEFAULT_TUNED_PLAN;
    const oar_tuning_options options = {
        .size = sizeof options,
        .max_error = given->max_error,
        .places = given->places,
        .threads = given->threads,
        .held_out = (size_t)given->held_out,
        .is_untimed = given->never_measures,
        .measuring_seconds = given->measuring_seconds,
        .on_progress = show_tuning,
    };
    sample_set samples = {0};
    oar_tuning *tuning = NULL;
    const bool is_ready = check_writable(file) && open_model(work, false) && open_runtime(work) &&
                          load_samples(work, given->sample_folder, &samples);

    defer_interruptions(NULL);
    const bool done = is_ready &&
                      succeeded(oar_tune(work->runtime, work->model, samples.items, samples.count,
                                         &options, &tuning)) &&
                      write_text_file(file, tuning->plan);

    if (done)
        report(&(findings){work, &samples, tuning, file});
    oar_tuning_destroy(tuning);
    free_samples(&samples);
    return done;
}

/* oarlock train: takes steps over a data set, reports the loss, and saves.
 *
 * The predictor's count of steps alone says which epoch and which batch come next. So a run that
 * starts from a save goes on as the one that wrote it would have. */
#include "batches.h"
#include "clock.h"
#include "commands.h"
#include "inputs.h"
#include "interruption.h"
#include "json.h"
#include "tensor.h"
#include "variables.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An epoch may take microseconds or hours, so these pace the lines of progress and the saves. */
enum { REPORTED_EPOCHS = 20, LONGEST_SILENCE_MS = 5000, SHORTEST_SAVE_GAP_MS = 1000 };

/* The means over some samples of the outputs that are one number for a batch, such as accuracy. */
typedef struct tally {
    struct {
        double sum;
        int64_t samples;
    } * outputs;
} tally;

typedef struct trainer {
    session *work;
    size_t output_count, loss; /* the fetches are outputs too */
    int64_t sample_count, trained_count, batch_size;
    int64_t *order; /* of this epoch's samples; those that are held out follow */

    oar_progress progress;
    uint64_t epoch_steps, first_step, last_step;
    uint64_t saved_step; /* 0 before the first save */
    double reported_ms, saved_ms;

    tally epoch, held_out;
    json_t *losses; /* NULL without --json */
} trainer;

/* ---- Outputs ---- */

static bool find_loss(trainer *job)
{
    const session *work = job->work;

    if (work->given->loss)
        return succeeded(oar_predictor_find_output(work->predictor, work->given->loss, &job->loss));
    for (job->loss = 0; job->loss < work->info->output_count; job->loss++) {
        const oar_tensor_info *output = &work->info->outputs[job->loss];
        if (is_float_type(output->dtype) && output->shape.rank >= 0 &&
            oar_shape_count(&output->shape) == 1 && output->shape.dims[0] >= 0)
            return true;
    }
    job->loss = 0;
    return job->output_count == 1 ||
           fail("no output is a single number; name the loss with --loss, and keep it with "
                "--fetch if it is no output");
}

static double mean_of(const oar_tensor *tensor)
{
    const int64_t count = oar_shape_count(&tensor->shape);
    number sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += get_element(tensor, i);
    return (double)(sum / count);
}

static void clear_tally(const trainer *job, tally *means)
{
    memset(means->outputs, 0, job->output_count * sizeof *means->outputs);
}

static double tallied_mean(const tally *means, size_t index)
{
    return means->outputs[index].sum / (double)means->outputs[index].samples;
}

/* Of an output with a number for each sample, only a batch of 1 gives a single one. */
static bool is_tallied(const trainer *job, const tally *means, size_t index)
{
    return means->outputs[index].samples > 0 &&
           means->outputs[index].samples == means->outputs[job->loss].samples;
}

static bool run_batch(trainer *job, batch chosen, tally *means, double *loss)
{
    if (!feed_batch(job->work, chosen) || !run_predictor(job->work))
        return false;

    for (size_t i = 0; i < job->output_count; i++) {
        oar_tensor output;
        if (!succeeded(oar_predictor_output(job->work->predictor, i, &output)))
            return false;
        if (i != job->loss && (!is_float_type(output.dtype) || oar_shape_count(&output.shape) != 1))
            continue;

        const double mean = mean_of(&output);
        means->outputs[i].sum += mean * (double)chosen.count;
        means->outputs[i].samples += chosen.count;
        if (i == job->loss)
            *loss = mean;
    }
    return true;
}

static batch batch_at(const trainer *job, int64_t start, int64_t end)
{
    return (batch){job->order + start,
                   end - start < job->batch_size ? end - start : job->batch_size};
}

static bool evaluate(trainer *job)
{
    oar_predictor *predictor = job->work->predictor;
    bool done = succeeded(oar_predictor_set_training(predictor, false));
    double loss;

    clear_tally(job, &job->held_out);
    for (int64_t at = job->trained_count; done && at < job->sample_count; at += job->batch_size)
        done = run_batch(job, batch_at(job, at, job->sample_count), &job->held_out, &loss);
    return done && succeeded(oar_predictor_set_training(predictor, true));
}

/* ---- Reports ---- */

/* Such as "loss 0.1042, accuracy 0.97", cut to size. */
static short_text tally_text(const trainer *job, const tally *means)
{
    short_text result;
    size_t used =
        snprintf(result.text, sizeof result.text, "loss %.6g", tallied_mean(means, job->loss));

    for (size_t i = 0; i < job->output_count && used < sizeof result.text; i++)
        if (i != job->loss && is_tallied(job, means, i))
            used += snprintf(result.text + used, sizeof result.text - used, ", %s %.4g",
                             output_name(job->work, i), tallied_mean(means, i));
    return result;
}

static json_t *tally_json(const trainer *job, const tally *means)
{
    json_t *outputs = json_array();

    for (size_t i = 0; i < job->output_count; i++)
        if (is_tallied(job, means, i))
            json_array_append_new(outputs,
                                  json_pack("{so so}", "name", text_json(output_name(job->work, i)),
                                            "mean", real_json(tallied_mean(means, i))));
    return json_pack("{so so}", "loss", real_json(tallied_mean(means, job->loss)), "outputs",
                     outputs);
}

/* Counting from 1, the epoch that a step belongs to. */
static uint64_t epoch_of(const trainer *job, uint64_t step)
{
    return (step - 1) / job->epoch_steps + 1;
}

static bool ends_epoch(const trainer *job)
{
    return job->progress.steps % job->epoch_steps == 0 || job->progress.steps == job->last_step;
}

static bool report_is_due(const trainer *job)
{
    const uint64_t first = epoch_of(job, job->first_step), last = epoch_of(job, job->last_step);
    const uint64_t epoch = epoch_of(job, job->progress.steps);
    const uint64_t stride = (last - first) / REPORTED_EPOCHS + 1;

    return (ends_epoch(job) && (epoch == first || epoch == last || epoch % stride == 0)) ||
           now_ms() - job->reported_ms >= LONGEST_SILENCE_MS;
}

static bool report_progress(trainer *job)
{
    const bool evaluates = job->work->given->held_out && ends_epoch(job);

    if (evaluates && !evaluate(job))
        return false;
    remark("epoch %" PRIu64 "/%" PRIu64 ", step %" PRIu64 "/%" PRIu64 ": %s%s%s",
           epoch_of(job, job->progress.steps), epoch_of(job, job->last_step), job->progress.steps,
           job->last_step, tally_text(job, &job->epoch).text, evaluates ? "; held out: " : "",
           evaluates ? tally_text(job, &job->held_out).text : "");
    job->reported_ms = now_ms();
    return true;
}

static void print_result(const trainer *job)
{
    const arguments *given = job->work->given;

    if (given->json) {
        print_json(json_pack("{sO sI sI sI so so* so}", "losses", job->losses, "steps",
                             (json_int_t)job->last_step, "samples", (json_int_t)job->trained_count,
                             "batch", (json_int_t)job->batch_size, "last_epoch",
                             tally_json(job, &job->epoch), "held_out",
                             given->held_out ? tally_json(job, &job->held_out) : NULL, "folder",
                             text_json(given->output_folder)));
        return;
    }
    print_line("last epoch: %s", tally_text(job, &job->epoch).text);
    if (given->held_out)
        print_line("held out: %s", tally_text(job, &job->held_out).text);
    if (given->output_folder)
        print_line("saved in %s after step %" PRIu64, given->output_folder, job->saved_step);
    else
        print_line("nothing is saved, since no folder is given with -o");
}

/* ---- Steps and saves ---- */

static bool take_step(trainer *job)
{
    const uint64_t taken = job->progress.steps;
    const int64_t start = (int64_t)(taken % job->epoch_steps) * job->batch_size;
    const batch chosen = batch_at(job, start, job->trained_count);
    double loss = 0;

    if (start == 0 || taken + 1 == job->first_step) {
        clear_tally(job, &job->epoch);
        if (!job->work->given->keeps_order)
            shuffle_samples(job->order, job->trained_count, job->progress.seed,
                            taken / job->epoch_steps);
    }
    if (!run_batch(job, chosen, &job->epoch, &loss))
        return !job->work->was_cancelled &&
               fail("step %" PRIu64 " failed, on a batch of %" PRId64 " samples", taken + 1,
                    chosen.count);

    job->progress.steps++;
    if (!isfinite(loss)) {
        report_failure("the loss is not finite (%s) at step %" PRIu64 ", in epoch %" PRIu64
                       "; check the data, or lower the learning rate",
                       isnan(loss) ? "NaN" : "infinity", taken + 1, epoch_of(job, taken + 1));
        remark_on_samples(job->work, chosen);
        return false;
    }
    return !job->losses || json_array_append_new(job->losses, json_real(loss)) == 0;
}

static bool save_is_due(const trainer *job)
{
    const int32_t interval = job->work->given->save_interval;

    if (job->progress.steps == job->last_step)
        return true;
    if (interval)
        return job->progress.steps % interval == 0;
    return ends_epoch(job) &&
           (!job->saved_step || now_ms() - job->saved_ms >= SHORTEST_SAVE_GAP_MS);
}

/* A step's loss comes from the values before it, so it says nothing of those to be saved. */
static bool save(trainer *job)
{
    const char *folder = job->work->given->output_folder;

    if (!check_variables(job->work, job->progress.steps) ||
        (folder && !succeeded(oar_predictor_save(job->work->predictor, folder))))
        return false;
    job->saved_step = job->progress.steps;
    job->saved_ms = now_ms();
    return true;
}

/* A cancelled step has changed nothing, so all those before it can be saved. */
static void save_on_interruption(trainer *job)
{
    const uint64_t steps = job->progress.steps;

    remark("interrupted after step %" PRIu64, steps);
    if (steps >= job->first_step && steps > job->saved_step)
        save(job);
}

static bool take_steps(trainer *job)
{
    const char *folder = job->work->given->output_folder;
    bool done = true;

    if (job->progress.steps)
        remark("going on after step %" PRIu64, job->progress.steps);
    job->reported_ms = now_ms();
    defer_interruptions(job->work->predictor);
    while (done && job->progress.steps < job->last_step && !is_interrupted())
        done = take_step(job) && (!save_is_due(job) || save(job)) &&
               (!report_is_due(job) || report_progress(job));
    defer_interruptions(NULL);

    if (done ? job->progress.steps < job->last_step : job->work->was_cancelled) {
        save_on_interruption(job);
        done = false;
    }
    if (!done && folder && job->saved_step)
        remark("'%s' holds the save after step %" PRIu64, folder, job->saved_step);
    else if (!done && folder)
        remark("nothing was saved in '%s'", folder);
    return done;
}

/* ---- Before the first step ---- */

static int64_t default_batch(const oar_model_info *info)
{
    const oar_tensor_info *first = &info->inputs[0];
    const bool is_fixed = first->shape.rank > 0 && first->shape.dims[0] > 0 && !first->lod_levels;

    return is_fixed ? first->shape.dims[0] : DEFAULT_BATCH;
}

static bool make_schedule(trainer *job)
{
    const arguments *given = job->work->given;

    if (!count_samples(job->work, &job->sample_count) ||
        !succeeded(oar_predictor_progress(job->work->predictor, &job->progress)))
        return false;
    job->trained_count = job->sample_count - given->held_out;
    if (job->trained_count < 1)
        return fail("--holdout %d leaves none of the %" PRId64 " samples to train on",
                    given->held_out, job->sample_count);

    job->batch_size = given->batch ? given->batch : default_batch(job->work->info);
    job->epoch_steps = (job->trained_count - 1) / job->batch_size + 1;

    const uint64_t epochs = given->epochs ? given->epochs : 1;
    const uint64_t steps = given->steps ? (uint64_t)given->steps : epochs * job->epoch_steps;
    job->first_step = job->progress.steps + 1;
    job->last_step = job->progress.steps + steps;
    return job->progress.steps <= INT64_MAX - steps ||
           fail("the saved count of steps, %" PRIu64 ", is too large", job->progress.steps);
}

static bool allocate_lists(trainer *job)
{
    job->order = allocate(job->sample_count, sizeof *job->order);
    job->epoch.outputs = allocate(job->output_count, sizeof *job->epoch.outputs);
    job->held_out.outputs = allocate(job->output_count, sizeof *job->held_out.outputs);
    for (int64_t i = 0; job->order && i < job->sample_count; i++)
        job->order[i] = i;
    return job->order && job->epoch.outputs && job->held_out.outputs;
}

static bool prepare(trainer *job)
{
    session *work = job->work;
    const char *folder = work->given->output_folder;

    work->is_training = true;
    if (!open_predictor(work))
        return false;
    if (!work->info->trains)
        return fail("'%s' has no optimizer ops, so it cannot train; save the whole training "
                    "program, and not only its part for inference",
                    work->given->model);

    job->output_count = count_outputs(work);
    return find_loss(job) && prepare_variables(work) && load_inputs(work, MISSING_INPUTS_FAIL) &&
           make_schedule(job) && allocate_lists(job) &&
           (!folder || succeeded(oar_predictor_prepare_save(work->predictor, folder)));
}

bool train_command(session *work)
{
    trainer job = {.work = work, .losses = work->given->json ? json_array() : NULL};
    const bool done = prepare(&job) && take_steps(&job);

    if (done)
        print_result(&job);
    json_decref(job.losses);
    free(job.order);
    free(job.epoch.outputs);
    free(job.held_out.outputs);
    return done;
}

/* A run queues a device's kernels one after another and waits only for what it fetches. So a trial
 * queues a batch and waits once, but waits after each download.
 *
 * On the processor, a kernel that runs again and again has everything in the nearest cache, and is
 * up to twice as quick as within a network. So there each run is timed alone, on stirred caches. */
#include "plan/trial.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "base/threads.h"
#include "graph/constants.h"
#include "plan/costs/caches.h"
#include "plan/routes.h"

#include <math.h>
#include <string.h>

#define BATCH_US 400.0
#define MAX_REPEATS 100
#define MAX_BATCHES 5
#define ENOUGH_US 8e3 /* no further batch starts after this, once there are three */
#define SLOW_US 200e3 /* or after this, once there is one */

typedef struct trial_block {
    oar_full_form form;
    oar_storage storage;
    const oar_value *value; /* of an input */
    const oar_hop *route;
    bool is_wanted;
} trial_block;

typedef struct trial {
    const oar_work *work;
    oar_workshop workshop; /* with a store of its own, so that nothing packed stays */
    oar_store store;
    oar_holdings holdings;
    trial_block *blocks; /* the inputs, the outputs, and the scratch */
    oar_buffer *buffers;
    size_t block_count;
    oar_queue *queue;
    oar_binding binding;
    void *instance;
    oar_room crowd; /* empty unless the caches are stirred */
} trial;

/* ---- The data ---- */

static void describe_operand(oar_planner *planner, trial *t, const oar_operand *operand,
                             bool is_input)
{
    trial_block *block = &t->blocks[t->block_count++];

    if (!operand->value)
        return;
    block->is_wanted = true;
    block->form = oar__full_form(t->work->place->device, operand);
    oar__require(planner->graph,
                 oar__measure(block->form, &operand->value->shape, &block->storage));
    if (is_input && oar_shape_count(&operand->value->shape)) {
        block->value = operand->value;
        block->route = oar__route_between(planner, operand->value, oar__plain_form(operand->value),
                                          block->form);
    }
}

static void describe_blocks(oar_planner *planner, trial *t)
{
    const oar_work *work = t->work;
    const oar_candidate *candidate = work->option ? &work->option->candidate : NULL;
    const size_t count = candidate ? candidate->input_count + candidate->output_count + 1 : 2;

    t->blocks = OAR_SCRATCH(planner, trial_block, count);
    t->buffers = OAR_SCRATCH(planner, oar_buffer, count);
    if (!candidate) {
        for (; t->block_count < 2; t->block_count++)
            t->blocks[t->block_count] =
                (trial_block){.storage = oar__linear_storage(work->bytes), .is_wanted = true};
        t->blocks[work->is_upload].form.device = work->place->device;
        return;
    }
    for (uint32_t i = 0; i < candidate->input_count; i++)
        describe_operand(planner, t, &candidate->inputs[i], true);
    for (uint32_t i = 0; i < candidate->output_count; i++)
        describe_operand(planner, t, &candidate->outputs[i], false);
    t->blocks[t->block_count++] =
        (trial_block){.form.device = oar__scratch_memory(work->option),
                      .storage = oar__linear_storage(candidate->scratch_bytes),
                      .is_wanted = candidate->scratch_bytes > 0};
}

/* Floats from 0.5 to 1.5, which no function finds hard; zeros are valid as indices and lengths. */
static void *make_up(const oar_value *value)
{
    void *data = oar__allocate(oar__tensor_bytes(value->dtype, &value->shape));

    for (int64_t i = 0, count = oar_shape_count(&value->shape);
         data && value->dtype == OAR_FLOAT32 && i < count; i++)
        ((float *)data)[i] = 0.5f + (float)(i * 89 % 256) / 256;
    return data;
}

static oar_status fill_block(trial *t, const trial_block *block, void *base)
{
    const void *plain = NULL;
    void *made_up = NULL;

    if (!block->route)
        return oar__fail(OAR_BAD_ARGUMENT, "no place converts '%s' to its form",
                         block->value->name);
    if (block->value->is_constant)
        OAR_TRY(oar__compute(t->workshop.graph, block->value, &plain));
    else if (!(plain = made_up = make_up(block->value)))
        return OAR_NO_MEMORY;

    const oar_status status = oar__follow_route(&t->workshop, block->value,
                                                (oar_buffer){(void *)plain, 0}, block->route, base);
    oar__free(made_up);
    return status;
}

static oar_status allocate_blocks(trial *t)
{
    for (size_t i = 0; i < t->block_count; i++) {
        const trial_block *block = &t->blocks[i];
        if (!block->is_wanted)
            continue;
        OAR_TRY(oar__allocate_block(block->form.device, &block->storage, &t->buffers[i].base));
        if (block->value)
            OAR_TRY(fill_block(t, block, t->buffers[i].base));
        else if (!block->form.device)
            memset(t->buffers[i].base, 0, block->storage.width);
    }
    return OAR_OK;
}

/* ---- The timing ---- */

static oar_status run_once(trial *t)
{
    const oar_work *work = t->work;

    OAR_TRY(oar__enter_queue(t->workshop.queues, t->queue, true));
    if (work->option)
        return oar__run(work->option, t->instance, &t->binding);

    const oar_status status = oar__transfer(t->queue, work->is_upload, t->buffers[0], t->buffers[1],
                                            work->bytes, t->binding.threads);
    return work->is_upload ? status : oar__finish_queues(t->workshop.queues, status);
}

static void stir_caches(const trial *t)
{
    const uint32_t input_count = t->work->option->candidate.input_count;

    oar__crowd_caches(t->crowd, t->binding.threads);
    for (size_t i = t->block_count; i-- > 0;) {
        const trial_block *block = &t->blocks[i];
        const bool is_output = i >= input_count && i + 1 < t->block_count;

        if (block->is_wanted && !(block->value && block->value->is_constant))
            oar__touch(t->buffers[i].base, block->storage.width, is_output, t->binding.threads);
    }
}

static oar_status time_batch(trial *t, int repeats, double *time_us)
{
    OAR_TRY(oar__check_cancel());
    if (t->work->option && t->crowd.data)
        stir_caches(t);

    const double start = oar__now_us();
    oar_status status = OAR_OK;

    for (int i = 0; status == OAR_OK && i < repeats; i++)
        status = run_once(t);
    status = oar__finish_queues(t->workshop.queues, status);
    *time_us = (oar__now_us() - start) / repeats;
    return status;
}

/* The first run may compile and touch new pages, and the second sizes the batches. */
static oar_status time_batches(trial *t, double *time_us)
{
    double times[MAX_BATCHES];
    size_t count = 0;

    OAR_TRY(time_batch(t, 1, time_us));

    const double start = oar__now_us();
    OAR_TRY(time_batch(t, 1, time_us));

    const int repeats = t->crowd.data ? 1 : (int)fmin(ceil(BATCH_US / *time_us), MAX_REPEATS);
    if (repeats == 1)
        times[count++] = *time_us;
    while (!count ||
           (count < MAX_BATCHES && oar__now_us() - start < (count < 3 ? SLOW_US : ENOUGH_US)))
        OAR_TRY(time_batch(t, repeats, &times[count++]));
    *time_us = oar__median(times, count);
    return OAR_OK;
}

static oar_status time_kernel(trial *t, double *time_us)
{
    const oar_option *option = t->work->option;
    void *kernel;

    t->binding.candidate = &option->candidate;
    t->binding.inputs = t->buffers;
    t->binding.outputs = t->buffers + option->candidate.input_count;
    t->binding.scratch = t->buffers[t->block_count - 1];
    t->binding.queue = t->queue->handle;
    OAR_TRY(oar__prepare(&t->workshop, option, &kernel));

    oar_status status = oar__bind(option, kernel, &t->binding, &t->instance);
    if (status == OAR_OK) {
        status = time_batches(t, time_us);
        oar__unbind(option, t->instance);
    }
    oar__release(option, kernel);
    return status;
}

static oar_status run_trial(trial *t, double *time_us)
{
    OAR_TRY(allocate_blocks(t));
    OAR_TRY(oar__find_queue(&t->workshop.queues, t->work->place->device, &t->queue));
    return t->work->option ? time_kernel(t, time_us) : time_batches(t, time_us);
}

/* A probe of the rates is all there is of its graph, so nothing comes between its runs. */
static bool stirs_caches(const oar_planner *planner, const oar_work *work)
{
    return work->option && !oar__has_own_memory(work->place->device) && !planner->job->times_steps;
}

static oar_room find_crowd(oar_planner *planner)
{
    if (!planner->crowd.data) {
        planner->crowd.capacity = oar__footprint(planner->graph);
        planner->crowd.data = OAR_SCRATCH(planner, char, planner->crowd.capacity);
    }
    return planner->crowd;
}

double oar__time_work(oar_planner *planner, const oar_work *work)
{
    const int32_t team = planner->workshop.places->threads;
    trial t = {.work = work, .workshop = planner->workshop, .holdings.store = &t.store};
    oar_status status = OAR_OK;
    double time_us = 0;

    describe_blocks(planner, &t);
    if (stirs_caches(planner, work))
        t.crowd = find_crowd(planner);
    t.workshop.holdings = &t.holdings;
    t.workshop.queues = planner->trial_queues;
    t.binding = (oar_binding){.size = sizeof t.binding, .threads = oar__begin_run(team)};
    if (t.binding.threads == team)
        status = run_trial(&t, &time_us);
    else
        planner->plan->lacked_team = true;
    oar__end_run();

    planner->trial_queues = t.workshop.queues;
    for (size_t i = 0; i < t.block_count; i++)
        oar__free_block(t.blocks[i].form.device, t.buffers[i].base);
    oar__release_holdings(&t.holdings);
    oar__store_clear(&t.store);
    oar__drop_bulk(planner->graph);
    if (status == OAR_BAD_ARGUMENT)
        return 0;
    oar__require(planner->graph, status);
    return time_us;
}

/* Timers and borrowed buffers, as far as they can be checked without knowing the driver. */
#include "trials.h"

#include "base/status.h"

#include <math.h>
#include <string.h>

/* ---- Timers ---- */

/* The clock is the device's own, so nothing says how long is right. */
void check_timer(const trial *t)
{
    const oar_plugin *plugin = t->scene->place->device->plugin;
    char message[MESSAGE_SIZE];
    double time_us = NAN;
    rig r;

    if (!plugin->start_timer)
        return;
    open_rig(&r, t, (rig_style){.slots.is_tight = true});
    note_activity("in start_timer");
    must(plugin->start_timer(r.queue->handle));
    run_rig(&r, t->scene->threads);
    note_activity("in stop_timer");
    must(plugin->stop_timer(r.queue->handle, &time_us));

    if (!isfinite(time_us) || time_us < 0)
        found(FAULT_FAILED_CALL, "stop_timer gives %g, which is no time", time_us);
    if (judge_outputs(t, read_outputs(&r), message))
        found(FAULT_UNSTEADY, "while it is timed, %s", message);
    close_rig(&r);
}

/* ---- Borrowed buffers ---- */

#define BYTES 1001 /* no whole number of words */

static void expect_bad_argument(oar_status status, const char *what)
{
    if (status != OAR_BAD_ARGUMENT)
        found(FAULT_FAILED_CALL, "%s gives '%s', and not OAR_BAD_ARGUMENT", what,
              oar_status_name(status));
}

static bool overlap(oar_origin a, oar_origin b)
{
    return a.space == b.space && a.start < b.start + BYTES && b.start < a.start + BYTES;
}

/* Only the plugin can make a buffer here, and it has the right to refuse its own. */
static void borrow_both(const oar_device *device, void *const blocks[2])
{
    const oar_plugin *plugin = device->plugin;
    oar_origin origins[2] = {0};

    note_activity("in borrow");
    for (size_t i = 0; i < 2; i++) {
        const oar_status status = plugin->borrow(device->handle, blocks[i], BYTES, 1, &origins[i]);

        if (status == OAR_BAD_ARGUMENT)
            return;
        must(status);
        plugin->give_back(device->handle, blocks[i]);
    }
    if (overlap(origins[0], origins[1]))
        found(FAULT_FAILED_CALL, "borrow gives two separate buffers origins that overlap");
    expect_bad_argument(plugin->borrow(device->handle, blocks[0], UINT64_C(1) << 40, 1, origins),
                        "borrow, for a buffer that is too small,");
}

static void check_copy(scene *s, oar_queue *queue, const oar_value *value, slot *from, slot *to)
{
    write_slot(s, from, value, data_of(s, value));
    seal_slot(s, from);
    note_activity("in copy");
    must(oar__enter_queue(queue, queue, false));
    must(oar__finish_queues(
        queue, queue->device->plugin->copy(queue->handle, to->buffer, from->buffer, BYTES)));

    check_guards(s, from);
    check_guards(s, to);
    if (memcmp(read_slot(s, to, value, to->form), data_of(s, value), BYTES) != 0)
        found(FAULT_WRONG_RESULT, "copy does not bring over all of %d bytes", BYTES);
}

static void add_bytes(oar_graph *graph, void *context)
{
    (void)graph;
    add_value(context, &(case_operand){OAR_UINT8, TEST_SHAPE(BYTES), 0, 250, .source = FROM_INPUT});
}

void check_borrowing(scene *s)
{
    oar_device *device = s->place->device;
    const oar_full_form form = {device, OAR_UINT8, OAR_LAYOUT_NCHW};
    oar_queue *queues = NULL, *queue;
    void *handle;

    if (!device->plugin->borrow)
        return;
    must(oar__build(s->graph, add_bytes, s));
    must(oar__find_queue(&queues, device, &queue));
    note_activity("in find_handle");
    expect_bad_argument(device->plugin->find_handle(queue->handle, "no such handle", &handle),
                        "find_handle, for an unknown name,");

    const oar_value *value = s->graph->inputs.items[0];
    slot *from = open_slot(s, value, form, (oar_storage){0}, (slot_style){0});
    slot *to = open_slot(s, value, form, (oar_storage){0}, (slot_style){0});
    borrow_both(device, (void *const[]){from->buffer.base, to->buffer.base});
    check_copy(s, queue, value, from, to);
    close_slot(to);
    close_slot(from);
    oar__destroy_queues(&queues);
}

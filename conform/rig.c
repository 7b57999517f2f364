#include "rig.h"

#include "base/status.h"

#include <stdio.h>
#include <string.h>

trial open_trial(scene *s, const oar_option *option)
{
    trial t = {s, option, &option->candidate, NULL};

    note_activity("in prepare");
    if (!t.candidate->is_view)
        must(oar__prepare(s->workshop, option, &t.kernel));
    return t;
}

void close_trial(const trial *t)
{
    note_activity("in release");
    if (!t->candidate->is_view)
        oar__release(t->option, t->kernel);
}

static oar_full_form form_of(const scene *s, const oar_operand *operand)
{
    return oar__full_form(s->place->device, operand);
}

/* ---- Inputs ---- */

/* The storage in which the value's producer has left it, padding and all. NULL if the place has no
 * kernel that writes that form. */
static slot *take_from_producer(scene *s, const oar_operand *operand, slot_style style)
{
    const oar_options options = ask(s, oar__request_for(&operand->value->producer));

    for (size_t i = 0; i < options.count; i++) {
        const oar_candidate *candidate = &options.items[i].candidate;
        rig feeder;

        if (candidate->node_count > 1 || candidate->is_view ||
            candidate->outputs[0].value != operand->value ||
            !oar__same_form(form_of(s, candidate->outputs), form_of(s, operand)))
            continue;

        const trial t = open_trial(s, &options.items[i]);
        open_rig(&feeder, &t, (rig_style){.slots = style});
        run_rig(&feeder, s->threads);

        slot *output = feeder.slots[candidate->input_count];
        feeder.slots[candidate->input_count] = NULL;
        close_rig(&feeder);
        close_trial(&t);
        return output;
    }
    return NULL;
}

/* The same numbers, so still within the op's domain, but each one place further. */
static const void *rotated_data(scene *s, const oar_value *value)
{
    if (value->dtype != OAR_FLOAT32 || value->is_constant)
        return data_of(s, value);

    const int64_t count = oar_shape_count(&value->shape);
    const float *numbers = data_of(s, value);
    float *rotated = SCENE_NEW(s, float, count);

    for (int64_t i = 0; i < count; i++)
        rotated[(i + 1) % count] = numbers[i];
    return rotated;
}

static slot *open_input(scene *s, const oar_operand *operand, rig_style style)
{
    const oar_value *value = operand->value;
    const bool may_be_fed =
        style.is_fed && value->producer && operand->form.layout >= OAR_LAYOUT_PRIVATE;
    slot *held = may_be_fed ? take_from_producer(s, operand, style.slots) : NULL;

    if (held)
        return held;

    const void *data = style.is_rotated ? rotated_data(s, value) : data_of(s, value);
    held = open_slot(s, value, form_of(s, operand), (oar_storage){0}, style.slots);
    write_slot(s, held, value, data);
    return held;
}

/* ---- The rig ---- */

static void open_slots(rig *r, rig_style style)
{
    scene *s = r->trial->scene;
    const oar_candidate *candidate = r->trial->candidate;
    slot **next = r->slots;

    for (uint32_t i = 0; i < candidate->input_count; i++, next++) {
        if (!candidate->inputs[i].value)
            continue;
        *next = open_input(s, &candidate->inputs[i], style);
        snprintf((*next)->name, sizeof(*next)->name, "input %u", i);
        if (candidate->is_view ? i == 0 : i < 32 && style.in_place >> i & 1)
            r->shared = *next;
        else
            seal_slot(s, *next);
    }
    for (uint32_t i = 0; i < candidate->output_count; i++, next++) {
        const oar_operand *output = &candidate->outputs[i];

        if (!output->value || (i == 0 && r->shared))
            continue;
        *next = open_slot(s, output->value, form_of(s, output), (oar_storage){0}, style.slots);
        snprintf((*next)->name, sizeof(*next)->name, "output %u", i);
    }
    if (candidate->scratch_bytes) {
        *next = open_slot(s, NULL, (oar_full_form){.device = oar__scratch_memory(r->trial->option)},
                          oar__linear_storage(candidate->scratch_bytes), style.slots);
        strcpy((*next)->name, "the scratch");
    }
}

static const slot *slot_at(const rig *r, size_t position)
{
    return position == r->trial->candidate->input_count && r->shared ? r->shared
                                                                     : r->slots[position];
}

static void gather_buffers(rig *r)
{
    for (size_t i = 0; i < r->slot_count; i++)
        if (slot_at(r, i))
            r->buffers[i] = slot_at(r, i)->buffer;
    r->binding.scratch = r->buffers[r->slot_count - 1];
}

void open_rig(rig *r, const trial *t, rig_style style)
{
    const size_t count = t->candidate->input_count + t->candidate->output_count + 1;
    oar_queue *queues = NULL;

    *r = (rig){.trial = t,
               .slots = SCENE_NEW(t->scene, slot *, count),
               .slot_count = count,
               .buffers = SCENE_NEW(t->scene, oar_buffer, count)};
    open_slots(r, style);
    note_activity("in create_queue");
    must(oar__find_queue(&queues, t->scene->place->device, &r->queue));
    r->binding = (oar_binding){.size = sizeof r->binding,
                               .candidate = t->candidate,
                               .inputs = r->buffers,
                               .outputs = r->buffers + t->candidate->input_count,
                               .queue = r->queue->handle,
                               .threads = t->scene->threads};
    gather_buffers(r);
    note_activity("in bind");
    if (!t->candidate->is_view)
        must(oar__bind(t->option, t->kernel, &r->binding, &r->instance));
}

void close_rig(rig *r)
{
    note_activity("in unbind");
    if (!r->trial->candidate->is_view)
        oar__unbind(r->trial->option, r->instance);
    note_activity("in destroy_queue");
    oar__destroy_queues(&r->queue);
    for (size_t i = 0; i < r->slot_count; i++)
        close_slot(r->slots[i]);
}

oar_status try_running(rig *r, int32_t threads)
{
    if (r->trial->candidate->is_view)
        return OAR_OK;
    r->binding.threads = threads;
    OAR_TRY(oar__enter_queue(r->queue, r->queue, true));
    return oar__finish_queues(r->queue, oar__run(r->trial->option, r->instance, &r->binding));
}

void check_rig(const rig *r)
{
    for (size_t i = 0; i < r->slot_count; i++)
        if (r->slots[i])
            check_guards(r->trial->scene, r->slots[i]);
}

void run_rig(rig *r, int32_t threads)
{
    note_activity("in run");
    must(try_running(r, threads));
    check_rig(r);
}

void rewrite_input(rig *r, const oar_value *value, const void *plain)
{
    const oar_candidate *candidate = r->trial->candidate;

    for (uint32_t i = 0; i < candidate->input_count; i++)
        if (candidate->inputs[i].value == value)
            rewrite_slot(r->trial->scene, r->slots[i], value, plain);
}

void rotate_inputs(rig *r)
{
    scene *s = r->trial->scene;
    const oar_candidate *candidate = r->trial->candidate;

    for (uint32_t i = 0; i < candidate->input_count; i++) {
        const oar_value *value = candidate->inputs[i].value;

        if (value && !value->is_constant)
            rewrite_slot(s, r->slots[i], value, rotated_data(s, value));
    }
}

void move_rig(rig *r, test_guard_side side)
{
    for (size_t i = 0; i < r->slot_count; i++)
        if (r->slots[i] && r->slots[i] != r->shared)
            move_slot(r->slots[i], side);
    gather_buffers(r);
}

const void **read_outputs(const rig *r)
{
    scene *s = r->trial->scene;
    const oar_candidate *candidate = r->trial->candidate;
    const void **results = SCENE_NEW(s, const void *, candidate->output_count);

    for (uint32_t i = 0; i < candidate->output_count; i++) {
        const oar_operand *output = &candidate->outputs[i];

        if (output->value)
            results[i] = read_slot(s, slot_at(r, candidate->input_count + i), output->value,
                                   form_of(s, output));
    }
    return results;
}

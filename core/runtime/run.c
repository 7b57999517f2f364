/* Running a predictor. */
#include "base/shape.h"
#include "runtime/entry.h"
#include "runtime/predictor.h"

static void *data_of(const oar_port *port)
{
    return port->block ? port->block : port->is_borrowed ? port->borrowed.data : port->own.data;
}

/* The op that refuses a shape may be far from the input that is at fault. */
static void blame_inputs(const oar_predictor *predictor)
{
    for (size_t i = 0; i < predictor->inputs.count; i++) {
        const oar_tensor_info *declared = oar__declared_input(predictor, i);
        if (oar_shape_equal(&predictor->inputs.tensors[i].shape, &declared->shape))
            continue;
        oar__set_message("%s; the input '%s' is %s, and is declared as %s", oar__message(),
                         declared->name, OAR_SHAPE_TEXT(&predictor->inputs.tensors[i].shape),
                         OAR_SHAPE_TEXT(&declared->shape));
    }
}

static oar_status reach_last_stage(oar_predictor *predictor)
{
    for (size_t i = 0; i < predictor->inputs.count; i++) {
        const oar_port *input = &predictor->inputs.ports[i];
        if (!input->is_set)
            return oar__fail(OAR_BAD_ARGUMENT, "the input '%s' is not set%s",
                             oar__declared_input(predictor, i)->name,
                             input->own.data && predictor->family->settings.reuse == OAR_REUSE_ALL
                                 ? "; the last run reused its memory"
                                 : "");
        if (input->is_borrowed)
            predictor->inputs.tensors[i].data = data_of(input);
    }
    OAR_TRY(oar__check_sequences(predictor));
    OAR_TRY(oar__follow_application(predictor));

    const oar_status status =
        oar__reach_last_stage(&predictor->executor, predictor->inputs.tensors);
    if (status == OAR_BAD_SHAPE)
        blame_inputs(predictor);
    return status;
}

oar_status oar__begin_report(oar_predictor *predictor)
{
    OAR_TRY(reach_last_stage(predictor));
    oar__arena_clear(&predictor->report);
    return oar__finish_queues(predictor->executor.queues, OAR_OK);
}

/* ---- Running ---- */

static oar_origin origin_of(const oar_port *port)
{
    return port->block ? port->origin : (oar_origin){NULL, (uintptr_t)data_of(port)};
}

static bool overlap(const oar_port *borrower, const oar_port *output)
{
    const oar_origin a = origin_of(borrower), b = origin_of(output);
    const size_t a_bytes = borrower->borrowed.capacity;
    const size_t b_bytes = output->is_borrowed ? output->borrowed.capacity : output->own.capacity;

    return a.space == b.space && a_bytes && b_bytes && a.start < b.start + b_bytes &&
           b.start < a.start + a_bytes;
}

/* No buffer of the caller's may lie in one that the run writes, such as an earlier output. */
static oar_status check_overlaps(const oar_predictor *predictor, const oar_side *side)
{
    const oar_side *outputs = &predictor->outputs;

    for (size_t i = 0; i < side->count; i++) {
        for (size_t j = 0; side->ports[i].is_borrowed && j < outputs->port_count; j++) {
            const oar_port *output = &outputs->ports[j];
            if (output != &side->ports[i] && overlap(&side->ports[i], output))
                return oar__fail(
                    OAR_BAD_ARGUMENT, "the buffer of '%s' overlaps that of the output '%s'",
                    oar__port_name(predictor, side, i), oar__port_name(predictor, outputs, j));
        }
    }
    return OAR_OK;
}

static oar_status open_output(oar_predictor *predictor, size_t index, const oar_value *value)
{
    oar_port *output = &predictor->outputs.ports[index];
    const size_t bytes = oar__tensor_bytes(value->dtype, &value->shape);

    if (!output->is_borrowed && oar__make_room(&output->own, bytes) != OAR_OK)
        return oar__fail_within(OAR_NO_MEMORY, "the output '%s' (%s)",
                                oar__port_name(predictor, &predictor->outputs, index),
                                OAR_SHAPE_TEXT(&value->shape));
    if (output->is_borrowed && output->borrowed.capacity < bytes)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "the output '%s' (%s) needs %zu bytes, but its buffer has %zu",
                         predictor->family->output_names[index], OAR_SHAPE_TEXT(&value->shape),
                         bytes, output->borrowed.capacity);
    if (output->is_borrowed && !output->block &&
        !oar__is_aligned(output->borrowed.data, value->dtype))
        return oar__fail(OAR_BAD_ARGUMENT, "the buffer of the output '%s' is not aligned for %s",
                         predictor->family->output_names[index], oar_dtype_name(value->dtype));

    predictor->outputs.tensors[index] = (oar_tensor){value->dtype, value->shape, data_of(output)};
    return OAR_OK;
}

/* A plan that reuses the inputs' memory gets a copy of the caller's, and uses up ours. */
static oar_status give_up_inputs(oar_predictor *predictor)
{
    for (size_t i = 0; i < predictor->inputs.count; i++)
        if (predictor->inputs.ports[i].is_borrowed && !predictor->inputs.ports[i].block)
            OAR_TRY(oar__copy_in(predictor, i, &predictor->inputs.tensors[i]));
    for (size_t i = 0; i < predictor->inputs.count; i++)
        predictor->inputs.ports[i].is_set = predictor->inputs.ports[i].is_borrowed;
    return OAR_OK;
}

oar_status oar_predictor_run(oar_predictor *predictor)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_CANCELLABLE(&predictor->cancel);
    predictor->has_outputs = false;
    OAR_TRY(reach_last_stage(predictor));
    OAR_TRY(check_overlaps(predictor, &predictor->inputs));
    OAR_TRY(check_overlaps(predictor, &predictor->outputs));

    const oar_plan *plan =
        &oar__current_stage(&predictor->executor, predictor->executor.last)->plan;
    for (size_t i = 0; i < predictor->outputs.port_count; i++)
        OAR_TRY(open_output(predictor, i, plan->graph.outputs.items[i]));
    if (plan->reuse == OAR_REUSE_ALL)
        OAR_TRY(give_up_inputs(predictor));
    OAR_TRY(oar__begin_step(&predictor->state, &plan->graph));

    OAR_TRY(oar__run_last_stage(&predictor->executor, predictor->inputs.tensors,
                                predictor->outputs.tensors));
    OAR_TRY(oar__commit_call());
    for (size_t i = 0; i < predictor->outputs.count; i++)
        if (predictor->outputs.ports[i].block)
            predictor->outputs.tensors[i].data = NULL;
    oar__end_step(&predictor->state);
    predictor->has_outputs = true;
    return OAR_OK;
}

int oar_predictor_cancel(oar_predictor *predictor)
{
    return predictor && oar__cancel(&predictor->cancel);
}

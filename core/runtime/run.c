/* Running a predictor. */
#include "base/shape.h"
#include "runtime/options.h"
#include "runtime/predictor.h"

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
                             input->own.data ? "; the last run reused its memory" : "");
        if (input->is_borrowed)
            predictor->inputs.tensors[i].data = input->borrowed.data;
    }
    OAR_TRY(oar__check_sequences(predictor));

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
    return OAR_OK;
}

/* ---- Running ---- */

static bool overlap(oar_room a, oar_room b)
{
    const uintptr_t from_a = (uintptr_t)a.data, from_b = (uintptr_t)b.data;
    return a.capacity && b.capacity && from_a < from_b + b.capacity && from_b < from_a + a.capacity;
}

/* No buffer of the caller's may lie in one that the run writes, such as an earlier output. */
static oar_status check_overlaps(const oar_predictor *predictor, const oar_side *side)
{
    const oar_side *outputs = &predictor->outputs;

    for (size_t i = 0; i < side->count; i++) {
        for (size_t j = 0; side->ports[i].is_borrowed && j < outputs->port_count; j++) {
            const oar_port *output = &outputs->ports[j];
            if (output != &side->ports[i] &&
                overlap(side->ports[i].borrowed,
                        output->is_borrowed ? output->borrowed : output->own))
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

    if (!output->is_borrowed)
        OAR_TRY(oar__make_room(&output->own, bytes));
    else if (output->borrowed.capacity < bytes)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "the output '%s' (%s) needs %zu bytes, but its buffer has %zu",
                         predictor->family->output_names[index], OAR_SHAPE_TEXT(&value->shape),
                         bytes, output->borrowed.capacity);
    else if (!oar__is_aligned(output->borrowed.data, value->dtype))
        return oar__fail(OAR_BAD_ARGUMENT, "the buffer of the output '%s' is not aligned for %s",
                         predictor->family->output_names[index], oar_dtype_name(value->dtype));

    predictor->outputs.tensors[index] = (oar_tensor){
        value->dtype, value->shape, output->is_borrowed ? output->borrowed.data : output->own.data};
    return OAR_OK;
}

/* A plan that reuses the inputs' memory gets a copy of the caller's, and uses up ours. */
static oar_status give_up_inputs(oar_predictor *predictor)
{
    for (size_t i = 0; i < predictor->inputs.count; i++)
        if (predictor->inputs.ports[i].is_borrowed)
            OAR_TRY(oar__copy_in(predictor, i, &predictor->inputs.tensors[i]));
    for (size_t i = 0; i < predictor->inputs.count; i++)
        predictor->inputs.ports[i].is_set = predictor->inputs.ports[i].is_borrowed;
    return OAR_OK;
}

oar_status oar_predictor_run(oar_predictor *predictor)
{
    OAR_REQUIRE_ARGUMENT(predictor);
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
    oar__end_step(&predictor->state);
    predictor->has_outputs = true;
    return OAR_OK;
}

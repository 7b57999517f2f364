/* Creating predictors, and giving them inputs and outputs. */
#include "runtime/predictor.h"

#include "base/shape.h"
#include "runtime/entry.h"

/* ---- Creating ---- */

static oar_status make_side(oar_predictor *predictor, const char *role, size_t count,
                            size_t state_count, oar_side *side)
{
    const size_t port_count = count * (1 + predictor->family->model->program.lod_levels);
    oar_port *ports = OAR_NEW(&predictor->arena, oar_port, port_count);
    oar_tensor *tensors = OAR_NEW(&predictor->arena, oar_tensor, port_count + state_count);

    if (!ports || !tensors)
        return OAR_NO_MEMORY;
    for (size_t i = count; i < port_count; i++)
        tensors[i] = (oar_tensor){OAR_INT64, {1, {0}}, NULL};
    *side = (oar_side){role, count, port_count, ports, tensors};
    return OAR_OK;
}

static oar_status equip(oar_predictor *predictor, const oar_predictor *source)
{
    const oar_family *family = predictor->family;
    const oar_program *program = &family->model->program;
    oar_side *inputs = &predictor->inputs, *outputs = &predictor->outputs;

    OAR_TRY(make_side(predictor, "input", family->input_count, oar__state_inputs(program), inputs));
    OAR_TRY(
        make_side(predictor, "output", family->output_count, oar__state_outputs(program), outputs));
    OAR_TRY(oar__state_start(&predictor->state, &predictor->arena, program,
                             inputs->tensors + inputs->port_count,
                             outputs->tensors + outputs->port_count));
    return source ? oar__state_copy(&predictor->state, (oar_state *)&source->state) : OAR_OK;
}

/* Takes over the caller's reference to `family`. `source` is NULL for its first predictor. */
static oar_status join_family(oar_family *family, const oar_predictor *source,
                              oar_predictor **predictor)
{
    oar_arena arena = {0};
    oar_predictor *made = OAR_NEW(&arena, oar_predictor, 1);

    if (!made) {
        oar__family_release(family);
        return OAR_NO_MEMORY;
    }
    made->arena = arena;
    made->family = made->executor.family = family;

    const oar_status status = equip(made, source);
    if (status == OAR_OK)
        *predictor = made;
    else
        oar_predictor_destroy(made);
    return status;
}

oar_status oar_predictor_create(oar_runtime *runtime, oar_model *model,
                                const oar_predictor_options *options, oar_predictor **predictor)
{
    oar_predictor_options chosen;
    oar_family *family;

    OAR_REQUIRE_ARGUMENT(predictor);
    *predictor = NULL;
    OAR_REQUIRE_ARGUMENT(runtime);
    OAR_REQUIRE_ARGUMENT(model);
    OAR_ENTER();
    OAR_TRY(oar__read_options(&chosen, sizeof chosen, options));
    OAR_TRY(oar__family_create(runtime, model, &chosen, &family));
    return join_family(family, NULL, predictor);
}

oar_status oar_predictor_clone(const oar_predictor *source, oar_predictor **clone)
{
    OAR_REQUIRE_ARGUMENT(clone);
    *clone = NULL;
    OAR_ENTER_PREDICTOR(source);
    return join_family(oar__family_retain(source->family), source, clone);
}

static void clear_side(oar_predictor *predictor, oar_side *side)
{
    for (size_t i = 0; i < side->port_count; i++) {
        oar__end_loan(predictor, side, i);
        oar__free(side->ports[i].own.data);
    }
}

void oar_predictor_destroy(oar_predictor *predictor)
{
    if (!predictor || oar__check_family(predictor->family) != OAR_OK)
        return;
    OAR_VISIT();
    clear_side(predictor, &predictor->inputs);
    clear_side(predictor, &predictor->outputs);
    oar__state_clear(&predictor->state);
    oar__executor_clear(&predictor->executor);
    oar__family_release(predictor->family);
    oar__arena_clear(&predictor->report);
    oar__arena_clear(&predictor->arena);
}

oar_status oar_predictor_counters(const oar_predictor *predictor, oar_counters *counters)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(counters);

    oar_counters all = oar__family_counters(predictor->family);
    if (counters->size < sizeof counters->size)
        return oar__fail(OAR_BAD_ARGUMENT, "the counters' `size` must be set to their sizeof");
    all.size = counters->size;
    memcpy(counters, &all, OAR_MIN(counters->size, sizeof all));
    return OAR_OK;
}

/* ---- Positions ---- */

const char *oar__port_name(const oar_predictor *predictor, const oar_side *side, size_t port)
{
    return side == &predictor->inputs ? oar__declared_input(predictor, port % side->count)->name
                                      : predictor->family->output_names[port % side->count];
}

static oar_status find_port(const oar_predictor *predictor, const oar_side *side, const char *name,
                            size_t *index)
{
    OAR_REQUIRE_ARGUMENT(name);
    OAR_REQUIRE_ARGUMENT(index);
    for (*index = 0; *index < side->count; ++*index)
        if (strcmp(oar__port_name(predictor, side, *index), name) == 0)
            return OAR_OK;

    oar__set_message("the model has no %s '%s'", side->role, name);
    for (size_t i = 0; i < side->count; i++)
        oar__set_message("%s%s '%s'", oar__message(), i ? "," : "; it has",
                         oar__port_name(predictor, side, i));
    return OAR_BAD_ARGUMENT;
}

oar_status oar_predictor_find_input(const oar_predictor *predictor, const char *name, size_t *index)
{
    OAR_ENTER_PREDICTOR(predictor);
    return find_port(predictor, &predictor->inputs, name, index);
}

oar_status oar_predictor_find_output(const oar_predictor *predictor, const char *name,
                                     size_t *index)
{
    OAR_ENTER_PREDICTOR(predictor);
    return find_port(predictor, &predictor->outputs, name, index);
}

oar_status oar__check_index(const oar_side *side, size_t index)
{
    if (index >= side->count)
        return oar__fail(OAR_BAD_ARGUMENT, "there is no %s %zu: there are %zu, counting from 0",
                         side->role, index, side->count);
    return OAR_OK;
}

/* ---- Inputs ---- */

static bool takes_type(const oar_variable *input, oar_dtype dtype)
{
    return oar_dtype_size(dtype) && (!input->declared.dtype || dtype == input->declared.dtype ||
                                     (input->may_be_sparse && dtype == OAR_FLOAT64));
}

oar_status oar__check_input(const oar_predictor *predictor, size_t index, const oar_tensor *tensor)
{
    OAR_TRY(oar__check_index(&predictor->inputs, index));

    const oar_tensor_info *declared = oar__declared_input(predictor, index);
    const oar_status status = oar__check_shape(&tensor->shape);
    if (status != OAR_OK)
        return oar__fail_within(status, "the input '%s'", declared->name);
    if (!takes_type(predictor->family->model->program.inputs.items[index], tensor->dtype))
        return oar__fail(OAR_BAD_ARGUMENT, "the input '%s' must be %s, not %s", declared->name,
                         oar_dtype_name(declared->dtype), oar_dtype_name(tensor->dtype));
    return OAR_OK;
}

static oar_status check_host_input(const oar_predictor *predictor, size_t index,
                                   const oar_tensor *tensor)
{
    OAR_TRY(oar__check_input(predictor, index, tensor));
    if (oar_shape_count(&tensor->shape) &&
        (!tensor->data || !oar__is_aligned(tensor->data, tensor->dtype)))
        return oar__fail(OAR_BAD_ARGUMENT, "the data of the input '%s' is %s",
                         oar__declared_input(predictor, index)->name,
                         tensor->data ? "not aligned for its elements" : "NULL");
    return OAR_OK;
}

oar_status oar__copy_in(oar_predictor *predictor, size_t port, const oar_tensor *tensor)
{
    oar_room *own = &predictor->inputs.ports[port].own;
    const size_t bytes = oar__tensor_bytes(tensor->dtype, &tensor->shape);

    OAR_TRY(oar__make_room(own, bytes));
    if (bytes)
        memcpy(own->data, tensor->data, bytes);
    predictor->inputs.tensors[port] = (oar_tensor){tensor->dtype, tensor->shape, own->data};
    return OAR_OK;
}

oar_status oar_predictor_set_input(oar_predictor *predictor, size_t index, const oar_tensor *tensor)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(tensor);
    OAR_TRY(check_host_input(predictor, index, tensor));
    OAR_TRY(oar__copy_in(predictor, index, tensor));
    oar__end_loan(predictor, &predictor->inputs, index);
    predictor->inputs.ports[index].is_set = true;
    return OAR_OK;
}

oar_status oar_predictor_borrow_input(oar_predictor *predictor, size_t index,
                                      const oar_tensor *tensor)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(tensor);
    OAR_TRY(check_host_input(predictor, index, tensor));
    oar__end_loan(predictor, &predictor->inputs, index);

    oar_port *input = &predictor->inputs.ports[index];
    input->borrowed =
        (oar_room){(void *)tensor->data, oar__tensor_bytes(tensor->dtype, &tensor->shape)};
    input->is_borrowed = input->is_set = true;
    predictor->inputs.tensors[index] = *tensor;
    return OAR_OK;
}

/* ---- Outputs ---- */

oar_status oar_predictor_borrow_output(oar_predictor *predictor, size_t index, void *data,
                                       size_t capacity)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_TRY(oar__check_index(&predictor->outputs, index));
    oar__end_loan(predictor, &predictor->outputs, index);
    predictor->outputs.ports[index].borrowed = (oar_room){data, capacity};
    predictor->outputs.ports[index].is_borrowed = data != NULL;
    return OAR_OK;
}

oar_status oar_predictor_output(const oar_predictor *predictor, size_t index, oar_tensor *tensor)
{
    OAR_REQUIRE_ARGUMENT(tensor);
    *tensor = (oar_tensor){0};
    OAR_ENTER_PREDICTOR(predictor);
    OAR_TRY(oar__check_index(&predictor->outputs, index));
    if (!predictor->has_outputs)
        return oar__fail(OAR_BAD_ARGUMENT, "there are no outputs until a run has succeeded");
    *tensor = predictor->outputs.tensors[index];
    return OAR_OK;
}

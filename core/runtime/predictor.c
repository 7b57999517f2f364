/* The public functions of oar_predictor: its inputs and outputs, around an executor. */
#include "base/shape.h"
#include "runtime/executor.h"
#include "runtime/options.h"

typedef struct buffer {
    void *data;
    size_t capacity;
} buffer;

/* An input or an output. */
typedef struct port {
    buffer own;
    buffer borrowed; /* the caller's, if `is_borrowed` */
    bool is_borrowed;
    bool is_set; /* an input has data; an output has the last run's */
} port;

struct oar_predictor {
    oar_arena arena; /* holds this struct too */
    oar_family *family;
    oar_executor executor;
    /* One of each for every input, and then for every output. */
    port *ports;
    oar_tensor *tensors;
    void **addresses;
};

static size_t port_count(const oar_family *family)
{
    return family->input_count + family->output_count;
}

static const char *port_name(const oar_family *family, size_t index)
{
    return index < family->input_count ? family->model->program.info.inputs[index].name
                                       : family->settings.output_names[index - family->input_count];
}

/* ---- Creating ---- */

/* Takes over the caller's reference to `family`. */
static oar_status join_family(oar_family *family, oar_predictor **predictor)
{
    oar_arena arena = {0};
    oar_predictor *made = OAR_NEW(&arena, oar_predictor, 1);
    port *ports = OAR_NEW(&arena, port, port_count(family));
    oar_tensor *tensors = OAR_NEW(&arena, oar_tensor, port_count(family));
    void **addresses = OAR_NEW(&arena, void *, port_count(family));

    if (!made || !ports || !tensors || !addresses) {
        oar__arena_clear(&arena);
        oar__family_release(family);
        return OAR_NO_MEMORY;
    }
    *made = (oar_predictor){arena, family, {.family = family}, ports, tensors, addresses};
    *predictor = made;
    return OAR_OK;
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
    OAR_TRY(oar__read_options(&chosen, sizeof chosen, options));
    OAR_TRY(oar__family_create(runtime, model, &chosen, &family));
    return join_family(family, predictor);
}

oar_status oar_predictor_clone(const oar_predictor *source, oar_predictor **clone)
{
    OAR_REQUIRE_ARGUMENT(clone);
    *clone = NULL;
    OAR_REQUIRE_ARGUMENT(source);
    return join_family(oar__family_retain(source->family), clone);
}

void oar_predictor_destroy(oar_predictor *predictor)
{
    if (!predictor)
        return;
    for (size_t i = 0; i < port_count(predictor->family); i++)
        oar__free(predictor->ports[i].own.data);
    oar__executor_clear(&predictor->executor);
    oar__family_release(predictor->family);
    oar__arena_clear(&predictor->arena);
}

/* ---- Inputs and outputs ---- */

static oar_status find_port(const oar_family *family, const char *role, size_t first, size_t count,
                            const char *name, size_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (strcmp(port_name(family, first + *index), name) == 0)
            return OAR_OK;

    oar__set_message("the model has no %s '%s'", role, name);
    for (size_t i = 0; i < count; i++)
        oar__set_message("%s%s '%s'", oar__message(), i ? "," : "; it has",
                         port_name(family, first + i));
    return OAR_BAD_ARGUMENT;
}

oar_status oar_predictor_find_input(const oar_predictor *predictor, const char *name, size_t *index)
{
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_REQUIRE_ARGUMENT(name);
    OAR_REQUIRE_ARGUMENT(index);
    return find_port(predictor->family, "input", 0, predictor->family->input_count, name, index);
}

oar_status oar_predictor_find_output(const oar_predictor *predictor, const char *name,
                                     size_t *index)
{
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_REQUIRE_ARGUMENT(name);
    OAR_REQUIRE_ARGUMENT(index);
    return find_port(predictor->family, "output", predictor->family->input_count,
                     predictor->family->output_count, name, index);
}

static oar_status check_index(const char *role, size_t index, size_t count)
{
    if (index >= count)
        return oar__fail(OAR_BAD_ARGUMENT, "there is no %s %zu: there are %zu, counting from 0",
                         role, index, count);
    return OAR_OK;
}

static bool is_aligned(const void *data, oar_dtype dtype)
{
    return ((uintptr_t)data & (oar_dtype_size(dtype) - 1)) == 0;
}

static oar_status check_input(const oar_predictor *predictor, size_t index,
                              const oar_tensor *tensor)
{
    OAR_TRY(check_index("input", index, predictor->family->input_count));

    const oar_tensor_info *declared = &predictor->family->model->program.info.inputs[index];
    const oar_status status = oar__check_shape(&tensor->shape);
    if (status != OAR_OK)
        return oar__fail_within(status, "the input '%s'", declared->name);
    if (!oar_dtype_size(tensor->dtype) || (declared->dtype && tensor->dtype != declared->dtype))
        return oar__fail(OAR_BAD_ARGUMENT, "the input '%s' must be %s, not %s", declared->name,
                         oar_dtype_name(declared->dtype), oar_dtype_name(tensor->dtype));
    if (oar_shape_count(&tensor->shape) &&
        (!tensor->data || !is_aligned(tensor->data, tensor->dtype)))
        return oar__fail(OAR_BAD_ARGUMENT, "the data of the input '%s' is %s", declared->name,
                         tensor->data ? "not aligned for its elements" : "NULL");
    return OAR_OK;
}

/* Makes room in a buffer of ours, whose contents may be lost. Plans count on whole cache lines. */
static oar_status make_room(buffer *own, size_t bytes)
{
    if (own->data && own->capacity >= bytes)
        return OAR_OK;

    const size_t capacity = oar__round_up(bytes, OAR_ALIGNMENT);
    void *data = oar__allocate_dirty(capacity);
    if (!data)
        return OAR_NO_MEMORY;
    oar__free(own->data);
    *own = (buffer){data, capacity};
    return OAR_OK;
}

static oar_status copy_in(buffer *own, const oar_tensor *tensor)
{
    const size_t bytes = oar__tensor_bytes(tensor->dtype, &tensor->shape);

    OAR_TRY(make_room(own, bytes));
    if (bytes)
        memcpy(own->data, tensor->data, bytes);
    return OAR_OK;
}

static oar_status give_input(oar_predictor *predictor, size_t index, const oar_tensor *tensor,
                             bool is_borrowed)
{
    OAR_TRY(check_input(predictor, index, tensor));

    port *input = &predictor->ports[index];
    if (!is_borrowed)
        OAR_TRY(copy_in(&input->own, tensor));
    input->borrowed =
        (buffer){(void *)tensor->data, oar__tensor_bytes(tensor->dtype, &tensor->shape)};
    input->is_borrowed = is_borrowed;
    input->is_set = true;
    predictor->tensors[index] = *tensor;
    return OAR_OK;
}

oar_status oar_predictor_set_input(oar_predictor *predictor, size_t index, const oar_tensor *tensor)
{
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_REQUIRE_ARGUMENT(tensor);
    return give_input(predictor, index, tensor, false);
}

oar_status oar_predictor_borrow_input(oar_predictor *predictor, size_t index,
                                      const oar_tensor *tensor)
{
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_REQUIRE_ARGUMENT(tensor);
    return give_input(predictor, index, tensor, true);
}

oar_status oar_predictor_borrow_output(oar_predictor *predictor, size_t index, void *data,
                                       size_t capacity)
{
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_TRY(check_index("output", index, predictor->family->output_count));

    port *output = &predictor->ports[predictor->family->input_count + index];
    output->borrowed = (buffer){data, capacity};
    output->is_borrowed = data != NULL;
    return OAR_OK;
}

oar_status oar_predictor_output(const oar_predictor *predictor, size_t index, oar_tensor *tensor)
{
    OAR_REQUIRE_ARGUMENT(tensor);
    *tensor = (oar_tensor){0};
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_TRY(check_index("output", index, predictor->family->output_count));

    index += predictor->family->input_count;
    if (!predictor->ports[index].is_set)
        return oar__fail(OAR_BAD_ARGUMENT, "there are no outputs until a run has succeeded");
    *tensor = predictor->tensors[index];
    return OAR_OK;
}

/* ---- Running ---- */

static oar_status select_plan(oar_predictor *predictor, const oar_plan **plan)
{
    const oar_family *family = predictor->family;

    for (size_t i = 0; i < family->input_count; i++)
        if (!predictor->ports[i].is_set)
            return oar__fail(OAR_BAD_ARGUMENT, "the input '%s' is not set%s", port_name(family, i),
                             predictor->ports[i].own.data ? "; the last run reused its memory"
                                                          : "");
    return oar__select_plan(&predictor->executor, predictor->tensors, plan);
}

static bool overlap(buffer a, buffer b)
{
    const uintptr_t from_a = (uintptr_t)a.data, from_b = (uintptr_t)b.data;
    return a.capacity && b.capacity && from_a < from_b + b.capacity && from_b < from_a + a.capacity;
}

/* No buffer of the caller's may lie in one that the run writes, such as an earlier output. */
static oar_status check_overlaps(const oar_predictor *predictor)
{
    const oar_family *family = predictor->family;

    for (size_t i = 0; i < port_count(family); i++) {
        for (size_t j = family->input_count;
             predictor->ports[i].is_borrowed && j < port_count(family); j++) {
            const port *output = &predictor->ports[j];
            if (i != j && overlap(predictor->ports[i].borrowed,
                                  output->is_borrowed ? output->borrowed : output->own))
                return oar__fail(OAR_BAD_ARGUMENT,
                                 "the buffer of '%s' overlaps that of the output '%s'",
                                 port_name(family, i), port_name(family, j));
        }
    }
    return OAR_OK;
}

static oar_status open_output(oar_predictor *predictor, size_t index, const oar_tensor_info *info)
{
    port *output = &predictor->ports[index];
    const size_t bytes = oar__tensor_bytes(info->dtype, &info->shape);

    if (!output->is_borrowed)
        OAR_TRY(make_room(&output->own, bytes));
    else if (output->borrowed.capacity < bytes)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "the output '%s' (%s) needs %zu bytes, but its buffer has %zu", info->name,
                         OAR_SHAPE_TEXT(&info->shape), bytes, output->borrowed.capacity);
    else if (!is_aligned(output->borrowed.data, info->dtype))
        return oar__fail(OAR_BAD_ARGUMENT, "the buffer of the output '%s' is not aligned for %s",
                         info->name, oar_dtype_name(info->dtype));

    predictor->addresses[index] = output->is_borrowed ? output->borrowed.data : output->own.data;
    predictor->tensors[index] = (oar_tensor){info->dtype, info->shape, predictor->addresses[index]};
    return OAR_OK;
}

/* A plan that reuses the inputs' memory gets a copy of the caller's, and uses up ours. */
static oar_status open_input(oar_predictor *predictor, size_t index)
{
    port *input = &predictor->ports[index];
    const bool is_overwritten = predictor->family->settings.reuse == OAR_REUSE_ALL;

    if (is_overwritten && input->is_borrowed)
        OAR_TRY(copy_in(&input->own, &predictor->tensors[index]));
    predictor->addresses[index] =
        input->is_borrowed && !is_overwritten ? input->borrowed.data : input->own.data;
    input->is_set = input->is_borrowed || !is_overwritten;
    return OAR_OK;
}

static void mark_outputs(oar_predictor *predictor, bool is_set)
{
    for (size_t i = predictor->family->input_count; i < port_count(predictor->family); i++)
        predictor->ports[i].is_set = is_set;
}

oar_status oar_predictor_run(oar_predictor *predictor)
{
    const oar_plan *plan;

    OAR_REQUIRE_ARGUMENT(predictor);
    mark_outputs(predictor, false);
    OAR_TRY(select_plan(predictor, &plan));
    OAR_TRY(check_overlaps(predictor));

    const size_t input_count = predictor->family->input_count;
    for (size_t i = 0; i < plan->report.output_count; i++)
        OAR_TRY(open_output(predictor, input_count + i, &plan->report.outputs[i]));
    for (size_t i = 0; i < input_count; i++)
        OAR_TRY(open_input(predictor, i));

    OAR_TRY(oar__execute(&predictor->executor, predictor->addresses));
    mark_outputs(predictor, true);
    return OAR_OK;
}

oar_status oar_predictor_plan(oar_predictor *predictor, const oar_plan_report **report)
{
    const oar_plan *plan;

    OAR_REQUIRE_ARGUMENT(report);
    *report = NULL;
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_TRY(select_plan(predictor, &plan));
    *report = &plan->report;
    return OAR_OK;
}

oar_status oar_predictor_counters(const oar_predictor *predictor, oar_counters *counters)
{
    OAR_REQUIRE_ARGUMENT(predictor);
    OAR_REQUIRE_ARGUMENT(counters);

    oar_counters all = oar__family_counters(predictor->family);
    if (counters->size < sizeof counters->size)
        return oar__fail(OAR_BAD_ARGUMENT, "the counters' `size` must be set to their sizeof");
    all.size = counters->size;
    memcpy(counters, &all, OAR_MIN(counters->size, sizeof all));
    return OAR_OK;
}

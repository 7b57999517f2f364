#include "instance.h"

#include "queue.h"

/* Work groups are laid out in rows, since PoCL compiles again for a grid 65536 items wide. */
#define GROUPS_PER_ROW 256

typedef struct bound_launch {
    cl_kernel kernel;
    size_t grid[2];
} bound_launch;

typedef struct bound_node {
    uint32_t launch_count;
    bound_launch launches[];
} bound_node;

/* Sets a kernel's arguments in order, and keeps the first error. */
typedef struct argument_list {
    cl_kernel kernel;
    cl_uint count;
    cl_int error;
} argument_list;

static void add_argument(argument_list *list, const void *value, size_t size)
{
    if (list->error == CL_SUCCESS)
        list->error = clSetKernelArg(list->kernel, list->count++, size, value);
}

static void add_buffer(argument_list *list, const oar_buffer *buffer)
{
    add_argument(list, &buffer->base, sizeof(cl_mem));
    add_argument(list, &buffer->offset, sizeof(cl_ulong));
}

static void add_tensor(argument_list *list, const oar_operand *operand, const oar_buffer *buffer)
{
    if (operand->form.layout == LAYOUT_IMAGE)
        add_argument(list, &buffer->base, sizeof(cl_mem));
    else
        add_buffer(list, buffer);
}

static oar_status set_arguments(cl_kernel kernel, const kernel_launch *launch, cl_mem filter,
                                const oar_binding *binding)
{
    const oar_candidate *candidate = binding->candidate;
    argument_list list = {.kernel = kernel};

    for (uint32_t i = 0; i < launch->input_count; i++) {
        const uint32_t input = candidate->inputs[launch->inputs[i]].value ? launch->inputs[i] : 0;
        add_tensor(&list, &candidate->inputs[input], &binding->inputs[input]);
    }
    if (!launch->skips_output)
        add_tensor(&list, &candidate->outputs[0], &binding->outputs[0]);
    if (launch->uses_filter)
        add_buffer(&list, filter ? &(oar_buffer){filter, 0} : &binding->scratch);
    add_argument(&list, &launch->arguments, launch->arguments_size);
    return check_driver(list.error, "set a kernel's arguments");
}

static oar_status bind_launch(const prepared_node *prepared, const oar_binding *binding,
                              bound_node *bound)
{
    const kernel_launch *launch = &prepared->launches[bound->launch_count];
    cl_int error;
    cl_kernel kernel = clCreateKernel(prepared->program, launch->kernel, &error);
    TRY(check_driver(error, "create a kernel"));

    const int64_t groups = divide_up(launch->items, GROUP_SIZE);
    const int64_t rows = divide_up(groups, GROUPS_PER_ROW);
    bound->launches[bound->launch_count++] =
        (bound_launch){kernel, {divide_up(groups, rows) * GROUP_SIZE, rows}};
    return set_arguments(kernel, launch, prepared->filter, binding);
}

oar_status bind_instance(void *kernel, const oar_binding *binding, void **instance)
{
    const prepared_node *prepared = kernel;
    bound_node *bound =
        core->allocate(sizeof *bound + prepared->launch_count * sizeof *bound->launches);
    if (!bound)
        return OAR_NO_MEMORY;

    while (bound->launch_count < prepared->launch_count) {
        const oar_status status = bind_launch(prepared, binding, bound);
        if (status != OAR_OK) {
            unbind_instance(bound);
            return status;
        }
    }
    *instance = bound;
    return OAR_OK;
}

oar_status run_instance(void *instance, const oar_binding *binding)
{
    static const size_t group[2] = {GROUP_SIZE, 1};
    const bound_node *bound = instance;
    opencl_queue *queue = binding->queue;

    for (uint32_t i = 0; i < bound->launch_count; i++) {
        const bound_launch *launch = &bound->launches[i];
        TRY(check_driver(clEnqueueNDRangeKernel(queue->commands, launch->kernel, 2, NULL,
                                                launch->grid, group, 0, NULL, next_event(queue)),
                         "launch a kernel"));
    }
    return OAR_OK;
}

void unbind_instance(void *instance)
{
    bound_node *bound = instance;

    for (uint32_t i = 0; i < bound->launch_count; i++)
        clReleaseKernel(bound->launches[i].kernel);
    core->free(bound);
}

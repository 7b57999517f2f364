#include "instance.h"

#include "device/queue.h"
#include "methods.h"

typedef struct bound_node {
    uint64_t era; /* the queue's, at the last run */
    bool reports_faults;
    uint32_t launch_count;
    bound_launch launches[];
} bound_node;

static bool is_image(const oar_operand *operand)
{
    return operand->form.layout == LAYOUT_IMAGE;
}

static void add_tensor(bound_launch *launch, const oar_operand *operand, oar_buffer buffer)
{
    if (is_image(operand))
        add_argument(launch, &buffer.base, sizeof(cl_mem));
    else
        add_buffer(launch, buffer, operand->form.dtype);
}

static void bind_input(bound_launch *launch, const node_recipe *recipe, uint32_t position,
                       const oar_binding *binding)
{
    if (position == SCRATCH) {
        add_buffer(launch, binding->scratch, OAR_FLOAT32);
    } else if (position == FAULTS) {
        const opencl_queue *queue = binding->queue;
        add_buffer(launch, (oar_buffer){queue->faults.record, 0}, OAR_NO_DTYPE);
    } else if (recipe->inputs[position].value) {
        add_tensor(launch, &recipe->inputs[position], binding->inputs[position]);
    } else if (is_image(&recipe->inputs[position]) == is_image(recipe->inputs)) {
        add_tensor(launch, recipe->inputs, binding->inputs[0]);
    } else {
        add_buffer(launch, (oar_buffer){NULL, 0}, OAR_NO_DTYPE);
    }
}

static bound_launch bind_launch(const prepared_node *prepared, const kept_launch *kept,
                                const oar_binding *binding)
{
    const node_recipe *recipe = &prepared->recipe;
    const kernel_launch *launch = &kept->launch;
    bound_launch bound =
        start_launch(prepared->program, launch->kernel, launch->items, launch->group_size);

    for (uint32_t i = 0; i < launch->input_count; i++)
        bind_input(&bound, recipe, launch->inputs[i], binding);
    add_tensor(&bound, &recipe->output, binding->outputs[0]);
    for (uint32_t i = 0; i < recipe->filter_count; i++) {
        const recipe_filter *filter = &recipe->filters[i];
        add_buffer(&bound, filter->packed ? (oar_buffer){filter->packed, 0} : binding->scratch,
                   packed_dtype(&filter->packing));
    }
    add_argument(&bound, kept->arguments, launch->arguments_size);
    return bound;
}

static oar_status keep(bound_node *bound, bound_launch launch)
{
    bound->launches[bound->launch_count++] = launch;
    return check_launch(&launch);
}

static bool reports_faults(const node_recipe *recipe)
{
    for (uint32_t i = 0; i < recipe->launch_count; i++)
        for (uint32_t j = 0; j < recipe->launches[i].launch.input_count; j++)
            if (recipe->launches[i].launch.inputs[j] == FAULTS)
                return true;
    return false;
}

static oar_status bind_launches(const prepared_node *prepared, const oar_binding *binding,
                                bound_node *bound)
{
    const node_recipe *recipe = &prepared->recipe;

    bound->reports_faults = reports_faults(recipe);
    if (bound->reports_faults)
        TRY(open_faults(binding->queue));
    for (uint32_t i = 0; i < recipe->filter_count; i++) {
        const recipe_filter *filter = &recipe->filters[i];
        if (!filter->packed)
            TRY(keep(bound,
                     bind_packer(prepared->packer, &filter->packing, binding->inputs[filter->input],
                                 recipe->inputs[filter->input].form.dtype, binding->scratch)));
    }
    for (uint32_t i = 0; i < recipe->launch_count; i++)
        TRY(keep(bound, bind_launch(prepared, &recipe->launches[i], binding)));
    return OAR_OK;
}

oar_status bind_instance(void *kernel, const oar_binding *binding, void **instance)
{
    const prepared_node *prepared = kernel;
    const uint32_t count = prepared->recipe.launch_count + (prepared->packer.program != NULL);
    bound_node *bound = core->allocate(sizeof *bound + count * sizeof *bound->launches);
    if (!bound)
        return OAR_NO_MEMORY;

    const oar_status status = bind_launches(prepared, binding, bound);
    if (status == OAR_OK)
        *instance = bound;
    else
        unbind_instance(bound);
    return status;
}

oar_status run_instance(void *instance, const oar_binding *binding)
{
    bound_node *bound = instance;

    if (bound->reports_faults)
        TRY(expect_faults(binding->queue));
    return queue_launches(binding->queue, bound->launches, bound->launch_count, &bound->era);
}

void unbind_instance(void *instance)
{
    bound_node *bound = instance;

    for (uint32_t i = 0; i < bound->launch_count; i++)
        release_launch(&bound->launches[i]);
    core->free(bound);
}

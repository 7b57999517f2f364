#include "recipe/recipe.h"

#include "recipe/image.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void clear_recipe(node_recipe *recipe)
{
    core->free(recipe->inputs);
    core->free(recipe->launches);
}

void name_recipe(node_recipe *recipe, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vsnprintf(recipe->name, sizeof recipe->name, format, values);
    va_end(values);
}

static void keep_failure(node_recipe *recipe, oar_status status)
{
    if (recipe->status == OAR_OK)
        recipe->status = status;
}

/* The list with room for one more item, or NULL. Its capacity is the next power of two. */
static void *make_room(node_recipe *recipe, void *items, uint32_t count, size_t size)
{
    if (count & (count - 1))
        return items;

    void *grown = core->allocate((count ? 2 * (size_t)count : 1) * size);
    if (!grown) {
        recipe->status = OAR_NO_MEMORY;
        return NULL;
    }
    if (count)
        memcpy(grown, items, count * size);
    core->free(items);
    return grown;
}

void add_node(node_recipe *recipe, const oar_node *node)
{
    if (recipe->node_count < MAX_BLOCK_NODES)
        recipe->nodes[recipe->node_count++] = node;
    else
        keep_failure(recipe, DECLINE("a block has at most %d ops", MAX_BLOCK_NODES));
}

/* ---- Operands ---- */

oar_status check_size(const oar_value *value)
{
    const int64_t count = oar_shape_count(&value->shape);

    if (count == 0)
        return DECLINE("%s is empty, and a launch cannot be", value->name);
    if (count > MAX_ELEMENTS)
        return DECLINE("%s has %" PRId64 " elements, and the limit is %" PRId64, value->name, count,
                       MAX_ELEMENTS);
    return OAR_OK;
}

oar_status check_float(const oar_value *value)
{
    if (value->dtype != OAR_FLOAT32)
        return DECLINE("%s is %s, and this kernel takes only float32", value->name,
                       oar_dtype_name(value->dtype));
    return OAR_OK;
}

static oar_status check_operand(const opencl_device *device, const oar_operand *operand)
{
    const oar_value *value = operand->value;

    if (operand->form.layout == LAYOUT_IMAGE)
        return check_image(device, value, operand->form.dtype);
    TRY(check_size(value));

    const int64_t bytes = oar_shape_count(&value->shape) * oar_dtype_size(operand->form.dtype);
    if (bytes > device->max_block_bytes)
        return DECLINE("%s needs a buffer of %" PRId64 " bytes, and the device's limit is %" PRId64,
                       value->name, bytes, device->max_block_bytes);
    return OAR_OK;
}

/* `offered` may be NULL. */
static oar_operand make_operand(node_recipe *recipe, const oar_value *value, oar_dtype dtype,
                                int32_t layout, const oar_operand *offered)
{
    const oar_operand operand = {
        value, {OAR_MEMORY_DEVICE, offered ? offered->form.dtype : dtype, layout}};

    if (value && recipe->status == OAR_OK)
        recipe->status = check_operand(recipe->device, &operand);
    return operand;
}

uint32_t add_input(node_recipe *recipe, const oar_value *value, oar_dtype dtype, int32_t layout)
{
    oar_operand *inputs = make_room(recipe, recipe->inputs, recipe->input_count, sizeof *inputs);

    if (!inputs)
        return 0;
    recipe->inputs = inputs;

    const bool was_offered = recipe->offered && recipe->input_count < recipe->offered->input_count;
    inputs[recipe->input_count] =
        make_operand(recipe, value, dtype, layout,
                     was_offered ? &recipe->offered->inputs[recipe->input_count] : NULL);
    return recipe->input_count++;
}

void set_output(node_recipe *recipe, const oar_value *value, oar_dtype dtype, int32_t layout)
{
    recipe->output = make_operand(recipe, value, dtype, layout,
                                  recipe->offered ? recipe->offered->outputs : NULL);
}

/* A weight that is fed is not rounded before it is scaled. */
void add_filter(node_recipe *recipe, const oar_value *weight, const filter_packing *packing)
{
    const oar_dtype dtype = weight->producer ? recipe->precision : OAR_FLOAT32;
    const uint32_t input =
        add_input(recipe, weight->is_constant ? NULL : weight, dtype, OAR_LAYOUT_NCHW);

    recipe->filters[recipe->filter_count++] = (recipe_filter){weight, *packing, input, NULL};
    if (recipe->status == OAR_OK)
        recipe->status = check_filter(recipe->device, weight, packing);
}

/* ---- Launches ---- */

void define(node_recipe *recipe, const char *macro, int value)
{
    const size_t length = strlen(recipe->options);
    snprintf(recipe->options + length, sizeof recipe->options - length, " -D%s=%d", macro, value);
}

void add_launch(node_recipe *recipe, const kernel_launch *launch)
{
    kept_launch *launches =
        make_room(recipe, recipe->launches, recipe->launch_count, sizeof *launches);

    if (!launches)
        return;
    recipe->launches = launches;
    if (launch->arguments_size > MAX_ARGUMENT_BYTES) {
        keep_failure(recipe, DECLINE("the arguments of %s are too long", launch->kernel));
        return;
    }

    kept_launch *kept = &launches[recipe->launch_count++];
    kept->launch = *launch;
    kept->launch.group_size = launch->group_size ? launch->group_size : recipe->group_size;
    kept->launch.arguments = NULL;
    memcpy(kept->arguments, launch->arguments, launch->arguments_size);
    if (!*recipe->name)
        name_recipe(recipe, "%s", launch->kernel);
}

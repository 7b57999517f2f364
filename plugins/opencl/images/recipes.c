#include "images/recipes.h"

#include "device/probe.h"

#include "images/common.inc"

bool use_images(node_recipe *recipe, bool allows_halves)
{
    const bool has_halves =
        allows_halves && recipe->device->has_half_arithmetic && recipe->precision == OAR_FLOAT16;

    recipe->source = &images_common_cl;
    define(recipe, "USES_PTX", has_ptx(recipe->device));
    define(recipe, "HALF_PRODUCTS", has_halves);
    return has_halves;
}

/* A kernel reads images of either precision, so constants stay float32 and cannot overflow. */
static oar_dtype image_dtype(const node_recipe *recipe, const oar_value *value, bool is_exact)
{
    if (!value)
        return OAR_NO_DTYPE;
    return is_exact || value->is_constant || value->dtype != OAR_FLOAT32 ? value->dtype
                                                                         : recipe->precision;
}

void add_image(node_recipe *recipe, const oar_value *value, bool is_exact)
{
    add_input(recipe, value, image_dtype(recipe, value, is_exact), LAYOUT_IMAGE);
}

oar_status take_images(const oar_node *node, const oar_value *exact_input, node_recipe *recipe)
{
    if ((node->op == OAR_OP_COMPARE || node->op == OAR_OP_SELECT) &&
        recipe->precision != OAR_FLOAT32)
        return DECLINE("float16 would move thresholds, and overflow what masks fill in");

    use_images(recipe, true);
    for (uint32_t i = 0; i < node->input_count; i++) {
        const oar_value *value = node->inputs[i];

        if (value && value->dtype == OAR_BOOL && (node->op != OAR_OP_SELECT || i > 0))
            return DECLINE("%s is bool, and this kernel takes only float32", value->name);
        add_image(recipe, value, value == exact_input);
    }
    set_output(recipe, node->outputs[0], image_dtype(recipe, node->outputs[0], false),
               LAYOUT_IMAGE);
    return recipe->status;
}

int team_size(const node_recipe *recipe, int64_t tasks, int64_t steps)
{
    const int64_t wanted = divide_up(recipe->device->compute_units * ITEMS_PER_COMPUTE_UNIT, tasks);

    /* The parts are combined one by one, so a team must stay small beside its task. */
    int size = 1;
    while (size < recipe->group_size && size < wanted && 4 * size <= steps &&
           size * size <= 2 * steps)
        size *= 2;
    return size;
}

#include "methods.h"

#include "buffers/recipes.h"
#include "device/groups.h"
#include "images/recipes.h"

#define MAX_VARIANTS 256
#define NO_GROUP_LIMIT (1 << 30)

typedef struct method {
    int32_t layout; /* of the place that has it; conversions belong to every place */
    oar_op op;
    recipe_fn *describe;
} method;

/* Users read the last reason for declining, so an op's fused blocks come before the op alone. */
static const method methods[] = {
    {LAYOUT_IMAGE, OAR_OP_CONVERT, image_conversion},
    {LAYOUT_IMAGE, OAR_OP_CONV, image_gate},
    {LAYOUT_IMAGE, OAR_OP_CONV, image_separable},
    {LAYOUT_IMAGE, OAR_OP_CONV, image_conv},
    {LAYOUT_IMAGE, OAR_OP_CONV_TRANSPOSE, image_conv},
    {LAYOUT_IMAGE, OAR_OP_MATMUL, image_matmul},
    {LAYOUT_IMAGE, OAR_OP_POOL, image_pool},
    {LAYOUT_IMAGE, OAR_OP_UNARY, image_unary},
    {LAYOUT_IMAGE, OAR_OP_BINARY, image_binary},
    {LAYOUT_IMAGE, OAR_OP_REDUCE, image_reduce},
    {LAYOUT_IMAGE, OAR_OP_SOFTMAX, image_softmax},
    {LAYOUT_IMAGE, OAR_OP_RESIZE, image_resize},
    {LAYOUT_IMAGE, OAR_OP_CONCAT, image_concat},
    {LAYOUT_IMAGE, OAR_OP_RESHAPE, image_move},
    {LAYOUT_IMAGE, OAR_OP_TRANSPOSE, image_move},
    {LAYOUT_IMAGE, OAR_OP_SLICE, image_move},
    {LAYOUT_IMAGE, OAR_OP_EXPAND, image_move},
    {LAYOUT_IMAGE, OAR_OP_PAD, image_pad},
    {LAYOUT_IMAGE, OAR_OP_GRID_SAMPLE, image_grid_sample},
    {LAYOUT_IMAGE, OAR_OP_COMPARE, image_binary},
    {LAYOUT_IMAGE, OAR_OP_SELECT, image_select},
    {LAYOUT_IMAGE, OAR_OP_NORMALIZE, image_normalize},
    {LAYOUT_IMAGE, OAR_OP_SNAP, image_snap},

    /* Products */
    {OAR_LAYOUT_NHWC, OAR_OP_CONV, buffer_separable},
    {OAR_LAYOUT_NHWC, OAR_OP_CONV, buffer_conv},
    {OAR_LAYOUT_NHWC, OAR_OP_CONV_TRANSPOSE, buffer_conv},
    {OAR_LAYOUT_NHWC, OAR_OP_MATMUL, buffer_matmul},

    /* Reductions, attention and gather */
    {OAR_LAYOUT_NHWC, OAR_OP_REDUCE, buffer_reduce},
    {OAR_LAYOUT_NHWC, OAR_OP_SOFTMAX, buffer_attention},
    {OAR_LAYOUT_NHWC, OAR_OP_SOFTMAX, buffer_softmax},
    {OAR_LAYOUT_NHWC, OAR_OP_NORMALIZE, buffer_normalize},
    {OAR_LAYOUT_NHWC, OAR_OP_GATHER, buffer_gather},
    {OAR_LAYOUT_NHWC, OAR_OP_SCATTER, buffer_scatter},

    /* Other ops */
    {OAR_LAYOUT_NHWC, OAR_OP_CONVERT, buffer_conversion},
    {OAR_LAYOUT_NHWC, OAR_OP_UNARY, buffer_chain},
    {OAR_LAYOUT_NHWC, OAR_OP_BINARY, buffer_chain},
    {OAR_LAYOUT_NHWC, OAR_OP_SNAP, buffer_chain},
    {OAR_LAYOUT_NHWC, OAR_OP_COMPARE, buffer_chain},
    {OAR_LAYOUT_NHWC, OAR_OP_SELECT, buffer_chain},
    {OAR_LAYOUT_NHWC, OAR_OP_CAST, buffer_chain},
    {OAR_LAYOUT_NHWC, OAR_OP_RESHAPE, buffer_shuffle},
    {OAR_LAYOUT_NHWC, OAR_OP_RESHAPE, buffer_reshape},
    {OAR_LAYOUT_NHWC, OAR_OP_TRANSPOSE, buffer_transpose},
    {OAR_LAYOUT_NHWC, OAR_OP_SLICE, buffer_part},
    {OAR_LAYOUT_NHWC, OAR_OP_EXPAND, buffer_part},
    {OAR_LAYOUT_NHWC, OAR_OP_PAD, buffer_pad},
    {OAR_LAYOUT_NHWC, OAR_OP_CONCAT, buffer_concat},
    {OAR_LAYOUT_NHWC, OAR_OP_POOL, buffer_pool},
    {OAR_LAYOUT_NHWC, OAR_OP_RESIZE, buffer_resize},
    {OAR_LAYOUT_NHWC, OAR_OP_GRID_SAMPLE, buffer_grid_sample},
};

/* Sizes come first, so that recipes can count in an int. */
static oar_status check_node(const oar_node *node)
{
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            TRY(check_size(node->inputs[i]));
    TRY(check_size(node->outputs[0]));
    return check_kind(node);
}

/* `number` is a candidate's variant: that of its method, and the method's own. */
static oar_status write_recipe(opencl_device *device, oar_place place, const oar_node *node,
                               int32_t number, const oar_candidate *offered, int group_limit,
                               node_recipe *recipe)
{
    *recipe = (node_recipe){.device = device,
                            .precision = place.precision,
                            .variant = number % MAX_VARIANTS,
                            .offered = offered,
                            .group_limit = group_limit,
                            .group_size = (int)smaller(group_limit, USUAL_GROUP_SIZE),
                            .nodes = {node},
                            .node_count = 1};

    const oar_status status = methods[number / MAX_VARIANTS].describe(node, recipe);
    return recipe->status != OAR_OK ? recipe->status : status;
}

static uint64_t scratch_bytes(const node_recipe *recipe)
{
    for (uint32_t i = 0; i < recipe->filter_count; i++)
        if (!recipe->filters[i].weight->is_constant)
            return packed_bytes(&recipe->filters[i].packing);
    return recipe->scratch_bytes;
}

static oar_status propose(const oar_request *request, const node_recipe *recipe, int32_t number)
{
    return core->propose(request, &(oar_candidate){.size = sizeof(oar_candidate),
                                                   .name = recipe->name,
                                                   .nodes = recipe->nodes,
                                                   .node_count = recipe->node_count,
                                                   .inputs = recipe->inputs,
                                                   .input_count = recipe->input_count,
                                                   .outputs = &recipe->output,
                                                   .output_count = 1,
                                                   .scratch_bytes = scratch_bytes(recipe),
                                                   .in_place = recipe->in_place,
                                                   .is_view = recipe->launch_count == 0,
                                                   .cost_us = recipe->cost_us,
                                                   .variant = number});
}

static oar_status offer_variants(opencl_device *device, const oar_request *request, int32_t first)
{
    for (int variant = 0, count = 1; variant < count; variant++) {
        node_recipe recipe;
        oar_status status = write_recipe(device, request->place, request->nodes[0], first + variant,
                                         NULL, NO_GROUP_LIMIT, &recipe);

        if (status == OAR_OK)
            status = propose(request, &recipe, first + variant);
        count = recipe.variant_count;
        clear_recipe(&recipe);
        if (status != OAR_OK && status != OAR_UNSUPPORTED)
            return status;
    }
    return OAR_OK;
}

oar_status offer_recipes(void *device, const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    bool has_method = false;

    TRY(check_node(node));
    for (size_t i = 0; i < LENGTH(methods); i++) {
        if (methods[i].op == node->op &&
            (methods[i].layout == request->place.layout || node->op == OAR_OP_CONVERT)) {
            has_method = true;
            TRY(offer_variants(device, request, (int32_t)i * MAX_VARIANTS));
        }
    }
    return has_method ? OAR_OK
                      : DECLINE("there is no %s kernel for this op",
                                request->place.layout == LAYOUT_IMAGE ? "image" : "buffer");
}

static bool is_same(const oar_operand *a, const oar_operand *b)
{
    return a->value == b->value && (!a->value || a->form.layout == b->form.layout);
}

static bool is_as_offered(const node_recipe *recipe)
{
    const oar_candidate *offered = recipe->offered;
    bool is = recipe->input_count == offered->input_count &&
              is_same(&recipe->output, offered->outputs) &&
              scratch_bytes(recipe) <= offered->scratch_bytes;

    for (uint32_t i = 0; is && i < recipe->input_count; i++)
        is = is_same(&recipe->inputs[i], &offered->inputs[i]);
    return is;
}

static oar_status build_recipe(opencl_device *device, const oar_preparation *preparation,
                               int group_limit, prepared_node *prepared)
{
    const oar_candidate *candidate = preparation->candidate;
    node_recipe *recipe = &prepared->recipe;

    clear_recipe(recipe);
    TRY(write_recipe(device, preparation->place, candidate->nodes[0], candidate->variant, candidate,
                     group_limit, recipe));
    if (!is_as_offered(recipe))
        return FAIL(OAR_BAD_PLUGIN, "%s has other operands than it was offered with", recipe->name);
    return get_program(device, recipe->source, recipe->options, recipe->group_size,
                       &prepared->program);
}

/* Leaves `*group_limit` as it is if the driver allows every launch. */
static oar_status lower_group_limit(const prepared_node *prepared, int *group_limit)
{
    const node_recipe *recipe = &prepared->recipe;

    for (uint32_t i = 0; i < recipe->launch_count; i++) {
        const kernel_launch *launch = &recipe->launches[i].launch;
        int allowed = launch->group_size;

        TRY(fit_group(recipe->device, prepared->program, launch->kernel, &allowed));
        if (allowed < launch->group_size)
            *group_limit = (int)smaller(*group_limit, allowed);
    }
    return OAR_OK;
}

static oar_status prepare(opencl_device *device, const oar_preparation *preparation,
                          prepared_node *prepared)
{
    node_recipe *recipe = &prepared->recipe;
    int group_limit = NO_GROUP_LIMIT;

    do {
        TRY(build_recipe(device, preparation, group_limit, prepared));
        TRY(lower_group_limit(prepared, &group_limit));
    } while (group_limit < recipe->group_limit);

    for (uint32_t i = 0; i < recipe->filter_count; i++) {
        recipe_filter *filter = &recipe->filters[i];
        TRY(filter->weight->is_constant ? pack_constant(device, preparation, filter->weight,
                                                        &filter->packing, &filter->packed)
                                        : get_packer(device, &prepared->packer));
    }
    return OAR_OK;
}

oar_status prepare_recipe(void *device, const oar_preparation *preparation, void **kernel)
{
    prepared_node *prepared = core->allocate(sizeof *prepared);
    if (!prepared)
        return OAR_NO_MEMORY;

    const oar_status status = prepare(device, preparation, prepared);
    if (status == OAR_OK)
        *kernel = prepared;
    else
        release_recipe(prepared);
    return status;
}

void release_recipe(void *kernel)
{
    clear_recipe(&((prepared_node *)kernel)->recipe);
    core->free(kernel);
}

/* Two nodes may have one constant, and then share what is packed from it under one `packing`.
 *
 * So a product's *sibling*, which has its constants and differs in one thing, is prepared first. If
 * the product then gets anything that the sibling packed, it must still be right. */
#include "trials.h"

#include "graph/constants.h"
#include "graph/op_table.h"

#include <string.h>

typedef struct sibling {
    const trial *original;
    oar_place place;
    oar_op op;
    oar_attrs attrs;
    oar_value x;
    const oar_value *weight;
    bool has_bias;
} sibling;

/* ---- The differences. Each returns false if it does not apply. ---- */

static bool change_scale(sibling *other)
{
    other->attrs.epilogue.scale *= 2;
    return true;
}

static bool drop_bias(sibling *other)
{
    const bool had_bias = other->has_bias;

    other->has_bias = false;
    return had_bias;
}

static bool change_quantization(sibling *other)
{
    other->x.quantization.scale *= 2;
    other->x.quantization.zero_point /= 2;
    return other->x.quantization.scale > 0;
}

/* Kernels change most between one row and many. */
static bool change_size(sibling *other)
{
    oar_shape *x = &other->x.shape;

    if (other->op == OAR_OP_MATMUL) {
        int64_t *rows = &x->dims[x->rank - (other->attrs.matmul.transpose_a ? 1 : 2)];
        *rows = *rows == 1 ? 64 : 1;
    } else {
        for (int32_t axis = 2; axis < x->rank; axis++)
            x->dims[axis] = 2 * x->dims[axis] + 3;
    }
    return true;
}

static bool transpose_weight(sibling *other)
{
    oar_matmul_attrs *matmul = &other->attrs.matmul;
    const int32_t rank = other->x.shape.rank;

    if (other->op != OAR_OP_MATMUL)
        return false;
    matmul->transpose_b = !matmul->transpose_b;
    other->x.shape.dims[rank - (matmul->transpose_a ? 2 : 1)] =
        other->weight->shape.dims[rank - (matmul->transpose_b ? 1 : 2)];
    return true;
}

static bool fit_channels(sibling *other)
{
    const int64_t *filter = other->weight->shape.dims;

    other->x.shape.dims[1] =
        other->op == OAR_OP_CONV ? filter[1] * other->attrs.conv.groups : filter[0];
    return true;
}

static bool transpose_conv(sibling *other)
{
    if (other->op == OAR_OP_MATMUL)
        return false;
    other->op = other->op == OAR_OP_CONV ? OAR_OP_CONV_TRANSPOSE : OAR_OP_CONV;
    return fit_channels(other);
}

static bool change_groups(sibling *other)
{
    int32_t *groups = &other->attrs.conv.groups;
    const int64_t filters = other->weight->shape.dims[0];

    if (other->op == OAR_OP_MATMUL || filters == 1)
        return false;
    *groups = *groups > 1 ? 1 : filters % 2 == 0 ? 2 : (int32_t)filters;
    return fit_channels(other);
}

/* `entries` are of the sibling's window. */
static bool change_window(const sibling *other, int32_t *entries)
{
    if (other->op == OAR_OP_MATMUL)
        return false;
    for (int32_t axis = 0; axis < other->x.shape.rank - 2; axis++)
        entries[axis] = entries[axis] == 1 ? 2 : 1;
    return true;
}

static bool change_strides(sibling *other)
{
    return change_window(other, other->attrs.conv.window.strides);
}

static bool change_dilations(sibling *other)
{
    return change_window(other, other->attrs.conv.window.dilations);
}

static bool change_pads(sibling *other)
{
    return change_window(other, other->attrs.conv.window.pads_begin);
}

/* To the device's next place of another precision. */
static bool change_precision(sibling *other)
{
    const oar_device_info *device = other->original->scene->place->device->info;
    uint32_t own = 0;

    while (memcmp(&device->places[own], &other->place, sizeof other->place) != 0)
        own++;
    for (uint32_t i = 1; i < device->place_count; i++) {
        const oar_place next = device->places[(own + i) % device->place_count];

        if (next.precision != other->place.precision && next.layout == other->place.layout) {
            other->place = next;
            return true;
        }
    }
    return false;
}

static const struct {
    const char *words;
    bool (*apply)(sibling *other);
} differences[] = {
    {"another scale", change_scale},
    {"no bias", drop_bias},
    {"another quantization of x", change_quantization},
    {"another size of x", change_size},
    {"the other transpose_b", transpose_weight},
    {"the other of conv and conv_transpose", transpose_conv},
    {"other groups", change_groups},
    {"other strides", change_strides},
    {"other dilations", change_dilations},
    {"other pads", change_pads},
    {"a place of another precision", change_precision},
};

/* ---- The sibling's graph ---- */

static const oar_value *copy_value(oar_graph *graph, scene *from, const oar_value *value)
{
    if (!value->is_constant) {
        const oar_value *input = oar__add_input(graph, "x", value->dtype, &value->shape);

        oar__value(input)->view.quantization = value->quantization;
        return input;
    }

    const oar_value *constant =
        oar__weight(graph, value->name, 0, value->dtype, &value->shape, data_of(from, value));
    oar__value(constant)->key = oar__value(value)->key;
    return constant;
}

/* It has no residual, whose shape would seldom fit. */
static void build_sibling(oar_graph *graph, void *context)
{
    const sibling *other = context;
    scene *s = other->original->scene;
    const oar_value *inputs[OAR_PRODUCT_RESIDUAL + 1] = {copy_value(graph, s, &other->x)};

    inputs[OAR_PRODUCT_WEIGHT] = copy_value(graph, s, other->weight);
    if (other->has_bias)
        inputs[OAR_PRODUCT_BIAS] = copy_value(graph, s, s->node->inputs[OAR_PRODUCT_BIAS]);

    const oar_node *node = oar__add_node(graph, other->op, &other->attrs, inputs,
                                         OAR_LENGTH(inputs), OAR_NO_DTYPE, NULL);
    oar__value(node->outputs[0])->view.quantization = s->node->outputs[0]->quantization;
    oar__add_output(graph, node->outputs[0]);
    oar__link(graph);
}

/* False if the op's rule allows no such node. A bias fits only as many channels as it had. */
static bool open_sibling(scene *stage, oar_listed_place places[2], sibling other)
{
    const scene *s = other.original->scene;

    places[0] = s->place[0];
    places[1] = s->place[1];
    places[0].place = other.place;
    open_empty_scene(stage, places, s->threads);
    if (oar__build(stage->graph, build_sibling, &other) == OAR_OK) {
        stage->node = (const oar_node *)stage->graph->first;
        return true;
    }
    close_scene(stage);
    return other.has_bias && drop_bias(&other) && open_sibling(stage, places, other);
}

/* ---- The check ---- */

/* Prepares the candidate once more, with the store of `stage`. `*is_shared` tells whether it found
 * anything packed there. */
static trial prepare_in(scene *stage, const trial *t, bool *is_shared)
{
    oar_workshop workshop = *t->scene->workshop;
    const oar_holdings *holdings = workshop.holdings = stage->workshop->holdings;
    const uint64_t hits = holdings->held.count - stage->store.entries_made;
    trial again = *t;

    note_activity("in prepare");
    must(oar__prepare(&workshop, t->option, &again.kernel));
    *is_shared = holdings->held.count - stage->store.entries_made > hits;
    return again;
}

/* The one of the same name, or else the first. */
static const oar_option *closest_option(const oar_options *options, const char *name)
{
    for (size_t i = 0; i < options->count; i++)
        if (strcmp(options->items[i].candidate.name, name) == 0)
            return &options->items[i];
    return options->count ? options->items : NULL;
}

static void try_after_sibling(const trial *t, scene *stage, const char *difference)
{
    const oar_options options = ask(stage, oar__request_for(&stage->node));
    const oar_option *option = closest_option(&options, t->candidate->name);
    char message[MESSAGE_SIZE];
    bool is_shared;

    if (!option)
        return;

    const trial first = open_trial(stage, option), second = prepare_in(stage, t, &is_shared);
    if (is_shared && !is_right_in(&second, (rig_style){.slots.is_tight = true}, message))
        found(FAULT_PACKING, "it is wrong once a node with %s has packed its constant: %s",
              difference, message);
    close_trial(&second);
    close_trial(&first);
}

static bool packs_weight(const trial *t)
{
    const oar_node *node = t->scene->node;

    return node && oar__is_product(node) && t->candidate->node_count == 1 &&
           node->inputs[OAR_PRODUCT_WEIGHT]->is_constant && t->scene->store.entries_made;
}

void check_packing(const trial *t)
{
    const oar_node *node = t->scene->node;

    for (size_t i = 0; packs_weight(t) && i < OAR_LENGTH(differences); i++) {
        sibling other = {t,
                         t->scene->place->place,
                         node->op,
                         node->attrs,
                         *node->inputs[OAR_PRODUCT_X],
                         node->inputs[OAR_PRODUCT_WEIGHT],
                         node->inputs[OAR_PRODUCT_BIAS] != NULL};
        oar_listed_place places[2];
        scene stage;

        if (!differences[i].apply(&other) || !open_sibling(&stage, places, other))
            continue;
        try_after_sibling(t, &stage, differences[i].words);
        close_scene(&stage);
    }
}

bool is_right_if_packed_anew(const trial *t)
{
    char unused[MESSAGE_SIZE];
    bool is_shared;
    scene stage;

    open_empty_scene(&stage, t->scene->settings.places.list.items, t->scene->threads);

    const trial alone = prepare_in(&stage, t, &is_shared);
    const bool is_right = is_right_in(&alone, (rig_style){.is_fed = true}, unused);
    close_trial(&alone);
    close_scene(&stage);
    return is_right;
}

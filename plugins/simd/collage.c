/* Images in nhwc that are put together from others, in one pass: the sum of two layers, or layers
 * side by side along the channels. On its way in, a layer may be gated, and then resized to the
 * nearest pixel. A resize alone is a collage of one layer. */
#include "neighbours.h"

#define MOST_LAYERS 8
#define RUN_FLOATS 2048 /* every layer is put into a run while that is in the first-level cache */

/* Layer i is the operands 2 i, its image, and 2 i + 1, its gate or nothing. */
typedef struct layer {
    const oar_value *image, *gate;
    const oar_node *resize, *mul;
    int64_t first_channel;
    const int32_t *lines, *pixels; /* where each of the output's starts, in floats */
} layer;

typedef struct collage {
    layer layers[MOST_LAYERS];
    uint32_t count;
    bool adds;
} collage;

/* ---- Finding the layers ---- */

static bool is_nearest(const oar_node *resize)
{
    return resize && resize->attrs.resize.kind == OAR_RESIZE_NEAREST &&
           floats_of(resize->inputs[0]);
}

static layer find_layer(const oar_value *value, bool is_fused)
{
    layer found = {.image = value, .resize = private_producer(value, OAR_OP_RESIZE)};

    if (!is_fused || !is_nearest(found.resize))
        found.resize = NULL;
    if (found.resize)
        found.image = found.resize->inputs[0];

    const oar_node *mul = is_fused ? private_producer(found.image, OAR_OP_BINARY) : NULL;
    const int gate = gate_position(mul);
    if (mul && gate >= 0) {
        found.mul = mul;
        found.image = mul->inputs[!gate];
        found.gate = mul->inputs[gate];
    }
    return found;
}

/* A sum starts with a layer that keeps its size, so that it may be written over that one. */
static collage find_collage(const oar_node *node, bool is_fused)
{
    collage found = {.count = node->input_count, .adds = node->op == OAR_OP_BINARY};
    int64_t channel = 0;

    for (uint32_t i = 0; i < found.count; i++) {
        found.layers[i] = find_layer(node->inputs[i], is_fused);
        found.layers[i].first_channel = channel;
        channel += found.adds ? 0 : node->inputs[i]->shape.dims[1];
    }
    if (node->op == OAR_OP_RESIZE)
        found.layers[0].resize = node;
    if (found.adds && found.layers[0].resize) {
        const layer first = found.layers[0];
        found.layers[0] = found.layers[1];
        found.layers[1] = first;
    }
    return found;
}

static oar_status propose_collage(const oar_request *request, const char *name, bool is_fused)
{
    const oar_node *node = request->nodes[0], *nodes[1 + 2 * MOST_LAYERS] = {node};
    const oar_value *result = node->outputs[0];
    const collage plan = find_collage(node, is_fused);
    const int64_t pixels = floats_of(result) / result->shape.dims[1];
    oar_operand inputs[2 * MOST_LAYERS];
    oar_candidate candidate = {.size = sizeof candidate,
                               .name = name,
                               .variant = VARIANT_collage,
                               .nodes = nodes,
                               .node_count = 1,
                               .inputs = inputs,
                               .outputs = (oar_operand[]){in_nhwc(result)},
                               .output_count = 1,
                               .in_place = plan.adds && !plan.layers[0].resize,
                               .cost_us = moving_cost(floats_of(result)) / 2};

    for (const layer *at = plan.layers; at < plan.layers + plan.count; at++) {
        inputs[candidate.input_count++] = in_nhwc(at->image);
        inputs[candidate.input_count++] = in_nhwc(at->gate);
        if (at->resize && at->resize != node)
            nodes[candidate.node_count++] = at->resize;
        if (at->mul)
            nodes[candidate.node_count++] = at->mul;
        candidate.cost_us +=
            moving_cost(floats_of(at->image)) / 2 + (float)(6 * pixels) / STEPS_PER_US;
    }
    return is_fused && candidate.node_count == 1 ? OAR_UNSUPPORTED
                                                 : core->propose(request, &candidate);
}

static oar_status offer_collage(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const bool is_image = node->outputs[0]->shape.rank == 4;

    if (node->op == OAR_OP_BINARY)
        return is_image && is_binary(node, OAR_BINARY_ADD) &&
                       oar_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape)
                   ? propose_collage(request, "collage_add", true)
                   : OAR_UNSUPPORTED;
    if (node->op == OAR_OP_RESIZE)
        return is_image && is_nearest(node)
                   ? propose_collage(request, "resize_nearest", false)
                   : core->fail(OAR_UNSUPPORTED, "it resizes only images, to the nearest pixel");
    if (!is_image || node->attrs.concat.axis != 1 || node->input_count > MOST_LAYERS)
        return core->fail(OAR_UNSUPPORTED, "it joins only the channels of up to %d images",
                          MOST_LAYERS);

    TRY(propose_collage(request, "concat", false));
    const oar_status status = propose_collage(request, "collage_concat", true);
    return status == OAR_UNSUPPORTED ? OAR_OK : status;
}

/* ---- Preparing ---- */

static const int32_t *map_axis(kernel *self, const layer *from, int32_t axis)
{
    const oar_shape *shape = &from->image->shape;
    const int64_t count = self->node->outputs[0]->shape.dims[2 + axis];
    const int64_t size = shape->dims[2 + axis];
    const int64_t step = shape->dims[1] * (axis == 0 ? shape->dims[3] : 1);
    int32_t *starts = kernel_allocate(self, (size_t)count * sizeof *starts);

    for (int64_t i = 0; starts && i < count; i++) {
        const int64_t source =
            from->resize ? (int64_t)oar_resize_source(&from->resize->attrs.resize, axis, i, size)
                         : i;
        starts[i] = (int32_t)(smaller(source, size - 1) * step);
    }
    return starts;
}

static oar_status prepare_collage(kernel *self, const oar_preparation *preparation)
{
    collage *plan = self->state;
    (void)preparation;

    *plan = find_collage(self->node, self->candidate->node_count > 1);
    for (layer *at = plan->layers; at < plan->layers + plan->count; at++) {
        at->lines = map_axis(self, at, 0);
        at->pixels = map_axis(self, at, 1);
        if (!at->lines || !at->pixels)
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

/* ---- Running ---- */

/* Some pixels of one line of one layer. */
typedef struct stroke {
    float *to;
    const float *from, *gate;
    const int32_t *starts;
    int64_t pixels, channels, step;
} stroke;

INLINED void paint_vector(float *to, const float *from, const float *gate, int64_t at,
                          int64_t lanes, bool adds)
{
    vec x = vec_load_up_to(from + at, lanes);

    if (gate)
        x *= vec_load_up_to(gate + at, lanes);
    vec_store_up_to(to + at, adds ? vec_load_up_to(to + at, lanes) + x : x, lanes);
}

INLINED void paint_as(stroke s, const float *gate, bool adds)
{
    const int64_t left = s.channels % LANES, whole = s.channels - left;

    for (int64_t x = 0; x < s.pixels; x++, s.to += s.step) {
        const float *from = s.from + s.starts[x];

        for (int64_t at = 0; at < whole; at += LANES)
            paint_vector(s.to, from, gate, at, LANES, adds);
        if (left)
            paint_vector(s.to, from, gate, whole, left, adds);
    }
}

static void paint(stroke s, bool adds)
{
    if (adds)
        paint_as(s, s.gate, true);
    else if (s.gate)
        paint_as(s, s.gate, false);
    else
        paint_as(s, NULL, false);
}

/* An item is a line of the output. */
static void paint_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const collage *plan = work->kernel->state;
    const int64_t *dims = work->kernel->node->outputs[0]->shape.dims;
    const int64_t run = divide_up(RUN_FLOATS, dims[1]);
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / dims[2], y = item % dims[2];

        for (int64_t x = 0; x < dims[3]; x += run)
            for (uint32_t i = 0; i < plan->count; i++) {
                const layer *at = &plan->layers[i];
                const int64_t *own = at->image->shape.dims;

                paint(
                    (stroke){job_output(work) + (item * dims[3] + x) * dims[1] + at->first_channel,
                             job_input(work, 2 * i) + image * own[1] * own[2] * own[3] +
                                 at->lines[y],
                             at->gate ? job_input(work, 2 * i + 1) + image * own[1] : NULL,
                             at->pixels + x, smaller(run, dims[3] - x), own[1], dims[1]},
                    plan->adds && i > 0);
            }
    }
}

static void run_collage(job *work)
{
    const int64_t *dims = work->kernel->node->outputs[0]->shape.dims;
    run_items(work, dims[0] * dims[2], paint_lines);
}

const kernel_type collage_kernel = {OP_BIT(OAR_OP_BINARY) | OP_BIT(OAR_OP_CONCAT) |
                                        OP_BIT(OAR_OP_RESIZE),
                                    offer_collage, sizeof(collage), prepare_collage, run_collage};

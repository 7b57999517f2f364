/* Images in nhwc that are put together from others, in one pass: the sum of two layers, or layers
 * side by side along the channels. On its way in, a layer may be gated, and then resized to the
 * nearest pixel. A resize alone is a collage of one layer. */
#include "../neighbours.h"
#include "light.h"

_Static_assert(2 * MOST_LAYERS <= MOST_LIGHT_OPERANDS, "a layer is two operands");

#define RUN_BYTES 8192 /* every layer is put into a run while that is in the first-level cache */

/* Layer i is the operands 2 i, its image, and 2 i + 1, its gate or nothing. */
typedef struct layer {
    const oar_value *image, *gate;
    const oar_node *resize, *mul;
    int64_t first_channel;
    const int32_t *lines, *pixels; /* where each of the output's starts, in numbers */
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

static float collage_cost(const oar_candidate *candidate)
{
    const oar_value *result = candidate->outputs->value;
    const int64_t pixels = floats_of(result) / result->shape.dims[1];
    float cost = light_cost(candidate->outputs, 0.5f);

    for (uint32_t i = 0; i < candidate->input_count; i += 2)
        cost += light_cost(&candidate->inputs[i], 0.5f) + (float)(6 * pixels) / STEPS_PER_US;
    return cost;
}

static bool can_overwrite_first(const collage *plan)
{
    const layer *first = plan->layers, *second = first + 1;

    return plan->adds && !first->resize && first->image != first->gate &&
           first->image != second->image && first->image != second->gate;
}

static oar_status propose_collage(const oar_request *request, const char *name, bool is_fused)
{
    const oar_node *node = request->nodes[0], *nodes[1 + 2 * MOST_LAYERS] = {node};
    const collage plan = find_collage(node, is_fused);
    oar_operand inputs[2 * MOST_LAYERS];
    light_op op = {.cost = collage_cost};
    oar_candidate candidate = {.name = name,
                               .variant = VARIANT_collage,
                               .nodes = nodes,
                               .node_count = 1,
                               .inputs = inputs,
                               .outputs = (oar_operand[]){in_nhwc(node->outputs[0])},
                               .in_place = can_overwrite_first(&plan)};

    for (const layer *at = plan.layers; at < plan.layers + plan.count; at++) {
        op.images |= 1u << candidate.input_count;
        inputs[candidate.input_count++] = in_nhwc(at->image);
        inputs[candidate.input_count++] = in_nhwc(at->gate);
        if (at->resize && at->resize != node)
            nodes[candidate.node_count++] = at->resize;
        if (at->mul)
            nodes[candidate.node_count++] = at->mul;
    }

    /* A plain sum is left to `binary`, which does not read bytes. */
    const bool adds_bytes = plan.adds && request->place.precision == OAR_INT8;
    return is_fused && candidate.node_count == 1 && !adds_bytes
               ? OAR_UNSUPPORTED
               : propose_light(request, candidate, op);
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
                   : core->fail(OAR_UNSUPPORTED, is_image ? "it resizes linearly only at fp32"
                                                          : "it resizes only images");
    if (!is_collage_concat(node))
        return core->fail(OAR_UNSUPPORTED, "it joins only the channels of up to %d images",
                          MOST_LAYERS);

    const oar_status plain = propose_collage(request, "concat", false);
    if (plain != OAR_OK && plain != OAR_UNSUPPORTED)
        return plain;

    const oar_status fused = propose_collage(request, "collage_concat", true);
    return fused == OAR_UNSUPPORTED ? plain : fused;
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

    *plan =
        find_collage(self->node, self->candidate->node_count > 1u + ends_in_snap(self->candidate));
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
typedef struct source {
    held line; /* its step is that of one number */
    const float *gate;
    const int32_t *starts;
} source;

/* Those of the result: one source, or the sum of two. */
typedef struct stroke {
    held to;
    source first, second;
    int64_t pixels, channels;
    bool adds;
} stroke;

INLINED const char *pixel_of(const source *from, int64_t x)
{
    return from->line.data + from->starts[x] * from->line.step;
}

INLINED vec pick_up(number_format format, const source *from, const char *pixel, int64_t at,
                    int64_t lanes, bool may_be_gated)
{
    const char *numbers = pixel + at * format_bytes(format);
    const vec x = load_numbers(format, &from->line.grid, numbers, lanes);

    fetch_ahead(numbers);
    return may_be_gated && from->gate ? x * vec_load_up_to(from->gate + at, lanes) : x;
}

typedef enum brush { PLAIN, GATED, ADDING } brush;

INLINED void paint_vector(number_format to_format, number_format from_format, brush with,
                          const stroke *s, const char *const *pixels, int64_t at, int64_t lanes)
{
    char *to = s->to.data + at * format_bytes(to_format);
    vec x = pick_up(from_format, &s->first, pixels[0], at, lanes, with != PLAIN);

    if (with == ADDING)
        x += pick_up(from_format, &s->second, pixels[1], at, lanes, true);
    fetch_ahead(to);
    store_numbers(to_format, &s->to.grid, to, x, lanes);
}

INLINED void paint_as(number_format to_format, number_format from_format, brush with, stroke s)
{
    const int64_t left = s.channels % LANES, whole = s.channels - left;

    for (int64_t x = 0; x < s.pixels; x++, s.to.data += s.to.step) {
        const char *pixels[] = {pixel_of(&s.first, x),
                                with == ADDING ? pixel_of(&s.second, x) : NULL};

        for (int64_t at = 0; at < whole; at += LANES)
            paint_vector(to_format, from_format, with, &s, pixels, at, LANES);
        if (left)
            paint_vector(to_format, from_format, with, &s, pixels, whole, left);
    }
}

INLINED void paint_between(number_format to_format, number_format from_format, const stroke *s)
{
    if (s->adds)
        paint_as(to_format, from_format, ADDING, *s);
    else if (s->first.gate)
        paint_as(to_format, from_format, GATED, *s);
    else
        paint_as(to_format, from_format, PLAIN, *s);
}

/* Narrow numbers that stay as they are move as the floats that they fill. */
static void widen_copy(stroke *s)
{
    const int64_t bytes = s->channels * format_bytes(s->to.format), word = sizeof(float);

    if (!s->adds && !s->first.gate && are_held_alike(&s->to, &s->first.line) &&
        (bytes | s->to.step | (intptr_t)s->to.data | (intptr_t)s->first.line.data) % word == 0) {
        s->to.format = s->first.line.format = FLOATS;
        s->channels = bytes / word;
    }
}

static void paint(stroke *s)
{
    widen_copy(s);

#define PAINT(to_format, from_format)                                                              \
    if (s->to.format == (to_format) && s->first.line.format == (from_format)) {                    \
        paint_between(to_format, from_format, s);                                                  \
        return;                                                                                    \
    }
    PAINT(FLOATS, FLOATS)
    PAINT(HALVES, HALVES)
    PAINT(HALVES, FLOATS)
    PAINT(FLOATS, HALVES)
    PAINT(BYTES, BYTES)
    PAINT(BYTES, FLOATS)
    PAINT(FLOATS, BYTES)
#undef PAINT
}

/* A layer's part of an output line, which is counted through all images. */
static source source_of(const job *work, uint32_t index, int64_t line)
{
    const layer *at = &((const collage *)work->kernel->state)->layers[index];
    const int64_t *own = at->image->shape.dims;
    const int64_t height = work->kernel->node->outputs[0]->shape.dims[2], image = line / height;
    const int64_t start = image * own[1] * own[2] * own[3] + at->lines[line % height];

    return (source){held_at(held_input(work, 2 * index, 1), start, 0),
                    at->gate ? job_input(work, 2 * index + 1) + image * own[1] : NULL, at->pixels};
}

/* An item is a line of the output. */
static void paint_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const collage *plan = work->kernel->state;
    const int64_t *dims = work->kernel->node->outputs[0]->shape.dims;
    const held output = light_output(work, dims[1]);
    const uint32_t strokes = plan->adds ? 1 : plan->count;
    const int64_t run = strokes > 1 ? divide_up(RUN_BYTES, output.step) : dims[3];
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        for (int64_t x = 0; x < dims[3]; x += run)
            for (uint32_t i = 0; i < strokes; i++) {
                const layer *at = &plan->layers[i];
                stroke s = {.to = held_at(output, item * dims[3] + x, at->first_channel),
                            .first = source_of(work, i, item),
                            .pixels = smaller(run, dims[3] - x),
                            .channels = at->image->shape.dims[1],
                            .adds = plan->adds};

                if (s.adds)
                    s.second = source_of(work, 1, item);
                s.first.starts += x;
                paint(&s);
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

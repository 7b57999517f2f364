/* The end of a squeeze-excite block: a gate on each channel, and the pointwise conv after it. A
 * thread gates a few pixels at a time, just before it multiplies them. */
#include "neighbours.h"

/* A block is a multiple of every tile's height, and the last takes in a few pixels more. */
#define BLOCK_PIXELS 48
#define MOST_PIXELS 56

enum { GATED_X, GATED_GATE, GATED_OPERANDS = OAR_PRODUCT_RESIDUAL + 1 };

typedef struct gated {
    int64_t images, pixels, depth, columns;
    sharing parts; /* of each image */
    float cost;
    packed_matrix weights;
} gated;

static gated plan_gated(const oar_node *conv, int32_t threads)
{
    const oar_shape *x = &conv->inputs[OAR_PRODUCT_X]->shape;
    gated plan = {.images = x->dims[0],
                  .pixels = oar_shape_product(x, 2, x->rank),
                  .depth = x->dims[1],
                  .columns = conv->outputs[0]->shape.dims[1]};

    plan.cost =
        with_fetching((float)plan.images * multiply_cost(plan.pixels, plan.depth, plan.columns),
                      plan.depth * plan.columns);
    threads = useful_threads(threads, plan.cost);
    plan.parts =
        share_product(plan.images % threads ? threads : 1, plan.pixels, plan.depth, plan.columns);
    plan.cost += moving_cost(plan.parts.panel_parts * oar_shape_count(x)) / 3;
    return plan;
}

static int64_t block_floats(const gated *plan)
{
    return smaller(MOST_PIXELS, plan->pixels) * round_up(plan->depth, LANES);
}

static oar_status offer_gated(const oar_request *request)
{
    const oar_node *conv = request->nodes[0];
    const oar_node *mul = private_producer(conv->inputs[OAR_PRODUCT_X], OAR_OP_BINARY);
    const int gate = gate_position(mul);

    if (gate < 0 || !is_plain_pointwise(conv))
        return OAR_UNSUPPORTED;

    const gated plan = plan_gated(conv, request->threads);
    const oar_value *residual = conv->inputs[OAR_PRODUCT_RESIDUAL], *result = conv->outputs[0];
    const oar_operand inputs[GATED_OPERANDS] = {
        [GATED_X] = in_nhwc(mul->inputs[!gate]),
        [GATED_GATE] = in_nhwc(mul->inputs[gate]),
        [OAR_PRODUCT_BIAS] = {.value = conv->inputs[OAR_PRODUCT_BIAS]},
        [OAR_PRODUCT_RESIDUAL] = in_nhwc(residual),
    };
    const int64_t moved = floats_of(mul->outputs[0]) + floats_of(residual) + floats_of(result);

    return core->propose(
        request,
        &(oar_candidate){
            .size = sizeof(oar_candidate),
            .name = "gate_project",
            .variant = VARIANT_conv_gated,
            .nodes = (const oar_node *[]){conv, mul},
            .node_count = 2,
            .inputs = inputs,
            .input_count = GATED_OPERANDS,
            .outputs = (oar_operand[]){in_nhwc(result)},
            .output_count = 1,
            .scratch_bytes = scratch_for(request->threads, block_floats(&plan)),
            .in_place = residual ? 1u << OAR_PRODUCT_RESIDUAL : 0,
            .cost_us = plan.cost + moving_cost(moved) / 4 +
                       function_cost(conv->attrs.epilogue.activation.kind, floats_of(result))});
}

static oar_status prepare_gated(kernel *self, const oar_preparation *preparation)
{
    const weight_matrices matrices = conv_matrices(self->node);
    gated *plan = self->state;

    *plan = plan_gated(self->node, self->threads);
    return pack_constant(preparation, self->node->inputs[OAR_PRODUCT_WEIGHT], &matrices,
                         &plan->weights);
}

/* `to` gets whole vectors for each pixel. */
static void gate_pixels(float *to, const float *from, const float *gate, int64_t pixels,
                        int64_t depth)
{
    const int64_t left = depth % LANES, whole = depth - left;

    for (; pixels; pixels--, from += depth, to += round_up(depth, LANES)) {
#pragma GCC unroll 4
        for (int64_t at = 0; at < whole; at += LANES)
            vec_store(to + at, vec_load(from + at) * vec_load(gate + at));
        if (left)
            vec_store(to + whole,
                      vec_load_first(from + whole, left) * vec_load_first(gate + whole, left));
    }
}

static void multiply_gated(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const gated *plan = work->kernel->state;
    const sharing parts = plan->parts;
    const float *x = work->binding->inputs[GATED_X].base;
    const float *gates = work->binding->inputs[GATED_GATE].base;
    float *gated_pixels = thread_scratch(work, thread, block_floats(plan));

    for (int64_t item = begin; item < end; item++) {
        const int64_t row_part = item / parts.panel_parts, image = row_part / parts.row_parts;
        const range rows = part_of(plan->pixels, parts.row_parts, row_part % parts.row_parts);
        const range panels =
            part_of(panel_count(plan->columns), parts.panel_parts, item % parts.panel_parts);

        for (int64_t row = rows.begin, count; row < rows.end; row += count) {
            const int64_t first = image * plan->pixels + row;
            product block = product_at(work, first, 0, plan->columns);

            count = rows.end - row > MOST_PIXELS ? BLOCK_PIXELS : rows.end - row;
            gate_pixels(gated_pixels, x + first * plan->depth, gates + image * plan->depth, count,
                        plan->depth);
            block.input = gated_pixels;
            block.input_step = round_up(plan->depth, LANES);
            block.weights = plan->weights;
            multiply_part(&block, (range){0, count}, panels);
        }
    }
}

static void run_gated(job *work)
{
    const gated *plan = work->kernel->state;
    run_items(work, plan->images * plan->parts.row_parts * plan->parts.panel_parts, multiply_gated);
}

const kernel_type conv_gated_kernel = {OP_BIT(OAR_OP_CONV), offer_gated, sizeof(gated),
                                       prepare_gated, run_gated};

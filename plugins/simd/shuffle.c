/* Channel shuffle in nhwc: a reshape that splits the channels into groups, the transpose of those
 * two axes, and the reshape back. Each pixel's channels change places, and nothing else moves. */
#include "neighbours.h"

/* Whether `split` is `whole` with its channels in two axes, and its pixels in any. */
static bool splits_channels(const oar_shape *whole, const oar_shape *split)
{
    return whole->rank > 2 && split->rank > 2 && whole->dims[0] == split->dims[0] &&
           whole->dims[1] == split->dims[1] * split->dims[2];
}

static bool swaps_groups(const oar_node *transpose)
{
    for (int32_t axis = 0; axis < transpose->inputs[0]->shape.rank; axis++)
        if (transpose->attrs.transpose.order[axis] != (axis == 1 || axis == 2 ? 3 - axis : axis))
            return false;
    return true;
}

static oar_status offer_shuffle(const oar_request *request)
{
    const oar_node *transpose = request->nodes[0];
    const oar_node *split = private_producer(transpose->inputs[0], OAR_OP_RESHAPE);
    const oar_node *join = private_reader(transpose->outputs[0], OAR_OP_RESHAPE);

    if (!split || !join || !splits_channels(&split->inputs[0]->shape, &split->outputs[0]->shape) ||
        !splits_channels(&join->outputs[0]->shape, &join->inputs[0]->shape) ||
        !swaps_groups(transpose))
        return OAR_UNSUPPORTED;

    const bool is_pairs = split->outputs[0]->shape.dims[1] == 2;
    return core->propose(
        request,
        &(oar_candidate){.size = sizeof(oar_candidate),
                         .name = "channel_shuffle",
                         .variant = VARIANT_channel_shuffle,
                         .nodes = (const oar_node *[]){transpose, split, join},
                         .node_count = 3,
                         .inputs = (oar_operand[]){in_nhwc(split->inputs[0])},
                         .input_count = 1,
                         .outputs = (oar_operand[]){in_nhwc(join->outputs[0])},
                         .output_count = 1,
                         .cost_us = moving_cost(floats_of(join->outputs[0])) * (is_pairs ? 1 : 3)});
}

INLINED void interleave(float *restrict to, const float *restrict from, int64_t groups,
                        int64_t size, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        for (int64_t group = 0; group < groups; group++)
            to[i * groups + group] = from[group * size + i];
}

/* With constant bounds, the compiler interleaves whole vectors. */
static void shuffle_pixel(float *restrict to, const float *restrict from, int64_t groups,
                          int64_t size)
{
    int64_t at = 0;

    for (; groups == 2 && at + LANES <= size; at += LANES)
        interleave(to + 2 * at, from + at, 2, size, LANES);
    interleave(to + groups * at, from + at, groups, size, size - at);
}

static void shuffle_pixels(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const int64_t *dims = work->kernel->node->inputs[0]->shape.dims;
    const int64_t groups = dims[1], size = dims[2];
    const float *from = job_input(work, 0);
    float *to = job_output(work);
    (void)thread;

    for (int64_t at = begin * groups * size; at < end * groups * size; at += groups * size)
        shuffle_pixel(to + at, from + at, groups, size);
}

static void run_shuffle(job *work)
{
    const oar_shape *split = &work->kernel->node->inputs[0]->shape;
    run_items(work, split->dims[0] * oar_shape_product(split, 3, split->rank), shuffle_pixels);
}

const kernel_type channel_shuffle_kernel = {OP_BIT(OAR_OP_TRANSPOSE), offer_shuffle, 0, NULL,
                                            run_shuffle};

/* pool in nhwc, a run of pixels at a time. oneDNN has no adaptive windows, and counts those that
 * reach past the padding differently; this one loop covers them all, at the speed of memory. */
#include "blocks.h"
#include "kernel.h"

#include <float.h>
#include <math.h>

/* A run stays in the first-level cache while its taps are added. */
#define RUN_ELEMENTS 2048

/* One window along one axis. */
typedef struct taps {
    int64_t first, count; /* of those in the input */
    int64_t divisor;
} taps;

typedef struct pool {
    window_axis axes[OAR_MAX_SPATIAL];
    int64_t channels, rows, effort;
    const taps *windows[OAR_MAX_SPATIAL]; /* by axis, then by output position */
    taps storage[];
} pool;

static taps window_at(const oar_pool_attrs *attrs, const window_axis *axis, int64_t position)
{
    if (attrs->adaptive) {
        const range bin = bin_of(axis, position);
        return (taps){bin.begin, length_of(bin), length_of(bin)};
    }

    const range inside = taps_inside(axis, position);
    return (taps){tap_position(axis, position, inside.begin), length_of(inside),
                  taps_counted(axis, position, attrs->count_padding)};
}

static bool is_global(const oar_node *node)
{
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.pool.window, axes);
    for (int i = 0; i < OAR_MAX_SPATIAL; i++) {
        const taps window = window_at(&node->attrs.pool, &axes[i], 0);
        if (axes[i].output > 1 || window.count != axes[i].input || window.divisor != window.count)
            return false;
    }
    return true;
}

oar_status offer_pool(const oar_request *request)
{
    if (is_global(request->nodes[0]))
        return offer_reduce(request);
    return propose(request, (oar_candidate){.name = "pool", .variant = VARIANT_pool},
                   OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC);
}

static oar_status prepare_pool(kernel *self, const oar_preparation *preparation)
{
    const oar_pool_attrs *attrs = &self->node->attrs.pool;
    const oar_shape *input = &self->node->inputs[0]->shape;
    window_axis axes[OAR_MAX_SPATIAL];
    (void)preparation;

    window_axes(self->node, &attrs->window, axes);
    const int64_t positions = axes[DEPTH].output + axes[HEIGHT].output + axes[WIDTH].output;
    pool *plan = new_state(self, sizeof *plan + (size_t)positions * sizeof(taps));
    if (!plan)
        return OAR_NO_MEMORY;

    taps *next = plan->storage;
    for (int i = 0; i < OAR_MAX_SPATIAL; i++) {
        plan->axes[i] = axes[i];
        if (attrs->adaptive)
            plan->axes[i].dilation = 1;
        plan->windows[i] = next;
        for (int64_t position = 0; position < axes[i].output; position++)
            *next++ = window_at(attrs, &axes[i], position);
    }
    plan->channels = input->dims[1];
    plan->rows = input->dims[0] * axes[DEPTH].output * axes[HEIGHT].output;
    plan->effort = 4 * oar_shape_count(input);
    return OAR_OK;
}

/* How many windows of a row, from `x` on, differ only by the stride. */
static int64_t run_length(const pool *plan, int64_t x)
{
    const window_axis *width = &plan->axes[WIDTH];
    const taps *run = plan->windows[WIDTH] + x;
    int64_t length = 1;

    while (x + length < width->output && length * plan->channels < RUN_ELEMENTS &&
           run[length].first == run->first + length * width->stride &&
           run[length].count == run->count && run[length].divisor == run->divisor)
        length++;
    return length;
}

/* Each row of `total` is a pixel, and `window` is that of the first. */
static void pool_run(const pool *plan, bool is_max, const float *picture,
                     const taps window[OAR_MAX_SPATIAL], block total)
{
    const window_axis *axes = plan->axes;

    if (window[DEPTH].count == 0 || window[HEIGHT].count == 0 || window[WIDTH].count == 0) {
        fill_block(total, is_max ? -FLT_MAX : 0);
        return;
    }
    fill_block(total, is_max ? -INFINITY : 0);
    for (int64_t d = 0; d < window[DEPTH].count; d++) {
        for (int64_t h = 0; h < window[HEIGHT].count; h++) {
            const int64_t row =
                (window[DEPTH].first + d * axes[DEPTH].dilation) * axes[HEIGHT].input +
                window[HEIGHT].first + h * axes[HEIGHT].dilation;
            const int64_t first = row * axes[WIDTH].input + window[WIDTH].first;

            for (int64_t w = 0; w < window[WIDTH].count; w++)
                combine_blocks(
                    is_max ? OAR_BINARY_MAX : OAR_BINARY_ADD, total, block_source(total),
                    (source){picture + (first + w * axes[WIDTH].dilation) * plan->channels,
                             axes[WIDTH].stride * plan->channels, 1});
        }
    }
    if (!is_max) {
        const float divisor = (float)window[DEPTH].divisor * (float)window[HEIGHT].divisor *
                              (float)window[WIDTH].divisor;
        combine_blocks(OAR_BINARY_DIV, total, block_source(total), (source){&divisor, 0, 0});
    }
}

static void pool_rows(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const pool *plan = work->kernel->state;
    const window_axis *axes = plan->axes;
    const bool is_max = work->kernel->node->attrs.pool.kind == OAR_POOL_MAX;
    const int64_t picture_size =
        axes[DEPTH].input * axes[HEIGHT].input * axes[WIDTH].input * plan->channels;
    float *pixel = job_output(work) + begin * axes[WIDTH].output * plan->channels;
    (void)thread;

    for (int64_t row = begin; row < end; row++) {
        const int64_t plane = row / axes[HEIGHT].output;
        const float *picture = job_input(work, 0) + plane / axes[DEPTH].output * picture_size;
        taps window[OAR_MAX_SPATIAL] = {plan->windows[DEPTH][plane % axes[DEPTH].output],
                                        plan->windows[HEIGHT][row % axes[HEIGHT].output]};

        for (int64_t x = 0; x < axes[WIDTH].output;) {
            const block run = {pixel, plan->channels, run_length(plan, x), plan->channels};

            window[WIDTH] = plan->windows[WIDTH][x];
            pool_run(plan, is_max, picture, window, run);
            x += run.rows;
            pixel += run.rows * plan->channels;
        }
    }
}

static void run_pool(job *work)
{
    const pool *plan = work->kernel->state;
    run_items(work, plan->rows, plan->effort, pool_rows);
}

const kernel_type pool_kernel = {prepare_pool, run_pool};

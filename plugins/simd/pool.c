/* Pooling in nhwc: windows over one or two axes, and the average of whole images. */
#include "channel_sums.h"
#include "neighbours.h"

#include <float.h>

/* ---- Averages of whole images ---- */

#define CHAINS 4
#define RUN_PIXELS 32 /* a run stays in the cache for all its channels */

INLINED vec sum_pixels(const float *from, int64_t pixels, int64_t step, int64_t lanes)
{
    vec sums[CHAINS] = {0};

    for (; pixels >= CHAINS; pixels -= CHAINS, from += CHAINS * step) {
        UNROLLED
        for (int i = 0; i < CHAINS; i++)
            sums[i] += vec_load_up_to(from + i * step, lanes);
    }
    for (; pixels; pixels--, from += step)
        sums[0] += vec_load_up_to(from, lanes);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void sum_line(float *sums, const float *from, int64_t pixels, int64_t step, int64_t channels)
{
    const int64_t left = channels % LANES, whole = channels - left;

    for (int64_t done = 0; done < pixels; done += RUN_PIXELS, from += RUN_PIXELS * step) {
        const int64_t count = smaller(RUN_PIXELS, pixels - done);

        for (int64_t at = 0; at < channels; at += LANES) {
            const vec sum = at < whole ? sum_pixels(from + at, count, step, LANES)
                                       : sum_pixels(from + at, count, step, left);
            vec_store(sums + at, done ? vec_load(sums + at) + sum : sum);
        }
    }
}

void average_lines(float *to, const float *sums, const oar_shape *tensor)
{
    const int64_t channels = tensor->dims[1], step = sums_step(channels);
    const int64_t lines = lines_per_image(tensor);
    const float pixels = (float)oar_shape_product(tensor, 2, tensor->rank);

    for (int64_t image = 0; image < tensor->dims[0]; image++, to += channels, sums += lines * step)
        for (int64_t at = 0; at < channels; at += LANES)
            vec_store_up_to(to + at, sum_pixels(sums + at, lines, step, LANES) / pixels,
                            channels - at);
}

static oar_status offer_average(const oar_request *request)
{
    const oar_value *x = request->inputs[0];

    if (!is_global_average(request->nodes[0]))
        return core->fail(OAR_UNSUPPORTED, "it reduces only to the averages of whole images");
    return propose_in(request,
                      (oar_candidate){.name = "global_average",
                                      .variant = VARIANT_global_average,
                                      .scratch_bytes = sums_bytes(&x->shape),
                                      .cost_us = 0.05f + moving_cost(floats_of(x))},
                      OAR_LAYOUT_NHWC);
}

static void sum_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const oar_shape *x = &work->kernel->node->inputs[0]->shape;
    const int64_t channels = x->dims[1], width = x->dims[x->rank - 1];
    (void)thread;

    for (int64_t line = begin; line < end; line++)
        sum_line((float *)work->binding->scratch.base + line * sums_step(channels),
                 job_input(work, 0) + line * width * channels, width, channels, channels);
}

static void run_average(job *work)
{
    const oar_shape *x = &work->kernel->node->inputs[0]->shape;

    run_items(work, x->dims[0] * lines_per_image(x), sum_lines);
    average_lines(job_output(work), work->binding->scratch.base, x);
}

const kernel_type global_average_kernel = {OP_BIT(OAR_OP_POOL) | OP_BIT(OAR_OP_REDUCE),
                                           offer_average, 0, NULL, run_average};

/* ---- Windows ---- */

/* The taps of one window that lie in the image. */
typedef struct taps {
    const float *first;
    int64_t lines, pixels, line_step, pixel_step;
    float divisor;
} taps;

/* vec_max keeps only a NaN on its right. A true comparison is all ones, which is a NaN too. */
INLINED vec larger_or_nan(vec tap, vec largest)
{
    /* NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself */
    return (vec)((ivec)vec_max(tap, largest) | (tap != tap));
}

INLINED void pool_vectors(float *to, const taps *window, int64_t at, int vectors, int64_t lanes,
                          bool is_max)
{
    vec results[2];

    UNROLLED
    for (int v = 0; v < vectors; v++)
        results[v] = vec_all(is_max ? -INFINITY : 0);
    for (int64_t y = 0; y < window->lines; y++)
        for (int64_t x = 0; x < window->pixels; x++) {
            const float *from = window->first + y * window->line_step + x * window->pixel_step + at;
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                const vec tap = vec_load_up_to(from + v * LANES, lanes);
                results[v] = is_max ? larger_or_nan(tap, results[v]) : results[v] + tap;
            }
        }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        vec_store_up_to(to + at + v * LANES, is_max ? results[v] : results[v] / window->divisor,
                        lanes);
}

INLINED void pool_pixel(float *to, taps window, int64_t channels, bool is_max)
{
    int64_t at = 0;

    if (!window.lines || !window.pixels) {
        for (; at < channels; at++)
            to[at] = is_max ? -FLT_MAX : 0;
    }
    for (; at + 2 * LANES <= channels; at += 2 * LANES)
        pool_vectors(to, &window, at, 2, LANES, is_max);
    for (; at < channels; at += LANES)
        pool_vectors(to, &window, at, 1, channels - at, is_max);
}

static inline int64_t taps_counted(const window_axis *axis, int64_t output, bool counts_padding)
{
    const range counted = counts_padding
                              ? range_inside(output * axis->stride, axis->dilation, axis->size,
                                             axis->pad_begin + axis->input + axis->pad_end)
                              : taps_inside(axis, output);
    return counted.end - counted.begin;
}

/* An item is a line of the output. */
INLINED void pool_lines_as(const job *work, range items, bool is_max)
{
    const oar_node *node = work->kernel->node;
    const int64_t channels = node->inputs[0]->shape.dims[1];
    const bool counts_padding = node->attrs.pool.count_padding;
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.pool.window, axes);

    const window_axis down = axes[HEIGHT], across = axes[WIDTH];
    float *to = job_output(work) + items.begin * across.output * channels;
    for (int64_t item = items.begin; item < items.end; item++) {
        const int64_t y = item % down.output;
        const range lines = taps_inside(&down, y);
        const int64_t line = item / down.output * down.input + tap_position(&down, y, lines.begin);
        const float *from = job_input(work, 0) + line * across.input * channels;

        for (int64_t x = 0; x < across.output; x++, to += channels) {
            const range pixels = taps_inside(&across, x);
            pool_pixel(to,
                       (taps){from + tap_position(&across, x, pixels.begin) * channels,
                              lines.end - lines.begin, pixels.end - pixels.begin,
                              down.dilation * across.input * channels, across.dilation * channels,
                              is_max ? 1
                                     : (float)(taps_counted(&down, y, counts_padding) *
                                               taps_counted(&across, x, counts_padding))},
                       channels, is_max);
        }
    }
}

static void pool_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    (void)thread;

    if (work->kernel->node->attrs.pool.kind == OAR_POOL_MAX)
        pool_lines_as(work, (range){begin, end}, true);
    else
        pool_lines_as(work, (range){begin, end}, false);
}

static oar_status offer_pool(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const oar_shape *result = &node->outputs[0]->shape;
    window_axis axes[OAR_MAX_SPATIAL];

    if (result->rank > 4 || node->attrs.pool.adaptive)
        return core->fail(OAR_UNSUPPORTED, "its windows are alike, and have at most two axes");
    if (is_global_average(node))
        return OAR_UNSUPPORTED;

    window_axes(node, &node->attrs.pool.window, axes);
    const int64_t pixels = oar_shape_count(result) / result->dims[1];
    const float loads = (float)(pixels * (divide_up(result->dims[1], LANES) + 2)) *
                        (float)axes[HEIGHT].size * (float)axes[WIDTH].size;
    return propose_in(request,
                      (oar_candidate){.name = "pool",
                                      .variant = VARIANT_pool,
                                      .cost_us = 2 * loads / STEPS_PER_US +
                                                 moving_cost(floats_of(node->inputs[0])) / 4},
                      OAR_LAYOUT_NHWC);
}

static void run_pool(job *work)
{
    const oar_shape *result = &work->kernel->node->outputs[0]->shape;
    run_items(work, result->dims[0] * (result->rank == 4 ? result->dims[2] : 1), pool_lines);
}

const kernel_type pool_kernel = {OP_BIT(OAR_OP_POOL), offer_pool, 0, NULL, run_pool};

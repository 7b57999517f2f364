/* Pooling in nhwc, with windows over one or two axes. */
#include "../neighbours.h"
#include "light.h"

#include <float.h>
#include <string.h>

/* ---- Windows ---- */

/* The taps of one window that lie in the image. */
typedef struct taps {
    held first; /* its step is from pixel to pixel */
    int64_t lines, pixels, line_step;
    float divisor;
} taps;

/* vec_max keeps only a NaN on its right. A true comparison is all ones, which is a NaN too. */
INLINED vec larger_or_nan(vec tap, vec largest)
{
    /* NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself */
    return (vec)((ivec)vec_max(tap, largest) | (tap != tap));
}

INLINED void store_at(const held *to, int64_t at, vec x, int64_t lanes)
{
    if (to->format == FLOATS)
        store_numbers(FLOATS, &to->grid, to->data + at * format_bytes(FLOATS), x, lanes);
    else if (to->format == HALVES)
        store_numbers(HALVES, &to->grid, to->data + at * format_bytes(HALVES), x, lanes);
    else
        store_numbers(BYTES, &to->grid, to->data + at, x, lanes);
}

INLINED void pool_vectors(const held *to, const taps *window, int64_t at, int vectors,
                          int64_t lanes, bool is_max)
{
    const held *first = &window->first;
    const int64_t size = format_bytes(first->format);
    vec results[2];

    UNROLLED
    for (int v = 0; v < vectors; v++)
        results[v] = vec_all(is_max ? -INFINITY : 0);
    for (int64_t y = 0; y < window->lines; y++) {
        const char *from = first->data + y * window->line_step + at * size;

        fetch_ahead(from);
        for (int64_t x = 0; x < window->pixels; x++, from += first->step) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                const vec tap =
                    load_numbers(first->format, &first->grid, from + v * LANES * size, lanes);
                results[v] = is_max ? larger_or_nan(tap, results[v]) : results[v] + tap;
            }
        }
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        store_at(to, at + v * LANES, is_max ? results[v] : results[v] / window->divisor, lanes);
}

INLINED void pool_pixel(const held *to, const taps *window, int64_t channels, bool is_max)
{
    int64_t at = 0;

    if (!window->lines || !window->pixels) {
        for (; at < channels; at += LANES)
            store_at(to, at, vec_all(is_max ? -FLT_MAX : 0), channels - at);
    }
    for (; at + 2 * LANES <= channels; at += 2 * LANES)
        pool_vectors(to, window, at, 2, LANES, is_max);
    for (; at < channels; at += LANES)
        pool_vectors(to, window, at, 1, channels - at, is_max);
}

/* ---- The largest of bytes, which needs no conversion ---- */

#define BYTE_LANES ((int64_t)sizeof(bvec))

INLINED bvec largest_bytes(const taps *window, int64_t at)
{
    bvec largest = {0}, tap;

    for (int64_t y = 0; y < window->lines; y++) {
        const char *from = window->first.data + y * window->line_step + at;

        fetch_ahead(from);
        for (int64_t x = 0; x < window->pixels; x++, from += window->first.step) {
            memcpy(&tap, from, sizeof tap);
            largest = bvec_max(tap, largest);
        }
    }
    return largest;
}

/* It reads whole vectors, and if it `copies` writes them too, past the pixel's end. */
INLINED void pool_bytes(const held *to, const taps *window, int64_t channels, bool copies)
{
    for (int64_t at = 0; at < channels; at += BYTE_LANES) {
        const bvec largest = largest_bytes(window, at);

        if (copies) {
            memcpy(to->data + at, &largest, sizeof largest);
            continue;
        }

        char bytes[sizeof largest];
        memcpy(bytes, &largest, sizeof bytes);
        for (int64_t i = 0; i < smaller(BYTE_LANES, channels - at); i += LANES)
            store_at(to, at + i, load_numbers(BYTES, &window->first.grid, bytes + i, LANES),
                     channels - at - i);
    }
}

/* ---- Lines of windows ---- */

/* Neighbouring windows that have the same taps. */
typedef struct window_run {
    held to;
    taps window;
    int64_t count, channels, stride; /* in bytes of the input */
    int64_t room;                    /* the bytes from the first tap to the input's end */
} window_run;

INLINED void pool_run_as(window_run run, int64_t lines, int64_t pixels, bool is_max)
{
    const int64_t whole_bytes = round_up(run.channels, BYTE_LANES);
    const bool copies = are_held_alike(&run.to, &run.window.first);
    taps *window = &run.window;

    window->lines = lines;
    window->pixels = pixels;
    run.room -= (lines - 1) * window->line_step + (pixels - 1) * window->first.step;
    for (; run.count; run.count--, run.room -= run.stride) {
        if (window->first.format == BYTES && is_max && lines && pixels && run.room >= whole_bytes)
            pool_bytes(&run.to, window, run.channels,
                       copies && run.count * run.channels >= whole_bytes);
        else
            pool_pixel(&run.to, window, run.channels, is_max);
        run.to.data += run.to.step;
        window->first.data += run.stride;
    }
}

/* The usual windows have their loops unrolled. */
INLINED void pool_run(window_run run, bool is_max)
{
    const int64_t lines = run.window.lines, pixels = run.window.pixels;

    if (is_max && lines == 2 && pixels == 2)
        pool_run_as(run, 2, 2, true);
    else if (is_max && lines == 3 && pixels == 3)
        pool_run_as(run, 3, 3, true);
    else
        pool_run_as(run, lines, pixels, is_max);
}

/* An item is a line of the output. */
INLINED void pool_lines_as(number_format format, const job *work, range items, bool is_max)
{
    const oar_node *node = work->kernel->node;
    const int64_t channels = node->inputs[0]->shape.dims[1];
    const bool counts_padding = node->attrs.pool.count_padding;
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.pool.window, axes);

    const window_axis down = axes[HEIGHT], across = axes[WIDTH];
    const range unpadded = range_inside(-across.pad_begin, across.stride, across.output,
                                        larger(across.input - window_span(&across) + 1, 0));
    const held output = light_output(work, channels);
    const int64_t step = channels * format_bytes(format);
    const held input = {work->binding->inputs->base, across.dilation * step, format,
                        grid_of(node->inputs[0]->quantization), false};
    window_run run = {.window.line_step = down.dilation * across.input * step,
                      .channels = channels,
                      .stride = across.stride * step};

    for (int64_t item = items.begin; item < items.end; item++) {
        const int64_t y = item % down.output;
        const range lines = taps_inside(&down, y);
        const int64_t line = item / down.output * down.input + tap_position(&down, y, lines.begin);

        for (int64_t x = 0; x < across.output; x += run.count) {
            const range pixels = taps_inside(&across, x);
            const int64_t start =
                (line * across.input + tap_position(&across, x, pixels.begin)) * channels;

            run.to = held_at(output, item * across.output + x, 0);
            run.count = x == unpadded.begin ? larger(length_of(unpadded), 1) : 1;
            run.room = (floats_of(node->inputs[0]) - start) * format_bytes(format);
            run.window.first = input;
            run.window.first.data += start * format_bytes(format);
            run.window.lines = length_of(lines);
            run.window.pixels = length_of(pixels);
            if (!is_max)
                run.window.divisor = (float)(taps_counted(&down, y, counts_padding) *
                                             taps_counted(&across, x, counts_padding));
            pool_run(run, is_max);
        }
    }
}

INLINED void pool_lines_from(number_format format, const job *work, range items)
{
    if (work->kernel->node->attrs.pool.kind == OAR_POOL_MAX)
        pool_lines_as(format, work, items, true);
    else
        pool_lines_as(format, work, items, false);
}

static void pool_bins(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const oar_node *node = work->kernel->node;
    const int64_t channels = node->inputs[0]->shape.dims[1];
    const held input = held_floats(job_input(work, 0), channels);
    window_axis axes[OAR_MAX_SPATIAL];
    (void)thread;

    window_axes(node, &node->attrs.pool.window, axes);

    const window_axis down = axes[HEIGHT], across = axes[WIDTH];
    for (int64_t item = begin * across.output; item < end * across.output; item++) {
        const int64_t line = item / across.output;
        const range lines = bin_of(&down, line % down.output);
        const range pixels = bin_of(&across, item % across.output);
        const int64_t first = line / down.output * down.input + lines.begin;
        const held to = held_floats(job_output(work) + item * channels, channels);
        const taps bin = {held_at(input, first * across.input + pixels.begin, 0), length_of(lines),
                          length_of(pixels), across.input * input.step,
                          (float)(length_of(lines) * length_of(pixels))};

        pool_pixel(&to, &bin, channels, node->attrs.pool.kind == OAR_POOL_MAX);
    }
}

static void pool_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const number_format format = format_of(work->kernel->candidate->inputs->form.dtype);
    (void)thread;

    if (format == BYTES)
        pool_lines_from(BYTES, work, (range){begin, end});
    else if (format == HALVES)
        pool_lines_from(HALVES, work, (range){begin, end});
    else
        pool_lines_from(FLOATS, work, (range){begin, end});
}

static float pool_cost(const oar_candidate *candidate)
{
    const oar_node *node = candidate->nodes[0];
    const oar_shape *result = &node->outputs[0]->shape;
    const bool has_bytes = candidate->inputs->form.dtype == OAR_UINT8;
    const int64_t lanes = !has_bytes                              ? LANES
                          : node->attrs.pool.kind == OAR_POOL_MAX ? BYTE_LANES
                                                                  : LANES / 2;
    const int64_t pixels = oar_shape_count(result) / result->dims[1];
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.pool.window, axes);
    for (int i = HEIGHT; i <= WIDTH && node->attrs.pool.adaptive; i++)
        axes[i].size = divide_up(axes[i].input, axes[i].output);

    const float loads = (float)(pixels * (divide_up(result->dims[1], lanes) + 2)) *
                        (float)axes[HEIGHT].size * (float)axes[WIDTH].size;
    return 2 * loads / STEPS_PER_US +
           (operand_cost(candidate->inputs) + operand_cost(candidate->outputs)) / 4;
}

static oar_status offer_pool(const oar_request *request)
{
    const oar_node *node = request->nodes[0];

    if (node->outputs[0]->shape.rank > 4)
        return core->fail(OAR_UNSUPPORTED, "its windows have at most two axes");
    if (node->attrs.pool.adaptive && request->place.precision != OAR_FLOAT32)
        return core->fail(OAR_UNSUPPORTED, "it pools adaptively only at fp32");
    if (is_global_average(node))
        return OAR_UNSUPPORTED;
    return propose_pooling(request, (oar_candidate){.name = "pool", .variant = VARIANT_pool},
                           (light_op){.images = 1, .cost = pool_cost});
}

static void run_pool(job *work)
{
    const oar_shape *result = &work->kernel->node->outputs[0]->shape;
    run_items(work, result->dims[0] * (result->rank == 4 ? result->dims[2] : 1),
              work->kernel->node->attrs.pool.adaptive ? pool_bins : pool_lines);
}

const kernel_type pool_kernel = {OP_BIT(OAR_OP_POOL), offer_pool, 0, NULL, run_pool};

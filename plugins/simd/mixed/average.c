/* The averages of whole images in nhwc. */
#include "../neighbours.h"
#include "channel_sums.h"
#include "light.h"

#define CHAINS 4
#define RUN_PIXELS 32 /* a run stays in the cache for all its channels */

/* A row is a pixel. A run is read by columns, so `ahead`, unless it is NULL, goes through the next
 * in the order of memory. */
INLINED vec sum_pixels(held from, int64_t pixels, int64_t lanes, const char *ahead)
{
    const int64_t group_bytes = CHAINS * LANES * format_bytes(from.format);
    vec sums[CHAINS] = {0};

    for (; pixels >= CHAINS; pixels -= CHAINS, from.data += CHAINS * from.step) {
        UNROLLED
        for (int i = 0; i < CHAINS; i++)
            sums[i] += load_numbers(from.format, &from.grid, from.data + i * from.step, lanes);
        if (!ahead)
            continue;
        UNROLLED
        for (size_t at = 0; at < (size_t)group_bytes; at += LINE_BYTES)
            fetch_ahead(ahead + at);
        ahead += group_bytes;
    }
    for (; pixels; pixels--, from.data += from.step)
        sums[0] += load_numbers(from.format, &from.grid, from.data, lanes);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

INLINED void sum_line_as(number_format format, float *sums, held line, int64_t pixels,
                         int64_t channels, bool fetches)
{
    const int64_t left = channels % LANES, whole = channels - left;

    line.format = format;
    for (int64_t done = 0; done < pixels; done += RUN_PIXELS) {
        const int64_t count = smaller(RUN_PIXELS, pixels - done);

        for (int64_t at = 0; at < channels; at += LANES) {
            const held from = held_at(line, done, at);
            const char *ahead = fetches ? held_at(line, done + count, at * count).data : NULL;
            const vec sum = at < whole ? sum_pixels(from, count, LANES, ahead)
                                       : sum_pixels(from, count, left, ahead);
            vec_store(sums + at, done ? vec_load(sums + at) + sum : sum);
        }
    }
}

void sum_line(float *sums, const float *from, int64_t pixels, int64_t step, int64_t channels)
{
    sum_line_as(FLOATS, sums, held_floats(from, step), pixels, channels, false);
}

void average_lines(float *to, const float *sums, const oar_shape *tensor)
{
    const int64_t channels = tensor->dims[1], step = sums_step(channels);
    const int64_t lines = lines_per_image(tensor);
    const float pixels = (float)oar_shape_product(tensor, 2, tensor->rank);

    for (int64_t image = 0; image < tensor->dims[0]; image++, to += channels, sums += lines * step)
        for (int64_t at = 0; at < channels; at += LANES)
            vec_store_up_to(to + at,
                            sum_pixels(held_floats(sums + at, step), lines, LANES, NULL) / pixels,
                            channels - at);
}

static float average_cost(const oar_candidate *candidate)
{
    return 0.05f + light_cost(candidate->inputs, 1);
}

static oar_status offer_average(const oar_request *request)
{
    const oar_value *x = request->inputs[0];

    if (!is_global_average(request->nodes[0]))
        return core->fail(OAR_UNSUPPORTED, "it reduces only to the averages of whole images");
    return propose_pooling(request,
                           (oar_candidate){.name = "global_average",
                                           .variant = VARIANT_global_average,
                                           .scratch_bytes = sums_bytes(&x->shape)},
                           (light_op){.images = 1, .has_float_result = true, .cost = average_cost});
}

static void sum_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const oar_shape *x = &work->kernel->node->inputs[0]->shape;
    const int64_t channels = x->dims[1], width = x->dims[x->rank - 1];
    (void)thread;

    for (int64_t line = begin; line < end; line++) {
        const held from = held_at(held_input(work, 0, channels), line * width, 0);
        float *sums = (float *)work->binding->scratch.base + line * sums_step(channels);

        if (from.format == BYTES)
            sum_line_as(BYTES, sums, from, width, channels, true);
        else if (from.format == HALVES)
            sum_line_as(HALVES, sums, from, width, channels, true);
        else
            sum_line_as(FLOATS, sums, from, width, channels, true);
    }
}

static void run_average(job *work)
{
    const oar_shape *x = &work->kernel->node->inputs[0]->shape;

    run_items(work, x->dims[0] * lines_per_image(x), sum_lines);
    average_lines(job_output(work), work->binding->scratch.base, x);
}

const kernel_type global_average_kernel = {OP_BIT(OAR_OP_POOL) | OP_BIT(OAR_OP_REDUCE),
                                           offer_average, 0, NULL, run_average};

/* A chain's run, patch by patch. */
#include "../depthwise.h"
#include "chain.h"
#include "channel_sums.h"

typedef struct patch {
    int64_t image;
    range lines, pixels, channels;
    range source_lines, source_pixels; /* of the depthwise conv's input */
    float *ring, *band, *scratch;
    bool is_warm; /* the thread has been through the weights */
} patch;

/* The inputs that some outputs reach. */
static range reached(const window_axis *axis, range outputs)
{
    const int64_t begin = smaller(larger(tap_position(axis, outputs.begin, 0), 0), axis->input);
    const int64_t end =
        smaller(tap_position(axis, outputs.end - 1, axis->size - 1) + 1, axis->input);

    return (range){begin, larger(begin, end)};
}

/* The first of a patch's `pixels` on line y, counted from the start of a tensor. */
static int64_t output_pixel(const chain *plan, const patch *at, int64_t y)
{
    return (at->image * plan->down.output + y) * plan->across.output + at->pixels.begin;
}

static int64_t source_pixel(const chain *plan, const patch *at, int64_t y)
{
    return (at->image * plan->down.input + y) * plan->across.input + at->source_pixels.begin;
}

/* An operand that fetch_line sees to. */
static held near(held operand)
{
    operand.is_far = false;
    return operand;
}

/* What the band after this one will need for the output's line y. */
static void fetch_line(const job *work, const patch *at, int64_t y)
{
    const chain *plan = work->kernel->state;
    const int64_t depth = plan->input.value->shape.dims[1];
    const int64_t columns = plan->output.value->shape.dims[1];
    const range from = plan->expand.conv ? (range){0, depth} : at->channels;
    const range to = plan->project.conv ? (range){0, columns} : at->channels;
    const held input = held_at(held_input(work, CHAIN_X, depth), 0, from.begin);
    const held output = held_at(held_output(work, columns), output_pixel(plan, at, y), to.begin);
    const int64_t last = tap_position(&plan->down, y, plan->down.size - 1);

    fetch_rows(&output, (range){0, length_of(at->pixels)}, length_of(to));
    for (int64_t line = last; line > last - plan->down.stride && line >= 0; line--) {
        const int64_t first = source_pixel(plan, at, line);
        fetch_rows(&input, (range){first, first + length_of(at->source_pixels)}, length_of(from));
    }
}

static int64_t ring_slot(const chain *plan, const patch *at, int64_t y)
{
    return (int32_t)(y - at->source_lines.begin) % (int32_t)plan->ring_lines;
}

/* Expands or widens lines. Those that follow each other, in the input and in the ring, go at once.
 */
static void fill_ring(const job *work, const patch *at, range lines)
{
    const chain *plan = work->kernel->state;
    const int64_t width = length_of(at->source_pixels);
    const held input = near(held_input(work, CHAIN_X, plan->input.value->shape.dims[1]));

    for (int64_t y = lines.begin, count; width && y < lines.end; y += count) {
        const int64_t slot = ring_slot(plan, at, y);

        count = width == plan->across.input ? smaller(lines.end - y, plan->ring_lines - slot) : 1;

        const dense_task task = {
            .rows = count * width,
            .columns = at->channels,
            .input = held_at(input, source_pixel(plan, at, y), 0),
            .bias = job_input(work, EXPAND_BIAS),
            .output = held_floats(at->ring + slot * width * plan->pixel_step, plan->pixel_step),
            .scratch = at->scratch,
            .is_warm = at->is_warm || y > lines.begin,
        };
        const held to = held_at(task.output, 0, at->channels.begin);
        const held from = held_at(task.input, 0, at->channels.begin);

        if (plan->expand.conv)
            run_pointwise(&plan->expand, &task);
        else
            transfer(&to, &from, task.rows, length_of(at->channels));
    }
}

/* The lines have their activation already, unless an addend comes before it. */
static void finish_depthwise(const chain *plan, const dense_task *task, range channels)
{
    const held addend = held_at(task->addend, 0, channels.begin);
    const held output = held_at(task->output, 0, channels.begin);
    const raw_sums sums = {.data = held_at(task->input, 0, channels.begin).data,
                           .step = plan->pixel_step,
                           .rows = task->rows,
                           .columns = length_of(channels)};
    ending rest = plan->middle;

    if (!rest.addend)
        rest.activation = (oar_unary_attrs){0};
    finish_sums(&rest, &sums, &addend, &output);
}

/* Projects or finishes the lines of the band. */
static void empty_band(const job *work, const patch *at, range lines)
{
    const chain *plan = work->kernel->state;
    const int64_t width = length_of(at->pixels), columns = plan->output.value->shape.dims[1];
    const int64_t count = width == plan->across.output ? length_of(lines) : 1;

    for (int64_t y = lines.begin; y < lines.end; y += count) {
        const int64_t first = output_pixel(plan, at, y);
        const dense_task task = {
            .rows = count * width,
            .columns = {0, columns},
            .input = held_floats(at->band + (y - lines.begin) * width * plan->pixel_step,
                                 plan->pixel_step),
            .bias = plan->project.conv ? job_input(work, PROJECT_BIAS) : NULL,
            .addend = held_at(near(held_input(work, CHAIN_ADDEND, columns)), first, 0),
            .output = held_at(near(held_output(work, columns)), first, 0),
            .scratch = at->scratch,
            .is_warm = at->is_warm || y > lines.begin,
        };

        if (plan->project.conv)
            run_pointwise(&plan->project, &task);
        else
            finish_depthwise(plan, &task, at->channels);
    }
}

/* What all the lines of a patch have in common. */
static depthwise_line start_lines(const job *work, const patch *at)
{
    const chain *plan = work->kernel->state;
    const float *bias = job_input(work, DEPTHWISE_BIAS);
    depthwise_line line = {
        .across = plan->across,
        .channels = length_of(at->channels),
        .input_step = has_ring(plan) ? plan->pixel_step : plan->channels,
        .output_step = has_band(plan) ? plan->pixel_step : plan->channels,
        .taps = plan->down.size * plan->across.size,
        .bias = bias ? bias + at->channels.begin : NULL,
    };

    line.across.input = length_of(at->source_pixels);
    line.across.output = length_of(at->pixels);
    line.across.pad_begin =
        at->source_pixels.begin - tap_position(&plan->across, at->pixels.begin, 0);
    if (!plan->middle.addend)
        line.activation = plan->middle.activation;
    return line;
}

static void aim_window(const job *work, const patch *at, int64_t y, depthwise_line *line)
{
    const chain *plan = work->kernel->state;
    const window_axis *down = &plan->down;
    const range taps = taps_inside(down, y);

    line->line_count = length_of(taps);
    line->filters =
        plan->filters + at->channels.begin * line->taps + taps.begin * plan->across.size * LANES;
    for (int64_t i = 0; i < line->line_count; i++) {
        const int64_t source = tap_position(down, y, taps.begin + i);
        const float *first =
            has_ring(plan)
                ? at->ring + ring_slot(plan, at, source) * line->across.input * plan->pixel_step
                : job_input(work, CHAIN_X) + source_pixel(plan, at, source) * plan->channels;
        line->lines[i] = first + at->channels.begin;
    }
}

/* They follow the threads' own scratch. */
static float *line_sums(const job *work)
{
    return thread_scratch(work, work->kernel->threads, chain_floats(work->kernel->state));
}

static void convolve_band(const job *work, const patch *at, range band, depthwise_line *line)
{
    const chain *plan = work->kernel->state;

    for (int64_t y = band.begin; y < band.end; y++) {
        if (plan->is_far && y + length_of(band) < at->lines.end)
            fetch_line(work, at, y + length_of(band));
        aim_window(work, at, y, line);
        line->output = has_band(plan)
                           ? at->band + (y - band.begin) * line->across.output * plan->pixel_step
                           : job_output(work) + output_pixel(plan, at, y) * plan->channels;
        line->output += at->channels.begin;
        convolve_line(line);
        if (plan->average)
            sum_line(line_sums(work) +
                         (at->image * plan->down.output + y) * sums_step(plan->channels) +
                         at->channels.begin,
                     line->output, line->across.output, line->output_step, line->channels);
    }
}

static void run_patch(const job *work, patch *at)
{
    const chain *plan = work->kernel->state;
    depthwise_line line = start_lines(work, at);
    int64_t expanded = 0;

    for (int64_t i = 0; i < plan->bands; i++) {
        const range part = part_of(length_of(at->lines), plan->bands, i);
        const range band = {at->lines.begin + part.begin, at->lines.begin + part.end};
        const range needed = reached(&plan->down, band);

        if (has_ring(plan))
            fill_ring(work, at, (range){larger(needed.begin, expanded), needed.end});
        expanded = needed.end;
        convolve_band(work, at, band, &line);
        if (has_band(plan))
            empty_band(work, at, band);
        at->is_warm = true;
    }
}

static void run_patches(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const chain *plan = work->kernel->state;
    const chain_parts parts = plan->parts;

    for (int64_t item = begin; item < end; item++) {
        const int64_t area = item / parts.deep, row = area / parts.across;
        patch at = {
            .image = row / parts.down,
            .lines = part_of(plan->down.output, parts.down, row % parts.down),
            .pixels = part_of(plan->across.output, parts.across, area % parts.across),
            .channels = panel_columns(plan->channels, part_of(panel_count(plan->channels),
                                                              parts.deep, item % parts.deep)),
        };

        at.source_lines = reached(&plan->down, at.lines);
        at.source_pixels =
            parts.across > 1 ? reached(&plan->across, at.pixels) : (range){0, plan->across.input};
        if (chain_floats(plan)) {
            at.ring = thread_scratch(work, thread, chain_floats(plan));
            at.band = at.ring + plan->ring_floats;
            at.scratch = at.ring + round_up(plan->ring_floats + plan->band_floats, LINE_FLOATS);
        }
        run_patch(work, &at);
    }
}

void run_chain(job *work)
{
    const chain *plan = work->kernel->state;

    run_items(work, chain_patches(plan, plan->parts), run_patches);
    if (plan->average)
        average_lines(work->binding->outputs[1].base, line_sums(work), &plan->output.value->shape);
}

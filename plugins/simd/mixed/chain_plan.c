/* How a chain is cut into patches and bands, and what that costs. */
#include "../depthwise.h"
#include "chain.h"

#define BAND_PIXELS 48    /* enough rows for a product to repay fetching its weights */
#define RING_FLOATS 49152 /* the ring and the band should stay in the second-level cache */
#define LEAST_WIDTH 16

static int64_t most_reached(const window_axis *axis, int64_t outputs)
{
    return smaller((outputs - 1) * axis->stride + window_span(axis), axis->input);
}

static int64_t band_count(int64_t lines, int64_t pixels)
{
    return smaller(larger(lines * pixels / BAND_PIXELS, 1), lines);
}

/* That of the largest patch. One that is not whole lines multiplies a line at a time. */
static float patch_cost(const chain *plan, chain_parts parts)
{
    const int64_t lines = divide_up(plan->down.output, parts.down);
    const int64_t channels = length_of(panel_columns(
        plan->channels, part_of(panel_count(plan->channels), parts.deep, parts.deep - 1)));
    window_axis across = plan->across;

    across.output = divide_up(across.output, parts.across);

    const int64_t pixels = lines * across.output, height = most_reached(&plan->down, lines);
    const int64_t bands = band_count(lines, across.output);
    const int64_t sources = height * most_reached(&across, across.output);
    float cost =
        (float)lines * line_cost(&across, smaller(plan->down.size, plan->down.input), channels) +
        function_cost(plan->middle.activation.kind, pixels * channels);

    if (plan->expand.conv)
        cost += pointwise_cost(&plan->expand, parts.across > 1 ? height : bands, sources, channels);
    else if (has_ring(plan))
        cost += transfer_cost(FLOATS, format_of(plan->input.form.dtype), sources * channels);
    if (plan->project.conv)
        cost += pointwise_cost(&plan->project, parts.across > 1 ? lines : bands, pixels,
                               plan->project.full.columns);
    else if (has_band(plan))
        cost += ending_cost(&plan->middle, pixels * channels);
    if (plan->average)
        cost += (float)(2 * pixels * divide_up(channels, LANES)) / STEPS_PER_US;
    return cost;
}

static float border_cost(const chain *plan)
{
    return (operand_cost(&plan->input) + operand_cost(&plan->addend) +
            operand_cost(&plan->output)) /
           4;
}

/* The cut that the threads finish soonest. The ops before and after share out whole lines, so any
 * other cut makes threads fetch from each other's caches. */
static chain_parts share_chain(const chain *plan, int32_t threads)
{
    const int64_t panels = plan->project.conv ? 1 : panel_count(plan->channels);
    const int64_t pixels = plan->average ? 1 : plan->across.output;
    chain_parts best = {1, 1, 1};
    float least = INFINITY;

    for (int64_t deep = 1; deep <= smaller(threads, panels); deep++)
        for (int64_t across = 1; across <= smaller(threads / deep, pixels); across++) {
            const int64_t down = plan->images % threads ? threads / deep / across : 1;
            const chain_parts trial = {smaller(down, plan->down.output), across, deep};
            const float cost =
                (float)divide_up(chain_patches(plan, trial), threads) * patch_cost(plan, trial) +
                (across * deep > 1 ? border_cost(plan) / (float)threads : 0);

            if (cost < least) {
                least = cost;
                best = trial;
            }
        }
    return best;
}

/* Returns the width of a patch. */
static int64_t size_buffers(chain *plan)
{
    const int64_t width = divide_up(plan->across.output, plan->parts.across);
    const int64_t lines = divide_up(plan->down.output, plan->parts.down);

    plan->bands = band_count(plan->down.output / plan->parts.down, width);

    const int64_t height = divide_up(lines, plan->bands);
    plan->ring_lines = has_ring(plan) ? most_reached(&plan->down, height) : 0;
    const int64_t reach =
        plan->parts.across > 1 ? most_reached(&plan->across, width) : plan->across.input;
    plan->ring_floats = plan->ring_lines * reach * plan->pixel_step;
    plan->band_floats = has_band(plan) ? height * width * plan->pixel_step : 0;
    return width;
}

static void describe(chain *plan)
{
    const oar_node *depthwise = plan->middle.nodes[0];
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(depthwise, &depthwise->attrs.conv.window, axes);
    plan->down = axes[HEIGHT];
    plan->across = axes[WIDTH];
    plan->images = depthwise->outputs[0]->shape.dims[0];
    plan->channels = depthwise->outputs[0]->shape.dims[1];
    plan->parts = (chain_parts){1, 1, 1};
    plan->is_far = is_far(&plan->input) || is_far(&plan->output);
}

void plan_chain(chain *plan, int32_t threads)
{
    describe(plan);

    const float whole = (float)plan->images * patch_cost(plan, plan->parts) + border_cost(plan);

    /* Pixels whose distance is a large power of two would fight for a few sets of the cache. */
    plan->pixel_step = round_up(plan->channels, LANES) + (plan->channels % 64 ? 0 : LINE_FLOATS);
    plan->parts = share_chain(plan, useful_threads(threads, whole));
    plan->cost = plan->expand.conv || plan->project.conv
                     ? (float)chain_patches(plan, plan->parts) * patch_cost(plan, plan->parts) +
                           border_cost(plan)
                     : whole;

    /* A cut for the cache's sake repays its rims. */
    while (size_buffers(plan) >= 2 * LEAST_WIDTH &&
           (plan->ring_floats + plan->band_floats) / plan->parts.deep > RING_FLOATS) {
        if (!plan->project.conv && plan->channels / plan->parts.deep >= 4 * PANEL_COLUMNS)
            plan->parts.deep *= 2;
        else if (!plan->average)
            plan->parts.across *= 2;
        else
            break;
    }
}

/* Convolution and matrix products.
 *
 * A tile is four output channels at four positions, in a float16 with one quarter for each
 * position. So each weight that is loaded is used four times, and so is each input, while a layer
 * at batch 1 still has thousands of tiles. */
#include "images/image.cl"
#include "kernels/functions.cl"

/* Stores a pixel of a product, which has been scaled and has its bias. */
static void finish_product(OUTPUT result, int4 size, int4 at, float4 pixel, INPUT residual,
                           product_epilogue epilogue)
{
    if (epilogue.has_residual)
        pixel += load(residual, size, at);
    store(result, size, at, apply_unary(epilogue.activation, pixel));
}

/* Where one tap of four output positions lies in an axis of `length`, or -1. */
static int4 tap_sources(window_axis window, int4 positions, int tap, int length)
{
    int4 sources = positions * window.stride + (tap * window.dilation - window.pad);
    if (window.divisor.number > 1)
        sources = select(-1, sources / window.divisor.number, sources % window.divisor.number == 0);
    return select(-1, sources, (sources >= 0) & (sources < length));
}

static float16 read_tile(INPUT x, int4 columns, int4 rows)
{
    return (float16)(read_pixel(x, columns.s0, rows.s0), read_pixel(x, columns.s1, rows.s1),
                     read_pixel(x, columns.s2, rows.s2), read_pixel(x, columns.s3, rows.s3));
}

static float16 for_each_position(float4 pixel)
{
    return (float16)(pixel, pixel, pixel, pixel);
}

/* One tap, over this member's share of the input channels. */
static float16 add_dense(float16 sums, INPUT x, int4 columns, int4 rows,
                         global const float4 *weights, int first_input, conv_arguments op,
                         work_team team)
{
    const int steps = share_of(team, op.depth / 4);

    for (int step = 0; step < steps; step++) {
        const int input = 4 * (team.member + step * team.size);
        const float16 tile =
            read_tile(x, columns + ((first_input + input) >> 2) * op.x_size.W, rows);
        sums += tile.s000044448888cccc * for_each_position(weights[input]);
        sums += tile.s111155559999dddd * for_each_position(weights[input + 1]);
        sums += tile.s22226666aaaaeeee * for_each_position(weights[input + 2]);
        sums += tile.s33337777bbbbffff * for_each_position(weights[input + 3]);
    }
    return sums;
}

/* One tap, lane by lane. Zero weights would let lanes of different groups share their reads, but
 * would also carry one group's NaN into another. */
static float16 add_grouped(float16 sums, INPUT x, int4 columns, int4 rows,
                           global const float4 *weights, int channel, conv_arguments op)
{
    for (int lane = 0; lane < min(4, op.size.C - channel); lane++) {
        const int first_input = (channel + lane) / op.outputs_per_group * op.depth;
        const int4 is_lane = ZERO_TO_THREE == lane;

        for (int input = 0; input < op.depth; input++) {
            const int source = first_input + input;
            const float16 tile = read_tile(x, columns + (source >> 2) * op.x_size.W, rows);
            const float16 inputs =
                (float16)((float4)lane_of(tile.lo.lo, source), (float4)lane_of(tile.lo.hi, source),
                          (float4)lane_of(tile.hi.lo, source), (float4)lane_of(tile.hi.hi, source));
            sums = select(sums, sums + inputs * for_each_position(weights[input]),
                          (int16)(is_lane, is_lane, is_lane, is_lane));
        }
    }
    return sums;
}

/* This member's share of the tile at `positions`, which count along N, H and W of the result. */
static float16 convolve(INPUT x, global const float4 *filter, int channel, int4 positions,
                        conv_arguments op, work_team team)
{
    const int4 lines = positions / op.size.W, w = positions - lines * op.size.W;
    const int4 n = lines / op.size.H, h = lines - n * op.size.H;
    const int first_input = channel / op.outputs_per_group * op.depth;
    const work_team crew = {team.task, team.member % op.crew_size, op.crew_size, 0, 0};
    const int crews = team.size / op.crew_size;
    float16 sums = 0;

    for (int down = team.member / op.crew_size; down < op.rows.taps; down += crews) {
        const int4 x_h = tap_sources(op.rows, h, down, op.x_size.H);
        global const float4 *weights =
            filter + (channel / 4 * op.rows.taps + down) * op.columns.taps * op.depth;

        for (int across = 0; across < op.columns.taps; across++, weights += op.depth) {
            const int4 columns = tap_sources(op.columns, w, across, op.x_size.W);
            const int4 rows = select(n * op.x_size.H + x_h, NO_ROW, (x_h | columns) < 0);
            if (all(rows == NO_ROW))
                continue;

            if (op.method == CONV_DENSE)
                sums = add_dense(sums, x, columns, rows, weights, first_input, op, crew);
            else if (op.method == CONV_DEPTHWISE)
                sums += read_tile(x, columns + channel / 4 * op.x_size.W, rows) *
                        for_each_position(*weights);
            else
                sums = add_grouped(sums, x, columns, rows, weights, channel, op);
        }
    }
    return sums;
}

/* The positions of a tile lie a quarter of the tensor apart, so that neighbouring work items read
 * neighbouring pixels, and no width leaves a part of a tile unused. */
KERNEL conv(INPUT x, INPUT bias, INPUT residual, OUTPUT result, BUFFER(filter), conv_arguments op)
{
    local float4 parts[TILE][GROUP_SIZE];
    const work_team team = join_team(op.team_size);
    const int position_count = op.size.N * op.size.H * op.size.W;
    const int tiles = divide_up(position_count, TILE);
    const int channel = team.task / tiles * 4, first = team.task % tiles;

    if (channel < op.size.C) {
        const int4 positions = min(first + ZERO_TO_THREE * tiles, (int4)(position_count - 1));
        const float16 sums =
            convolve(x, (global const float4 *)TENSOR(filter).data, channel, positions, op, team);
        parts[0][get_local_id(0)] = sums.lo.lo;
        parts[1][get_local_id(0)] = sums.lo.hi;
        parts[2][get_local_id(0)] = sums.hi.lo;
        parts[3][get_local_id(0)] = sums.hi.hi;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (channel >= op.size.C)
        return;

    const float4 biases = op.epilogue.has_bias ? read_pixel(bias, channel / 4, 0) : 0;
    for (int i = team.member; i < TILE && first + i * tiles < position_count; i += team.size) {
        const uint position = first + i * tiles, line = position / op.size.W;
        const int4 at = (int4)(line / op.size.H, channel, line % op.size.H, position % op.size.W);

        float4 sum = 0;
        for (int id = team.leader; id < GROUP_SIZE; id += team.spacing)
            sum += parts[i][id];
        finish_product(result, op.size, at, op.epilogue.scale * sum + biases, residual,
                       op.epilogue);
    }
}

/* A tile lies along W, which from rank 3 on is the result's columns: they share a's elements. */
KERNEL matmul(INPUT a, INPUT b, INPUT bias, INPUT residual, OUTPUT result, matmul_arguments op)
{
    int4 at = locate((int4)(op.size.s012, divide_up(op.size.W, TILE)), item_number());
    if (at.N >= op.size.N)
        return;
    at.W *= TILE;

    const int width = min(TILE, op.size.W - at.W);
    const int4 right = unit_along(AXIS_W);
    float16 sums = 0;
    for (int k = 0; k < op.depth; k++) {
        float16 factors = for_each_position(load_matched(b, op.b, at, k));
        if (width > 1)
            factors.lo.hi = load_matched(b, op.b, at + right, k);
        if (width > 2)
            factors.hi.lo = load_matched(b, op.b, at + 2 * right, k);
        if (width > 3)
            factors.hi.hi = load_matched(b, op.b, at + 3 * right, k);
        sums += for_each_position(load_matched(a, op.a, at, k)) * factors;
    }

    for (int i = 0; i < width; i++, at.W++, sums = sums.s456789abcdef0123) {
        const float4 biases = op.epilogue.has_bias ? load_matched(bias, op.bias, at, 0) : 0;
        finish_product(result, op.size, at, op.epilogue.scale * sums.lo.lo + biases, residual,
                       op.epilogue);
    }
}

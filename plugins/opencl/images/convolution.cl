/* Convolution. A work item computes a tile of some blocks of four output channels, at some
 * positions: c8w4 is eight channels at four. It uses each weight once for each position, and each
 * pixel once for each block. GPUs differ in which of the two is dearer and in the registers that
 * they have, so there are several shapes.
 *
 * The positions of a tile lie evenly over the tensor, so that neighbouring work items read
 * neighbouring pixels, and no width leaves a part of a tile unused. */
#include "images/image.cl"
#include "kernels/activation.cl"

#define MAX_QUADS 16
#define MAX_POSITIONS 4

/* With HALF_PRODUCTS, the four products of a pixel and a weight are made and added in halves. The
 * weights are scaled so that this cannot overflow, and the sums of those stay float32. */
#if HALF_PRODUCTS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 factors;
#define read_factors read_imageh
#define to_factors convert_half4_rte

INLINE float4 add_products(float4 sums, half4 pixel, const half4 *weights)
{
    return sums + convert_float4(pixel.s0 * weights[0] + pixel.s1 * weights[1] +
                                 pixel.s2 * weights[2] + pixel.s3 * weights[3]);
}
#else
typedef float4 factors;
#define read_factors read_imagef
#define to_factors convert_float4

INLINE float4 add_products(float4 sums, float4 pixel, const float4 *weights)
{
    return sums + pixel.s0 * weights[0] + pixel.s1 * weights[1] + pixel.s2 * weights[2] +
           pixel.s3 * weights[3];
}
#endif

/* A kernel's shape is a constant. It stays out of the tile, where compilers lose sight of that. */
typedef int2 tile_shape;
#define BLOCKS s0
#define POSITIONS s1

typedef struct conv_tile {
    work_team team;
    int channel, position;  /* the first */
    float4 sums[MAX_QUADS]; /* block by block */
} conv_tile;

INLINE void start_tile(conv_tile *tile, tile_shape shape, conv_arguments op)
{
    tile->team = join_team(op.team_size);
    tile->channel = tile->team.task;
    tile->position = take_digit(&tile->channel, op.tiles);
    tile->channel *= 4 * shape.BLOCKS;
    UNROLLED
    for (int q = 0; q < shape.BLOCKS * shape.POSITIONS; q++)
        tile->sums[q] = 0;
}

/* Position i of a tile in the result. Past the last, N is too large. */
INLINE int4 position_of(const conv_tile *tile, int i, conv_arguments op)
{
    int4 at = tile->channel;
    int rest = tile->position + i * op.tiles.number;

    at.W = take_digit(&rest, op.width);
    at.H = take_digit(&rest, op.height);
    at.N = rest;
    return at;
}

/* Where a tap lies in an axis of `length`, or -1. */
INLINE int tap_source(window_axis window, int position, int tap, int length)
{
    int source = position * window.stride + (tap * window.dilation - window.pad);
    const bool is_on_grid =
        window.divisor.number == 1 || (source >= 0 && !take_digit(&source, window.divisor));
    return is_on_grid & ((uint)source < length) ? source : -1;
}

/* The pixel of x's first block under a tap. */
INLINE int2 tap_pixel(conv_arguments op, int4 at, int down, int across)
{
    const int h = tap_source(op.rows, at.H, down, op.x_size.H);
    const int w = tap_source(op.columns, at.W, across, op.x_size.W);
    return (int2)(w, ((h | w) < 0) | (at.N >= op.size.N) ? NO_ROW : at.N * op.x_size.H + h);
}

INLINE int2 in_block(int2 pixel, int block, conv_arguments op)
{
    return (int2)(pixel.x + block * op.x_size.W, pixel.y);
}

/* Where a block's weights start, in quads. Blocks past the last repeat it. */
INLINE int block_start(const conv_tile *tile, int block, conv_arguments op)
{
    return min(tile->channel / 4 + block, (op.size.C - 1) / 4) * op.length;
}

/* Four input channels, whose weights are `offset` quads into each block's. */
INLINE void add_pixels(conv_tile *tile, tile_shape shape, const factors *pixels, tensor filter,
                       int offset, conv_arguments op)
{
    UNROLLED
    for (int block = 0; block < shape.BLOCKS; block++) {
        const global factors *row =
            (const global factors *)filter.data + block_start(tile, block, op) + offset;
        const factors weights[] = {row[0], row[1], row[2], row[3]};
        UNROLLED
        for (int i = 0; i < shape.POSITIONS; i++)
            tile->sums[block * shape.POSITIONS + i] =
                add_products(tile->sums[block * shape.POSITIONS + i], pixels[i], weights);
    }
}

/* ---- Finishing ---- */

static void finish_pixel(OUTPUT result, INPUT residual, tensor bias, tensor filter,
                         conv_arguments op, int4 at, float4 sum)
{
    if (at.N >= op.size.N || at.C >= op.size.C)
        return;
    if (HALF_PRODUCTS && op.scales_start)
        sum *= read_quad(make_tensor(filter.data, TYPE_FLOAT32), op.scales_start + at.C);
    sum *= op.epilogue.scale;
    if (op.epilogue.has_bias)
        sum += read_lanes(bias, at.C, op.size.C - at.C, op.size.C % 4 == 0);
    if (op.epilogue.has_residual)
        sum += load(residual, op.size, at);
    store(result, op.size, at, activate(op.epilogue.activation, sum));
}

/* A team joins its parts in local memory, JOINED_QUADS at a time, and its members share the
 * finishing. */
INLINE void finish_tile(const conv_tile *tile, tile_shape shape, local float4 parts[][GROUP_SIZE],
                        OUTPUT result, INPUT residual, tensor bias, tensor filter,
                        conv_arguments op)
{
    const work_team team = tile->team;
    const int quads = shape.BLOCKS * shape.POSITIONS, joined = min(quads, JOINED_QUADS);

    ROLLED
    for (int first = 0; first < quads; first += joined) {
        if (first > 0)
            barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED
        for (int q = 0; q < quads; q++)
            if (q - q % joined == first)
                parts[q % joined][get_local_id(0)] = tile->sums[q];
        barrier(CLK_LOCAL_MEM_FENCE);

        ROLLED
        for (int q = first + team.member; q < first + joined; q += team.size) {
            int4 at = position_of(tile, q % shape.POSITIONS, op);
            float4 sum = 0;

            at.C += 4 * (q / shape.POSITIONS);
#pragma unroll 4
            for (int id = team.leader; id < GROUP_SIZE; id += team.spacing)
                sum += parts[q - first][id];
            finish_pixel(result, residual, bias, filter, op, at, sum);
        }
    }
}

/* ---- Summing ---- */

/* One tap, over this member's share of the input channels. */
INLINE void add_dense(conv_tile *tile, tile_shape shape, INPUT x, const int2 *pixels, tensor filter,
                      int tap, conv_arguments op)
{
    const int first_block = quotient(tile->channel, op.outputs_per_group) * op.depth / 4;

    ROLLED
    for (int block = tile->team.member & (op.crew_size - 1); block < op.depth / 4;
         block += op.crew_size) {
        factors inputs[MAX_POSITIONS];
        UNROLLED
        for (int i = 0; i < shape.POSITIONS; i++)
            inputs[i] = read_factors(x, sampler, in_block(pixels[i], first_block + block, op));
        add_pixels(tile, shape, inputs, filter, tap * op.depth + 4 * block, op);
    }
}

INLINE void add_depthwise(conv_tile *tile, tile_shape shape, INPUT x, const int2 *pixels,
                          tensor filter, int tap, conv_arguments op)
{
    const float4 weights = ((const global float4 *)filter.data)[block_start(tile, 0, op) + tap];

    UNROLLED
    for (int i = 0; i < shape.POSITIONS; i++)
        tile->sums[i] +=
            weights * read_imagef(x, sampler, in_block(pixels[i], tile->channel / 4, op));
}

/* One tap, lane by lane. Zero weights would let lanes of different groups share their reads, but
 * would also carry one group's NaN into another. */
INLINE void add_grouped(conv_tile *tile, tile_shape shape, INPUT x, const int2 *pixels,
                        tensor filter, int tap, conv_arguments op)
{
    const global float4 *weights =
        (const global float4 *)filter.data + block_start(tile, 0, op) + tap * op.depth;

    ROLLED
    for (int lane = 0; lane < min(4, op.size.C - tile->channel); lane++) {
        const int first_input = quotient(tile->channel + lane, op.outputs_per_group) * op.depth;
        ROLLED
        for (int input = 0; input < op.depth; input++) {
            const int source = first_input + input;
            UNROLLED
            for (int i = 0; i < shape.POSITIONS; i++) {
                const float number =
                    lane_of(read_imagef(x, sampler, in_block(pixels[i], source >> 2, op)), source);
                tile->sums[i] = select(tile->sums[i], tile->sums[i] + number * weights[input],
                                       ZERO_TO_THREE == lane);
            }
        }
    }
}

INLINE void convolve(conv_tile *tile, tile_shape shape, int method, INPUT x, tensor filter,
                     conv_arguments op)
{
    int4 positions[MAX_POSITIONS];

    UNROLLED
    for (int i = 0; i < shape.POSITIONS; i++)
        positions[i] = position_of(tile, i, op);
    ROLLED
    for (int down = tile->team.member / op.crew_size; down < op.rows.taps; down += op.crew_count) {
        ROLLED
        for (int across = 0; across < op.columns.taps; across++) {
            const int tap = down * op.columns.taps + across;
            int2 pixels[MAX_POSITIONS];
            bool reads_x = false;

            UNROLLED
            for (int i = 0; i < shape.POSITIONS; i++) {
                pixels[i] = tap_pixel(op, positions[i], down, across);
                reads_x |= pixels[i].y != NO_ROW;
            }
            if (!reads_x)
                continue;
            if (method == CONV_DENSE)
                add_dense(tile, shape, x, pixels, filter, tap, op);
            else if (method == CONV_DEPTHWISE)
                add_depthwise(tile, shape, x, pixels, filter, tap, op);
            else
                add_grouped(tile, shape, x, pixels, filter, tap, op);
        }
    }
}

#define JOINED(quads) ((quads) < JOINED_QUADS ? (quads) : JOINED_QUADS)

#define CONV_KERNEL(name, method, blocks, positions)                                               \
    KERNEL name(INPUT x, BUFFER(bias), INPUT residual, OUTPUT result, BUFFER(filter),              \
                conv_arguments op)                                                                 \
    {                                                                                              \
        local float4 parts[JOINED(blocks * positions)][GROUP_SIZE] ALIGNED_TO_LINES;               \
        const tile_shape shape = (int2)(blocks, positions);                                        \
        conv_tile tile;                                                                            \
        start_tile(&tile, shape, op);                                                              \
        if (tile.channel < op.size.C)                                                              \
            convolve(&tile, shape, method, x, TENSOR(filter), op);                                 \
        finish_tile(&tile, shape, parts, result, residual, TENSOR_OF(bias, TYPE_FLOAT32),          \
                    TENSOR(filter), op);                                                           \
    }

CONV_KERNEL(conv_c4w4, op.method, 1, 4)
CONV_KERNEL(conv_c8w4, CONV_DENSE, 2, 4)
CONV_KERNEL(conv_c16w4, CONV_DENSE, 4, 4)

/* ---- A depthwise conv and the pointwise one after it ---- */

/* The window is that of the depthwise conv, and has at most SEPARABLE_TAPS a side. */
INLINE float4 depthwise_pixel(INPUT x, tensor filter, tensor bias, int4 at, int block,
                              separable_arguments op)
{
    const conv_arguments conv = op.pointwise;
    const int taps = conv.rows.taps;
    const global float4 *weights = (const global float4 *)filter.data + block * taps * taps;
    float4 sum = 0;

    ROLLED
    for (int down = 0; down < taps; down++) {
        UNROLLED
        for (int across = 0; across < SEPARABLE_TAPS; across++)
            if (across < 3 || across < taps)
                sum += weights[down * taps + across] *
                       read_imagef(x, sampler,
                                   in_block(tap_pixel(conv, at, down, across), block, conv));
    }
    sum *= op.depthwise.scale;
    if (op.depthwise.has_bias)
        sum += read_quad(bias, 4 * block);
    return activate(op.depthwise.activation, sum);
}

/* The tile is c32w1, since each further tile of a position computes its pixels again. */
KERNEL separable(INPUT x, BUFFER(bias), INPUT residual, BUFFER(depthwise_bias), OUTPUT result,
                 BUFFER(filter), BUFFER(depthwise_filter), separable_arguments op)
{
    local float4 parts[JOINED_QUADS][GROUP_SIZE] ALIGNED_TO_LINES;
    const tile_shape shape = (int2)(SEPARABLE_BLOCKS, 1);
    const conv_arguments conv = op.pointwise;
    conv_tile tile;
    start_tile(&tile, shape, conv);

    const int4 at = position_of(&tile, 0, conv);
    const int blocks = tile.channel < conv.size.C ? conv.depth / 4 : 0;
    ROLLED
    for (int block = tile.team.member; block < blocks; block += tile.team.size) {
        const factors pixel = to_factors(depthwise_pixel(
            x, TENSOR(depthwise_filter), TENSOR_OF(depthwise_bias, TYPE_FLOAT32), at, block, op));
        add_pixels(&tile, shape, &pixel, TENSOR(filter), 4 * block, conv);
    }
    finish_tile(&tile, shape, parts, result, residual, TENSOR_OF(bias, TYPE_FLOAT32),
                TENSOR(filter), conv);
}

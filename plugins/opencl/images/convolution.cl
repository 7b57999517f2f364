/* Convolution. A work item computes a tile of some blocks of four output channels, at some
 * positions: c8w4 is eight channels at four. It uses each weight once for each position, and each
 * pixel once for each block. GPUs differ in which of the two is dearer and in the registers that
 * they have, so there is a choice.
 *
 * The positions of a tile lie evenly over the tensor, so that neighbouring work items read
 * neighbouring pixels, and no width leaves a part of a tile unused. */
#include "images/image.cl"
#include "kernels/activation.cl"
#include "kernels/prefetch.cl"

#define MAX_QUADS 8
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

/* Where the window of a position starts: its first row in the image, and h and w in x. */
typedef struct corner {
    int row, h, w;
} corner;

INLINE void find_corners(const conv_tile *tile, tile_shape shape, conv_arguments op,
                         corner *corners)
{
    UNROLLED
    for (int i = 0; i < shape.POSITIONS; i++) {
        const int4 at = position_of(tile, i, op);
        corners[i].row = min(at.N, op.size.N - 1) * op.x_size.H;
        corners[i].h = at.H * op.rows.stride - op.rows.pad;
        corners[i].w = at.W * op.columns.stride - op.columns.pad;
    }
}

/* The pixels of x's first block under a tap. Gives whether any lies in x. */
INLINE bool find_pixels(tile_shape shape, conv_arguments op, const corner *corners, int down,
                        int across, int2 *pixels)
{
    bool reads_x = false;

    UNROLLED
    for (int i = 0; i < shape.POSITIONS; i++)
        pixels[i] = (int2)(corners[i].w + across * op.columns.dilation,
                           corners[i].h + down * op.rows.dilation);
    if (op.rows.divisor.number > 1 || op.columns.divisor.number > 1) {
        UNROLLED
        for (int i = 0; i < shape.POSITIONS; i++)
            pixels[i] = (int2)(whole_quotient(pixels[i].x, op.columns.divisor),
                               whole_quotient(pixels[i].y, op.rows.divisor));
    }
    UNROLLED
    for (int i = 0; i < shape.POSITIONS; i++) {
        const bool is_in_x = ((uint)pixels[i].x < op.x_size.W) & ((uint)pixels[i].y < op.x_size.H);
        pixels[i].y = is_in_x ? corners[i].row + pixels[i].y : NO_ROW;
        reads_x |= is_in_x;
    }
    return reads_x;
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
        if (shape.BLOCKS > 4 && block % 2 == 0 && tile->channel + 4 * block >= op.size.C)
            break;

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

/* What is added to a pixel of the result. */
INLINE float4 addend_at(INPUT residual, tensor bias, conv_arguments op, int4 at)
{
    return (op.epilogue.has_bias ? read_lanes(bias, at.C, op.size.C - at.C, op.size.C % 4 == 0)
                                 : 0) +
           (op.epilogue.has_residual ? load(residual, op.size, at) : 0);
}

INLINE float4 scale_at(tensor filter, conv_arguments op, int4 at)
{
    const tensor scales = make_tensor(filter.data, TYPE_FLOAT32);
    return op.epilogue.scale *
           (HALF_PRODUCTS && op.scales_start ? read_quad(scales, op.scales_start + at.C) : 1);
}

/* A team joins its parts in local memory, and its members share the finishing. */
INLINE void finish_tile(const conv_tile *tile, tile_shape shape, local float4 parts[][GROUP_SIZE],
                        OUTPUT result, INPUT residual, tensor bias, tensor filter,
                        conv_arguments op)
{
    const work_team team = tile->team;

    UNROLLED
    for (int q = 0; q < shape.BLOCKS * shape.POSITIONS; q++)
        parts[q][get_local_id(0)] = tile->sums[q];
    barrier(CLK_LOCAL_MEM_FENCE);

    ROLLED
    for (int q = team.member; q < shape.BLOCKS * shape.POSITIONS; q += team.size) {
        int4 at = position_of(tile, q % shape.POSITIONS, op);
        at.C += 4 * (q / shape.POSITIONS);
        if (at.N >= op.size.N || at.C >= op.size.C)
            continue;

        const float4 addend = addend_at(residual, bias, op, at);
        float4 sum = 0;
#pragma unroll 4
        for (int id = team.leader; id < GROUP_SIZE; id += team.spacing)
            sum += parts[q][id];
        store_rounded(result, op.size, at, op.writes_halves,
                      activate(op.epilogue.activation, scale_at(filter, op, at) * sum + addend));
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

/* One row of taps, three at a time so that their reads overlap. */
INLINE void add_depthwise(float4 *sums, tile_shape shape, INPUT x, const corner *corners,
                          tensor filter, int block, int down, conv_arguments op)
{
    const int taps = op.columns.taps;
    const global float4 *row =
        (const global float4 *)filter.data + (block * op.rows.taps + down) * taps;

    ROLLED
    for (int first = 0; first < taps; first += 3) {
        UNROLLED
        for (int turn = 0; turn < 3; turn++) {
            const int across = min(first + turn, taps - 1);
            const float4 weights = row[across];
            int2 pixels[MAX_POSITIONS];

            find_pixels(shape, op, corners, down, across, pixels);
            UNROLLED
            for (int i = 0; i < shape.POSITIONS; i++) {
                const float4 sum =
                    sums[i] + weights * read_imagef(x, sampler, in_block(pixels[i], block, op));
                sums[i] = first + turn < taps ? sum : sums[i];
            }
        }
    }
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
    corner corners[MAX_POSITIONS];

    find_corners(tile, shape, op, corners);
    ROLLED
    for (int down = tile->team.member / op.crew_size; down < op.rows.taps; down += op.crew_count) {
        if (method == CONV_DEPTHWISE) {
            add_depthwise(tile->sums, shape, x, corners, filter, tile->channel / 4, down, op);
            continue;
        }
        ROLLED
        for (int across = 0; across < op.columns.taps; across++) {
            const int tap = down * op.columns.taps + across;
            int2 pixels[MAX_POSITIONS];

            if (!find_pixels(shape, op, corners, down, across, pixels))
                continue;
            if (method == CONV_GROUPED)
                add_grouped(tile, shape, x, pixels, filter, tap, op);
            else
                add_dense(tile, shape, x, pixels, filter, tap, op);
        }
    }
}

#define CONV_KERNEL(name, method, blocks, positions)                                               \
    KERNEL name(INPUT x, BUFFER(bias), INPUT residual, OUTPUT result, BUFFER(filter),              \
                conv_arguments op)                                                                 \
    {                                                                                              \
        local float4 parts[(blocks) * (positions)][GROUP_SIZE] ALIGNED_TO_LINES;                   \
        const tile_shape shape = (int2)(blocks, positions);                                        \
        conv_tile tile;                                                                            \
        prefetch_filter(TENSOR(filter), op.filter_lines);                                          \
        start_tile(&tile, shape, op);                                                              \
        if (tile.channel < op.size.C)                                                              \
            convolve(&tile, shape, method, x, TENSOR(filter), op);                                 \
        finish_tile(&tile, shape, parts, result, residual, TENSOR_OF(bias, TYPE_FLOAT32),          \
                    TENSOR(filter), op);                                                           \
    }

CONV_KERNEL(conv_c4w4, op.method == CONV_DENSE ? CONV_DENSE : CONV_GROUPED, 1, 4)
CONV_KERNEL(conv_c8w4, CONV_DENSE, 2, 4)
CONV_KERNEL(conv_depthwise, CONV_DEPTHWISE, 1, 2)

/* ---- A depthwise conv and the pointwise one after it ---- */

INLINE float4 add_row(float4 sum, INPUT x, tensor filter, corner start, int block, int down,
                      int taps, conv_arguments op)
{
    const global float4 *row = (const global float4 *)filter.data + (block * taps + down) * taps;
    const int h = start.h + down, y = (uint)h < op.x_size.H ? start.row + h : NO_ROW;

    UNROLLED
    for (int across = 0; across < taps; across++) {
        const int w = start.w + across;
        sum += row[across] *
               read_pixel(x, block * op.x_size.W + w, (uint)w < op.x_size.W ? y : NO_ROW);
    }
    return sum;
}

/* The window is that of the depthwise conv, with 3 taps a side or SEPARABLE_TAPS. */
INLINE float4 depthwise_pixel(INPUT x, tensor filter, tensor bias, corner start, int block,
                              separable_arguments op)
{
    const conv_arguments conv = op.pointwise;
    float4 sum = 0;

    if (conv.rows.taps == 3) {
        UNROLLED
        for (int down = 0; down < 3; down++)
            sum = add_row(sum, x, filter, start, block, down, 3, conv);
    } else {
        ROLLED
        for (int down = 0; down < SEPARABLE_TAPS; down++)
            sum = add_row(sum, x, filter, start, block, down, SEPARABLE_TAPS, conv);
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
    local float4 parts[SEPARABLE_BLOCKS][GROUP_SIZE] ALIGNED_TO_LINES;
    const tile_shape shape = (int2)(SEPARABLE_BLOCKS, 1);
    const conv_arguments conv = op.pointwise;
    conv_tile tile;
    prefetch_filter(TENSOR(filter), conv.filter_lines);
    start_tile(&tile, shape, conv);

    corner start;
    find_corners(&tile, shape, conv, &start);

    const int blocks = tile.channel < conv.size.C ? conv.depth / 4 : 0;
    ROLLED
    for (int block = tile.team.member; block < blocks; block += tile.team.size) {
        const factors pixel =
            to_factors(depthwise_pixel(x, TENSOR(depthwise_filter),
                                       TENSOR_OF(depthwise_bias, TYPE_FLOAT32), start, block, op));
        add_pixels(&tile, shape, &pixel, TENSOR(filter), 4 * block, conv);
    }
    finish_tile(&tile, shape, parts, result, residual, TENSOR_OF(bias, TYPE_FLOAT32),
                TENSOR(filter), conv);
}

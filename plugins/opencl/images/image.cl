/* Tensors in images; image.h gives the arrangement.
 *
 * An image may be larger than its tensor, and holds anything there. Lanes past the last channel are
 * always zero, because every kernel writes through `store`. */
#include "images/arguments.h"
#include "kernels/tensor.cl"

#define INPUT read_only image2d_t
#define OUTPUT write_only image2d_t

/* A row that reads as zeros. The top edge, unlike the bottom, is the same for image and tensor. */
#define NO_ROW (-1)
constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

static int pixel_count(int4 size)
{
    return size.N * divide_up(size.C, 4) * size.H * size.W;
}

/* The position of the first lane of pixel number `index`. Past the last pixel, N is too large. */
static int4 locate(int4 size, uint index)
{
    const uint blocks = divide_up(size.C, 4);
    const uint row = index / size.W;
    const uint plane = row / size.H;
    return (int4)(plane / blocks, plane % blocks * 4, row % size.H, index % size.W);
}

static int4 row_major_position(int4 size, uint index)
{
    const uint row = index / size.W;
    const uint plane = row / size.H;
    return (int4)(plane / size.C, plane % size.C, row % size.H, index % size.W);
}

/* A step of 1 along an axis. */
static int4 unit_along(int axis)
{
    return ones_where(ZERO_TO_THREE == axis);
}

static float4 read_pixel(INPUT image, int x, int y)
{
    return read_imagef(image, sampler, (int2)(x, y));
}

static int2 pixel_at(int4 size, int4 at)
{
    return (int2)((at.C >> 2) * size.W + at.W, at.N * size.H + at.H);
}

/* The pixel that holds the element `at`. */
static float4 load(INPUT image, int4 size, int4 at)
{
    return read_imagef(image, sampler, pixel_at(size, at));
}

static float load_element(INPUT image, int4 size, int4 at)
{
    return lane_of(load(image, size, at), at.C);
}

/* `pixel`, with `padding` in the lanes past the last channel. */
static float4 pad_lanes(float4 pixel, int4 size, int4 at, float padding)
{
    return select((float4)padding, pixel, at.C + ZERO_TO_THREE < size.C);
}

/* write_imagef may round toward zero, as NVIDIA's does. That shrinks every layer a little, which
 * adds up, and makes 65504 of an overflow. */
static void store_rounded(OUTPUT image, int4 size, int4 at, bool has_halves, float4 pixel)
{
    if (has_halves)
        pixel = from_halves(to_halves(pixel));
    write_imagef(image, pixel_at(size, at), pad_lanes(pixel, size, at, 0));
}

static void store(OUTPUT image, int4 size, int4 at, float4 pixel)
{
    store_rounded(image, size, at, get_image_channel_data_type(image) == CLK_HALF_FLOAT, pixel);
}

/* The elements of an operand for the result's pixel `at`, at index `summed` of a product's sum. */
static float4 load_matched(INPUT image, matched_operand operand, int4 at, int summed)
{
    const int4 size = operand.size;
    const int4 first = shuffle((int8)(at, summed, 0, 0, 0), as_uint4(operand.follows));
    if (operand.follows.C == AXIS_C)
        return load(image, size, first);

    const int4 step = ones_where(operand.follows == AXIS_C);
    float4 lanes = load_element(image, size, first);
    if (sum_of(step)) {
        lanes.s1 = load_element(image, size, min(first + step, size - 1));
        lanes.s2 = load_element(image, size, min(first + 2 * step, size - 1));
        lanes.s3 = load_element(image, size, min(first + 3 * step, size - 1));
    }
    return lanes;
}

/* Where there are too few tasks to fill the device, a team of work items shares each one: member m
 * takes steps m, m + size, and so on, and leaves its part in local memory. Neighbouring work items
 * are the same member of different teams, so that they read neighbouring pixels. */
typedef struct work_team {
    int task;
    int member, size;    /* the size is a power of two */
    int leader, spacing; /* member m has the local id leader + m * spacing */
} work_team;

static work_team join_team(int size)
{
    const int spacing = GROUP_SIZE / size;
    const int leader = get_local_id(0) % spacing;
    const int member = get_local_id(0) / spacing;
    const work_team team = {group_number() * spacing + leader, member, size, leader, spacing};
    return team;
}

/* How many of a task's steps are this member's. Loops that count them can be unrolled. */
static int share_of(work_team team, int steps)
{
    return divide_up(steps - team.member, team.size);
}

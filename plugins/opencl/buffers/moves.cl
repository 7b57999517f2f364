/* Kernels that move elements of any type as bits. Where two types differ, they are float32 and
 * float16, and a unit has at most four lanes. */
#include "buffers/moves.h"
#include "buffers/units.cl"

INLINE uint4 change_type(uint4 bits, int from, int to)
{
    return from == to ? bits : from_floats(to_floats(bits, from), to);
}

/* Neighbouring work items write neighbouring units, and each has four loads in flight. */
KERNEL move(BUFFER(x), BUFFER(result), move_arguments op)
{
    const tensor x = TENSOR(x), result = TENSOR(result);
    const int first = group_number() * GROUP_SIZE * UNITS_PER_ITEM + get_local_id(0);
    int rests[UNITS_PER_ITEM], sources[UNITS_PER_ITEM];
    bool is_in_x[UNITS_PER_ITEM];

    UNROLLED
    for (int i = 0; i < UNITS_PER_ITEM; i++) {
        rests[i] = (first + i * GROUP_SIZE) * op.lanes;
        sources[i] = op.start;
        is_in_x[i] = rests[i] < op.count;
    }
    ROLLED
    for (int a = 0; a < op.rank; a++) {
        const move_axis axis = op.axes[a];
        UNROLLED
        for (int i = 0; i < UNITS_PER_ITEM; i++) {
            const int position = take_digit(&rests[i], axis.count) - axis.begin;
            sources[i] += position * axis.stride;
            is_in_x[i] &= (uint)position < axis.length;
        }
    }

    uint4 units[UNITS_PER_ITEM] = {0};
    UNROLLED
    for (int i = 0; i < UNITS_PER_ITEM; i++)
        if (is_in_x[i])
            units[i] = read_unit(x, sources[i], op.lanes);

    const uint4 given = (uint4)(op.padding[0], op.padding[1], op.padding[2], op.padding[3]);
    const uint4 padding = result.type == TYPE_FLOAT16 ? to_halves(as_float4(given)).s0101 : given;
    UNROLLED
    for (int i = 0; i < UNITS_PER_ITEM; i++) {
        const int index = (first + i * GROUP_SIZE) * op.lanes;
        if (index < op.count)
            write_unit(result, index, op.lanes,
                       is_in_x[i] ? change_type(units[i], x.type, result.type) : padding);
    }
}

#define TILE_ROWS_AT_ONCE (GROUP_SIZE / TILE_SIDE)

/* A transposition of elements of 2 or 4 bytes. A work group turns a tile of 32 by 32 in local
 * memory, so that it both reads and writes whole rows. The spare column spreads a column over all
 * banks. */
KERNEL turn(BUFFER(x), BUFFER(result), turn_arguments op)
{
    local uint tile[TILE_SIDE][TILE_SIDE + 1];
    const tensor x = TENSOR(x), result = TENSOR(result);
    const bool is_short = element_bytes(x.type) == 2;
    const int column = get_local_id(0) % TILE_SIDE, first_row = get_local_id(0) / TILE_SIDE;

    int rest = group_number();
    const bool exists = rest < op.tiles;
    const int left = take_digit(&rest, op.tiles_across) * TILE_SIDE;
    const int top = take_digit(&rest, op.tiles_down) * TILE_SIDE;
    const int width = exists ? op.across.count.number - left : 0;
    const int height = op.down.count.number - top;

    int from = op.start + left * op.across.x_stride + top, to = top * op.down.result_stride + left;
    ROLLED
    for (int a = 0; a < op.rank; a++) {
        const int position = take_digit(&rest, op.others[a].count);
        from += position * op.others[a].x_stride;
        to += position * op.others[a].result_stride;
    }

    /* Past the edge, the last element is read again, so that no load has a condition. */
    UNROLLED
    for (int i = 0; i < TILE_SIDE; i += TILE_ROWS_AT_ONCE) {
        const int index = from + min(first_row + i, max(width - 1, 0)) * op.across.x_stride +
                          min(column, height - 1);
        tile[first_row + i][column] =
            is_short ? ((global ushort *)x.data)[index] : ((global uint *)x.data)[index];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    ROLLED
    for (int row = first_row; row < min(height, TILE_SIDE) && column < width;
         row += TILE_ROWS_AT_ONCE)
        write_unit(result, to + row * op.down.result_stride + column, 1,
                   change_type(tile[column][row], x.type, result.type));
}

KERNEL join(BUFFER(a), BUFFER(b), BUFFER(c), BUFFER(d), BUFFER(e), BUFFER(f), BUFFER(g), BUFFER(h),
            BUFFER(result), join_arguments op)
{
    const tensor parts[] = {TENSOR(a), TENSOR(b), TENSOR(c), TENSOR(d),
                            TENSOR(e), TENSOR(f), TENSOR(g), TENSOR(h)};
    const tensor result = TENSOR(result);
    int row = item_number() * op.lanes;
    if (row >= op.count)
        return;

    const int column = take_digit(&row, op.width);
    tensor part = parts[0];
    int begin = 0, end = op.ends[0];
    UNROLLED
    for (int i = 1; i < JOINED_PARTS; i++)
        if (column >= op.ends[i - 1]) {
            part = parts[i];
            begin = op.ends[i - 1];
            end = op.ends[i];
        }

    const uint4 unit = read_unit(part, row * (end - begin) + column - begin, op.lanes);
    write_unit(result, row * op.row_length + op.start + column, op.lanes,
               change_type(unit, part.type, result.type));
}

/* resize and grid_sample. A work item has a quad of channels at one position. */
#include "buffers/pictures.cl"

/* With a fraction of 0 the other number has no part, even if it is not finite. */
INLINE float4 between(float4 first, float4 second, float fraction)
{
    return fraction == 0 ? first : (1 - fraction) * first + fraction * second;
}

KERNEL resize(BUFFER(x), BUFFER(result), resize_launch op)
{
    const tensor x = TENSOR(x), result = TENSOR(result);
    const int4 size = op.resize.x_size;
    const int task = item_number(), lanes = op.tasks.lanes;
    if (task >= op.tasks.count)
        return;

    const int4 at = locate(op.tasks, task);
    const float h = resize_source(op.resize, op.resize.row_step, at.H, size.H);
    const float w = resize_source(op.resize, op.resize.column_step, at.W, size.W);
    const int corner = index_of(size, (int4)(at.N, at.C, (int)h, (int)w));
    const uint4 nearest = read_unit(x, corner, lanes);
    if (!op.resize.is_linear) {
        write_floats(result, task * lanes, lanes, to_floats(nearest, x.type));
        return;
    }

    const float down = h - (int)h, across = w - (int)w;
    const int right = across != 0 ? size.C : 0, below = down != 0 ? size.W * size.C : 0;
    const uint4 others[] = {read_unit(x, corner + right, lanes),
                            read_unit(x, corner + below, lanes),
                            read_unit(x, corner + below + right, lanes)};
    const float4 upper = between(to_floats(nearest, x.type), to_floats(others[0], x.type), across);
    const float4 lower =
        between(to_floats(others[1], x.type), to_floats(others[2], x.type), across);
    write_floats(result, task * lanes, lanes, between(upper, lower, down));
}

/* The grid is row-major. */
KERNEL grid_sample(BUFFER(x), BUFFER(grid), BUFFER(result), sample_launch op)
{
    const tensor x = TENSOR(x), grid = TENSOR(grid);
    const sample_arguments sample = op.sample;
    const int task = item_number(), lanes = op.tasks.lanes;
    if (task >= op.tasks.count)
        return;

    const int4 at = locate(op.tasks, task);
    const int point =
        (quotient(at.N, op.pictures_per_grid) * sample.size.H + at.H) * sample.size.W + at.W;
    const float4 coordinates = to_floats(read_unit(grid, 2 * point, 2), grid.type);
    sample_taps rows, columns;
    find_taps(sample, coordinates.s0, sample.x_size.W, &columns);
    find_taps(sample, coordinates.s1, sample.x_size.H, &rows);

    float4 sum = 0;
    ROLLED
    for (int i = 0; i < sample.taps; i++)
        ROLLED
    for (int j = 0; j < sample.taps; j++) {
        const int4 tap = (int4)(at.N, at.C, rows.positions[i], columns.positions[j]);
        if (rows.weights[i] != 0 && columns.weights[j] != 0)
            sum += rows.weights[i] * columns.weights[j] *
                   to_floats(read_unit(x, index_of(sample.x_size, tap), lanes), x.type);
    }
    write_floats(TENSOR(result), task * lanes, lanes, sum);
}

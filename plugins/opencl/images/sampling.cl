/* grid_sample. */
#include "images/image.cl"
#include "kernels/taps.cl"

KERNEL grid_sample(INPUT x, INPUT grid, OUTPUT result, sample_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N >= op.size.N)
        return;

    /* The grid's axes are N, the result's H and W, and the two coordinates. */
    const int4 grid_size = (int4)(op.size.N, op.size.H, op.size.W, 2);
    sample_taps rows, columns;
    find_taps(op, load_element(grid, grid_size, (int4)(at.N, at.H, at.W, 0)), op.x_size.W,
              &columns);
    find_taps(op, load_element(grid, grid_size, (int4)(at.N, at.H, at.W, 1)), op.x_size.H, &rows);

    float4 pixel = 0;
    for (int i = 0; i < op.taps; i++)
        for (int j = 0; j < op.taps; j++) {
            const int4 tap = (int4)(at.N, at.C, rows.positions[i], columns.positions[j]);
            if (rows.weights[i] != 0 && columns.weights[j] != 0)
                pixel += rows.weights[i] * columns.weights[j] * load(x, op.x_size, tap);
        }
    store(result, op.size, at, pixel);
}

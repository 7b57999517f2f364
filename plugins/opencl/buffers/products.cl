/* Convolution and matrix products, as implicit GEMM. A work group computes one tile of the result.
 *
 * It fetches some stages ahead of the one that it sums. Where the result is too small to fill the
 * device, the tile is small and deep, and several workers split each stage between them. Their sums
 * meet in local memory, in a fixed order, so one launch is enough and every run has the same bits.
 * From there the result is written in whole rows, a slab of them at a time. */
#include "buffers/fetching.cl"
#include "kernels/prefetch.cl"

#if USES_PTX && HAS_HALVES
#include "buffers/tensor_sums.cl"
#else
#include "buffers/plain_sums.cl"
#endif

/* A work item finishes the same quad of every FINISH_STEP-th row of a slab. */
#define FINISH_STEP (ITEMS / (COLUMNS / 4))
#define FINISHES ((SLAB_ROWS + FINISH_STEP - 1) / FINISH_STEP)

typedef struct finisher {
    uint row, column;  /* in the tile */
    int rows, columns; /* that the result has from there on */
    uint index;
    float4 scale, bias;
} finisher;

INLINE finisher make_finisher(product_arguments op, int first_row, int first_column, int product,
                              tensor bias, tensor filter, int filter_row)
{
    finisher f = {(uint)get_local_id(0) / (COLUMNS / 4), (uint)get_local_id(0) % (COLUMNS / 4) * 4};
    const int row = first_row + f.row;
    int column = first_column + f.column;

    f.rows = column < op.columns ? op.rows - row : 0;
    column = column < op.columns ? column : 0;
    f.columns = op.columns - column;
    f.index = product * op.result_step + (uint)row * op.result_pitch + column;
    f.scale = HAS_HALVES ? read_lanes(make_tensor(filter.data, TYPE_FLOAT32),
                                      op.filter_rows * op.filter_length / 2 + filter_row + column,
                                      f.columns, IS_ALIGNED)
                         : 1;
    if (op.epilogue.has_bias)
        f.bias = read_lanes(bias, product * op.bias_step + column, f.columns, IS_ALIGNED);
    return f;
}

INLINE bool has_row(finisher f, int slab_number, int turn)
{
    return (SLAB_ROWS % FINISH_STEP == 0 || f.row + turn * FINISH_STEP < SLAB_ROWS) &
           (slab_number * SLAB_ROWS + turn * FINISH_STEP < f.rows);
}

/* 0 for a row that the result does not have, so that reading needs no branch. */
INLINE int index_of(finisher f, product_arguments op, int slab_number, int turn)
{
    return has_row(f, slab_number, turn)
               ? f.index + (slab_number * SLAB_ROWS + turn * FINISH_STEP) * op.result_pitch
               : 0;
}

INLINE float4 join_splits(finisher f, const local float *slabs, int turn)
{
    const local float *first =
        slabs + (f.row + turn * FINISH_STEP) % SLAB_ROWS * SLAB_PITCH + f.column;
    float4 sum = *(const local float4 *)first;

    UNROLLED
    for (int split = 1; split < SPLITS; split++)
        sum += *(const local float4 *)(first + split * SLAB_ROWS * SLAB_PITCH);
    return sum;
}

/* The residuals are asked for first, so that they arrive while the sums are handed in. */
INLINE void finish_slab(finisher f, product_arguments op, int slab_number, const share *s,
                        local float *slabs, tensor residual, tensor result)
{
    float4 addends[FINISHES] = {0};

    if (op.epilogue.has_residual) {
        UNROLLED
        for (int i = 0; i < FINISHES; i++)
            addends[i] =
                read_lanes(residual, index_of(f, op, slab_number, i), f.columns, IS_ALIGNED);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    hand_in(s, slab_number, slabs);
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED
    for (int i = 0; i < FINISHES; i++) {
        const float4 quad =
            activate(op.epilogue.activation,
                     op.epilogue.scale * f.scale * join_splits(f, slabs, i) + f.bias + addends[i]);
        if (has_row(f, slab_number, i))
            write_lanes(result, index_of(f, op, slab_number, i), f.columns, IS_ALIGNED, quad);
    }
}

INLINE void sum_tile(share *s, const fetcher *f, product_arguments op, int steps,
                     local uint4 *stages)
{
    ROLLED
    for (int step = 1 - STAGES, filling = 0; step < steps; step++) {
        const int summing = filling == STAGES - 1 ? 0 : filling + 1;

        WAIT_FOR_COPIES(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step + STAGES - 1 < steps)
            fetch_stage(f, op, step + STAGES - 1, stages + filling * STAGE_CHUNKS);
        end_batch_of_copies();
        if (step >= 0)
            add_stage(s, stages + summing * STAGE_CHUNKS);
        filling = summing;
    }
}

#if READER == READS_DEPTHWISE
#define PARAMETERS BUFFER(depthwise_bias), BUFFER(result), BUFFER(depthwise_filter), BUFFER(filter)
#else
#define PARAMETERS BUFFER(result), BUFFER(filter)
#endif

KERNEL_OF(ITEMS)
multiply(BUFFER(x), BUFFER(bias), BUFFER(residual), PARAMETERS, product_arguments op)
{
    local uint4 room[LOCAL_CHUNKS] ALIGNED_TO_LINES;
    int product = group_number();
    const int first_column = take_digit(&product, op.column_tiles) * COLUMNS;
    int first_row = take_digit(&product, op.row_tiles) * ROWS;

    /* A spare work group gets a tile with no rows. PoCL mistakes barriers that follow a return. */
    const int steps = product < op.count ? divide_up(op.depth, CHUNKS * CHUNK_LENGTH) : 0;
    if (product >= op.count) {
        first_row = op.rows;
        product = 0;
    }

    int high = product;
    const int low = take_digit(&high, op.low_digit);
    const int filter_row = (low * op.filter_steps.s0 + high * op.filter_steps.s1) * op.columns;

    fetcher f;
    f.x = TENSOR_OF(x, X_TYPE);
    f.filter = TENSOR_OF(filter, ELEMENT_TYPE);
#if READER == READS_DEPTHWISE
    f.depthwise_filter = TENSOR_OF(depthwise_filter, TYPE_FLOAT32);
    f.depthwise_bias = TENSOR_OF(depthwise_bias, TYPE_FLOAT32);
#endif
    prefetch_filter(f.filter, op.filter_lines);
    aim(&f, op, first_row, first_column, low * op.x_steps.s0 + high * op.x_steps.s1, filter_row);

    share s = take_share();
    sum_tile(&s, &f, op, steps, room);

    const finisher ending = make_finisher(op, first_row, first_column, product,
                                          TENSOR_OF(bias, TYPE_FLOAT32), f.filter, filter_row);
    ROLLED
    for (int slab = 0; slab < ROWS / SLAB_ROWS; slab++)
        finish_slab(ending, op, slab, &s, (local float *)room, TENSOR_OF(residual, RESIDUAL_TYPE),
                    TENSOR_OF(result, RESULT_TYPE));
}

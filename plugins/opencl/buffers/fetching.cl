/* Filling a stage. A work item fetches the same chunk of every FETCH_STEP-th row. */
#include "buffers/tile.cl"
#include "kernels/activation.cl"

#define FETCH_STEP (ITEMS / CHUNKS)
#define X_FETCHES ((ROWS + FETCH_STEP - 1) / FETCH_STEP)
#define FILTER_FETCHES ((COLUMNS + FETCH_STEP - 1) / FETCH_STEP)

/* A place in x, or the way from one to another. The index is right only if the place is in x. */
typedef struct position {
    int h, w;
    uint index;
} position;

/* So far from any corner that it is outside x. */
#define NOWHERE 0x40000000

typedef struct fetcher {
    uint row, chunk; /* the first of this work item */
    tensor x, filter;
    tensor depthwise_filter, depthwise_bias;
    position corners[X_FETCHES]; /* of each row's window */
    uint filter_start;
    int rows, columns; /* that the result has from `row` on */
} fetcher;

/* In a transposed conv, h and w must be divided before they move the index. */
INLINE position make_position(product_arguments op, int h, int w, uint index)
{
    const position made = {
        h, w, IS_TRANSPOSED ? index : index + (uint)h * op.x_strides.H + (uint)w * op.x_strides.W};
    return made;
}

INLINE void aim(fetcher *f, product_arguments op, int first_row, int first_column, int x_start,
                int filter_row)
{
    f->row = (uint)get_local_id(0) / CHUNKS;
    f->chunk = (uint)get_local_id(0) % CHUNKS;
    f->rows = op.rows - first_row - f->row;
    f->columns = op.columns - first_column - f->row;
    f->filter_start = (filter_row + first_column + f->row) * op.filter_length;
    UNROLLED
    for (int i = 0; i < X_FETCHES; i++) {
        int n = first_row + f->row + i * FETCH_STEP;
        const int w = take_digit(&n, op.width) * op.across.stride - op.across.pad;
        const int h = take_digit(&n, op.height) * op.down.stride - op.down.pad;
        f->corners[i] = make_position(op, h, i * FETCH_STEP < f->rows ? w : -NOWHERE,
                                      x_start + (uint)n * op.x_strides.N);
    }
}

/* The way from a corner to element k of its window. */
INLINE position way_to(product_arguments op, int k)
{
    int tap = k;
    const int channel = take_digit(&tap, op.inputs), across = take_digit(&tap, op.taps);
    return make_position(op, k < op.depth ? tap * op.down.dilation : NOWHERE,
                         across * op.across.dilation, channel * op.x_strides.C);
}

/* Whether the way ends in x. */
INLINE bool find_element(product_arguments op, position corner, position way, uint *index)
{
    int h = corner.h + way.h, w = corner.w + way.w;

    *index = corner.index + way.index;
#if IS_TRANSPOSED
    h = whole_quotient(h, op.down.divisor);
    w = whole_quotient(w, op.across.divisor);
    *index += (uint)h * op.x_strides.H + (uint)w * op.x_strides.W;
#endif
    return ((uint)h < op.x_height) & ((uint)w < op.x_width);
}

INLINE bool is_in_tile(const fetcher *f, int fetch, int rows)
{
    return rows % FETCH_STEP == 0 || f->row + fetch * FETCH_STEP < rows;
}

INLINE local uint4 *destination(const fetcher *f, local uint4 *rows, int fetch)
{
    return rows + place_below(f->row, fetch * FETCH_STEP, f->chunk);
}

INLINE const global uint4 *chunk_at(tensor x, uint index)
{
    return (const global uint4 *)(x.data + (ulong)index * ELEMENT_BYTES);
}

#if READER == READS_POINTS

INLINE void fetch_x(const fetcher *f, product_arguments op, int k, local uint4 *rows)
{
    UNROLLED
    for (int i = 0; i < X_FETCHES; i++)
        if (is_in_tile(f, i, ROWS))
            start_copy(destination(f, rows, i), chunk_at(f->x, f->corners[i].index + k),
                       (k < op.depth) & (i * FETCH_STEP < f->rows));
}

#elif READER == READS_WINDOWS

INLINE void fetch_x(const fetcher *f, product_arguments op, int k, local uint4 *rows)
{
    const position way = way_to(op, k);

    UNROLLED
    for (int i = 0; i < X_FETCHES; i++) {
        uint index;
        const bool is_in_x = find_element(op, f->corners[i], way, &index);
        if (is_in_tile(f, i, ROWS))
            start_copy(destination(f, rows, i), chunk_at(f->x, index), is_in_x);
    }
}

#elif READER == READS_ELEMENTS

INLINE float read_or_zero(const fetcher *f, product_arguments op, int fetch, int k)
{
    uint index;
    const bool is_in_x = find_element(op, f->corners[fetch], way_to(op, k), &index);
    const float number = read_number(f->x, is_in_x ? index : 0);
    return is_in_x ? number : 0;
}

INLINE void fetch_x(const fetcher *f, product_arguments op, int k, local uint4 *rows)
{
    UNROLLED
    for (int i = 0; i < X_FETCHES; i++) {
        float4 quads[CHUNK_QUADS];
        UNROLLED
        for (int part = 0; part < CHUNK_QUADS; part++) {
            const int first = k + 4 * part;
            quads[part] =
                (float4)(read_or_zero(f, op, i, first), read_or_zero(f, op, i, first + 1),
                         read_or_zero(f, op, i, first + 2), read_or_zero(f, op, i, first + 3));
        }
        if (is_in_tile(f, i, ROWS))
            *destination(f, rows, i) = make_chunk(quads);
    }
}

#else

/* The window is that of the depthwise conv, with DEPTHWISE_TAPS a side, and k is its channel.
 * Reads have no branch around them, or each would wait for the one before. */
INLINE void fetch_x(const fetcher *f, product_arguments op, int k, local uint4 *rows)
{
    const int channel = k < op.depth ? k : 0;
    float4 sums[X_FETCHES][CHUNK_QUADS] = {{0}};

    UNROLLED
    for (int tap = 0; tap < DEPTHWISE_TAPS * DEPTHWISE_TAPS; tap++) {
        const position way = make_position(op, tap / DEPTHWISE_TAPS, tap % DEPTHWISE_TAPS, channel);
        UNROLLED
        for (int i = 0; i < X_FETCHES; i++) {
            uint index;
            const bool is_in_x = find_element(op, f->corners[i], way, &index);
            const uint4 chunk = *chunk_at(f->x, is_in_x ? index : 0) & (is_in_x ? ~0u : 0);
            UNROLLED
            for (int part = 0; part < CHUNK_QUADS; part++)
                sums[i][part] +=
                    quad_of(chunk, part) *
                    read_quad(f->depthwise_filter, tap * op.depth + channel + 4 * part);
        }
    }
    UNROLLED
    for (int i = 0; i < X_FETCHES; i++) {
        UNROLLED
        for (int part = 0; part < CHUNK_QUADS; part++) {
            const float4 bias =
                op.depthwise.has_bias ? read_quad(f->depthwise_bias, channel + 4 * part) : 0;
            sums[i][part] =
                activate(op.depthwise.activation, op.depthwise.scale * sums[i][part] + bias);
        }
        if (is_in_tile(f, i, ROWS))
            *destination(f, rows, i) = k < op.depth ? make_chunk(sums[i]) : (uint4)0;
    }
}

#endif

INLINE void fetch_stage(const fetcher *f, product_arguments op, int step, local uint4 *stage)
{
    const int k = (step * CHUNKS + f->chunk) * CHUNK_LENGTH;

    UNROLLED
    for (int i = 0; i < FILTER_FETCHES; i++)
        if (is_in_tile(f, i, COLUMNS))
            start_copy(destination(f, stage + ROWS * CHUNKS, i),
                       chunk_at(f->filter, f->filter_start + i * FETCH_STEP * op.filter_length + k),
                       (k < op.depth) & (i * FETCH_STEP < f->columns));
    fetch_x(f, op, k, stage);
}

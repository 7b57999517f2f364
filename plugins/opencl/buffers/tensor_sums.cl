/* Summing on tensor cores. A worker is a warp, whose squares of 16x16 are spread evenly over the
 * tile. */
#include "buffers/tile.cl"

#define SQUARES_DOWN (SHARE_ROWS / 16)
#define SQUARES_ACROSS (SHARE_COLUMNS / 16)

typedef struct share {
    uint split, row, column, lane;
    float4 sums[SQUARES_DOWN][SQUARES_ACROSS][2];
} share;

INLINE share take_share(void)
{
    const uint id = get_local_id(0), warp = id / WARP_SIZE, number = warp % SHARES;
    const share taken = {warp / SHARES,
                         number / SHARES_ACROSS * 16,
                         number % SHARES_ACROSS * 16,
                         id % WARP_SIZE,
                         {{{0}}}};
    return taken;
}

/* A square is two chunks deep. */
INLINE void add_squares(share *s, const local uint4 *stage, uint chunk)
{
    const uint row = s->row + s->lane % 16, column = s->column + s->lane % 8 + s->lane / 16 * 8;
    uint4 left[SQUARES_DOWN], right[SQUARES_ACROSS];

    UNROLLED
    for (int i = 0; i < SQUARES_DOWN; i++)
        left[i] =
            load_fragments(stage + place_below(row, i * 16 * SHARES_DOWN, chunk + s->lane / 16));
    UNROLLED
    for (int j = 0; j < SQUARES_ACROSS; j++)
        right[j] =
            load_fragments(stage + ROWS * CHUNKS +
                           place_below(column, j * 16 * SHARES_ACROSS, chunk + s->lane / 8 % 2));
    UNROLLED
    for (int j = 0; j < SQUARES_ACROSS; j++) {
        UNROLLED
        for (int i = 0; i < SQUARES_DOWN; i++) {
            s->sums[i][j][0] = multiply_fragments(left[i], right[j].lo, s->sums[i][j][0]);
            s->sums[i][j][1] = multiply_fragments(left[i], right[j].hi, s->sums[i][j][1]);
        }
    }
}

INLINE void add_stage(share *s, const local uint4 *stage)
{
    UNROLLED
    for (int turn = 0; turn < CHUNKS / 2 / SPLITS; turn++)
        add_squares(s, stage, 2 * (turn * SPLITS + s->split));
}

INLINE void hand_in(const share *s, uint slab_number, local float *slabs)
{
    UNROLLED
    for (int i = 0; i < SQUARES_DOWN; i++) {
        const uint row = s->row + i * 16 * SHARES_DOWN + s->lane / 4;
        local float *sums = slabs + (s->split * SLAB_ROWS + row % SLAB_ROWS) * SLAB_PITCH +
                            s->column + s->lane % 4 * 2;
        if (row / SLAB_ROWS != slab_number)
            continue;
        UNROLLED
        for (int j = 0; j < 2 * SQUARES_ACROSS; j++) {
            local float *pair = sums + j / 2 * 16 * SHARES_ACROSS + j % 2 * 8;
            *(local float2 *)pair = s->sums[i][j / 2][j % 2].lo;
            *(local float2 *)(pair + 8 * SLAB_PITCH) = s->sums[i][j / 2][j % 2].hi;
        }
    }
}

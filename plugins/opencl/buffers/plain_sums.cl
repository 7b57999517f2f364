/* Summing with multiply-adds. A worker is one work item, whose rows and columns are spread evenly
 * over the tile. */
#include "buffers/tile.cl"

typedef struct share {
    uint split, row, column;
    float sums[SHARE_ROWS][SHARE_COLUMNS];
} share;

/* Of four neighbours, two pairs read the same row and two the same column. NVIDIA's cards then
 * serve twice as many work items with each access to local memory. */
INLINE share take_share(void)
{
    const uint id = get_local_id(0), number = id % SHARES;
    const share taken = {id / SHARES,
                         number / (2 * SHARES_ACROSS) * 2 + number % 2,
                         number / 2 % SHARES_ACROSS,
                         {{0}}};
    return taken;
}

INLINE void add_quads(share *s, const local uint4 *stage, uint chunk, int part)
{
    float4 left[SHARE_ROWS];

    UNROLLED
    for (int i = 0; i < SHARE_ROWS; i++)
        left[i] = quad_of(stage[place_below(s->row, i * SHARES_DOWN, chunk)], part);
    UNROLLED
    for (int j = 0; j < SHARE_COLUMNS; j++) {
        const float4 right =
            quad_of(stage[ROWS * CHUNKS + place_below(s->column, j * SHARES_ACROSS, chunk)], part);
        UNROLLED
        for (int i = 0; i < SHARE_ROWS; i++)
            s->sums[i][j] = s->sums[i][j] + left[i].s0 * right.s0 + left[i].s1 * right.s1 +
                            left[i].s2 * right.s2 + left[i].s3 * right.s3;
    }
}

INLINE void add_stage(share *s, const local uint4 *stage)
{
    UNROLLED
    for (int turn = 0; turn < CHUNKS / SPLITS; turn++) {
        UNROLLED
        for (int part = 0; part < CHUNK_QUADS; part++)
            add_quads(s, stage, turn * SPLITS + s->split, part);
    }
}

INLINE void hand_in(const share *s, uint slab_number, local float *slabs)
{
    UNROLLED
    for (int i = 0; i < SHARE_ROWS; i++) {
        const uint row = s->row + i * SHARES_DOWN;
        local float *sums = slabs + (s->split * SLAB_ROWS + row % SLAB_ROWS) * SLAB_PITCH;
        if (row / SLAB_ROWS != slab_number)
            continue;
        UNROLLED
        for (int j = 0; j < SHARE_COLUMNS; j++)
            sums[s->column + j * SHARES_ACROSS] = s->sums[i][j];
    }
}

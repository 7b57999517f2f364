/* softmax(queries x keys + mask) x values, with a running softmax: the scores never leave the
 * group.
 *
 * A work group makes SLICE (32 or 64) columns of the result for TEAMS x ROWS queries, and takes the
 * keys in tiles of 64 or 32, which is what 32 KB of local memory hold. An item has ROWS queries: 1
 * makes enough groups of a single sentence, and 4 gives eight multiply-adds for each local load.
 *
 * Queries, keys, values and the result are of PRECISION. IS_ALIGNED says that the rows of the first
 * three are whole quads. */
#include "buffers/attention.h"
#include "buffers/runs.cl"
#include "kernels/tensor.cl"

#define TEAMS (GROUP_SIZE / TEAM_SIZE)
#define QUERY_TILE (TEAMS * ROWS)
#define KEY_TILE (2048 / SLICE)
#define QUADS (SLICE / 4)
#define KEY_QUADS (QUADS + 1) /* an odd step spreads a team's keys over the banks */

/* An item's share of a tile's keys, and of the slice's pairs of columns. */
#define OWN_KEYS (KEY_TILE / TEAM_SIZE)
#define OWN_PAIRS (SLICE / 2 / TEAM_SIZE)

/* The quads that an item fetches for a tile. */
#define FETCHES(rows) (((rows)*QUADS + GROUP_SIZE - 1) / GROUP_SIZE)

#define EACH(i, count)                                                                             \
    UNROLLED                                                                                       \
    for (int i = 0; i < (count); i++)

typedef struct local_tiles {
    float4 queries[FETCHES(QUERY_TILE) * GROUP_SIZE];
    float4 keys[KEY_TILE * KEY_QUADS];
    float4 values[KEY_TILE * QUADS];
    float4 shares[QUERY_TILE][KEY_TILE / 4];
    float4 parts[QUERY_TILE][TEAM_SIZE / 4]; /* a number from each member of a query's team */
} local_tiles;

/* One of an item's queries, over the keys so far. `sum` has only the item's own keys. */
typedef struct running_query {
    float peak, sum;
    float2 mixed[OWN_PAIRS];
} running_query;

typedef struct matrix {
    tensor numbers;
    int start, rows, columns, row_step, column_step;
} matrix;

INLINE matrix matrix_of(tensor numbers, head_matrices all, int head)
{
    const matrix one = {
        numbers, offset_of(all.heads, head), all.rows, all.columns, all.row_step, all.column_step};
    return one;
}

static int member(void)
{
    return get_local_id(0) % TEAM_SIZE;
}

/* Which of the tile's queries is the item's `row`. */
static int own_query(int row)
{
    return get_local_id(0) / TEAM_SIZE * ROWS + row;
}

static int own_key(int key)
{
    return member() + key * TEAM_SIZE;
}

/* ---- Fetching. No load stands in a branch, so that all of a tile's are under way at once. ---- */

/* The nearest element stands in for one outside. */
INLINE int nearest(matrix x, int row, int column)
{
    return x.start + min(row, x.rows - 1) * x.row_step + min(column, x.columns - 1) * x.column_step;
}

/* The item's quad number `turn` of the tile at `row` and `column`, with zeros outside. */
INLINE float4 fetch(matrix x, int row, int column, int turn)
{
    const uint quad = get_local_id(0) + turn * GROUP_SIZE;
    row += quad / QUADS;
    column += quad % QUADS * 4;

#if IS_ALIGNED
    const float4 lanes = read_quad(x.numbers, nearest(x, row, 0) + min(column, x.columns - 4));
#else
    const float4 lanes = (float4)(read_number(x.numbers, nearest(x, row, column)),
                                  read_number(x.numbers, nearest(x, row, column + 1)),
                                  read_number(x.numbers, nearest(x, row, column + 2)),
                                  read_number(x.numbers, nearest(x, row, column + 3)));
#endif
    return select((float4)0, lanes, column + ZERO_TO_THREE < (row < x.rows ? x.columns : 0));
}

/* Tiles have room for whole turns, since PoCL 3.1 gets a condition here wrong. */
INLINE void deposit(local float4 *tile, int row_quads, int turn, float4 lanes)
{
    const uint quad = get_local_id(0) + turn * GROUP_SIZE;
    tile[quad / QUADS * row_quads + quad % QUADS] = lanes;
}

/* ---- The steps for one tile of keys ---- */

INLINE float add_products(float sum, float4 a, float4 b)
{
    return sum + a.s0 * b.s0 + a.s1 * b.s1 + a.s2 * b.s2 + a.s3 * b.s3;
}

/* Adds one slice of the depth to the item's scores. */
INLINE void score(local local_tiles *tiles, matrix queries, int first_query, matrix keys,
                  int first_key, int depth, float scores[ROWS][OWN_KEYS])
{
    float4 query_quads[FETCHES(QUERY_TILE)], key_quads[FETCHES(KEY_TILE)];

    EACH (i, FETCHES(QUERY_TILE))
        query_quads[i] = fetch(queries, first_query, depth, i);
    EACH (i, FETCHES(KEY_TILE))
        key_quads[i] = fetch(keys, first_key, depth, i);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH (i, FETCHES(QUERY_TILE))
        deposit(tiles->queries, QUADS, i, query_quads[i]);
    EACH (i, FETCHES(KEY_TILE))
        deposit(tiles->keys, KEY_QUADS, i, key_quads[i]);
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 4
    for (int quad = 0; quad < QUADS; quad++)
        EACH (row, ROWS)
            EACH (key, OWN_KEYS)
                scores[row][key] =
                    add_products(scores[row][key], tiles->queries[own_query(row) * QUADS + quad],
                                 tiles->keys[own_key(key) * KEY_QUADS + quad]);
}

INLINE void give_part(local local_tiles *tiles, int row, float part)
{
    ((local float *)tiles->parts[own_query(row)])[member()] = part;
}

INLINE float team_peak(local const float4 *parts)
{
    const float4 lanes = fmax(fmax(parts[0], parts[1]), fmax(parts[2], parts[3]));
    return fmax(fmax(lanes.s0, lanes.s1), fmax(lanes.s2, lanes.s3));
}

INLINE float team_sum(local const float4 *parts)
{
    return add_products(0, parts[0] + parts[1] + parts[2] + parts[3], 1);
}

/* Turns the scores into shares of the highest so far, and scales down what a lower peak gave. */
INLINE void share_out(local local_tiles *tiles, float scores[ROWS][OWN_KEYS], running_query *own)
{
    EACH (row, ROWS) {
        float peak = own[row].peak;
        EACH (key, OWN_KEYS)
            peak = fmax(peak, scores[row][key]);
        give_part(tiles, row, peak);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH (row, ROWS) {
        const float peak = team_peak(tiles->parts[own_query(row)]);
        const float decay = exp(own[row].peak - peak);
        local float *shares = (local float *)tiles->shares[own_query(row)];

        own[row].peak = peak;
        own[row].sum *= decay;
        EACH (pair, OWN_PAIRS)
            own[row].mixed[pair] *= decay;
        EACH (key, OWN_KEYS) {
            const float share = exp(scores[row][key] - peak);
            own[row].sum += share;
            shares[own_key(key)] = share;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void mix_values(local local_tiles *tiles, running_query *own)
{
#pragma unroll 4
    for (int quad = 0; quad < KEY_TILE / 4; quad++) {
        EACH (pair, OWN_PAIRS) {
            local const float2 *values = (local const float2 *)&tiles->values[4 * quad * QUADS] +
                                         member() + pair * TEAM_SIZE;

            EACH (row, ROWS) {
                const float4 shares = tiles->shares[own_query(row)][quad];
                own[row].mixed[pair] += shares.s0 * values[0];
                own[row].mixed[pair] += shares.s1 * values[2 * QUADS];
                own[row].mixed[pair] += shares.s2 * values[4 * QUADS];
                own[row].mixed[pair] += shares.s3 * values[6 * QUADS];
            }
        }
    }
}

/* ---- The whole ---- */

INLINE void write_result(local local_tiles *tiles, const running_query *own, matrix result,
                         int first_query, int first_column, float scale)
{
    EACH (row, ROWS)
        give_part(tiles, row, own[row].sum);
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH (row, ROWS) {
        const int query = first_query + own_query(row);
        const float factor = scale / team_sum(tiles->parts[own_query(row)]);

        EACH (i, 2 * OWN_PAIRS) {
            const int column = first_column + 2 * (member() + i / 2 * TEAM_SIZE) + i % 2;
            const float2 pair = own[row].mixed[i / 2] * factor;
            if (query < result.rows && column < result.columns)
                write_number(result.numbers, nearest(result, query, column),
                             i % 2 ? pair.hi : pair.lo);
        }
    }
}

KERNEL attention(BUFFER(queries), BUFFER(keys), BUFFER(values), BUFFER(mask), BUFFER(result),
                 attention_arguments op)
{
    local local_tiles tiles;
    int head = group_number();
    const int first_column = take_digit(&head, op.slices) * SLICE;
    int first_query = take_digit(&head, op.query_tiles) * QUERY_TILE;

    /* A spare work group gets no queries. PoCL mistakes barriers that follow a return. */
    if (head >= op.result.heads.count) {
        head = 0;
        first_query = op.result.rows;
    }

    const matrix queries = matrix_of(TENSOR_OF(queries, PRECISION), op.queries, head);
    const matrix keys = matrix_of(TENSOR_OF(keys, PRECISION), op.keys, head);
    const matrix values = matrix_of(TENSOR_OF(values, PRECISION), op.values, head);
    const matrix mask = matrix_of(TENSOR_OF(mask, TYPE_FLOAT32), op.mask, head);

    /* A peak that is never -infinity lets a tile be wholly masked. */
    running_query own[ROWS];
    EACH (row, ROWS) {
        own[row].peak = -FLT_MAX;
        own[row].sum = 0;
        EACH (pair, OWN_PAIRS)
            own[row].mixed[pair] = 0;
    }

    for (int first_key = 0; first_key < keys.rows; first_key += KEY_TILE) {
        float4 value_quads[FETCHES(KEY_TILE)];
        float scores[ROWS][OWN_KEYS], masks[ROWS][OWN_KEYS];

        EACH (i, FETCHES(KEY_TILE))
            value_quads[i] = fetch(values, first_key, first_column, i);
        EACH (row, ROWS) {
            EACH (key, OWN_KEYS) {
                const int at =
                    nearest(mask, first_query + own_query(row), first_key + own_key(key));
                masks[row][key] = op.has_mask ? read_number(mask.numbers, at) : 0;
                scores[row][key] = 0;
            }
        }

        for (int depth = 0; depth < keys.columns; depth += SLICE)
            score(&tiles, queries, first_query, keys, first_key, depth, scores);
        EACH (row, ROWS)
            EACH (key, OWN_KEYS)
                scores[row][key] = first_key + own_key(key) < keys.rows
                                       ? op.score_scale * scores[row][key] + masks[row][key]
                                       : -INFINITY;

        EACH (i, FETCHES(KEY_TILE))
            deposit(tiles.values, QUADS, i, value_quads[i]);
        share_out(&tiles, scores, own);
        mix_values(&tiles, own);
    }
    write_result(&tiles, own, matrix_of(TENSOR_OF(result, PRECISION), op.result, head), first_query,
                 first_column, op.result_scale);
}

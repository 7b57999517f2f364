/* The multipliers whose instruction takes a vector of weights and one lane of the input:
 *
 *     smlal   int8 on any processor. Levels are int16 and sums int32, so nothing saturates.
 *     sdot    int8, four terms to a lane.
 *     fmla    float16. Runs of HALF_RUN terms are summed in float16, and the runs in float32.
 *
 * A register tile is 12 rows of two vectors of sums. A step holds four vectors of weights, and a
 * piece of each row passes through the other four registers. The tile is tall because a Cortex-A55
 * loads 64 bits beside a multiplication but not 128. Such a core keeps the order of the
 * instructions, so each register is loaded right after its last use, and a sum rests for four
 * instructions. */
#include "multipliers.h"

#include "../simd/kernel.h"

#define MOST_ROWS 12
#define HELD_ROWS 4
#define ROW_VECTORS (TILE_COLUMNS / LANES)
#define HALF_RUN 128

typedef enum step_kind { SMLAL, SDOT, FMLA } step_kind;

typedef struct shape {
    step_kind kind;
    int rows, vectors;
} shape;

typedef struct registers {
    vec sums[MOST_ROWS][2], weights[4], pieces[HELD_ROWS];
    const char *last_pieces[MOST_ROWS];
    int64_t at; /* from those, so it ends at 0 */
    const vec *next_weights;
} registers;

INLINED int64_t piece_bytes(step_kind kind)
{
    return kind == FMLA ? 4 : 8;
}

INLINED int64_t term_bytes(step_kind kind)
{
    return kind == SDOT ? 1 : 2;
}

INLINED int held_rows(shape tile)
{
    return tile.rows < HELD_ROWS ? tile.rows : HELD_ROWS;
}

/* ---- Instructions. They are volatile, so that they stay in this order. ---- */

/* Only the first 16 registers can give a lane of 16 bits. A piece stays in the one that it has. */
INLINED void load_piece(shape tile, registers *r, int row)
{
    vec *piece = &r->pieces[row % HELD_ROWS];

    if (tile.kind == FMLA)
        __asm__ volatile("ldr %s0, [%1, %2]" : "+x"(*piece) : "r"(r->last_pieces[row]), "r"(r->at));
    else
        __asm__ volatile("ldr %d0, [%1, %2]" : "+x"(*piece) : "r"(r->last_pieces[row]), "r"(r->at));
}

INLINED void load_weights(registers *r, int index)
{
    __asm__ volatile("ldr %q0, %1" : "=w"(r->weights[index]) : "m"(r->next_weights[index]));
}

/* A lane's number must be a constant even where the compiler does not optimise. */
INLINED void add_products(shape tile, registers *r, int row, int index)
{
    const int lane = tile.kind == SMLAL ? index : index / tile.vectors;
    vec *sums = r->sums[row] + (tile.kind == SMLAL ? 0 : index % tile.vectors);

#define ADD(text, sum)                                                                             \
    __asm__ volatile("" text : "+w"(sum) : "w"(r->weights[index]), "x"(r->pieces[row % HELD_ROWS]))
#define ON_LANE(n)                                                                                 \
    if (lane == (n) && tile.kind == SMLAL) {                                                       \
        ADD("smlal %0.4s, %1.4h, %2.h[" #n "]", sums[0]);                                          \
        ADD("smlal2 %0.4s, %1.8h, %2.h[" #n "]", sums[1]);                                         \
    } else if (lane == (n) && tile.kind == SDOT) {                                                 \
        ADD(NEWER("sdot %0.4s, %1.16b, %2.4b[" #n "]"), *sums);                                    \
    } else if (lane == (n)) {                                                                      \
        ADD(NEWER("fmla %0.8h, %1.8h, %2.h[" #n "]"), *sums);                                      \
    }
    ON_LANE(0)
    ON_LANE(1)
    ON_LANE(2)
    ON_LANE(3)
#undef ON_LANE
#undef ADD
}

/* ---- Tiles ---- */

INLINED void move_on(shape tile, registers *r)
{
    __asm__ volatile("add %0, %0, %2\n\tadd %1, %1, %3"
                     : "+r"(r->at), "+r"(r->next_weights)
                     : "Ir"(piece_bytes(tile.kind)), "Ir"(2 * tile.vectors * sizeof(vec)));
}

/* Unless it is the last, a step also loads what the next one starts with. */
INLINED void take_step(shape tile, registers *r, bool is_last)
{
    const int held = held_rows(tile), count = 2 * tile.vectors;
    const int together = held < 4 / tile.vectors ? held : 4 / tile.vectors;

    UNROLLED
    for (int first = 0; first < tile.rows; first += together) {
        if (first + held == tile.rows)
            move_on(tile, r);
        UNROLLED
        for (int index = 0; index < count; index++) {
            UNROLLED
            for (int row = first; row < first + together; row++) {
                add_products(tile, r, row, index);
                if (index == count - 1 && (!is_last || row + held < tile.rows))
                    load_piece(tile, r, (row + held) % tile.rows);
            }
            if (!is_last && first + together == tile.rows)
                load_weights(r, index);
        }
    }
    FETCH_AHEAD(r->next_weights, 0);
}

/* Sums `bytes` of each row, up to its last piece. */
INLINED void sum_run(shape tile, registers *r, int64_t bytes)
{
    r->at = piece_bytes(tile.kind) - bytes;
    UNROLLED
    for (int i = 0; i < 2 * tile.vectors; i++)
        load_weights(r, i);
    UNROLLED
    for (int row = 0; row < held_rows(tile); row++) {
        __asm__ volatile("" : "=x"(r->pieces[row]));
        load_piece(tile, r, row);
    }
    UNROLLED
    for (int i = 0; i < tile.rows * tile.vectors; i++)
        __asm__ volatile("movi %0.16b, 0" : "=w"(r->sums[i / tile.vectors][i % tile.vectors]));
    while (r->at)
        take_step(tile, r, false);
    take_step(tile, r, true);
}

/* Widens the sums of a run, and adds those of the earlier runs if there are any. While one vector
 * is widened, the one before it is added, and the one before that is stored. */
INLINED void carry_run(shape tile, const registers *r, vec *to, bool is_first)
{
#define AT(i) to[(i) / (2 * tile.vectors) * ROW_VECTORS + (i) % (2 * tile.vectors)]
    const int count = 2 * tile.rows * tile.vectors;
    vec wide[4 * MOST_ROWS], earlier[4 * MOST_ROWS];

    __asm__ volatile("" : "+r"(to)); /* else each address is made before the runs, and spills */
    UNROLLED
    for (int pair = 0; pair < count + 4; pair += 2) {
        UNROLLED
        for (int i = pair; i < pair + 2; i++) {
            if (i >= 2 && i < count + 2 && !is_first)
                __asm__ volatile("fadd %0.4s, %0.4s, %1.4s"
                                 : "+w"(wide[i - 2])
                                 : "w"(earlier[i - 2]));
            if (i >= 4)
                __asm__ volatile("str %q1, %0" : "=m"(AT(i - 4)) : "w"(wide[i - 4]));
            if (i >= count)
                continue;

            const vec halves = r->sums[i / 2 / tile.vectors][i / 2 % tile.vectors];
            if (i > pair)
                __asm__ volatile("fcvtl2 %0.4s, %1.8h" : "=w"(wide[i]) : "w"(halves));
            else
                __asm__ volatile("fcvtl %0.4s, %1.4h" : "=w"(wide[i]) : "w"(halves));
            if (!is_first)
                __asm__ volatile("ldr %q0, %1" : "=w"(earlier[i]) : "m"(AT(i)));
        }
    }
#undef AT
}

INLINED void store_sums(shape tile, const registers *r, vec *to)
{
    UNROLLED
    for (int i = 0; i < 2 * tile.rows; i++)
        to[i / 2 * ROW_VECTORS + i % 2] = r->sums[i / 2][i % 2];
}

INLINED void multiply_tile(shape tile, const tile_task *task, int64_t row, int64_t column)
{
    const int64_t bytes = task->depth * term_bytes(tile.kind), step = task->input_step;
    const int64_t run = tile.kind == FMLA ? HALF_RUN * term_bytes(FMLA) : bytes;
    vec *to = (vec *)task->sums + row * ROW_VECTORS + column / LANES;
    registers r;

    r.next_weights = (const vec *)(task->weights + column * bytes);
    r.last_pieces[0] = task->inputs + row * step - piece_bytes(tile.kind);
    for (int64_t left = bytes; left > 0; left -= run) {
        r.last_pieces[0] += smaller(left, run);
        UNROLLED
        for (int i = 1; i < tile.rows; i++) {
            KEEP_IN_REGISTER(r.last_pieces[i - 1]);
            r.last_pieces[i] = r.last_pieces[i - 1] + step;
        }
        sum_run(tile, &r, smaller(left, run));
        if (tile.kind != FMLA)
            store_sums(tile, &r, to);
        else if (left < bytes)
            carry_run(tile, &r, to, false);
        else
            carry_run(tile, &r, to, true);
        if (tile.kind == FMLA)
            KEEP_IN_REGISTER(left);
    }
}

/* The last rows go in tiles of eight, four, two and one. */
INLINED void multiply_block(step_kind kind, int vectors, const tile_task *task, int64_t column)
{
    int64_t row = 0;

    for (; task->rows - row >= MOST_ROWS; row += MOST_ROWS)
        multiply_tile((shape){kind, MOST_ROWS, vectors}, task, row, column);
    UNROLLED
    for (int i = 0; i < 4; i++)
        if (task->rows - row >= 8 >> i) {
            multiply_tile((shape){kind, 8 >> i, vectors}, task, row, column);
            row += 8 >> i;
        }
}

INLINED void multiply_as(step_kind kind, const tile_task *task)
{
    const int64_t width = kind == FMLA ? 16 : 8;

    for (int64_t column = 0; column < task->columns; column += width)
        if (kind == FMLA && task->columns - column < width)
            multiply_block(kind, 1, task, column);
        else
            multiply_block(kind, 2, task, column);
}

#define MULTIPLIER(id, kind, extension, ...)                                                       \
    USES(extension) static void multiply_##id(const tile_task *task)                               \
    {                                                                                              \
        multiply_as(kind, task);                                                                   \
    }                                                                                              \
    const multiplier neon_##id = {.row_unit = 1,                                                   \
                                  .column_unit = 8,                                                \
                                  .tile_rows = TILE_ROWS,                                          \
                                  .panel_columns = TILE_COLUMNS,                                   \
                                  .cache_bytes = 1 << 19,                                          \
                                  .multiply = multiply_##id,                                       \
                                  __VA_ARGS__}

MULTIPLIER(smlal, SMLAL, "neon", .format = SHORTS, .group = 1, .depth_unit = 4, .block_columns = 8,
           .speed = 1);
MULTIPLIER(sdot, SDOT, "dotprod", .format = BYTES, .is_signed = true, .group = 4, .depth_unit = 8,
           .block_columns = 8, .speed = 3.9f);
MULTIPLIER(fmla, FMLA, "fullfp16", .format = HALVES, .group = 1, .depth_unit = 2,
           .block_columns = 16, .speed = 1.8f);

/* The vector loops, over small two-dimensional blocks of floats. Steps are counted in floats. */
#ifndef CPU_ONEDNN_BLOCKS_H
#define CPU_ONEDNN_BLOCKS_H

#include <oarlock/ops.h>

#include <stdbool.h>

/* Compiles a function once more for AVX2, or for fused multiply-adds, to be chosen when the plugin
 * loads. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#define FUSED __attribute__((target_clones("fma", "default")))
#else
#define VECTORISED
#define FUSED
#endif

/* For the parts of a VECTORISED function, which must be compiled along with each copy of it. */
#define INLINED static inline __attribute__((always_inline))

#define LANES INT64_C(8)

/* At any float's address. A memcpy of this size would be done in two halves. */
typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

INLINED float clamp(float x, float low, float high)
{
    const float raised = x < low ? low : x;
    return raised > high ? high : raised;
}

/* What is written. The columns of a row are adjacent. */
typedef struct block {
    float *data;
    int64_t row_step, rows, columns;
} block;

/* What is read, with as many rows and columns as the block that is written. */
typedef struct source {
    const float *data;
    int64_t row_step, step;
} source;

static inline source block_source(block from)
{
    return (source){from.data, from.row_step, 1};
}

void copy_block(block to, source from);
void fill_block(block to, float value);

/* to = a KIND b, row after row, for an OAR_BINARY_ kind. Each source has step 0 or 1, and may be
 * the block itself. */
void combine_blocks(int32_t kind, block to, source a, source b);

/* Combines `rows` rows of `from`, in order, into the row `total`. */
static inline void accumulate_rows(int32_t kind, float *total, int64_t columns, const float *from,
                                   int64_t row_step, int64_t rows)
{
    const block to = {total, 0, rows, columns};
    combine_blocks(kind, to, block_source(to), (source){from, row_step, 1});
}

/* Combines `count` numbers, at least one, by add, mul, max or min. */
float fold_row(int32_t kind, const float *from, int64_t count);

/* to = function(from), where the two are the same or do not overlap. */
void apply_function(const oar_unary_attrs *function, float *to, const float *from, int64_t count);

void apply_snap(const oar_snap_attrs *snap, float *to, const float *from, int64_t count);

/* Whether apply_function knows this OAR_UNARY_ kind. */
/* The kinds that have a kernel. */
#define UNARY_KINDS KINDS_THROUGH(OAR_UNARY_SIGN)
#define BINARY_KINDS KINDS_THROUGH(OAR_BINARY_PRELU)

#endif

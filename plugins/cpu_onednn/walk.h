/* Visiting an output and up to three sources, each with its own strides, block by block. */
#ifndef CPU_ONEDNN_WALK_H
#define CPU_ONEDNN_WALK_H

#include "blocks.h"
#include "kernel.h"

/* Where a tensor's element (i, j, ...) lies: at offset + i * steps[0] + j * steps[1] + ... */
typedef struct strides {
    int64_t offset;
    int64_t steps[OAR_MAX_RANK];
} strides;

/* Those of a whole tensor. An axis of size 1 gets step 0, so that it broadcasts. */
strides strides_of(const oar_shape *shape, int32_t layout);

static inline strides operand_strides(const oar_operand *operand)
{
    return strides_of(&operand->value->shape, operand->form.layout);
}

enum { WALK_OUTPUT, WALK_A, WALK_B, WALK_C, WALK_TENSORS };

/* A block of each tensor fits the first-level cache, along with the others. */
#define WALK_BLOCK_ELEMENTS 2048

typedef struct walk_axis {
    int64_t size;
    int64_t steps[WALK_TENSORS];
} walk_axis;

typedef struct walk {
    int64_t offsets[WALK_TENSORS];
    walk_axis columns, rows, outer[OAR_MAX_RANK]; /* from the innermost outward */
    int32_t outer_count;
    int64_t block_columns, block_rows, block_count, elements;
} walk;

/* A walk over `shape`, which is not empty, in the order of the output's `layout`. */
walk plan_walk(const oar_shape *shape, int32_t layout, const strides tensors[WALK_TENSORS]);

/* Whether the walk takes each element of the first source to the same position in the output. */
bool walk_moves_nothing(const walk *plan);

/* Gives the kernel, as its state, the walk over its output and its broadcast inputs. */
oar_status prepare_broadcast(kernel *self, const oar_preparation *preparation);

typedef struct walk_block {
    int64_t offsets[WALK_TENSORS]; /* of its first element */
    int64_t rows, columns;
} walk_block;

typedef void visit_fn(const void *context, const walk *plan, const walk_block *at);

/* Calls `visit` for each block, on the job's threads. */
void walk_visit(const job *work, const walk *plan, visit_fn *visit, const void *context);

void walk_copy(const job *work, const walk *plan, const float *from);
void walk_combine(const job *work, const walk *plan, int32_t kind, const float *a, const float *b);

#endif

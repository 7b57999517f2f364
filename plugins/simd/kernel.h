/* What the kernels have in common. To add one, define its kernel_type and list it in KERNEL_TYPES.
 *
 * A result must have the same bits however its work is shared out between threads. A cost must not
 * depend on the team, or teams of different sizes would be given different kernels. */
#ifndef SIMD_KERNEL_H
#define SIMD_KERNEL_H

#include "../common/geometry.h"
#include "set.h"
#include "vector.h"

/* Rounds bytes up to an odd number of lines: rows so far apart spread over the cache's sets. */
static inline int64_t in_odd_lines(int64_t bytes)
{
    return (divide_up(bytes, LINE_BYTES) | 1) * LINE_BYTES;
}

/* ---- Kernels ---- */

/* The places on which a kernel is offered: that of float32, and the others. */
enum { FULL = 1, LOW = 2 };

#define KERNEL_TYPES(X)                                                                            \
    X(attention, FULL)                                                                             \
    X(binary, FULL)                                                                                \
    X(channel_shuffle, FULL)                                                                       \
    X(collage, FULL | LOW)                                                                         \
    X(conv_depthwise, FULL | LOW)                                                                  \
    X(conv_direct, FULL)                                                                           \
    X(conv_gated, FULL)                                                                            \
    X(conv_narrow, FULL)                                                                           \
    X(conv_pointwise, FULL)                                                                        \
    X(conv_transpose, FULL)                                                                        \
    X(conv_winograd, FULL)                                                                         \
    X(copy, FULL)                                                                                  \
    X(global_average, FULL | LOW)                                                                  \
    X(low_conv, LOW)                                                                               \
    X(low_matmul, LOW)                                                                             \
    X(low_transpose, LOW)                                                                          \
    X(low_winograd, LOW)                                                                           \
    X(matmul, FULL)                                                                                \
    X(normalize, FULL)                                                                             \
    X(pool, FULL | LOW)                                                                            \
    X(precision, FULL | LOW)                                                                       \
    X(recurrent, FULL)                                                                             \
    X(resize_linear, FULL)                                                                         \
    X(snap, FULL | LOW)                                                                            \
    X(softmax, FULL)                                                                               \
    X(unary, FULL)

/* The values of oar_candidate.variant. */
#define X(name, places) VARIANT_##name,
enum { KERNEL_TYPES(X) VARIANT_COUNT };
#undef X

typedef struct kernel {
    const struct kernel_type *type;
    const oar_candidate *candidate;
    const oar_node *node;         /* the candidate's first */
    int32_t threads;              /* the full team */
    const multiplier *multiplier; /* of a product on a low place */
    void *state;                  /* the type's `state_bytes`, zeroed, for `prepare` to fill */
    void *owned;                  /* the chain of kernel_allocate's blocks */
} kernel;

/* One run of a kernel. It is the context of the kernel's loops. */
typedef struct job {
    const kernel *kernel;
    const oar_binding *binding;
    oar_status status; /* for a kernel that checks its data */
} job;

#define OP_BIT(op) (UINT64_C(1) << (op))
#define PRODUCT_OPS (OP_BIT(OAR_OP_CONV) | OP_BIT(OAR_OP_CONV_TRANSPOSE) | OP_BIT(OAR_OP_MATMUL))

typedef struct kernel_type {
    uint64_t ops; /* the OP_BIT of each op that it is asked about */

    /* Proposes candidates, or returns OAR_UNSUPPORTED; the last reason given is the plugin's. The
     * node's inputs are not empty, and float32 but for the bounds of sequences. A product's
     * activation is one of functions.h. */
    oar_status (*offer)(const oar_request *request);

    size_t state_bytes;
    oar_status (*prepare)(kernel *self, const oar_preparation *preparation); /* may be NULL */
    void (*run)(job *work); /* with denormal numbers flushed */
} kernel_type;

#define X(name, places) extern const kernel_type name##_kernel PER_SET(name##_kernel);
KERNEL_TYPES(X)
#undef X

/* Zeroed and aligned memory that is released with the kernel. On NULL, return OAR_NO_MEMORY. */
void *kernel_allocate(kernel *self, size_t bytes) PER_SET(kernel_allocate);

/* ---- Costs, in microseconds on one core ---- */

/* Reading or writing floats that the second-level cache does not hold. */
static inline float moving_cost(int64_t floats)
{
    return (float)floats / 8000;
}

/* The threads that are worth waking for work of this cost. */
int32_t useful_threads(int32_t threads, float cost_us) PER_SET(useful_threads);

/* ---- Runs ---- */

/* The threads that the candidate's cost_us is worth. */
static inline int32_t job_threads(const job *work)
{
    return useful_threads(work->binding->threads, work->kernel->candidate->cost_us);
}

/* Runs items [0, count) of `body` on those. */
void run_items(job *work, int64_t count, oar_loop_fn *body) PER_SET(run_items);

/* The same over chunks of the result, so that no two threads write to one cache line. */
#define CHUNK_NUMBERS 1024

static inline int64_t result_count(const job *work)
{
    return oar_shape_count(&work->kernel->node->outputs[0]->shape);
}

static inline void run_chunks(job *work, oar_loop_fn *body)
{
    run_items(work, divide_up(result_count(work), CHUNK_NUMBERS), body);
}

static inline range numbers_in(const job *work, int64_t first_chunk, int64_t end_chunk)
{
    return (range){first_chunk * CHUNK_NUMBERS,
                   smaller(end_chunk * CHUNK_NUMBERS, result_count(work))};
}

/* Part `index` of `parts` nearly equal ones of [0, count). */
static inline range part_of(int64_t count, int64_t parts, int64_t index)
{
    return (range){count * index / parts, count * (index + 1) / parts};
}

/* NULL for an operand that the candidate leaves out. */
static inline const float *job_input(const job *work, uint32_t index)
{
    return work->kernel->candidate->inputs[index].value ? work->binding->inputs[index].base : NULL;
}

static inline float *job_output(const job *work)
{
    return work->binding->outputs[0].base;
}

/* A candidate's scratch_bytes, for `floats` that each of `threads` has to itself. */
static inline uint64_t scratch_for(int32_t threads, int64_t floats)
{
    return (uint64_t)(threads * round_up(floats, LINE_FLOATS)) * sizeof(float);
}

static inline float *thread_scratch(const job *work, int32_t thread, int64_t floats)
{
    return (float *)work->binding->scratch.base + thread * round_up(floats, LINE_FLOATS);
}

#endif

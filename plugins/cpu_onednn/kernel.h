/* What the plugin's kernels have in common.
 *
 * A kernel cuts its work into items when it is prepared, and a run hands those to the core's
 * threads. An item is computed in the same way whichever thread takes it, so one thread gives the
 * same bits as the team. */
#ifndef CPU_ONEDNN_KERNEL_H
#define CPU_ONEDNN_KERNEL_H

#include "../common/geometry.h"
#include "primitive.h"

#include <oarlock/plugin_helpers.h>

/* ---- Kernels ---- */

#define KERNEL_TYPES(X)                                                                            \
    X(conv_bands)                                                                                  \
    X(conv_dots)                                                                                   \
    X(product_tiles)                                                                               \
    X(matmul)                                                                                      \
    X(unary)                                                                                       \
    X(binary)                                                                                      \
    X(copy)                                                                                        \
    X(concat)                                                                                      \
    X(pool)                                                                                        \
    X(reduce)                                                                                      \
    X(softmax)                                                                                     \
    X(resize)                                                                                      \
    X(mixed)                                                                                       \
    X(normalize)                                                                                   \
    X(pad)                                                                                         \
    X(recurrent)

/* The values of oar_candidate.variant. */
#define X(name) VARIANT_##name,
enum { KERNEL_TYPES(X) };
#undef X

#define MAX_PRIMITIVES 5

/* A primitive's weights, in its format. */
typedef struct packed_weights {
    const float *constant; /* the core owns them. If NULL, each run packs them into its scratch: */
    int64_t offset, count; /* there, in floats */
    float *origins; /* a label for the source of each; NULL if an earlier primitive has the same */
} packed_weights;

/* Everything here is released with the kernel, even if `prepare` fails. */
typedef struct kernel {
    const struct kernel_type *type;
    const oar_node *node;
    int32_t threads; /* the full team */
    void *state;     /* from new_state */
    primitive *primitives[MAX_PRIMITIVES];
    packed_weights weights[MAX_PRIMITIVES];
    int32_t primitive_count;
    int32_t calling_threads; /* those that may run a primitive; each needs its own callers */
    int64_t shared_floats;   /* at the start of the scratch, before the threads' shares */
} kernel;

/* One run of a kernel. It is the context of the kernel's loops. */
typedef struct job {
    const kernel *kernel;
    const oar_binding *binding;
    caller *const *callers; /* by thread, then by primitive */
    _Atomic int *failure;   /* where a thread leaves a status of oneDNN */
    oar_status status;      /* where `run` itself leaves a failure */
} job;

typedef struct kernel_type {
    oar_status (*prepare)(kernel *self, const oar_preparation *preparation); /* may be NULL */
    void (*run)(job *work);
} kernel_type;

#define X(name) extern const kernel_type name##_kernel;
KERNEL_TYPES(X)
#undef X

/* Gives the kernel zeroed state. On NULL, return OAR_NO_MEMORY. */
void *new_state(kernel *self, size_t bytes);

/* The threads worth using for `effort`, counted in elements read and written. */
int32_t useful_threads(int32_t threads, int64_t effort);

/* The same for a loop of `count` items. */
int32_t threads_for_items(int32_t threads, int64_t count, int64_t effort);

/* Runs items [0, count) of `body`, which add up to `effort`. */
void run_items(job *work, int64_t count, int64_t effort, oar_loop_fn *body);

static inline const float *job_input(const job *work, uint32_t index)
{
    return work->binding->inputs[index].base;
}

static inline float *job_output(const job *work)
{
    return work->binding->outputs[0].base;
}

/* An operand of the running node, or NULL if it has none. */
static inline const float *optional_input(const job *work, uint32_t index)
{
    return work->kernel->node->inputs[index] ? job_input(work, index) : NULL;
}

/* A thread's equal share of the scratch memory. */
static inline void *thread_scratch(const job *work, int32_t thread)
{
    const uint64_t shared = (uint64_t)work->kernel->shared_floats * sizeof(float);
    const uint64_t share =
        (work->binding->candidate->scratch_bytes - shared) / (uint64_t)work->kernel->threads;
    return share ? (char *)work->binding->scratch.base + shared + (uint64_t)thread * share : NULL;
}

/* ---- Offers ---- */

/* For estimates of cost: how fast one core reads and writes. Away from x86, vectors are half as
 * wide, and oneDNN's products are mostly its reference code. */
#ifdef __x86_64__
#define ELEMENTS_PER_US 4000.0f
#else
#define ELEMENTS_PER_US 1000.0f
#endif

typedef oar_status offer_fn(const oar_request *request);

offer_fn offer_binary, offer_concat, offer_conv, offer_convert, offer_matmul, offer_mixed,
    offer_normalize, offer_pad, offer_pool, offer_recurrent, offer_rearrangement, offer_reduce,
    offer_reshape, offer_resize, offer_softmax, offer_unary;

/* Proposes `candidate` on all of the request's operands. Without a cost, it gets that of reading
 * and writing them once. */
oar_status propose(const oar_request *request, oar_candidate candidate, int32_t input_layout,
                   int32_t output_layout);

/* The same in nchw and, where that is another layout, in nhwc. */
oar_status propose_in_each_layout(const oar_request *request, oar_candidate candidate);

#endif

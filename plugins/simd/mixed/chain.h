/* Depthwise convolution, alone or in a chain with its neighbours:
 *
 *     [pointwise: expand] -> depthwise -> [pointwise: project | the average of each channel]
 *
 * Each thread takes a patch of the output and goes down it a band of lines at a time. Expanded
 * lines wait in a ring until no window needs them, and a band is projected as soon as it is made,
 * so the wide tensors never leave the thread's cache. Patches expand the rims that they share
 * twice, which the cost includes.
 *
 * The ring and the band hold floats on every place. So a low place changes only the pointwise convs
 * and the tensors at the two ends, and may have a snap after each conv. */
#ifndef SIMD_CHAIN_H
#define SIMD_CHAIN_H

#include "pointwise.h"

/* Those of a depthwise conv alone are where the node has them. */
enum { CHAIN_X, EXPAND_BIAS, DEPTHWISE_BIAS, CHAIN_ADDEND, PROJECT_BIAS, CHAIN_OPERANDS };

/* The patches of an image. Channels are shared out by panels, unless they are projected. Lines that
 * are averaged are not cut. */
typedef struct chain_parts {
    int64_t down, across, deep;
} chain_parts;

typedef struct chain {
    pointwise expand, project;
    ending middle; /* of the depthwise conv */
    const oar_node *average;
    oar_operand input, addend, output;
    window_axis down, across;
    int64_t images, channels;

    chain_parts parts;
    int64_t bands;      /* of a patch */
    int64_t pixel_step; /* in the ring and the band */
    int64_t ring_lines, ring_floats, band_floats;
    bool is_far; /* the input or the output is */
    float cost;

    const float *filters;
} chain;

static inline bool has_ring(const chain *plan)
{
    return plan->expand.conv || plan->input.form.dtype != OAR_FLOAT32;
}

/* Else the depthwise conv writes the output itself. */
static inline bool has_band(const chain *plan)
{
    return plan->project.conv || plan->middle.addend || plan->middle.node_count > 1 ||
           plan->output.form.dtype != OAR_FLOAT32;
}

/* A thread's ring and band, and the scratch of the pointwise convs. */
static inline int64_t chain_floats(const chain *plan)
{
    return round_up(plan->ring_floats + plan->band_floats, LINE_FLOATS) +
           larger(pointwise_floats(&plan->expand), pointwise_floats(&plan->project));
}

static inline int64_t chain_patches(const chain *plan, chain_parts parts)
{
    return plan->images * parts.down * parts.across * parts.deep;
}

/* Fills in what follows the operands, but for the filters. */
void plan_chain(chain *plan, int32_t threads) PER_SET(plan_chain);

void run_chain(job *work) PER_SET(run_chain);

#endif

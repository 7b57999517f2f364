/* Light ops do little but move their tensors, so on a low place they read and write those in its
 * type. Their arithmetic stays float32. */
#ifndef SIMD_LIGHT_H
#define SIMD_LIGHT_H

#include "../held.h"

#define MOST_LIGHT_OPERANDS 16

typedef struct light_op {
    uint32_t images; /* a bit for each input that may be narrow; all of them are, or none */
    bool has_float_result;
    float (*cost)(const oar_candidate *candidate);
} light_op;

/* Proposes a candidate, whose operands are float32 and whose nodes are listed, in each way that the
 * place can hold those. One that writes bytes may cover the snap of its result too. */
oar_status propose_light(const oar_request *request, oar_candidate candidate, light_op op)
    PER_SET(propose_light);

/* The same for a node that makes one image of another, both in nhwc. */
oar_status propose_pooling(const oar_request *request, oar_candidate candidate, light_op op)
    PER_SET(propose_pooling);

static inline bool ends_in_snap(const oar_candidate *candidate)
{
    return candidate->nodes[candidate->node_count - 1]->op == OAR_OP_SNAP;
}

/* As held_output, but storing on its grid does that snap's work. */
held light_output(const job *work, int64_t columns) PER_SET(light_output);

/* The microseconds that an operand adds: `share` of its moving, and the conversion of bytes. */
static inline float light_cost(const oar_operand *operand, float share)
{
    const int64_t bytes =
        operand->form.dtype == OAR_UINT8 ? oar_shape_count(&operand->value->shape) : 0;

    return share * operand_cost(operand) + 3 * (float)bytes / (LANES * STEPS_PER_US);
}

/* Whether numbers can go from one to the other as they are stored. */
static inline bool are_held_alike(const held *a, const held *b)
{
    const grid *x = &a->grid, *y = &b->grid;

    return a->format == b->format &&
           (a->format != BYTES || (x->inverse == y->inverse && x->scale == y->scale &&
                                   x->least == y->least && x->most == y->most));
}

/* Asks for what a stream will reach soon, which some processors are slow to do by themselves. */
#define STREAM_AHEAD_BYTES 3072

INLINED void fetch_ahead(const char *stream)
{
    __builtin_prefetch(stream + STREAM_AHEAD_BYTES, 0, 2);
}

#endif

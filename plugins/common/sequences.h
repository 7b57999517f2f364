/* The sequences of a recurrent node, for the CPU plugins. */
#ifndef COMMON_SEQUENCES_H
#define COMMON_SEQUENCES_H

#include "geometry.h"

#include <inttypes.h>
#include <oarlock/plugin_helpers.h>
#include <string.h>

/* The node's outputs. */
enum { EVERY_H, LAST_H, EVERY_C, LAST_C };

#define TOGETHER 4

/* One sequence at one step. The letters are those of docs/ops.md. */
typedef struct cell {
    const float *p;
    float *q; /* scratch: a row for each gate, and one to spare */
    float *h, *c;
    int64_t row;
} cell;

/* The sequences that take a step together. */
typedef struct batch {
    const struct recurrence *plan; /* the plugin's own */
    const float *bias, *peepholes;
    cell cells[TOGETHER];
    int count;
} batch;

static inline int64_t sequence_length(const oar_binding *binding, int64_t sequence)
{
    return ((const int64_t *)binding->inputs[OAR_RECURRENT_LENGTHS].base)[sequence];
}

/* The row that a sequence reaches after `done` steps. */
static inline int64_t sequence_row(const oar_binding *binding, int64_t sequence, int64_t done)
{
    const oar_recurrent_attrs *attrs = &binding->candidate->nodes[0]->attrs.recurrent;
    const int64_t t = attrs->is_reversed ? sequence_length(binding, sequence) - 1 - done : done;

    return ((const int64_t *)binding->inputs[OAR_RECURRENT_STARTS].base)[sequence] +
           t * attrs->row_step;
}

/* It needs a byte of scratch for each row. */
static inline oar_status check_sequences(const oar_binding *binding)
{
    const oar_node *node = binding->candidate->nodes[0];
    const int64_t *starts = binding->inputs[OAR_RECURRENT_STARTS].base;
    const int64_t rows = node->inputs[OAR_RECURRENT_X]->shape.dims[0];
    bool *is_used = memset(binding->scratch.base, 0, (size_t)rows);

    for (int64_t n = 0; n < node->outputs[LAST_H]->shape.dims[0]; n++) {
        const int64_t length = sequence_length(binding, n);

        if (length < 0 || length > rows)
            return core->fail(OAR_BAD_ARGUMENT,
                              "sequence length %" PRId64 " is not from 0 to %" PRId64, length,
                              rows);
        for (int64_t t = 0; t < length; t++) {
            const int64_t row = starts[n] + t * node->attrs.recurrent.row_step;
            if (row < 0 || row >= rows || is_used[row])
                return core->fail(OAR_BAD_ARGUMENT, "row %" PRId64 " of a sequence is %s", row,
                                  row < 0 || row >= rows ? "out of range" : "used twice");
            is_used[row] = true;
        }
    }
    return OAR_OK;
}

/* NULL for an operand that the node lacks. */
static inline const float *recurrent_input(const oar_binding *binding, uint32_t index)
{
    const oar_candidate *candidate = binding->candidate;

    return index < candidate->input_count && candidate->inputs[index].value
               ? binding->inputs[index].base
               : NULL;
}

/* Puts the first states where the last will be, and zeros in all rows. */
static inline void start_sequences(const oar_binding *binding)
{
    const oar_node *node = binding->candidate->nodes[0];
    const float *firsts[] = {[LAST_H] = recurrent_input(binding, OAR_RECURRENT_FIRST_H),
                             [LAST_C] = recurrent_input(binding, OAR_RECURRENT_FIRST_C)};

    for (uint32_t i = 0; i <= LAST_C && i < node->output_count; i++) {
        const size_t bytes = (size_t)oar_shape_count(&node->outputs[i]->shape) * sizeof(float);

        if (firsts[i])
            memcpy(binding->outputs[i].base, firsts[i], bytes);
        else
            memset(binding->outputs[i].base, 0, bytes);
    }
}

/* Those of `sequences` that have more than `done` steps, at their next. Their cells lie side by
 * side in the scratch. */
static inline batch gather_batch(const oar_binding *binding, const struct recurrence *plan,
                                 range sequences, int64_t done, float *scratch, int64_t cell_floats)
{
    const oar_node *node = binding->candidate->nodes[0];
    const int64_t hidden = node->outputs[LAST_H]->shape.dims[1];
    const int64_t terms = node->inputs[OAR_RECURRENT_X]->shape.dims[1];
    const float *x = binding->inputs[OAR_RECURRENT_X].base;
    float *h = binding->outputs[LAST_H].base;
    float *c = node->output_count > LAST_C ? binding->outputs[LAST_C].base : NULL;
    batch step = {.plan = plan,
                  .bias = recurrent_input(binding, OAR_RECURRENT_BIAS),
                  .peepholes = recurrent_input(binding, OAR_RECURRENT_PEEPHOLES)};

    for (int64_t n = sequences.begin; n < sequences.end; n++) {
        if (done >= sequence_length(binding, n))
            continue;

        const int64_t row = sequence_row(binding, n, done);
        step.cells[step.count++] =
            (cell){x + row * terms, scratch, h + n * hidden, c ? c + n * hidden : NULL, row};
        scratch += cell_floats;
    }
    return step;
}

/* Copies the states after a step to its rows. */
static inline void keep_states(const oar_binding *binding, const batch *step, int64_t hidden)
{
    const size_t bytes = (size_t)hidden * sizeof(float);

    for (const cell *one = step->cells; one < step->cells + step->count; one++) {
        memcpy((float *)binding->outputs[EVERY_H].base + one->row * hidden, one->h, bytes);
        if (one->c)
            memcpy((float *)binding->outputs[EVERY_C].base + one->row * hidden, one->c, bytes);
    }
}

#endif

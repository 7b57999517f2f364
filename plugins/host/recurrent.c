/* recurrent. Sequences are independent, so each runs on one thread from its start to its end. Its
 * state lives in the outputs that hold the last state. */
#include "host.h"

#include <inttypes.h>
#include <math.h>

/* The outputs. */
enum { EVERY_H, LAST_H, EVERY_C, LAST_C };

/* One step of one sequence. The letters are those of docs/ops.md. */
typedef struct cell {
    const oar_recurrent_attrs *recurrent;
    int64_t hidden;
    const float *weight, *bias, *peepholes;
    const float *p;
    float *q; /* scratch: a row for each gate, and one to spare */
    float *h, *c;
} cell;

oar_status host_offer_recurrent(const oar_request *request, oar_candidate *candidate)
{
    const oar_shape *weight = &request->inputs[OAR_RECURRENT_WEIGHT]->shape;
    const int64_t step_bytes = (weight->dims[0] + weight->dims[1]) * (int64_t)sizeof(float);
    const int64_t check_bytes = request->inputs[OAR_RECURRENT_X]->shape.dims[0];

    return host_offer_scratch(request, candidate,
                              request->inputs[OAR_RECURRENT_STARTS]->shape.dims[0],
                              larger(step_bytes, check_bytes));
}

/* ---- Checking the sequences ---- */

static oar_status claim_rows(bool *is_taken, int64_t rows, int64_t start, int64_t length,
                             int64_t step)
{
    for (int64_t row = start; length > 0; length--, row += step) {
        if (row < 0 || row >= rows)
            return core->fail(OAR_BAD_ARGUMENT,
                              "row %" PRId64
                              " of a sequence is out of range: it must be from 0 to %" PRId64,
                              row, rows - 1);
        if (is_taken[row])
            return core->fail(OAR_BAD_ARGUMENT, "the sequences use row %" PRId64 " twice", row);
        is_taken[row] = true;
    }
    return OAR_OK;
}

oar_status host_check_recurrent(const host_call *call)
{
    const int64_t rows = host_input(call, OAR_RECURRENT_X).shape->dims[0];
    const int64_t *starts = host_input(call, OAR_RECURRENT_STARTS).data;
    const host_tensor lengths = host_input(call, OAR_RECURRENT_LENGTHS);
    bool *is_taken = memset(host_scratch(call, 0), 0, rows);
    oar_status status = host_check_indices(&lengths, 0, rows, "sequence length");

    for (int64_t n = 0; n < lengths.shape->dims[0] && !status; n++)
        status = claim_rows(is_taken, rows, starts[n], ((const int64_t *)lengths.data)[n],
                            call->attrs->recurrent.row_step);
    return status;
}

/* ---- The parts of a step ---- */

/* So many sums run side by side, which lets the compiler vectorise them. */
#define PARTS 16

static float dot(const float *a, const float *b, int64_t count)
{
    float parts[PARTS] = {0}, total = 0;
    int64_t done = 0;

    for (; done + PARTS <= count; done += PARTS)
#pragma GCC unroll 16
        for (int i = 0; i < PARTS; i++)
            parts[i] += a[done + i] * b[done + i];
    for (; done < count; done++)
        total += a[done] * b[done];
    for (int i = 0; i < PARTS; i++)
        total += parts[i];
    return total;
}

/* One gate's part of q = weight h + bias. */
static float *project(const cell *step, int gate, const float *h)
{
    const int64_t hidden = step->hidden;

    for (int64_t i = gate * hidden; i < (gate + 1) * hidden; i++)
        step->q[i] = dot(step->weight + i * hidden, h, hidden) + (step->bias ? step->bias[i] : 0);
    return step->q + gate * hidden;
}

/* Turns one gate's part of q into function(p + q). */
static float *activate(const cell *step, int gate, const oar_unary_attrs *function)
{
    const float limit = step->recurrent->clip > 0 ? step->recurrent->clip : INFINITY;
    const float *p = step->p + gate * step->hidden;
    float *q = step->q + gate * step->hidden;

    for (int64_t i = 0; i < step->hidden; i++)
        q[i] = HOST_CLIP(p[i] + q[i], -limit, limit);
    host_unary_row(function, OAR_FLOAT32, q, q, step->hidden);
    return q;
}

/* A whole gate. `peephole` may be NULL. */
static float *open_gate(const cell *step, int gate, const oar_unary_attrs *function,
                        const float *peephole)
{
    float *q = project(step, gate, step->h);

    for (int64_t i = 0; peephole && i < step->hidden; i++)
        q[i] += peephole[i] * step->c[i];
    return activate(step, gate, function);
}

static const float *peephole(const cell *step, int index)
{
    return step->peepholes ? step->peepholes + index * step->hidden : NULL;
}

static void multiply(const cell *step, float *y, const float *a, const float *b)
{
    host_binary_row(OAR_BINARY_MUL, OAR_FLOAT32)(y, a, 1, b, 1, step->hidden);
}

/* ---- The kinds ---- */

static void plain_step(const cell *step)
{
    memcpy(step->h, open_gate(step, 0, &step->recurrent->candidate, NULL),
           step->hidden * sizeof(float));
}

static void gru_step(const cell *step)
{
    enum { R, Z, N, SPARE };
    const float *r = open_gate(step, R, &step->recurrent->gate, NULL);
    const float *z = open_gate(step, Z, &step->recurrent->gate, NULL);

    if (step->recurrent->resets_product) {
        float *q = project(step, N, step->h);
        multiply(step, q, r, q);
    } else {
        float *reset_h = step->q + SPARE * step->hidden;
        multiply(step, reset_h, r, step->h);
        project(step, N, reset_h);
    }

    const float *n = activate(step, N, &step->recurrent->candidate);
    for (int64_t i = 0; i < step->hidden; i++)
        step->h[i] = (1 - z[i]) * n[i] + z[i] * step->h[i];
}

static void lstm_step(const cell *step)
{
    const oar_recurrent_attrs *recurrent = step->recurrent;
    const float *input = open_gate(step, 0, &recurrent->gate, peephole(step, 0));
    const float *forget = open_gate(step, 1, &recurrent->gate, peephole(step, 1));
    const float *candidate = open_gate(step, 2, &recurrent->candidate, NULL);

    for (int64_t i = 0; i < step->hidden; i++)
        step->c[i] = forget[i] * step->c[i] + input[i] * candidate[i];

    const float *output = open_gate(step, 3, &recurrent->gate, peephole(step, 2));
    host_unary_row(&recurrent->state, OAR_FLOAT32, step->h, step->c, step->hidden);
    multiply(step, step->h, output, step->h);
}

#define HOST_X(id, name) name##_step,
static void (*const kinds[])(const cell *step) = {OAR_RECURRENT_KINDS(HOST_X)};
#undef HOST_X

/* ---- The op ---- */

static float *row_of(host_tensor matrix, int64_t row)
{
    return (float *)matrix.data + row * matrix.shape->dims[1];
}

static void run_sequence(const host_call *call, cell *step, int64_t n)
{
    const oar_recurrent_attrs *recurrent = step->recurrent;
    const int64_t start = ((const int64_t *)host_input(call, OAR_RECURRENT_STARTS).data)[n];
    const int64_t length = ((const int64_t *)host_input(call, OAR_RECURRENT_LENGTHS).data)[n];

    step->h = row_of(host_output(call, LAST_H), n);
    if (recurrent->kind == OAR_RECURRENT_LSTM)
        step->c = row_of(host_output(call, LAST_C), n);

    for (int64_t done = 0; done < length; done++) {
        const int64_t t = recurrent->is_reversed ? length - 1 - done : done;
        const int64_t row = start + t * recurrent->row_step;

        step->p = row_of(host_input(call, OAR_RECURRENT_X), row);
        kinds[recurrent->kind](step);
        memcpy(row_of(host_output(call, EVERY_H), row), step->h, step->hidden * sizeof(float));
        if (step->c)
            memcpy(row_of(host_output(call, EVERY_C), row), step->c, step->hidden * sizeof(float));
    }
}

static void run_sequences(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const host_call *call = context;
    const host_tensor weight = host_input(call, OAR_RECURRENT_WEIGHT);
    cell step = {
        .recurrent = &call->attrs->recurrent,
        .hidden = weight.shape->dims[1],
        .weight = weight.data,
        .bias = host_input(call, OAR_RECURRENT_BIAS).data,
        .peepholes = host_input(call, OAR_RECURRENT_PEEPHOLES).data,
        .q = host_scratch(call, thread),
    };

    for (int64_t n = begin; n < end; n++)
        run_sequence(call, &step, n);
}

/* Fills an output with `first`, or with zeros if that is NULL. */
static void start_output(const host_call *call, uint32_t index, const float *first)
{
    const host_tensor y = host_output(call, index);
    const size_t bytes = oar_shape_count(y.shape) * sizeof(float);

    if (bytes && first)
        memcpy(y.data, first, bytes);
    else if (bytes)
        memset(y.data, 0, bytes);
}

void host_recurrent(const host_call *call)
{
    const oar_shape *x = host_input(call, OAR_RECURRENT_X).shape;
    const oar_shape *state = host_output(call, LAST_H).shape;
    const int64_t sequences = state->dims[0], work = oar_shape_count(x) * state->dims[1];

    start_output(call, EVERY_H, NULL);
    start_output(call, LAST_H, host_input(call, OAR_RECURRENT_FIRST_H).data);
    if (call->attrs->recurrent.kind == OAR_RECURRENT_LSTM) {
        start_output(call, EVERY_C, NULL);
        start_output(call, LAST_C, host_input(call, OAR_RECURRENT_FIRST_C).data);
    }
    if (sequences > 0)
        host_parallel(call, sequences, work / sequences, run_sequences, (void *)call);
}

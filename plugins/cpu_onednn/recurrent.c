/* recurrent. A thread takes a few sequences at a time from their start to their end, so that they
 * share each reading of the weights. Their state lives in the outputs that hold the last state.
 *
 * A step's product is too small to repay a call of oneDNN. Here each sum runs through the hidden
 * units in order, so its bits do not depend on which sequences are taken together. */
#include "../common/sequences.h"
#include "product.h"

#include <string.h>

/* The weights are packed as [gate][panel][hidden unit][PANEL_COLUMNS]. A tile is TILE panels of
 * one sequence, or fewer of more: eight vectors of sums, which hides the latency of adding. */
#define PANEL_VECTORS 2
#define PANEL_COLUMNS (PANEL_VECTORS * LANES)
#define TILE TOGETHER

typedef struct recurrence {
    const oar_recurrent_attrs *attrs;
    int64_t gates, hidden;
    int64_t width; /* of a gate, in whole panels */
    const float *weights;
} recurrence;

#define PRODUCTS_PER_US 12000 /* with the gates */

static recurrence plan_recurrence(const oar_node *node)
{
    const int64_t *dims = node->inputs[OAR_RECURRENT_WEIGHT]->shape.dims;
    return (recurrence){.attrs = &node->attrs.recurrent,
                        .gates = dims[0] / dims[1],
                        .hidden = dims[1],
                        .width = round_up(dims[1], PANEL_COLUMNS)};
}

static int64_t cell_floats(const recurrence *plan)
{
    return (plan->gates + 1) * plan->width;
}

oar_status offer_recurrent(const oar_request *request)
{
    const recurrence plan = plan_recurrence(request->nodes[0]);
    const int64_t rows = request->inputs[OAR_RECURRENT_X]->shape.dims[0];
    oar_operand inputs[OAR_RECURRENT_OPERANDS] = {0};

    if (!request->inputs[OAR_RECURRENT_WEIGHT]->is_constant)
        return core->fail(OAR_UNSUPPORTED, "its weights are no constant");
    for (uint32_t i = 0; i < request->input_count; i++)
        inputs[i].value = i == OAR_RECURRENT_WEIGHT ? NULL : request->inputs[i];

    /* Before the steps, the scratch holds a flag for each row. */
    const int64_t share = larger(TILE * cell_floats(&plan) * (int64_t)sizeof(float),
                                 round_up(divide_up(rows, request->threads), 64));
    return core->propose(
        request,
        &(oar_candidate){.size = sizeof(oar_candidate),
                         .name = "recurrent",
                         .variant = VARIANT_recurrent,
                         .inputs = inputs,
                         .input_count = request->input_count,
                         .scratch_bytes = share * request->threads,
                         .cost_us = (float)rows * (float)(plan.gates * plan.hidden * plan.hidden) /
                                    PRODUCTS_PER_US});
}

static oar_status pack_weights(void *context, const void *data, oar_packed *packed)
{
    const recurrence *plan = context;
    const int64_t hidden = plan->hidden;
    const size_t bytes = plan->gates * plan->width * hidden * sizeof(float);
    float *panel = core->allocate(bytes);

    if (!panel)
        return OAR_NO_MEMORY;
    *packed = (oar_packed){panel, bytes, core->free};
    for (int64_t gate = 0; gate < plan->gates; gate++)
        for (int64_t first = 0; first < hidden; first += PANEL_COLUMNS) {
            copy_block(
                (block){panel, PANEL_COLUMNS, hidden, smaller(PANEL_COLUMNS, hidden - first)},
                (source){(const float *)data + (gate * hidden + first) * hidden, 1, hidden});
            panel += hidden * PANEL_COLUMNS;
        }
    return OAR_OK;
}

static oar_status prepare_recurrent(kernel *self, const oar_preparation *preparation)
{
    static const char packing[] = "recurrent";
    recurrence *plan = new_state(self, sizeof *plan);
    void *weights;

    if (!plan)
        return OAR_NO_MEMORY;
    *plan = plan_recurrence(self->node);
    TRY(core->pack(preparation, self->node->inputs[OAR_RECURRENT_WEIGHT], packing, sizeof packing,
                   pack_weights, plan, &weights));
    plan->weights = weights;
    return OAR_OK;
}

/* ---- The product ---- */

INLINED void multiply_tile(const batch *step, int rows, int64_t column, int panel_count)
{
    const int64_t hidden = step->plan->hidden;
    const int vectors = panel_count * PANEL_VECTORS;
    const vector *weights = (const vector *)(step->plan->weights + column * hidden);
    vector sums[TILE * PANEL_VECTORS] = {0};

    for (int64_t unit = 0; unit < hidden; unit++) {
#pragma GCC unroll 8
        for (int i = 0; i < rows * vectors; i++) {
            const int64_t panel = i % vectors / PANEL_VECTORS;
            sums[i] += step->cells[i / vectors].h[unit] *
                       weights[(panel * hidden + unit) * PANEL_VECTORS + i % PANEL_VECTORS];
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < rows * vectors; i++)
        ((vector *)(step->cells[i / vectors].q + column))[i % vectors] = sums[i];
}

INLINED void multiply_rows(const batch *step, int rows, int64_t column, int64_t end)
{
    const int64_t tile_columns = TILE / rows * PANEL_COLUMNS;

    for (; column + tile_columns <= end; column += tile_columns)
        multiply_tile(step, rows, column, TILE / rows);
    for (; column < end; column += PANEL_COLUMNS)
        multiply_tile(step, rows, column, 1);
}

VECTORISED static void multiply_batch(const batch *step, int64_t column, int64_t end)
{
    if (step->count == 1)
        multiply_rows(step, 1, column, end);
    else if (step->count == 2)
        multiply_rows(step, 2, column, end);
    else if (step->count == 3)
        multiply_rows(step, 3, column, end);
    else
        multiply_rows(step, TILE, column, end);
}

/* ---- The parts of a step ---- */

static float *gate_of(const batch *step, const cell *one, int64_t gate)
{
    return one->q + gate * step->plan->width;
}

static void combine_units(const batch *step, int32_t kind, float *to, const float *a,
                          const float *b)
{
    combine_blocks(kind, (block){to, 0, 1, step->plan->hidden}, (source){a, 0, 1},
                   (source){b, 0, 1});
}

/* Adds to `count` gates of q their part of `terms`, which has a number for every gate and unit. */
static void add_to_gates(const batch *step, const cell *one, int64_t gate, int64_t count,
                         const float *terms)
{
    const int64_t hidden = step->plan->hidden;
    const block q = {gate_of(step, one, gate), step->plan->width, count, hidden};

    combine_blocks(OAR_BINARY_ADD, q, block_source(q), (source){terms + gate * hidden, hidden, 1});
}

/* q = weight h + bias, for `count` gates of every cell. */
static void project(const batch *step, int64_t gate, int64_t count)
{
    multiply_batch(step, gate * step->plan->width, (gate + count) * step->plan->width);
    for (int i = 0; i < step->count && step->bias; i++)
        add_to_gates(step, &step->cells[i], gate, count, step->bias);
}

/* Turns `count` gates of q into function(p + q), and gives the first. */
static float *activate(const batch *step, const cell *one, int64_t gate, int64_t count,
                       const oar_unary_attrs *function)
{
    const float clip = step->plan->attrs->clip;
    float *q = gate_of(step, one, gate);

    add_to_gates(step, one, gate, count, one->p);
    if (clip > 0)
        apply_function(&(oar_unary_attrs){OAR_UNARY_CLIP, -clip, clip}, q, q,
                       count * step->plan->width);
    apply_function(function, q, q, count * step->plan->width);
    return q;
}

static void add_peephole(const batch *step, const cell *one, int64_t gate, int64_t peephole)
{
    float *q = gate_of(step, one, gate), *spare = gate_of(step, one, step->plan->gates);

    if (!step->peepholes)
        return;
    combine_units(step, OAR_BINARY_MUL, spare, step->peepholes + peephole * step->plan->hidden,
                  one->c);
    combine_units(step, OAR_BINARY_ADD, q, q, spare);
}

/* state = kept state + admitted fresh. `fresh` is spoiled. */
static void renew(const batch *step, float *state, const float *kept, const float *admitted,
                  float *fresh)
{
    combine_units(step, OAR_BINARY_MUL, state, kept, state);
    combine_units(step, OAR_BINARY_MUL, fresh, admitted, fresh);
    combine_units(step, OAR_BINARY_ADD, state, state, fresh);
}

/* ---- The kinds ---- */

static void plain_step(const batch *step)
{
    project(step, 0, 1);
    for (const cell *one = step->cells; one < step->cells + step->count; one++)
        memcpy(one->h, activate(step, one, 0, 1, &step->plan->attrs->candidate),
               step->plan->hidden * sizeof(float));
}

static void gru_step(const batch *step)
{
    enum { R, Z, N, SPARE };
    static const oar_unary_attrs complement = {OAR_UNARY_LINEAR, -1, 1};
    const oar_recurrent_attrs *attrs = step->plan->attrs;
    batch reset = *step; /* has r h in the place of h */

    project(step, R, attrs->resets_product ? 3 : 2);
    for (cell *one = reset.cells; one < reset.cells + reset.count; one++) {
        const float *r = activate(step, one, R, 2, &attrs->gate);
        float *q = gate_of(step, one, N), *spare = gate_of(step, one, SPARE);

        if (attrs->resets_product)
            combine_units(step, OAR_BINARY_MUL, q, r, q);
        else
            combine_units(step, OAR_BINARY_MUL, spare, r, one->h);
        one->h = spare;
    }
    if (!attrs->resets_product)
        project(&reset, N, 1);

    for (const cell *one = step->cells; one < step->cells + step->count; one++) {
        float *z = gate_of(step, one, Z), *spare = gate_of(step, one, SPARE);

        apply_function(&complement, spare, z, step->plan->hidden);
        renew(step, one->h, z, spare, activate(step, one, N, 1, &attrs->candidate));
    }
}

static void lstm_step(const batch *step)
{
    enum { INPUT, FORGET, CANDIDATE, OUTPUT };
    const oar_recurrent_attrs *attrs = step->plan->attrs;

    project(step, INPUT, 4);
    for (const cell *one = step->cells; one < step->cells + step->count; one++) {
        add_peephole(step, one, INPUT, 0);
        add_peephole(step, one, FORGET, 1);
        activate(step, one, INPUT, 2, &attrs->gate);
        renew(step, one->c, gate_of(step, one, FORGET), gate_of(step, one, INPUT),
              activate(step, one, CANDIDATE, 1, &attrs->candidate));
        add_peephole(step, one, OUTPUT, 2);
        apply_function(&attrs->state, one->h, one->c, step->plan->hidden);
        combine_units(step, OAR_BINARY_MUL, one->h, activate(step, one, OUTPUT, 1, &attrs->gate),
                      one->h);
    }
}

#define X(id, name) name##_step,
static void (*const kinds[])(const batch *step) = {OAR_RECURRENT_KINDS(X)};
#undef X

/* ---- The sequences ---- */

static void run_together(const job *work, range sequences, float *scratch)
{
    const recurrence *plan = work->kernel->state;

    for (int64_t done = 0;; done++) {
        const batch step =
            gather_batch(work->binding, plan, sequences, done, scratch, cell_floats(plan));
        if (step.count == 0)
            return;

        kinds[plan->attrs->kind](&step);
        keep_states(work->binding, &step, plan->hidden);
    }
}

static void run_sequences(void *context, int64_t begin, int64_t end, int32_t thread)
{
    for (int64_t first = begin; first < end; first += TILE)
        run_together(context, (range){first, smaller(first + TILE, end)},
                     thread_scratch(context, thread));
}

static void run_recurrent(job *work)
{
    const oar_node *node = work->kernel->node;
    const oar_shape *x = &node->inputs[OAR_RECURRENT_X]->shape;
    const oar_shape *state = &node->outputs[LAST_H]->shape;

    work->status = check_sequences(work->binding);
    if (work->status != OAR_OK)
        return;
    start_sequences(work->binding);
    run_items(work, state->dims[0], product_effort(oar_shape_count(x), state->dims[1]),
              run_sequences);
}

const kernel_type recurrent_kernel = {prepare_recurrent, run_recurrent};

/* recurrent. A thread takes a few sequences at a time from their start to their end, so that each
 * step is one product for all of them. Their state lives in the outputs that hold the last state.
 */
#include "../common/sequences.h"
#include "product.h"

typedef struct recurrence {
    const oar_recurrent_attrs *attrs;
    int64_t gates, hidden;
    weight_matrices matrices; /* one for all gates, unless the last must wait for the others */
    packed_matrix weights;
} recurrence;

static recurrence plan_recurrence(const oar_node *node)
{
    const oar_recurrent_attrs *attrs = &node->attrs.recurrent;
    const int64_t *dims = node->inputs[OAR_RECURRENT_WEIGHT]->shape.dims, hidden = dims[1];
    const int64_t count = attrs->kind == OAR_RECURRENT_GRU && !attrs->resets_product ? 3 : 1;

    return (recurrence){
        .attrs = attrs,
        .gates = dims[0] / hidden,
        .hidden = hidden,
        .matrices = {{NULL, hidden, dims[0] / count, 1, hidden, 1}, count, hidden * hidden}};
}

static int64_t cell_floats(const recurrence *plan)
{
    return (plan->gates + 1) * plan->hidden;
}

static float recurrence_cost(const recurrence *plan, int64_t rows, int64_t sequences)
{
    const int64_t together = smaller(sequences, TOGETHER);

    return (float)divide_up(rows, together) *
               multiply_cost(together, plan->hidden, plan->gates * plan->hidden) +
           function_cost(OAR_UNARY_SIGMOID, rows * cell_floats(plan));
}

static oar_status offer_recurrent(const oar_request *request)
{
    const recurrence plan = plan_recurrence(request->nodes[0]);
    const int64_t rows = request->inputs[OAR_RECURRENT_X]->shape.dims[0];
    oar_operand inputs[OAR_RECURRENT_OPERANDS] = {0};

    if (!request->inputs[OAR_RECURRENT_WEIGHT]->is_constant)
        return core->fail(OAR_UNSUPPORTED, "its weights are no constant");
    if (!has_function(plan.attrs->gate.kind) || !has_function(plan.attrs->candidate.kind) ||
        !has_function(plan.attrs->state.kind))
        return core->fail(OAR_UNSUPPORTED, "it has no kernel for this function");
    for (uint32_t i = 0; i < request->input_count; i++)
        inputs[i].value = i == OAR_RECURRENT_WEIGHT ? NULL : request->inputs[i];

    const uint64_t cell_bytes = scratch_for(request->threads, TOGETHER * cell_floats(&plan));
    return core->propose(
        request, &(oar_candidate){.size = sizeof(oar_candidate),
                                  .name = "recurrent",
                                  .variant = VARIANT_recurrent,
                                  .inputs = inputs,
                                  .input_count = request->input_count,
                                  .scratch_bytes = (uint64_t)larger((int64_t)cell_bytes, rows),
                                  .cost_us = recurrence_cost(
                                      &plan, rows, request->outputs[LAST_H]->shape.dims[0])});
}

static oar_status prepare_recurrent(kernel *self, const oar_preparation *preparation)
{
    recurrence *plan = self->state;

    *plan = plan_recurrence(self->node);
    return pack_constant(preparation, self->node->inputs[OAR_RECURRENT_WEIGHT], &plan->matrices,
                         &plan->weights);
}

/* ---- The parts of a step ---- */

typedef enum combination { ADD, MULTIPLY, ACCUMULATE } combination;

/* to = a + b, to = a b, or to += a b. */
INLINED void combine(combination how, float *to, const float *a, const float *b, int64_t count)
{
    for (int64_t at = 0; at < count; at += LANES) {
        const int64_t left = count - at;
        const vec x = vec_load_up_to(a + at, left), y = vec_load_up_to(b + at, left);
        const vec result = how == ADD        ? x + y
                           : how == MULTIPLY ? x * y
                                             : vec_fma(x, y, vec_load_up_to(to + at, left));

        vec_store_up_to(to + at, result, left);
    }
}

static float *gate_of(const batch *step, const cell *one, int64_t gate)
{
    return one->q + gate * step->plan->hidden;
}

/* One matrix's part of q = weight h + bias. */
static void project(const batch *step, int64_t matrix)
{
    const recurrence *plan = step->plan;
    int32_t starts[TOGETHER];
    product task = {.rows = step->count,
                    .input = step->cells->h,
                    .starts = starts,
                    .weights = plan->weights,
                    .bias = step->bias ? step->bias + matrix * plan->hidden : NULL,
                    .output = gate_of(step, step->cells, matrix),
                    .output_step = cell_floats(plan)};

    for (int i = 0; i < step->count; i++)
        starts[i] = (int32_t)(step->cells[i].h - step->cells->h);
    task.weights.data += matrix * matrix_floats(&plan->matrices);
    multiply(&task);
}

/* Turns some gates of q into function(p + q). */
static float *activate(const batch *step, const cell *one, int64_t gate, int64_t gates,
                       const oar_unary_attrs *function)
{
    const float clip = step->plan->attrs->clip;
    const int64_t count = gates * step->plan->hidden;
    float *q = gate_of(step, one, gate);

    combine(ADD, q, q, one->p + gate * step->plan->hidden, count);
    if (clip > 0)
        apply_function(&(oar_unary_attrs){OAR_UNARY_CLIP, -clip, clip}, q, q, count);
    apply_function(function, q, q, count);
    return q;
}

static void add_peephole(const batch *step, const cell *one, int64_t gate, int64_t peephole)
{
    const int64_t hidden = step->plan->hidden;
    float *q = gate_of(step, one, gate);

    if (step->peepholes)
        combine(ACCUMULATE, q, step->peepholes + peephole * hidden, one->c, hidden);
}

/* state = kept state + admitted fresh. */
static void renew(float *state, const float *kept, const float *admitted, const float *fresh,
                  int64_t hidden)
{
    combine(MULTIPLY, state, kept, state, hidden);
    combine(ACCUMULATE, state, admitted, fresh, hidden);
}

/* ---- The kinds ---- */

static void plain_step(const batch *step)
{
    project(step, 0);
    for (const cell *one = step->cells; one < step->cells + step->count; one++)
        memcpy(one->h, activate(step, one, 0, 1, &step->plan->attrs->candidate),
               (size_t)step->plan->hidden * sizeof(float));
}

static void gru_step(const batch *step)
{
    enum { R, Z, N, SPARE };
    const oar_recurrent_attrs *attrs = step->plan->attrs;
    const int64_t hidden = step->plan->hidden;
    batch reset = *step; /* has r h in the place of h */

    project(step, R);
    if (!attrs->resets_product)
        project(step, Z);
    for (cell *one = reset.cells; one < reset.cells + reset.count; one++) {
        const float *r = activate(step, one, R, 2, &attrs->gate);
        float *scaled = gate_of(step, one, attrs->resets_product ? N : SPARE);

        combine(MULTIPLY, scaled, r, attrs->resets_product ? scaled : one->h, hidden);
        one->h = scaled;
    }
    if (!attrs->resets_product)
        project(&reset, N);

    for (const cell *one = step->cells; one < step->cells + step->count; one++) {
        float *z = gate_of(step, one, Z), *rest = gate_of(step, one, SPARE);

        apply_function(&(oar_unary_attrs){OAR_UNARY_LINEAR, -1, 1}, rest, z, hidden);
        renew(one->h, z, rest, activate(step, one, N, 1, &attrs->candidate), hidden);
    }
}

static void lstm_step(const batch *step)
{
    enum { INPUT, FORGET, CANDIDATE, OUTPUT };
    const oar_recurrent_attrs *attrs = step->plan->attrs;
    const int64_t hidden = step->plan->hidden;

    project(step, 0);
    for (const cell *one = step->cells; one < step->cells + step->count; one++) {
        add_peephole(step, one, INPUT, 0);
        add_peephole(step, one, FORGET, 1);
        activate(step, one, INPUT, 2, &attrs->gate);
        renew(one->c, gate_of(step, one, FORGET), gate_of(step, one, INPUT),
              activate(step, one, CANDIDATE, 1, &attrs->candidate), hidden);
        add_peephole(step, one, OUTPUT, 2);
        apply_function(&attrs->state, one->h, one->c, hidden);
        combine(MULTIPLY, one->h, activate(step, one, OUTPUT, 1, &attrs->gate), one->h, hidden);
    }
}

#define X(id, name) name##_step,
static void (*const kinds[])(const batch *step) = {OAR_RECURRENT_KINDS(X)};
#undef X

/* ---- The sequences ---- */

/* Takes the next step of those sequences that have more than `done`, if there are any. */
static bool take_step(const job *work, range sequences, int64_t done, float *scratch)
{
    const recurrence *plan = work->kernel->state;
    const batch step =
        gather_batch(work->binding, plan, sequences, done, scratch, cell_floats(plan));

    if (!step.count)
        return false;
    kinds[plan->attrs->kind](&step);
    keep_states(work->binding, &step, plan->hidden);
    return true;
}

static void run_sequences(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    float *scratch = thread_scratch(work, thread, TOGETHER * cell_floats(work->kernel->state));

    for (int64_t first = begin; first < end; first += TOGETHER)
        for (int64_t done = 0;
             take_step(work, (range){first, smaller(first + TOGETHER, end)}, done, scratch);)
            done++;
}

static void run_recurrent(job *work)
{
    work->status = check_sequences(work->binding);
    if (work->status != OAR_OK)
        return;
    start_sequences(work->binding);
    run_items(work, work->kernel->node->outputs[LAST_H]->shape.dims[0], run_sequences);
}

const kernel_type recurrent_kernel = {OP_BIT(OAR_OP_RECURRENT), offer_recurrent, sizeof(recurrence),
                                      prepare_recurrent, run_recurrent};

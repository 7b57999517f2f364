/* reduce, and pooling over a whole picture, in either layout.
 *
 * Each pass shrinks one run of adjacent reduced axes by up to FAN_IN. That gives the threads work
 * even where the output is one pixel, and a long sum loses little to rounding. */
#include "blocks.h"
#include "kernel.h"

#define FAN_IN 128
#define BLOCK_COLUMNS 1024
#define WIDE_ROW 96

/* Four runs of axes at most, each in two stages, and nine passes for 2^63 elements. */
#define MAX_PASSES 20

/* From [outer, length, inner] to [outer, parts, inner]. */
typedef struct pass {
    int64_t outer, length, parts, inner;
    int64_t scratch_offset; /* of its result, in floats; the last pass writes the output */
} pass;

typedef struct reduction {
    int32_t combiner; /* an OAR_BINARY_ kind */
    float divisor;
    pass passes[MAX_PASSES];
    int32_t pass_count;
    int64_t scratch_floats;
} reduction;

typedef struct running_pass {
    const reduction *plan;
    const pass *pass;
    const float *from;
    float *to;
    float divisor;
} running_pass;

static const int32_t combiners[OAR_REDUCE_COUNT] = {
    [OAR_REDUCE_SUM] = OAR_BINARY_ADD,     [OAR_REDUCE_MEAN] = OAR_BINARY_ADD,
    [OAR_REDUCE_MAX] = OAR_BINARY_MAX,     [OAR_REDUCE_MIN] = OAR_BINARY_MIN,
    [OAR_REDUCE_PRODUCT] = OAR_BINARY_MUL,
};

static oar_reduce_attrs reduce_attrs(const oar_node *node)
{
    if (node->op == OAR_OP_REDUCE)
        return node->attrs.reduce;
    return (oar_reduce_attrs){.kind = node->attrs.pool.kind == OAR_POOL_MAX ? OAR_REDUCE_MAX
                                                                            : OAR_REDUCE_MEAN,
                              .axes = ~3u};
}

static void add_passes(reduction *plan, int64_t outer, int64_t length, int64_t inner)
{
    do {
        const int64_t parts = divide_up(length, FAN_IN);

        if (plan->pass_count > 0) {
            pass *previous = &plan->passes[plan->pass_count - 1];
            previous->scratch_offset = plan->scratch_floats;
            plan->scratch_floats += previous->outer * previous->parts * previous->inner;
        }
        plan->passes[plan->pass_count++] = (pass){outer, length, parts, inner, 0};
        length = parts;
    } while (length > 1);
}

/* Short rows, such as pixels of a few channels, are first combined many side by side. */
static void add_axes(reduction *plan, int64_t outer, int64_t length, int64_t inner)
{
    int64_t joined = 1;

    while (inner > 1 && joined * inner < WIDE_ROW && length % (2 * joined) == 0 &&
           length >= 16 * joined)
        joined *= 2;
    add_passes(plan, outer, length / joined, joined * inner);
    if (joined > 1)
        add_passes(plan, outer, joined, inner);
}

static reduction plan_reduction(const oar_node *node, int32_t layout)
{
    const oar_reduce_attrs attrs = reduce_attrs(node);
    const oar_shape *shape = &node->inputs[0]->shape;
    const int64_t count = oar_shape_count(shape), kept = oar_shape_count(&node->outputs[0]->shape);
    reduction plan = {.combiner = combiners[attrs.kind], .divisor = 1};
    int64_t outer = 1, length = 1, inner = count;

    for (int32_t position = 0; position < shape->rank; position++) {
        const int32_t axis = axis_at(shape, layout, position);
        const int64_t size = shape->dims[axis];

        if (attrs.axes >> axis & 1) {
            length *= size;
        } else if (size > 1) {
            if (length > 1)
                add_axes(&plan, outer, length, inner);
            outer *= size;
            length = 1;
        }
        inner /= size;
    }
    if (length > 1)
        add_passes(&plan, outer, length, 1);
    if (plan.pass_count == 0)
        add_passes(&plan, 1, 1, count);
    if (attrs.kind == OAR_REDUCE_MEAN)
        plan.divisor = (float)count / (float)kept;
    return plan;
}

oar_status offer_reduce(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    oar_candidate candidate = {.name = "reduce", .variant = VARIANT_reduce};

    for (int32_t layout = last_layout(&node->inputs[0]->shape); layout >= 0; layout--) {
        candidate.scratch_bytes =
            (uint64_t)plan_reduction(node, layout).scratch_floats * sizeof(float);
        TRY(propose(request, candidate, layout, layout));
    }
    return OAR_OK;
}

static oar_status prepare_reduce(kernel *self, const oar_preparation *preparation)
{
    reduction *plan = new_state(self, sizeof *plan);

    if (!plan)
        return OAR_NO_MEMORY;
    *plan = plan_reduction(self->node, preparation->candidate->inputs[0].form.layout);
    return OAR_OK;
}

static void reduce_parts(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const running_pass *running = context;
    const pass *step = running->pass;
    const int32_t combiner = running->plan->combiner;
    const int64_t across = divide_up(step->inner, BLOCK_COLUMNS);
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t column = item % across * BLOCK_COLUMNS, part = item / across;
        const int64_t first = part % step->parts * FAN_IN;
        const int64_t rows = smaller(FAN_IN, step->length - first);
        const float *from =
            running->from + (part / step->parts * step->length + first) * step->inner + column;
        const block total = {running->to + part * step->inner + column, 0, 1,
                             smaller(BLOCK_COLUMNS, step->inner - column)};

        if (step->inner == 1) {
            *total.data = fold_row(combiner, from, rows) / running->divisor;
            continue;
        }
        copy_block(total, (source){from, 0, 1});
        accumulate_rows(combiner, total.data, total.columns, from + step->inner, step->inner,
                        rows - 1);
        if (running->divisor != 1)
            combine_blocks(OAR_BINARY_DIV, total, block_source(total),
                           (source){&running->divisor, 0, 0});
    }
}

static void run_reduce(job *work)
{
    const reduction *plan = work->kernel->state;
    const float *from = job_input(work, 0);

    for (int32_t i = 0; i < plan->pass_count; i++) {
        const pass *step = &plan->passes[i];
        const bool is_last = i == plan->pass_count - 1;
        float *to = is_last ? job_output(work)
                            : (float *)work->binding->scratch.base + step->scratch_offset;
        running_pass running = {plan, step, from, to, is_last ? plan->divisor : 1};

        core->parallel_for(
            useful_threads(work->binding->threads, step->outer * step->length * step->inner),
            step->outer * step->parts * divide_up(step->inner, BLOCK_COLUMNS), reduce_parts,
            &running);
        from = to;
    }
}

const kernel_type reduce_kernel = {prepare_reduce, run_reduce};

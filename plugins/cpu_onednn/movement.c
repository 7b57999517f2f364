/* The ops that only move data: convert, reshape, transpose, slice, expand and pad. */
#include "walk.h"

/* How much slower a copy is where it cannot read adjacent elements. */
#define SCATTERED_COST 4

/* Where the output's elements lie in the input. */
static strides rearranged_strides(const oar_node *node, int32_t layout)
{
    const strides input = strides_of(&node->inputs[0]->shape, layout);
    strides result = input;

    for (int32_t axis = 0; axis < node->inputs[0]->shape.rank; axis++) {
        if (node->op == OAR_OP_TRANSPOSE) {
            result.steps[axis] = input.steps[node->attrs.transpose.order[axis]];
        } else if (node->op == OAR_OP_SLICE) {
            result.offset += node->attrs.slice.starts[axis] * input.steps[axis];
            /* The step of a slice that takes one element may be of any size. */
            if (node->outputs[0]->shape.dims[axis] > 1)
                result.steps[axis] *= node->attrs.slice.steps[axis];
        }
    }
    return result;
}

static walk plan_rearrangement(const oar_node *node, int32_t input_layout, int32_t output_layout)
{
    const oar_shape *shape = &node->outputs[0]->shape;
    const strides tensors[WALK_TENSORS] = {strides_of(shape, output_layout),
                                           rearranged_strides(node, input_layout)};

    return plan_walk(shape, output_layout, tensors);
}

static oar_status propose_copy(const oar_request *request, int32_t input_layout,
                               int32_t output_layout)
{
    const oar_node *node = request->nodes[0];
    const walk plan = plan_rearrangement(node, input_layout, output_layout);
    const int64_t slowness = plan.columns.steps[WALK_A] == 1 ? 1 : SCATTERED_COST;
    oar_candidate candidate = {.name = "copy",
                               .variant = VARIANT_copy,
                               .cost_us = (float)(2 * plan.elements * slowness) / ELEMENTS_PER_US};

    if (node->op != OAR_OP_CONVERT && walk_moves_nothing(&plan) &&
        plan.elements == oar_shape_count(&node->inputs[0]->shape))
        candidate = (oar_candidate){.name = "view", .is_view = 1};
    return propose(request, candidate, input_layout, output_layout);
}

oar_status offer_convert(const oar_request *request)
{
    const oar_form from = request->nodes[0]->attrs.convert.from;
    const bool has_own_type = from.dtype == OAR_NO_DTYPE || from.dtype == request->inputs[0]->dtype;

    if (from.layout > OAR_LAYOUT_NHWC || !has_own_type)
        return core->fail(OAR_UNSUPPORTED, "it converts only between nchw and nhwc");
    return propose_copy(request, from.layout,
                        from.layout == OAR_LAYOUT_NCHW ? OAR_LAYOUT_NHWC : OAR_LAYOUT_NCHW);
}

/* A transpose changes the layout for nothing; the others keep it. */
oar_status offer_rearrangement(const oar_request *request)
{
    const int32_t last = last_layout(&request->outputs[0]->shape);

    for (int32_t from = last; from >= 0; from--)
        for (int32_t to = last; to >= 0; to--)
            if (from == to || request->nodes[0]->op == OAR_OP_TRANSPOSE)
                TRY(propose_copy(request, from, to));
    return OAR_OK;
}

static oar_status prepare_copy(kernel *self, const oar_preparation *preparation)
{
    const oar_candidate *candidate = preparation->candidate;
    walk *plan = new_state(self, sizeof *plan);

    if (!plan)
        return OAR_NO_MEMORY;
    *plan = plan_rearrangement(self->node, candidate->inputs[0].form.layout,
                               candidate->outputs[0].form.layout);
    return OAR_OK;
}

static void run_copy(job *work)
{
    walk_copy(work, work->kernel->state, job_input(work, 0));
}

const kernel_type copy_kernel = {prepare_copy, run_copy};

oar_status offer_pad(const oar_request *request)
{
    return propose_in_each_layout(request, (oar_candidate){.name = "pad", .variant = VARIANT_pad});
}

static oar_status prepare_pad(kernel *self, const oar_preparation *preparation)
{
    const oar_operand *x = preparation->candidate->inputs;
    strides tensors[WALK_TENSORS] = {operand_strides(preparation->candidate->outputs),
                                     operand_strides(x)};
    strides *inside = &tensors[WALK_OUTPUT];
    walk *plan = new_state(self, sizeof *plan);

    if (!plan)
        return OAR_NO_MEMORY;
    for (int32_t axis = 0; axis < x->value->shape.rank; axis++)
        inside->offset += self->node->attrs.pad.begins[axis] * inside->steps[axis];
    *plan = plan_walk(&x->value->shape, x->form.layout, tensors);
    return OAR_OK;
}

static void fill_padding(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    (void)thread;

    fill_block((block){job_output(work) + begin, 0, 1, end - begin},
               (float)work->kernel->node->attrs.pad.value);
}

static void run_pad(job *work)
{
    const int64_t count = oar_shape_count(&work->kernel->node->outputs[0]->shape);

    run_items(work, count, count, fill_padding);
    run_copy(work);
}

const kernel_type pad_kernel = {prepare_pad, run_pad};

oar_status offer_reshape(const oar_request *request)
{
    const oar_shape *from = &request->inputs[0]->shape, *to = &request->outputs[0]->shape;
    const oar_candidate view = {.name = "view", .is_view = 1};

    /* nhwc is unchanged by regrouping the axes after the channels. */
    if (request->inputs[0]->dtype == OAR_FLOAT32 && from->rank > 2 && to->rank > 2 &&
        from->dims[0] == to->dims[0] && from->dims[1] == to->dims[1])
        TRY(propose(request, view, OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC));
    return propose(request, view, OAR_LAYOUT_NCHW, OAR_LAYOUT_NCHW);
}

/* Finds the chains around a depthwise conv, and prepares them. */
#include "../depthwise.h"
#include "../low/offers.h"
#include "../neighbours.h"
#include "chain.h"
#include "channel_sums.h"

/* A chain as it is found. An ending without nodes is left out. */
typedef struct links {
    ending expand, middle, project;
    const oar_node *average;
} links;

static const oar_value *input_of(const links *found)
{
    return (found->expand.node_count ? &found->expand : &found->middle)
        ->nodes[0]
        ->inputs[OAR_PRODUCT_X];
}

/* A snap before the projection is done as its input is rounded. */
static chain join(const links *found, const multiplier *by, const oar_operand *inputs,
                  const oar_operand *output, int32_t threads)
{
    chain plan = {.middle = found->middle,
                  .average = found->average,
                  .input = inputs[CHAIN_X],
                  .addend = inputs[CHAIN_ADDEND],
                  .output = *output};

    if (found->expand.node_count)
        plan.expand = plan_pointwise(by, &found->expand, format_of(plan.input.form.dtype));
    if (found->project.node_count)
        plan.project = plan_pointwise(by, &found->project, FLOATS);
    if (found->project.node_count && found->middle.node_count > 1)
        plan.project.dense.grid = stored_for(by, found->middle.last);
    plan_chain(&plan, threads);
    return plan;
}

/* ---- Offers ---- */

static oar_operand bias_of(const ending *conv)
{
    return (oar_operand){.value =
                             conv->node_count ? conv->nodes[0]->inputs[OAR_PRODUCT_BIAS] : NULL};
}

static const oar_node **list_nodes(const oar_node **next, const ending *steps)
{
    for (uint32_t i = 0; i < steps->node_count; i++)
        *next++ = steps->nodes[i];
    return next;
}

static oar_status propose_chain(const low_choice *choice, const void *context)
{
    static const char *const names[2][3] = {
        {"conv_depthwise", "depthwise_project", "depthwise_average"},
        {"expand_depthwise", "expand_depthwise_project", "expand_depthwise_average"}};
    const oar_request *request = choice->request;
    const ending *last = &choice->ending;
    const bool projects = last->nodes[0] != request->nodes[0],
               is_low = choice->holding & LOW_OUTPUT;
    links found = *(const links *)context;

    *(projects ? &found.project : &found.middle) = *last;
    if (found.average && last->node_count > 1)
        return OAR_OK;

    const oar_operand inputs[CHAIN_OPERANDS] = {
        [CHAIN_X] =
            low_operand(request, input_of(&found), OAR_LAYOUT_NHWC, choice->holding & LOW_INPUT),
        [EXPAND_BIAS] = bias_of(&found.expand),
        [DEPTHWISE_BIAS] = bias_of(&found.middle),
        [CHAIN_ADDEND] = low_operand(request, last->addend, OAR_LAYOUT_NHWC, is_low),
        [PROJECT_BIAS] = bias_of(&found.project),
    };
    const oar_operand outputs[] = {low_operand(request, last->output, OAR_LAYOUT_NHWC, is_low),
                                   in_nhwc(found.average ? found.average->outputs[0] : NULL)};
    const chain plan = join(&found, choice->multiplier, inputs, outputs, request->threads);
    const uint64_t sums = found.average ? sums_bytes(&last->output->shape) : 0;
    const oar_node *nodes[3 * MOST_ENDING_NODES];
    const oar_node **end =
        list_nodes(list_nodes(list_nodes(nodes, &found.middle), &found.expand), &found.project);

    if (found.average)
        *end++ = found.average;
    return core->propose(
        request,
        &(oar_candidate){.size = sizeof(oar_candidate),
                         .name = names[plan.expand.conv != NULL][projects        ? 1
                                                                 : found.average ? 2
                                                                                 : 0],
                         .variant = VARIANT_conv_depthwise,
                         .nodes = nodes,
                         .node_count = (uint32_t)(end - nodes),
                         .inputs = inputs,
                         .input_count = projects ? CHAIN_OPERANDS : PROJECT_BIAS,
                         .outputs = outputs,
                         .output_count = found.average ? 2 : 1,
                         .scratch_bytes = scratch_for(request->threads, chain_floats(&plan)) + sums,
                         .cost_us = plan.cost});
}

static bool can_join(const oar_node *conv)
{
    return is_plain_pointwise(conv) && conv->inputs[OAR_PRODUCT_X]->shape.dims[1] <= MOST_LOW_DEPTH;
}

/* Inside a chain, a conv has no addend, and takes the snap after it if the place does. */
static bool find_inner_ending(const oar_request *request, const oar_node *conv, ending *found)
{
    if (request->place.precision != OAR_INT8 || !find_ending(conv, TO_SNAP, found))
        find_ending(conv, TO_PRODUCT, found);
    return !found->addend;
}

/* Proposes the chain as it is, and with each end that it could have. */
static oar_status propose_ends(const oar_request *request, links found)
{
    const oar_node *depthwise = request->nodes[0];
    const oar_value *x = input_of(&found), *result = found.middle.output;
    const oar_node *reader = private_reader(result, OAR_OP_CONV);

    TRY(propose_each_choice(request, x, depthwise, propose_chain, &found));
    if (found.middle.addend)
        return OAR_OK;
    if (can_join(reader) && reader->inputs[OAR_PRODUCT_X] == result)
        return propose_each_choice(request, x, reader, propose_chain, &found);
    for (uint32_t i = 0; i < result->reader_count && !found.average; i++)
        if (result == depthwise->outputs[0] && is_global_average(result->readers[i]))
            found.average = result->readers[i];
    return found.average ? propose_each_choice(request, x, depthwise, propose_chain, &found)
                         : OAR_OK;
}

/* The conv whose result, or the snap of that, is the depthwise conv's alone. */
static const oar_node *conv_before(const oar_node *depthwise)
{
    const oar_value *x = depthwise->inputs[OAR_PRODUCT_X];
    const oar_node *snap = private_producer(x, OAR_OP_SNAP);

    return private_producer(snap ? snap->inputs[0] : x, OAR_OP_CONV);
}

static oar_status offer_depthwise(const oar_request *request)
{
    const oar_node *node = request->nodes[0], *before = conv_before(node);
    links found = {0};

    if (!is_depthwise(node))
        return OAR_UNSUPPORTED;
    find_inner_ending(request, node, &found.middle);
    TRY(propose_ends(request, found));

    return can_join(before) && find_inner_ending(request, before, &found.expand) &&
                   found.expand.output == node->inputs[OAR_PRODUCT_X]
               ? propose_ends(request, found)
               : OAR_OK;
}

/* ---- Preparing ---- */

static oar_status prepare_chain(kernel *self, const oar_preparation *preparation)
{
    const oar_candidate *candidate = self->candidate;
    links found = {.middle = covered_ending(candidate, self->node)};
    chain *plan = self->state;

    for (uint32_t i = found.middle.node_count; i < candidate->node_count; i++) {
        const oar_node *node = candidate->nodes[i];

        if (node->op == OAR_OP_CONV)
            *(node == conv_before(self->node) ? &found.expand : &found.project) =
                covered_ending(candidate, node);
        else if (is_global_average(node))
            found.average = node;
    }
    *plan = join(&found, self->multiplier, candidate->inputs, candidate->outputs, self->threads);

    TRY(prepare_pointwise(preparation, &plan->expand));
    TRY(pack_filters(preparation, self->node, 1, &plan->filters));
    return prepare_pointwise(preparation, &plan->project);
}

const kernel_type conv_depthwise_kernel = {OP_BIT(OAR_OP_CONV), offer_depthwise, sizeof(chain),
                                           prepare_chain, run_chain};

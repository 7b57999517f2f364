#include "backend/candidate.h"

#include "backend/storage.h"
#include "base/status.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define REFUSE(...) oar__fail(OAR_BAD_PLUGIN, __VA_ARGS__)

bool oar__lists_value(const oar_operand *operands, uint32_t count, const oar_value *value)
{
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].value == value)
            return true;
    return false;
}

static bool has_value(const oar_value *const *values, uint32_t count, const oar_value *value)
{
    for (uint32_t i = 0; i < count; i++)
        if (values[i] == value)
            return true;
    return false;
}

static bool has_node(const oar_node *const *nodes, uint32_t count, const oar_node *node)
{
    for (uint32_t i = 0; i < count; i++)
        if (nodes[i] == node)
            return true;
    return false;
}

/* A region may have many thousands of nodes and outputs, and a candidate nearly always repeats the
 * request's lists. Those need no search. */
static bool repeats_request(const oar_request *request, const oar_candidate *candidate)
{
    bool repeats =
        candidate->node_count == request->node_count &&
        candidate->output_count == request->output_count &&
        !memcmp(candidate->nodes, request->nodes, request->node_count * sizeof *request->nodes);

    for (uint32_t i = 0; repeats && i < request->output_count; i++)
        repeats = candidate->outputs[i].value == request->outputs[i];
    return repeats && request->output_count;
}

/* ---- Nodes ---- */

static oar_status check_nodes(const oar_request *request, const oar_candidate *candidate)
{
    if (!candidate->node_count || candidate->nodes[0] != request->nodes[0])
        return REFUSE("it does not start with the node asked about");

    for (uint32_t i = 1; i < candidate->node_count; i++) {
        const oar_node *node = candidate->nodes[i];
        const bool is_region = request->node_count > 1;

        if (!node || (is_region ? !has_node(request->nodes, request->node_count, node)
                                : node->outputs[0]->producer != node))
            return REFUSE("its node %u is not of the %s", i, is_region ? "region" : "graph");
        if (has_node(candidate->nodes, i, node))
            return REFUSE("it covers '%s' twice", node->name);
    }
    return OAR_OK;
}

/* ---- Operands ---- */

static bool is_read(const oar_candidate *candidate, const oar_value *value)
{
    for (uint32_t i = 0; i < candidate->node_count; i++)
        if (has_value(candidate->nodes[i]->inputs, candidate->nodes[i]->input_count, value))
            return true;
    return false;
}

static bool is_made(const oar_candidate *candidate, const oar_value *value)
{
    for (uint32_t i = 0; i < candidate->node_count; i++)
        if (has_value(candidate->nodes[i]->outputs, candidate->nodes[i]->output_count, value))
            return true;
    return false;
}

/* An operand is most often where the request has it, and a concat may have thousands. */
static bool is_as_requested(const oar_request *request, const oar_candidate *candidate, uint32_t i)
{
    return i < request->input_count && i < candidate->input_count &&
           candidate->inputs[i].value == request->inputs[i];
}

static oar_status require_input(const oar_candidate *candidate, const oar_value *value)
{
    if (value && !value->is_constant &&
        !oar__lists_value(candidate->inputs, candidate->input_count, value))
        return REFUSE("it does not read '%s'", value->name);
    return OAR_OK;
}

/* For a candidate that covers just what was asked about. */
static oar_status check_requested_inputs(const oar_request *request, const oar_candidate *candidate)
{
    for (uint32_t i = 0; i < candidate->input_count; i++) {
        const oar_value *value = candidate->inputs[i].value;
        if (value && !is_as_requested(request, candidate, i) &&
            !has_value(request->inputs, request->input_count, value))
            return REFUSE("its input %u does not enter its nodes", i);
    }
    for (uint32_t i = 0; i < request->input_count; i++)
        if (!is_as_requested(request, candidate, i))
            OAR_TRY(require_input(candidate, request->inputs[i]));
    return OAR_OK;
}

static oar_status check_block_inputs(const oar_candidate *block)
{
    for (uint32_t i = 0; i < block->input_count; i++)
        if (block->inputs[i].value && !is_read(block, block->inputs[i].value))
            return REFUSE("its input %u does not enter its nodes", i);

    for (uint32_t n = 0; n < block->node_count; n++)
        for (uint32_t i = 0; i < block->nodes[n]->input_count; i++)
            if (!is_made(block, block->nodes[n]->inputs[i]))
                OAR_TRY(require_input(block, block->nodes[n]->inputs[i]));
    return OAR_OK;
}

static oar_status check_outputs(const oar_request *request, const oar_candidate *candidate)
{
    if (!candidate->output_count || !candidate->outputs[0].value)
        return REFUSE("it has no output");

    for (uint32_t i = 0; i < candidate->output_count; i++) {
        const oar_value *value = candidate->outputs[i].value;
        if (value && !is_made(candidate, value))
            return REFUSE("its output %u is not made by its nodes", i);
        if (value && oar__lists_value(candidate->outputs, i, value))
            return REFUSE("it writes '%s' twice", value->name);
    }
    for (uint32_t i = 0; candidate->node_count == request->node_count && i < request->output_count;
         i++)
        if (!oar__lists_value(candidate->outputs, candidate->output_count, request->outputs[i]))
            return REFUSE("it does not write '%s'", request->outputs[i]->name);
    return OAR_OK;
}

static oar_status check_forms(oar_device *device, const oar_operand *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].value)
            OAR_TRY(oar__check_form(device, &operands[i]));
    return OAR_OK;
}

/* ---- The rest ---- */

static oar_status check_numbers(const oar_candidate *candidate)
{
    if (candidate->input_count < 32 && candidate->in_place >> candidate->input_count)
        return REFUSE("`in_place` names an input that it does not have");
    if (candidate->scratch_bytes > OAR_MAX_STORAGE_BYTES)
        return REFUSE("it wants %" PRIu64 " bytes of scratch", candidate->scratch_bytes);
    if (!isfinite(candidate->cost_us) || candidate->cost_us < 0)
        return REFUSE("its cost is %g", (double)candidate->cost_us);
    return OAR_OK;
}

static oar_status check_conversion(oar_device *device, const oar_candidate *candidate)
{
    const oar_operand *input = candidate->inputs;
    const oar_operand from = {input->value, candidate->nodes[0]->attrs.convert.from};

    if (candidate->input_count != 1 ||
        !oar__same_form(oar__full_form(device, input), oar__full_form(device, &from)))
        return REFUSE("it converts from another form than the one asked about");
    if (candidate->output_count != 1 || candidate->outputs->form.memory != input->form.memory)
        return REFUSE("it converts into another memory");
    return OAR_OK;
}

static bool fits_within(const oar_storage *inner, const oar_storage *outer)
{
    if (inner->kind != outer->kind)
        return false;
    if (inner->kind == OAR_STORAGE_LINEAR)
        return oar__storage_bytes(inner) <= oar__storage_bytes(outer);
    return inner->width <= outer->width && inner->height <= outer->height;
}

static oar_status check_view(oar_device *device, const oar_candidate *view)
{
    const oar_operand *input = view->inputs, *output = view->outputs;
    oar_storage source, result;

    if (!view->input_count || !input->value || input->form.memory != output->form.memory)
        return REFUSE("it is a view with no input in the output's memory");
    if (view->output_count > 1)
        return REFUSE("it is a view with more than one output");
    OAR_TRY(oar__measure(oar__full_form(device, input), &input->value->shape, &source));
    OAR_TRY(oar__measure(oar__full_form(device, output), &output->value->shape, &result));
    return fits_within(&result, &source) ? OAR_OK
                                         : REFUSE("it is a view that its input cannot hold");
}

oar_status oar__check_candidate(oar_device *device, const oar_request *request,
                                const oar_candidate *candidate)
{
    if (!repeats_request(request, candidate)) {
        OAR_TRY(check_nodes(request, candidate));
        OAR_TRY(check_outputs(request, candidate));
    }
    OAR_TRY(candidate->node_count == request->node_count
                ? check_requested_inputs(request, candidate)
                : check_block_inputs(candidate));
    OAR_TRY(check_numbers(candidate));
    OAR_TRY(check_forms(device, candidate->inputs, candidate->input_count));
    OAR_TRY(check_forms(device, candidate->outputs, candidate->output_count));
    if (request->nodes[0]->op == OAR_OP_CONVERT)
        OAR_TRY(check_conversion(device, candidate));
    return candidate->is_view ? check_view(device, candidate) : OAR_OK;
}

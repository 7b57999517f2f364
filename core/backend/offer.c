#include "backend/offer.h"

#include "backend/storage.h"
#include "base/memory.h"
#include "base/status.h"

#include <string.h>

/* A plugin hands the request back to `propose`, which finds the rest here. */
typedef struct open_request {
    oar_request request;
    const oar_listed_place *place;
    oar_arena *arena;
    oar_options *options;
} open_request;

oar_request oar__request_for(const oar_node *const *node)
{
    return (oar_request){
        .nodes = node,
        .node_count = 1,
        .inputs = (*node)->inputs,
        .input_count = (*node)->input_count,
        .outputs = (*node)->outputs,
        .output_count = (*node)->output_count,
    };
}

/* Copies the plugin's operands or, if it gave none, makes plain ones of the request's values. */
static oar_status fill_operands(const open_request *open, const oar_operand **operands,
                                uint32_t *count, const oar_value *const *values,
                                uint32_t value_count)
{
    const oar_operand *given = *operands;

    *count = given ? *count : value_count;
    oar_operand *copy = OAR_NEW(open->arena, oar_operand, *count);
    if (!copy)
        return OAR_NO_MEMORY;

    for (uint32_t i = 0; i < *count; i++) {
        copy[i] = given ? given[i] : (oar_operand){.value = values[i]};
        if (!copy[i].value)
            continue;
        if (!copy[i].form.dtype)
            copy[i].form.dtype = copy[i].value->dtype;
        OAR_TRY(oar__check_form(open->place->device, &copy[i]));
    }
    *operands = copy;
    return OAR_OK;
}

bool oar__lists_value(const oar_operand *operands, uint32_t count, const oar_value *value)
{
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].value == value)
            return true;
    return false;
}

/* Blocks choose their own border, which the planner checks. */
static oar_status check_border(const oar_request *request, const oar_candidate *candidate)
{
    for (uint32_t i = 0; i < request->input_count; i++) {
        const oar_value *value = request->inputs[i];
        const bool is_in_place = i < candidate->input_count && candidate->inputs[i].value == value;
        if (value && !value->is_constant && !is_in_place &&
            !oar__lists_value(candidate->inputs, candidate->input_count, value))
            return oar__fail(OAR_BAD_PLUGIN, "its candidate does not read '%s'", value->name);
    }
    for (uint32_t i = 0; i < request->output_count; i++)
        if (!oar__lists_value(candidate->outputs, candidate->output_count, request->outputs[i]))
            return oar__fail(OAR_BAD_PLUGIN, "its candidate does not write '%s'",
                             request->outputs[i]->name);
    return OAR_OK;
}

static oar_status check_candidate(const open_request *open, const oar_candidate *candidate)
{
    const oar_request *request = &open->request;

    if (!candidate->node_count || candidate->nodes[0] != request->nodes[0])
        return oar__fail(OAR_BAD_PLUGIN, "its candidate does not start with the node asked about");
    if (!candidate->output_count || !candidate->outputs[0].value)
        return oar__fail(OAR_BAD_PLUGIN, "its candidate has no output");
    if (candidate->is_view &&
        (!candidate->input_count || !candidate->inputs[0].value ||
         candidate->inputs[0].form.memory != candidate->outputs[0].form.memory))
        return oar__fail(OAR_BAD_PLUGIN, "its view has no input in the output's memory");
    return candidate->node_count == request->node_count ? check_border(request, candidate) : OAR_OK;
}

oar_status oar__propose(const oar_request *request, const oar_candidate *candidate)
{
    const open_request *open = (const open_request *)request;
    oar_option option = {.place = open->place};
    oar_candidate *copy = &option.candidate;

    memcpy(copy, candidate, OAR_MIN(candidate->size, sizeof *copy));
    if (!copy->name)
        return oar__fail(OAR_BAD_PLUGIN, "its candidate has no size or no name");
    if (!copy->nodes) {
        copy->nodes = request->nodes;
        copy->node_count = request->node_count;
    }
    copy->size = sizeof *copy;
    copy->name = oar__arena_text(open->arena, "%s", copy->name);
    copy->nodes = oar__arena_copy(open->arena, copy->nodes, copy->node_count * sizeof *copy->nodes);
    if (!copy->name || !copy->nodes)
        return OAR_NO_MEMORY;
    option.nodes = copy->nodes;
    option.node_count = copy->node_count;

    OAR_TRY(fill_operands(open, &copy->inputs, &copy->input_count, request->inputs,
                          request->input_count));
    OAR_TRY(fill_operands(open, &copy->outputs, &copy->output_count, request->outputs,
                          request->output_count));
    OAR_TRY(check_candidate(open, copy));
    return OAR_APPEND(open->arena, *open->options, option) ? OAR_OK : OAR_NO_MEMORY;
}

oar_status oar__ask(const oar_listed_place *place, int32_t threads, oar_request request,
                    oar_arena *arena, oar_options *options)
{
    open_request open = {request, place, arena, options};
    const size_t before = options->count;

    if (!place->device)
        return oar__fail(OAR_UNSUPPORTED, "%s", place->problem);

    open.request.size = sizeof open.request;
    open.request.place = place->place;
    open.request.threads = threads;
    oar__set_message("it has no kernel for this");

    const oar_status status = place->device->plugin->offer(place->device->handle, &open.request);
    if (status != OAR_OK && status != OAR_UNSUPPORTED)
        return oar__fail_within(status, "%s", place->name);
    return options->count > before ? OAR_OK : OAR_UNSUPPORTED;
}

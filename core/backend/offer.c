#include "backend/offer.h"

#include "base/status.h"

#include <stdio.h>

/* A plugin hands the request back to `propose`, which finds the rest here. */
typedef struct open_request {
    oar_request request;
    const oar_listed_place *place;
    oar_arena *arena;
    oar_options *options;
    /* The first failure of `propose` but a decline, which stands even if the plugin ignores it. */
    oar_status status;
    char *message; /* in no arena, since memory may be what has run out */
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
        if (copy[i].value && !copy[i].form.dtype)
            copy[i].form.dtype = copy[i].value->dtype;
    }
    *operands = copy;
    return OAR_OK;
}

static oar_status add_option(const open_request *open, const oar_candidate *candidate)
{
    const oar_request *request = &open->request;

    if (!candidate || candidate->size < sizeof *candidate || !candidate->name ||
        !candidate->name[0])
        return oar__fail(OAR_BAD_PLUGIN, "a candidate has no name, or too small a `size`");

    oar_option option = {.place = open->place, .candidate = *candidate};
    oar_candidate *copy = &option.candidate;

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

    const oar_status status = oar__check_candidate(open->place->device, request, copy);
    if (status == OAR_BAD_PLUGIN)
        oar__add_context("its candidate '%s' for '%s' is impossible", copy->name,
                         request->nodes[0]->name);
    if (status != OAR_OK)
        return status;
    return OAR_APPEND(open->arena, *open->options, option) ? OAR_OK : OAR_NO_MEMORY;
}

oar_status oar__propose(const oar_request *request, const oar_candidate *candidate)
{
    open_request *open = (open_request *)request;
    const oar_status status = add_option(open, candidate);

    if (status != OAR_OK && status != OAR_UNSUPPORTED && open->status == OAR_OK) {
        snprintf(open->message, OAR_MESSAGE_SIZE, "%s", oar__message());
        open->status = status;
    }
    return status;
}

oar_status oar__ask(const oar_listed_place *place, int32_t threads, oar_request request,
                    oar_arena *arena, oar_options *options)
{
    char message[OAR_MESSAGE_SIZE];
    open_request open = {request, place, arena, options, OAR_OK, message};
    const size_t before = options->count;

    if (!place->device)
        return oar__fail(OAR_UNSUPPORTED, "%s", place->problem);

    open.request.size = sizeof open.request;
    open.request.place = place->place;
    open.request.threads = threads;
    oar__set_message("it has no kernel for this");

    const oar_status status = place->device->plugin->offer(place->device->handle, &open.request);
    if (open.status != OAR_OK)
        return oar__fail(open.status, "%s: %s", place->name, message);
    if (status != OAR_OK && status != OAR_UNSUPPORTED)
        return oar__fail_within(status, "%s", place->name);
    return options->count > before ? OAR_OK : OAR_UNSUPPORTED;
}

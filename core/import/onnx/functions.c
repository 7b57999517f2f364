/* Walking a graph's nodes, and those of the functions that it calls, as one list. */
#include "import/onnx/reader.h"

#include "base/memory.h"
#include "base/status.h"

#include <inttypes.h>
#include <string.h>

#define FIRST_OPSET 7
#define LAST_OPSET 29

/* Calls can multiply a short file's nodes, so their expansion is bounded. */
#define MAX_CALL_DEPTH 32
#define MAX_INLINED_BYTES ((size_t)16 << 20)
#define MAX_INLINED_PARTS 250000 /* nodes, tensors and attributes, of a few bytes each */

typedef struct function {
    const Oar__Onnx__Function *stored;
    size_t bytes;
} function;

/* The graph, or one call of a function. */
typedef struct scope {
    const ProtobufCBinaryData *nodes;
    size_t nodes_left;
    int32_t opset;
    oar_arena arena;
    oar_map variables, attributes; /* of a call, by the function's names for them */
} scope;

typedef struct walk {
    oar_onnx_reader *reader;
    oar_map functions;
    scope scopes[1 + MAX_CALL_DEPTH];
    size_t depth, inlined_bytes, inlined_parts;
    oar_variable left_out; /* what a parameter stands for that a call does not give */
} walk;

static oar_key function_key(const char *domain, const char *name, const char *overload)
{
    const oar_key key = oar__hash_more(oar__name_key(domain), name, strlen(name));
    return oar__hash_more(key, overload, strlen(overload));
}

/* Leaves `*opset` as it is if the list has none for ONNX's own ops. */
static oar_status read_opset(Oar__Onnx__Opset *const *opsets, size_t count, int32_t *opset)
{
    for (size_t i = 0; i < count; i++) {
        const int64_t version = opsets[i]->version;
        if (!oar__onnx_is_standard(opsets[i]->domain))
            continue;
        if (version < FIRST_OPSET || version > LAST_OPSET)
            return oar__fail(OAR_UNSUPPORTED,
                             "it uses opset %" PRId64 ", but only opsets %d to %d are supported",
                             version, FIRST_OPSET, LAST_OPSET);
        *opset = (int32_t)version;
    }
    return OAR_OK;
}

/* ---- What calls expand to ---- */

static oar_status count_bytes(walk *w, size_t bytes)
{
    w->inlined_bytes += bytes;
    if (w->inlined_bytes > MAX_INLINED_BYTES)
        return oar__fail(OAR_TOO_LARGE, "its functions expand to more than %zu MiB",
                         MAX_INLINED_BYTES >> 20);
    return OAR_OK;
}

static oar_status count_parts(walk *w, size_t count)
{
    w->inlined_parts += count;
    if (w->inlined_parts > MAX_INLINED_PARTS)
        return oar__fail(OAR_TOO_LARGE,
                         "its functions expand to more than %d nodes, tensors and attributes",
                         MAX_INLINED_PARTS);
    return OAR_OK;
}

/* ---- Looking up a node's names ---- */

static oar_status look_up(walk *w, const char *name, oar_variable **variable)
{
    scope *call = &w->scopes[w->depth];

    if (!name[0])
        return OAR_OK;
    if (!w->depth) {
        *variable = oar__declare(w->reader->program, name);
        return *variable ? OAR_OK : OAR_NO_MEMORY;
    }

    oar_variable *found = oar__map_find(&call->variables, oar__name_key(name));
    if (!found) {
        OAR_TRY(count_parts(w, 1));
        found = oar__add_variable(w->reader->program, name);
        if (!found || !oar__map_put(&call->arena, &call->variables, oar__name_key(name), found))
            return OAR_NO_MEMORY;
    }
    *variable = found == &w->left_out ? NULL : found;
    return OAR_OK;
}

static oar_status look_up_all(walk *w, char *const *names, size_t count, oar_variable ***variables)
{
    *variables = OAR_NEW(&w->reader->passing, oar_variable *, count);
    if (!*variables)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        OAR_TRY(look_up(w, names[i], &(*variables)[i]));
    return OAR_OK;
}

/* An attribute, with the bytes that hold its value: its own, or those that it refers to. */
typedef struct named_bytes {
    const char *name;
    ProtobufCBinaryData bytes; /* empty if it refers to one that the call does not give */
} named_bytes;

static oar_status follow_reference(walk *w, ProtobufCBinaryData bytes, named_bytes *found,
                                   const Oar__Onnx__Attribute **attribute)
{
    oar_arena *passing = &w->reader->passing;

    OAR_TRY(oar__onnx_unpack(passing, &oar__onnx__attribute__descriptor, bytes, attribute));
    *found = (named_bytes){(*attribute)->name, bytes};
    if (!(*attribute)->reference[0])
        return OAR_OK;

    const ProtobufCBinaryData *given =
        oar__map_find(&w->scopes[w->depth].attributes, oar__name_key((*attribute)->reference));
    found->bytes = given ? *given : (ProtobufCBinaryData){0};
    OAR_TRY(count_bytes(w, found->bytes.len));
    return oar__onnx_unpack(passing, &oar__onnx__attribute__descriptor, found->bytes, attribute);
}

static oar_status look_up_attributes(walk *w, oar_onnx_node *node)
{
    const Oar__Onnx__Node *stored = node->stored;

    node->attributes = OAR_NEW(&w->reader->passing, Oar__Onnx__Attribute, stored->n_attributes);
    if (!node->attributes)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < stored->n_attributes; i++) {
        const Oar__Onnx__Attribute *attribute;
        named_bytes found;

        OAR_TRY(follow_reference(w, stored->attributes[i], &found, &attribute));
        if (!found.bytes.len)
            continue;
        node->attributes[node->attribute_count] = *attribute;
        node->attributes[node->attribute_count++].name = (char *)found.name;
    }
    return OAR_OK;
}

/* ---- Calls ---- */

static oar_status bind_variables(scope *call, char *const *names, size_t count,
                                 oar_variable *const *given, size_t given_count,
                                 oar_variable *otherwise)
{
    if (given_count > count)
        return oar__fail(OAR_BAD_MODEL, "it is called with too many operands or results");
    for (size_t i = 0; i < count; i++) {
        oar_variable *variable = i < given_count && given[i] ? given[i] : otherwise;
        const oar_key key = oar__name_key(names[i]);

        if (oar__map_find(&call->variables, key))
            return oar__fail(OAR_UNSUPPORTED, "it has two parameters named '%s'", names[i]);
        if (variable && !oar__map_put(&call->arena, &call->variables, key, variable))
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

static oar_status bind_attributes(walk *w, scope *call, const ProtobufCBinaryData *attributes,
                                  size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Oar__Onnx__Attribute *attribute;
        named_bytes found;

        OAR_TRY(follow_reference(w, attributes[i], &found, &attribute));
        if (!found.bytes.len)
            continue;

        void *kept = oar__arena_copy(&call->arena, &found.bytes, sizeof found.bytes);
        if (!kept ||
            !oar__map_put(&call->arena, &call->attributes, oar__name_key(found.name), kept))
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

static oar_status enter(walk *w, const function *callee, const oar_onnx_node *node)
{
    const Oar__Onnx__Function *body = callee->stored;
    const Oar__Onnx__Node *caller = node->stored;

    if (w->depth == MAX_CALL_DEPTH)
        return oar__fail(OAR_TOO_LARGE, "calls are nested more than %d deep", MAX_CALL_DEPTH);
    OAR_TRY(count_bytes(w, callee->bytes));
    OAR_TRY(count_parts(w, body->n_nodes + body->n_defaults));

    scope *call = &w->scopes[w->depth + 1];
    oar__arena_clear(&call->arena);
    *call = (scope){.nodes = body->nodes, .nodes_left = body->n_nodes, .opset = node->opset};
    OAR_TRY(read_opset(body->opsets, body->n_opsets, &call->opset));
    OAR_TRY(bind_variables(call, body->inputs, body->n_inputs, node->inputs, caller->n_inputs,
                           &w->left_out));
    OAR_TRY(bind_variables(call, body->outputs, body->n_outputs, node->outputs, caller->n_outputs,
                           NULL));
    OAR_TRY(bind_attributes(w, call, body->defaults, body->n_defaults));
    OAR_TRY(bind_attributes(w, call, caller->attributes, caller->n_attributes));
    w->depth++;
    return OAR_OK;
}

/* ---- The walk ---- */

static oar_status read_node(walk *w, ProtobufCBinaryData bytes)
{
    oar_onnx_node node = {.opset = w->scopes[w->depth].opset, .is_inlined = w->depth > 0};

    OAR_TRY(
        oar__onnx_unpack(&w->reader->passing, &oar__onnx__node__descriptor, bytes, &node.stored));

    const Oar__Onnx__Node *stored = node.stored;
    OAR_TRY(count_parts(w, node.is_inlined ? stored->n_attributes : 0));
    OAR_TRY(look_up_all(w, stored->inputs, stored->n_inputs, &node.inputs));
    OAR_TRY(look_up_all(w, stored->outputs, stored->n_outputs, &node.outputs));

    const function *callee =
        oar__map_find(&w->functions, function_key(stored->domain, stored->type, stored->overload));
    if (callee) {
        const oar_status status = enter(w, callee, &node);
        return status == OAR_OK ? OAR_OK
                                : oar__fail_within(status, "the function '%s'", stored->type);
    }
    OAR_TRY(look_up_attributes(w, &node));
    return oar__onnx_add_node(w->reader, &node);
}

static oar_status list_function(walk *w, ProtobufCBinaryData bytes)
{
    oar_arena *lasting = &w->reader->lasting;
    function *listed = OAR_NEW(lasting, function, 1);

    if (!listed)
        return OAR_NO_MEMORY;
    listed->bytes = bytes.len;
    OAR_TRY(oar__onnx_unpack(lasting, &oar__onnx__function__descriptor, bytes, &listed->stored));

    const Oar__Onnx__Function *stored = listed->stored;
    const oar_key key = function_key(stored->domain, stored->name, stored->overload);
    return oar__map_put(lasting, &w->functions, key, listed) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status walk_nodes(walk *w, const Oar__Onnx__Model *model)
{
    OAR_TRY(read_opset(model->opsets, model->n_opsets, &w->scopes[0].opset));
    for (size_t i = 0; i < model->n_functions; i++)
        OAR_TRY(list_function(w, model->functions[i]));

    while (w->depth || w->scopes[0].nodes_left) {
        scope *current = &w->scopes[w->depth];
        if (!current->nodes_left) {
            w->depth--;
            continue;
        }
        current->nodes_left--;
        OAR_TRY(read_node(w, *current->nodes++));
        oar__arena_clear(&w->reader->passing);
    }
    return OAR_OK;
}

oar_status oar__onnx_read_nodes(oar_onnx_reader *reader, const Oar__Onnx__Model *model,
                                const Oar__Onnx__Graph *graph)
{
    walk w = {.reader = reader, .scopes = {{.nodes = graph->nodes, .nodes_left = graph->n_nodes}}};
    const oar_status status = walk_nodes(&w, model);

    for (size_t i = 0; i < OAR_LENGTH(w.scopes); i++)
        oar__arena_clear(&w.scopes[i].arena);
    return status;
}

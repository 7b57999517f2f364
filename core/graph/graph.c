#include "graph/graph.h"

#include "base/shape.h"
#include "base/status.h"
#include "graph/op_table.h"

#include <string.h>

/* A rule may make a node for each item of a list, and one list may serve many ops. All stages
 * count together, since each may hand all of its values on to the next. */
#define MAX_TENSORS 500000

void oar__graph_clear(oar_graph *graph)
{
    oar__arena_clear(&graph->arena);
    oar__arena_clear(&graph->bulk);
    *graph = (oar_graph){0};
}

/* ---- Failing ---- */

oar_status oar__build(oar_graph *graph, void (*body)(oar_graph *graph, void *context),
                      void *context)
{
    jmp_buf escape;

    graph->escape = &escape;
    graph->status = OAR_OK;
    if (setjmp(escape) == 0)
        body(graph, context);
    graph->escape = NULL;
    graph->before = NULL;
    graph->source_type = graph->source_name = NULL;
    return graph->status;
}

static _Noreturn void escape_with(oar_graph *graph, oar_status status)
{
    if (graph->source_type)
        oar__add_context("%s '%s'", graph->source_type,
                         graph->source_name ? graph->source_name : "");
    graph->status = status;
    longjmp(*graph->escape, 1);
}

void oar__refuse(oar_graph *graph, oar_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    oar__set_message_v(format, values);
    va_end(values);
    escape_with(graph, status);
}

void oar__end_stage(oar_graph *graph, const oar_value *question)
{
    graph->question = question;
    graph->is_stage = true;
    longjmp(*graph->escape, 1);
}

void oar__require(oar_graph *graph, oar_status status)
{
    if (status != OAR_OK)
        escape_with(graph, status);
}

void *oar__graph_array(oar_graph *graph, size_t count, size_t size)
{
    void *array = oar__arena_array(&graph->arena, count, size);
    if (!array)
        escape_with(graph, OAR_NO_MEMORY);
    return array;
}

/* ---- Values ---- */

oar_value_record *oar__add_value(oar_graph *graph, oar_dtype dtype, const oar_shape *shape)
{
    oar__require(graph, oar__check_shape(shape));
    if (!oar_dtype_size(dtype))
        oar__refuse(graph, OAR_BAD_MODEL, "a tensor has no element type");
    if (graph->earlier_value_count + graph->value_count >= MAX_TENSORS)
        oar__refuse(graph, OAR_TOO_LARGE, "the graph is past the limit of %d ops and tensors",
                    MAX_TENSORS);

    oar_value_record *value = OAR_ARRAY(graph, oar_value_record, 1);
    value->view.size = sizeof value->view;
    value->view.dtype = dtype;
    value->view.shape.rank = shape->rank;
    memcpy(value->view.shape.dims, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
    value->view.name = graph->source_name ? graph->source_name : "";
    value->index = graph->value_count++;
    return value;
}

/* A value with no elements needs no computing: it is a constant. */
static void settle_empty(oar_graph *graph, const oar_value *empty)
{
    oar_value_record *value = oar__value(empty);

    value->is_known = true;
    value->view.is_constant = true;
    value->view.producer = value->recipe = NULL;
    value->unreshaped = NULL;
    value->key = oar__typed_key((oar_key){0}, empty);
    value->data = oar__graph_array(graph, 0, 0);
}

const oar_value *oar__add_input(oar_graph *graph, const char *name, oar_dtype dtype,
                                const oar_shape *shape)
{
    oar_value *input = &oar__add_value(graph, dtype, shape)->view;

    input->name = name;
    if (!oar_shape_count(shape))
        settle_empty(graph, input);
    if (!OAR_APPEND(&graph->arena, graph->inputs, input))
        escape_with(graph, OAR_NO_MEMORY);
    return input;
}

void oar__add_output(oar_graph *graph, const oar_value *value)
{
    oar__value(value)->view.is_output = true;
    if (!OAR_APPEND(&graph->arena, graph->outputs, value))
        escape_with(graph, OAR_NO_MEMORY);
}

/* ---- Nodes ---- */

static void count_reads(const oar_node *node, int change)
{
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            oar__value(node->inputs[i])->view.reader_count += (uint32_t)change;
}

static void insert_node(oar_graph *graph, oar_node_record *node)
{
    node->next = graph->before;
    node->previous = node->next ? node->next->previous : graph->last;
    node->index = node->next ? node->next->index : graph->node_count;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(node->next ? &node->next->previous : &graph->last) = node;
    graph->node_count++;
    count_reads(&node->view, +1);
}

void oar__remove_node(oar_graph *graph, const oar_node *node)
{
    oar_node_record *record = oar__node(node);

    *(record->previous ? &record->previous->next : &graph->first) = record->next;
    *(record->next ? &record->next->previous : &graph->last) = record->previous;
    record->is_removed = true;
    graph->node_count--;
    count_reads(node, -1);
}

void oar__replace_node(oar_graph *graph, const oar_node *old, const oar_node *node)
{
    oar__node(node)->view.outputs = old->outputs;
    oar__node(node)->updates_state = oar__node(old)->updates_state;
    if (!old->outputs[0]->is_constant)
        oar__value(old->outputs[0])->view.producer = node;
    oar__remove_node(graph, old);
}

void oar__replace_operand(const oar_node *node, uint32_t position, const oar_value *value)
{
    oar__value(node->inputs[position])->view.reader_count--;
    oar__value(value)->view.reader_count++;
    ((const oar_value **)node->inputs)[position] = value;
}

/* Whether every input is known; if so, `key` stands for the op and its inputs. */
static bool derive_key(const oar_node *node, oar_key *key)
{
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !oar__value(node->inputs[i])->is_known)
            return false;

    *key = oar__hash_more((oar_key){.low = (uint64_t)node->op}, &node->attrs, sizeof node->attrs);
    for (uint32_t i = 0; i < node->input_count; i++) {
        const oar_key input = node->inputs[i] ? oar__value(node->inputs[i])->key : (oar_key){0};
        *key = oar__hash_more(*key, &input, sizeof input);
    }
    return true;
}

oar_key oar__typed_key(oar_key key, const oar_value *value)
{
    int64_t type[1 + OAR_MAX_RANK] = {value->dtype};

    memcpy(type + 1, value->shape.dims, sizeof value->shape.dims);
    return oar__hash_more(key, type, (size_t)(1 + value->shape.rank) * sizeof *type);
}

static void add_results(oar_graph *graph, oar_node *node, const oar_result *results)
{
    const oar_value **outputs = OAR_ARRAY(graph, const oar_value *, node->output_count);
    oar_key key;
    const bool is_known = derive_key(node, &key);

    for (uint32_t i = 0; is_known && node->op != OAR_OP_RESHAPE && i < node->input_count; i++)
        if (node->inputs[i])
            oar__unreshaped(node->inputs[i])->is_ingredient = true;
    for (uint32_t i = 0; i < node->output_count; i++) {
        oar_value_record *value = oar__add_value(graph, results[i].dtype, &results[i].shape);
        value->view.producer = value->recipe = node;
        value->is_known = is_known;
        if (is_known && node->op == OAR_OP_RESHAPE)
            value->unreshaped = oar__unreshaped(node->inputs[0]);
        if (is_known)
            value->key = key = oar__typed_key(key, &value->view);
        outputs[i] = &value->view;
    }
    node->outputs = outputs;
}

static bool settle_if_empty(oar_graph *graph, oar_node_record *node)
{
    for (uint32_t i = 0; i < node->view.output_count; i++)
        if (oar_shape_count(&node->view.outputs[i]->shape))
            return false;
    for (uint32_t i = 0; i < node->view.output_count; i++)
        settle_empty(graph, node->view.outputs[i]);
    node->is_removed = true;
    return true;
}

static bool take_from_earlier_stage(oar_graph *graph, oar_node_record *node)
{
    const size_t position = graph->op_nodes.count;

    if (!graph->source_type || oar__value(node->view.outputs[0])->is_known)
        return false;
    if (!OAR_APPEND(&graph->arena, graph->op_nodes, &node->view))
        escape_with(graph, OAR_NO_MEMORY);
    if (position >= graph->done_count || !graph->done[position])
        return false;
    node->view.outputs = graph->done[position];
    return true;
}

const oar_node *oar__add_node(oar_graph *graph, oar_op op, const void *attrs,
                              const oar_value *const *inputs, size_t input_count, oar_dtype dtype,
                              const oar_shape *shape)
{
    const oar_op_entry *entry = oar__op_entry(op);
    oar_node_record *record = OAR_ARRAY(graph, oar_node_record, 1);
    const oar_value **operands = OAR_ARRAY(graph, const oar_value *, input_count);
    oar_node *node = &record->view;

    *node = (oar_node){
        .size = sizeof *node,
        .op = op,
        .name = graph->source_name ? graph->source_name : "",
        .inputs = input_count ? memcpy(operands, inputs, input_count * sizeof *inputs) : operands,
        .input_count = (uint32_t)input_count,
        .output_count = entry->output_count,
    };
    if (attrs)
        memcpy(&node->attrs, attrs, entry->attrs_size);

    oar_result results[OAR_MAX_RESULTS] = {{.dtype = dtype}};
    if (shape)
        results[0].shape = *shape;
    oar__apply_rule(graph, node, results);
    add_results(graph, node, results);
    if (!settle_if_empty(graph, record) && !take_from_earlier_stage(graph, record))
        insert_node(graph, record);
    return node;
}

/* ---- Linking ---- */

static void list_readers(oar_graph *graph)
{
    /* A value's list is made when its first reader comes by, and counts up again from there. */
    const oar_node ***lists = OAR_ARRAY(graph, const oar_node **, graph->value_count);

    OAR_EACH_NODE (node, graph) {
        for (uint32_t i = 0; i < node->input_count; i++) {
            if (!node->inputs[i])
                continue;
            oar_value_record *value = oar__value(node->inputs[i]);
            if (!lists[value->index]) {
                lists[value->index] = OAR_ARRAY(graph, const oar_node *, value->view.reader_count);
                value->view.readers = lists[value->index];
                value->view.reader_count = 0;
            }
            lists[value->index][value->view.reader_count++] = node;
        }
    }
}

void oar__link(oar_graph *graph)
{
    size_t index = 0;

    OAR_EACH_NODE (node, graph) {
        if (node->outputs[0]->is_constant)
            oar__remove_node(graph, node);
        else
            oar__node(node)->index = index++;
    }
    list_readers(graph);
}

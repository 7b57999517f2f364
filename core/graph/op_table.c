#include "graph/op_table.h"

#include "graph/shape_rules.h"

#include <stdio.h>

#define NAME(id, name) #name,
static const char *const unary_kinds[] = {OAR_UNARY_KINDS(NAME) NULL};
static const char *const binary_kinds[] = {OAR_BINARY_KINDS(NAME) NULL};
static const char *const pool_kinds[] = {OAR_POOL_KINDS(NAME) NULL};
static const char *const reduce_kinds[] = {OAR_REDUCE_KINDS(NAME) NULL};
static const char *const resize_kinds[] = {OAR_RESIZE_KINDS(NAME) NULL};
#undef NAME

#define OP(name) #name, oar__##name##_rule

/* clang-format off */
static const oar_op_entry table[OAR_OP_COUNT] = {
    /*                         name and rule       attributes          required, all, results */
    [OAR_OP_CONVERT]        = {"convert", NULL,    sizeof(oar_convert_attrs),   1, 1, 1, NULL},
    [OAR_OP_CONV]           = {OP(conv),           sizeof(oar_conv_attrs),      2, 4, 1, NULL},
    [OAR_OP_CONV_TRANSPOSE] = {OP(conv_transpose), sizeof(oar_conv_attrs),      2, 4, 1, NULL},
    [OAR_OP_MATMUL]         = {OP(matmul),         sizeof(oar_matmul_attrs),    2, 4, 1, NULL},
    [OAR_OP_POOL]           = {OP(pool),           sizeof(oar_pool_attrs),      1, 1, 1, pool_kinds},
    [OAR_OP_UNARY]          = {OP(unary),          sizeof(oar_unary_attrs),     1, 1, 1, unary_kinds},
    [OAR_OP_BINARY]         = {OP(binary),         sizeof(oar_binary_attrs),    2, 2, 1, binary_kinds},
    [OAR_OP_REDUCE]         = {OP(reduce),         sizeof(oar_reduce_attrs),    1, 1, 1, reduce_kinds},
    [OAR_OP_SOFTMAX]        = {OP(softmax),        sizeof(oar_axis_attrs),      1, 1, 1, NULL},
    [OAR_OP_RESIZE]         = {OP(resize),         sizeof(oar_resize_attrs),    1, 1, 1, resize_kinds},
    [OAR_OP_CONCAT]         = {OP(concat),         sizeof(oar_axis_attrs),      1, 0, 1, NULL},
    [OAR_OP_RESHAPE]        = {OP(reshape),        0,                           1, 1, 1, NULL},
    [OAR_OP_TRANSPOSE]      = {OP(transpose),      sizeof(oar_transpose_attrs), 1, 1, 1, NULL},
    [OAR_OP_SLICE]          = {OP(slice),          sizeof(oar_slice_attrs),     1, 1, 1, NULL},
    [OAR_OP_EXPAND]         = {OP(expand),         0,                           1, 1, 1, NULL},
    [OAR_OP_CAST]           = {OP(cast),           0,                           1, 1, 1, NULL},
};
/* clang-format on */

const oar_op_entry *oar__op_entry(oar_op op)
{
    return &table[op];
}

void oar__apply_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_op_entry *entry = &table[node->op];
    const uint32_t required = entry->input_count ? entry->required_inputs : node->input_count;

    if (entry->input_count ? node->input_count != entry->input_count : !node->input_count)
        oar__refuse(graph, OAR_BAD_MODEL, "%s cannot take %u operands", entry->name,
                    node->input_count);
    for (uint32_t i = 0; i < required; i++)
        if (!node->inputs[i])
            oar__refuse(graph, OAR_BAD_MODEL, "operand %u of %s is missing", i, entry->name);

    if (!results[0].dtype)
        results[0].dtype = node->inputs[0]->dtype;
    entry->rule(graph, node, results);
}

uint64_t oar__multiply_adds(const oar_node *node)
{
    if (!oar__is_product(node))
        return 0;

    const oar_shape *x = &node->inputs[OAR_PRODUCT_X]->shape;
    const oar_shape *weight = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const uint64_t results = (uint64_t)oar_shape_count(&node->outputs[0]->shape);

    if (node->op == OAR_OP_MATMUL)
        return results * (uint64_t)x->dims[x->rank - (node->attrs.matmul.transpose_a ? 2 : 1)];
    return (node->op == OAR_OP_CONV ? results : (uint64_t)oar_shape_count(x)) *
           (uint64_t)oar_shape_product(weight, 1, weight->rank);
}

oar_node_text oar__node_text(const oar_node *node)
{
    const oar_op_entry *entry = &table[node->op];
    oar_node_text result;

    if (oar__is_product(node)) {
        const int32_t activation = node->attrs.epilogue.activation.kind;
        snprintf(result.text, sizeof result.text, "%s%s%s%s%s%s", entry->name,
                 node->attrs.epilogue.scale != 1 ? "+scale" : "",
                 node->inputs[OAR_PRODUCT_BIAS] ? "+bias" : "",
                 node->inputs[OAR_PRODUCT_RESIDUAL] ? "+residual" : "", activation ? "+" : "",
                 activation ? unary_kinds[activation] : "");
    } else {
        snprintf(result.text, sizeof result.text, "%s%s%s", entry->name, entry->kinds ? " " : "",
                 entry->kinds ? entry->kinds[node->attrs.unary.kind] : "");
    }
    return result;
}

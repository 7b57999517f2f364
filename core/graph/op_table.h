/* What the core knows of each op: its name, its operands, and the rule for its results. */
#ifndef OAR_GRAPH_OP_TABLE_H
#define OAR_GRAPH_OP_TABLE_H

#include "graph/graph.h"

#define OAR_MAX_RESULTS 4

typedef struct oar_result {
    oar_dtype dtype;
    oar_shape shape;
} oar_result;

/* Checks a node and fills in its results, or refuses. `results[0]` arrives with what the builder
 * gave, and with the first operand's type if it gave none. */
typedef void oar_shape_rule(oar_graph *graph, oar_node *node, oar_result *results);

typedef struct oar_op_entry {
    const char *name;
    oar_shape_rule *rule;
    size_t attrs_size;
    uint32_t required_inputs; /* these come first, and are not NULL */
    uint32_t input_count;     /* 0: any number, all required */
    uint32_t output_count;    /* the most; a rule may lower the node's */
    const char *const *kinds; /* of a family, whose attributes start with the kind; ends in NULL */
} oar_op_entry;

const oar_op_entry *oar__op_entry(oar_op op);

void oar__apply_rule(oar_graph *graph, oar_node *node, oar_result *results);

/* Conv, conv_transpose and matmul: the ops with an epilogue. */
static inline bool oar__is_product(const oar_node *node)
{
    return node->op == OAR_OP_CONV || node->op == OAR_OP_CONV_TRANSPOSE ||
           node->op == OAR_OP_MATMUL;
}

/* The axis of a product's output that its bias runs along. */
static inline int32_t oar__channel_axis(const oar_node *product)
{
    return product->op == OAR_OP_MATMUL ? product->inputs[0]->shape.rank - 1 : 1;
}

uint64_t oar__multiply_adds(const oar_node *node);

typedef struct oar_node_text {
    char text[80];
} oar_node_text;

/* Such as "conv+bias+relu" or "pool max". */
oar_node_text oar__node_text(const oar_node *node);

#endif

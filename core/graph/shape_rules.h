/* The rule of each op, for the op table. */
#ifndef OAR_GRAPH_SHAPE_RULES_H
#define OAR_GRAPH_SHAPE_RULES_H

#include "graph/op_table.h"

/* window_rules.c */
oar_shape_rule oar__conv_rule, oar__conv_transpose_rule, oar__pool_rule, oar__resize_rule;

/* shape_rules.c */
oar_shape_rule oar__matmul_rule, oar__unary_rule, oar__binary_rule, oar__cast_rule;
oar_shape_rule oar__reduce_rule, oar__softmax_rule;
oar_shape_rule oar__concat_rule, oar__reshape_rule, oar__transpose_rule, oar__slice_rule;
oar_shape_rule oar__expand_rule;

static inline bool oar__is_float(oar_dtype dtype)
{
    return dtype == OAR_FLOAT32 || dtype == OAR_FLOAT16 || dtype == OAR_BFLOAT16 ||
           dtype == OAR_FLOAT64;
}

void oar__require_float(oar_graph *graph, const oar_value *value);
void oar__require_one_type(oar_graph *graph, const oar_node *node);

/* Checks a product's bias and residual against the shape of its result. */
void oar__check_epilogue(oar_graph *graph, const oar_node *node, const oar_shape *shape);

#endif

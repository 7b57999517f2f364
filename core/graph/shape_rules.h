/* The rule of each op, for the op table. */
#ifndef OAR_GRAPH_SHAPE_RULES_H
#define OAR_GRAPH_SHAPE_RULES_H

#include "base/elements.h"
#include "graph/op_table.h"

/* window_rules.c */
oar_shape_rule oar__conv_rule, oar__conv_transpose_rule, oar__pool_rule, oar__resize_rule;
oar_shape_rule oar__grid_sample_rule;

/* layer_rules.c */
oar_shape_rule oar__normalize_rule, oar__roi_align_rule, oar__suppress_rule, oar__recurrent_rule;
oar_shape_rule oar__random_rule;

/* shape_rules.c: arithmetic */
oar_shape_rule oar__matmul_rule, oar__unary_rule, oar__binary_rule, oar__cast_rule;
oar_shape_rule oar__compare_rule, oar__select_rule, oar__quantize_rule, oar__dequantize_rule;
oar_shape_rule oar__snap_rule;
oar_shape_rule oar__reduce_rule, oar__softmax_rule, oar__cumsum_rule, oar__top_k_rule;

/* moving_rules.c */
oar_shape_rule oar__concat_rule, oar__reshape_rule, oar__transpose_rule, oar__slice_rule;
oar_shape_rule oar__expand_rule, oar__pad_rule, oar__gather_rule, oar__scatter_rule;

void oar__require_float(oar_graph *graph, const oar_value *value);
void oar__require_one_type(oar_graph *graph, const oar_node *node);

void oar__require_type(oar_graph *graph, const oar_value *value, oar_dtype dtype);
void oar__require_axis(oar_graph *graph, int32_t axis, const oar_shape *shape);

/* Refuses an operand of another type or shape; -1 stands for any size. NULL passes. */
void oar__require_operand(oar_graph *graph, const char *role, const oar_value *value,
                          oar_dtype dtype, oar_shape shape);

/* Refuses unless `from` broadcasts to exactly `to`. */
void oar__require_fit(oar_graph *graph, const oar_shape *from, const oar_shape *to);

/* Checks a product's bias and residual against the shape of its result. */
void oar__check_epilogue(oar_graph *graph, const oar_node *node, const oar_shape *shape);

#endif

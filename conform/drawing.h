/* What the generators share: random choices, shapes and operands. */
#ifndef CONFORM_DRAWING_H
#define CONFORM_DRAWING_H

#include "cases.h"

#define USUAL_RANKS 5 /* the most that pictures have */

/* From 0 to `count` - 1. */
int64_t choose(op_case *c, int64_t count);
int64_t choose_between(op_case *c, int64_t low, int64_t high);
bool choose_by_chance(op_case *c, int percent);

/* These draw from the case `c` that is in scope. */
#define BETWEEN(low, high) choose_between(c, low, high)
#define CHANCE(percent) choose_by_chance(c, percent)
#define PICK(...)                                                                                  \
    ((const int64_t[]){__VA_ARGS__}[choose(c, sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t))])
#define UNUSUAL(percent) (!c->is_ordinary && CHANCE(percent))

/* Around the widths of image texels and of vector registers. */
int64_t draw_channels(op_case *c);

int32_t draw_rank(op_case *c, int32_t least);

/* [N, C, spatial...], or as much of it as the rank holds. */
oar_shape draw_shape_of_rank(op_case *c, int32_t rank);

oar_shape draw_shape(op_case *c, int32_t least_rank);
oar_shape draw_image_shape(op_case *c);
case_operand *add_typed(op_case *c, oar_dtype dtype, oar_shape shape, double low, double high);
case_operand *add_operand(op_case *c, oar_shape shape, double low, double high);

/* Wide integers get values that would not survive a trip through a float. */
case_operand *add_of_type(op_case *c, oar_dtype dtype, oar_shape shape);

oar_dtype draw_dtype(op_case *c, int unusual_percent);

/* The one operand of an op that only moves data. */
const oar_shape *add_data(op_case *c, oar_shape shape);

oar_shape with_some_ones(op_case *c, oar_shape shape, int percent);

void retype_operands(op_case *c, oar_dtype dtype);

oar_unary_attrs draw_function(op_case *c);
bool needs_positive(int32_t kind);

/* In an ordinary case, a square of `size` that is padded by half or not at all. */
oar_window draw_window(op_case *c, int32_t axes, int32_t size, int32_t stride);
int64_t span_of(const oar_window *window, int32_t axis);

/* Grows x to hold at least one window, and gives the room left for the window to slide in. */
int64_t fit_window(const oar_window *window, int32_t axis, oar_shape *x);

typedef void generator_fn(op_case *c);

/* products.c */
generator_fn draw_conv, draw_conv_transpose, draw_matmul;

/* layers.c */
generator_fn draw_quantize, draw_dequantize, draw_snap, draw_normalize, draw_cumsum, draw_top_k,
    draw_gather, draw_scatter, draw_grid_sample, draw_roi_align, draw_suppress, draw_recurrent;

/* oddities.c: at times, gives a finished case its `special` or its `bad_index`. */
generator_fn draw_oddities;

#endif

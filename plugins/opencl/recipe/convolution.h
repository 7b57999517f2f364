/* What the recipes of products on images and on buffers have in common. */
#ifndef OPENCL_CONVOLUTION_H
#define OPENCL_CONVOLUTION_H

#include "recipe/windows.h"

/* A conv or a transposed one, seen from its result. Of the filter, the plain side is filled in. */
typedef struct convolution {
    window_axis rows, columns;
    filter_packing filter;
} convolution;

/* Both decline a product of integers. */
oar_status describe_convolution(const oar_node *node, convolution *described);
oar_status describe_matrices(const oar_node *matmul, convolution *described);

bool is_depthwise(const convolution *conv);

/* Whether the window is one tap, which always lies in x. */
bool reads_points(const convolution *conv);

/* The side of a square window of 3, 5 or 7 taps with no gaps, that moves forward by 1 or 2 along
 * both axes; 0 for any other. */
int usual_taps(const convolution *conv);

/* Whether `node` is a conv that the kernels take, with one group, a constant filter and a window
 * that stays where it is. If so, it is described. */
bool is_pointwise(const oar_node *node, convolution *conv);

/* The one node that needs this one's result, if it reads that as its first input; else NULL. */
const oar_node *next_in_line(const oar_node *node);

/* A depthwise conv with a usual window of at most SEPARABLE_TAPS, and `next`, a pointwise conv that
 * is next in line. */
typedef struct separable_pair {
    convolution depthwise, pointwise;
    const oar_node *next;
} separable_pair;

/* Declines unless `node` starts such a pair, on a multiple of `channels`. */
oar_status find_separable(const oar_node *node, int channels, separable_pair *pair);

#endif

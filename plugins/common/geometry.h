/* Arithmetic on windows and ranges, for the CPU plugins. */
#ifndef COMMON_GEOMETRY_H
#define COMMON_GEOMETRY_H

#include "counting.h"

/* A window over exactly three axes: those that the op lacks come first, with size 1. */
typedef struct window_axis {
    int64_t input, output, size, stride, dilation, pad_begin, pad_end;
} window_axis;

enum { DEPTH, HEIGHT, WIDTH };

static inline void window_axes(const oar_node *node, const oar_window *window,
                               window_axis axes[OAR_MAX_SPATIAL])
{
    const oar_shape *input = &node->inputs[0]->shape, *output = &node->outputs[0]->shape;
    const int32_t missing = OAR_MAX_SPATIAL + 2 - input->rank;

    for (int32_t at = 0; at < OAR_MAX_SPATIAL; at++) {
        const int32_t i = at - missing;
        axes[at] =
            i < 0 ? (window_axis){1, 1, 1, 1, 1, 0, 0}
                  : (window_axis){input->dims[2 + i], output->dims[2 + i],  window->sizes[i],
                                  window->strides[i], window->dilations[i], window->pads_begin[i],
                                  window->pads_end[i]};
    }
}

/* The distance from a window's first tap to its last, inclusive. */
static inline int64_t window_span(const window_axis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

static inline int64_t tap_position(const window_axis *axis, int64_t output, int64_t tap)
{
    return output * axis->stride + tap * axis->dilation - axis->pad_begin;
}

typedef struct range {
    int64_t begin, end;
} range;

static inline int64_t length_of(range span)
{
    return span.end - span.begin;
}

/* The i in [0, count) for which start + i * step lies in [0, size). `step` is positive. */
static inline range range_inside(int64_t start, int64_t step, int64_t count, int64_t size)
{
    if (start >= 0 && start + (count - 1) * step < size)
        return (range){0, count};

    const int64_t begin = start < 0 ? smaller(divide_up(-start, step), count) : 0;
    const int64_t end = start < size ? smaller(divide_up(size - start, step), count) : 0;
    return (range){begin, larger(begin, end)};
}

/* The taps of an output's window that are no padding. */
static inline range taps_inside(const window_axis *axis, int64_t output)
{
    return range_inside(tap_position(axis, output, 0), axis->dilation, axis->size, axis->input);
}

/* Those by which an average divides. */
static inline int64_t taps_counted(const window_axis *axis, int64_t output, bool counts_padding)
{
    const range counted = counts_padding
                              ? range_inside(output * axis->stride, axis->dilation, axis->size,
                                             axis->pad_begin + axis->input + axis->pad_end)
                              : taps_inside(axis, output);
    return counted.end - counted.begin;
}

/* The part of an axis that an adaptive pool's output covers. */
static inline range bin_of(const window_axis *axis, int64_t output)
{
    return (range){output * axis->input / axis->output,
                   divide_up((output + 1) * axis->input, axis->output)};
}

#endif

/* The geometry of ops on [N, C, spatial...].
 *
 * Every such op works on three spatial axes. A tensor with fewer gets axes of size 1 in front, so
 * that its last axis is always the contiguous one. */
#ifndef HOST_WINDOW_H
#define HOST_WINDOW_H

#include "host.h"

enum { HOST_DEPTH, HOST_HEIGHT, HOST_WIDTH, HOST_AXES };

typedef struct host_axis {
    int32_t index; /* among the tensor's own spatial axes; negative for an added one */
    int64_t in, out;
    int64_t taps, stride, dilation, pad_begin, pad_end;
} host_axis;

typedef struct host_window {
    host_axis axes[HOST_AXES];
    int64_t in, out; /* the elements of a plane: one channel of one picture */
} host_window;

/* The geometry of the call's first input and output. `window` is NULL for an op that has none. */
host_window host_window_of(const host_call *call, const oar_window *window);

/* Those i in [0, count) for which start + i * step lies in [0, size). `step` is positive. */
host_range host_steps_within(int64_t start, int64_t step, int64_t count, int64_t size);

/* The offset of a row of the input. */
static inline int64_t host_row_start(const host_window *window, int64_t plane, int64_t depth,
                                     int64_t height)
{
    const host_axis *axes = window->axes;
    return plane * window->in + (depth * axes[HOST_HEIGHT].in + height) * axes[HOST_WIDTH].in;
}

/* A row of the output, along its width. */
typedef struct host_line {
    int64_t plane, depth, height;
} host_line;

host_line host_line_at(const host_window *window, int64_t index);
int64_t host_line_count(const host_call *call, const host_window *window);

#endif

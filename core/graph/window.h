/* The measures of a window. */
#ifndef OAR_GRAPH_WINDOW_H
#define OAR_GRAPH_WINDOW_H

#include <oarlock/ops.h>

/* From a window's first tap to its last, along a spatial axis. */
static inline int64_t oar__window_span(const oar_window *window, int32_t axis)
{
    return (int64_t)(window->sizes[axis] - 1) * window->dilations[axis] + 1;
}

static inline int64_t oar__both_pads(const oar_window *window, int32_t axis)
{
    return (int64_t)window->pads_begin[axis] + window->pads_end[axis];
}

#endif

#include "window.h"

host_window host_window_of(const host_call *call, const oar_window *window)
{
    const oar_shape *x = host_input(call, 0).shape, *y = host_output(call, 0).shape;
    host_window result = {.in = 1, .out = 1};

    for (int32_t i = 0; i < HOST_AXES; i++) {
        const int32_t index = i - HOST_AXES + x->rank - 2;
        host_axis axis = {index, .in = 1, .out = 1, .taps = 1, .stride = 1, .dilation = 1};

        if (index >= 0) {
            axis.in = x->dims[2 + index];
            axis.out = y->dims[2 + index];
        }
        if (index >= 0 && window) {
            axis.taps = window->sizes[index];
            axis.stride = window->strides[index];
            axis.dilation = window->dilations[index];
            axis.pad_begin = window->pads_begin[index];
            axis.pad_end = window->pads_end[index];
        }
        result.axes[i] = axis;
        result.in *= axis.in;
        result.out *= axis.out;
    }
    return result;
}

host_range host_steps_within(int64_t start, int64_t step, int64_t count, int64_t size)
{
    const int64_t first = divide_up(larger(-start, 0), step);
    const int64_t end = smaller(divide_up(larger(size - start, 0), step), count);

    return first < end ? (host_range){first, end - first} : (host_range){0};
}

host_line host_line_at(const host_window *window, int64_t index)
{
    const int64_t depth = window->axes[HOST_DEPTH].out, height = window->axes[HOST_HEIGHT].out;

    return (host_line){index / height / depth, index / height % depth, index % height};
}

int64_t host_line_count(const host_call *call, const host_window *window)
{
    return oar_shape_count(host_output(call, 0).shape) / window->axes[HOST_WIDTH].out;
}

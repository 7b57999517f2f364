/* resize. Where each column comes from is worked out once, and used for every line. */
#include "window.h"

#include <string.h>

oar_status host_offer_resize(const oar_request *request, oar_candidate *candidate)
{
    if (request->nodes[0]->attrs.resize.kind == OAR_RESIZE_LINEAR &&
        request->inputs[0]->dtype != OAR_FLOAT32)
        return host_decline_type(request, "linear resize");
    return core->propose(request, candidate);
}

typedef struct resize_job {
    const oar_resize_attrs *resize;
    host_window window;
    host_tensor x, y;
} resize_job;

/* A place along one axis of the input: `fraction` of the way from element `index` to the next. */
typedef struct source {
    int64_t index;
    float fraction;
} source;

static source source_of(const resize_job *job, int which, int64_t position)
{
    const host_axis *axis = &job->window.axes[which];
    if (axis->index < 0)
        return (source){0};

    const float place = oar_resize_source(job->resize, axis->index, position, axis->in);
    if (place < (float)(axis->in - 1))
        return (source){(int64_t)place, place - (float)(int64_t)place};
    return (source){axis->in - 1, 0};
}

static const void *input_row(const resize_job *job, int64_t plane, int64_t depth, int64_t height)
{
    return host_element(&job->x, host_row_start(&job->window, plane, depth, height));
}

/* ---- Nearest ---- */

/* Inlined with a constant `size`, the memcpy is one load and one store. */
HOST_INLINE void pick(char *y, const char *row, const source *columns, int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(y + i * size, row + columns[i].index * size, size);
}

static void nearest_line(const resize_job *job, host_line line, const source *columns,
                         int64_t count, void *y)
{
    const void *row = input_row(job, line.plane, source_of(job, HOST_DEPTH, line.depth).index,
                                source_of(job, HOST_HEIGHT, line.height).index);

    if (job->x.dtype == OAR_FLOAT32)
        pick(y, row, columns, count, sizeof(float));
    else
        pick(y, row, columns, count, oar_dtype_size(job->x.dtype));
}

/* ---- Linear. A neighbour with no share is not read: it may be infinite, or past the end. ---- */

static int neighbours(source place)
{
    return place.fraction > 0 ? 2 : 1;
}

static float share(source place, int neighbour)
{
    return neighbour ? place.fraction : 1 - place.fraction;
}

static void add_row(float *y, const float *row, float weight, const source *columns, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const source at = columns[i];
        const float next = neighbours(at) == 2 ? row[at.index + 1] : 0;
        y[i] += weight * (share(at, 0) * row[at.index] + share(at, 1) * next);
    }
}

static void linear_line(const resize_job *job, host_line line, const source *columns, int64_t count,
                        void *y)
{
    const source depth = source_of(job, HOST_DEPTH, line.depth);
    const source height = source_of(job, HOST_HEIGHT, line.height);

    memset(y, 0, count * sizeof(float));
    for (int d = 0; d < neighbours(depth); d++)
        for (int h = 0; h < neighbours(height); h++)
            add_row(y, input_row(job, line.plane, depth.index + d, height.index + h),
                    share(depth, d) * share(height, h), columns, count);
}

/* ---- The op ---- */

typedef void line_fn(const resize_job *job, host_line line, const source *columns, int64_t count,
                     void *y);

#define HOST_X(id, name) name##_line,
static line_fn *const kinds[] = {OAR_RESIZE_KINDS(HOST_X)};
#undef HOST_X

static void resize_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const resize_job *job = context;
    const int64_t width = job->window.axes[HOST_WIDTH].out;
    source columns[HOST_CHUNK];

    for (int64_t first = 0; first < width; first += HOST_CHUNK) {
        const int64_t count = smaller(HOST_CHUNK, width - first);
        for (int64_t i = 0; i < count; i++)
            columns[i] = source_of(job, HOST_WIDTH, first + i);
        for (int64_t line = begin; line < end; line++)
            kinds[job->resize->kind](job, host_line_at(&job->window, line), columns, count,
                                     host_element(&job->y, line * width + first));
    }
}

void host_resize(const host_call *call)
{
    resize_job job = {&call->attrs->resize, host_window_of(call, NULL), host_input(call, 0),
                      host_output(call, 0)};

    host_parallel(call, host_line_count(call, &job.window), job.window.axes[HOST_WIDTH].out,
                  resize_lines, &job);
}

#include "plan/costs/caches.h"

#include "base/shape.h"
#include "base/team.h"

/* More would mostly cost time: few processors give one core a larger cache. */
#define MAX_FOOTPRINT ((size_t)16 << 20)

#define LINE 64

/* A smaller tensor is the work of one thread. */
#define SHARED_BYTES ((size_t)64 << 10)

size_t oar__footprint(const oar_graph *graph)
{
    size_t constants = 0, largest = 0;

    OAR_EACH_NODE (node, graph) {
        for (uint32_t i = 0; i < node->input_count; i++) {
            const oar_value *value = node->inputs[i];
            const size_t bytes = value ? oar__tensor_bytes(value->dtype, &value->shape) : 0;

            if (value && value->is_constant)
                constants += node->op == OAR_OP_GATHER ? 0 : bytes;
            else
                largest = OAR_MAX(largest, bytes);
        }
    }
    return OAR_MIN(constants + 2 * largest, MAX_FOOTPRINT);
}

static void read_lines(void *data, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    for (int64_t line = begin; line < end; line++)
        (void)((const volatile char *)data)[line * LINE];
}

void oar__crowd_caches(oar_room crowd, int32_t threads)
{
    oar__parallel_for(threads, (int64_t)(crowd.capacity / LINE), read_lines, crowd.data);
}

typedef struct lines {
    volatile char *first;
    int64_t step;
} lines;

static void write_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const lines *tensor = context;

    (void)thread;
    for (int64_t line = begin; line < end; line++)
        tensor->first[line * tensor->step] = tensor->first[line * tensor->step];
}

void oar__touch(void *data, size_t bytes, bool is_reused, int32_t threads)
{
    const size_t count = bytes / LINE;
    lines tensor = {data, LINE};

    if (is_reused && count)
        tensor = (lines){(char *)data + (count - 1) * LINE, -LINE};
    oar__parallel_for(bytes < SHARED_BYTES ? 1 : threads, (int64_t)count, write_lines, &tensor);
}

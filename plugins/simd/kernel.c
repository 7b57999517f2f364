#include "kernel.h"

/* A thread repays its waking with a share of at least this many microseconds. */
#define LEAST_SHARE_US 3.0f

void *kernel_allocate(kernel *self, size_t bytes)
{
    const size_t header = LINE_FLOATS * sizeof(float);
    void **block = core->allocate(header + bytes);

    if (!block)
        return NULL;
    *block = self->owned;
    self->owned = block;
    return (char *)block + header;
}

int32_t useful_threads(int32_t threads, float cost_us)
{
    const float shares = cost_us / LEAST_SHARE_US;
    return shares >= (float)threads ? threads : (int32_t)larger((int64_t)shares, 1);
}

void run_items(job *work, int64_t count, oar_loop_fn *body)
{
    core->parallel_for(job_threads(work), count, body, work);
}

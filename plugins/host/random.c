/* random. Each number follows from its position alone, so threads share nothing. */
#include "host.h"

typedef struct random_job {
    uint64_t key;
    float *numbers;
} random_job;

static void draw_numbers(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const random_job *job = context;

    for (int64_t i = begin; i < end; i++)
        job->numbers[i] = oar_random_number(job->key, (uint64_t)i);
}

void host_random(const host_call *call)
{
    const uint64_t *state = host_input(call, 0).data;
    const host_tensor y = host_output(call, 0);
    random_job job = {oar_random_key(state[0], state[1], (uint64_t)call->attrs->random.stream),
                      y.data};

    host_parallel(call, oar_shape_count(y.shape), 4, draw_numbers, &job);
}

#include "filter.h"

#include "image.h"

typedef struct filter_job {
    cl_context context;
    const filter_packing *packing;
} filter_job;

int64_t packed_bytes(const filter_packing *packing)
{
    const int64_t blocks = divide_up(packing->groups * packing->outputs, 4);
    return blocks * packing->taps * packing->depth * (int64_t)sizeof(cl_float4);
}

oar_status check_filter(const opencl_device *device, const oar_value *weight,
                        const filter_packing *packing)
{
    const int64_t limit = smaller(device->max_block_bytes, MAX_ELEMENTS * sizeof(float));

    if (packed_bytes(packing) > limit)
        return DECLINE("%s needs a buffer of %" PRId64 " bytes, and the limit is %" PRId64,
                       weight->name, packed_bytes(packing), limit);
    return OAR_OK;
}

static void arrange(const filter_packing *packing, const float *plain, float *packed)
{
    const int64_t group_size = packing->outputs * packing->inputs * packing->taps;

    for (int64_t output = 0; output < packing->groups * packing->outputs; output++) {
        const float *from = plain + output / packing->outputs * group_size +
                            output % packing->outputs * packing->output_stride;
        float *to = packed + output / 4 * packing->taps * packing->depth * 4 + output % 4;

        for (int64_t input = 0; input < packing->inputs; input++)
            for (int64_t tap = 0; tap < packing->taps; tap++)
                to[(tap * packing->depth + input) * 4] = from[input * packing->input_stride + tap];
    }
}

static void release_buffer(void *buffer)
{
    clReleaseMemObject(buffer);
}

static oar_status make_buffer(void *context, const void *data, oar_packed *packed)
{
    const filter_job *job = context;
    const size_t bytes = packed_bytes(job->packing);
    float *arranged = core->allocate(bytes);
    if (!arranged)
        return OAR_NO_MEMORY;
    arrange(job->packing, data, arranged);

    cl_int error;
    cl_mem buffer = clCreateBuffer(job->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes,
                                   arranged, &error);
    core->free(arranged);
    TRY(check_driver(error, "store a filter"));

    *packed = (oar_packed){.object = buffer, .bytes = bytes, .destroy = release_buffer};
    return OAR_OK;
}

oar_status pack_filter(const opencl_device *device, const oar_preparation *preparation,
                       const oar_value *weight, const filter_packing *packing, cl_mem *buffer)
{
    filter_job job = {device->context, packing};
    void *object;

    TRY(core->pack(preparation, weight, packing, sizeof *packing, make_buffer, &job, &object));
    *buffer = object;
    return OAR_OK;
}

#include "recipe/filter.h"

#include "device/groups.h"
#include "device/program.h"

#include "kernels/pack.inc"

#define MAX_PREFETCH_BYTES (10 << 20)

typedef struct filter_job {
    opencl_device *device;
    const filter_packing *packing;
    size_t plain_bytes;
} filter_job;

static int64_t packed_rows(const filter_packing *packing)
{
    return round_up((int64_t)packing->groups * packing->outputs, packing->block);
}

oar_dtype packed_dtype(const filter_packing *packing)
{
    return packing->has_halves ? OAR_FLOAT16 : OAR_FLOAT32;
}

int64_t packed_bytes(const filter_packing *packing)
{
    const int64_t rows = packed_rows(packing);
    const int64_t scales = packing->has_halves ? round_up(rows, 4) : 0;

    return rows * packing->length * (int64_t)oar_dtype_size(packed_dtype(packing)) +
           scales * (int64_t)sizeof(float);
}

int lines_to_prefetch(const filter_packing *packing)
{
    return packed_bytes(packing) <= MAX_PREFETCH_BYTES ? packed_bytes(packing) / LINE_BYTES : 0;
}

oar_status check_filter(const opencl_device *device, const oar_value *weight,
                        const filter_packing *packing)
{
    const int64_t limit = smaller(device->max_block_bytes, 2 * MAX_ELEMENTS);
    const int64_t bytes =
        larger(packed_bytes(packing), oar_shape_count(&weight->shape) * (int64_t)sizeof(float));

    if (bytes > limit)
        return DECLINE("%s needs a buffer of %" PRId64 " bytes, and the limit is %" PRId64,
                       weight->name, bytes, limit);
    return OAR_OK;
}

oar_status get_packer(opencl_device *device, filter_packer *packer)
{
    int allowed = USUAL_GROUP_SIZE;

    do {
        packer->group_size = allowed;
        TRY(get_program(device, &kernels_pack_cl, "", allowed, &packer->program));
        TRY(fit_group(device, packer->program, "pack", &allowed));
    } while (allowed < packer->group_size);
    return OAR_OK;
}

bound_launch bind_packer(filter_packer packer, const filter_packing *packing, oar_buffer weight,
                         oar_dtype dtype, oar_buffer packed)
{
    bound_launch launch = start_launch(packer.program, "pack",
                                       packed_rows(packing) * packer.group_size, packer.group_size);

    add_buffer(&launch, weight, dtype);
    add_buffer(&launch, packed, packed_dtype(packing));
    add_argument(&launch, packing, sizeof *packing);
    return launch;
}

static oar_status fill_buffer(const filter_job *job, const void *data, cl_mem packed)
{
    filter_packer packer;
    cl_int error;
    TRY(get_packer(job->device, &packer));

    cl_mem plain = clCreateBuffer(job->device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                  job->plain_bytes, (void *)data, &error);
    TRY(check_driver(error, "store a filter"));

    const bound_launch launch = bind_packer(packer, job->packing, (oar_buffer){plain, 0},
                                            OAR_FLOAT32, (oar_buffer){packed, 0});
    const oar_status status = run_launch_now(job->device, &launch, packed, NULL, 0);
    clReleaseMemObject(plain);
    return status;
}

static void release_buffer(void *buffer)
{
    clReleaseMemObject(buffer);
}

static oar_status make_buffer(void *context, const void *data, oar_packed *packed)
{
    const filter_job *job = context;
    const size_t bytes = packed_bytes(job->packing);
    cl_int error;
    cl_mem buffer = clCreateBuffer(job->device->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    TRY(check_driver(error, "store a filter"));

    const oar_status status = fill_buffer(job, data, buffer);
    if (status == OAR_OK)
        *packed = (oar_packed){.object = buffer, .bytes = bytes, .destroy = release_buffer};
    else
        release_buffer(buffer);
    return status;
}

oar_status pack_constant(opencl_device *device, const oar_preparation *preparation,
                         const oar_value *weight, const filter_packing *packing, cl_mem *buffer)
{
    filter_job job = {device, packing, oar_shape_count(&weight->shape) * sizeof(float)};
    void *object;

    TRY(core->pack(preparation, weight, packing, sizeof *packing, make_buffer, &job, &object));
    *buffer = object;
    return OAR_OK;
}

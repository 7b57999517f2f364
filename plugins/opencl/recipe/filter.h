/* Packed weights; kernels/common.h has their arrangement.
 *
 * One kernel packs them all: a constant once, and any other weight into the scratch on each run. */
#ifndef OPENCL_FILTER_H
#define OPENCL_FILTER_H

#include "device/arithmetic.h"
#include "device/launch.h"

int64_t packed_bytes(const filter_packing *packing);

/* For kernels/prefetch.cl; 0 for a filter that would not stay in the cache. */
int lines_to_prefetch(const filter_packing *packing);

oar_dtype packed_dtype(const filter_packing *packing);

/* Declines a weight that cannot be packed. */
oar_status check_filter(const opencl_device *device, const oar_value *weight,
                        const filter_packing *packing);

/* The program is borrowed. */
typedef struct filter_packer {
    cl_program program;
    int group_size;
} filter_packer;

oar_status get_packer(opencl_device *device, filter_packer *packer);
bound_launch bind_packer(filter_packer packer, const filter_packing *packing, oar_buffer weight,
                         oar_dtype dtype, oar_buffer packed);

/* The buffer belongs to the core, which shares it between kernels. */
oar_status pack_constant(opencl_device *device, const oar_preparation *preparation,
                         const oar_value *weight, const filter_packing *packing, cl_mem *buffer);

#endif

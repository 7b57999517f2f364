/* Packed weights, in a buffer of [outputs / 4][taps][depth][4] floats that is padded with zeros.
 *
 * They are float32 at every precision. Folding batch norm can take a weight past 65504, or below
 * the smallest half, in a layer whose inputs and outputs fit well.
 *
 * A constant is packed once, here. Any other weight is packed into the scratch on each run, by the
 * kernel `pack`. */
#ifndef OPENCL_FILTER_H
#define OPENCL_FILTER_H

#include "device.h"

typedef struct filter_packing {
    int64_t groups, taps;
    int64_t outputs, inputs; /* of one group */
    int64_t depth;           /* `inputs`, with any padding */

    /* In the plain weight, where each group is one block and taps lie side by side. */
    int64_t output_stride, input_stride;
} filter_packing;

int64_t packed_bytes(const filter_packing *packing);

/* Declines a weight that cannot be packed. */
oar_status check_filter(const opencl_device *device, const oar_value *weight,
                        const filter_packing *packing);

/* The buffer belongs to the core, which shares it between kernels. */
oar_status pack_filter(const opencl_device *device, const oar_preparation *preparation,
                       const oar_value *weight, const filter_packing *packing, cl_mem *buffer);

#endif

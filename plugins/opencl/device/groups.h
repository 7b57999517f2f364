/* The size of work groups.
 *
 * A driver has a limit for each kernel, which may be below the device's if the kernel takes many
 * registers. It is known only once the program is built, which is then built again for smaller
 * groups. */
#ifndef OPENCL_GROUPS_H
#define OPENCL_GROUPS_H

#include "device/device.h"

/* Lowers `*size`, a power of two, to the largest that `kernel` can have. Fails if that is too small
 * for the kernels here. */
oar_status fit_group(const opencl_device *device, cl_program program, const char *kernel,
                     int *size);

#endif

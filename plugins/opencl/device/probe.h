/* Whether a device's tensor cores and asynchronous copies can be used. */
#ifndef OPENCL_PROBE_H
#define OPENCL_PROBE_H

#include "device/device.h"

/* True if the instructions of ptx.cl compile and give the right answer. The first call tries. */
bool has_ptx(opencl_device *device);

#endif

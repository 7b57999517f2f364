/* The compiled kernels.
 *
 * They are one program, which knows no shape and no precision. A new input shape can bring in an op
 * that the last one did not need, so only then is it certain that nothing is compiled again. */
#ifndef OPENCL_PROGRAM_H
#define OPENCL_PROGRAM_H

#include "device.h"

/* The first call loads the program from the disk cache, or compiles it. It belongs to `device`. */
oar_status get_program(opencl_device *device, cl_program *program);

#endif

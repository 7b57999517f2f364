/* Compiled kernels. A program is a source with some options, and knows no shape. */
#ifndef OPENCL_PROGRAM_H
#define OPENCL_PROGRAM_H

#include "device/device.h"

#define OPTIONS_SIZE 512

/* NAME.cl with all that it includes, which the build turns into NAME.inc. */
typedef struct program_source {
    const char *name; /* for messages */
    const char *text;
} program_source;

/* The first call loads the program from the disk cache, or compiles it. It belongs to `device`. */
oar_status get_program(opencl_device *device, const program_source *source, const char *options,
                       int group_size, cl_program *program);

void release_programs(opencl_device *device);

#endif

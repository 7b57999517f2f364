/* Asking a device what it can do. */
#ifndef OPENCL_ABILITIES_H
#define OPENCL_ABILITIES_H

#include "device/errors.h"

#include <stdbool.h>

/* Of a name or a version. */
#define TEXT_SIZE 256

/* Questions to one device, and the first error among the answers. */
typedef struct inquiry {
    cl_device_id id;
    cl_int error;
} inquiry;

/* A property of the given type; zero if the driver does not answer. */
#define PROPERTY(asked, type, name) (*(type *)read_property(asked, name, &(type){0}, sizeof(type)))

void *read_property(inquiry *asked, cl_device_info name, void *value, size_t size);

/* What the kernels need and the device does not have, or NULL. */
const char *find_lack(inquiry *asked);

/* The most items in a work group that lies along one axis. */
int64_t longest_group(inquiry *asked);

/* Arithmetic on halves, which rounds to the nearest and keeps infinities and NaNs. */
bool has_sound_halves(cl_device_id id);

bool is_nvidia(cl_device_id id);
bool may_have_tensor_cores(cl_device_id id);

#endif

/* The driver's errors, as failures. */
#ifndef OPENCL_ERRORS_H
#define OPENCL_ERRORS_H

#include <oarlock/plugin_helpers.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <inttypes.h>

/* OAR_OK, or a failure that says what the driver could not do: `action` is "create a queue". */
oar_status check_driver(cl_int error, const char *action);

/* How a command ended, once it has been waited for. */
oar_status check_command(cl_event event);

#endif

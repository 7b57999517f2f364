/* The core's services, and failing through them. */
#ifndef OPENCL_ERRORS_H
#define OPENCL_ERRORS_H

#include <oarlock/plugin.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <inttypes.h>
#include <stdbool.h>

extern const oar_core *core;

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const oar_status tried = (call);                                                           \
        if (tried != OAR_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

/* These set the message and give the status. As macros they let the analyzer see the result. */
#define FAIL(status, ...) (core->fail(status, __VA_ARGS__), (status))
#define DECLINE(...) FAIL(OAR_UNSUPPORTED, __VA_ARGS__)

/* OAR_OK, or a failure that says what the driver could not do: `action` is "create a queue". */
oar_status check_driver(cl_int error, const char *action);

/* How a command ended, once it has been waited for. */
oar_status check_command(cl_event event);

#endif

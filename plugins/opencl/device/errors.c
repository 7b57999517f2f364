#include "device/errors.h"

#define NAMED(error) [-(error)] = #error

/* The errors that a right call can meet; others are given by number alone. */
static const char *const error_names[] = {
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_COMPILER_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_INVALID_IMAGE_SIZE),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_BUFFER_SIZE),
};

oar_status check_driver(cl_int error, const char *action)
{
    if (error == CL_SUCCESS)
        return OAR_OK;

    const size_t index = -(size_t)error;
    const char *name = index < sizeof error_names / sizeof *error_names ? error_names[index] : NULL;
    const int is_memory =
        error == CL_OUT_OF_HOST_MEMORY || error == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return core->fail(is_memory ? OAR_NO_MEMORY : OAR_DEVICE_FAILED,
                      "the OpenCL driver cannot %s: %s (%d)", action, name ? name : "error", error);
}

oar_status check_command(cl_event event)
{
    cl_int ending;
    const cl_int error =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof ending, &ending, NULL);

    TRY(check_driver(error, "tell how its work ended"));
    return check_driver(ending < 0 ? ending : CL_SUCCESS, "finish its work");
}

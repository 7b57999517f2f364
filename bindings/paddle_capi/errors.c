#include "errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char cause[1024];

void capi_set_cause(const char *format, ...)
{
    const char *log = getenv("OARLOCK_CAPI_LOG");
    va_list values;

    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    if (log && strcmp(log, "1") == 0)
        fprintf(stderr, "paddle-capi: %s\n", cause);
}

paddle_error capi_check(oar_status status)
{
    if (status == OAR_OK)
        return kPD_NO_ERROR;
    capi_set_cause("%s", oar_last_error());
    switch (status) {
    case OAR_BAD_ARGUMENT:
    case OAR_BAD_SHAPE:
    case OAR_TOO_LARGE:
        return kPD_OUT_OF_RANGE;
    case OAR_BAD_PLACE:
    case OAR_UNSUPPORTED:
        return kPD_NOT_SUPPORTED;
    default:
        return kPD_UNDEFINED_ERROR;
    }
}

void *capi_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    if (!memory)
        capi_set_cause("out of memory");
    return memory;
}

const char *oar_paddle_last_error(void)
{
    return cause;
}

const char *paddle_error_string(paddle_error error)
{
    static const char *const texts[] = {
        [kPD_NO_ERROR] = "",
        [kPD_NULLPTR] = "nullptr error",
        [kPD_OUT_OF_RANGE] = "out of range error",
        [kPD_PROTOBUF_ERROR] = "protobuf error",
        [kPD_NOT_SUPPORTED] = "not supported error",
    };
    return error >= kPD_NO_ERROR && error <= kPD_NOT_SUPPORTED ? texts[error] : "undefined error";
}

/* Error codes, and their causes. */
#ifndef OARLOCK_PADDLE_ERROR_H
#define OARLOCK_PADDLE_ERROR_H

#include <paddle/config.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    kPD_NO_ERROR = 0,
    kPD_NULLPTR = 1,        /* also a handle that holds nothing, or is of another kind */
    kPD_OUT_OF_RANGE = 2,   /* also inputs that do not fit the network */
    kPD_PROTOBUF_ERROR = 3, /* a config or a merged model is damaged */
    kPD_NOT_SUPPORTED = 4,
    kPD_UNDEFINED_ERROR = -1
} paddle_error;

PD_API const char *paddle_error_string(paddle_error error);

/* Oarlock's own addition: the cause of the calling thread's last failure. If the environment has
 * OARLOCK_CAPI_LOG=1, each cause is also written to stderr. */
PD_API const char *oar_paddle_last_error(void);

#ifdef __cplusplus
}
#endif

#endif

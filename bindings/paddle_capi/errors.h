/* Failing: a code for the caller, and a cause for oar_paddle_last_error. */
#ifndef CAPI_ERRORS_H
#define CAPI_ERRORS_H

#include <oarlock/oarlock.h>
#include <paddle/capi.h>

#define CAPI_TRY(call)                                                                             \
    do {                                                                                           \
        const paddle_error tried = (call);                                                         \
        if (tried != kPD_NO_ERROR)                                                                 \
            return tried;                                                                          \
    } while (0)

void capi_set_cause(const char *format, ...) OAR_PRINTF(1, 2);

/* As a macro, it lets the analyzer see the result. */
#define capi_fail(code, ...) (capi_set_cause(__VA_ARGS__), (code))
#define capi_out_of_memory() capi_fail(kPD_UNDEFINED_ERROR, "out of memory")

#define CAPI_REQUIRE(pointer)                                                                      \
    CAPI_TRY((pointer) ? kPD_NO_ERROR : capi_fail(kPD_NULLPTR, "'%s' is NULL", #pointer))

/* The code for a status of Oarlock, whose message becomes the cause. */
paddle_error capi_check(oar_status status);

/* Zeroed memory for `count` items, even none. A NULL result has set the cause. */
void *capi_allocate(size_t count, size_t size);

#endif

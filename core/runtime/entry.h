/* How public functions start: with a caller's pointers, and its structs, which may come from an
 * older or a newer header. */
#ifndef OAR_RUNTIME_ENTRY_H
#define OAR_RUNTIME_ENTRY_H

#include "base/forks.h"
#include "base/memory.h"
#include "base/status.h"

#include <string.h>

/* Returns from a public function unless a pointer that it needs is there. */
#define OAR_REQUIRE_ARGUMENT(pointer)                                                              \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return oar__fail(OAR_BAD_ARGUMENT, "%s: `%s` is NULL", __func__, #pointer);            \
    } while (0)

/* Starts a public function that may take a lock or call a plugin. */
#define OAR_ENTER()                                                                                \
    OAR_TRY(oar__check_process());                                                                 \
    OAR_VISIT()

/* The same for one on a predictor. */
#define OAR_ENTER_PREDICTOR(predictor)                                                             \
    OAR_REQUIRE_ARGUMENT(predictor);                                                               \
    OAR_TRY(oar__check_family((predictor)->family));                                               \
    OAR_VISIT()

/* Copies what both sides know of `given`, which starts with its size, and zeroes the rest. */
static inline oar_status oar__read_options(void *options, size_t size, const void *given)
{
    uint32_t given_size = 0;

    memset(options, 0, size);
    if (!given)
        return OAR_OK;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < sizeof given_size)
        return oar__fail(OAR_BAD_ARGUMENT, "the options' `size` must be set to their sizeof");
    memcpy(options, given, OAR_MIN(size, given_size));
    return OAR_OK;
}

#endif

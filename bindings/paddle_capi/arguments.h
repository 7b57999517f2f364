/* The inside of a paddle_arguments. */
#ifndef CAPI_ARGUMENTS_H
#define CAPI_ARGUMENTS_H

#include "storage.h"

/* What an argument can hold. */
enum { CAPI_VALUE, CAPI_IDS, CAPI_STARTS, CAPI_SUB_STARTS, CAPI_PART_COUNT };

typedef struct capi_argument {
    capi_storage *parts[CAPI_PART_COUNT];
    uint64_t frame_height, frame_width;
} capi_argument;

typedef struct capi_arguments {
    capi_kind kind;
    capi_argument *items;
    size_t count, capacity;
} capi_arguments;

#endif

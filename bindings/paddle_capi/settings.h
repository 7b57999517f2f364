/* What paddle_init chooses for the process. */
#ifndef CAPI_SETTINGS_H
#define CAPI_SETTINGS_H

#include "errors.h"

typedef struct capi_settings {
    oar_runtime *runtime; /* lasts as long as the process */
    char places[32];      /* empty for the CPU */
} capi_settings;

/* The defaults, if paddle_init has not been called. */
paddle_error capi_current_settings(capi_settings *settings);

/* A new seed at each call. They follow from --seed. */
uint64_t capi_next_seed(void);

#endif

/* The entry point of the vector plugins. It is compiled for any processor of the architecture. */
#ifndef SIMD_ENTRY_H
#define SIMD_ENTRY_H

#include "set.h"

typedef struct simd_processor {
    const simd_set *set; /* any, if there is a problem */
    const char *name;
    const char *problem; /* why the plugin has no device, or NULL */
} simd_processor;

/* The plugin defines this, and it is called once. */
simd_processor choose_processor(void);

/* The level that an environment variable holds the plugin to: the last if it is not set, and
 * `count` if it names none. */
int allowed_level(const char *variable, const char *const *names, int count);

#endif

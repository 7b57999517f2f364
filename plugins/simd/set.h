/* What a plugin gets from compiling this folder for one instruction set: the symbol NAME_set. */
#ifndef SIMD_SET_H
#define SIMD_SET_H

#include "multiplier.h"

#include <oarlock/plugin_helpers.h>

/* The plugin defines these two. Its low places are int8 and the set's HALF_DTYPE, where the
 * processor has them, and each has a multiplier. That of the float32 place is NULL. */
bool has_precision(oar_dtype precision);
const multiplier *multiplier_of(oar_place place);

typedef struct simd_set {
    const char *name;
    oar_plugin calls; /* all but `list` */
} simd_set;

#endif

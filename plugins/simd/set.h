/* What a plugin gets from compiling this folder for one instruction set: the symbol NAME_set. */
#ifndef SIMD_SET_H
#define SIMD_SET_H

#include <oarlock/plugin.h>

/* The plugin defines it. */
extern const oar_core *core;

typedef struct simd_set {
    const char *name;
    const oar_device_info *device;
    oar_plugin calls; /* all but `list` */
} simd_set;

#endif

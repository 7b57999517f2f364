/* Chooses the instruction set. This file alone is compiled for any x86-64 processor. */
#include "../simd/set.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

extern const simd_set avx2_set, avx512_set;

const oar_core *core;

static const simd_set *chosen;
static const char *problem; /* why there is none */

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

static void choose_set(void)
{
    const char *limit = getenv("OARLOCK_X86_AVX");

    if (!limit || !*limit)
        limit = avx512_set.name;
    if (strcmp(limit, avx2_set.name) != 0 && strcmp(limit, avx512_set.name) != 0)
        problem = "OARLOCK_X86_AVX is neither avx2 nor avx512";
    else if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        problem = "the processor lacks AVX2 or FMA";
    else
        chosen = has_avx512() && strcmp(limit, avx512_set.name) == 0 ? &avx512_set : &avx2_set;
}

static oar_status list_devices(uint32_t index, const oar_device_info **info)
{
    if (!chosen || index > 0)
        return core->fail(OAR_BAD_PLACE, "%s", chosen ? "x86_avx has one device" : problem);
    *info = chosen->device;
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static oar_plugin plugin;

    core = services;
    choose_set();

    /* Without a device, the core makes no call but `list`. */
    plugin = (chosen ? chosen : &avx2_set)->calls;
    plugin.list = list_devices;
    return &plugin;
}

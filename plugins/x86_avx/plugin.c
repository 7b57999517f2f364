/* Chooses the instruction set and the multipliers. This file is compiled for any x86-64 processor.
 */
#include "../simd/entry.h"
#include "multipliers.h"

#include <cpuid.h>

extern const simd_set avx2_set, avx512_set;

/* What OARLOCK_X86_AVX can hold the plugin to. Each allows those before it. */
enum { AVX2, AVX_VNNI, AVX512, AVX512_VNNI, AMX, LEVEL_COUNT };
static const char *const level_names[] = {"avx2", "avx_vnni", "avx512", "avx512_vnni", "amx"};

static int level;
static const multiplier *int8, *bf16; /* without AMX */

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

/* Not every compiler has names for the features that are read from cpuid. */
static int best_level(int allowed)
{
    enum { AVX_VNNI_BIT = 1 << 4, AMX_BITS = 1 << 22 | 1 << 24 | 1 << 25 };
    unsigned first = 0, last = 0, unused;

    __get_cpuid_count(7, 0, &unused, &unused, &unused, &last);
    __get_cpuid_count(7, 1, &first, &unused, &unused, &unused);
    if (allowed < AVX512 || !has_avx512())
        return allowed >= AVX_VNNI && first & AVX_VNNI_BIT ? AVX_VNNI : AVX2;
    if (allowed < AVX512_VNNI || !__builtin_cpu_supports("avx512vnni"))
        return AVX512;
    return allowed >= AMX && __builtin_cpu_supports("avx512bf16") && (last & AMX_BITS) == AMX_BITS
               ? AMX
               : AVX512_VNNI;
}

simd_processor choose_processor(void)
{
    static const multiplier *const for_int8[] = {&avx2_pairs, &avx2_vnni, &avx512_pairs,
                                                 &avx512_vnni, &avx512_vnni};
    const int allowed = allowed_level("OARLOCK_X86_AVX", level_names, LEVEL_COUNT);

    if (allowed == LEVEL_COUNT)
        return (simd_processor){
            &avx2_set, NULL,
            "OARLOCK_X86_AVX is none of avx2, avx_vnni, avx512, avx512_vnni and amx"};
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return (simd_processor){&avx2_set, NULL, "the processor lacks AVX2 or FMA"};

    level = best_level(allowed);
    int8 = for_int8[level];
    bf16 = level >= AVX512_VNNI && __builtin_cpu_supports("avx512bf16") ? &avx512_bf16 : NULL;
    return (simd_processor){level >= AVX512 ? &avx512_set : &avx2_set, level_names[level], NULL};
}

bool has_precision(oar_dtype precision)
{
    return precision == OAR_INT8 || (precision == OAR_BFLOAT16 && bf16);
}

const multiplier *multiplier_of(oar_place place)
{
    if (!has_precision(place.precision))
        return NULL;
    if (level == AMX && amx_is_granted())
        return place.precision == OAR_INT8 ? &amx_int8 : &amx_bf16;
    return place.precision == OAR_INT8 ? int8 : bf16;
}

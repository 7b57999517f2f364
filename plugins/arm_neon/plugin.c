/* Chooses the multipliers by what the kernel says of the processor. */
#include "multipliers.h"

#include "../simd/entry.h"

#include <sys/auxv.h>

extern const simd_set neon_set;

/* What OARLOCK_ARM_NEON can hold the plugin to. Each allows those before it. */
enum { ARMV8, DOTPROD, I8MM, LEVEL_COUNT };
static const char *const level_names[] = {"armv8", "dotprod", "i8mm"};
static const multiplier *const for_int8[] = {&neon_smlal, &neon_sdot, &neon_usmmla};

/* Linux's bits, which older C libraries have no names for. The last is of AT_HWCAP2. */
enum { HALVES_BIT = 1 << 10, DOTPROD_BIT = 1 << 20, I8MM_BIT = 1 << 13 };

static int level;
static bool has_halves;

simd_processor choose_processor(void)
{
    level = allowed_level("OARLOCK_ARM_NEON", level_names, LEVEL_COUNT);
    if (level == LEVEL_COUNT)
        return (simd_processor){&neon_set, NULL,
                                "OARLOCK_ARM_NEON is none of armv8, dotprod and i8mm"};

    has_halves = level > ARMV8 && getauxval(AT_HWCAP) & HALVES_BIT;
    if (level == I8MM && !(getauxval(AT_HWCAP2) & I8MM_BIT))
        level = DOTPROD;
    if (level == DOTPROD && !(getauxval(AT_HWCAP) & DOTPROD_BIT))
        level = ARMV8;
    return (simd_processor){&neon_set, level_names[level], NULL};
}

bool has_precision(oar_dtype precision)
{
    return precision == OAR_INT8 || (precision == OAR_FLOAT16 && has_halves);
}

const multiplier *multiplier_of(oar_place place)
{
    if (!has_precision(place.precision))
        return NULL;
    return place.precision == OAR_INT8 ? for_int8[level] : &neon_fmla;
}

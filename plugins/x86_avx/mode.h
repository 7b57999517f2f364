/* The floating-point mode, for both instruction sets. */
#ifndef X86_AVX_MODE_H
#define X86_AVX_MODE_H

#include <immintrin.h>
#include <stdint.h>

INLINED uint32_t flush_denormals(void)
{
    const uint32_t mode = _mm_getcsr();

    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
}

INLINED void restore_mode(uint32_t mode)
{
    _mm_setcsr(mode);
}

#endif

/* quantize and dequantize. The quotient and the product are those of float32, as in the formats. */
#include "walk.h"

#include <math.h>

enum { X = HOST_A, SCALE = HOST_B, ZERO_POINT = HOST_C };

static void quantize_chunk(const host_call *call, host_chunks *chunks, int64_t count)
{
    const oar_quantize_attrs quantize = call->attrs->quantize;

    for (int64_t i = 0; i < count; i++) {
        const float quotient = (float)chunks->of[X][i].real / (float)chunks->of[SCALE][i].real;
        const double steps = quantize.rounds_away ? roundf(quotient) : rintf(quotient);
        const double level = (isnan(steps) ? 0 : steps) + (double)chunks->of[ZERO_POINT][i].integer;

        chunks->of[HOST_Y][i].integer = (int64_t)HOST_CLIP(level, quantize.least, quantize.most);
    }
}

static void dequantize_chunk(const host_call *call, host_chunks *chunks, int64_t count)
{
    (void)call;
    for (int64_t i = 0; i < count; i++) {
        const int64_t steps = chunks->of[X][i].integer - chunks->of[ZERO_POINT][i].integer;
        chunks->of[HOST_Y][i].real = (float)steps * (float)chunks->of[SCALE][i].real;
    }
}

void host_quantize(const host_call *call)
{
    host_walk_wide(call, quantize_chunk);
}

void host_dequantize(const host_call *call)
{
    host_walk_wide(call, dequantize_chunk);
}

/* Prints one core's peak of fp32 multiply-adds per second. Build it with -O2 -march=native. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif

/* Enough independent sums to hide the latency of each. */
#define SUMS 12
#define STEPS 2000000
#define TRIES 25

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static volatile float unknown = 0.5f;

static double seconds(void)
{
    struct timespec now;

    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void multiply_and_add(void)
{
    const vector half = (vector){0} + unknown;
    vector sums[SUMS];

#pragma GCC unroll 16
    for (int i = 0; i < SUMS; i++)
        sums[i] = half + (float)i;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 16
        for (int i = 0; i < SUMS; i++)
            sums[i] = sums[i] * half + half;
    }
#pragma GCC unroll 16
    for (int i = 1; i < SUMS; i++)
        sums[0] += sums[i];
    for (int lane = 0; lane < LANES; lane++)
        unknown = sums[0][lane] / (2 * SUMS);
}

int main(void)
{
    double best = 0;

    for (int i = 0; i < TRIES; i++) {
        const double start = seconds();
        multiply_and_add();
        const double rate = (double)LANES * SUMS * STEPS / (seconds() - start);
        best = rate > best ? rate : best;
    }
    printf("%.0f\n", best);
    return 0;
}

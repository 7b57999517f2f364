#include "random.h"

/* SplitMix64, whose neighbouring seeds give unrelated sequences. */
uint64_t test_bits(test_random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int64_t test_between(test_random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(test_bits(random) % (uint64_t)(high - low + 1));
}

double test_uniform(test_random *random, double low, double high)
{
    return low + (high - low) * (double)(test_bits(random) >> 11) * 0x1p-53;
}

bool test_chance(test_random *random, int percent)
{
    return test_between(random, 0, 99) < percent;
}

/* A machine's speed drifts, so plans take turns and are compared within each round.
 *
 * A turn starts in what the one before has left: other data in the caches, a device that has been
 * idle, threads that sleep or still spin. That wears off with time, and not within one short lap.
 * So a turn settles before it counts, and every other round goes backwards. */
#include "plan/costs/turns.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/status.h"

/* A turn has two stretches, and the second counts. Each ends at the first of these. */
#define STRETCH_US 10e3
#define STRETCH_LAPS 24

/* After the least number of rounds, the contest ends at the first of these. */
#define MIN_ROUNDS 4
#define ENOUGH_US 2e6   /* of laps that count, over all the runners */
#define ENOUGH_LAPS 128 /* of the first runner */

typedef struct runner {
    double times_us[OAR_MAX_ROUNDS];
    size_t laps;
} runner;

typedef struct stretch {
    double times_us[STRETCH_LAPS], total_us;
    size_t laps;
} stretch;

static oar_status run_stretch(const oar_contest *contest, size_t index, stretch *run)
{
    for (*run = (stretch){0}; run->laps < STRETCH_LAPS && run->total_us < STRETCH_US; run->laps++) {
        OAR_TRY(contest->run_lap(contest->context, index, &run->times_us[run->laps]));
        run->total_us += run->times_us[run->laps];
    }
    return OAR_OK;
}

static oar_status run_round(const oar_contest *contest, size_t round, runner *runners,
                            double *spent_us)
{
    if (contest->begin_round)
        OAR_TRY(contest->begin_round(contest->context, round));
    for (size_t i = 0; i < contest->count; i++) {
        const size_t index = round % 2 ? contest->count - 1 - i : i;
        stretch settling, counted;

        OAR_TRY(run_stretch(contest, index, &settling));
        OAR_TRY(run_stretch(contest, index, &counted));
        runners[index].times_us[round] = oar__median(counted.times_us, counted.laps);
        runners[index].laps += counted.laps;
        *spent_us += counted.total_us;
    }
    return OAR_OK;
}

static double median_ratio(const runner *one, const runner *other, size_t rounds)
{
    double ratios[OAR_MAX_ROUNDS];

    for (size_t i = 0; i < rounds; i++)
        ratios[i] = other->times_us[i] > 0 ? one->times_us[i] / other->times_us[i] : 1;
    return oar__median(ratios, rounds);
}

static oar_status run_rounds(const oar_contest *contest, runner *runners, double *times_us)
{
    double spent_us = 0;
    size_t rounds = 0;

    while (rounds < MIN_ROUNDS ||
           (rounds < OAR_MAX_ROUNDS && spent_us < ENOUGH_US && runners[0].laps < ENOUGH_LAPS))
        OAR_TRY(run_round(contest, rounds++, runners, &spent_us));

    runner sorted = runners[0];
    const double usual_us = oar__median(sorted.times_us, rounds);
    for (size_t i = 0; i < contest->count; i++)
        times_us[i] = usual_us * median_ratio(&runners[i], &runners[0], rounds);
    return OAR_OK;
}

oar_status oar__take_turns(const oar_contest *contest, double *times_us)
{
    runner *runners = oar__allocate(contest->count * sizeof *runners);
    const oar_status status = runners ? run_rounds(contest, runners, times_us) : OAR_NO_MEMORY;

    oar__free(runners);
    return status;
}

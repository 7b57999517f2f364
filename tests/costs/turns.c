/* Timing plans in turns, on a made-up machine. */
#include "plan/costs/turns.h"
#include "support/test.h"

#define RUNNERS 3

typedef struct machine {
    double lap_us[RUNNERS];
    double cold_us; /* so long after a change of runners, a lap takes twice its time */
    double drift;   /* by which each lap is slower than the one before */
    double slowness, since_change_us;
    size_t last, laps;
} machine;

static oar_status run_lap(void *context, size_t runner, double *time_us)
{
    machine *m = context;

    if (runner != m->last)
        m->since_change_us = 0;
    *time_us = m->lap_us[runner] * (1 + m->slowness) * (m->since_change_us < m->cold_us ? 2 : 1);
    m->since_change_us += *time_us;
    m->slowness += m->drift;
    m->last = runner;
    m->laps++;
    return OAR_OK;
}

TEST(a_runner_is_timed_once_it_has_settled)
{
    machine m = {{500, 460, 30e3}, .cold_us = 8e3};
    double times_us[RUNNERS];

    ASSERT_OK(oar__take_turns(&(oar_contest){RUNNERS, run_lap, NULL, &m}, times_us));
    for (size_t i = 0; i < RUNNERS; i++)
        ck_assert_double_eq_tol(times_us[i], m.lap_us[i], 1e-6);
}

/* In one order alone, the last would seem 2% slower than the first. */
TEST(a_drift_favours_no_runner)
{
    machine m = {{1e6, 1e6, 1e6}, .drift = 0.005};
    double times_us[RUNNERS];

    ASSERT_OK(oar__take_turns(&(oar_contest){RUNNERS, run_lap, NULL, &m}, times_us));
    ck_assert_double_eq_tol(times_us[2] / times_us[0], 1, 0.002);
    ck_assert_uint_eq(m.laps, (size_t)4 * RUNNERS * 2); /* the least rounds, of the least laps */
}

#include "interruption.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_int noted_signal;
static oar_predictor *_Atomic running;

static void note(int number)
{
    noted_signal = number;
    oar_predictor_cancel(running);
}

/* A shell has a job in the background ignore Ctrl-C, and that stays so. */
static void defer(int number)
{
    const struct sigaction noting = {.sa_handler = note, .sa_flags = SA_RESETHAND | SA_RESTART};
    struct sigaction earlier;

    if (sigaction(number, NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN)
        sigaction(number, &noting, NULL);
}

void defer_interruptions(oar_predictor *predictor)
{
    running = predictor;
    if (is_interrupted())
        return;
    defer(SIGINT);
    defer(SIGTERM);
}

bool is_interrupted(void)
{
    return noted_signal != 0;
}

void obey_interruption(void)
{
    if (!is_interrupted())
        return;
    signal(noted_signal, SIG_DFL);
    raise(noted_signal);
}

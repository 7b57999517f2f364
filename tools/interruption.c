#include "interruption.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_int noted_signal;
static oar_predictor *_Atomic running;

/* The signal has also ended the reader in `oarlock train 2>&1 | tee log`. The next line of progress
 * must not kill the command before it has saved. */
static void note(int number)
{
    signal(SIGPIPE, SIG_IGN);
    noted_signal = number;
    oar_predictor_cancel(running);
}

/* A shell has a job in the background ignore Ctrl-C, as nohup does a hangup, and that stays so. */
static void defer(int number, int flags)
{
    const struct sigaction noting = {.sa_handler = note, .sa_flags = flags | SA_RESTART};
    struct sigaction earlier;

    if (sigaction(number, NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN)
        sigaction(number, &noting, NULL);
}

void defer_interruptions(oar_predictor *predictor)
{
    running = predictor;
    if (is_interrupted())
        return;
    defer(SIGINT, SA_RESETHAND);

    /* One cause may send these twice: `timeout` signals its child, and then its whole group. */
    defer(SIGTERM, 0);
    defer(SIGHUP, 0);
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

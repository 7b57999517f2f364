#include "child.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/status.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MS 100

static oar_status cannot_start(void)
{
    return oar__fail(OAR_NO_MEMORY, "cannot start a worker: %s", strerror(errno));
}

oar_status open_child(child *worker, const conform_settings *settings)
{
    notebook *book =
        mmap(NULL, sizeof *book, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    *worker = (child){.settings = settings, .book = book};
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, nobody learns how a child ended */
    return book == MAP_FAILED ? cannot_start() : OAR_OK;
}

static oar_status start(child *worker)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return cannot_start();
    fflush(NULL);

    const pid_t process = fork();
    if (process == 0) {
        close(ends[0]);
        dup2(STDERR_FILENO, STDOUT_FILENO); /* what a plugin prints is no result */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        serve(worker->settings, worker->book, ends[1]);
    }
    close(ends[1]);
    if (process < 0) {
        close(ends[0]);
        return cannot_start();
    }
    worker->process = process;
    worker->socket = ends[0];
    return OAR_OK;
}

/* Returns its wait status. */
static int stop(child *worker)
{
    int status = 0;

    kill(worker->process, SIGKILL);
    while (waitpid(worker->process, &status, 0) < 0 && errno == EINTR)
        continue;
    close(worker->socket);
    worker->process = 0;
    return status;
}

void close_child(child *worker)
{
    if (worker->process)
        stop(worker);
    munmap(worker->book, sizeof *worker->book);
}

static bool has_ended(const child *worker)
{
    siginfo_t info = {0};
    return waitid(P_PID, worker->process, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

/* FAULT_CRASH is any end of the process. Its socket alone would not tell: a plugin may close it, or
 * hand it down. */
static fault_kind await_answer(const child *worker)
{
    struct pollfd answer = {.fd = worker->socket, .events = POLLIN};
    int wait_ms = POLL_MS;
    char byte;

    while (oar__now_us() - worker->book->step_start_us < worker->settings->timeout * 1e6) {
        if (poll(&answer, 1, wait_ms) > 0) {
            if (read(answer.fd, &byte, 1) == 1)
                return FAULT_NONE;
            answer.fd = -1;
            wait_ms = 1;
        }
        if (has_ended(worker))
            return FAULT_CRASH;
    }
    return FAULT_HANG;
}

/* A plugin that writes wildly may have reached the notebook. */
static void make_sound(job_notes *result)
{
#define END_TEXT(text) ((text)[sizeof(text) - 1] = '\0')
    END_TEXT(result->description);
    END_TEXT(result->kernel);
    END_TEXT(result->activity);
    END_TEXT(result->reason);
    END_TEXT(result->message);
    for (size_t i = 0; i < MAX_NAMES; i++)
        END_TEXT(result->names[i]);
#undef END_TEXT
    result->name_count = OAR_MIN(result->name_count, MAX_NAMES);
    result->choices.count = OAR_MIN(result->choices.count, MAX_CHOICES);
    if ((unsigned)result->fault >= FAULT_KIND_COUNT)
        result->fault = FAULT_CRASH;
}

static void explain_death(const child *worker, fault_kind kind, int status, job_notes *result)
{
    char *text = result->message;
    const size_t size = sizeof result->message;

    result->fault = kind;
    if (kind == FAULT_HANG)
        snprintf(text, size, "%s: no answer for %g s; --timeout allows more", result->activity,
                 worker->settings->timeout);
    else if (WIFSIGNALED(status))
        snprintf(text, size, "%s: %s", result->activity, strsignal(WTERMSIG(status)));
    else
        snprintf(text, size, "%s: exit with status %d", result->activity, WEXITSTATUS(status));
}

static oar_status try_job(child *worker, const job *task, job_notes *result)
{
    worker->book->job = *task;
    worker->book->notes =
        (job_notes){.activity = "between calls", .forbids_traps = worker->forbids_traps};
    worker->book->step_start_us = oar__now_us();
    if (!worker->process)
        OAR_TRY(start(worker));
    send(worker->socket, "", 1, MSG_NOSIGNAL);

    const fault_kind death = await_answer(worker);
    const int status = death ? stop(worker) : 0;

    *result = worker->book->notes;
    make_sound(result);
    if (death && !result->fault && (task->kind != JOB_LEAVE || status != 0))
        explain_death(worker, death, status, result);
    return OAR_OK;
}

oar_status run_job(child *worker, const job *task, job_notes *result)
{
    OAR_TRY(try_job(worker, task, result));
    if (!result->fault || !result->is_trying_trap)
        return OAR_OK;
    worker->forbids_traps = true;
    return try_job(worker, task, result);
}

oar_status run_job_afresh(child *worker, const job *task, job_notes *result)
{
    if (worker->process)
        stop(worker);
    return run_job(worker, task, result);
}

/* A worker process, as its parent sees it. */
#ifndef CONFORM_CHILD_H
#define CONFORM_CHILD_H

#include "notebook.h"

#include <sys/types.h>

typedef struct child {
    const conform_settings *settings;
    notebook *book;
    pid_t process; /* 0 while there is none */
    int socket;    /* a byte starts a job, and one comes back at its end */
    bool forbids_traps;
} child;

oar_status open_child(child *worker, const conform_settings *settings);
void close_child(child *worker);

/* Has a job done, by a new worker if the last one died. A crash or a hang is a fault in `result`.
 */
oar_status run_job(child *worker, const job *task, job_notes *result);

/* The same, by a worker that has done nothing yet. */
oar_status run_job_afresh(child *worker, const job *task, job_notes *result);

/* shrinking.c: replaces a job that fails, and its notes, by the smallest that fails alike. */
oar_status shrink(child *worker, job *task, job_notes *failure);

/* worker.c: all that the child does. */
_Noreturn void serve(const conform_settings *settings, notebook *book, int socket);

#endif

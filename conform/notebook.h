/* The memory that a worker shares with its parent. The worker notes each step before it takes it,
 * so after any death the notes say where it was. */
#ifndef CONFORM_NOTEBOOK_H
#define CONFORM_NOTEBOOK_H

#include "engine.h"

#define NAME_SIZE 128
#define MAX_NAMES 64

typedef enum job_kind { JOB_LIST_PLACES, JOB_TEST, JOB_LEAVE } job_kind;

typedef struct job {
    job_kind kind;
    char place[NAME_SIZE];
    int subject;
    uint64_t seed;
    choice_list choices;
} job;

typedef struct job_notes {
    choice_list choices; /* all that were made */
    int64_t size;        /* the elements of all its tensors */
    bool is_ordinary;
    char description[4096];

    char kernel[NAME_SIZE], activity[2 * NAME_SIZE];
    int64_t failing_allocation;       /* counting from 1, or 0 */
    char names[MAX_NAMES][NAME_SIZE]; /* the places, or the candidates that were run */
    size_t name_count, candidate_count;
    char reason[512]; /* for declining */

    bool forbids_traps, is_trying_trap; /* see clones.c */

    fault_kind fault;
    char message[1024];
} job_notes;

typedef struct notebook {
    job job;
    job_notes notes;
    _Atomic double step_start_us;
} notebook;

/* The rest is for the worker. */
extern job_notes *notes;

void open_notebook(notebook *shared);

/* Starts a step, such as "in prepare", and its time limit. */
void note_activity(const char *format, ...) OAR_PRINTF(1, 2);

/* Adds to the names, unless it is there. */
void note_name(const char *name);

/* Ends the worker: after a fault nothing in it can be trusted, so nothing is cleaned up. */
_Noreturn void found(fault_kind kind, const char *format, ...) OAR_PRINTF(2, 3);

/* These report the current message, unless all is well. */
void must(oar_status status);
void *must_have(const void *memory) __attribute__((returns_nonnull));

#endif

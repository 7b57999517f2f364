/* The engine of `oarlock conform`, and of our own op test.
 *
 * The calling process draws up the work and never loads a plugin, so it can always fork a worker:
 * OpenCL and OpenMP would not survive that. A worker runs case after case until its first fault. */
#ifndef CONFORM_ENGINE_H
#define CONFORM_ENGINE_H

#include "cases.h"

typedef struct conform_settings {
    const char *plugin; /* a name or, with a slash or the ending .so, a file */
    const char *folder; /* of the installed plugins, which has the reference */
    const char *cache_folder;
    const char *const *options;
    size_t option_count;
    bool is_verbose;

    const char *places;   /* a list; NULL is every place of every device */
    const char *subjects; /* a list; NULL is all */
    uint64_t seed;
    uint64_t case_count; /* of each op; 0 goes by how many are offered */
    choice_list choices; /* of a case that is repeated */
    int32_t threads;
    bool is_quick;  /* the slow checks of trials.h are left out */
    double timeout; /* in seconds, for one call of the plugin */
    void (*show_progress)(const char *activity, size_t done, size_t total); /* may be NULL */
} conform_settings;

#define FAULT_KINDS(X)                                                                             \
    X(NONE, "none")                                                                                \
    X(UNUSABLE, "unusable")                                                                        \
    X(CRASH, "crash")                                                                              \
    X(HANG, "hang")                                                                                \
    X(FAILED_CALL, "failed call")                                                                  \
    X(WRONG_RESULT, "wrong result")                                                                \
    X(WRONG_TAIL, "wrong tail")                                                                    \
    X(DIRTY_PADDING, "dirty padding")                                                              \
    X(UNSTEADY, "unsteady result")                                                                 \
    X(IN_PLACE, "wrong in place")                                                                  \
    X(STRAY_WRITE, "stray write")                                                                  \
    X(STRAY_READ, "stray read")                                                                    \
    X(UNCHECKED_INDEX, "unchecked index")                                                          \
    X(PACKING, "incomplete packing")                                                               \
    X(SHARED_STATE, "state shared between clones")                                                 \
    X(LEAK, "leak")                                                                                \
    X(ALLOCATION, "mishandled allocation")

#define X(id, name) FAULT_##id,
typedef enum fault_kind { FAULT_KINDS(X) FAULT_KIND_COUNT } fault_kind;
#undef X

const char *fault_name(fault_kind kind);

/* A failure, at the smallest case that was found to have it. */
typedef struct conform_failure {
    fault_kind kind;
    const char *kernel, *message;
    const char *description; /* a line for each node */
    const char *command;
} conform_failure;

typedef struct conform_reason {
    const char *text;
    uint64_t count;
} conform_reason;

/* How one subject fared on one place. */
typedef struct conform_tally {
    const char *place, *subject;
    uint64_t offered, passed, failed, declined; /* cases */
    uint64_t ordinary, ordinary_declined;       /* those of them that are like common models' */
    uint64_t candidates;                        /* that were run, in all cases */
    double seconds;
    OAR_LIST(const char *) kernels;
    OAR_LIST(conform_reason) reasons; /* for declining, the most usual first */
    OAR_LIST(conform_failure) failures;
} conform_tally;

/* Why most of the declined cases were, or "". */
static inline const char *usual_reason(const conform_tally *tally)
{
    return tally->reasons.count ? tally->reasons.items[0].text : "";
}

typedef struct conform_report {
    oar_arena arena;                 /* holds it all */
    OAR_LIST(conform_tally) tallies; /* by place */
    size_t failure_count;
    bool offers_nothing;
} conform_report;

/* Fails only if the testing could not be done. `report` starts as zeros. */
oar_status conform(const conform_settings *settings, conform_report *report);

static inline bool conforms(const conform_report *report)
{
    return !report->failure_count && !report->offers_nothing;
}

#endif

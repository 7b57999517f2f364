/* The work of bench/soak.c. */
#ifndef BENCH_SOAK_H
#define BENCH_SOAK_H

#include <oarlock/oarlock.h>

#include <stdatomic.h>

/* A model on a place. Its predictor lasts for the whole soak, so that its clones' plans pile up. */
typedef struct pairing {
    const char *path, *place;
    oar_runtime *runtime;
    oar_model *model;
    oar_predictor *elder;
} pairing;

typedef struct tally {
    atomic_long runs, steps, refusals, cancellations;
} tally;

oar_predictor *open_predictor(oar_runtime *runtime, oar_model *model, const char *place,
                              int32_t threads);

/* Clones the elder or opens the model anew, runs a few random shapes, and drops it all again. A
 * result that differs from `host`'s ends the program. Any number of threads may visit at once. */
void visit(const pairing *pair, unsigned short seed[3], tally *done);

#endif

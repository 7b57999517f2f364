/* What is tested on each place: every op, then the small graphs, and the device itself. */
#ifndef CONFORM_SUBJECTS_H
#define CONFORM_SUBJECTS_H

#include <oarlock/ops.h>

#include <stdbool.h>

#define GRAPH_KINDS(X)                                                                             \
    X(chain) X(layers) X(separable) X(gate) X(attention) X(shuffle) X(joined) X(snapped)

#define X(name) SUBJECT_##name,
enum { LAST_OP = OAR_OP_COUNT - 1, GRAPH_KINDS(X) SUBJECT_DEVICE, SUBJECT_COUNT };
#undef X

static inline bool is_graph(int subject)
{
    return subject > LAST_OP && subject < SUBJECT_DEVICE;
}

const char *subject_name(int subject);

/* Marks the subjects of a list such as "conv,pool", or all if it is NULL. Fails on other names. */
oar_status choose_subjects(const char *list, bool is_chosen[SUBJECT_COUNT]);

#endif

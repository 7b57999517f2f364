/* Lowering a program to a graph, one stage at a time.
 *
 * A stage ends where a rule needs the contents of a computed value. Its outputs are all that the
 * rest of the program needs, and they are the next stage's inputs, in the same order. */
#ifndef OAR_IMPORT_TRACE_H
#define OAR_IMPORT_TRACE_H

#include "graph/graph.h"
#include "import/program.h"

/* What one output of a stage stands for. */
typedef struct oar_carried {
    const oar_variable *variable; /* NULL for a result of one of the unfinished op's nodes */
    size_t node;                  /* then, that node's position among them */
    size_t part; /* of a variable, 0 is its value and 1 its first level; of a node, which result */
} oar_carried;

/* Where a stage ended. It lives in that stage's graph. */
typedef struct oar_checkpoint {
    const oar_graph *graph;
    size_t stage_count; /* up to and with that one */
    size_t op;          /* the unfinished one */
    size_t node_count;  /* that it had made */
    OAR_LIST(oar_carried) carried;
    const int64_t *switches;
} oar_checkpoint;

/* The first stage's inputs are the program's, and then `lod_levels` vectors for each of them, empty
 * where it has no such level. The last stage's outputs are the program's and the fetches, and then
 * their levels in the same way.
 *
 * A program with modes has more. Its last inputs are the switches, and then its state. The switches
 * are bools: whether each variable of the state is frozen and, for the progress, whether training
 * is on. Its last outputs are the variables' new values, each empty if it has none. */
typedef struct oar_trace {
    const oar_program *program; /* runnable */
    const oar_variable *const *fetches;
    size_t fetch_count;
    const oar_checkpoint *from; /* NULL for the first stage */
    const oar_tensor *inputs;
    const bool *is_on_device; /* by input of the program, or NULL. Only a run can read those */
    oar_checkpoint *to;       /* filled if the graph comes out with a question */
} oar_trace;

/* Fills an empty graph. The context is an oar_trace. */
oar_status oar__lower_stage(oar_graph *graph, void *context);

#endif

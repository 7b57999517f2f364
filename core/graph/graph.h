/* A model's ops for one set of input shapes.
 *
 * Importers and passes change a graph only inside oar__build. There, a function that fails does
 * not return: it leaves through oar__refuse, and oar__build reports the status. So code that
 * builds has no error paths, and must keep all that it allocates in the graph's arena. */
#ifndef OAR_GRAPH_GRAPH_H
#define OAR_GRAPH_GRAPH_H

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"

#include <oarlock/ops.h>

#include <setjmp.h>

/* A value with the parts that plugins do not see. */
typedef struct oar_value_record {
    oar_value view;
    size_t index;   /* counts up from 0 within the graph */
    const char *id; /* as a node's */

    /* A known value is a constant, or follows from constants alone. It is computed only when its
     * data is wanted, and its key says how, so equal keys mean equal data in any graph of a model.
     */
    bool is_known;
    oar_key key;
    bool is_ingredient;     /* of another known value */
    const oar_node *recipe; /* the node that computes it, in the graph or folded out of it */
    struct oar_value_record *unreshaped; /* of a reshape: the value that has its data */
    const void *data;

    /* An input's contents can be read while it is lowered. Then they are kept, and the graph holds
     * for those contents alone. */
    const void *contents;
    bool is_consulted;

    /* Where the application has an input, and wants an output. The planner sets these. */
    bool starts_on_device, ends_on_device, ends_on_host;
} oar_value_record;

typedef struct oar_node_record {
    oar_node view;
    struct oar_node_record *previous, *next;
    size_t index;   /* its position, as of oar__link */
    const char *id; /* unique; the planner gives it */
    bool is_removed;
    bool updates_state; /* it is part of an op that changes a variable, so it must not round */
} oar_node_record;

static inline oar_value_record *oar__value(const oar_value *view)
{
    return (oar_value_record *)view;
}

static inline oar_value_record *oar__unreshaped(const oar_value *view)
{
    return oar__value(view)->unreshaped ? oar__value(view)->unreshaped : oar__value(view);
}

static inline oar_node_record *oar__node(const oar_node *view)
{
    return (oar_node_record *)view;
}

/* Runs one node on plain host tensors. */
typedef oar_status oar_evaluate_fn(void *context, const oar_node *node, const void *const *inputs,
                                   void *const *outputs);

/* All zeros, with `evaluate` set, is an empty graph. */
typedef struct oar_graph {
    oar_arena arena;
    oar_node_record *first, *last; /* in running order */
    size_t node_count, value_count;
    OAR_LIST(const oar_value *) inputs, outputs;
    size_t lasting_inputs; /* the last so many serve later runs too, so none may overwrite them */
    bool is_quantized;     /* some of its values are */

    oar_evaluate_fn *evaluate;
    void *evaluate_context;
    oar_arena bulk; /* large computed constants, which are dropped once they have been packed */
    OAR_LIST(oar_value_record *) in_bulk, to_compute;
    struct {
        oar_map sightings; /* by key */
        double operations, stored_elements;
    } weighed; /* the known values that graph/weighing.h has seen */

    /* A value whose contents a lowering needs, and only a run can give. The graph is then a stage:
     * it ends there, and the next one lowers the same op of the model again. */
    const oar_value *question;
    bool is_stage;
    size_t earlier_value_count;          /* of the stages before it */
    OAR_LIST(const oar_node *) op_nodes; /* of that op so far, without the known ones */
    /* By position in that list, the outputs of nodes that an earlier stage has run, or NULL. */
    const oar_value *const *const *done;
    size_t done_count;

    /* While building: */
    const char *source_type; /* the model's op that is being lowered, for messages */
    const char *source_name; /* the name that new nodes and values get */
    oar_node_record *before; /* where new nodes go; NULL is the end */
    jmp_buf *escape;
    oar_status status;
} oar_graph;

/* The body may remove or replace `node`, and add nodes before it. */
#define OAR_EACH_NODE(node, graph)                                                                 \
    for (const oar_node *node = (const oar_node *)(graph)->first; node;                            \
         node = (const oar_node *)oar__node(node)->next)

void oar__graph_clear(oar_graph *graph);

oar_status oar__build(oar_graph *graph, void (*body)(oar_graph *graph, void *context),
                      void *context);

/* Ends oar__build. The message gets the source op's type and name in front. */
_Noreturn void oar__refuse(oar_graph *graph, oar_status status, const char *format, ...)
    OAR_PRINTF(3, 4);

/* Ends oar__build with OAR_OK, and with `question` set. */
_Noreturn void oar__end_stage(oar_graph *graph, const oar_value *question);

/* Refuses with the current message, unless `status` is OAR_OK. */
void oar__require(oar_graph *graph, oar_status status);

/* A zeroed array that lives as long as the graph. */
void *oar__graph_array(oar_graph *graph, size_t count, size_t size)
    __attribute__((returns_nonnull));
#define OAR_ARRAY(graph, type, count) ((type *)oar__graph_array(graph, count, sizeof(type)))

const oar_value *oar__add_input(oar_graph *graph, const char *name, oar_dtype dtype,
                                const oar_shape *shape);
void oar__add_output(oar_graph *graph, const oar_value *value);

/* A value with no producer and no data yet. */
oar_value_record *oar__add_value(oar_graph *graph, oar_dtype dtype, const oar_shape *shape);

/* `key`, extended by the type and shape of `value`. */
oar_key oar__typed_key(oar_key key, const oar_value *value);

/* Adds a node, checked by the op's rule. `attrs` is the op's own struct, or NULL if it has none.
 * `dtype` and `shape` are the result's, for the ops whose rule does not derive them. A node with an
 * empty result does not join the graph: its empty results are constants, and it has no others. */
const oar_node *oar__add_node(oar_graph *graph, oar_op op, const void *attrs,
                              const oar_value *const *inputs, size_t input_count, oar_dtype dtype,
                              const oar_shape *shape);

/* Takes a node out of the running order. It stays valid as a recipe. */
void oar__remove_node(oar_graph *graph, const oar_node *node);

/* Lets `node`, whose one output nothing reads, compute the output of `old` in its stead. */
void oar__replace_node(oar_graph *graph, const oar_node *old, const oar_node *node);

/* Lets `node` read `value`, which has the same type and shape, as its operand `position`. */
void oar__replace_operand(const oar_node *node, uint32_t position, const oar_value *value);

/* Drops folded nodes, numbers the others and lists each value's readers. Between calls, only the
 * readers' counts are kept up. */
void oar__link(oar_graph *graph);

#endif

/* One case as a graph, with the reference's data for each of its values. */
#ifndef CONFORM_SCENE_H
#define CONFORM_SCENE_H

#include "notebook.h"

#include "plan/ferry.h"

#define MAX_VALUES 128

typedef struct scene {
    oar_plan_settings settings; /* its places: the one under test, and then the reference */
    const oar_listed_place *place;
    int32_t threads;
    oar_places reference_places;
    oar_workshop reference;

    oar_store store;
    oar_costs costs;
    oar_ferry ferry; /* finds conversions, and owns the graph */
    oar_graph *graph;
    oar_workshop *workshop;

    int subject;
    enum { SLOW_FOR_NONE, SLOW_FOR_NEW_NAMES, SLOW_FOR_ALL } slow_checks; /* see trials.h */
    op_case drawn;
    const oar_node *node; /* the op under test; NULL for a small graph or a conversion */
    const void *data[MAX_VALUES];
} scene;

/* `places` is the one under test and the reference. The scene must not move. */
void open_scene(scene *s, oar_listed_place *places, int32_t threads, const job *task);
void open_empty_scene(scene *s, oar_listed_place *places, int32_t threads);
void close_scene(scene *s);

/* The plain data of a value, as the reference computes it. */
const void *data_of(scene *s, const oar_value *value);
const void **data_of_inputs(scene *s, const oar_node *node);

/* Gives each of `outputs` its room too. */
oar_status run_reference(scene *s, const oar_node *node, const void *const *inputs, void **outputs);

void *scene_array(scene *s, size_t count, size_t size) __attribute__((returns_nonnull));
#define SCENE_NEW(s, type, count) ((type *)scene_array(s, count, sizeof(type)))

/* The place's candidates. If there are none, the notes get the reason. */
oar_options ask(scene *s, oar_request request);

/* For the generators of graphs: an input or a constant, with its data. */
const oar_value *add_value(scene *s, const case_operand *operand);

/* graphs.c */
void draw_graph(scene *s);

#endif

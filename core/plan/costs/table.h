/* The times that have been measured: a table for each device, which lives in the disk cache under
 * the device, its driver, the plugin's build, the processor and the number of threads. */
#ifndef OAR_PLAN_COSTS_TABLE_H
#define OAR_PLAN_COSTS_TABLE_H

#include "backend/registry.h"
#include "base/hash.h"

/* A kernel at work. Each hash tells apart all that the one before does, and more. */
typedef struct oar_timing {
    uint64_t kernel;    /* the candidate, the op and the forms */
    uint64_t layer;     /* attributes, and the shapes of constants */
    uint64_t signature; /* every shape */
    float flops, bytes;
    float estimate_us, time_us; /* the plugin's own, or 0; and as measured */
    uint32_t is_fresh;          /* not from the disk */
} oar_timing;

typedef struct oar_cost_table {
    struct oar_cost_table *next;
    const oar_device *device;
    oar_arena *arena;
    oar_key key;
    OAR_LIST(oar_timing) timings; /* sorted by their hashes */
    bool has_changed;
} oar_cost_table;

/* The tables of a predictor and its clones. The caller does the locking. */
typedef struct oar_costs {
    oar_arena arena;
    oar_cost_table *tables;
    int32_t threads;
    bool ignores_cache;
} oar_costs;

/* Reads it if it is new; a damaged one is empty. NULL if memory ran out. */
oar_cost_table *oar__cost_table(oar_costs *costs, const oar_device *device);

/* Writes what has changed, together with what other processes have added meanwhile. */
oar_status oar__save_costs(oar_costs *costs);

/* The position of the first timing that is not before `wanted`. */
size_t oar__timings_from(const oar_cost_table *table, const oar_timing *wanted);

/* NULL unless that very signature has been timed. */
const oar_timing *oar__find_timing(const oar_cost_table *table, const oar_timing *wanted);
oar_status oar__add_timing(oar_cost_table *table, oar_timing timing);

/* A table also keeps other numbers that hold as long as its times do. One that is absent is 0. */
double oar__noted(const oar_cost_table *table, oar_key topic, uint64_t item);
oar_status oar__note(oar_cost_table *table, oar_key topic, uint64_t item, double number);

#endif

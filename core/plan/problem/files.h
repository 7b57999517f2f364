/* Problems and plans as JSON. docs/placement.md describes the formats. */
#ifndef OAR_PLAN_PROBLEM_FILES_H
#define OAR_PLAN_PROBLEM_FILES_H

#include "base/arena.h"
#include "plan/problem/problem.h"

/* What both files are about. A problem's file leaves the choices out. */
typedef struct oar_placed_model {
    const char *model;   /* its hash */
    const char *release; /* of the Oarlock that named its ops and candidates; may be NULL */
    oar_placement *stages;
    size_t stage_count;
} oar_placed_model;

typedef struct oar_texts {
    const char *const *items; /* NULL if the plan leaves them open */
    size_t count;
} oar_texts;

typedef struct oar_given_range {
    const char *tensor;
    oar_quantization quantization;
} oar_given_range;

typedef struct oar_given_step {
    oar_texts nodes;
    const char *place;
    const char *kernel; /* NULL if the plan leaves it open */
    oar_texts input_forms, output_forms;
    const oar_given_range *ranges;
    size_t range_count;
} oar_given_step;

typedef struct oar_given_stage {
    const char *graph; /* NULL if the steps are for any */
    const oar_given_step *steps;
    size_t step_count;
} oar_given_stage;

typedef struct oar_given_plan {
    const char *model, *release;
    const oar_given_stage *stages;
    size_t stage_count;
} oar_given_plan;

/* All that these make is in `arena`. Problems that are read have been checked. */
oar_status oar__write_problems(const oar_placed_model *placed, oar_arena *arena, const char **json);
oar_status oar__read_problems(const char *json, oar_arena *arena, oar_placed_model *placed);
oar_status oar__write_plan(const oar_placed_model *placed, oar_arena *arena, const char **json);
oar_status oar__read_plan(const char *json, oar_arena *arena, oar_given_plan *plan);

#endif

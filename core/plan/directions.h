/* What the application has laid down about places: its pins, and a plan that it gave. */
#ifndef OAR_PLAN_DIRECTIONS_H
#define OAR_PLAN_DIRECTIONS_H

#include "backend/places.h"
#include "base/map.h"
#include "plan/problem/files.h"

typedef struct oar_resolved_pin {
    oar_pin pin;
    oar_place_set places;
    bool has_fitted;
} oar_resolved_pin;

/* A stage of the given plan, ready to be looked up. */
typedef struct oar_directed_stage {
    const oar_given_stage *given;
    oar_place_set *places; /* by step */
    oar_map steps_by_node, ranges_by_tensor;
} oar_directed_stage;

typedef struct oar_directions {
    oar_resolved_pin *pins;
    size_t pin_count;
    oar_directed_stage *stages;
    size_t stage_count;
    bool is_of_this_release; /* so that its names of ops and candidates must be known */
} oar_directions;

/* These check what they are given, and add its places to `places`. */
oar_status oar__resolve_pins(oar_runtime *runtime, const oar_pin *pins, size_t pin_count,
                             oar_arena *arena, oar_places *places, oar_directions *directions);
oar_status oar__resolve_plan(oar_runtime *runtime, const oar_given_plan *plan, oar_arena *arena,
                             oar_places *places, oar_directions *directions);

#endif

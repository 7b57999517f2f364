/* A user's list of places, resolved to open devices. */
#ifndef OAR_BACKEND_PLACES_H
#define OAR_BACKEND_PLACES_H

#include "backend/registry.h"

typedef struct oar_listed_place {
    const char *name;
    oar_device *device;  /* NULL if this machine cannot use the place */
    const char *problem; /* and then, why */
    oar_place place;
    int32_t rank;     /* its position in the list, so 0 is the best */
    bool is_fallback; /* not listed, and for the ops that no listed place takes */
    bool is_extra;    /* not listed: only for the ops that are sent to it */

    /* An extra that also has the ops of a quantized model where it loses nothing. By priority it
     * then goes just before the rank `precedes`. */
    bool is_implied;
    int32_t precedes;
} oar_listed_place;

/* Some places of a list: a bit for each. */
typedef uint64_t oar_place_set;
#define OAR_MAX_PLACES 64

typedef struct oar_places {
    OAR_LIST(oar_listed_place) list; /* by rank */
    bool is_strict;                  /* the fallback only converts, and computes constants */
    int32_t threads;
} oar_places;

static inline bool oar__is_reference(const oar_listed_place *place)
{
    return place->device && place->device->plugin->role == OAR_ROLE_REFERENCE;
}

bool oar__has_reference(const oar_places *places);

/* Fills `places`, which starts as zeros, from a list as oar_predictor_options has it. */
oar_status oar__resolve_places(oar_runtime *runtime, const char *text, oar_arena *arena,
                               oar_places *places);

/* The places that one entry stands for. Those that the list lacks are added as extras. */
oar_status oar__find_places(oar_runtime *runtime, const char *text, oar_arena *arena,
                            oar_places *places, oar_place_set *found);

#endif

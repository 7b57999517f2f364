/* Packed and converted constants, shared by all the plans of a predictor and its clones.
 *
 * An entry that no plan holds stays for the next plan that wants it. Some constants are made for
 * one input shape alone, so past a budget the longest idle go. The caller does the locking. */
#ifndef OAR_BACKEND_STORE_H
#define OAR_BACKEND_STORE_H

#include "backend/registry.h"
#include "base/map.h"

typedef struct oar_stored {
    oar_key key;
    oar_packed packed;
    oar_device *memory; /* without `packed.destroy`, the object is a block of this memory */
    size_t holders;
    struct oar_stored *older, *newer; /* while it is idle */
} oar_stored;

/* All zeros, with a budget, is an empty store. */
typedef struct oar_store {
    oar_arena arena;
    oar_map entries;
    oar_stored *oldest, *newest;
    uint64_t idle_bytes, idle_budget;
    uint64_t entries_made;
} oar_store;

/* The entries that one plan holds. */
typedef struct oar_holdings {
    oar_store *store;
    oar_arena arena;
    OAR_LIST(oar_stored *) held;
} oar_holdings;

/* Fills `packed`, and `memory` for a block. */
typedef oar_status oar_store_fn(void *context, oar_stored *entry);

/* Holds the entry for `key`, which `make` fills if it is new. */
oar_status oar__hold(oar_holdings *holdings, oar_key key, oar_store_fn *make, void *context,
                     void **object);
void oar__release_holdings(oar_holdings *holdings);

void oar__drop_idle(oar_store *store);

/* Nothing may be held. */
void oar__store_clear(oar_store *store);

#endif

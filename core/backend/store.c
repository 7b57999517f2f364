#include "backend/store.h"

#include "backend/storage.h"
#include "base/memory.h"
#include "base/status.h"

/* Even an empty entry takes room. */
static uint64_t charge_for(const oar_stored *entry)
{
    return entry->packed.bytes + sizeof *entry;
}

static void begin_idling(oar_store *store, oar_stored *entry)
{
    entry->older = store->newest;
    entry->newer = NULL;
    *(entry->older ? &entry->older->newer : &store->oldest) = entry;
    store->newest = entry;
    store->idle_bytes += charge_for(entry);
}

static void end_idling(oar_store *store, oar_stored *entry)
{
    *(entry == store->oldest ? &store->oldest : &entry->older->newer) = entry->newer;
    *(entry->newer ? &entry->newer->older : &store->newest) = entry->older;
    store->idle_bytes -= charge_for(entry);
}

static void destroy_entry(oar_stored *entry)
{
    if (entry->packed.destroy)
        entry->packed.destroy(entry->packed.object);
    else
        oar__free_block(entry->memory, entry->packed.object);
    oar__free(entry);
}

static void shrink_to(oar_store *store, uint64_t budget)
{
    while (store->oldest && store->idle_bytes > budget) {
        oar_stored *entry = store->oldest;
        end_idling(store, entry);
        oar__map_remove(&store->entries, entry->key);
        destroy_entry(entry);
    }
}

/* Adds an idle entry. */
static oar_status add_entry(oar_store *store, oar_key key, oar_store_fn *make, void *context,
                            oar_stored **added)
{
    oar_stored *entry = oar__allocate(sizeof *entry);
    if (!entry)
        return OAR_NO_MEMORY;
    entry->key = key;

    const oar_status status = make(context, entry);
    if (status != OAR_OK) {
        oar__free(entry);
        return status;
    }
    if (!oar__map_put(&store->arena, &store->entries, key, entry)) {
        destroy_entry(entry);
        return OAR_NO_MEMORY;
    }
    store->entries_made++;
    begin_idling(store, entry);
    *added = entry;
    return OAR_OK;
}

oar_status oar__hold(oar_holdings *holdings, oar_key key, oar_store_fn *make, void *context,
                     void **object)
{
    oar_store *store = holdings->store;
    oar_stored *entry = oar__map_find(&store->entries, key);

    if (!entry)
        OAR_TRY(add_entry(store, key, make, context, &entry));
    if (!OAR_APPEND(&holdings->arena, holdings->held, entry))
        return OAR_NO_MEMORY;
    if (entry->holders++ == 0)
        end_idling(store, entry);
    *object = entry->packed.object;
    return OAR_OK;
}

void oar__release_holdings(oar_holdings *holdings)
{
    oar_store *store = holdings->store;

    for (size_t i = 0; i < holdings->held.count; i++)
        if (--holdings->held.items[i]->holders == 0)
            begin_idling(store, holdings->held.items[i]);
    oar__arena_clear(&holdings->arena);
    *holdings = (oar_holdings){.store = store};
    shrink_to(store, store->idle_budget);
}

void oar__drop_idle(oar_store *store)
{
    shrink_to(store, 0);
}

void oar__store_clear(oar_store *store)
{
    oar__drop_idle(store);
    oar__arena_clear(&store->arena);
}

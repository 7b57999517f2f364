#include "backend/store.h"
#include "support/test.h"

#define ENTRY_BYTES 100000

/* An entry's object is its own count of lives. */
static void end_life(void *object)
{
    --*(int *)object;
}

static oar_status begin_life(void *context, oar_stored *entry)
{
    ++*(int *)context;
    entry->packed = (oar_packed){context, ENTRY_BYTES, end_life};
    return OAR_OK;
}

static void hold(oar_holdings *holdings, int *lives, uint64_t index)
{
    void *object;

    ASSERT_OK(oar__hold(holdings, (oar_key){index, 0}, begin_life, &lives[index], &object));
    ck_assert_ptr_eq(object, &lives[index]);
}

TEST(held_entries_stay_and_the_longest_idle_go_first)
{
    oar_store store = {.idle_budget = 2 * ENTRY_BYTES + ENTRY_BYTES / 2};
    oar_holdings lasting = {.store = &store}, brief = {.store = &store};
    int lives[5] = {0};

    hold(&lasting, lives, 0);
    for (uint64_t i = 0; i < 5; i++) {
        hold(&brief, lives, i);
        oar__release_holdings(&brief);
    }
    ck_assert_mem_eq(lives, ((int[]){1, 0, 0, 1, 1}), sizeof lives);

    hold(&lasting, lives, 3);
    ck_assert_uint_eq(store.entries_made, 5);

    oar__release_holdings(&lasting);
    oar__store_clear(&store);
    ck_assert_mem_eq(lives, ((int[5]){0}), sizeof lives);
}

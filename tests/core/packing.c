#include "plan/packing.h"
#include "support/tensors.h"
#include "support/test.h"

#define TENANTS 150

static void random_tenants(uint64_t seed, int32_t kind, oar_tenant *tenants)
{
    test_random random = {seed};

    for (size_t i = 0; i < TENANTS; i++) {
        tenants[i] = (oar_tenant){.storage = {.kind = kind, .cell_bytes = 1, .height = 1}};
        tenants[i].storage.width = (uint64_t)test_between(&random, 1, 100);
        if (kind != OAR_STORAGE_LINEAR)
            tenants[i].storage.height = (uint64_t)test_between(&random, 1, 100);
        tenants[i].first = (size_t)test_between(&random, 0, 200);
        tenants[i].last = tenants[i].first + (size_t)TEST_PICK(&random, 0, 1, 1, 2, 5, 70);
    }
}

static bool live_together(const oar_tenant *a, const oar_tenant *b)
{
    return a->first <= b->last && b->first <= a->last;
}

TEST_EACH(tenants_that_live_together_never_overlap, seed, 20)
{
    oar_tenant tenants[TENANTS];
    uint64_t end;

    random_tenants((uint64_t)seed, OAR_STORAGE_LINEAR, tenants);
    ASSERT_OK(oar__pack_linear(test_arena(), tenants, TENANTS, &end));
    for (const oar_tenant *a = tenants; a < tenants + TENANTS; a++) {
        ck_assert_uint_le(a->position + a->storage.width, end);
        for (const oar_tenant *b = tenants; b < a; b++)
            if (live_together(a, b))
                ck_assert(a->position + a->storage.width <= b->position ||
                          b->position + b->storage.width <= a->position);
    }
}

TEST_EACH(a_block_fits_both_sides_of_its_tenants_and_holds_one_at_a_time, seed, 20)
{
    oar_tenant tenants[TENANTS];
    oar_storage blocks[TENANTS];
    size_t block_count;

    random_tenants((uint64_t)seed, 1, tenants);
    ASSERT_OK(oar__pack_blocks(test_arena(), tenants, TENANTS, blocks, &block_count));
    ck_assert_uint_lt(block_count, TENANTS / 2);
    for (const oar_tenant *a = tenants; a < tenants + TENANTS; a++) {
        ck_assert_uint_lt(a->position, block_count);
        ck_assert_uint_ge(blocks[a->position].width, a->storage.width);
        ck_assert_uint_ge(blocks[a->position].height, a->storage.height);
        for (const oar_tenant *b = tenants; b < a; b++)
            if (live_together(a, b))
                ck_assert_uint_ne(a->position, b->position);
    }
}

TEST(a_chain_takes_no_more_than_its_largest_pair)
{
    static const uint64_t widths[] = {30, 10, 50, 20, 40, 5};
    oar_tenant chain[6];
    uint64_t end, live;

    for (size_t i = 0; i < 6; i++)
        chain[i] = (oar_tenant){
            .storage = {OAR_STORAGE_LINEAR, 1, widths[i], 1}, .first = i, .last = i + 1};
    ASSERT_OK(oar__largest_live_set(test_arena(), chain, 6, &live));
    ASSERT_OK(oar__pack_linear(test_arena(), chain, 6, &end));
    ck_assert_uint_eq(live, 50 + 20);
    ck_assert_uint_eq(end, 50 + 20);
}

#define CROWD 6000

/* Two waves of tenants. Within each, all are alive at one step, and none outlives its wave. */
static oar_tenant *random_crowd(uint64_t seed, int32_t kind)
{
    test_random random = {seed};
    oar_tenant *crowd = OAR_NEW(test_arena(), oar_tenant, CROWD);

    for (size_t i = 0; i < CROWD; i++) {
        const size_t middle = i % 2 ? 1000 : 3000;
        crowd[i].storage = (oar_storage){kind, 1, (uint64_t)test_between(&random, 50, 100), 1};
        if (kind != OAR_STORAGE_LINEAR)
            crowd[i].storage.height = (uint64_t)test_between(&random, 50, 60);
        crowd[i].first = middle - (size_t)test_between(&random, 0, 999);
        crowd[i].last = middle + (size_t)test_between(&random, 0, 999);
    }
    return crowd;
}

TEST(a_crowd_shares_memory_without_overlap)
{
    oar_tenant *crowd = random_crowd(1, OAR_STORAGE_LINEAR);
    uint64_t end, live;
    size_t clashes = 0;

    crowd[7].is_fixed = true;
    ASSERT_OK(oar__largest_live_set(test_arena(), crowd, CROWD, &live));
    ASSERT_OK(oar__pack_linear(test_arena(), crowd, CROWD, &end));
    ck_assert_uint_le(end, live + live / 4);
    ck_assert_uint_eq(crowd[7].position, 0);
    for (const oar_tenant *a = crowd; a < crowd + CROWD; a++) {
        clashes += a->position + a->storage.width > end;
        for (const oar_tenant *b = crowd; b < a; b++)
            clashes += live_together(a, b) && a->position + a->storage.width > b->position &&
                       b->position + b->storage.width > a->position;
    }
    ck_assert_uint_eq(clashes, 0);
}

TEST(a_crowd_shares_blocks_that_fit)
{
    oar_tenant *crowd = random_crowd(2, 1);
    oar_storage *blocks = OAR_NEW(test_arena(), oar_storage, CROWD);
    size_t block_count, clashes = 0;

    ASSERT_OK(oar__pack_blocks(test_arena(), crowd, CROWD, blocks, &block_count));
    ck_assert_uint_lt(block_count, CROWD * 5 / 8);
    for (const oar_tenant *a = crowd; a < crowd + CROWD; a++) {
        clashes += blocks[a->position].width < a->storage.width ||
                   blocks[a->position].height < a->storage.height;
        for (const oar_tenant *b = crowd; b < a; b++)
            clashes += live_together(a, b) && a->position == b->position;
    }
    ck_assert_uint_eq(clashes, 0);
}

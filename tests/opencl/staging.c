/* Transfers through pinned memory. These call the plugin as the core does. */
#include "backend/queue.h"
#include "base/memory.h"
#include "opencl/mock.h"

#define THREADS 3
#define MEGABYTE ((size_t)1 << 20)
#define STAGING_LIMIT (32 * MEGABYTE)

typedef struct rig {
    const oar_plugin *plugin;
    void *device, *queue;
    oar_buffer blocks[2];
} rig;

static rig open_rig(mock_device posed, size_t block_bytes)
{
    start_mock(posed);

    oar_backend *backend = oar__find_backend(test_runtime(), "opencl");
    ASSERT_OK(oar__list_devices(backend));
    oar_device *device = backend->devices.items[0];
    ASSERT_OK(oar__open_device(device));

    const oar_storage storage = {OAR_STORAGE_LINEAR, 1, block_bytes, 1};
    rig r = {.plugin = device->plugin, .device = device->handle};
    ASSERT_OK(r.plugin->create_queue(r.device, &r.queue));
    for (int i = 0; i < 2; i++)
        ASSERT_OK(r.plugin->allocate(r.device, &storage, &r.blocks[i].base));
    return r;
}

static void close_rig(const rig *r)
{
    for (int i = 0; i < 2; i++)
        r->plugin->free(r->device, r->blocks[i].base);
    r->plugin->destroy_queue(r->queue);
    ck_assert_uint_eq(count_driver_use().pinned_bytes, 0);
}

/* The period is a prime, so that a piece in the wrong place shows. */
static char *pattern(size_t seed, size_t bytes)
{
    char *data = oar__arena_dirty(test_arena(), bytes);

    for (size_t i = 0; i < bytes; i++)
        data[i] = (char)((i + seed) % 251);
    return data;
}

static void send(const rig *r, int block, const void *from, size_t bytes)
{
    ASSERT_OK(r->plugin->upload(r->queue, r->blocks[block], from, bytes, THREADS));
}

static void fetch(const rig *r, void *to, int block, size_t bytes)
{
    ASSERT_OK(r->plugin->download(r->queue, to, r->blocks[block], bytes, THREADS));
}

static void finish(const rig *r)
{
    ASSERT_OK(r->plugin->finish(r->queue));
}

static mock_counts send_and_fetch(const rig *r, size_t seed, size_t bytes)
{
    const char *sent = pattern(seed, bytes);
    char *fetched = pattern(seed + 1, bytes + 1);
    const char beyond = fetched[bytes];

    forget_calls();
    send(r, 0, sent, bytes);
    fetch(r, fetched, 0, bytes);
    finish(r);
    ck_assert(memcmp(fetched, sent, bytes) == 0 && fetched[bytes] == beyond);
    return count_driver_use();
}

TEST(transfers_are_pinned_from_their_second_time_in_little_more_than_their_size)
{
    static const size_t sizes[] = {1, 5000, 602112, 3 * MEGABYTE + 1};
    rig r = open_rig((mock_device){0}, 4 * MEGABYTE);

    r.blocks[0].offset = 256;
    for (size_t i = 0; i < OAR_LENGTH(sizes); i++) {
        send_and_fetch(&r, 1, sizes[i]);

        const mock_counts warm = send_and_fetch(&r, 2, sizes[i]);
        ck_assert_uint_eq(warm.pageable_transfers, 0);
        ck_assert_int_eq(warm.pinned_transfers > 2, sizes[i] > MEGABYTE / 2);
        ck_assert_uint_le(warm.pinned_bytes, 2 * sizes[i] + 8192);
        ck_assert_uint_eq(count_calls(CALL_ALLOCATE), 0);
        ck_assert_uint_eq(count_calls(CALL_WAIT), 1);
    }
    close_rig(&r);
}

TEST(what_is_past_the_limit_goes_straight_to_the_driver)
{
    const rig r = open_rig((mock_device){0}, STAGING_LIMIT + 1);

    ck_assert_uint_eq(send_and_fetch(&r, 1, STAGING_LIMIT + 1).pinned_bytes, 0);
    send_and_fetch(&r, 2, 17 * MEGABYTE);

    const mock_counts warm = send_and_fetch(&r, 3, 17 * MEGABYTE);
    ck_assert_uint_eq(warm.pageable_transfers, 1);
    ck_assert_uint_le(warm.pinned_bytes, STAGING_LIMIT);
    close_rig(&r);
}

TEST(an_upload_comes_after_a_download_that_went_straight_to_the_driver)
{
    enum { TAIL = 100 };
    const size_t bytes = STAGING_LIMIT + TAIL;
    const rig r = open_rig((mock_device){0}, bytes);
    const char *sent = pattern(1, bytes);
    char *between = pattern(2, bytes), tail[TAIL];

    send_and_fetch(&r, 3, TAIL);
    send(&r, 0, sent, bytes);
    fetch(&r, between, 0, bytes);
    send(&r, 1, between + STAGING_LIMIT, TAIL);
    fetch(&r, tail, 1, TAIL);
    finish(&r);
    ck_assert_mem_eq(tail, sent + STAGING_LIMIT, TAIL);
    close_rig(&r);
}

TEST_EACH(nothing_is_pinned_where_that_is_needless_or_refused, is_refused, 2)
{
    const rig r =
        open_rig((mock_device){.cannot_pin = is_refused, .shares_host_memory = !is_refused}, 5000);

    send_and_fetch(&r, 1, 5000);
    ck_assert_uint_eq(send_and_fetch(&r, 2, 5000).pinned_bytes, 0);
    ck_assert_uint_eq(count_calls(CALL_ALLOCATE), 0);
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "cannot pin"), is_refused);
    close_rig(&r);
}

/* Transfers of any size and order over the same host memory, against plain copies. Staging grows on
 * the way, so pinned and pageable ones are mixed. */
TEST(transfers_that_share_host_memory_keep_their_order)
{
    enum { BYTES = 4096, ROUNDS = 200, TRANSFERS = 8 };
    rig r = open_rig((mock_device){0}, BYTES);
    test_random random = {1};

    for (size_t round = 0; round < ROUNDS; round++) {
        char *host = pattern(round, BYTES), *expected = pattern(round, BYTES);
        char *blocks[] = {pattern(round + 50, BYTES), pattern(round + 100, BYTES)};

        r.plugin->destroy_queue(r.queue);
        ASSERT_OK(r.plugin->create_queue(r.device, &r.queue));
        for (int i = 0; i < 2; i++)
            send(&r, i, blocks[i], BYTES);
        finish(&r);

        for (int i = 0; i < TRANSFERS; i++) {
            const size_t bytes = test_between(&random, 1, BYTES);
            const size_t start = test_between(&random, 0, BYTES - (int64_t)bytes);
            const int block = (int)test_between(&random, 0, 1);

            if (test_between(&random, 0, 1)) {
                send(&r, block, host + start, bytes);
                memcpy(blocks[block], expected + start, bytes);
            } else {
                fetch(&r, host + start, block, bytes);
                memcpy(expected + start, blocks[block], bytes);
            }
        }
        finish(&r);
        ck_assert_msg(memcmp(host, expected, BYTES) == 0, "round %zu", round);
        for (int i = 0; i < 2; i++) {
            fetch(&r, host, i, BYTES);
            finish(&r);
            ck_assert_msg(memcmp(host, blocks[i], BYTES) == 0, "round %zu", round);
        }
    }
    close_rig(&r);
}

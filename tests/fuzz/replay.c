/* The inputs that the fuzzer once failed on, in findings/READER. The sanitized build sees the
 * fault if it returns. A name that starts with "accepted_" is a good file, and the rest are not. */
#include "fuzz/readers.h"
#include "plan/costs/table.h"
#include "support/tensors.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static void replay(const fuzz_reader *reader, const char *folder, const char *name)
{
    oar_arena arena = {0};
    uint8_t *data;
    size_t size;

    ASSERT_OK(oar__read_file(&arena, oar__arena_text(&arena, "%s/%s", folder, name), &data, &size));
    ck_assert_msg(reader->read((oar_bytes){data, size}) == (strstr(name, "accepted_") == name),
                  "%s/%s; the last error is \"%s\"", reader->name, name, oar_last_error());
    oar__arena_clear(&arena);
}

TEST(each_finding_is_accepted_or_refused_without_a_fault)
{
    size_t total = 0;

    fuzz_start();
    for (const fuzz_reader *reader = fuzz_readers; reader->name; reader++) {
        const char *folder = oar__arena_text(
            test_arena(), TEST_SOURCE_FOLDER "/tests/fuzz/findings/%s", reader->name);
        const char **names;
        size_t count = 0;

        if (access(folder, F_OK) == 0)
            ASSERT_OK(oar__list_folder(test_arena(), folder, &names, &count));
        for (size_t i = 0; i < count; i++)
            replay(reader, folder, names[i]);
        total += count;
    }
    ck_assert_uint_gt(total, 0);
}

/* Unlike a stored entry, this one follows any change in how kernels are hashed. */
TEST_EACH(a_cached_time_that_is_no_amount_is_ignored, index, 3)
{
    const fuzz_reader *cache = fuzz_reader_named("cache");
    char *entry;
    size_t size;
    FILE *file = open_memstream(&entry, &size);

    fuzz_start();
    cache->write_sample(file);
    fclose(file);
    ck_assert_uint_ge(size, sizeof(oar_timing));
    for (size_t i = 0; i < size / sizeof(oar_timing); i++)
        ((oar_timing *)entry)[i].time_us = (float[]){-1, NAN, INFINITY}[index];
    ck_assert(cache->read((oar_bytes){entry, size}));
    free(entry);
}

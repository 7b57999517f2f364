#include "base/cache.h"
#include "base/file.h"
#include "base/memory.h"
#include "support/running.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const oar_key key = {1, 2}, other_key = {1, 3};

/* A cache folder, two levels below a new one, with the text "program" under `key`. */
static const char *fresh_cache(void)
{
    const char *folder = oar__arena_text(test_arena(), "%s/a/b", test_new_folder());

    ASSERT_OK(oar__cache_store(folder, key, "program", sizeof "program"));
    return folder;
}

static const char *only_entry(const char *folder)
{
    const char **names;
    size_t count;

    ASSERT_OK(oar__list_folder(test_arena(), folder, &names, &count));
    ck_assert_uint_eq(count, 1);
    return oar__arena_text(test_arena(), "%s/%s", folder, names[0]);
}

static bool holds(const char *folder, oar_key wanted)
{
    size_t size;
    char *data = oar__cache_load(folder, wanted, &size);
    const bool is_found = data != NULL;

    if (data)
        ck_assert(size == sizeof "program" && strcmp(data, "program") == 0);
    oar__free(data);
    return is_found;
}

TEST(an_entry_is_found_under_its_key_alone)
{
    const char *folder = fresh_cache();

    ck_assert(holds(folder, key));
    ck_assert(!holds(folder, other_key));
}

TEST(an_entry_that_is_cut_or_changed_anywhere_is_a_miss)
{
    const char *folder = fresh_cache(), *path = only_entry(folder);
    uint8_t *whole;
    size_t size;

    ASSERT_OK(oar__read_file(test_arena(), path, &whole, &size));
    for (size_t at = 0; at < size; at++) {
        ASSERT_OK(oar__write_file(path, &(oar_bytes){whole, at}, 1));
        ck_assert(!holds(folder, key));

        whole[at] ^= 1;
        ASSERT_OK(oar__write_file(path, &(oar_bytes){whole, size}, 1));
        ck_assert(!holds(folder, key));
        whole[at] ^= 1;
    }
}

TEST(a_folder_that_others_can_write_to_is_not_used)
{
    const char *folder = fresh_cache();

    ck_assert_int_eq(chmod(folder, S_IRWXU | S_IRWXG | S_IRWXO), 0);
    ck_assert(!holds(folder, key));
    ASSERT_FAILS(oar__cache_store(folder, key, "", 0), OAR_BAD_FILE, "other users can write");
}

TEST(an_entry_that_others_can_write_to_is_a_miss)
{
    const char *folder = fresh_cache(), *path = only_entry(folder);

    ck_assert_int_eq(chmod(path, 0602), 0);
    ck_assert(!holds(folder, key));
    ASSERT_OK(oar__cache_store(folder, key, "program", sizeof "program"));
    ck_assert(holds(folder, key));
    if (chown(path, geteuid() + 1, getegid()) == 0) /* which only root may do */
        ck_assert(!holds(folder, key));
}

/* Each writer has a size of its own, and the checksum would tell a mixture. */
static bool always_finds_an_entry(const char *folder, size_t writer)
{
    static const char data[8000];
    bool is_found = true;

    for (int round = 0; is_found && round < 50; round++) {
        size_t size;
        void *entry = oar__cache_store(folder, key, data, 1000 * writer) == OAR_OK
                          ? oar__cache_load(folder, key, &size)
                          : NULL;
        is_found = entry != NULL;
        oar__free(entry);
    }
    return is_found;
}

TEST(an_entry_is_whole_while_eight_processes_replace_it)
{
    const char *folder = fresh_cache();
    int status;

    for (size_t writer = 1; writer <= 8; writer++)
        if (fork() == 0)
            _exit(!always_finds_an_entry(folder, writer));
    for (size_t writer = 1; writer <= 8; writer++)
        ck_assert(wait(&status) > 0 && status == 0);
    ck_assert(unlink(only_entry(folder)) == 0 && rmdir(folder) == 0); /* no draft is left */
}

TEST(the_cache_folder_follows_the_environment)
{
    setenv("HOME", "/home/user", 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    unsetenv("OARLOCK_CACHE_DIR");
    ck_assert_str_eq(oar__default_cache_folder(test_arena()), "/home/user/.cache/oarlock");
    setenv("XDG_CACHE_HOME", "/caches", 1);
    ck_assert_str_eq(oar__default_cache_folder(test_arena()), "/caches/oarlock");
    setenv("OARLOCK_CACHE_DIR", "/own", 1);
    ck_assert_str_eq(oar__default_cache_folder(test_arena()), "/own");
}

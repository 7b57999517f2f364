#include "base/file.h"
#include "support/running.h"

#include <sys/stat.h>

static mode_t permissions_once_replaced(const char *path)
{
    struct stat info;

    ck_assert(oar__replace_file(path, OAR_DRAFT_LASTING, &(oar_bytes){"text", 4}, 1));
    ck_assert(stat(path, &info) == 0 && info.st_size == 4);
    return info.st_mode & ACCESSPERMS;
}

TEST(a_private_file_stays_private)
{
    const char *path = oar__arena_text(test_arena(), "%s/file", test_new_folder());

    umask(022);
    ck_assert_uint_eq(permissions_once_replaced(path), 0644);
    ck_assert_int_eq(chmod(path, 0600), 0);
    ck_assert_uint_eq(permissions_once_replaced(path), 0600);
}

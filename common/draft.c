#include "common/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static void let_go(const oar_draft *draft)
{
    const int error = errno;

    flock(draft->descriptor, LOCK_UN); /* a forked child may have the descriptor too */
    close(draft->descriptor);
    errno = error;
}

/* Some network file systems have no locks. One writer is still safe there. */
static bool lock(const oar_draft *draft)
{
    const int operation = draft->kind == OAR_DRAFT_CACHED ? LOCK_EX | LOCK_NB : LOCK_EX;

    while (flock(draft->descriptor, operation) != 0)
        if (errno != EINTR)
            return errno != EWOULDBLOCK;
    return true;
}

/* The writer who had the lock before may have renamed or removed the file. */
static bool still_has_its_name(const oar_draft *draft)
{
    struct stat held, named;

    return fstat(draft->descriptor, &held) == 0 && lstat(draft->path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* NFS locks only what is open for writing, which another user's draft may not allow. */
static int open_to_lock(const char *path)
{
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    const int descriptor = open(path, flags | O_WRONLY);

    return descriptor < 0 && errno == EACCES ? open(path, flags | O_RDONLY) : descriptor;
}

/* Only a file that this call has made is ever written, since in a shared folder anyone could have
 * put the other there. */
static bool claim(oar_draft *draft)
{
    const mode_t permissions = draft->kind == OAR_DRAFT_CACHED ? 0600 : 0666;

    for (bool may_retry = true; may_retry;) {
        draft->descriptor = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);

        const bool is_new = draft->descriptor >= 0;
        if (!is_new && errno != EEXIST)
            return false;
        if (!is_new && (draft->descriptor = open_to_lock(draft->path)) < 0) {
            may_retry = errno == ENOENT;
            continue;
        }

        may_retry = lock(draft);
        if (may_retry && still_has_its_name(draft)) {
            if (is_new)
                return true;
            may_retry = unlink(draft->path) == 0;
        }
        let_go(draft);
    }
    return false;
}

bool oar__open_draft(oar_draft *draft, const char *target, oar_draft_kind kind)
{
    const char *slash = strrchr(target, '/'), *name = slash ? slash + 1 : target;

    draft->target = target;
    draft->kind = kind;
    if (snprintf(draft->path, sizeof draft->path, "%.*s.%s.draft", (int)(name - target), target,
                 name) < (int)sizeof draft->path)
        return claim(draft);
    errno = ENAMETOOLONG;
    return false;
}

bool oar__write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

bool oar__close_draft(const oar_draft *draft, bool is_whole)
{
    const bool is_renamed = is_whole &&
                            (draft->kind == OAR_DRAFT_CACHED || fsync(draft->descriptor) == 0) &&
                            rename(draft->path, draft->target) == 0;
    const int error = errno;

    if (!is_renamed)
        unlink(draft->path);
    errno = error;
    let_go(draft);
    return is_renamed;
}

/* A file that its owner has made private stays so. Not every file system has permissions. */
static void keep_permissions(const oar_draft *draft)
{
    struct stat earlier;

    if (lstat(draft->target, &earlier) == 0 && S_ISREG(earlier.st_mode) &&
        earlier.st_uid == geteuid())
        fchmod(draft->descriptor, earlier.st_mode & ACCESSPERMS);
}

bool oar__replace_file(const char *target, oar_draft_kind kind, const oar_bytes *parts,
                       size_t part_count)
{
    oar_draft draft;
    bool is_whole = true;

    if (!oar__open_draft(&draft, target, kind))
        return false;
    if (kind == OAR_DRAFT_LASTING)
        keep_permissions(&draft);
    for (size_t i = 0; is_whole && i < part_count; i++)
        is_whole = oar__write_all(draft.descriptor, parts[i].data, parts[i].size);
    return oar__close_draft(&draft, is_whole);
}

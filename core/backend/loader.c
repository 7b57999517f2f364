#include "backend/loader.h"

#include "backend/services.h"
#include "base/arena.h"
#include "base/forks.h"
#include "base/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <ltdl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

typedef const oar_plugin *entry_fn(const oar_core *core);

typedef struct started_plugin {
    entry_fn *entry;
    const oar_plugin *table;
    const char *refusal; /* why there is no table */
    uint32_t owner;      /* the generation of the process that started its driver, or 0 */
} started_plugin;

/* libltdl is not thread-safe. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lt_dladvise advice;
static oar_arena arena;
static OAR_LIST(started_plugin) started;

/* A plugin is not at fault if memory ran out, and must not be skipped for it. */
static oar_status refusal_status(void)
{
    return errno == ENOMEM ? OAR_NO_MEMORY : OAR_BAD_PLUGIN;
}

static oar_status start_ltdl(void)
{
    if (!advice && (lt_dlinit() || lt_dladvise_init(&advice) || lt_dladvise_local(&advice) ||
                    lt_dladvise_resident(&advice)))
        return oar__fail(refusal_status(), "libltdl did not start: %s", lt_dlerror());
    return OAR_OK;
}

/* The system's loader goes first. libltdl says "file not found" whatever went wrong, and binds
 * lazily, so that a missing symbol would end the process when it is first called. */
static oar_status open_library(const char *path, lt_dlhandle *handle)
{
    if (!dlopen(path, RTLD_NOW | RTLD_LOCAL))
        return oar__fail(OAR_BAD_PLUGIN, "%s", dlerror());
    errno = 0;
    *handle = lt_dlopenadvise(path, advice);
    return *handle ? OAR_OK : oar__fail(refusal_status(), "libltdl: %s", lt_dlerror());
}

/* Under OMP_PROC_BIND, OpenMP pins the thread that loads it, which would leave the team one core.
 */
static oar_status open_unpinned(const char *path, lt_dlhandle *handle)
{
    cpu_set_t before, after;
    const bool has_mask = sched_getaffinity(0, sizeof before, &before) == 0;
    const oar_status status = open_library(path, handle);

    if (has_mask && sched_getaffinity(0, sizeof after, &after) == 0 && !CPU_EQUAL(&before, &after))
        sched_setaffinity(0, sizeof before, &before);
    return status;
}

/* ---- Checking the table ---- */

static oar_status check_names(const char *const *names, uint32_t count, const char *what)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

    for (uint32_t i = 0; i < count; i++)
        if (!names || !names[i] || !names[i][0] || names[i][strspn(names[i], letters)])
            return oar__fail(OAR_BAD_PLUGIN, "its %s %u has no name of letters, digits, _ and -",
                             what, i);
    return OAR_OK;
}

/* What the table lacks, or NULL. */
static const char *missing_calls(const oar_plugin *plugin)
{
    const int memory = !!plugin->allocate + !!plugin->free + !!plugin->upload + !!plugin->download;
    const int queue = !!plugin->create_queue + !!plugin->finish + !!plugin->destroy_queue;
    const int borrowing =
        !!plugin->find_handle + !!plugin->borrow + !!plugin->give_back + !!plugin->copy;

    if (!plugin->list || !plugin->offer || !plugin->run)
        return "list, offer or run";
    if (memory < 4 && (memory || borrowing || plugin->layout_count))
        return "allocate, free, upload or download, which its own memory needs";
    if (plugin->layout_count && !plugin->measure)
        return "measure, which its private layouts need";
    if (queue % 3)
        return "create_queue, finish or destroy_queue, which go together";
    if (!plugin->start_timer != !plugin->stop_timer)
        return "start_timer or stop_timer, which go together";
    if (borrowing % 4)
        return "find_handle, borrow, give_back or copy, which go together";
    if (plugin->option_count && !plugin->open)
        return "open, where its options are read";
    return NULL;
}

/* A table of a later minor version is longer, and the rest of it is not read. */
static oar_status check_table(const oar_plugin *plugin)
{
    const bool has_version = plugin->size >= offsetof(oar_plugin, role);

    if (has_version && (uint16_t)plugin->version != OAR_PLUGIN_MAJOR)
        return oar__fail(
            OAR_BAD_PLUGIN, "it has interface version %u.%u, but this Oarlock has %d.%d",
            (uint16_t)plugin->version, plugin->version >> 16, OAR_PLUGIN_MAJOR, OAR_PLUGIN_MINOR);
    if (plugin->size < sizeof *plugin)
        return oar__fail(OAR_BAD_PLUGIN, "its table has %u bytes, not %zu", plugin->size,
                         sizeof *plugin);
    if ((uint32_t)plugin->role > OAR_ROLE_REFERENCE)
        return oar__fail(OAR_BAD_PLUGIN, "its role, %d, does not exist", plugin->role);

    const char *missing = missing_calls(plugin);
    if (missing)
        return oar__fail(OAR_BAD_PLUGIN, "its table lacks %s", missing);
    OAR_TRY(check_names(plugin->layout_names, plugin->layout_count, "layout"));
    return check_names(plugin->option_names, plugin->option_count, "option");
}

/* ---- Starting ---- */

static oar_status start(entry_fn *entry)
{
    if (!OAR_APPEND(&arena, started, (started_plugin){.entry = entry}))
        return OAR_NO_MEMORY;

    started_plugin *added = &started.items[started.count - 1];
    oar__set_message("its entry point returned no table");
    added->table = entry(&oar__services);
    if (!added->table)
        added->refusal = oar__arena_text(&arena, "%s", oar__message());
    return added->table || added->refusal ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status start_once(entry_fn *entry, const oar_plugin **plugin)
{
    size_t at = 0;

    while (at < started.count && started.items[at].entry != entry)
        at++;
    if (at == started.count)
        OAR_TRY(start(entry));

    const char *refusal = started.items[at].refusal;
    *plugin = started.items[at].table;
    return *plugin ? OAR_OK
                   : oar__fail(OAR_BAD_PLUGIN, "%s", refusal ? refusal : "it did not start");
}

static oar_status load_locked(const char *path, const oar_plugin **plugin)
{
    lt_dlhandle handle;

    OAR_TRY(start_ltdl());
    OAR_TRY(open_unpinned(path, &handle));

    void *symbol = lt_dlsym(handle, "oar_plugin_entry");
    if (!symbol)
        return oar__fail(OAR_BAD_PLUGIN, "it does not export oar_plugin_entry");

    entry_fn *entry;
    memcpy(&entry, &symbol, sizeof entry);
    OAR_TRY(start_once(entry, plugin));
    return check_table(*plugin);
}

oar_status oar__load_plugin(const char *path, const oar_plugin **plugin)
{
    pthread_mutex_lock(&lock);
    const oar_status status = load_locked(path, plugin);
    pthread_mutex_unlock(&lock);

    if (status != OAR_OK)
        *plugin = NULL;
    return status;
}

oar_status oar__claim_driver(const oar_plugin *plugin)
{
    bool is_inherited = false;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; plugin->role == OAR_ROLE_ACCELERATOR && i < started.count; i++) {
        started_plugin *known = &started.items[i];
        if (known->table == plugin && !known->owner)
            known->owner = oar__generation();
        is_inherited |= known->table == plugin && known->owner != oar__generation();
    }
    pthread_mutex_unlock(&lock);

    if (is_inherited)
        return oar__fail(OAR_BAD_PLACE, "its driver was started before this process was forked, "
                                        "and does not survive a fork");
    return OAR_OK;
}

#include "backend/loader.h"

#include "backend/services.h"
#include "base/arena.h"
#include "base/status.h"

#include <dlfcn.h>
#include <ltdl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

typedef const oar_plugin *entry_fn(const oar_core *core);

typedef struct started_plugin {
    entry_fn *entry;
    const oar_plugin *table;
} started_plugin;

/* libltdl is not thread-safe. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lt_dladvise advice;
static oar_arena arena;
static OAR_LIST(started_plugin) started;

static oar_status start_ltdl(void)
{
    if (!advice && (lt_dlinit() || lt_dladvise_init(&advice) || lt_dladvise_local(&advice) ||
                    lt_dladvise_resident(&advice)))
        return oar__fail(OAR_BAD_PLUGIN, "libltdl did not start: %s", lt_dlerror());
    return OAR_OK;
}

/* Under OMP_PROC_BIND, OpenMP pins the thread that loads it, which would leave the team one core.
 */
static lt_dlhandle open_library(const char *path)
{
    cpu_set_t before, after;
    const bool has_mask = sched_getaffinity(0, sizeof before, &before) == 0;
    lt_dlhandle handle = lt_dlopenadvise(path, advice);

    if (has_mask && sched_getaffinity(0, sizeof after, &after) == 0 && !CPU_EQUAL(&before, &after))
        sched_setaffinity(0, sizeof before, &before);
    return handle;
}

/* libltdl says "file not found" whatever went wrong, so the system's loader is asked why. */
static oar_status explain_failure(const char *path)
{
    const char *vague = lt_dlerror();
    const char *reason = dlopen(path, RTLD_LAZY | RTLD_LOCAL) ? vague : dlerror();

    return oar__fail(OAR_BAD_PLUGIN, "%s", reason);
}

static oar_status check_table(const oar_plugin *plugin)
{
    if (!plugin)
        return oar__fail(OAR_BAD_PLUGIN, "its entry point returned no table");
    if (plugin->version != OAR_PLUGIN_VERSION)
        return oar__fail(OAR_BAD_PLUGIN, "it has interface version %u, but this Oarlock has %d",
                         plugin->version, OAR_PLUGIN_VERSION);
    if (plugin->size < sizeof *plugin)
        return oar__fail(OAR_BAD_PLUGIN, "its table has %u bytes, not %zu", plugin->size,
                         sizeof *plugin);
    if (!plugin->list || !plugin->offer || !plugin->run)
        return oar__fail(OAR_BAD_PLUGIN, "its table lacks list, offer or run");

    const int memory_calls = !!plugin->measure + !!plugin->allocate + !!plugin->free +
                             !!plugin->upload + !!plugin->download;
    const int queue_calls = !!plugin->create_queue + !!plugin->finish + !!plugin->destroy_queue;
    const int borrowing_calls =
        !!plugin->find_handle + !!plugin->borrow + !!plugin->give_back + !!plugin->copy;
    if (memory_calls % 5 || queue_calls % 3 || !plugin->start_timer != !plugin->stop_timer ||
        borrowing_calls % 4 || borrowing_calls > memory_calls)
        return oar__fail(OAR_BAD_PLUGIN,
                         "its table has only some of the memory, queue, timer or borrowing calls");
    return OAR_OK;
}

static oar_status start_once(entry_fn *entry, const oar_plugin **plugin)
{
    for (size_t i = 0; i < started.count; i++) {
        if (started.items[i].entry == entry) {
            *plugin = started.items[i].table;
            return OAR_OK;
        }
    }
    if (!OAR_APPEND(&arena, started, (started_plugin){entry, NULL}))
        return OAR_NO_MEMORY;
    *plugin = started.items[started.count - 1].table = entry(&oar__services);
    return OAR_OK;
}

static oar_status load_locked(const char *path, const oar_plugin **plugin)
{
    OAR_TRY(start_ltdl());

    lt_dlhandle handle = open_library(path);
    if (!handle)
        return explain_failure(path);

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

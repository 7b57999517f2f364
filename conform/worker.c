/* The process that loads the plugin, and does its parent's jobs. */
#include "child.h"
#include "subjects.h"
#include "trials.h"

#include "base/status.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REFERENCE "host"

/* The reference has a runtime of its own, so that no file under test can take its name. */
typedef struct worker {
    const conform_settings *settings;
    oar_arena arena;
    const char *name, *search_path;
    oar_runtime *runtime, *reference_runtime;
    oar_listed_place places[2]; /* the latest under test, and the reference */
} worker;

static void require_use(oar_status status)
{
    if (status != OAR_OK)
        found(FAULT_UNUSABLE, "%s", oar__message());
}

/* ---- Starting ---- */

static const char *file_in(worker *w, const char *folder, const char *name)
{
    return must_have(oar__arena_text(&w->arena, "%s/%s.so", folder, name));
}

static const char *join_paths(worker *w, const char *first, const char *second)
{
    return must_have(oar__arena_text(&w->arena, "%s:%s", first, second));
}

static const char *name_of_file(worker *w, const char *path)
{
    const char *file = basename(path), *suffix = oar__plugin_suffix(file);
    return suffix ? must_have(oar__arena_text(&w->arena, "%.*s", (int)(suffix - file), file)) : "";
}

/* Every file that a search for the name would come to, whether it is there or not. */
static const char *files_of_name(worker *w)
{
    const char *path = getenv("OARLOCK_PLUGIN_PATH"), *files = "";
    char *entries = must_have(oar__arena_text(&w->arena, "%s", path ? path : "")), *rest;

    for (char *entry = strtok_r(entries, ":", &rest); entry; entry = strtok_r(NULL, ":", &rest)) {
        files = join_paths(w, files, file_in(w, entry, w->name));
        if (strcmp(name_of_file(w, entry), w->name) == 0)
            files = join_paths(w, files, entry);
    }
    return join_paths(w, files, file_in(w, w->settings->folder, w->name));
}

/* The search path has only files, so that no other plugin is loaded and can be at fault. */
static void locate_plugin(worker *w)
{
    const char *given = w->settings->plugin;
    const bool has_suffix = oar__plugin_suffix(given), is_file = has_suffix || strchr(given, '/');

    if (is_file && access(given, R_OK) != 0)
        found(FAULT_UNUSABLE, "cannot read '%s': %s", given, strerror(errno));
    if (is_file && (!has_suffix || strchr(given, ':')))
        found(FAULT_UNUSABLE, "a plugin's file is NAME.so, with no colon in its path, and not '%s'",
              given);

    w->name = is_file ? name_of_file(w, given) : given;
    w->search_path = join_paths(w, is_file ? given : files_of_name(w),
                                file_in(w, w->settings->folder, REFERENCE));
}

static void show_log(void *context, oar_log_level level, const char *message)
{
    (void)context;
    (void)level;
    fprintf(stderr, "oarlock: %s\n", message);
}

static oar_status create_runtime(const worker *w, oar_runtime **runtime)
{
    const oar_runtime_options options = {
        .size = sizeof options,
        .plugin_path = w->search_path,
        .cache_folder = w->settings->cache_folder,
        .log = w->settings->is_verbose ? show_log : NULL,
        .plugin_options = w->settings->options,
        .plugin_option_count = w->settings->option_count,
    };
    return oar_runtime_create(&options, runtime);
}

static oar_places resolve(worker *w, oar_runtime *runtime, const char *list)
{
    oar_places places = {0};

    note_activity("in list or open");
    require_use(oar__resolve_places(runtime, list, &w->arena, &places));
    return places;
}

static void start(worker *w)
{
    const oar_runtime_options installed = {.size = sizeof installed,
                                           .plugin_path =
                                               file_in(w, w->settings->folder, REFERENCE),
                                           .cache_folder = ""};

    note_activity("in loading");
    locate_plugin(w);
    require_use(create_runtime(w, &w->runtime));
    require_use(oar_runtime_create(&installed, &w->reference_runtime));
    w->places[1] = resolve(w, w->reference_runtime, REFERENCE).list.items[0];
}

/* ---- Jobs ---- */

static void list_chosen_places(worker *w, const oar_backend *backend)
{
    const oar_places places = resolve(w, w->runtime, w->settings->places);

    for (size_t i = 0; i < places.list.count; i++) {
        const oar_listed_place *place = &places.list.items[i];

        if (place->is_fallback)
            continue;
        if (!place->device || place->device->backend != backend)
            found(FAULT_UNUSABLE, "%s has no place '%s' here", w->name, place->name);
        note_name(place->name);
    }
}

static void list_places(worker *w)
{
    oar_backend *backend = oar__find_backend(w->runtime, w->name);

    if (!backend)
        found(FAULT_UNUSABLE, "there is no plugin '%s'; 'oarlock devices' lists them", w->name);
    note_activity("in list");
    require_use(oar__list_devices(backend));
    if (backend->report.problem)
        found(FAULT_UNUSABLE, "%s", backend->report.problem);
    if (w->settings->places) {
        list_chosen_places(w, backend);
        return;
    }
    for (size_t i = 0; i < backend->devices.count; i++)
        for (size_t j = 0; j < backend->devices.items[i]->report.place_count; j++)
            note_name(backend->devices.items[i]->report.places[j]);
}

static oar_status use_device(oar_device *device)
{
    const oar_storage storage = oar__linear_storage(1);
    oar_queue *queues = NULL, *queue;
    void *block = NULL;

    note_activity("in create_queue");
    OAR_TRY(oar__find_queue(&queues, device, &queue));
    note_activity("in allocate");

    const oar_status status =
        oar__has_own_memory(device) ? oar__allocate_block(device, &storage, &block) : OAR_OK;
    oar__free_block(device, block);
    oar__destroy_queues(&queues);
    return status;
}

/* Opens the device once more, as another runtime would. */
static oar_status live_as_device(const void *context)
{
    oar_device device = *(const oar_device *)context;

    device.is_open = false;
    device.handle = NULL;
    note_activity("in open");
    OAR_TRY(oar__open_device(&device));

    const oar_status status = use_device(&device);
    if (device.plugin->close)
        device.plugin->close(device.handle);
    return status;
}

/* Some small cases, a few large ones, and any that is repeated. */
static bool is_thorough(const job *task)
{
    return task->seed % 16 == 7 || task->seed % 64 == 63 || task->choices.count;
}

static void test_case(worker *w, const job *task)
{
    scene s;

    if (!w->places[0].name || strcmp(w->places[0].name, task->place) != 0)
        w->places[0] = resolve(w, w->runtime, task->place).list.items[0];
    if (task->subject == SUBJECT_DEVICE) {
        notes->candidate_count = 1;
        check_life(live_as_device, w->places[0].device, !oar__has_own_memory(w->places[0].device));
        open_empty_scene(&s, w->places, w->settings->threads);
        check_borrowing(&s);
        close_scene(&s);
        return;
    }
    open_scene(&s, w->places, w->settings->threads, task);
    if (!w->settings->is_quick)
        s.slow_checks = is_thorough(task) ? SLOW_FOR_ALL : SLOW_FOR_NEW_NAMES;
    try_candidates(&s);
    close_scene(&s);
}

static _Noreturn void leave(worker *w)
{
    note_activity("in close");
    oar_runtime_destroy(w->runtime);
    oar_runtime_destroy(w->reference_runtime);
    oar__arena_clear(&w->arena);
    note_activity("at the end of the process");
    exit(EXIT_SUCCESS);
}

void serve(const conform_settings *settings, notebook *book, int socket)
{
    worker w = {.settings = settings};
    char byte;

    open_notebook(book);
    start(&w);
    while (TEMP_FAILURE_RETRY(read(socket, &byte, 1)) == 1 && book->job.kind != JOB_LEAVE) {
        if (book->job.kind == JOB_LIST_PLACES)
            list_places(&w);
        else
            test_case(&w, &book->job);
        if (write(socket, &byte, 1) != 1)
            break;
    }
    leave(&w);
}

#include "famine/story.h"

#include "base/file.h"
#include "base/status.h"
#include "famine/allocators.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 32

static oar_key notes;
static bool lasts_until_the_call_ends;
static uint64_t count_before_call;

/* ---- Calls ---- */

void begin_call(void)
{
    oar__set_message("an earlier call's message");
    count_before_call = this_famine.count;
    this_famine.is_on = true;
}

bool end_call(const char *text, oar_status status)
{
    famine *now = &this_famine;
    const bool has_met_it = count_before_call < now->first && now->first <= now->count;

    now->is_on = false;
    if (has_met_it)
        now->last = 0;
    if (status != OAR_OK &&
        !(has_met_it && status == OAR_NO_MEMORY && strstr(oar_last_error(), "memory")))
        ck_abort_msg("allocation %" PRIu64 "%s: %s%s gave %s: %s", now->first,
                     lasts_until_the_call_ends ? " and on" : "", has_met_it ? "" : "later, ", text,
                     oar_status_name(status), oar_last_error());
    return status != OAR_OK;
}

oar_runtime *story_runtime(void)
{
    static oar_runtime *runtime;
    const oar_runtime_options options = {.size = sizeof options, .cache_folder = ""};

    if (!runtime)
        ASSERT_OK(oar_runtime_create(&options, &runtime));
    return runtime;
}

oar_predictor *make_predictor(oar_model *model, oar_predictor_options options)
{
    oar_runtime *runtime = story_runtime();
    oar_predictor *predictor;

    options.size = sizeof options;
    options.threads = 1;
    options.places = options.places ? options.places : "host";
    INSIST(oar_predictor_create(runtime, model, &options, &predictor));
    return predictor;
}

void run_and_note(oar_predictor *predictor, const oar_tensor *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        INSIST(oar_predictor_set_input(predictor, i, &inputs[i]));
    INSIST(oar_predictor_run(predictor));
    note_tensor(test_result(predictor, 0));
}

/* ---- Notes ---- */

void note(const void *data, size_t size)
{
    notes = oar__hash_more(notes, data, size);
}

void note_tensor(oar_tensor tensor)
{
    note(tensor.data, (size_t)oar_shape_count(&tensor.shape) * oar_dtype_size(tensor.dtype));
}

oar_key hash_file(const char *path)
{
    oar_arena arena = {0};
    uint8_t *data;
    size_t size;

    ASSERT_OK(oar__read_file(&arena, path, &data, &size));

    const oar_key key = oar__hash(data, size);
    oar__arena_clear(&arena);
    return key;
}

void note_file(const char *path)
{
    const oar_key key = hash_file(path);
    note(&key, sizeof key);
}

/* ---- Playing ---- */

static int count_descriptors(void)
{
    int count = 0;

    for (int descriptor = 0; descriptor < MAX_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static oar_key play(story_fn *story, const void *context, uint64_t failing)
{
    this_famine.count = 0;
    this_famine.first = failing;
    this_famine.last = failing && lasts_until_the_call_ends ? UINT64_MAX : failing;
    notes = (oar_key){0};
    story(context);
    return notes;
}

static void require(bool is_met, const char *complaint)
{
    if (!is_met)
        ck_abort_msg("allocation %" PRIu64 "%s: %s; the last error is: %s", this_famine.first,
                     lasts_until_the_call_ends ? " and on" : "", complaint, oar_last_error());
}

static void fail_each_allocation(story_fn *story, const void *context)
{
    play(story, context, 0); /* makes what the process and the runtime keep */

    const oar_key expected = play(story, context, 0);
    const uint64_t count = this_famine.count, bytes = oar_memory_in_use();
    const int64_t blocks = this_famine.held;
    const int descriptors = count_descriptors();

    require(count > 0, "nothing was allocated");
    for (uint64_t failing = 1; failing <= count; failing++) {
        require(oar__same_key(play(story, context, failing), expected), "the results differ");
        require(oar_memory_in_use() == bytes, "the library's memory leaks");
        require(this_famine.held == blocks, "a block leaks");
        require(count_descriptors() == descriptors, "a descriptor leaks");
    }
}

void play_starving(story_fn *story, const void *context)
{
    fail_each_allocation(story, context);
    if (test_is_full()) {
        lasts_until_the_call_ends = true;
        fail_each_allocation(story, context);
        lasts_until_the_call_ends = false;
    }
}

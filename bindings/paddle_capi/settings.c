#include "settings.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_SEED 1

/* Each --seed has this many seeds to itself. */
#define SEEDS_APART ((uint64_t)1 << 32)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static capi_settings current;
static _Atomic uint64_t next_seed = DEFAULT_SEED * SEEDS_APART;

paddle_error capi_current_settings(capi_settings *settings)
{
    pthread_mutex_lock(&lock);
    const oar_status status = current.runtime ? OAR_OK : oar_runtime_create(NULL, &current.runtime);
    *settings = current;
    pthread_mutex_unlock(&lock);
    return capi_check(status);
}

uint64_t capi_next_seed(void)
{
    return atomic_fetch_add(&next_seed, 1);
}

/* ---- Flags, as gflags reads them ---- */

typedef struct flags {
    bool uses_gpu;
    int64_t gpu_id, seed; /* -1 if they are not given */
} flags;

static bool is_named(const char *flag, const char *name)
{
    return strcspn(flag, "=") == strlen(name) && strncmp(flag, name, strlen(name)) == 0;
}

static bool parse_switch(const char *text, bool *is_on)
{
    static const char *const words[] = {"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"};

    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *is_on = i % 2 == 0;
            return true;
        }
    }
    return false;
}

static bool parse_number(const char *text, int64_t *number)
{
    char *end;

    if (!text || !isdigit((unsigned char)*text))
        return false;
    *number = strtoll(text, &end, 10);
    return !*end && *number <= INT32_MAX;
}

/* A number follows a '=', or is the next word. */
static bool parse_flag(const char *word, const char *next, flags *given)
{
    const char *flag = word + strspn(word, "-"), *equals = strchr(flag, '=');

    if (flag == word)
        return true;
    if (is_named(flag, "use_gpu"))
        return parse_switch(equals ? equals + 1 : "true", &given->uses_gpu);
    if (is_named(flag, "nouse_gpu"))
        given->uses_gpu = false;
    if (is_named(flag, "gpu_id"))
        return parse_number(equals ? equals + 1 : next, &given->gpu_id);
    return !is_named(flag, "seed") || parse_number(equals ? equals + 1 : next, &given->seed);
}

/* ---- Starting ---- */

static paddle_error require_opencl(oar_runtime *runtime, int64_t device)
{
    const oar_plugin_report *plugin;

    for (size_t i = 0; i < oar_runtime_plugin_count(runtime); i++) {
        CAPI_TRY(capi_check(oar_runtime_plugin(runtime, i, &plugin)));
        if (strcmp(plugin->name, "opencl") != 0)
            continue;
        if (plugin->problem)
            return capi_fail(kPD_NOT_SUPPORTED, "--use_gpu needs OpenCL: %s", plugin->problem);
        if (device >= (int64_t)plugin->device_count)
            return capi_fail(kPD_OUT_OF_RANGE, "--gpu_id must be below %zu", plugin->device_count);
        return kPD_NO_ERROR;
    }
    return capi_fail(kPD_NOT_SUPPORTED, "--use_gpu needs the plugin 'opencl', which is missing");
}

static paddle_error choose_places(const flags *given, capi_settings *settings)
{
    *settings->places = '\0';
    if (!given->uses_gpu)
        return kPD_NO_ERROR;
    if (given->gpu_id < 0)
        snprintf(settings->places, sizeof settings->places, "opencl:fp32");
    else
        snprintf(settings->places, sizeof settings->places, "opencl@%d:fp32", (int)given->gpu_id);
    return require_opencl(settings->runtime, given->gpu_id);
}

paddle_error paddle_init(int argc, char **argv)
{
    flags given = {.gpu_id = -1, .seed = -1};
    capi_settings chosen;

    for (int i = 0; i < argc; i++) {
        CAPI_REQUIRE(argv);
        CAPI_REQUIRE(argv[i]);
        if (!parse_flag(argv[i], i + 1 < argc ? argv[i + 1] : NULL, &given))
            return capi_fail(kPD_OUT_OF_RANGE, "the flag '%s' has a bad value", argv[i]);
    }
    CAPI_TRY(capi_current_settings(&chosen));
    CAPI_TRY(choose_places(&given, &chosen));

    pthread_mutex_lock(&lock);
    current = chosen;
    pthread_mutex_unlock(&lock);
    if (given.seed > 0)
        atomic_store(&next_seed, (uint64_t)given.seed * SEEDS_APART);
    else if (given.seed == 0)
        atomic_store(&next_seed, (uint64_t)time(NULL) * SEEDS_APART + (uint64_t)getpid());
    return kPD_NO_ERROR;
}

paddle_error paddle_init_thread(void)
{
    return kPD_NO_ERROR;
}

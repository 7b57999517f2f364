#include "backend/services.h"

#include "backend/kernel.h"
#include "backend/offer.h"
#include "backend/registry.h"
#include "base/cache.h"
#include "base/memory.h"
#include "base/status.h"
#include "base/team.h"

#include <stdio.h>

static oar_status OAR_PRINTF(2, 3) fail(oar_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    oar__set_message_v(format, values);
    va_end(values);
    return status;
}

void oar__log(const oar_runtime *runtime, oar_log_level level, const char *format, ...)
{
    char message[OAR_MESSAGE_SIZE];
    va_list values;

    if (!runtime->log)
        return;
    va_start(values, format);
    oar__format_message(message, format, values);
    va_end(values);
    runtime->log(runtime->log_context, level, message);
}

static void *allocate(uint64_t bytes)
{
    return oar__allocate((size_t)OAR_MIN(bytes, SIZE_MAX));
}

static void *cache_load(const oar_runtime *runtime, const void *key, uint64_t key_size,
                        uint64_t *size)
{
    size_t loaded = 0;
    void *data = runtime->cache_folder[0]
                     ? oar__cache_load(runtime->cache_folder, oar__hash(key, key_size), &loaded)
                     : NULL;

    *size = loaded;
    return data;
}

static void cache_store(const oar_runtime *runtime, const void *key, uint64_t key_size,
                        const void *data, uint64_t size)
{
    if (runtime->cache_folder[0] &&
        oar__cache_store(runtime->cache_folder, oar__hash(key, key_size), data, size) != OAR_OK &&
        !atomic_exchange(&((oar_runtime *)runtime)->has_warned_of_cache, true))
        oar__log(runtime, OAR_LOG_WARNING, "nothing is cached: %s", oar__message());
}

const oar_core oar__services = {
    .size = sizeof(oar_core),
    .fail = fail,
    .log = oar__log,
    .allocate = allocate,
    .free = oar__free,
    .parallel_for = oar__parallel_for,
    .propose = oar__propose,
    .pack = oar__pack,
    .cache_load = cache_load,
    .cache_store = cache_store,
    .option = oar__option,
};

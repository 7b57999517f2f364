#include "plan/costs/table.h"

#include "backend/services.h"
#include "base/cores.h"
#include "base/memory.h"
#include "base/status.h"

#include <math.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* A table that outgrows this keeps only what is fresh. It is some fifty models' worth. */
#define MAX_TIMINGS 16384

/* ---- Finding and adding ---- */

static bool precedes(const oar_timing *a, const oar_timing *b)
{
    return a->kernel != b->kernel ? a->kernel < b->kernel
           : a->layer != b->layer ? a->layer < b->layer
                                  : a->signature < b->signature;
}

size_t oar__timings_from(const oar_cost_table *table, const oar_timing *wanted)
{
    size_t first = 0, end = table->timings.count;

    while (first < end) {
        const size_t middle = first + (end - first) / 2;
        if (precedes(&table->timings.items[middle], wanted))
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

const oar_timing *oar__find_timing(const oar_cost_table *table, const oar_timing *wanted)
{
    const size_t at = oar__timings_from(table, wanted);

    if (at == table->timings.count || precedes(wanted, &table->timings.items[at]))
        return NULL;
    return &table->timings.items[at];
}

static oar_status insert(oar_cost_table *table, oar_timing timing)
{
    const size_t at = oar__timings_from(table, &timing);

    if (!oar__find_timing(table, &timing)) {
        if (!OAR_APPEND(table->arena, table->timings, timing))
            return OAR_NO_MEMORY;
        memmove(&table->timings.items[at + 1], &table->timings.items[at],
                (table->timings.count - 1 - at) * sizeof timing);
    }
    table->timings.items[at] = timing;
    return OAR_OK;
}

oar_status oar__add_timing(oar_cost_table *table, oar_timing timing)
{
    timing.is_fresh = table->has_changed = true;
    return insert(table, timing);
}

double oar__noted(const oar_cost_table *table, oar_key topic, uint64_t item)
{
    const oar_timing *note =
        oar__find_timing(table, &(oar_timing){.layer = topic.low, .signature = item});
    return note ? note->time_us : 0;
}

oar_status oar__note(oar_cost_table *table, oar_key topic, uint64_t item, double number)
{
    return oar__add_timing(
        table, (oar_timing){.layer = topic.low, .signature = item, .time_us = (float)number});
}

/* ---- The disk ---- */

/* A home folder may serve several machines, and even a GPU's launches depend on the processor. */
static oar_key processor_key(void)
{
    uint32_t words[3][4] = {{(uint32_t)getauxval(AT_HWCAP), (uint32_t)getauxval(AT_HWCAP2)}};

#ifdef __x86_64__
    for (uint32_t i = 0; i < 3; i++) /* its name */
        __get_cpuid(0x80000002 + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
#else
    words[1][0] = oar__core_model();
#endif
    return oar__hash(words, sizeof words);
}

static oar_key table_key(const oar_device *device, int32_t threads)
{
    const oar_device_info *info = device->info;
    const oar_plugin_report *plugin = &device->backend->report;
    struct stat build = {0};
    oar_key key = oar__hash_text(processor_key(), "costs of Oarlock " PACKAGE_VERSION);

    stat(plugin->path, &build);

    const int64_t numbers[] = {sizeof(oar_timing), threads, build.st_size, build.st_mtim.tv_sec,
                               build.st_mtim.tv_nsec};
    key = oar__hash_more(key, numbers, sizeof numbers);
    key = oar__hash_text(oar__hash_text(key, plugin->name), info->name);
    key = oar__hash_options(key, device->backend);
    return oar__hash_text(key, info->driver ? info->driver : "");
}

static bool is_amount(float number)
{
    return number >= 0 && isfinite(number);
}

/* A checksum shows only that an entry is as it was written. */
static bool are_sound(const oar_timing *timings, size_t count)
{
    for (const oar_timing *one = timings; one < timings + count; one++)
        if (!is_amount(one->flops) || !is_amount(one->bytes) || !is_amount(one->estimate_us) ||
            !is_amount(one->time_us) || (one > timings && !precedes(one - 1, one)))
            return false;
    return true;
}

/* Adds the timings on the disk that the table lacks. */
static oar_status read_table(oar_cost_table *table)
{
    uint64_t size = 0;
    oar_timing *stored = oar__services.cache_load(table->device->backend->runtime, &table->key,
                                                  sizeof table->key, &size);
    const size_t count =
        stored && are_sound(stored, size / sizeof *stored) ? size / sizeof *stored : 0;
    oar_status status = OAR_OK;

    for (size_t i = 0; i < count; i++)
        stored[i].is_fresh = false;
    if (count && !table->timings.count) {
        table->timings.items = oar__arena_copy(table->arena, stored, size);
        table->timings.count = table->timings.capacity = table->timings.items ? count : 0;
        status = table->timings.items ? OAR_OK : OAR_NO_MEMORY;
    } else {
        for (size_t i = 0; status == OAR_OK && i < count; i++)
            if (!oar__find_timing(table, &stored[i]))
                status = insert(table, stored[i]);
    }
    oar__free(stored);
    return status;
}

oar_cost_table *oar__cost_table(oar_costs *costs, const oar_device *device)
{
    oar_cost_table *table = costs->tables;

    while (table && table->device != device)
        table = table->next;
    if (table)
        return table;

    table = OAR_NEW(&costs->arena, oar_cost_table, 1);
    if (!table)
        return NULL;
    *table = (oar_cost_table){.next = costs->tables,
                              .device = device,
                              .arena = &costs->arena,
                              .key = table_key(device, costs->threads)};
    if (!costs->ignores_cache && read_table(table) != OAR_OK)
        return NULL;
    return costs->tables = table;
}

static void keep_fresh(oar_cost_table *table)
{
    size_t kept = 0;

    for (size_t i = 0; i < table->timings.count; i++)
        if (table->timings.items[i].is_fresh)
            table->timings.items[kept++] = table->timings.items[i];
    table->timings.count = kept;
}

oar_status oar__save_costs(oar_costs *costs)
{
    for (oar_cost_table *table = costs->tables; table; table = table->next) {
        if (!table->has_changed)
            continue;
        OAR_TRY(read_table(table));
        if (table->timings.count > MAX_TIMINGS)
            keep_fresh(table);
        oar__services.cache_store(table->device->backend->runtime, &table->key, sizeof table->key,
                                  table->timings.items, table->timings.count * sizeof(oar_timing));
        table->has_changed = false;
    }
    return OAR_OK;
}

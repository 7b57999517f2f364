/* Keeps threads busy with mixed models, shapes and places, and watches what the process holds.
 *
 *     soak SECONDS THREADS PLACES MODEL...
 *
 * PLACES is "all", or places between commas, each of which is used alone. The models have float32
 * inputs of at least two axes, and may train.
 *
 * The time is cut into rounds, and a sample is taken after each, when its threads have ended. The
 * first third warms up. The exit status is 1 if a measure's median over the last third is above
 * that over the middle third by more than its allowance. */
#include "soak.h"
#include "measuring.h"

#include <dirent.h>
#include <err.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THIRD 10
#define ROUNDS (3 * THIRD)
#define MAX_THREADS 64
#define MAX_PLACES 64
#define MIB (1024.0 * 1024.0)

/* ---- Measures ---- */

static double resident_mib(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[256];

    if (!file || !fgets(line, sizeof line, file))
        err(1, "/proc/self/statm");
    fclose(file);
    return strtod(line + strcspn(line, " "), NULL) * getpagesize() / MIB;
}

/* With what the libraries below hold, and without what malloc keeps free or the system took back.
 */
static double heap_mib(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / MIB;
}

static double library_mib(void)
{
    return (double)oar_memory_in_use() / MIB;
}

static double count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;

    if (!folder)
        err(1, "%s", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static double descriptors(void)
{
    return count_entries("/proc/self/fd") - 1; /* the listing's own */
}

static double threads(void)
{
    return count_entries("/proc/self/task");
}

static struct measure {
    const char *name;
    double (*read)(void);
    int decimals;
    double allowance_percent;
    double samples[ROUNDS];
} measures[] = {
    {.name = "resident MiB", .read = resident_mib, .decimals = 1, .allowance_percent = 2},
    {.name = "heap MiB", .read = heap_mib, .decimals = 2, .allowance_percent = 2},
    {.name = "library MiB", .read = library_mib, .decimals = 2, .allowance_percent = 2},
    {.name = "descriptors", .read = descriptors},
    {.name = "threads", .read = threads},
    {0},
};

static void print_heading(void)
{
    printf("%7s %9s %9s %9s %9s", "seconds", "runs", "steps", "refused", "cancelled");
    for (const struct measure *measure = measures; measure->name; measure++)
        printf(" %12s", measure->name);
    putchar('\n');
}

static void sample(int round, double seconds, const tally *done)
{
    printf("%7.0f %9ld %9ld %9ld %9ld", seconds, done->runs, done->steps, done->refusals,
           done->cancellations);
    for (struct measure *measure = measures; measure->name; measure++) {
        measure->samples[round] = measure->read();
        printf(" %12.*f", measure->decimals, measure->samples[round]);
    }
    putchar('\n');
    fflush(stdout);
}

static bool report_growth(void)
{
    bool is_flat = true;

    for (struct measure *measure = measures; measure->name; measure++) {
        const double middle = median(&measure->samples[THIRD], THIRD);
        const double last = median(&measure->samples[ROUNDS - THIRD], THIRD);
        const bool grows = last > middle * (1 + measure->allowance_percent / 100);

        printf("%s: %.*f in the middle third, %.*f in the last: %s\n", measure->name,
               measure->decimals, middle, measure->decimals, last, grows ? "GROWS" : "flat");
        is_flat &= !grows;
    }
    return is_flat;
}

/* ---- Models and places ---- */

typedef struct place_list {
    const char *items[MAX_PLACES];
    size_t count;
} place_list;

static void add_place(place_list *places, const char *place)
{
    if (places->count == MAX_PLACES)
        errx(2, "there are more than %d places", MAX_PLACES);
    places->items[places->count++] = place;
    printf("place %s\n", place);
}

static place_list list_places(oar_runtime *runtime, char *text)
{
    const bool is_all = strcmp(text, "all") == 0;
    const oar_plugin_report *plugin;
    place_list places = {0};

    while (!is_all && text)
        add_place(&places, strsep(&text, ","));
    for (size_t i = 0; is_all && i < oar_runtime_plugin_count(runtime); i++) {
        require(oar_runtime_plugin(runtime, i, &plugin));
        for (size_t device = 0; device < plugin->device_count; device++)
            for (size_t place = 0; place < plugin->devices[device]->place_count; place++)
                add_place(&places, plugin->devices[device]->places[place]);
    }
    if (!places.count)
        errx(1, "no plugin has a device");
    return places;
}

static pairing open_pairing(oar_runtime *runtime, const char *path, const char *place)
{
    pairing pair = {.path = path, .place = place, .runtime = runtime};

    require(oar_model_open(path, NULL, &pair.model));
    pair.elder = open_predictor(runtime, pair.model, place, 0);
    return pair;
}

/* ---- Rounds ---- */

typedef struct soak {
    pairing *pairs;
    size_t pair_count;
    double round_ends_ms;
    atomic_ulong visits;
    tally done;
} soak;

static void *work(void *context)
{
    soak *all = context;

    do {
        const unsigned long turn = all->visits++;
        unsigned short seed[3] = {turn, turn >> 16, turn * 40503};

        visit(&all->pairs[turn % all->pair_count], seed, &all->done);
    } while (now_ms() < all->round_ends_ms);
    return NULL;
}

static void run_rounds(soak *all, long seconds, long thread_count)
{
    const double start = now_ms();
    pthread_t workers[MAX_THREADS];

    print_heading();
    for (int round = 0; round < ROUNDS; round++) {
        all->round_ends_ms = start + 1e3 * (double)seconds * (round + 1) / ROUNDS;
        for (long i = 0; i < thread_count; i++)
            if (pthread_create(&workers[i], NULL, work, all) != 0)
                errx(1, "cannot start a thread");
        for (long i = 0; i < thread_count; i++)
            pthread_join(workers[i], NULL);
        sample(round, (now_ms() - start) / 1e3, &all->done);
    }
}

int main(int count, char **words)
{
    oar_runtime *runtime;

    if (count < 5)
        errx(2, "usage: soak SECONDS THREADS PLACES MODEL...");

    const long seconds = parse_number(words[1], 1, 1000000);
    const long thread_count = parse_number(words[2], 1, MAX_THREADS);
    require(oar_runtime_create(NULL, &runtime));

    const place_list places = list_places(runtime, words[3]);
    soak all = {.pairs = allocate(places.count * (count - 4), sizeof *all.pairs)};
    for (size_t place = 0; place < places.count; place++)
        for (int word = 4; word < count; word++)
            all.pairs[all.pair_count++] = open_pairing(runtime, words[word], places.items[place]);

    run_rounds(&all, seconds, thread_count);

    for (size_t i = 0; i < all.pair_count; i++) {
        oar_predictor_destroy(all.pairs[i].elder);
        oar_model_destroy(all.pairs[i].model);
    }
    free(all.pairs);
    oar_runtime_destroy(runtime);
    printf("with every object destroyed, the library holds %.2f MiB\n", library_mib());
    return !report_growth();
}

/* Measures memory, for models of one float32 input. Exits with 1 if a target is missed.
 *
 *     memory layout PLACES MODEL SHAPE [MODEL SHAPE]...
 *         Working memory at each reuse level, against the largest live set.
 *
 *     memory sizes PLACES MODEL [RUNS [LARGEST]]
 *         Runs pictures of random sizes, and reports what the second half of the runs adds to the
 *         process's peak memory, and how long the first run at a new size takes. */
#include "measuring.h"

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define MAX_BUFFER_RATIO 1.2
#define MAX_GROWTH_PERCENT 5.0

/* Detectors halve a picture five times. */
#define SIZE_STEP 32
#define MAX_SIDE 4096

#define MIB (1024.0 * 1024.0)

static oar_predictor *open_predictor(oar_runtime *runtime, const char *path, const char *places,
                                     oar_reuse reuse)
{
    const oar_predictor_options options = {
        .size = sizeof options, .places = places, .reuse = reuse};
    oar_predictor *predictor;
    oar_model *model;

    require(oar_model_open(path, NULL, &model));
    require(oar_predictor_create(runtime, model, &options, &predictor));
    oar_model_destroy(model);
    return predictor;
}

/* ---- The layout of working memory ---- */

static oar_shape parse_shape(char *text)
{
    oar_shape shape = {0};

    while (text) {
        if (shape.rank == 4)
            errx(2, "a shape has at most 4 dimensions");
        shape.dims[shape.rank++] = parse_number(strsep(&text, "x"), 1, MAX_SIDE);
    }
    return shape;
}

static double print_sort(const char *sort, oar_memory_report memory)
{
    if (!memory.largest_live_set)
        return 0;

    const double ratio = (double)memory.bytes / (double)memory.largest_live_set;
    printf("  %s %8.2f MiB, live set %7.2f MiB, ratio %5.2f", sort, (double)memory.bytes / MIB,
           (double)memory.largest_live_set / MIB, ratio);
    return ratio;
}

static bool report_layout(oar_runtime *runtime, const char *places, const char *path, char *shape)
{
    static const char *const levels[] = {[OAR_REUSE_KEEP_INPUTS] = "all but inputs",
                                         [OAR_REUSE_NONE] = "none",
                                         [OAR_REUSE_ALL] = "all"};
    bool is_met = true;

    printf("%s at %s on %s\n", path, shape, places);
    oar_tensor input = {OAR_FLOAT32, parse_shape(shape), NULL};
    float *zeros = allocate(oar_shape_count(&input.shape), sizeof *zeros);
    input.data = zeros;

    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        oar_predictor *predictor = open_predictor(runtime, path, places, reuse);
        const oar_plan_report *plan;

        require(oar_predictor_set_input(predictor, 0, &input));
        require(oar_predictor_plan(predictor, &plan));
        printf("  reuse %-14s", levels[reuse]);
        is_met &=
            print_sort("buffers", plan->buffers) <= MAX_BUFFER_RATIO || reuse == OAR_REUSE_NONE;
        print_sort("images", plan->images);
        putchar('\n');
        oar_predictor_destroy(predictor);
    }
    free(zeros);
    return is_met;
}

/* ---- Changing sizes ---- */

static double peak_mib(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static uint64_t plans_made(const oar_predictor *predictor)
{
    oar_counters counters = {.size = sizeof counters};

    require(oar_predictor_counters(predictor, &counters));
    return counters.plans_made;
}

static bool report_sizes(oar_runtime *runtime, const char *places, const char *path, long runs,
                         long largest)
{
    const long steps = largest / SIZE_STEP;
    oar_predictor *predictor = open_predictor(runtime, path, places, OAR_REUSE_KEEP_INPUTS);
    float *pixels = allocate(3 * largest * largest, sizeof *pixels);
    bool *is_seen = allocate(steps * steps, sizeof *is_seen);
    double *first_ms = allocate(runs, sizeof *first_ms), *plan_ms = allocate(runs, sizeof *plan_ms);
    unsigned short seed[3] = {1, 2, 3};
    size_t new_sizes = 0;
    double halfway_mib = 0;

    for (long i = 0; i < 3 * largest * largest; i++)
        pixels[i] = (float)erand48(seed);

    for (long run = 1; run <= runs; run++) {
        const long size = nrand48(seed) % (steps * steps);
        const oar_shape shape = {
            4, {1, 3, (size / steps + 1) * SIZE_STEP, (size % steps + 1) * SIZE_STEP}};
        const oar_plan_report *plan;

        const double start = now_ms();
        require(oar_predictor_set_input(predictor, 0, &(oar_tensor){OAR_FLOAT32, shape, pixels}));
        require(oar_predictor_plan(predictor, &plan));
        const double planned = now_ms();
        require(oar_predictor_run(predictor));

        if (!is_seen[size]) {
            is_seen[size] = true;
            plan_ms[new_sizes] = planned - start;
            first_ms[new_sizes++] = now_ms() - start;
        }
        if (run == runs / 2)
            halfway_mib = peak_mib();
    }

    const double growth = 100 * (peak_mib() / halfway_mib - 1);
    printf("%s on %s: %ld runs at %zu sizes, %llu plans made\n", path, places, runs, new_sizes,
           (unsigned long long)plans_made(predictor));
    printf("  peak memory: %.1f MiB halfway, %.1f MiB at the end (+%.2f%%)\n", halfway_mib,
           peak_mib(), growth);
    printf("  first run at a new size: median %.1f ms; planning alone, %.1f ms\n",
           median(first_ms, new_sizes), median(plan_ms, new_sizes));

    free(plan_ms);
    free(first_ms);
    free(is_seen);
    free(pixels);
    oar_predictor_destroy(predictor);
    return growth < MAX_GROWTH_PERCENT;
}

int main(int count, char **words)
{
    const bool is_layout = count >= 5 && count % 2 == 1 && strcmp(words[1], "layout") == 0;
    const bool is_sizes = count >= 4 && count <= 6 && strcmp(words[1], "sizes") == 0;
    oar_runtime *runtime;
    bool is_met = true;

    if (!is_layout && !is_sizes)
        errx(2, "usage:\n  memory layout PLACES MODEL SHAPE [MODEL SHAPE]...\n"
                "  memory sizes PLACES MODEL [RUNS [LARGEST]]");

    require(oar_runtime_create(NULL, &runtime));
    for (int i = 3; is_layout && i < count; i += 2)
        is_met &= report_layout(runtime, words[2], words[i], words[i + 1]);
    if (is_sizes)
        is_met = report_sizes(runtime, words[2], words[3],
                              count > 4 ? parse_number(words[4], 2, 1000000) : 2000,
                              count > 5 ? parse_number(words[5], SIZE_STEP, MAX_SIDE) : 640);
    oar_runtime_destroy(runtime);

    if (!is_met)
        warnx("a target is missed");
    return !is_met;
}

/* Many threads on one 784-200-10 network, under default settings. Exits with 1 if a target is
 * missed. bench/clones.sh builds it with ONNX Runtime as a peer.
 *
 *     clones [THREADS [RUNS [ROUNDS]]]
 *
 * THREADS (1000) threads make RUNS (1000) predictions each. Engines take turns for ROUNDS (3)
 * rounds, and the figures are medians. Every result must have the bits of a serial run. */
#include "clones.h"
#include "measuring.h"

#include <err.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CLONE_US 100.0
#define MOST_CLONE_KB 64.0
#define LEAST_SCALING 0.85
#define MOST_DIFFERENCE 1e-5

#define SAMPLES 7
#define MOST_ENGINES 8
#define MOST_ROUNDS 99

/* The figures of one round. Rates are in predictions a second. */
enum { ALONE, TOGETHER, SCALING, KB_PER_THREAD, FIGURE_COUNT };

typedef struct contestant {
    const engine *engine;
    void *shared;
    float expected[SAMPLES][CLASSES];
    double figures[FIGURE_COUNT][MOST_ROUNDS];
} contestant;

typedef struct load {
    long threads, runs, rounds, cores;
} load;

static float samples[SAMPLES][INPUTS];

static double heap_kb(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / 1000;
}

/* ---- Oarlock ---- */

static void *open_predictor(bytes file)
{
    oar_runtime *runtime;
    oar_model *model;
    oar_predictor *predictor;

    require(oar_runtime_create(NULL, &runtime));
    require(oar_model_open_memory(file.data, file.size, NULL, 0, NULL, &model));
    require(oar_predictor_create(runtime, model, NULL, &predictor));
    oar_model_destroy(model);
    oar_runtime_destroy(runtime);
    return predictor;
}

static void *make_clone(void *source)
{
    oar_predictor *made;

    require(oar_predictor_clone(source, &made));
    return made;
}

static const float *predict(void *predictor, const float *input)
{
    oar_tensor tensor = {OAR_FLOAT32, {2, {1, INPUTS}}, input};

    require(oar_predictor_set_input(predictor, 0, &tensor));
    require(oar_predictor_run(predictor));
    require(oar_predictor_output(predictor, 0, &tensor));
    return tensor.data;
}

static void destroy(void *predictor)
{
    oar_predictor_destroy(predictor);
}

static const engine oarlock = {"Oarlock", open_predictor, make_clone, predict, destroy, destroy};

/* A clone binds its plan and gets its working memory in its first run, so both are measured. */
static bool report_clone(oar_predictor *source, long count)
{
    void **clones = allocate(count, sizeof *clones);
    double *cloning = allocate(count, sizeof *cloning), *first = allocate(count, sizeof *first);
    const oar_plan_report *plan;

    predict(source, samples[0]);
    require(oar_predictor_plan(source, &plan));

    const double empty_kb = heap_kb();
    for (long i = 0; i < count; i++) {
        const double start = now_ms();
        clones[i] = make_clone(source);
        cloning[i] = (now_ms() - start) * 1000;
    }
    const double cloned_kb = (heap_kb() - empty_kb) / (double)count;
    for (long i = 0; i < count; i++) {
        const double start = now_ms();
        predict(clones[i], samples[0]);
        first[i] = cloning[i] + (now_ms() - start) * 1000;
    }
    const double working_kb = (double)plan->buffers.bytes / 1000;
    const double bound_kb = (heap_kb() - empty_kb) / (double)count - working_kb;
    const double bound_us = median(first, count);

    printf("a clone:            %5.1f us %5.1f KB\n", median(cloning, count), cloned_kb);
    printf("with its first run: %5.1f us %5.1f KB beyond %.1f KB of working memory\n\n", bound_us,
           bound_kb, working_kb);

    for (long i = 0; i < count; i++)
        destroy(clones[i]);
    free(first);
    free(cloning);
    free(clones);
    return bound_us < MOST_CLONE_US && bound_kb < MOST_CLONE_KB;
}

/* ---- The load ---- */

typedef struct worker {
    pthread_t thread;
    const contestant *of;
    pthread_barrier_t *line;
    long first_sample, runs;
    double start_ms, end_ms;
} worker;

static void check_prediction(const contestant *of, void *seat, long sample)
{
    const void *result = of->engine->predict(seat, samples[sample]);

    if (memcmp(result, (const void *)of->expected[sample], sizeof of->expected[sample]) != 0)
        errx(1, "%s: a result differs from the serial run's", of->engine->name);
}

static void *work(void *context)
{
    worker *self = context;
    void *seat = self->of->engine->take_seat(self->of->shared);

    check_prediction(self->of, seat, 0);
    pthread_barrier_wait(self->line); /* all are warm */
    pthread_barrier_wait(self->line); /* the heap has been measured */

    self->start_ms = now_ms();
    for (long run = 0; run < self->runs; run++)
        check_prediction(self->of, seat, (self->first_sample + run) % SAMPLES);
    self->end_ms = now_ms();

    pthread_barrier_wait(self->line); /* all have finished */
    self->of->engine->leave_seat(seat);
    return NULL;
}

/* Predictions a second, from the first thread's start to the last one's end. */
static double run_threads(const contestant *of, long threads, long runs, double *kb_per_thread)
{
    worker *workers = allocate(threads, sizeof *workers);
    double start_ms = INFINITY, end_ms = 0;
    const double empty_kb = heap_kb();
    pthread_barrier_t line;

    pthread_barrier_init(&line, NULL, threads + 1);
    for (long i = 0; i < threads; i++) {
        workers[i] = (worker){.of = of, .line = &line, .first_sample = i, .runs = runs};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            errx(1, "only %ld threads could start", i);
    }
    pthread_barrier_wait(&line);
    *kb_per_thread = (heap_kb() - empty_kb) / (double)threads;
    pthread_barrier_wait(&line);
    pthread_barrier_wait(&line);

    for (long i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        start_ms = fmin(start_ms, workers[i].start_ms);
        end_ms = fmax(end_ms, workers[i].end_ms);
    }
    pthread_barrier_destroy(&line);
    free(workers);
    return (double)(threads * runs) * 1000 / (end_ms - start_ms);
}

/* One thread runs both before and after, since a machine's speed drifts. */
static void take_turn(contestant *self, load size, long round)
{
    const long runs_alone = 1 + size.threads * size.runs / size.cores / 16;
    double unused;

    const double before = run_threads(self, 1, runs_alone, &unused);
    const double together =
        run_threads(self, size.threads, size.runs, &self->figures[KB_PER_THREAD][round]);
    const double alone = (before + run_threads(self, 1, runs_alone, &unused)) / 2;

    self->figures[ALONE][round] = alone;
    self->figures[TOGETHER][round] = together;
    self->figures[SCALING][round] = together / (alone * (double)size.cores);
}

/* ---- The contest ---- */

static void enter(contestant *self, const engine *kind, bytes model, const contestant *reference)
{
    self->engine = kind;
    self->shared = kind->open(model);

    void *seat = kind->take_seat(self->shared);
    for (int i = 0; i < SAMPLES; i++) {
        memcpy(self->expected[i], kind->predict(seat, samples[i]), sizeof self->expected[i]);
        for (int j = 0; j < CLASSES; j++)
            if (!(fabsf(self->expected[i][j] - reference->expected[i][j]) < MOST_DIFFERENCE))
                errx(1, "%s departs from Oarlock, so nothing is timed", kind->name);
    }
    kind->leave_seat(seat);
}

static bool report_rates(contestant *all, size_t count, load size)
{
    const double ours = median(all[0].figures[TOGETHER], size.rounds);
    bool is_met = median(all[0].figures[SCALING], size.rounds) >= LEAST_SCALING;

    printf("%ld threads x %ld runs on %ld cores\n", size.threads, size.runs, size.cores);
    printf("%-26s %11s %11s %8s %12s\n", "runs a second", "one thread", "all", "scaling",
           "KB a thread");
    for (size_t i = 0; i < count; i++) {
        double figures[FIGURE_COUNT];

        for (int j = 0; j < FIGURE_COUNT; j++)
            figures[j] = median(all[i].figures[j], size.rounds);
        printf("%-26s %11.0f %11.0f %8.2f %12.1f\n", all[i].engine->name, figures[ALONE],
               figures[TOGETHER], figures[SCALING], figures[KB_PER_THREAD]);
        is_met &= i == 0 || figures[TOGETHER] < ours;
    }
    if (count == 1)
        puts("ONNX Runtime is not compared; bench/clones.sh does that");
    return is_met;
}

int main(int word_count, char **words)
{
    static contestant all[MOST_ENGINES];
    oar_counters counters = {.size = sizeof counters};
    unsigned short seed[3] = {1, 2, 3};
    size_t count = 1;

    if (word_count > 4)
        errx(2, "usage: clones [THREADS [RUNS [ROUNDS]]]");

    load size = {.threads = word_count > 1 ? parse_number(words[1], 1, 100000) : 1000,
                 .runs = word_count > 2 ? parse_number(words[2], 1, 100000000) : 1000,
                 .rounds = word_count > 3 ? parse_number(words[3], 1, MOST_ROUNDS) : 3};
    const bytes model = write_network();

    for (int i = 0; i < SAMPLES * INPUTS; i++)
        samples[i / INPUTS][i % INPUTS] = (float)erand48(seed);
    enter(&all[0], &oarlock, model, all);
    for (const engine *peer = onnxruntime_engines; peer->name; peer++)
        enter(&all[count++], peer, model, all);
    require(oar_predictor_counters(all[0].shared, &counters));
    size.cores = counters.threads;

    bool is_met = report_clone(all[0].shared, size.threads);
    for (long round = 0; round < size.rounds; round++)
        for (size_t i = 0; i < count; i++)
            take_turn(&all[i], size, round);
    is_met &= report_rates(all, count, size);

    for (size_t i = 0; i < count; i++)
        all[i].engine->close(all[i].shared);
    free(model.data);
    if (!is_met)
        warnx("a target is missed");
    return !is_met;
}

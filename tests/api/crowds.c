/* Many threads on one set of weights: a 784-200-10 network. */
#include "runtime/predictor.h"
#include "support/network.h"
#include "support/running.h"
#include "support/threads.h"

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#define INPUTS 784
#define HIDDEN 200
#define CLASSES 10
#define WEIGHT_BYTES (sizeof(float) * INPUTS * HIDDEN)

#define SAMPLES 5
#define TEAM 4
#define ROWS_FOR_A_TEAM 64

/* A predictor, and what it gave in serial runs. */
typedef struct original {
    oar_predictor *predictor;
    oar_tensor inputs[SAMPLES], outputs[SAMPLES];
} original;

/* Its members clone an original and run once, one by one. Then they all run at once. */
typedef struct crowd {
    const original *originals; /* dealt out in turn */
    int original_count, size, runs;
    pthread_t *threads;
    pthread_barrier_t welcome, start;
    atomic_int arrivals, matches;
} crowd;

static const oar_value *add_layer(test_network *net, const oar_value *x, int64_t width)
{
    const oar_value *weight = test_weight(net, TEST_SHAPE(x->shape.dims[1], width), -0.1, 0.1);
    const oar_value *bias = test_weight(net, TEST_SHAPE(width), -1, 1);

    return oar__binary(net->graph, OAR_BINARY_ADD, oar__matmul(net->graph, x, weight, false, false),
                       bias);
}

static void build_classifier(test_network *net)
{
    const oar_value *hidden =
        oar__unary(net->graph, OAR_UNARY_RELU, add_layer(net, net->inputs[0], HIDDEN));
    test_output(net, oar__softmax(net->graph, add_layer(net, hidden, CLASSES), 1));
}

static original make_original(const char *place, int32_t threads, int64_t rows)
{
    oar_model *model = test_model(&(test_recipe){.build = build_classifier});
    original made = {.predictor =
                         test_predictor(model, TEST_OPTIONS(.places = place, .threads = threads))};

    for (int i = 0; i < SAMPLES; i++) {
        made.inputs[i] = test_random_tensor(i, TEST_SHAPE(rows, INPUTS));
        test_run(made.predictor, &made.inputs[i], 1);
        made.outputs[i] = test_copy_tensor(test_result(made.predictor, 0));
    }
    ck_assert(!test_same_bits(made.outputs[0], made.outputs[1]));
    if (place)
        test_assert_ran_on(made.predictor, "matmul", place);
    oar_model_destroy(model);
    return made;
}

/* It asserts nothing, since each of Check's assertions takes a lock and writes to a file. */
static bool repeats(oar_predictor *predictor, const original *serial, int sample)
{
    oar_tensor output;

    return oar_predictor_set_input(predictor, 0, &serial->inputs[sample % SAMPLES]) == OAR_OK &&
           oar_predictor_run(predictor) == OAR_OK &&
           oar_predictor_output(predictor, 0, &output) == OAR_OK &&
           test_same_bits(output, serial->outputs[sample % SAMPLES]);
}

static void *take_part(void *context)
{
    crowd *all = context;
    const int number = all->arrivals++;
    const original *serial = &all->originals[number % all->original_count];
    oar_predictor *clone;

    ASSERT_OK(oar_predictor_clone(serial->predictor, &clone));
    ck_assert(repeats(clone, serial, number));
    pthread_barrier_wait(&all->welcome);
    pthread_barrier_wait(&all->start);

    int matches = 0;
    for (int run = 1; run <= all->runs; run++)
        matches += repeats(clone, serial, number + run);
    all->matches += matches;

    pthread_barrier_wait(&all->start);
    pthread_barrier_wait(&all->start);
    oar_predictor_destroy(clone);
    return NULL;
}

static void assemble(crowd *all)
{
    all->threads = OAR_NEW(test_arena(), pthread_t, all->size);
    pthread_barrier_init(&all->welcome, NULL, 2);
    pthread_barrier_init(&all->start, NULL, all->size + 1);
    for (int i = 0; i < all->size; i++) {
        all->threads[i] = test_start_thread(take_part, all);
        pthread_barrier_wait(&all->welcome);
    }
}

/* The threads and their clones are still there afterwards. */
static void run_together(crowd *all)
{
    pthread_barrier_wait(&all->start);
    pthread_barrier_wait(&all->start);
    ck_assert_int_eq(all->matches, all->size * all->runs);
}

static void dismiss(crowd *all)
{
    pthread_barrier_wait(&all->start);
    for (int i = 0; i < all->size; i++)
        test_join_thread(all->threads[i]);
    pthread_barrier_destroy(&all->start);
    pthread_barrier_destroy(&all->welcome);
    for (int i = 0; i < all->original_count; i++)
        oar_predictor_destroy(all->originals[i].predictor);
}

static oar_counters counters_of(const original *serial)
{
    oar_counters counters = {.size = sizeof counters};

    ASSERT_OK(oar_predictor_counters(serial->predictor, &counters));
    return counters;
}

static size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(a_thousand_clones_give_the_bits_of_serial_runs_from_one_set_of_weights)
{
    const original serial = make_original(NULL, 0, 1);
    const int size = test_is_full() ? 1000 : 50;
    crowd all = {.originals = &serial, .original_count = 1, .size = size, .runs = size};
    const uint64_t packed = counters_of(&serial).constants_packed;
    const uint64_t working = test_plan(serial.predictor)->buffers.bytes; /* grows with the cores */
    const size_t before = heap_bytes();

    assemble(&all);
    run_together(&all);
    ck_assert_uint_eq(counters_of(&serial).plans_made, 1);
    ck_assert_uint_eq(counters_of(&serial).constants_packed, packed);
    ck_assert_uint_lt(heap_bytes(), before + size * (working + WEIGHT_BYTES / 10));
    dismiss(&all);
}

/* Each member's first run is alone, and so is granted the team. */
TEST(all_callers_share_one_team)
{
    const int alone = test_count_threads();
    const original serial = make_original(NULL, TEAM, ROWS_FOR_A_TEAM);
    const int with_team = test_count_threads();
    crowd all = {
        .originals = &serial, .original_count = 1, .size = test_is_full() ? 1000 : 16, .runs = 2};

    ck_assert_int_ge(with_team, alone + TEAM - 1); /* a sanitizer may add one */
    assemble(&all);
    run_together(&all);
    ck_assert_int_eq(test_count_threads(), with_team + all.size);
    dismiss(&all);
}

/* A run that took one of the family's locks would never return. */
TEST_ON_EVERY_PLACE(a_warm_run_takes_no_shared_lock, place)
{
    const original serial = make_original(place, TEAM, 1);
    crowd all = {.originals = &serial, .original_count = 1, .size = 8, .runs = 10};

    assemble(&all);
    pthread_mutex_lock(&serial.predictor->family->lock);
    pthread_mutex_lock(&serial.predictor->state.lock);
    run_together(&all);
    pthread_mutex_unlock(&serial.predictor->state.lock);
    pthread_mutex_unlock(&serial.predictor->family->lock);
    dismiss(&all);
}

TEST(predictors_on_every_place_run_side_by_side)
{
    const int count = test_place_count();
    original *serial = OAR_NEW(test_arena(), original, count);
    crowd all = {.originals = serial,
                 .original_count = count,
                 .size = count * (test_is_full() ? 25 : 3),
                 .runs = test_is_full() ? 100 : 10};

    for (int i = 0; i < count; i++)
        serial[i] = make_original(test_place(i), TEAM, 1);
    assemble(&all);
    run_together(&all);
    dismiss(&all);
}

/* ThreadSanitizer cannot start threads in the child of a process that has some. */
#ifndef __SANITIZE_THREAD__
TEST(a_child_goes_on_with_its_parents_predictor)
{
    const original serial = make_original(NULL, TEAM, ROWS_FOR_A_TEAM);
    const pid_t child = fork();
    int status = -1;

    if (child == 0)
        _exit(!(repeats(serial.predictor, &serial, 0) && test_count_threads() == TEAM));
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    oar_predictor_destroy(serial.predictor);
}
#endif

/* Variables, steps and saves, on the line of examples/housing.
 *
 * Every sample is x = (1, 2, 0, ...) with y = 5, and the rate is 1/16. A step with the error e adds
 * e/8 to the bias and e/8 * x to the weights, which leaves a quarter of the error. */
#include "support/running.h"
#include "support/threads.h"

#include <oarlock/inspection.h>

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WEIGHTS "fc_0.w_0"
#define BIAS "fc_0.b_0"
#define RATE "learning_rate_0"

static oar_predictor *open_predictor(const char *path, const char *places)
{
    oar_model *model;
    ASSERT_OK(oar_model_open(path, NULL, &model));

    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = places));
    oar_model_destroy(model);
    return predictor;
}

static size_t index_of(const oar_predictor *predictor, const char *name)
{
    size_t index;
    ASSERT_OK(oar_predictor_find_variable(predictor, name, &index));
    return index;
}

static oar_tensor variable(const oar_predictor *predictor, const char *name)
{
    oar_tensor value;
    ASSERT_OK(oar_predictor_variable(predictor, index_of(predictor, name), &value));
    return value;
}

static void fill(oar_predictor *predictor, const char *name, double value)
{
    const oar_tensor filled = test_filled_tensor(variable(predictor, name).shape, value);
    ASSERT_OK(oar_predictor_set_variable(predictor, index_of(predictor, name), &filled));
}

static oar_predictor *open_line(const char *places)
{
    oar_predictor *predictor =
        open_predictor(TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel", places);
    fill(predictor, RATE, 0.0625);
    return predictor;
}

/* Gives the loss. */
static double step(oar_predictor *predictor, int64_t rows)
{
    const oar_tensor inputs[] = {test_filled_tensor(TEST_SHAPE(rows, 13), 0),
                                 test_filled_tensor(TEST_SHAPE(rows, 1), 5)};

    for (int64_t row = 0; row < rows; row++) {
        test_set_element(inputs[0], 13 * row, 1);
        test_set_element(inputs[0], 13 * row + 1, 2);
    }
    test_run(predictor, inputs, 2);
    return test_element(test_result(predictor, 0), 0);
}

static void assert_state(const oar_predictor *predictor, double bias, double weight, uint64_t steps)
{
    oar_progress progress;

    ck_assert_double_eq(test_element(variable(predictor, BIAS), 0), bias);
    ck_assert_double_eq(test_element(variable(predictor, WEIGHTS), 0), weight);
    ck_assert_double_eq(test_element(variable(predictor, WEIGHTS), 1), 2 * weight);
    ASSERT_OK(oar_predictor_progress(predictor, &progress));
    ck_assert_uint_eq(progress.steps, steps);
}

/* ---- Steps ---- */

TEST_ON_EVERY_PLACE(each_run_is_a_step_at_any_batch_size, place)
{
    static const int64_t sizes[] = {4, 1, 8, 4};
    oar_predictor *predictor = open_line(place);
    double loss = 25;

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        ck_assert_double_eq_tol(step(predictor, sizes[i]), loss, loss * test_tolerance(place));
        loss /= 16;
    }
    test_assert_ran_on(predictor, "matmul", place);
    oar_predictor_destroy(predictor);
}

TEST(a_variable_that_is_set_counts_in_the_next_step)
{
    oar_predictor *predictor = open_line(NULL);

    step(predictor, 2);
    assert_state(predictor, 0.625, 0.625, 1);
    fill(predictor, WEIGHTS, 0);
    fill(predictor, BIAS, 1);
    ck_assert_double_eq(step(predictor, 2), 16);
    assert_state(predictor, 1.5, 0.5, 2);
    oar_predictor_destroy(predictor);
}

TEST(a_profile_and_a_check_take_no_step)
{
    oar_predictor *predictor = open_line(NULL);
    const oar_profile *profile;
    const oar_check_report *report;

    step(predictor, 2);
    ASSERT_OK(oar_predictor_profile(predictor, 2, &profile));
    ASSERT_OK(oar_predictor_check(predictor, 0, &report));
    ck_assert_ptr_null(report->first_fault);
    assert_state(predictor, 0.625, 0.625, 1);
    ck_assert_double_eq(test_element(test_result(predictor, 0), 0), 25);
    ck_assert_double_eq(step(predictor, 2), 25.0 / 16);
    oar_predictor_destroy(predictor);
}

TEST(a_wrong_variable_is_refused)
{
    oar_predictor *predictor = open_line(NULL);
    oar_tensor tensor = test_filled_tensor(TEST_SHAPE(1, 13), 1);
    size_t index;

    ASSERT_FAILS(oar_predictor_set_variable(predictor, index_of(predictor, WEIGHTS), &tensor),
                 OAR_BAD_ARGUMENT, WEIGHTS);
    ASSERT_FAILS(oar_predictor_find_variable(predictor, "x", &index), OAR_BAD_ARGUMENT, "'x'");
    ASSERT_FAILS(oar_predictor_variable(predictor, 3, &tensor), OAR_BAD_ARGUMENT, "variable");
    ASSERT_FAILS(oar_predictor_freeze(predictor, 3, true), OAR_BAD_ARGUMENT, "variable");
    assert_state(predictor, 0, 0, 0);
    oar_predictor_destroy(predictor);
}

TEST(a_frozen_variable_stays_and_needs_no_gradient)
{
    oar_predictor *predictor = open_line(NULL);

    ASSERT_OK(oar_predictor_freeze(predictor, index_of(predictor, WEIGHTS), true));
    step(predictor, 2);
    assert_state(predictor, 0.625, 0, 1);
    ck_assert_uint_eq(test_count_steps(predictor, "matmul", NULL), 1);

    ASSERT_OK(oar_predictor_freeze(predictor, index_of(predictor, WEIGHTS), false));
    step(predictor, 2);
    assert_state(predictor, 0.625 + 4.375 / 8, 4.375 / 8, 2);
    ck_assert_uint_eq(test_count_steps(predictor, "matmul", NULL), 2);
    oar_predictor_destroy(predictor);
}

TEST(with_training_off_a_run_changes_nothing)
{
    oar_predictor *predictor = open_line(NULL);

    step(predictor, 2);
    ASSERT_OK(oar_predictor_set_training(predictor, false));
    ck_assert_double_eq(step(predictor, 2), 25.0 / 16);
    assert_state(predictor, 0.625, 0.625, 1);
    ASSERT_OK(oar_predictor_set_training(predictor, true));
    ck_assert_double_eq(step(predictor, 2), 25.0 / 16);
    assert_state(predictor, 0.78125, 0.78125, 2);
    oar_predictor_destroy(predictor);
}

TEST(a_run_that_fails_changes_nothing)
{
    const oar_tensor narrow = test_filled_tensor(TEST_SHAPE(2, 12), 1);
    oar_predictor *predictor = open_line(NULL);
    float loss;

    step(predictor, 2);
    ASSERT_OK(oar_predictor_borrow_output(predictor, 0, &loss, 1));
    ck_assert_int_ne(oar_predictor_run(predictor), OAR_OK);
    ASSERT_OK(oar_predictor_borrow_output(predictor, 0, NULL, 0));
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &narrow));
    ck_assert_int_ne(oar_predictor_run(predictor), OAR_OK);

    assert_state(predictor, 0.625, 0.625, 1);
    ck_assert_double_eq(step(predictor, 2), 25.0 / 16);
    oar_predictor_destroy(predictor);
}

TEST(a_draw_follows_its_seed_and_starts_anew)
{
    oar_predictor *predictor = open_line(NULL);
    oar_progress progress;

    ASSERT_OK(oar_predictor_draw_variables(predictor, 7));
    const oar_tensor first = test_copy_tensor(variable(predictor, WEIGHTS));
    ck_assert(test_element(first, 0) != test_element(first, 1));
    ASSERT_OK(oar_predictor_draw_variables(predictor, 8));
    ck_assert(!test_same_bits(variable(predictor, WEIGHTS), first));

    step(predictor, 2);
    fill(predictor, BIAS, 3);
    ASSERT_OK(oar_predictor_freeze(predictor, index_of(predictor, BIAS), true));
    ASSERT_OK(oar_predictor_draw_variables(predictor, 7));
    ASSERT_OK(oar_predictor_progress(predictor, &progress));
    ck_assert(test_same_bits(variable(predictor, WEIGHTS), first));
    ck_assert_double_eq(test_element(variable(predictor, BIAS), 0), 3);
    ck_assert_double_eq(test_element(variable(predictor, RATE), 0), 0.0625);
    ck_assert(progress.seed == 7 && progress.steps == 0);
    oar_predictor_destroy(predictor);
}

TEST(a_clone_starts_with_a_copy_and_then_goes_its_own_way)
{
    oar_predictor *source = open_line(NULL), *clone;

    step(source, 2);
    ASSERT_OK(oar_predictor_freeze(source, index_of(source, WEIGHTS), true));
    ASSERT_OK(oar_predictor_clone(source, &clone));
    ASSERT_OK(oar_predictor_freeze(source, index_of(source, WEIGHTS), false));
    step(source, 2);
    assert_state(clone, 0.625, 0.625, 1);
    step(clone, 2);
    assert_state(source, 0.78125, 0.78125, 2);
    oar_predictor_destroy(source);
    assert_state(clone, 0.78125, 0.625, 2);
    oar_predictor_destroy(clone);
}

#define RACING_STEPS 2000

/* With x and y at 0, a step changes nothing but its count. So the weights are set to that
 * count first, and a clone finds them at its count or one above. */
static void *count_in_weights(void *predictor)
{
    const size_t index = index_of(predictor, WEIGHTS);
    float weights[13];
    const oar_tensor tensor = {OAR_FLOAT32, {2, {13, 1}}, weights};
    bool is_fine = true;

    for (int count = 1; count <= RACING_STEPS; count++) {
        for (size_t i = 0; i < 13; i++)
            weights[i] = (float)count;
        is_fine &= oar_predictor_set_variable(predictor, index, &tensor) == OAR_OK &&
                   oar_predictor_run(predictor) == OAR_OK;
    }
    ck_assert(is_fine);
    return NULL;
}

TEST(a_clone_is_whole_while_its_source_trains)
{
    const oar_tensor inputs[] = {test_filled_tensor(TEST_SHAPE(1, 13), 0),
                                 test_filled_tensor(TEST_SHAPE(1, 1), 0)};
    oar_predictor *source = open_line(NULL), *clone;
    oar_progress progress = {0};

    test_run(source, inputs, 2);
    ASSERT_OK(oar_predictor_set_progress(source, progress));

    const pthread_t trainer = test_start_thread(count_in_weights, source);
    while (progress.steps < RACING_STEPS) {
        ASSERT_OK(oar_predictor_clone(source, &clone));
        ASSERT_OK(oar_predictor_progress(clone, &progress));

        const oar_tensor weights = variable(clone, WEIGHTS);
        const double lead = test_element(weights, 0) - (double)progress.steps;
        ck_assert(lead == 0 || lead == 1);
        ck_assert_double_eq(test_element(weights, 12), test_element(weights, 0));
        oar_predictor_destroy(clone);
    }
    test_join_thread(trainer);
    oar_predictor_destroy(source);
}

TEST_ON_EVERY_PLACE(reusing_the_inputs_spares_the_variables, place)
{
    oar_model *model;
    ASSERT_OK(oar_model_open(TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel", NULL, &model));

    for (int turn = 0; turn < 2; turn++) {
        oar_predictor *predictor =
            test_predictor(model, TEST_OPTIONS(.places = place, .reuse = OAR_REUSE_ALL));
        fill(predictor, RATE, 0.0625);
        step(predictor, 2);
        step(predictor, 2);
        assert_state(predictor, 0.78125, 0.78125, 2);
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
}

TEST(a_step_leaves_the_model_as_it_was)
{
    oar_model *model;
    ASSERT_OK(oar_model_open(TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel", NULL, &model));

    for (int turn = 0; turn < 2; turn++) {
        oar_predictor *predictor = test_predictor(model, NULL);
        ck_assert_double_eq(step(predictor, 2), 25);
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
}

/* ---- Saves ---- */

static const char *path_in(const char *folder, const char *name)
{
    return oar__arena_text(test_arena(), "%s/%s", folder, name);
}

static const char *new_folder(void)
{
    char *folder = oar__arena_text(test_arena(), TEST_BUILD_FOLDER "/tests/api/save-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder));
    return folder;
}

static void assert_saved(const char *folder, double value, uint64_t steps)
{
    oar_predictor *predictor = open_predictor(folder, "host");
    assert_state(predictor, value, value, steps);
    oar_predictor_destroy(predictor);
}

/* Fails if the folder holds anything else. */
static void remove_save(const char *folder)
{
    ck_assert_int_eq(unlink(path_in(folder, "model.pdmodel")), 0);
    ck_assert_int_eq(unlink(path_in(folder, "model.pdiparams")), 0);
    ck_assert_int_eq(rmdir(folder), 0);
}

/* The system ends a process at the moment that a file of it passes `bytes`. */
static void save_and_be_killed(const oar_predictor *predictor, const char *folder, rlim_t bytes)
{
    const pid_t child = fork();
    int status;

    if (child == 0) {
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
        _exit(oar_predictor_save(predictor, folder));
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ);
}

TEST(a_killed_save_leaves_the_earlier_one_whole)
{
    oar_predictor *predictor = open_line("host");
    const char *folder = new_folder();
    struct stat weights;

    step(predictor, 2);
    ASSERT_OK(oar_predictor_save(predictor, folder));
    ck_assert_int_eq(stat(path_in(folder, "model.pdiparams"), &weights), 0);
    step(predictor, 2);
    for (off_t bytes = 0; bytes < weights.st_size; bytes += 23) {
        save_and_be_killed(predictor, folder, bytes);
        assert_saved(folder, 0.625, 1);
    }
    ASSERT_OK(oar_predictor_save(predictor, folder));
    assert_saved(folder, 0.78125, 2);
    remove_save(folder);
    oar_predictor_destroy(predictor);
}

TEST(a_killed_first_save_leaves_no_model_and_blocks_no_later_save)
{
    oar_predictor *predictor = open_line("host");
    const char *folder = new_folder();
    oar_model *model;

    save_and_be_killed(predictor, folder, 1000); /* within the program */
    ASSERT_FAILS(oar_model_open(folder, NULL, &model), OAR_UNSUPPORTED, "holds no model");
    ASSERT_OK(oar_predictor_save(predictor, folder));
    assert_saved(folder, 0, 0);
    remove_save(folder);
    oar_predictor_destroy(predictor);
}

TEST(a_save_keeps_all_bits_of_the_progress)
{
    const oar_progress set = {UINT64_MAX - 1, UINT64_C(1) << 40};
    oar_predictor *predictor = open_line("host");
    const char *folder = new_folder();
    oar_progress found;

    ASSERT_OK(oar_predictor_set_progress(predictor, set));
    ASSERT_OK(oar_predictor_save(predictor, folder));
    oar_predictor_destroy(predictor);
    predictor = open_predictor(folder, "host");
    ASSERT_OK(oar_predictor_progress(predictor, &found));
    ck_assert(found.seed == set.seed && found.steps == set.steps);
    remove_save(folder);
    oar_predictor_destroy(predictor);
}

TEST(a_model_for_inference_is_not_saved)
{
    oar_predictor *predictor = open_predictor(TEST_SOURCE_FOLDER "/examples/shapes", "host");

    ASSERT_FAILS(oar_predictor_save(predictor, TEST_BUILD_FOLDER "/tests/api/never"),
                 OAR_BAD_ARGUMENT, "does not train");
    oar_predictor_destroy(predictor);
}

/* From ones the error is 1, so the step is 2^-15: far below what float16 can add to 1. */
TEST_ON_EVERY_PLACE(no_precision_loses_a_small_update, place)
{
    oar_predictor *predictor = open_line(place);

    fill(predictor, WEIGHTS, 1);
    fill(predictor, BIAS, 1);
    fill(predictor, RATE, 0x1p-16);
    step(predictor, 1);
    ck_assert_double_eq(test_element(variable(predictor, BIAS), 0), 1 + 0x1p-15);
    ck_assert_double_eq(test_element(variable(predictor, WEIGHTS), 1), 1 + 0x1p-14);
    test_assert_ran_on(predictor, "matmul", place);
    oar_predictor_destroy(predictor);
}

/* What holds for all objects: lifetimes, options and errors. And opening models. */
#include "base/file.h"
#include "runtime/model.h"
#include "support/running.h"
#include "support/sample.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TEST_ON_EVERY_PLACE(objects_can_be_destroyed_in_any_order, place)
{
    static const char *const orders[] = {"rmp", "rpm", "mrp", "mpr", "prm", "pmr"};
    const char *const fetch = "joined";

    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        oar_model *model = test_sample_model();
        oar_runtime *runtime;
        oar_predictor *predictor;

        ASSERT_OK(oar_runtime_create(NULL, &runtime));
        ASSERT_OK(oar_predictor_create(
            runtime, model, TEST_OPTIONS(.places = place, .fetches = &fetch, .fetch_count = 1),
            &predictor));

        for (int step = 0; step < 3; step++) {
            /* A new shape each time, which needs the model and the device. */
            const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 4, 4 + 2 * step));
            if (predictor) {
                test_run(predictor, &input, 1);
                test_assert_ran_on(predictor, "conv", place);
            }

            if (orders[i][step] == 'r') {
                oar_runtime_destroy(runtime);
            } else if (orders[i][step] == 'm') {
                oar_model_destroy(model);
            } else {
                oar_predictor_destroy(predictor);
                predictor = NULL;
            }
        }
    }
}

TEST(destroying_null_does_nothing)
{
    oar_runtime_destroy(NULL);
    oar_model_destroy(NULL);
    oar_predictor_destroy(NULL);
    ck_assert_str_eq(oar_last_error(), "");
}

TEST(the_version_and_the_statuses_have_names)
{
    ck_assert_str_eq(oar_version(), PACKAGE_VERSION);
    ck_assert_str_eq(oar_status_name(OAR_OK), "ok");
    ck_assert_str_eq(oar_status_name(OAR_BAD_SHAPE), "bad shape");
    ck_assert_ptr_nonnull(oar_status_name(-1));
    ck_assert_ptr_nonnull(oar_status_name(1000));
}

static void *fail_on_another_path(void *unused)
{
    oar_model *model;

    ASSERT_FAILS(oar_model_open("/no/second", NULL, &model), OAR_BAD_FILE, "/no/second");
    return unused;
}

TEST(each_thread_has_its_own_last_error)
{
    oar_model *model = (oar_model *)test_arena();
    pthread_t thread;

    ASSERT_FAILS(oar_model_open("/no/first", NULL, &model), OAR_BAD_FILE, "/no/first");
    ck_assert_ptr_null(model);
    ck_assert_int_eq(pthread_create(&thread, NULL, fail_on_another_path, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_ptr_nonnull(strstr(oar_last_error(), "/no/first"));
}

TEST_ON_EVERY_PLACE(the_library_prints_nothing, place)
{
    const oar_tensor good = test_random_tensor(1, TEST_SHAPE(1, 3, 4, 4));
    const oar_tensor bad = test_random_tensor(1, TEST_SHAPE(1, 3, 4, 4, 4));
    oar_model *model = test_sample_model();
    const int out = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO);
    FILE *capture = tmpfile();

    ck_assert(capture && out >= 0 && errors >= 0);
    fflush(NULL);
    dup2(fileno(capture), STDOUT_FILENO);
    dup2(fileno(capture), STDERR_FILENO);

    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place), &good);
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &bad));
    ck_assert_int_eq(oar_predictor_run(predictor), OAR_BAD_SHAPE);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);

    fflush(NULL);
    dup2(out, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    ck_assert_int_eq(lseek(fileno(capture), 0, SEEK_END), 0);
    fclose(capture);
}

/* ---- Options ---- */

TEST(options_are_copied_and_read_only_as_far_as_their_size)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 4, 4));
    char places[] = "host", name[] = "logits";
    const char *fetches[] = {name};
    oar_predictor_options *options =
        TEST_OPTIONS(.places = places, .fetches = fetches, .fetch_count = 1);
    oar_model *model = test_sample_model();
    oar_predictor *whole = test_predictor(model, options);

    options->size = offsetof(oar_predictor_options, fetches);
    oar_predictor *older = test_predictor(model, options);

    places[0] = name[0] = '?';
    fetches[0] = NULL;
    test_run(whole, &input, 1);
    test_run(older, &input, 1);
    test_assert_ran_on(whole, "conv", "host");
    ck_assert_str_eq(test_plan(whole)->outputs[2].name, "logits");
    ck_assert_uint_eq(test_plan(older)->output_count, 2);

    oar_predictor_destroy(older);
    oar_predictor_destroy(whole);
    oar_model_destroy(model);
}

TEST(options_out_of_range_are_refused)
{
    oar_model *model = test_sample_model();
    oar_runtime *runtime = test_runtime();
    oar_predictor *predictor;

    ASSERT_FAILS(oar_predictor_create(runtime, model, TEST_OPTIONS(.threads = -1), &predictor),
                 OAR_BAD_ARGUMENT, "thread");
    ASSERT_FAILS(oar_predictor_create(runtime, model, TEST_OPTIONS(.reuse = 3), &predictor),
                 OAR_BAD_ARGUMENT, "reuse");
    ASSERT_FAILS(oar_predictor_create(runtime, model, TEST_OPTIONS(.fetch_count = 1), &predictor),
                 OAR_BAD_ARGUMENT, "fetch");
    ASSERT_FAILS(oar_predictor_create(runtime, model, &(oar_predictor_options){.places = "host"},
                                      &predictor),
                 OAR_BAD_ARGUMENT, "size");
    ck_assert_int_eq(oar_predictor_create(runtime, NULL, NULL, &predictor), OAR_BAD_ARGUMENT);
    ck_assert_int_eq(oar_predictor_create(NULL, model, NULL, &predictor), OAR_BAD_ARGUMENT);
    oar_model_destroy(model);
}

TEST(the_default_thread_count_follows_the_affinity)
{
    oar_counters counters = {.size = sizeof counters};
    oar_model *model = test_sample_model();
    const int current = sched_getcpu();
    cpu_set_t one;

    ck_assert_int_ge(current, 0);
    CPU_ZERO(&one);
    CPU_SET(current, &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);

    oar_predictor *predictor = test_predictor(model, NULL);
    ASSERT_OK(oar_predictor_counters(predictor, &counters));
    ck_assert_int_eq(counters.threads, 1);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(loading_the_plugins_does_not_pin_the_caller)
{
    cpu_set_t before, after;

    setenv("OMP_PROC_BIND", "true", 1);
    ck_assert_int_eq(sched_getaffinity(0, sizeof before, &before), 0);
    test_runtime();
    ck_assert_int_eq(sched_getaffinity(0, sizeof after, &after), 0);
    ck_assert(CPU_EQUAL(&before, &after));
}

/* ---- Models ---- */

TEST(a_model_with_unsupported_ops_lists_them_and_makes_no_predictor)
{
    oar_model *model = test_sample_model();
    oar_program *program = &model->program;
    oar_predictor *predictor;

    ck_assert(OAR_APPEND(&program->arena, program->ops, (oar_source_op){.type = "whistle"}));
    ck_assert(OAR_APPEND(&program->arena, program->ops, (oar_source_op){.type = "hum"}));
    ASSERT_OK(oar__program_finish(program, "test"));

    const oar_model_info *info = oar_model_describe(model);
    ck_assert_uint_eq(info->op_count, 3);
    ck_assert_str_eq(info->ops[0].type, "hum");
    ck_assert(!info->ops[0].is_supported && info->ops[1].is_supported);
    ASSERT_FAILS(oar_predictor_create(test_runtime(), model, NULL, &predictor), OAR_UNSUPPORTED,
                 "hum, whistle");
    oar_model_destroy(model);
}

static oar_bytes read_model_file(const char *path)
{
    uint8_t *data;
    size_t size;

    ASSERT_OK(oar__read_file(test_arena(), path, &data, &size));
    return (oar_bytes){data, size};
}

TEST(a_model_from_memory_needs_its_bytes_no_longer)
{
    const char *path = test_model_path("mtcnn/PNet.pdmodel");
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 20, 24));
    oar_model *from_file, *from_memory;

    if (!path)
        return;
    const oar_bytes program = read_model_file(path);
    const oar_bytes weights = read_model_file(test_model_path("mtcnn/PNet.pdiparams"));
    ASSERT_OK(oar_model_open(path, NULL, &from_file));
    ASSERT_OK(oar_model_open_memory(program.data, program.size, weights.data, weights.size, NULL,
                                    &from_memory));
    memset((void *)program.data, 0xff, program.size);
    memset((void *)weights.data, 0xff, weights.size);

    oar_predictor *predictor = test_reference(from_memory, NULL, &input);
    ck_assert_double_eq(test_error_from_host(predictor, from_file, &input), 0);
    ck_assert_str_eq(oar_model_describe(from_memory)->inputs[0].name,
                     oar_model_describe(from_file)->inputs[0].name);
    oar_predictor_destroy(predictor);
    oar_model_destroy(from_memory);
    oar_model_destroy(from_file);
}

TEST(a_model_without_weights_opens_only_if_asked_and_only_for_inspection)
{
    const char *path = test_model_path("mtcnn/PNet.pdmodel");
    const oar_model_options optional = {.size = sizeof optional, .weights_optional = 1};
    oar_predictor *predictor;
    oar_model *model;

    if (!path)
        return;
    const oar_bytes program = read_model_file(path);
    ck_assert_int_ne(oar_model_open_memory(program.data, program.size, NULL, 0, NULL, &model),
                     OAR_OK);
    ck_assert_ptr_null(model);

    ASSERT_OK(oar_model_open_memory(program.data, program.size, NULL, 0, &optional, &model));
    ck_assert(!oar_model_describe(model)->has_weights);
    ck_assert_uint_gt(oar_model_describe(model)->weight_bytes, 0);
    ASSERT_FAILS(oar_predictor_create(test_runtime(), model, NULL, &predictor), OAR_BAD_MODEL,
                 "weights");
    oar_model_destroy(model);
}

/* Steps, clones and saves, on the line of examples/housing. */
#include "base/arena.h"
#include "famine/story.h"

#include <unistd.h>

typedef struct lesson {
    oar_model *model;
    oar_tensor inputs[2];
    const char *folder, *program, *weights;
    oar_predictor *trained;
} lesson;

static lesson prepare_lesson(void)
{
    lesson made = {.inputs = {test_random_tensor(1, TEST_SHAPE(2, 13)),
                              test_random_tensor(2, TEST_SHAPE(2, 1))},
                   .folder = test_new_folder()};

    made.program = oar__arena_text(test_arena(), "%s/model.pdmodel", made.folder);
    made.weights = oar__arena_text(test_arena(), "%s/model.pdiparams", made.folder);
    ASSERT_OK(
        oar_model_open(TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel", NULL, &made.model));
    return made;
}

static void note_state(const oar_predictor *predictor)
{
    oar_progress progress;
    oar_tensor value;

    for (size_t i = 0; oar_predictor_variable(predictor, i, &value) == OAR_OK; i++)
        note_tensor(value);
    ASSERT_OK(oar_predictor_progress(predictor, &progress));
    note(&progress, sizeof progress);
}

/* A failed step that changed anything would be taken twice, and show in the notes. */
static void train(const void *context)
{
    const lesson *given = context;
    oar_predictor *source = make_predictor(given->model, (oar_predictor_options){0}), *clone;

    INSIST(oar_predictor_draw_variables(source, 1));
    run_and_note(source, given->inputs, 2);
    INSIST(oar_predictor_clone(source, &clone));
    INSIST(oar_predictor_freeze(clone, 0, true));
    run_and_note(clone, given->inputs, 2);
    note_state(source);
    note_state(clone);
    oar_predictor_destroy(source);
    oar_predictor_destroy(clone);
}

TEST(a_step_is_taken_whole_or_not_at_all)
{
    const lesson given = prepare_lesson();

    play_starving(train, &given);
    oar_model_destroy(given.model);
}

/* Thousands of saves need not wait for the disk. */
int pretend_to_sync(int descriptor) __asm__("__wrap_fsync");
int pretend_to_sync(int descriptor)
{
    return descriptor < 0 ? -1 : 0;
}

static void save_twice(const void *context)
{
    const lesson *given = context;

    INSIST(oar_predictor_set_progress(given->trained, (oar_progress){.steps = 1}));
    while (STARVES(oar_predictor_save(given->trained, given->folder)))
        ck_assert(access(given->program, F_OK) != 0);

    const oar_key first = hash_file(given->weights);
    note(&first, sizeof first);

    INSIST(oar_predictor_set_progress(given->trained, (oar_progress){.steps = 2}));
    while (STARVES(oar_predictor_save(given->trained, given->folder)))
        ck_assert(oar__same_key(hash_file(given->weights), first));
    note_file(given->program);
    note_file(given->weights);
    ck_assert(unlink(given->program) == 0 && unlink(given->weights) == 0);
    ck_assert(rmdir(given->folder) == 0);
}

TEST(a_failed_save_leaves_the_earlier_one)
{
    lesson given = prepare_lesson();

    given.trained =
        test_predict(given.model, TEST_OPTIONS(.places = "host", .threads = 1), given.inputs);
    play_starving(save_twice, &given);
    oar_predictor_destroy(given.trained);
    oar_model_destroy(given.model);
}

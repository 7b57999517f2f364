/* What the frames share. A frame is named for its page, whose fragment replaces @EXAMPLE@. */
#undef NDEBUG
#include <assert.h>
#include <oarlock/oarlock.h>

enum { SQUARE = 1 }; /* among the labels of examples/shapes */

static inline oar_predictor *open_predictor(const char *path, oar_predictor_options options)
{
    oar_runtime *runtime;
    oar_model *model;
    oar_predictor *predictor;

    options.size = sizeof options;
    assert(oar_runtime_create(NULL, &runtime) == OAR_OK);
    assert(oar_model_open(path, NULL, &model) == OAR_OK);
    assert(oar_predictor_create(runtime, model, &options, &predictor) == OAR_OK);
    oar_model_destroy(model);
    oar_runtime_destroy(runtime);
    return predictor;
}

static inline oar_tensor draw_square(float picture[3][32][32])
{
    for (int i = 0; i < 3 * 16 * 16; i++)
        picture[i / 256][8 + i / 16 % 16][8 + i % 16] = 1;
    return (oar_tensor){OAR_FLOAT32, {4, {1, 3, 32, 32}}, picture};
}

static inline void check_that_it_sees_a_square(oar_predictor *predictor)
{
    static float picture[3][32][32];
    oar_tensor input = draw_square(picture), scores;

    assert(oar_predictor_set_input(predictor, 0, &input) == OAR_OK);
    assert(oar_predictor_run(predictor) == OAR_OK);
    assert(oar_predictor_output(predictor, 0, &scores) == OAR_OK);
    assert(((const float *)scores.data)[SQUARE] > 0.9);
}

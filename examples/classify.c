/* Prints the scores that a model gives to a white square on black. Usage: classify MODEL */
#include <oarlock/oarlock.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static float picture[3][32][32];
    for (int i = 0; i < 3 * 16 * 16; i++)
        picture[i / 256][8 + i / 16 % 16][8 + i % 16] = 1;

    oar_tensor input = {OAR_FLOAT32, {4, {1, 3, 32, 32}}, picture}, scores;
    oar_runtime *runtime = NULL;
    oar_model *model = NULL;
    oar_predictor *predictor = NULL;
    const int failed = oar_runtime_create(NULL, &runtime) ||
                       oar_model_open(argc > 1 ? argv[1] : "examples/shapes", NULL, &model) ||
                       oar_predictor_create(runtime, model, NULL, &predictor) ||
                       oar_predictor_set_input(predictor, 0, &input) ||
                       oar_predictor_run(predictor) || oar_predictor_output(predictor, 0, &scores);

    if (failed)
        fprintf(stderr, "%s\n", oar_last_error());
    for (int64_t i = 0; !failed && i < oar_shape_count(&scores.shape); i++)
        printf("%f\n", ((const float *)scores.data)[i]);

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    oar_runtime_destroy(runtime);
    return failed;
}

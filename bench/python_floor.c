/* What bench/python_call.py compares with: the microseconds of one call from C.
 *
 *     python_floor MODEL CALLS
 *
 * MODEL has one float32 input, whose open dimensions become 1. */
#include "measuring.h"

#include <stdio.h>
#include <stdlib.h>

static void call(oar_predictor *predictor, const oar_tensor *input)
{
    oar_tensor output;

    require(oar_predictor_borrow_input(predictor, 0, input));
    require(oar_predictor_run(predictor));
    require(oar_predictor_output(predictor, 0, &output));
}

int main(int count, char **words)
{
    const oar_predictor_options options = {.size = sizeof options, .threads = 1};
    oar_runtime *runtime;
    oar_model *model;
    oar_predictor *predictor;

    if (count != 3) {
        fputs("usage: python_floor MODEL CALLS\n", stderr);
        return EXIT_FAILURE;
    }
    require(oar_runtime_create(NULL, &runtime));
    require(oar_model_open(words[1], NULL, &model));
    require(oar_predictor_create(runtime, model, &options, &predictor));

    oar_tensor input = {OAR_FLOAT32, oar_model_describe(model)->inputs[0].shape, NULL};
    for (int32_t axis = 0; axis < input.shape.rank; axis++)
        input.shape.dims[axis] = llabs(input.shape.dims[axis]);

    float *zeros = allocate((size_t)oar_shape_count(&input.shape), sizeof *zeros);
    input.data = zeros;

    const long calls = parse_number(words[2], 1, 100000000);
    for (long i = 0; i < calls; i++) /* a new process is slower than Python's warm one */
        call(predictor, &input);

    const double start_ms = now_ms();
    for (long i = 0; i < calls; i++)
        call(predictor, &input);
    printf("%.4f\n", 1e3 * (now_ms() - start_ms) / (double)calls);

    free(zeros);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    oar_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}

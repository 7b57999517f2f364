/* Scores a white square on black, from one OpenCL buffer into another, and prints the scores.
 * Usage: device_memory MODEL */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <oarlock/oarlock.h>
#include <stdio.h>

static float picture[3][32][32], scores[4];

/* Returns why it failed, or NULL. */
static const char *score(oar_predictor *predictor, cl_command_queue queue, cl_mem in, cl_mem out)
{
    const oar_tensor input = {OAR_FLOAT32, {4, {1, 3, 32, 32}}, in};

    /* An application's own kernels would go here. The run comes after them, with no wait. */
    if (clEnqueueWriteBuffer(queue, in, CL_FALSE, 0, sizeof picture, picture, 0, NULL, NULL))
        return "the picture could not be written";
    if (oar_predictor_borrow_device_input(predictor, 0, &input) ||
        oar_predictor_borrow_device_output(predictor, 0, out, sizeof scores) ||
        oar_predictor_run(predictor))
        return oar_last_error();
    if (clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof scores, scores, 0, NULL, NULL))
        return "the scores could not be read";
    return NULL;
}

static const char *score_in_new_buffers(oar_predictor *predictor)
{
    void *context, *queue;

    if (oar_predictor_device_handle(predictor, "cl_context", &context) ||
        oar_predictor_device_handle(predictor, "cl_command_queue", &queue))
        return oar_last_error();

    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof picture, NULL, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof scores, NULL, NULL);
    const char *failure = in && out ? score(predictor, queue, in, out) : "no device memory is left";

    if (in)
        clReleaseMemObject(in);
    if (out)
        clReleaseMemObject(out);
    return failure;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 3 * 16 * 16; i++)
        picture[i / 256][8 + i / 16 % 16][8 + i % 16] = 1;

    const oar_predictor_options options = {.size = sizeof options, .places = "opencl"};
    oar_runtime *runtime = NULL;
    oar_model *model = NULL;
    oar_predictor *predictor = NULL;
    const int failed = oar_runtime_create(NULL, &runtime) ||
                       oar_model_open(argc > 1 ? argv[1] : "examples/shapes", NULL, &model) ||
                       oar_predictor_create(runtime, model, &options, &predictor);
    const char *failure = failed ? oar_last_error() : score_in_new_buffers(predictor);

    if (failure)
        fprintf(stderr, "%s\n", failure);
    for (size_t i = 0; !failure && i < sizeof scores / sizeof *scores; i++)
        printf("%f\n", scores[i]);

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    oar_runtime_destroy(runtime);
    return failure != NULL;
}

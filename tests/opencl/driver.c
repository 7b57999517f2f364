#include "opencl/driver.h"

#define MAX_PLATFORMS 16

const char *opencl_place(int index)
{
    return index < 2 ? EITHER_BUFFERS(index) : EITHER_PLACE(index - 2);
}

static cl_device_id first_device(cl_device_type type)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device;

    clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
            return device;
    return NULL;
}

void ask_driver(cl_device_info name, void *value, size_t size)
{
    cl_device_id gpu = first_device(CL_DEVICE_TYPE_GPU);
    cl_device_id device = gpu ? gpu : first_device(CL_DEVICE_TYPE_ALL);
    ck_assert_int_eq(clGetDeviceInfo(device, name, size, value, NULL), CL_SUCCESS);
}

oar_predictor *run_like_host(const test_recipe *recipe, const char *place, oar_tensor x)
{
    oar_model *model = test_model(recipe);
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place, .strict = 1), &x);

    ck_assert_double_le(test_error_from_host(predictor, model, &x), test_tolerance(place));
    oar_model_destroy(model);
    return predictor;
}

void build_relu(test_network *net)
{
    test_output(net, oar__unary(net->graph, OAR_UNARY_RELU, net->inputs[0]));
}

/* What the plugin reports, with a driver and without. */
#include "opencl/driver.h"

#include <stdlib.h>

static const oar_plugin_report *opencl_report(void)
{
    for (size_t i = 0; i < oar_runtime_plugin_count(test_runtime()); i++) {
        const oar_plugin_report *report;
        ASSERT_OK(oar_runtime_plugin(test_runtime(), i, &report));
        if (strcmp(report->name, "opencl") == 0)
            return report;
    }
    return NULL;
}

TEST(the_first_device_is_a_gpu_if_there_is_one)
{
    char name[256];
    cl_device_type type;
    ask_driver(CL_DEVICE_NAME, name, sizeof name);
    ask_driver(CL_DEVICE_TYPE, &type, sizeof type);

    const oar_device_report *device = opencl_report()->devices[0];
    ck_assert_str_eq(device->name, name);
    ck_assert_int_eq(device->is_cpu, (type & CL_DEVICE_TYPE_CPU) != 0);
    ck_assert_uint_eq(device->place_count, OPENCL_PLACES);
    for (int i = 0; i < OPENCL_PLACES; i++)
        ck_assert_str_eq(device->places[i], opencl_place(i));
}

TEST(without_a_driver_the_report_says_so_and_the_next_place_runs)
{
    setenv("OCL_ICD_VENDORS", TEST_SOURCE_FOLDER "/tests/opencl", 1); /* holds no .icd file */
    unsetenv("OCL_ICD_FILENAMES");
    ck_assert_ptr_nonnull(strstr(opencl_report()->problem, "no OpenCL driver"));

    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(2, 3));
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = "opencl,host"), &x);
    test_assert_ran_on(predictor, "unary", "host");
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

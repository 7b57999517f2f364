/* What the tests of the OpenCL plugin have in common. */
#ifndef TESTS_OPENCL_DRIVER_H
#define TESTS_OPENCL_DRIVER_H

#include "support/network.h"
#include "support/running.h"
#include "support/test.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define NVIDIA 0x10de

#define FP32_BUFFERS "opencl:fp32:nhwc"
#define FP16_BUFFERS "opencl:fp16:nhwc"
#define FP32_IMAGES "opencl:fp32:image"
#define FP16_IMAGES "opencl:fp16:image"

/* For TEST_EACH(name, index, 2). */
#define EITHER_PLACE(index) ((index) ? FP16_IMAGES : FP32_IMAGES)
#define EITHER_BUFFERS(index) ((index) ? FP16_BUFFERS : FP32_BUFFERS)

/* For TEST_EACH(name, index, OPENCL_PLACES), in the device's order. */
#define OPENCL_PLACES 4
const char *opencl_place(int index);

/* A property of the device that the plugin should list first, straight from the driver. */
void ask_driver(cl_device_info name, void *value, size_t size);

/* Runs a model of one input on `place` alone, and checks the outputs against `host`. */
oar_predictor *run_like_host(const test_recipe *recipe, const char *place, oar_tensor x);

/* y = relu(x) */
void build_relu(test_network *net);

#endif

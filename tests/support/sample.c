#include "support/sample.h"

#include "support/network.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHANNELS 10

const char *const test_sample_names[] = {"product", "scaled", "shifted", "summed",
                                         "joined",  "logits", NULL};

/* conv, batch norm and relu. */
static const oar_value *add_stem(test_network *net, const oar_value *x)
{
    const oar_shape per_channel = TEST_SHAPE(CHANNELS, 1, 1);
    const oar_value *scale = test_weight(net, per_channel, 0.5, 1.5);
    const oar_value *shift = test_weight(net, per_channel, -0.5, 0.5);

    x = test_name(net, "product", test_conv(net, x, CHANNELS, 3));
    x = test_name(net, "scaled", oar__binary(net->graph, OAR_BINARY_MUL, x, scale));
    x = test_name(net, "shifted", oar__binary(net->graph, OAR_BINARY_ADD, x, shift));
    return oar__unary(net->graph, OAR_UNARY_RELU, x);
}

static const oar_value *add_residual_block(test_network *net, const oar_value *x)
{
    const oar_window window = test_window(2, 3, 1);
    const oar_value *filter = test_weight(net, TEST_SHAPE(CHANNELS, 1, 3, 3), -0.5, 0.5);
    const oar_value *y = oar__conv(net->graph, x, filter, NULL, &window, CHANNELS);

    y = oar__binary(net->graph, OAR_BINARY_ADD, test_conv(net, y, CHANNELS, 1), x);
    return oar__unary(net->graph, OAR_UNARY_RELU, test_name(net, "summed", y));
}

static const oar_value *pool(test_network *net, const oar_value *x, int32_t kind, int64_t height,
                             int64_t width)
{
    const oar_pool_attrs attrs = {.kind = kind, .adaptive = 1};
    return oar__pool(net->graph, x, &attrs, (int64_t[]){height, width});
}

static void build_sample(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_resize_attrs doubling = {.kind = OAR_RESIZE_NEAREST, .steps = {0.5f, 0.5f}};
    const oar_value *fine = add_stem(net, net->inputs[0]);
    const int64_t *dims = fine->shape.dims;

    const oar_value *coarse =
        add_residual_block(net, pool(net, fine, OAR_POOL_MAX, dims[2] / 2, dims[3] / 2));
    const oar_value *both[] = {fine, oar__resize(graph, coarse, &doubling, &dims[2])};
    const oar_value *joined = test_name(net, "joined", oar__concat(graph, both, 2, 1));
    test_output(net, oar__unary(graph, OAR_UNARY_SIGMOID, test_conv(net, joined, 1, 3)));

    const oar_value *features = oar__reshape(graph, pool(net, coarse, OAR_POOL_AVERAGE, 1, 1),
                                             &TEST_SHAPE(dims[0], CHANNELS));
    const oar_value *classes = test_weight(net, TEST_SHAPE(CHANNELS, 10), -1, 1);
    const oar_value *logits = oar__matmul(graph, features, classes, false, false);
    test_output(net, oar__softmax(graph, test_name(net, "logits", logits), 1));
}

oar_model *test_sample_model(void)
{
    return test_model(
        &(test_recipe){.build = build_sample, .output_count = 2, .names = test_sample_names});
}

const char *test_model_path(const char *name)
{
    const char *folder = getenv("OARLOCK_TEST_MODELS"), *ci = getenv("CI");
    const char *path = oar__arena_text(
        test_arena(), "%s/%s", folder ? folder : TEST_SOURCE_FOLDER "/../shared/models", name);

    if (access(path, R_OK) == 0)
        return path;
    ck_assert_msg(!ci || strcmp(ci, "true") != 0, "%s is missing; set OARLOCK_TEST_MODELS", path);
    fprintf(stderr, "skipped: %s is missing; set OARLOCK_TEST_MODELS\n", path);
    return NULL;
}

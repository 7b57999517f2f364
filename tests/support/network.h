/* Models that are written in C, with the functions of graph/build.h:
 *
 *     static void build_layer(test_network *net)
 *     {
 *         const oar_value *product = test_conv(net, net->inputs[0], 8, 3);
 *         test_output(net, oar__unary(net->graph, OAR_UNARY_RELU, product));
 *     }
 *
 *     oar_model *model = test_model(&(test_recipe){.build = build_layer});
 *
 * The function is called for each set of input shapes. Inputs are named "x0", "x1", ... and take
 * any shape; outputs are named "y0", "y1", ... */
#ifndef TESTS_SUPPORT_NETWORK_H
#define TESTS_SUPPORT_NETWORK_H

#include "graph/build.h"
#include "graph/constants.h"
#include "support/tensors.h"

#define TEST_MAX_INPUTS 8

typedef struct test_network {
    oar_graph *graph;
    const oar_value *const *inputs;
    const void *context; /* the recipe's */

    struct oar_lowering *op;
    size_t weight_count, output_count;
} test_network;

typedef struct test_recipe {
    void (*build)(test_network *net);
    const void *context;               /* must last as long as the model is used */
    size_t input_count, output_count;  /* default: 1 */
    oar_dtype dtypes[TEST_MAX_INPUTS]; /* of the inputs; default: float32 */
    const char *const *names;          /* for test_name; ends with NULL */
} test_recipe;

oar_model *test_model(const test_recipe *recipe);

/* Makes `value` the next output. */
void test_output(test_network *net, const oar_value *value);

/* Gives `value` one of the recipe's names, by which it can be fetched. Returns `value`. */
const oar_value *test_name(test_network *net, const char *name, const oar_value *value);

/* A float32 weight with numbers from `low` to `high`. The nth weight of a model is the same one for
 * all input shapes, as long as its own shape is. */
const oar_value *test_weight(test_network *net, oar_shape shape, double low, double high);

/* Strides and dilations of 1 along `axes` axes, and `pad` on both sides. */
oar_window test_window(int32_t axes, int32_t size, int32_t pad);

/* A convolution of an odd `size` with no bias, which keeps x's size and roughly its magnitude. */
const oar_value *test_conv(test_network *net, const oar_value *x, int64_t channels, int32_t size);

#endif

/* Depthwise convolution and the ops that are no products, on each instruction set. */
#include "base/memory.h"
#include "simd/rig.h"
#include "support/network.h"
#include "support/test.h"

/* Two of the widest vectors, and one float more. */
#define MOST_TAIL 33

/* With no `filters`, it is depthwise. */
static rig_case conv_case(uint64_t seed, oar_shape x, oar_window window, int64_t filters)
{
    test_random random = {seed};
    rig_case tried = rig_draw_epilogue(&random, OAR_OP_CONV);
    const int64_t channels = x.dims[1];

    tried.weight_varies = false;
    tried.attrs.conv.window = window;
    tried.attrs.conv.groups = filters ? 1 : (int32_t)channels;
    rig_shape_conv(&tried, x, filters ? filters : channels);
    return tried;
}

/* Each width of tile, alone and overlapping, meets each tail of channels and each padding. */
ON_EACH_SET(every_depthwise_micro_kernel_is_right_at_every_tail)
{
    for (int kind = 0; kind < 4; kind++)
        for (int width = 1; width <= 17; width++)
            for (int channels = 1 + width % 4; channels <= MOST_TAIL;
                 channels += test_is_full() ? 1 : 4) {
                const int32_t size = kind / 2 ? 5 : 3, stride = 1 + kind % 2;
                const uint64_t seed = (kind * 20U + width) * 40U + channels;
                oar_window window = test_window(2, size, size / 2);
                test_random random = {seed};

                window.strides[0] = window.strides[1] = stride;
                window.pads_begin[1] = (int32_t)test_between(&random, 0, size / 2);
                window.pads_end[1] = (int32_t)test_between(&random, 0, size / 2);

                const int64_t across =
                    (width - 1) * stride + size - window.pads_begin[1] - window.pads_end[1];
                const rig_case tried =
                    conv_case(seed, TEST_SHAPE(1, channels, 3, across), window, 0);
                rig_expect(&tried, seed, "conv_depthwise");
            }
}

static oar_window draw_any_window(test_random *random)
{
    oar_window window = test_window(2, 1, 0);

    for (int i = 0; i < 2; i++) {
        window.sizes[i] = (int32_t)test_between(random, 1, 4);
        window.strides[i] = (int32_t)test_between(random, 1, 3);
        window.dilations[i] = (int32_t)test_between(random, 1, 2);
        window.pads_begin[i] = (int32_t)test_between(random, 0, 3);
        window.pads_end[i] = (int32_t)test_between(random, 0, 3);
    }
    return window;
}

ON_EACH_SET(any_window_is_right_at_every_tail)
{
    for (int channels = 1; channels <= MOST_TAIL; channels++) {
        test_random random = {(uint64_t)channels};
        const oar_window window = draw_any_window(&random);
        const oar_shape x = TEST_SHAPE(2, channels, 7, 9);
        const rig_case conv = conv_case((uint64_t)channels, x, window, 0);

        rig_expect(&conv, 1, "conv_depthwise");
        for (int kind = 0; kind < 3; kind++)
            rig_expect(&(rig_case){.op = OAR_OP_POOL,
                                   .attrs.pool = {kind > 0, window, .count_padding = kind == 2},
                                   .operand_count = 1,
                                   .x = x,
                                   .output = conv.output},
                       1, "pool");
    }
}

ON_EACH_SET(a_conv_to_few_channels_is_right_at_every_tail)
{
    for (int channels = 16; channels <= MOST_TAIL; channels++) {
        const int32_t size = channels % 2 ? 3 : 5;
        const rig_case tried =
            conv_case((uint64_t)channels, TEST_SHAPE(2, channels, 4, channels - 12),
                      test_window(2, size, size / 2), 1 + channels % 3);
        rig_expect(&tried, 1, "conv_narrow");
    }
}

/* One operand, and a result of its shape. */
static rig_case plain_case(oar_op op, oar_attrs attrs, oar_shape x)
{
    return (rig_case){.op = op, .attrs = attrs, .operand_count = 1, .x = x, .output = x};
}

ON_EACH_SET(rows_are_right_at_every_tail)
{
    for (int length = 1; length <= 2 * MOST_TAIL; length++) {
        const oar_shape x = TEST_SHAPE(1, 1 + length % 6, length);
        rig_case softmax = plain_case(OAR_OP_SOFTMAX, (oar_attrs){.softmax = {2}}, x);
        rig_case norm =
            plain_case(OAR_OP_NORMALIZE, (oar_attrs){.normalize = {0.01f, length % 3}}, x);
        const rig_case unary =
            plain_case(OAR_OP_UNARY, (oar_attrs){.unary = {OAR_UNARY_TANH, 0, 0}}, x);

        softmax.x_scale = length % 2 ? 1 : 200;
        norm.operand_count = 3;
        norm.weight = TEST_SHAPE(length);
        norm.weight_varies = true;
        norm.has_bias = length % 2;
        rig_expect(&softmax, 1, "softmax");
        rig_expect(&norm, 1, "normalize");
        rig_expect(&unary, 1, "unary");
    }
}

ON_EACH_SET(channels_are_right_at_every_tail)
{
    for (int channels = 1; channels <= MOST_TAIL; channels++) {
        const oar_shape x = TEST_SHAPE(2, channels, channels % 8 ? 3 : 200, 7);
        const oar_resize_attrs nearest = {OAR_RESIZE_NEAREST, {0.5f, 0.7f}, 0.5f, 0};
        rig_case mean = plain_case(OAR_OP_REDUCE, (oar_attrs){.reduce = {OAR_REDUCE_MEAN, 0xc}}, x);
        rig_case resize = plain_case(OAR_OP_RESIZE, (oar_attrs){.resize = nearest}, x);
        const rig_case softmax = plain_case(OAR_OP_SOFTMAX, (oar_attrs){.softmax = {1}}, x);

        mean.output = TEST_SHAPE(2, channels, 1, 1);
        resize.output = TEST_SHAPE(2, channels, 6, 10);
        rig_expect(&mean, 1, "global_average");
        rig_expect(&resize, 1, "resize_nearest");
        rig_expect(&softmax, 1, "softmax");
    }
}

/* Along each axis, either operand may repeat. */
ON_EACH_SET(every_broadcast_is_right_at_every_tail)
{
    static const int32_t kinds[] = {OAR_BINARY_ADD, OAR_BINARY_SUB, OAR_BINARY_MUL,  OAR_BINARY_DIV,
                                    OAR_BINARY_MAX, OAR_BINARY_MIN, OAR_BINARY_PRELU};

    for (int pattern = 0; pattern < 81; pattern++) {
        const oar_shape whole =
            TEST_SHAPE(2, 1 + pattern % MOST_TAIL, pattern % 5 ? 3 : 70, 1 + pattern / 4);
        rig_case tried =
            plain_case(OAR_OP_BINARY, (oar_attrs){.binary = {kinds[pattern % 7]}}, whole);

        tried.operand_count = 2;
        tried.weight = whole;
        tried.weight_varies = true;
        for (int axis = 0, digits = pattern; axis < 4; axis++, digits /= 3)
            if (digits % 3)
                (digits % 3 == 1 ? &tried.x : &tried.weight)->dims[axis] = 1;
        rig_expect(&tried, (uint64_t)pattern, "binary");
    }
}

/* The dense products on each instruction set. */
#include "base/memory.h"
#include "simd/rig.h"
#include "support/network.h"
#include "support/test.h"

#include <float.h>

static int case_count(int quick)
{
    return test_is_full() ? 20 * quick : quick;
}

/* ---- matmul ---- */

static void check_matmul(uint64_t seed, int64_t batch, int64_t rows, int64_t depth, int64_t columns)
{
    test_random random = {seed};
    rig_case tried = rig_draw_epilogue(&random, OAR_OP_MATMUL);
    oar_matmul_attrs *attrs = &tried.attrs.matmul;
    const int64_t lone = test_between(&random, 0, 2); /* the operand with one matrix, if any */
    const int64_t a = lone == 0 ? 1 : batch, b = lone == 1 ? 1 : batch;

    attrs->transpose_a = test_chance(&random, 30);
    attrs->transpose_b = test_chance(&random, 50);
    tried.x = attrs->transpose_a ? TEST_SHAPE(a, depth, rows) : TEST_SHAPE(a, rows, depth);
    tried.weight =
        attrs->transpose_b ? TEST_SHAPE(b, columns, depth) : TEST_SHAPE(b, depth, columns);
    tried.output = TEST_SHAPE(batch, rows, columns);
    ck_assert_str_eq(rig_check(&tried, seed), "matmul ");
}

/* Up to the highest tile and one row more, and up to the widest panel and one column more. */
ON_EACH_SET(every_micro_kernel_is_right_at_every_tail)
{
    for (int rows = 1; rows <= 9; rows++)
        for (int columns = 1; columns <= 65; columns++)
            check_matmul((uint64_t)rows * 100 + (uint64_t)columns, 1, rows,
                         1 + (rows + columns) % 18, columns);
}

ON_EACH_SET(a_product_may_have_many_blocks_and_slices_and_matrices)
{
    static const int64_t sizes[][4] = {{1, 401, 9, 21},   {1, 61, 1100, 7}, {1, 1, 600, 150},
                                       {1, 57, 530, 100}, {3, 30, 40, 90},  {33, 7, 30, 20},
                                       {1, 1, 30, 300},   {2, 1, 1100, 200}};

    for (int i = 0; i < case_count(2 * OAR_LENGTH(sizes)); i++) {
        const int64_t *size = sizes[i % OAR_LENGTH(sizes)];
        check_matmul((uint64_t)i, size[0], size[1], size[2], size[3]);
    }
}

/* ---- Convolutions ---- */

/* `x` has its first two axes. The others get room for a window, and up to `room` more. */
static oar_shape draw_window(test_random *random, oar_window *window, oar_shape x,
                             int32_t least_pad, int64_t room)
{
    const bool is_padded = test_chance(random, 70);

    x.rank = test_chance(random, 80) ? 4 : 3;
    for (int32_t axis = 0; axis < x.rank - 2; axis++) {
        window->sizes[axis] = (int32_t)test_between(random, 1, 4);
        window->strides[axis] = (int32_t)test_between(random, 1, 3);
        window->dilations[axis] = (int32_t)TEST_PICK(random, 1, 1, 2);
        window->pads_begin[axis] = is_padded * (int32_t)test_between(random, least_pad, 3);
        window->pads_end[axis] = is_padded * (int32_t)test_between(random, least_pad, 3);
        x.dims[2 + axis] = 7 + test_between(random, 0, room);
    }
    return x;
}

ON_EACH_SET(any_window_is_convolved_directly)
{
    for (int seed = 0; seed < case_count(40); seed++) {
        test_random random = {(uint64_t)seed};
        rig_case tried = rig_draw_epilogue(&random, OAR_OP_CONV);
        const int64_t groups = tried.attrs.conv.groups = (int32_t)TEST_PICK(&random, 1, 1, 2, 3);
        const int64_t channels = groups * TEST_PICK(&random, 1, 2, 3, 9);
        const oar_shape x = draw_window(&random, &tried.attrs.conv.window,
                                        TEST_SHAPE(1 + seed % 2, channels), 0, 8);

        rig_shape_conv(&tried, x, groups * test_between(&random, 2, 20));
        rig_expect(&tried, (uint64_t)seed, channels <= 4 ? "conv_stem" : "conv_");
    }
}

ON_EACH_SET(a_transposed_window_may_overlap_or_leave_gaps)
{
    for (int seed = 0; seed < case_count(30); seed++) {
        test_random random = {(uint64_t)seed};
        rig_case tried = rig_draw_epilogue(&random, OAR_OP_CONV_TRANSPOSE);
        const oar_shape x = draw_window(&random, &tried.attrs.conv.window,
                                        TEST_SHAPE(1 + seed % 2, 1 + seed % 11), -1, 3);

        tried.attrs.conv.groups = 1;
        rig_shape_conv(&tried, x, test_between(&random, 1, 20));
        rig_expect(&tried, (uint64_t)seed, "conv_");
    }
}

ON_EACH_SET(winograd_fits_any_size_and_padding)
{
    for (int seed = 0; seed < case_count(19); seed++) {
        test_random random = {(uint64_t)seed};
        rig_case tried = rig_draw_epilogue(&random, OAR_OP_CONV);
        oar_window *window = &tried.attrs.conv.window;

        *window = test_window(2, 3, 1);
        window->pads_begin[seed % 2] = (int32_t)test_between(&random, 0, 3);
        window->pads_end[seed / 2 % 2] = (int32_t)test_between(&random, 0, 3);
        tried.attrs.conv.groups = 1;
        tried.weight_varies = false;
        rig_shape_conv(&tried,
                       TEST_SHAPE(1 + seed % 2, 8 + seed * 3 % 32, 3 + seed % 6, 3 + seed % 7),
                       1 + seed * 5 % 48);
        rig_expect(&tried, (uint64_t)seed, "conv_winograd_2 conv_winograd_4 conv_winograd_6");
    }
}

ON_EACH_SET(large_layers_are_cut_into_pieces)
{
    static const struct {
        const char *kernel;
        int64_t channels, height, width, filters;
        int32_t size, stride, pad;
        oar_op op;
    } layers[] = {
        {"conv_pointwise", 20, 21, 27, 43, 1, 1, 0, OAR_OP_CONV},
        {"conv_direct", 128, 9, 8, 70, 3, 2, 1, OAR_OP_CONV},
        {"conv_direct", 128, 3, 300, 3, 3, 2, 1, OAR_OP_CONV},
        {"conv_direct", 5, 1, 4500, 3, 1, 2, 0, OAR_OP_CONV},
        {"conv_stem", 3, 101, 110, 8, 3, 2, 1, OAR_OP_CONV},
        {"conv_winograd_6", 8, 40, 50, 5, 3, 1, 1, OAR_OP_CONV},
        {"conv_winograd_6", 33, 7, 7, 81, 3, 1, 1, OAR_OP_CONV},
        {"conv_spread", 9, 3, 200, 1, 2, 2, 0, OAR_OP_CONV_TRANSPOSE},
        {"conv_spread", 5, 4, 9, 3, 3, 3, 0, OAR_OP_CONV_TRANSPOSE},
        {"conv_taps", 24, 9, 15, 21, 2, 2, 0, OAR_OP_CONV_TRANSPOSE},
    };

    for (int i = 0; i < case_count(OAR_LENGTH(layers)); i++) {
        const size_t at = i % OAR_LENGTH(layers);
        test_random random = {(uint64_t)i};
        rig_case tried = rig_draw_epilogue(&random, layers[at].op);
        oar_window *window = &tried.attrs.conv.window;

        *window = test_window(2, layers[at].size, layers[at].pad);
        window->strides[0] = window->strides[1] = layers[at].stride;
        tried.attrs.conv.groups = 1;
        tried.weight_varies &= !strstr(layers[at].kernel, "winograd");
        rig_shape_conv(&tried,
                       TEST_SHAPE(1, layers[at].channels, layers[at].height, layers[at].width),
                       layers[at].filters);
        rig_expect(&tried, (uint64_t)i, layers[at].kernel);
    }
}

/* ---- The floating-point mode ---- */

TEST_EACH(denormals_are_flushed_inside_a_run_and_only_there, set, SET_COUNT - 1)
{
    const rig_case tried = {OAR_OP_MATMUL,     {.epilogue = OAR_NO_EPILOGUE},
                            TEST_SHAPE(4, 9),  TEST_SHAPE(9, 20),
                            TEST_SHAPE(4, 20), .x_scale = FLT_MIN / 2};
    volatile float smallest = FLT_MIN;

    if (!rig_open(set))
        return;

    const oar_tensor result = rig_result(&tried, 1);
    ck_assert(smallest / 2 * 2 == FLT_MIN);
    for (int64_t i = 0; i < oar_shape_count(&result.shape); i++)
        ck_assert(test_element(result, i) == 0);
}

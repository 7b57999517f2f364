/* What the op table refuses, and in which words. */
#include "support/network.h"
#include "support/test.h"

#define INPUT(...) oar__add_input(graph, "x", OAR_FLOAT32, &TEST_SHAPE(__VA_ARGS__))

/* A test that building `call` is refused. */
#define REFUSAL(name, status, words, call)                                                         \
    static void name##_build(oar_graph *graph, void *context)                                      \
    {                                                                                              \
        (void)context;                                                                             \
        (void)(call);                                                                              \
    }                                                                                              \
    TEST(name)                                                                                     \
    {                                                                                              \
        oar_graph graph = {0};                                                                     \
        ASSERT_FAILS(oar__build(&graph, name##_build, NULL), status, words);                       \
        oar__graph_clear(&graph);                                                                  \
    }

static const oar_window plain = {.strides = {1, 1}, .dilations = {1, 1}};

REFUSAL(a_filter_for_other_channels, OAR_BAD_SHAPE, "has 4 channels, but the filter expects 3",
        oar__conv(graph, INPUT(1, 4, 8, 8), INPUT(2, 3, 3, 3), NULL, &plain, 1))
REFUSAL(a_filter_larger_than_the_input, OAR_BAD_SHAPE, "too small for the filter",
        oar__conv(graph, INPUT(1, 3, 2, 8), INPUT(2, 3, 3, 3), NULL, &plain, 1))
REFUSAL(no_groups, OAR_BAD_MODEL, "cannot make 0 groups",
        oar__conv_transpose(graph, INPUT(1, 3, 8, 8), INPUT(3, 3, 3, 3), NULL, &plain, 0))
REFUSAL(a_stride_of_zero, OAR_BAD_MODEL, "the stride is 0",
        oar__conv(graph, INPUT(1, 3, 8, 8), INPUT(2, 3, 3, 3), NULL, &(oar_window){0}, 1))
REFUSAL(a_bias_of_another_length, OAR_BAD_SHAPE, "there are 2 output channels",
        oar__conv(graph, INPUT(1, 3, 8, 8), INPUT(2, 3, 3, 3), INPUT(3), &plain, 1))
REFUSAL(matrices_that_do_not_meet, OAR_BAD_SHAPE, "12 numbers in a row, but the second expects 13",
        oar__matmul(graph, INPUT(1, 12), INPUT(13, 1), false, false))
REFUSAL(shapes_that_do_not_broadcast, OAR_BAD_SHAPE, "2x3 and 1x4 do not broadcast",
        oar__binary(graph, OAR_BINARY_ADD, INPUT(2, 3), INPUT(4)))
REFUSAL(operands_of_two_types, OAR_BAD_MODEL, "float32 and int64",
        oar__binary(graph, OAR_BINARY_ADD, INPUT(2), oar__scalar(graph, OAR_INT64, 1)))
REFUSAL(parts_that_do_not_join, OAR_BAD_SHAPE, "2x3 and 3x3 cannot be joined along axis 1",
        oar__concat(graph, (const oar_value *[]){INPUT(2, 3), INPUT(3, 3)}, 2, -1))
REFUSAL(a_reshape_to_another_count, OAR_BAD_SHAPE, "2x3 cannot be reshaped to 7",
        oar__reshape(graph, INPUT(2, 3), &TEST_SHAPE(7)))
REFUSAL(a_permutation_with_a_repeat, OAR_BAD_MODEL, "axis 1 twice",
        oar__transpose(graph, INPUT(2, 3), (const int64_t[]){1, -1}, 2))
REFUSAL(a_slice_past_the_end, OAR_BAD_SHAPE, "do not fit axis 1 of 2x3",
        oar__narrow(graph, INPUT(2, 3), 1, 2, 2))
REFUSAL(an_axis_out_of_range, OAR_BAD_SHAPE, "no axis 2", oar__softmax(graph, INPUT(2, 3), 2))
REFUSAL(a_result_past_the_limit, OAR_TOO_LARGE, "past the limit",
        oar__binary(graph, OAR_BINARY_MUL, INPUT(100000, 1), INPUT(100000)))
REFUSAL(a_resize_of_nothing, OAR_BAD_SHAPE, "cannot give an output of 1x1x4",
        oar__resize(graph, INPUT(1, 1, 0), &(oar_resize_attrs){0}, (const int64_t[]){4}))
REFUSAL(an_open_dimension_is_a_question_mark, OAR_BAD_SHAPE, "is 1x2x5, but must be ?x?x4",
        oar__suppress(graph, INPUT(1, 2, 5), INPUT(1, 1, 2), &(oar_suppress_attrs){0}, 1))
REFUSAL(a_sampling_ratio_past_the_limit, OAR_TOO_LARGE, "ratio 65 is past the limit of 64",
        oar__roi_align(graph, INPUT(1, 1, 4, 4), INPUT(1, 4),
                       oar__add_input(graph, "images", OAR_INT64, &TEST_SHAPE(1)),
                       &(oar_roi_align_attrs){.samples = 65}, 2, 2))
REFUSAL(a_negative_size_from_a_file, OAR_BAD_SHAPE, "negative dimension",
        oar__shape(graph, (const int64_t[]){2, INT64_MIN}, 2))

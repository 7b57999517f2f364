/* What the plugin offers, and its conversions, which no plan on `host` alone has. The test stands
 * in for the core. */
#include "host/cases.h"

#include <oarlock/plugin.h>

#include <dlfcn.h>
#include <math.h>

typedef struct proposal {
    oar_candidate candidate;
    oar_operand input, output;
} proposal;

static proposal proposals[4];
static size_t proposal_count;

static oar_status keep_proposal(const oar_request *request, const oar_candidate *candidate)
{
    ck_assert_uint_lt(proposal_count, OAR_LENGTH(proposals));
    proposal *kept = &proposals[proposal_count++];

    *kept = (proposal){.candidate = *candidate};
    if (candidate->inputs) {
        kept->input = candidate->inputs[0];
        kept->output = candidate->outputs[0];
    }
    kept->candidate.nodes = request->nodes;
    kept->candidate.inputs = &kept->input;
    kept->candidate.outputs = &kept->output;
    return OAR_OK;
}

static oar_status fail_silently(oar_status status, const char *format, ...)
{
    (void)format;
    return status;
}

static void run_inline(int32_t threads, int64_t count, oar_loop_fn *body, void *context)
{
    (void)threads;
    body(context, 0, count, 0);
}

static const oar_plugin *host(void)
{
    static const oar_core core = {.size = sizeof core,
                                  .fail = fail_silently,
                                  .parallel_for = run_inline,
                                  .propose = keep_proposal};
    void *library = dlopen(TEST_BUILD_FOLDER "/core/.libs/oarlock/host.so", RTLD_NOW);

    ck_assert_msg(library, "%s", dlerror());
    return ((const oar_plugin *(*)(const oar_core *))dlsym(library, "oar_plugin_entry"))(&core);
}

/* Asks about a node with one output, and one or two inputs. */
static oar_status ask(oar_op op, oar_attrs attrs, const oar_value *y, const oar_value *a,
                      const oar_value *b)
{
    static oar_node node;
    static const oar_node *const nodes[] = {&node};
    static const oar_value *values[3];

    memcpy(values, (const oar_value *[]){y, a, b}, sizeof values);
    node = (oar_node){sizeof node, op, "node", values + 1, values, b ? 2 : 1, 1, attrs};
    proposal_count = 0;
    return host()->offer(NULL, &(oar_request){.size = sizeof(oar_request),
                                              .nodes = nodes,
                                              .node_count = 1,
                                              .inputs = node.inputs,
                                              .outputs = node.outputs,
                                              .input_count = node.input_count,
                                              .output_count = 1});
}

/* The one candidate for such a node. */
static oar_candidate offer_for(oar_op op, const oar_value *y, const oar_value *a,
                               const oar_value *b)
{
    ck_assert_int_eq(ask(op, (oar_attrs){0}, y, a, b), OAR_OK);
    ck_assert_uint_eq(proposal_count, 1);
    return proposals[0].candidate;
}

TEST(only_an_input_of_the_output_s_size_is_overwritten)
{
    const oar_value matrix = {.dtype = OAR_FLOAT32, .shape = {2, {3, 4}}};
    const oar_value row = {.dtype = OAR_FLOAT32, .shape = {2, {1, 4}}};
    const oar_value int32s = {.dtype = OAR_INT32, .shape = matrix.shape};
    const oar_value int64s = {.dtype = OAR_INT64, .shape = matrix.shape};

    ck_assert_uint_eq(offer_for(OAR_OP_UNARY, &matrix, &matrix, NULL).in_place, 1);
    ck_assert_uint_eq(offer_for(OAR_OP_BINARY, &matrix, &matrix, &matrix).in_place, 3);
    ck_assert_uint_eq(offer_for(OAR_OP_BINARY, &matrix, &row, &matrix).in_place, 2);
    ck_assert_uint_eq(offer_for(OAR_OP_CAST, &int32s, &matrix, NULL).in_place, 1);
    ck_assert_uint_eq(offer_for(OAR_OP_CAST, &int64s, &matrix, NULL).in_place, 0);
    ck_assert_uint_eq(offer_for(OAR_OP_TRANSPOSE, &matrix, &matrix, NULL).in_place, 0);
}

TEST(reshape_is_a_view)
{
    const oar_value matrix = {.dtype = OAR_INT8, .shape = {2, {3, 4}}};
    const oar_value vector = {.dtype = OAR_INT8, .shape = {1, {12}}};

    ck_assert(offer_for(OAR_OP_RESHAPE, &vector, &matrix, NULL).is_view);
}

TEST(an_op_from_a_newer_core_is_declined)
{
    const oar_value scalar = {.dtype = OAR_FLOAT32};

    ck_assert_int_eq(ask(OAR_OP_COUNT, (oar_attrs){0}, &scalar, &scalar, NULL), OAR_UNSUPPORTED);
}

TEST(an_integer_product_takes_no_scale)
{
    const oar_value matrix = {.dtype = OAR_INT32, .shape = {2, {3, 3}}};
    oar_attrs attrs = {.epilogue.scale = 1};

    ck_assert_int_eq(ask(OAR_OP_MATMUL, attrs, &matrix, &matrix, &matrix), OAR_OK);
    attrs.epilogue.scale = 0.5f;
    ck_assert_int_eq(ask(OAR_OP_MATMUL, attrs, &matrix, &matrix, &matrix), OAR_UNSUPPORTED);
}

/* ---- Conversions ---- */

static oar_status ask_to_convert(const oar_value *value, oar_form from)
{
    return ask(OAR_OP_CONVERT, (oar_attrs){.convert = {from}}, value, value, NULL);
}

/* `x`, which holds `value` in the layout `from`, in another form. It must be offered as one step.
 */
static oar_tensor convert_value(oar_value value, oar_tensor x, int32_t from, oar_dtype dtype,
                                int32_t layout)
{
    const oar_tensor y = random_bits(&(test_random){0}, dtype, x.shape);
    size_t i = 0;

    ck_assert_int_eq(ask_to_convert(&value, (oar_form){OAR_MEMORY_HOST, x.dtype, from}), OAR_OK);
    while (i < proposal_count &&
           (proposals[i].output.form.dtype != dtype || proposals[i].output.form.layout != layout))
        i++;
    ck_assert_uint_lt(i, proposal_count);

    const oar_binding binding = {.size = sizeof binding,
                                 .candidate = &proposals[i].candidate,
                                 .inputs = &(oar_buffer){.base = (void *)x.data},
                                 .outputs = &(oar_buffer){.base = (void *)y.data},
                                 .threads = 1};
    ck_assert_int_eq(host()->run(NULL, &binding), OAR_OK);
    return y;
}

static oar_tensor convert(oar_tensor x, int32_t from, oar_dtype dtype, int32_t layout)
{
    return convert_value((oar_value){.dtype = x.dtype, .shape = x.shape}, x, from, dtype, layout);
}

TEST_EACH(floats_become_bytes_by_their_quantization, layout, OAR_LAYOUT_PRIVATE)
{
    static const float reals[] = {0, 0.25F, 0.75F, -0.25F, -1.3F, -6, 200, INFINITY, NAN};
    static const uint8_t levels[] = {10, 10, 12, 10, 7, 0, 255, 255, 10};
    const oar_value value = {
        .dtype = OAR_FLOAT32, .shape = {1, {sizeof levels}}, .quantization = {0.5F, 10}};
    const oar_tensor x = {OAR_FLOAT32, value.shape, (void *)reals};
    const oar_tensor bytes = convert_value(value, x, layout, OAR_UINT8, layout);
    const oar_tensor back = convert_value(value, bytes, layout, OAR_FLOAT32, layout);

    ck_assert_mem_eq(bytes.data, levels, sizeof levels);
    for (size_t i = 0; i < sizeof levels; i++)
        ck_assert_double_eq(test_element(back, (int64_t)i), (levels[i] - 10) * 0.5);
}

TEST(each_conversion_changes_one_thing)
{
    const oar_value value = {.dtype = OAR_FLOAT32, .shape = {4, {1, 2, 3, 4}}};

    for (oar_dtype dtype = OAR_FLOAT32; dtype <= OAR_BOOL; dtype++) {
        const oar_form from = {OAR_MEMORY_HOST, dtype, dtype % 2};
        const bool is_half = dtype == OAR_FLOAT16 || dtype == OAR_BFLOAT16;

        ck_assert_int_eq(ask_to_convert(&value, from), OAR_OK);
        ck_assert_uint_eq(proposal_count, dtype == OAR_FLOAT32 ? 3 : is_half ? 2 : 1);
        for (size_t i = 0; i < proposal_count; i++) {
            const oar_form to = proposals[i].output.form;
            ck_assert_int_eq(proposals[i].input.form.dtype, from.dtype);
            ck_assert_int_eq(proposals[i].input.form.layout, from.layout);
            ck_assert_int_eq(to.memory, OAR_MEMORY_HOST);
            ck_assert((to.dtype != from.dtype) != (to.layout != from.layout));
        }
    }
    ck_assert_int_eq(ask_to_convert(&value, (oar_form){OAR_MEMORY_DEVICE, OAR_FLOAT32, 0}),
                     OAR_UNSUPPORTED);
}

TEST(nhwc_has_axis_1_last)
{
    test_random random = {1};

    for (int i = 0; i < case_count(); i++) {
        const oar_dtype dtype = OAR_FLOAT32 + i % OAR_BOOL;
        const oar_shape shape = i ? random_shape(&random, 0, 5) : TEST_SHAPE(2, 70, 9, 15);
        const oar_tensor x = random_bits(&random, dtype, shape);
        const oar_tensor y = convert(x, OAR_LAYOUT_NCHW, dtype, OAR_LAYOUT_NHWC);
        const int64_t channels = shape.rank > 1 ? shape.dims[1] : 1;
        const int64_t area = oar_shape_product(&shape, 2, shape.rank);

        for (int64_t at = 0; at < oar_shape_count(&shape); at++) {
            const int64_t moved =
                (at / area / channels * area + at % area) * channels + at / area % channels;
            if (!same_element(y, moved, x, at))
                ck_abort_msg("an element of case %d is out of place", i);
        }
        ck_assert(test_same_bits(convert(y, OAR_LAYOUT_NHWC, dtype, OAR_LAYOUT_NCHW), x));
    }
}

TEST_EACH(precision_changes_in_either_layout, layout, OAR_LAYOUT_PRIVATE)
{
    oar_tensor x = FLOATS(1, -2, 0.5f, INFINITY);
    x.shape = TEST_SHAPE(1, 2, 2);
    const oar_value value = {.dtype = OAR_FLOAT32, .shape = x.shape};
    const oar_tensor halves[] = {VECTOR(OAR_FLOAT16, uint16_t, 0x3c00, 0xc000, 0x3800, 0x7c00),
                                 VECTOR(OAR_BFLOAT16, uint16_t, 0x3f80, 0xc000, 0x3f00, 0x7f80)};

    for (size_t i = 0; i < OAR_LENGTH(halves); i++) {
        const oar_tensor half = convert(x, layout, halves[i].dtype, layout);
        assert_elements(half, halves[i]);
        assert_elements(convert_value(value, half, layout, OAR_FLOAT32, layout), x);
    }
}

TEST(a_value_of_halves_keeps_its_type)
{
    const oar_value value = {.dtype = OAR_FLOAT16, .shape = TEST_SHAPE(1, 2, 2)};

    ck_assert_int_eq(ask_to_convert(&value, (oar_form){OAR_MEMORY_HOST, OAR_FLOAT16, 0}), OAR_OK);
    ck_assert_uint_eq(proposal_count, 1);
    ck_assert_int_eq(proposals[0].output.form.dtype, OAR_FLOAT16);
}

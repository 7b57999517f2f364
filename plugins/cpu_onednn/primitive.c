#include "primitive.h"

#include "kernel.h"

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

/* A convolution's operands, in the order in which oneDNN takes their descriptors. */
enum { INPUT, WEIGHTS, BIAS, OUTPUT, SCRATCH, ARGUMENT_COUNT };

static const int argument_ids[ARGUMENT_COUNT] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS,
                                                 DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD};

struct primitive {
    convolution conv;
    dnnl_primitive_desc_t description;
    dnnl_primitive_t code;
    weight_format format;
};

struct caller {
    dnnl_primitive_t code;
    dnnl_stream_t stream;
    dnnl_exec_arg_t arguments[ARGUMENT_COUNT];
};

/* Like the plugin, it stays until the process ends. */
static dnnl_engine_t engine;

/* oneDNN's success is 0, so a chain of these makes each call only if all before it succeeded. */
#define THEN(status, call) ((status) = (status) ? (status) : (call))

/* ---- What differs between oneDNN 2 and 3 ---- */

#if DNNL_VERSION_MAJOR >= 3

typedef dnnl_memory_desc_t descriptor;
typedef const_dnnl_memory_desc_t descriptor_view;
#define VIEW(owned) (owned)
#define INIT_DESCRIPTOR dnnl_memory_desc_create_with_tag
#define DROP_DESCRIPTOR(owned) dnnl_memory_desc_destroy(owned)
#define APPEND_SUM(post_ops) dnnl_post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef)
#define APPEND_FUNCTION dnnl_post_ops_append_eltwise

static dnnl_status_t describe_operation(const convolution *conv, const descriptor *operands,
                                        const dnnl_dims_t *window, const_dnnl_primitive_attr_t attr,
                                        dnnl_primitive_desc_t *description)
{
    return dnnl_convolution_forward_primitive_desc_create(
        description, engine, dnnl_forward_inference, dnnl_convolution_direct, operands[INPUT],
        operands[WEIGHTS], conv->has_bias ? operands[BIAS] : NULL, operands[OUTPUT], window[0],
        window[1], window[2], window[3], attr);
}

static void read_format(descriptor_view weights, weight_format *format)
{
    const dnnl_dims_t *padded_dims, *strides, *block_sizes, *block_axes;
    int rank = 0, blocks = 0;

    dnnl_memory_desc_query(weights, dnnl_query_ndims_s32, &rank);
    dnnl_memory_desc_query(weights, dnnl_query_inner_nblks_s32, &blocks);
    dnnl_memory_desc_query(weights, dnnl_query_padded_dims, &padded_dims);
    dnnl_memory_desc_query(weights, dnnl_query_strides, &strides);
    dnnl_memory_desc_query(weights, dnnl_query_inner_blks, &block_sizes);
    dnnl_memory_desc_query(weights, dnnl_query_inner_idxs, &block_axes);
    memcpy(format->padded_dims, *padded_dims, (size_t)rank * sizeof(int64_t));
    memcpy(format->strides, *strides, (size_t)rank * sizeof(int64_t));
    memcpy(format->block_sizes, *block_sizes, (size_t)blocks * sizeof(int64_t));
    memcpy(format->block_axes, *block_axes, (size_t)blocks * sizeof(int64_t));
}

#else

typedef dnnl_memory_desc_t descriptor;
typedef const dnnl_memory_desc_t *descriptor_view;
#define VIEW(owned) (&(owned))
#define INIT_DESCRIPTOR dnnl_memory_desc_init_by_tag
#define DROP_DESCRIPTOR(owned) ((void)(owned))
#define APPEND_SUM(post_ops) dnnl_post_ops_append_sum(post_ops, 1)
#define APPEND_FUNCTION(post_ops, ...) dnnl_post_ops_append_eltwise(post_ops, 1, __VA_ARGS__)

static dnnl_status_t describe_operation(const convolution *conv, const descriptor *operands,
                                        const dnnl_dims_t *window, const_dnnl_primitive_attr_t attr,
                                        dnnl_primitive_desc_t *description)
{
    dnnl_convolution_desc_t operation;
    dnnl_status_t status = dnnl_dilated_convolution_forward_desc_init(
        &operation, dnnl_forward_inference, dnnl_convolution_direct, &operands[INPUT],
        &operands[WEIGHTS], conv->has_bias ? &operands[BIAS] : NULL, &operands[OUTPUT], window[0],
        window[1], window[2], window[3]);

    return THEN(status, dnnl_primitive_desc_create(description, &operation, attr, engine, NULL));
}

static void read_format(descriptor_view weights, weight_format *format)
{
    const dnnl_blocking_desc_t *blocking = &weights->format_desc.blocking;
    const size_t rank = (size_t)weights->ndims, blocks = (size_t)blocking->inner_nblks;

    memcpy(format->padded_dims, weights->padded_dims, rank * sizeof(int64_t));
    memcpy(format->strides, blocking->strides, rank * sizeof(int64_t));
    memcpy(format->block_sizes, blocking->inner_blks, blocks * sizeof(int64_t));
    memcpy(format->block_axes, blocking->inner_idxs, blocks * sizeof(int64_t));
}

#endif

/* ---- The library ---- */

/* oneDNN sizes its work by this OpenMP setting, which belongs to the calling thread. Pass the
 * result to omp_set_num_threads afterwards. */
static int keep_to_this_thread(void)
{
    const int setting = omp_get_max_threads();
    omp_set_num_threads(1);
    return setting;
}

oar_status onednn_status(int status)
{
    if (status == dnnl_success)
        return OAR_OK;
    if (status == dnnl_unimplemented)
        return core->fail(OAR_UNSUPPORTED, "oneDNN has no implementation of it");
    return core->fail(status == dnnl_out_of_memory ? OAR_NO_MEMORY : OAR_DEVICE_FAILED,
                      "oneDNN failed: %s", dnnl_status2str(status));
}

oar_status onednn_start(const char **name)
{
    static char text[96];
    const dnnl_version_t *version = dnnl_version();
    const char *isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());

    /* Any other runtime would start threads of its own, and SYCL's returns before its work is done.
     */
    if (version->cpu_runtime != DNNL_RUNTIME_OMP && version->cpu_runtime != DNNL_RUNTIME_SEQ)
        return core->fail(OAR_BAD_PLACE, "this oneDNN was built for TBB, SYCL or a thread pool; "
                                         "it must be built for OpenMP, or without threads");
    TRY(onednn_status(dnnl_engine_create(&engine, dnnl_cpu, 0)));
    snprintf(text, sizeof text, "CPU (oneDNN %d.%d.%d, %s)", version->major, version->minor,
             version->patch, isa);
    *name = text;
    return OAR_OK;
}

/* ---- Describing a convolution ---- */

/* oneDNN's sigmoid, tanh, exp and their like turn a NaN into a number, so they are not here. */
static const dnnl_alg_kind_t post_op_functions[OAR_UNARY_COUNT] = {
    [OAR_UNARY_LINEAR] = dnnl_eltwise_linear,
    [OAR_UNARY_RELU] = dnnl_eltwise_relu,
    [OAR_UNARY_LEAKY_RELU] = dnnl_eltwise_relu,
    [OAR_UNARY_CLIP] = dnnl_eltwise_clip,
    [OAR_UNARY_HARD_SWISH] = dnnl_eltwise_hardswish,
    [OAR_UNARY_SWISH] = dnnl_eltwise_swish,
    [OAR_UNARY_GELU_TANH] = dnnl_eltwise_gelu_tanh,
    [OAR_UNARY_GELU] = dnnl_eltwise_gelu_erf,
    [OAR_UNARY_ABS] = dnnl_eltwise_abs,
};

bool is_post_op(const oar_unary_attrs *activation)
{
    const float alpha = activation->alpha, beta = activation->beta;

    switch (activation->kind) {
    case OAR_UNARY_CLIP:
        return alpha <= beta;
    case OAR_UNARY_LEAKY_RELU: /* at 0 it is oneDNN's relu, which loses a NaN */
        return alpha != 0;
    case OAR_UNARY_HARD_SWISH: /* oneDNN 2 has these constants built in */
        return fabsf(alpha - 1.0f / 6) < 3e-8f && beta == 0.5f;
    default:
        return activation->kind < OAR_UNARY_COUNT && post_op_functions[activation->kind];
    }
}

static dnnl_status_t set_attributes(const convolution *conv, dnnl_primitive_attr_t attr)
{
    const oar_unary_attrs *activation = &conv->activation;
    const float alpha = activation->kind == OAR_UNARY_RELU ? 0 : activation->alpha;
    dnnl_post_ops_t post_ops = NULL;
    dnnl_status_t status = dnnl_post_ops_create(&post_ops);

    if (conv->accumulates)
        THEN(status, APPEND_SUM(post_ops));
    if (activation->kind != OAR_UNARY_IDENTITY)
        THEN(status, APPEND_FUNCTION(post_ops, post_op_functions[activation->kind], alpha,
                                     activation->beta));
    THEN(status, dnnl_primitive_attr_set_post_ops(attr, post_ops));
    THEN(status, dnnl_primitive_attr_set_scratchpad_mode(attr, dnnl_scratchpad_mode_user));
    /* Whatever ONEDNN_DEFAULT_FPMATH_MODE says, this place computes in fp32. */
    THEN(status, dnnl_primitive_attr_set_fpmath_mode(attr, dnnl_fpmath_mode_strict));
    dnnl_post_ops_destroy(post_ops);
    return status;
}

static dnnl_status_t describe_weights(const convolution *conv, bool is_plain, descriptor *weights)
{
    const dnnl_dims_t grouped = {conv->groups, conv->output_channels / conv->groups,
                                 conv->input_channels / conv->groups, conv->size[0], conv->size[1]};
    const dnnl_dims_t dense = {grouped[1], grouped[2], grouped[3], grouped[4]};

    if (conv->groups > 1)
        return INIT_DESCRIPTOR(weights, 5, grouped, dnnl_f32,
                               is_plain ? dnnl_goihw : dnnl_format_tag_any);
    return INIT_DESCRIPTOR(weights, 4, dense, dnnl_f32, is_plain ? dnnl_oihw : dnnl_format_tag_any);
}

static dnnl_status_t describe(const convolution *conv, dnnl_primitive_desc_t *description)
{
    const dnnl_dims_t input = {1, conv->input_channels, conv->input[0], conv->input[1]};
    const dnnl_dims_t output = {1, conv->output_channels, conv->output[0], conv->output[1]};
    const dnnl_dims_t bias = {conv->output_channels};
    const dnnl_dims_t window[] = {{conv->stride[0], conv->stride[1]},
                                  {conv->dilation[0] - 1, conv->dilation[1] - 1},
                                  {conv->pad_begin[0], conv->pad_begin[1]},
                                  {conv->pad_end[0], conv->pad_end[1]}};
    descriptor operands[SCRATCH] = {0};
    dnnl_primitive_attr_t attr = NULL;
    dnnl_status_t status = dnnl_primitive_attr_create(&attr);

    THEN(status, set_attributes(conv, attr));
    THEN(status, INIT_DESCRIPTOR(&operands[INPUT], 4, input, dnnl_f32, dnnl_nhwc));
    THEN(status, describe_weights(conv, false, &operands[WEIGHTS]));
    THEN(status, INIT_DESCRIPTOR(&operands[BIAS], 1, bias, dnnl_f32, dnnl_x));
    THEN(status, INIT_DESCRIPTOR(&operands[OUTPUT], 4, output, dnnl_f32, dnnl_nhwc));

    const int setting = keep_to_this_thread();
    THEN(status, describe_operation(conv, operands, window, attr, description));
    omp_set_num_threads(setting);

    for (int i = 0; i < SCRATCH; i++)
        DROP_DESCRIPTOR(operands[i]);
    dnnl_primitive_attr_destroy(attr);
    return status;
}

static descriptor_view argument_descriptor(const_dnnl_primitive_desc_t description, int argument)
{
    return dnnl_primitive_desc_query_md(description, dnnl_query_exec_arg_md,
                                        argument_ids[argument]);
}

static weight_format format_of(const_dnnl_primitive_desc_t description)
{
    descriptor_view weights = argument_descriptor(description, WEIGHTS);
    weight_format format = {.floats =
                                round_up((int64_t)(dnnl_memory_desc_get_size(weights) / 4), 16)};

    read_format(weights, &format);
    return format;
}

oar_status find_implementation(const convolution *conv, implementation *found)
{
    dnnl_primitive_desc_t description = NULL;
    const char *name = "";

    TRY(onednn_status(describe(conv, &description)));
    dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, &name);
    snprintf(found->name, sizeof found->name, "%s", name);
    found->scratch_bytes =
        round_up((int64_t)dnnl_memory_desc_get_size(argument_descriptor(description, SCRATCH)), 64);
    found->format = format_of(description);
    dnnl_primitive_desc_destroy(description);

    if (strstr(found->name, "ref"))
        return core->fail(OAR_UNSUPPORTED, "oneDNN has only a reference implementation of it (%s)",
                          found->name);
    return OAR_OK;
}

/* ---- Primitives ---- */

oar_status primitive_create(const convolution *conv, primitive **created)
{
    primitive *self = core->allocate(sizeof *self);
    if (!self)
        return OAR_NO_MEMORY;
    self->conv = *conv;

    const int setting = keep_to_this_thread();
    dnnl_status_t status = describe(conv, &self->description);
    THEN(status, dnnl_primitive_create(&self->code, self->description));
    omp_set_num_threads(setting);
    if (status != dnnl_success) {
        primitive_destroy(self);
        return onednn_status(status);
    }

    self->format = format_of(self->description);
    *created = self;
    return OAR_OK;
}

void primitive_destroy(primitive *self)
{
    dnnl_primitive_destroy(self->code);
    dnnl_primitive_desc_destroy(self->description);
    core->free(self);
}

const weight_format *primitive_weight_format(const primitive *self)
{
    return &self->format;
}

oar_status primitive_pack(const primitive *self, const float *plain, float *packed)
{
    descriptor_view to = argument_descriptor(self->description, WEIGHTS);
    descriptor from = {0};
    dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, NULL}, {DNNL_ARG_TO, NULL}};
    dnnl_primitive_desc_t description = NULL;
    dnnl_primitive_t reorder = NULL;
    dnnl_stream_t stream = NULL;

    const int setting = keep_to_this_thread();
    dnnl_status_t status = describe_weights(&self->conv, true, &from);
    THEN(status, dnnl_memory_create(&arguments[0].memory, VIEW(from), engine, (void *)plain));
    THEN(status, dnnl_memory_create(&arguments[1].memory, to, engine, packed));
    THEN(status,
         dnnl_reorder_primitive_desc_create(&description, VIEW(from), engine, to, engine, NULL));
    THEN(status, dnnl_primitive_create(&reorder, description));
    THEN(status, dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    THEN(status, dnnl_primitive_execute(reorder, stream, 2, arguments));
    omp_set_num_threads(setting);

    dnnl_stream_destroy(stream);
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(description);
    dnnl_memory_destroy(arguments[0].memory);
    dnnl_memory_destroy(arguments[1].memory);
    DROP_DESCRIPTOR(from);
    return onednn_status(status);
}

/* ---- Running ---- */

oar_status caller_create(const primitive *callee, caller **created)
{
    caller *self = core->allocate(sizeof *self);
    if (!self)
        return OAR_NO_MEMORY;
    self->code = callee->code;

    dnnl_status_t status = dnnl_stream_create(&self->stream, engine, dnnl_stream_default_flags);
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        descriptor_view operand = argument_descriptor(callee->description, i);

        /* oneDNN passes over an argument that has no memory. */
        self->arguments[i].arg = argument_ids[i];
        if (dnnl_memory_desc_get_size(operand) > 0)
            THEN(status,
                 dnnl_memory_create(&self->arguments[i].memory, operand, engine, DNNL_MEMORY_NONE));
    }
    if (status == dnnl_success)
        *created = self;
    else
        caller_destroy(self);
    return onednn_status(status);
}

void caller_destroy(caller *self)
{
    if (!self)
        return;
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        dnnl_memory_destroy(self->arguments[i].memory);
    dnnl_stream_destroy(self->stream);
    core->free(self);
}

void caller_run(caller *self, call_arguments arguments, _Atomic int *failure)
{
    const void *const addresses[ARGUMENT_COUNT] = {
        arguments.input, arguments.weights, arguments.bias, arguments.output, arguments.scratch};
    dnnl_status_t status = dnnl_success;

    const int setting = keep_to_this_thread();
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        if (self->arguments[i].memory)
            THEN(status,
                 dnnl_memory_set_data_handle(self->arguments[i].memory, (void *)addresses[i]));
    THEN(status, dnnl_primitive_execute(self->code, self->stream, ARGUMENT_COUNT, self->arguments));
    omp_set_num_threads(setting);

    if (status != dnnl_success)
        *failure = status;
}

void multiply_matrices(const matrix_product *product, _Atomic int *failure)
{
    const matrix *a = &product->a, *b = &product->b;

    const int setting = keep_to_this_thread();
    const dnnl_status_t status = dnnl_sgemm(
        a->is_transposed ? 'T' : 'N', b->is_transposed ? 'T' : 'N', product->rows, product->columns,
        product->depth, product->scale, a->data, a->row_step, b->data, b->row_step,
        product->accumulates ? 1.0f : 0.0f, product->output, product->output_row_step);
    omp_set_num_threads(setting);

    if (status != dnnl_success)
        *failure = status;
}

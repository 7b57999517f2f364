/* oneDNN, of either major version, behind the few calls that the kernels need.
 *
 * Every primitive is made for one thread, and runs on the thread that calls it. Left to itself,
 * oneDNN would size its teams op by op, and would split some sums by the number of threads. */
#ifndef CPU_ONEDNN_PRIMITIVE_H
#define CPU_ONEDNN_PRIMITIVE_H

#include <oarlock/plugin.h>

#include <stdbool.h>

/* Makes the process's engine. `name` says which library and instruction set are at work. */
oar_status onednn_start(const char **name);

/* Turns one of oneDNN's statuses into ours, with a message. */
oar_status onednn_status(int status);

/* A convolution of one nhwc picture. Each pair is height, width. */
typedef struct convolution {
    int64_t groups, input_channels, output_channels;
    int64_t input[2], output[2], size[2], stride[2], dilation[2], pad_begin[2], pad_end[2];
    bool has_bias;
    bool accumulates; /* onto what the output holds, before the activation */
    oar_unary_attrs activation;
} convolution;

/* Whether oneDNN computes this activation as the op set defines it. */
bool is_post_op(const oar_unary_attrs *activation);

/* Names the arrangement of a primitive's weights. Equal arrangements have equal bytes. */
typedef struct weight_format {
    int64_t floats; /* the room that they take, a multiple of 16 */
    int64_t padded_dims[5], strides[5], block_sizes[12], block_axes[12];
} weight_format;

/* What oneDNN would do for a convolution. */
typedef struct implementation {
    char name[48]; /* such as "jit_1x1:avx2" */
    int64_t scratch_bytes;
    weight_format format;
} implementation;

/* Generates no code. Fails with OAR_UNSUPPORTED if there is only a reference implementation. */
oar_status find_implementation(const convolution *conv, implementation *found);

/* ---- Primitives: immutable, and shared by all threads ---- */

typedef struct primitive primitive;

oar_status primitive_create(const convolution *conv, primitive **created);
void primitive_destroy(primitive *self);

const weight_format *primitive_weight_format(const primitive *self);

/* Arranges row-major weights [output channels, input channels / groups, height, width]. */
oar_status primitive_pack(const primitive *self, const float *plain, float *packed);

/* ---- Callers: what one thread needs to run one primitive ---- */

typedef struct caller caller;

typedef struct call_arguments {
    const float *input, *weights, *bias;
    float *output;
    void *scratch;
} call_arguments;

oar_status caller_create(const primitive *callee, caller **created);
void caller_destroy(caller *self);

/* Runs the primitive. If oneDNN fails, its status goes to `failure`. */
void caller_run(caller *self, call_arguments arguments, _Atomic int *failure);

/* ---- Products of two matrices that both change ---- */

typedef struct matrix {
    const float *data;
    int64_t row_step; /* as it is stored */
    bool is_transposed;
} matrix;

typedef struct matrix_product {
    int64_t rows, columns, depth;
    matrix a, b;
    float scale;
    bool accumulates;
    float *output;
    int64_t output_row_step;
} matrix_product;

void multiply_matrices(const matrix_product *product, _Atomic int *failure);

#endif

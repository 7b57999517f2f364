/* What the kernels of conv, conv_transpose and matmul share. */
#ifndef CPU_ONEDNN_PRODUCT_H
#define CPU_ONEDNN_PRODUCT_H

#include "blocks.h"
#include "kernel.h"

/* A piece of a product should fit the second-level cache of any current processor. */
#define CACHE_FLOATS 65536

/* The effort of `outputs` sums of `depth` terms. Nine multiply-adds take as long as one element,
 * and a sum's start and end as long as eight more. */
static inline int64_t product_effort(int64_t outputs, int64_t depth)
{
    return outputs * (depth + 8) / 9;
}

/* Each proposes its kernel, or fails with OAR_UNSUPPORTED. */
offer_fn offer_conv_bands, offer_conv_dots, offer_product_tiles;

/* Whether the weights are so large that threads should share them out, rather than the pixels. */
bool has_large_weights(const oar_node *node);

/* What a kernel's primitives need between them. */
typedef struct primitive_needs {
    int64_t thread_bytes;                  /* of scratch */
    weight_format formats[MAX_PRIMITIVES]; /* each one once */
    int32_t format_count;
} primitive_needs;

void add_needs(primitive_needs *needs, const implementation *found);

/* The kernel's scratch, with room for `panel_count` matrices of weights if they are no constant. */
uint64_t product_scratch_bytes(const oar_request *request, const primitive_needs *needs,
                               int64_t panel_count);

/* For propose_product: the weights are read in nchw, unless they are a constant. */
#define PACKED (-1)

/* Proposes a product whose other tensors are in `layout`. */
oar_status propose_product(const oar_request *request, oar_candidate candidate, int32_t layout,
                           int32_t weight_layout);

/* A convolution that has the node's bias and residual, and its activation if oneDNN has that. */
convolution with_epilogue(const oar_node *node, convolution conv);

/* Applies the node's activation, unless the primitive did. */
void finish_activation(const oar_node *node, float *values, int64_t count);

/* Writes matrix number `panel` of those that the primitives read, in row-major order. */
typedef void arrange_fn(const kernel *self, const float *weights, int64_t panel, float *plain);

/* The node's weights as `count` matrices of `plain_floats` each. The kernel's type and `shape`
 * together name all that `arrange` depends on. */
typedef struct panels {
    int64_t count, plain_floats;
    arrange_fn *arrange;
    int64_t shape[12];
} panels;

/* Gives the kernel one more primitive, and the weights in its format, times the node's scale. */
oar_status add_primitive(kernel *self, const oar_preparation *preparation, const convolution *conv,
                         const panels *weights);

/* Starts a run: packs the weights, if they are no constant. */
void refresh_weights(const job *work);

/* Runs primitive number `index` on one panel of its weights. */
void run_primitive(const job *work, int32_t thread, int32_t index, int64_t panel,
                   call_arguments arguments);

#endif

/* The reference plugin: every op, in plain C, on row-major tensors in host memory.
 *
 * It keeps no state and packs nothing. An op is a function of one host_call, and a row of the table
 * in plugin.c. That function cannot fail, since data that could be wrong is checked first. Each
 * output element is computed by one thread, in an order that only the shapes decide, so the bits do
 * not depend on the number of threads. */
#ifndef HOST_H
#define HOST_H

#include <oarlock/plugin_helpers.h>

#include <string.h>

/* Ops that need room for partial results take this many elements at a time, on the stack. */
#define HOST_CHUNK 256

/* For a function that is quick only once its constant arguments are filled in. */
#define HOST_INLINE __attribute__((always_inline)) static inline

#define HOST_X(id, name, size) HOST_COUNTS_##id,
enum { OAR_DTYPES(HOST_X) HOST_DTYPE_COUNT };
#undef HOST_X

/* ---- One run of one node ---- */

typedef struct host_call {
    const oar_attrs *attrs;
    const oar_binding *binding;
} host_call;

/* An operand; all zeros if an optional one is absent. */
typedef struct host_tensor {
    void *data;
    oar_dtype dtype;
    const oar_shape *shape;
} host_tensor;

host_tensor host_input(const host_call *call, uint32_t index);
host_tensor host_output(const host_call *call, uint32_t index);

static inline void *host_element(const host_tensor *tensor, int64_t index)
{
    return (char *)tensor->data + index * (int64_t)oar_dtype_size(tensor->dtype);
}

/* Copies `count` elements between tensors of one type. */
static inline void host_copy(const host_tensor *y, int64_t to, const host_tensor *x, int64_t from,
                             int64_t count)
{
    memcpy(host_element(y, to), host_element(x, from), count * oar_dtype_size(y->dtype));
}

/* The same for one element. With a constant size, the memcpy is one load and one store. */
static inline void host_copy_element(const host_tensor *y, int64_t to, const host_tensor *x,
                                     int64_t from)
{
    const size_t size = oar_dtype_size(y->dtype);
    char *target = (char *)y->data + to * (int64_t)size;
    const char *source = (const char *)x->data + from * (int64_t)size;

    if (size == 4)
        memcpy(target, source, 4);
    else if (size == 8)
        memcpy(target, source, 8);
    else if (size == 2)
        memcpy(target, source, 2);
    else
        *target = *source;
}

/* Does items [0, count), on the run's threads if that pays. An item takes about `cost` steps. */
void host_parallel(const host_call *call, int64_t count, int64_t cost, oar_loop_fn *body,
                   void *context);

/* Within host_parallel: the thread's own scratch. */
void *host_scratch(const host_call *call, int32_t thread);

/* ---- The ops ---- */

typedef void host_op_fn(const host_call *call);

/* Each op of the set is a function host_NAME, unless it is offered as a view. */
#define HOST_X(id, name) host_op_fn host_##name;
OAR_OPS(HOST_X)
#undef HOST_X

/* transpose, of an input that is held with `shape`. */
void host_permute(const host_call *call, const oar_shape *shape, const int32_t *order);

/* convert, between float32 and the uint8 of the value's quantization. */
host_op_fn host_convert_bytes;

/* Completes the plain `candidate` and proposes it, or declines. Most ops need none. */
typedef oar_status host_offer_fn(const oar_request *request, oar_candidate *candidate);

host_offer_fn host_offer_binary, host_offer_conv_transpose, host_offer_convert, host_offer_pool,
    host_offer_product, host_offer_recurrent, host_offer_reduce, host_offer_resize,
    host_offer_scatter, host_offer_suppress, host_offer_top_k;

/* Proposes `candidate`, letting the output overwrite any input that is just as large. */
host_offer_fn host_offer_in_place;

/* Proposes `candidate`, with `bytes` of scratch for each thread that shares in so many `items`. */
oar_status host_offer_scratch(const oar_request *request, oar_candidate *candidate, int64_t items,
                              uint64_t bytes);

/* Declines the request because `what` is not defined for the type of its first input. */
oar_status host_decline_type(const oar_request *request, const char *what);

/* Fails if the op's data would lead it outside a tensor. Most ops need none. */
typedef oar_status host_check_fn(const host_call *call);

host_check_fn host_check_gather, host_check_recurrent, host_check_roi_align, host_check_scatter;

/* Fails, calling it `what`, at the first of the int32 or int64 `indices` that is out of range. */
oar_status host_check_indices(const host_tensor *indices, int64_t least, int64_t most,
                              const char *what);

/* ---- Ranges ---- */

/* For any type. Unlike fmin and fmax, these keep a NaN in `x`, and ignore one in a bound. */
#define HOST_AT_LEAST(x, low) ((x) < (low) ? (low) : (x))
#define HOST_AT_MOST(x, high) ((x) > (high) ? (high) : (x))
#define HOST_CLIP(x, low, high) HOST_AT_MOST(HOST_AT_LEAST(x, low), high)

typedef struct host_range {
    int64_t first, count;
} host_range;

/* One of the pieces of `size` that cover `total`; the last may be short. */
static inline host_range host_piece(int64_t total, int64_t size, int64_t index)
{
    return (host_range){index * size, smaller(size, total - index * size)};
}

/* ---- Rows of elements, which the ops lend to one another ---- */

/* y[i] = function(x[i]), in float32 or float64. `y` may be `x`. */
void host_unary_row(const oar_unary_attrs *function, oar_dtype dtype, void *y, const void *x,
                    int64_t count);

/* y[i] = a[i * a_step] KIND b[i * b_step], where `y` may be `a` or `b`.
 * A step is 0 or 1, and both are 0 only for a single element. */
typedef void host_binary_fn(void *y, const void *a, int64_t a_step, const void *b, int64_t b_step,
                            int64_t count);

/* NULL if the kind has no meaning for the type. */
host_binary_fn *host_binary_row(int32_t kind, oar_dtype dtype);

/* Every element fits exactly in its type's wide type: float64 for floats, int64 for the rest. */
typedef union host_wide {
    double real;
    int64_t integer;
} host_wide;

oar_dtype host_wide_dtype(oar_dtype dtype);

/* y[i] = x[i * step], from `dtype` to its wide type. */
void host_widen(host_wide *y, const void *x, oar_dtype dtype, int64_t step, int64_t count);

/* y[i] = x[i], from either wide type to any `dtype`, by the rules of cast. */
void host_narrow(void *y, oar_dtype dtype, const host_wide *x, oar_dtype wide, int64_t count);

#endif

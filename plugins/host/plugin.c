/* The plugin's table, and the table of its ops. */
#include "host.h"

const oar_core *core;

/* ---- The ops ---- */

#define TYPE(dtype) (UINT32_C(1) << (dtype))
#define FLOAT32 TYPE(OAR_FLOAT32)
#define INT32 TYPE(OAR_INT32)
#define REALS (FLOAT32 | TYPE(OAR_FLOAT64))
#define BYTES (TYPE(OAR_INT8) | TYPE(OAR_UINT8))
#define NUMBERS (ANY_TYPE & ~TYPE(OAR_BOOL))
#define ANY_TYPE UINT32_MAX

typedef struct host_op {
    host_op_fn *run;
    uint32_t types;       /* that the first input may have */
    host_offer_fn *offer; /* NULL: the plain candidate */
    host_check_fn *check;
} host_op;

static oar_status offer_view(const oar_request *request, oar_candidate *candidate)
{
    candidate->is_view = true;
    return core->propose(request, candidate);
}

static const host_op ops[OAR_OP_COUNT] = {
    [OAR_OP_CONVERT] = {host_convert, ANY_TYPE, host_offer_convert, NULL},
    [OAR_OP_CONV] = {host_conv, REALS | INT32, host_offer_product, NULL},
    [OAR_OP_CONV_TRANSPOSE] = {host_conv_transpose, FLOAT32, host_offer_conv_transpose, NULL},
    [OAR_OP_MATMUL] = {host_matmul, REALS | INT32 | TYPE(OAR_INT64), host_offer_product, NULL},
    [OAR_OP_POOL] = {host_pool, FLOAT32 | BYTES, host_offer_pool, NULL},
    [OAR_OP_UNARY] = {host_unary, REALS, host_offer_in_place, NULL},
    [OAR_OP_BINARY] = {host_binary, ANY_TYPE, host_offer_binary, NULL},
    [OAR_OP_REDUCE] = {host_reduce, ANY_TYPE, host_offer_reduce, NULL},
    [OAR_OP_SOFTMAX] = {host_softmax, FLOAT32, host_offer_in_place, NULL},
    [OAR_OP_RESIZE] = {host_resize, ANY_TYPE, host_offer_resize, NULL},
    [OAR_OP_CONCAT] = {host_concat, ANY_TYPE, NULL, NULL},
    [OAR_OP_RESHAPE] = {NULL, ANY_TYPE, offer_view, NULL},
    [OAR_OP_TRANSPOSE] = {host_transpose, ANY_TYPE, NULL, NULL},
    [OAR_OP_SLICE] = {host_slice, ANY_TYPE, NULL, NULL},
    [OAR_OP_EXPAND] = {host_expand, ANY_TYPE, NULL, NULL},
    [OAR_OP_CAST] = {host_cast, ANY_TYPE, host_offer_in_place, NULL},
    [OAR_OP_COMPARE] = {host_compare, ANY_TYPE, NULL, NULL},
    [OAR_OP_SELECT] = {host_select, ANY_TYPE, NULL, NULL},
    [OAR_OP_QUANTIZE] = {host_quantize, FLOAT32, NULL, NULL},
    [OAR_OP_DEQUANTIZE] = {host_dequantize, BYTES | INT32, NULL, NULL},
    [OAR_OP_NORMALIZE] = {host_normalize, FLOAT32, NULL, NULL},
    [OAR_OP_CUMSUM] = {host_cumsum, NUMBERS, host_offer_in_place, NULL},
    [OAR_OP_TOP_K] = {host_top_k, ANY_TYPE, host_offer_top_k, NULL},
    [OAR_OP_PAD] = {host_pad, ANY_TYPE, NULL, NULL},
    [OAR_OP_GATHER] = {host_gather, ANY_TYPE, NULL, host_check_gather},
    [OAR_OP_SCATTER] = {host_scatter, ANY_TYPE, host_offer_scatter, host_check_scatter},
    [OAR_OP_GRID_SAMPLE] = {host_grid_sample, FLOAT32, NULL, NULL},
    [OAR_OP_ROI_ALIGN] = {host_roi_align, FLOAT32, NULL, host_check_roi_align},
    [OAR_OP_SUPPRESS] = {host_suppress, FLOAT32, host_offer_suppress, NULL},
    [OAR_OP_RECURRENT] = {host_recurrent, FLOAT32, host_offer_recurrent, host_check_recurrent},
    [OAR_OP_RANDOM] = {host_random, TYPE(OAR_INT64), NULL, NULL},
    [OAR_OP_SNAP] = {host_snap, FLOAT32, NULL, NULL},
};

#define HOST_X(id, name) #name,
static const char *const op_names[] = {OAR_OPS(HOST_X)};
#undef HOST_X

/* ---- Offering ---- */

oar_status host_decline_type(const oar_request *request, const char *what)
{
    return core->fail(OAR_UNSUPPORTED, "%s does not take %s", what,
                      oar_dtype_name(request->inputs[0]->dtype));
}

oar_status host_offer_in_place(const oar_request *request, oar_candidate *candidate)
{
    const oar_value *output = request->outputs[0];

    for (uint32_t i = 0; i < request->input_count; i++) {
        const oar_value *input = request->inputs[i];
        if (oar_shape_equal(&input->shape, &output->shape) &&
            oar_dtype_size(input->dtype) == oar_dtype_size(output->dtype))
            candidate->in_place |= UINT32_C(1) << i;
    }
    return core->propose(request, candidate);
}

/* The scratch is a row of equal shares, and the candidate's variant is their number. */
oar_status host_offer_scratch(const oar_request *request, oar_candidate *candidate, int64_t items,
                              uint64_t bytes)
{
    const int64_t cache_line = 64;

    candidate->variant = (int32_t)larger(smaller(request->threads, items), 1);
    candidate->scratch_bytes =
        candidate->variant * divide_up((int64_t)bytes, cache_line) * cache_line;
    return core->propose(request, candidate);
}

static oar_status offer(void *device, const oar_request *request)
{
    (void)device;
    const oar_op op = request->nodes[0]->op;
    if (op >= OAR_OP_COUNT || !ops[op].types)
        return core->fail(OAR_UNSUPPORTED, "op number %d is newer than this plugin", op);
    if (!(ops[op].types & TYPE(request->inputs[0]->dtype)))
        return host_decline_type(request, op_names[op]);

    oar_candidate candidate = {.size = sizeof candidate, .name = op_names[op]};
    return ops[op].offer ? ops[op].offer(request, &candidate) : core->propose(request, &candidate);
}

/* ---- Running ---- */

/* Waking the team takes about as long as this many steps of a loop. */
#define STEPS_WORTH_A_TEAM 32768

static host_tensor tensor_of(const oar_operand *operand, const oar_buffer *buffer)
{
    if (!operand->value)
        return (host_tensor){0};
    return (host_tensor){buffer->base, operand->form.dtype, &operand->value->shape};
}

host_tensor host_input(const host_call *call, uint32_t index)
{
    return tensor_of(&call->binding->candidate->inputs[index], &call->binding->inputs[index]);
}

host_tensor host_output(const host_call *call, uint32_t index)
{
    return tensor_of(&call->binding->candidate->outputs[index], &call->binding->outputs[index]);
}

void host_parallel(const host_call *call, int64_t count, int64_t cost, oar_loop_fn *body,
                   void *context)
{
    const bool is_large = count > 1 && cost > STEPS_WORTH_A_TEAM / count;
    core->parallel_for(is_large ? call->binding->threads : 1, count, body, context);
}

void *host_scratch(const host_call *call, int32_t thread)
{
    const oar_candidate *candidate = call->binding->candidate;
    const uint64_t share = candidate->scratch_bytes / candidate->variant;

    return (char *)call->binding->scratch.base + thread * share;
}

static oar_status run(void *instance, const oar_binding *binding)
{
    (void)instance;
    const oar_node *node = binding->candidate->nodes[0];
    const host_op *op = &ops[node->op];
    const host_call call = {&node->attrs, binding};
    const oar_status status = op->check ? op->check(&call) : OAR_OK;

    if (!status)
        op->run(&call);
    return status;
}

/* ---- The plugin ---- */

static oar_status list(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, OAR_LAYOUT_NCHW};
    static const oar_device_info device = {
        .size = sizeof device,
        .name = "the processor, in plain C",
        .places = &place,
        .place_count = 1,
        .is_cpu = true,
    };

    if (index > 0)
        return core->fail(OAR_BAD_PLACE, "there is only one device");
    *info = &device;
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .role = OAR_ROLE_REFERENCE,
        .list = list,
        .offer = offer,
        .run = run,
    };

    core = services;
    return &plugin;
}

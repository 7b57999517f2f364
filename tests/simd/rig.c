/* The rig stands in for the core. Its team is imaginary: the ranges of a loop run in turn. */
#include "simd/rig.h"

#include "backend/services.h"
#include "base/memory.h"
#include "base/shape.h"
#include "support/guarded.h"
#include "support/running.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define OPERANDS 4
#define MOST_CANDIDATES 8

typedef struct proposal {
    oar_candidate candidate;
    oar_operand inputs[OPERANDS], output;
} proposal;

/* A case as a plugin sees it. */
typedef struct trial {
    oar_arena arena;
    oar_value values[OPERANDS + 1]; /* the output is last */
    const oar_value *operands[OPERANDS + 1];
    oar_tensor tensors[OPERANDS];
    oar_node node;
    const oar_node *nodes[1];
    proposal proposals[MOST_CANDIDATES];
    int proposal_count;
    oar_packed packed;
} trial;

static const oar_plugin *host, *plugin;
static trial now;

/* ---- The core's services ---- */

static oar_status keep_proposal(const oar_request *request, const oar_candidate *candidate)
{
    if (now.proposal_count == MOST_CANDIDATES)
        ck_abort_msg("there are too many candidates");

    proposal *kept = &now.proposals[now.proposal_count++];
    const uint32_t count = candidate->inputs ? candidate->input_count : request->input_count;

    *kept = (proposal){0};
    for (uint32_t i = 0; i < count; i++) {
        kept->inputs[i] =
            candidate->inputs ? candidate->inputs[i] : (oar_operand){request->inputs[i], {0}};
        kept->inputs[i].form.dtype = OAR_FLOAT32;
    }
    kept->output =
        candidate->outputs ? candidate->outputs[0] : (oar_operand){request->outputs[0], {0}};
    kept->output.form.dtype = OAR_FLOAT32;
    kept->candidate = *candidate;
    kept->candidate.nodes = now.nodes;
    kept->candidate.inputs = kept->inputs;
    kept->candidate.outputs = &kept->output;
    kept->candidate.input_count = count;
    kept->candidate.node_count = kept->candidate.output_count = 1;
    return OAR_OK;
}

static oar_status pack_now(const oar_preparation *preparation, const oar_value *constant,
                           const void *packing, size_t packing_size, oar_pack_fn *make,
                           void *context, void **object)
{
    const test_guarded plain = test_guard(now.tensors[constant - now.values], TEST_GUARD_AFTER);
    const oar_status status = make(context, plain.data, &now.packed);
    (void)preparation, (void)packing, (void)packing_size;

    test_unguard(plain);
    *object = now.packed.object;
    return status;
}

static void loop_in_turn(int32_t threads, int64_t count, oar_loop_fn *body, void *context)
{
    const int32_t parts = (int32_t)OAR_MIN(threads, count);

    for (int32_t i = parts - 1; i >= 0; i--)
        body(context, count * i / parts, count * (i + 1) / parts, i);
}

static const oar_plugin *load(const char *file)
{
    static oar_core services;
    void *library = dlopen(oar__arena_text(test_arena(), TEST_BUILD_FOLDER "/%s", file), RTLD_NOW);

    ck_assert_msg(library, "%s", dlerror());
    services = oar__services;
    services.propose = keep_proposal;
    services.pack = pack_now;
    services.parallel_for = loop_in_turn;
    return ((const oar_plugin *(*)(const oar_core *))dlsym(library, "oar_plugin_entry"))(&services);
}

bool rig_open(int set)
{
    static const char *const names[SET_COUNT] = {"avx2", "avx512", "portable"};
    const bool is_portable = set == SET_COUNT - 1;
    const oar_device_info *device;

    if (!is_portable && !test_is_built("x86_avx"))
        return false;
    setenv("OARLOCK_X86_AVX", names[set], 1);
    host = load("core/.libs/oarlock/host.so");
    plugin = load(is_portable ? "tests/simd/.libs/portable.so" : "core/.libs/oarlock/x86_avx.so");
    if (plugin->list(0, &device) == OAR_OK && strcmp(device->name, names[set]) == 0)
        return true;
    fprintf(stderr, "skipped: the processor lacks %s\n", names[set]);
    return false;
}

/* ---- Trials ---- */

static void start_trial(const rig_case *tried, uint64_t seed)
{
    const uint32_t count = tried->operand_count ? tried->operand_count : OPERANDS;
    const int32_t bias_axis =
        tried->op == OAR_OP_MATMUL || tried->op == OAR_OP_NORMALIZE ? tried->output.rank - 1 : 1;
    const oar_shape shapes[] = {tried->x, tried->weight, TEST_SHAPE(tried->output.dims[bias_axis]),
                                tried->output, tried->output};
    const bool exists[] = {true, count > 1, tried->has_bias, tried->has_residual, true};
    test_random random = {seed};

    oar__arena_clear(&now.arena);
    for (int i = 0; i <= OPERANDS; i++) {
        const double size = i == OAR_PRODUCT_X && tried->x_scale ? tried->x_scale : 1;

        now.values[i] =
            (oar_value){.size = sizeof(oar_value),
                        .dtype = OAR_FLOAT32,
                        .shape = shapes[i],
                        .name = "operand",
                        .is_constant = i == OAR_PRODUCT_WEIGHT && !tried->weight_varies};
        now.operands[i] = exists[i] ? &now.values[i] : NULL;
        if (i < OPERANDS)
            now.tensors[i] =
                test_tensor_in(&now.arena, &random, OAR_FLOAT32, shapes[i], -size, size);
    }
    now.node = (oar_node){sizeof now.node,         tried->op, "tried", now.operands,
                          &now.operands[OPERANDS], count,     1,       tried->attrs};
    now.nodes[0] = &now.node;
}

static void ask(const oar_plugin *asked, int32_t threads)
{
    const oar_request request = {
        sizeof request,   {OAR_FLOAT32, OAR_LAYOUT_NHWC}, threads, now.nodes, 1, now.node.inputs,
        now.node.outputs, now.node.input_count,           1};

    now.proposal_count = 0;
    if (asked->offer(NULL, &request) != OAR_OK)
        ck_abort_msg("the case is declined: %s", oar_last_error());
}

/* A copy of a tensor that goes from nchw to `layout`, or comes back from it. */
static oar_tensor rearrange(oar_tensor tensor, int32_t layout, bool comes_back)
{
    const int64_t count = oar_shape_count(&tensor.shape);
    const int64_t channels = layout == OAR_LAYOUT_NHWC ? tensor.shape.dims[1] : 1;
    const int64_t pixels = count / tensor.shape.dims[0] / channels;
    const float *from = tensor.data;
    float *to = OAR_NEW(&now.arena, float, count);

    for (int64_t plain = 0; plain < count; plain++) {
        const int64_t plane = plain / pixels;
        const int64_t moved =
            (plane / channels * pixels + plain % pixels) * channels + plane % channels;

        to[comes_back ? plain : moved] = from[comes_back ? moved : plain];
    }
    tensor.data = to;
    return tensor;
}

/* With one thread the operands start at a guard, and else they end at one. An output that may take
 * the residual's storage does so for a team of two. */
static oar_tensor run_prepared(const oar_plugin *runner, void *kernel, const proposal *offered,
                               int32_t threads)
{
    const oar_candidate *candidate = &offered->candidate;
    const test_guard_side side = threads == 1 ? TEST_GUARD_BEFORE : TEST_GUARD_AFTER;
    const int64_t scratch_floats = (int64_t)oar__round_up(candidate->scratch_bytes, 64) / 4;
    oar_tensor result = {.dtype = OAR_FLOAT32, .shape = offered->output.value->shape};
    test_guarded memory[OPERANDS + 2] = {0};
    oar_buffer buffers[OPERANDS + 2] = {0};

    for (int i = 0; i < OPERANDS; i++)
        if (offered->inputs[i].value)
            memory[i] =
                test_guard(rearrange(now.tensors[i], offered->inputs[i].form.layout, false), side);
    memory[OPERANDS] = test_guard(result, side);
    memory[OPERANDS + 1] =
        test_guard((oar_tensor){.dtype = OAR_FLOAT32, .shape = TEST_SHAPE(scratch_floats)}, side);
    for (size_t i = 0; i < OAR_LENGTH(memory); i++)
        buffers[i].base = memory[i].data;
    if (threads == 2 && candidate->in_place & 1u << OAR_PRODUCT_RESIDUAL)
        buffers[OAR_PRODUCT_RESIDUAL].base = memcpy(
            memory[OPERANDS].data, memory[OAR_PRODUCT_RESIDUAL].data, memory[OPERANDS].bytes);

    ASSERT_OK(runner->run(kernel, &(oar_binding){sizeof(oar_binding), candidate, buffers,
                                                 &buffers[OPERANDS], buffers[OPERANDS + 1], NULL,
                                                 threads}));
    result.data = memory[OPERANDS].data;
    result = rearrange(result, offered->output.form.layout, true);
    for (size_t i = 0; i < OAR_LENGTH(memory); i++)
        test_unguard(memory[i]);
    return result;
}

static oar_tensor run_candidate(const oar_plugin *runner, int index, int32_t team, int32_t threads)
{
    const proposal *offered = &now.proposals[index];
    const oar_preparation preparation = {
        sizeof preparation, {OAR_FLOAT32, OAR_LAYOUT_NHWC}, team, &offered->candidate};
    void *kernel = NULL;

    now.packed = (oar_packed){0};
    if (runner->prepare)
        ASSERT_OK(runner->prepare(NULL, &preparation, &kernel));

    const oar_tensor result = run_prepared(runner, kernel, offered, threads);
    if (runner->release)
        runner->release(kernel);
    if (now.packed.destroy)
        now.packed.destroy(now.packed.object);
    return result;
}

static oar_tensor first_result(const oar_plugin *runner)
{
    ask(runner, 1);
    return run_candidate(runner, 0, 1, 1);
}

oar_tensor rig_result(const rig_case *tried, uint64_t seed)
{
    start_trial(tried, seed);
    return first_result(plugin);
}

const char *rig_check(const rig_case *tried, uint64_t seed)
{
    static const struct {
        int32_t size, running;
    } teams[] = {{1, 1}, {2, 2}, {16, 16}, {5, 1}};
    oar_tensor alone[MOST_CANDIDATES] = {0};
    const char *names = "";

    start_trial(tried, seed);

    const oar_tensor expected = first_result(host);
    for (size_t t = 0; t < OAR_LENGTH(teams); t++) {
        ask(plugin, teams[t].size);
        for (int i = 0; i < now.proposal_count; i++) {
            const char *name = now.proposals[i].candidate.name;
            const oar_tensor result = run_candidate(plugin, i, teams[t].size, teams[t].running);
            const double error = test_error(result, expected);

            if (t == 0) {
                alone[i] = result;
                names = oar__arena_text(&now.arena, "%s%s ", names, name);
            }
            if (error > (oar_shape_count(&tried->output) < 8 ? 2e-4 : 2e-5) ||
                !test_same_bits(result, alone[i]))
                ck_abort_msg("seed %d: %s of %s by %s for a team of %d has the error %g%s",
                             (int)seed, name, OAR_SHAPE_TEXT(&tried->x),
                             OAR_SHAPE_TEXT(&tried->weight), teams[t].size, error,
                             t ? ", or other bits than alone" : "");
        }
    }
    return names;
}

void rig_expect(const rig_case *tried, uint64_t seed, const char *names)
{
    const char *offered = rig_check(tried, seed);
    ck_assert_msg(strstr(offered, names), "seed %d: %s lacks %s", (int)seed, offered, names);
}

/* ---- Cases ---- */

rig_case rig_draw_epilogue(test_random *random, oar_op op)
{
    rig_case drawn = {.op = op};

    drawn.attrs.epilogue.scale = test_chance(random, 50) ? 1 : 0.25f;
    drawn.attrs.epilogue.activation = (oar_unary_attrs){
        (int32_t)TEST_PICK(random, OAR_UNARY_IDENTITY, OAR_UNARY_RELU, OAR_UNARY_LEAKY_RELU,
                           OAR_UNARY_HARD_SWISH, OAR_UNARY_SWISH, OAR_UNARY_GELU),
        0.2f, 0.5f};
    drawn.has_bias = test_chance(random, 70);
    drawn.has_residual = test_chance(random, 50);
    drawn.weight_varies = test_chance(random, 30);
    return drawn;
}

void rig_shape_conv(rig_case *tried, oar_shape x, int64_t filters)
{
    const oar_window *window = &tried->attrs.conv.window;
    const int64_t groups = tried->attrs.conv.groups;
    const bool is_transposed = tried->op == OAR_OP_CONV_TRANSPOSE;

    tried->x = tried->weight = tried->output = x;
    tried->weight.dims[0] = is_transposed ? x.dims[1] : filters;
    tried->weight.dims[1] = (is_transposed ? filters : x.dims[1]) / groups;
    tried->output.dims[1] = filters;
    for (int32_t axis = 0; axis < x.rank - 2; axis++) {
        const int64_t span = (window->sizes[axis] - 1) * window->dilations[axis] + 1;
        const int64_t rest = span - window->pads_begin[axis] - window->pads_end[axis];
        const int64_t size = x.dims[2 + axis], stride = window->strides[axis];

        tried->weight.dims[2 + axis] = window->sizes[axis];
        tried->output.dims[2 + axis] =
            is_transposed ? (size - 1) * stride + rest : (size - rest) / stride + 1;
    }
}

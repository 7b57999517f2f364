/* The plugin's side of the disk cache. These tests stand in for the core, so that they can see the
 * key, and can answer with an entry that is intact but is no program for this driver. */
#include "base/file.h"
#include "base/map.h"
#include "opencl/driver.h"

#include <oarlock/plugin.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    oar_map entries;    /* of oar_bytes. On NVIDIA, opening the device builds a program too */
    oar_bytes stranger; /* what a key without an entry loads */
    const char *key;    /* the last that was asked for */
    size_t key_size;
    int loads, stores;
    bool widens_result; /* a program has been asked for whose product writes float32 */
} cache;

static void *load(const oar_runtime *runtime, const void *key, uint64_t key_size, uint64_t *size)
{
    (void)runtime;
    const oar_bytes *stored = oar__map_find(&cache.entries, oar__hash(key, key_size));
    const oar_bytes entry = stored ? *stored : cache.stranger;

    cache.loads++;
    cache.key = oar__arena_copy(test_arena(), key, key_size);
    cache.key_size = key_size;
    cache.widens_result |= memmem(key, key_size, "-DRESULT_TYPE=1", 15) != NULL;
    *size = entry.size;
    return entry.data ? memcpy(malloc(*size), entry.data, *size) : NULL;
}

static void store(const oar_runtime *runtime, const void *key, uint64_t key_size, const void *data,
                  uint64_t size)
{
    (void)runtime;
    oar_bytes *entry = OAR_NEW(test_arena(), oar_bytes, 1);

    ck_assert_uint_eq(key_size, cache.key_size);
    ck_assert_mem_eq(key, cache.key, key_size);
    *entry = (oar_bytes){oar__arena_copy(test_arena(), data, size), size};
    ck_assert(oar__map_put(test_arena(), &cache.entries, oar__hash(key, key_size), entry));
    cache.stores++;
}

static oar_status fail_test(oar_status status, const char *format, ...)
{
    ck_abort_msg("the plugin failed: %s", format);
    return status;
}

static void ignore(const oar_runtime *runtime, oar_log_level level, const char *format, ...)
{
    (void)runtime, (void)level, (void)format;
}

static void *allocate(uint64_t bytes)
{
    const size_t rounded = (bytes + 63) / 64 * 64;
    return memset(aligned_alloc(64, rounded), 0, rounded);
}

static oar_candidate proposed;

static oar_status propose(const oar_request *request, const oar_candidate *candidate)
{
    proposed = *candidate;
    proposed.nodes = request->nodes;
    proposed.inputs = oar__arena_copy(test_arena(), candidate->inputs,
                                      candidate->input_count * sizeof(oar_operand));
    proposed.outputs = oar__arena_copy(test_arena(), candidate->outputs, sizeof(oar_operand));
    return OAR_OK;
}

static const oar_plugin *load_plugin(void)
{
    static const oar_core core = {.size = sizeof core,
                                  .fail = fail_test,
                                  .log = ignore,
                                  .allocate = allocate,
                                  .free = free,
                                  .propose = propose,
                                  .cache_load = load,
                                  .cache_store = store};
    const char *path = oar__arena_text(test_arena(), "%s/opencl.so", getenv("OARLOCK_PLUGIN_PATH"));
    void *library = dlopen(path, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());

    const oar_plugin *(*entry)(const oar_core *) = dlsym(library, "oar_plugin_entry");
    return entry(&core);
}

/* Opens the device and prepares a node. `between` may change the graph after the offer. */
static void prepare_node(const oar_plugin *plugin, oar_place place, const oar_node *node,
                         void (*between)(void))
{
    void *device, *kernel;

    ASSERT_OK(plugin->open(NULL, 0, &device));
    ASSERT_OK(plugin->offer(device, &(oar_request){.place = place, .nodes = &node}));
    if (between)
        between();
    ASSERT_OK(plugin->prepare(device, &(oar_preparation){.place = place, .candidate = &proposed},
                              &kernel));
    plugin->release(kernel);
    plugin->close(device);
}

/* One on images, which needs their program. */
static void prepare_an_op(const oar_plugin *plugin)
{
    const oar_value *value = &(oar_value){.dtype = OAR_FLOAT32};
    const oar_node node = {
        .op = OAR_OP_UNARY, .inputs = &value, .outputs = &value, .input_count = 1};

    prepare_node(plugin, (oar_place){OAR_FLOAT32, OAR_LAYOUT_PRIVATE}, &node, NULL);
}

static void assert_in_key(const char *text)
{
    ck_assert_msg(memmem(cache.key, cache.key_size, text, strlen(text)), "no \"%s\"", text);
}

TEST(the_key_holds_the_device_the_driver_the_options_and_the_source)
{
    static const cl_device_info names[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    prepare_an_op(load_plugin());

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char text[256];
        ask_driver(names[i], text, sizeof text);
        assert_in_key(text);
    }
    assert_in_key("-cl-std=CL1.2");
    assert_in_key("CONV_KERNEL(conv_c4w4");
    assert_in_key("KERNEL binary(");
}

TEST(a_binary_that_the_driver_rejects_is_replaced)
{
    static const char foreign[1024] = "the compiled kernels of some other driver";
    const oar_plugin *plugin = load_plugin();
    cache.stranger = (oar_bytes){(const uint8_t *)foreign, sizeof foreign};

    prepare_an_op(plugin);
    const int programs = cache.loads;
    ck_assert_int_gt(programs, 0);
    ck_assert_int_eq(cache.stores, programs);
    prepare_an_op(plugin);
    ck_assert_int_eq(cache.loads, 2 * programs);
    ck_assert_int_eq(cache.stores, programs);
}

static oar_value result = {.dtype = OAR_FLOAT32, .shape = {2, {8, 8}}};

static void give_result_another_producer(void)
{
    static const oar_node cast = {.op = OAR_OP_CAST};
    result.producer = &cast;
}

/* As when the planner splits a product for another place. A cast's result would be float32, which
 * would overflow the halves that were offered. */
TEST(a_program_is_built_for_the_types_that_were_offered)
{
    const oar_value *x = &(oar_value){.dtype = OAR_FLOAT32, .shape = result.shape}, *y = &result;
    const oar_node *reader = &(oar_node){.op = OAR_OP_POOL};
    const oar_node product = {.op = OAR_OP_MATMUL,
                              .inputs = (const oar_value *[]){x, x, NULL, NULL},
                              .outputs = &y,
                              .input_count = 4};
    const oar_plugin *plugin = load_plugin();

    result.producer = &product;
    result.readers = &reader;
    result.reader_count = 1;
    prepare_node(plugin, (oar_place){OAR_FLOAT16, OAR_LAYOUT_NHWC}, &product,
                 give_result_another_producer);
    ck_assert_int_eq(proposed.outputs->form.dtype, OAR_FLOAT16);
    ck_assert(!cache.widens_result);
}

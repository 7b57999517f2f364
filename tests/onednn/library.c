/* Builds of oneDNN that share a file name, and differ in their threads. */
#include "support/network.h"
#include "support/running.h"
#include "support/test.h"

#include <oneapi/dnnl/dnnl.h>

static unsigned posed_runtime;

/* The plugin finds this before the library's own. */
OAR_API const dnnl_version_t *dnnl_version(void)
{
    static dnnl_version_t version = {.major = DNNL_VERSION_MAJOR, .minor = DNNL_VERSION_MINOR};

    version.cpu_runtime = posed_runtime ? posed_runtime : DNNL_CPU_RUNTIME;
    return &version;
}

static void build_relu(test_network *net)
{
    test_output(net, oar__unary(net->graph, OAR_UNARY_RELU, net->inputs[0]));
}

TEST_EACH(a_library_with_threads_of_its_own_is_refused, index, 3)
{
    static const unsigned runtimes[] = {DNNL_RUNTIME_TBB, DNNL_RUNTIME_SYCL,
                                        DNNL_RUNTIME_THREADPOOL};
    posed_runtime = runtimes[index];

    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    oar_predictor *predictor;
    ASSERT_FAILS(oar_predictor_create(test_runtime(), model, TEST_OPTIONS(.places = "cpu_onednn"),
                                      &predictor),
                 OAR_BAD_PLACE, "it must be built for OpenMP");
    oar_model_destroy(model);
}

#include "costs/rig.h"

#include "places/plugins/use.h"

#include <stdlib.h>

#define UNLISTED_US 1000
#define IDLE_US 300

static const price mixed_prices[] = {
    {"fuser: compute linear", 10},
    {"fuser: compute relu", 100},
    {"fuser: compute add", 100},
    {"remote: compute linear", 100},
    {"remote: compute", 10},
    {"remote: ", 5},
    {0},
};

/* ---- The clock ---- */

static _Thread_local double now_us, last_read_us;
static oar_model *latest_model;
static oar_tensor latest_input;

double read_clock(void) __asm__("__wrap_oar__now_us");

/* Time also passes without any logged work, so that every wait ends. */
double read_clock(void)
{
    now_us += now_us == last_read_us ? UNLISTED_US : 0;
    return last_read_us = now_us;
}

static double with_waking(const test_rig *r, const char *work, double time_us)
{
    static _Thread_local double idle_us, awake_us;

    if (strncmp(work, "remote", strlen("remote")) != 0) {
        idle_us += time_us;
        return time_us;
    }
    if (idle_us > IDLE_US)
        awake_us = 0;
    idle_us = 0;
    time_us *= awake_us < r->waking_us ? 2 : 1;
    awake_us += time_us;
    return time_us;
}

/* Work is logged as "PLUGIN: WHAT ELEMENTS". */
static void charge(void *context, oar_log_level level, const char *message)
{
    static char last_plugin;
    test_rig *r = context;
    const double elements = strtod(strrchr(message, ' '), NULL);
    const price *found = r->prices;

    r->warning_count += level == OAR_LOG_WARNING;
    if (!elements)
        return;
    while (found->work && strncmp(message, found->work, strlen(found->work)) != 0)
        found++;
    now_us +=
        with_waking(r, message, (found->work ? found->time_us : UNLISTED_US) * elements / 100);
    now_us += last_plugin != message[0] ? r->switch_us : 0;
    last_plugin = message[0];
    r->work_count++;
}

test_rig *rig(void)
{
    static test_rig the_rig = {.prices = mixed_prices};

    if (!the_rig.cache) {
        use_test_plugins();
        the_rig.cache = test_new_folder();
        the_rig.plugins = test_new_folder();
    }
    return &the_rig;
}

/* ---- Models ---- */

static const char *const plain_names[] = {"a", "b", NULL};

static const oar_value *begin(test_network *net)
{
    net->graph->source_name = ((const char *const *)net->context)[0];
    return oar__unary_with(net->graph, OAR_UNARY_LINEAR, net->inputs[0], -2, 0.25f);
}

static void finish(test_network *net, const oar_value *x)
{
    net->graph->source_name = ((const char *const *)net->context)[1];
    x = oar__unary(net->graph, OAR_UNARY_RELU, x);
    net->graph->source_name = "y0";
    test_output(net, oar__binary(net->graph, OAR_BINARY_ADD, x, x));
}

static void build_chain(test_network *net)
{
    finish(net, begin(net));
}

static void build_fan(test_network *net)
{
    const oar_value *a = begin(net);

    test_output(net, oar__unary(net->graph, OAR_UNARY_RELU, a));
    test_output(net, oar__binary(net->graph, OAR_BINARY_ADD, a, a));
}

static void build_dense(test_network *net)
{
    const oar_value *weight = test_weight(net, TEST_SHAPE(10, 200), -1, 1);
    const oar_value *bias = test_weight(net, TEST_SHAPE(200), -1, 1);
    const oar_value *product = oar__matmul(net->graph, net->inputs[0], weight, false, false);

    test_output(net, oar__unary(net->graph, OAR_UNARY_RELU,
                                oar__binary(net->graph, OAR_BINARY_ADD, product, bias)));
}

static void build_stages(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *a = begin(net);

    graph->source_name = "filter";

    const oar_value *row = oar__reshape(graph, a, &TEST_SHAPE(oar_shape_count(&a->shape)));
    const oar_value *mask =
        oar__compare(graph, OAR_COMPARE_LESS, oar__scalar(graph, OAR_FLOAT32, 0), row);

    finish(net, oar__take(graph, row, oar__true_positions(graph, mask), 0));
}

static oar_model *model_of(void (*build)(test_network *), const char *const *names, size_t outputs)
{
    return test_model(&(test_recipe){.build = build, .context = names, .output_count = outputs});
}

oar_model *named_chain_model(const char *const *names)
{
    return model_of(build_chain, names, 1);
}

oar_model *chain_model(void)
{
    return named_chain_model(plain_names);
}

oar_model *fan_model(void)
{
    return model_of(build_fan, plain_names, 2);
}

oar_model *dense_model(void)
{
    return model_of(build_dense, NULL, 1);
}

oar_model *stages_model(void)
{
    return model_of(build_stages, plain_names, 1);
}

/* ---- Predictors ---- */

oar_runtime *rig_runtime(void)
{
    test_rig *r = rig();
    const char *path =
        oar__arena_text(test_arena(), "%s:%s", r->plugins, getenv("OARLOCK_PLUGIN_PATH"));
    oar_runtime *runtime;

    ASSERT_OK(oar_runtime_create(&(oar_runtime_options){.size = sizeof(oar_runtime_options),
                                                        .plugin_path = path,
                                                        .cache_folder = r->cache,
                                                        .log = charge,
                                                        .log_context = r},
                                 &runtime));
    return runtime;
}

oar_status rig_create(oar_model *model, const oar_predictor_options *options,
                      oar_predictor **predictor)
{
    oar_runtime *runtime = rig_runtime();
    oar_predictor_options own = *options;

    oar_model_destroy(latest_model);
    latest_model = model;
    own.threads = own.threads ? own.threads : 1;

    const oar_status status = oar_predictor_create(runtime, model, &own, predictor);
    oar_runtime_destroy(runtime);
    return status;
}

static oar_status plan_rows(oar_predictor *predictor, int64_t rows, const oar_plan_report **plan)
{
    rig()->work_count = 0;
    latest_input = test_random_tensor(1, TEST_SHAPE(rows, 10));
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &latest_input));
    return oar_predictor_plan(predictor, plan);
}

oar_status rig_try(oar_model *model, const oar_predictor_options *options)
{
    oar_predictor *predictor;
    const oar_plan_report *plan;
    oar_status status = rig_create(model, options, &predictor);

    if (status == OAR_OK)
        status = plan_rows(predictor, ROWS, &plan);
    oar_predictor_destroy(predictor);
    return status;
}

const oar_plan_report *rig_resize(oar_predictor *predictor, int64_t rows)
{
    const oar_plan_report *plan;

    ASSERT_OK(plan_rows(predictor, rows, &plan));
    return plan;
}

oar_predictor *rig_plan(oar_model *model, const oar_predictor_options *options)
{
    oar_predictor *predictor;

    ASSERT_OK(rig_create(model, options, &predictor));
    rig_resize(predictor, ROWS);
    return predictor;
}

void rig_expect(oar_predictor *predictor, const char *steps)
{
    const char *found = test_computing_steps(predictor);

    ck_assert_msg(strcmp(found, steps) == 0, "%s, not %s:\n%s", found, steps,
                  test_plan_text(predictor));
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_double_le(test_error_from_host(predictor, latest_model, &latest_input), 1e-5);
    oar_predictor_destroy(predictor);
}

const char *rig_export(oar_predictor *predictor,
                       oar_status (*write)(oar_predictor *predictor, const char **json))
{
    const char *json;

    ASSERT_OK(write(predictor, &json));
    return oar__arena_text(test_arena(), "%s", json);
}

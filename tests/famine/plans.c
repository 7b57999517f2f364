/* Runtimes, and plans: by priority, by cost, from a file, in stages, and tuned. */
#include "backend/registry.h"
#include "base/memory.h"
#include "famine/story.h"
#include "support/network.h"
#include "support/sample.h"

#include <oarlock/inspection.h>
#include <oarlock/placement.h>
#include <oarlock/tuning.h>

#define BOTH TEST_VECTOR_PLUGIN ",host"

static oar_model *model;
static oar_tensor inputs[2];

static void build_layer(test_network *net)
{
    const oar_value *product = test_conv(net, net->inputs[0], 2, 3);
    test_output(net, oar__unary(net->graph, OAR_UNARY_RELU, product));
}

static void build_two_stages(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *x =
        oar__reshape(graph, net->inputs[0], &TEST_SHAPE(oar_shape_count(&net->inputs[0]->shape)));
    const oar_value *mask =
        oar__compare(graph, OAR_COMPARE_LESS, oar__scalar(graph, OAR_FLOAT32, 0), x);

    test_output(net, oar__take(graph, x, oar__true_positions(graph, mask), 0));
}

static oar_model *model_of(void (*build)(test_network *))
{
    return test_model(&(test_recipe){.build = build});
}

static void play_on(oar_model *given, story_fn *story, const void *context)
{
    model = given;
    inputs[0] = test_random_tensor(1, TEST_SHAPE(1, 3, 2, 2));
    inputs[1] = test_random_tensor(2, TEST_SHAPE(1, 3, 4, 4));
    play_starving(story, context);
    oar_model_destroy(model);
}

static void note_text(const char *text)
{
    note(text, strlen(text));
}

static void find_plugins(const void *context)
{
    oar_runtime *runtime;
    const oar_plugin_report *report;

    INSIST(oar_runtime_create(context, &runtime));
    for (size_t i = 0; i < oar_runtime_plugin_count(runtime); i++) {
        const oar_backend *backend = runtime->backends.items[i];

        note_text(backend->report.name);
        note_text(backend->report.problem ? backend->report.problem : "");
        if (backend->plugin && backend->plugin->role == OAR_ROLE_REFERENCE) {
            INSIST(oar_runtime_plugin(runtime, i, &report));
            note(&report->device_count, sizeof report->device_count);
        }
    }
    oar_runtime_destroy(runtime);
}

TEST(a_runtime_has_all_its_plugins_or_is_not_made)
{
    play_starving(find_plugins, NULL);
}

static void run_with_a_clone(const void *options)
{
    oar_predictor *source = make_predictor(model, *(const oar_predictor_options *)options), *clone;
    const oar_plan_report *report;

    run_and_note(source, &inputs[0], 1);
    INSIST(oar_predictor_clone(source, &clone));
    run_and_note(clone, &inputs[1], 1);
    INSIST(oar_predictor_plan(clone, &report));
    for (size_t i = 0; i < report->step_count; i++)
        note_text(report->steps[i]->place);
    oar_predictor_destroy(clone);
    run_and_note(source, &inputs[1], 1);
    oar_predictor_destroy(source);
}

TEST(a_family_plans_by_priority)
{
    play_on(test_is_full() ? test_sample_model() : model_of(build_layer), run_with_a_clone,
            TEST_OPTIONS(.places = BOTH));
}

TEST(a_family_plans_by_cost)
{
    play_on(
        model_of(build_layer), run_with_a_clone,
        TEST_OPTIONS(.places = BOTH, .policy = OAR_POLICY_COST, .measuring = OAR_MEASURE_NEVER));
}

TEST(a_family_plans_in_stages)
{
    play_on(model_of(build_two_stages), run_with_a_clone, TEST_OPTIONS(.places = "host"));
}

static void solve_and_follow(const void *places)
{
    oar_predictor *predictor = make_predictor(model, (oar_predictor_options){.places = places});
    const char *problem;
    char *plan;

    INSIST(oar_predictor_set_input(predictor, 0, &inputs[0]));
    INSIST(oar_predictor_export_problem(predictor, &problem));
    note_text(problem);
    INSIST(oar_solve_exported(problem, &plan));
    note_text(plan);
    oar_predictor_destroy(predictor);

    predictor = make_predictor(model, (oar_predictor_options){.plan = plan});
    oar_free_text(plan);
    run_and_note(predictor, &inputs[0], 1);
    INSIST(oar_predictor_export_plan(predictor, &problem));
    note_text(problem);
    oar_predictor_destroy(predictor);
}

TEST(plans_and_problems_pass_through_json)
{
    play_on(model_of(build_layer), solve_and_follow, BOTH);
}

static void time_and_inspect(const void *options)
{
    oar_predictor *predictor = make_predictor(model, *(const oar_predictor_options *)options);
    const oar_check_report *report;
    const oar_profile *profile;

    INSIST(oar_predictor_set_input(predictor, 0, &inputs[0]));
    INSIST(oar_predictor_profile(predictor, 1, &profile));
    INSIST(oar_predictor_check(predictor, 0, &report));
    ck_assert_ptr_null(report->first_fault);
    oar_predictor_destroy(predictor);
}

TEST(a_plan_is_profiled_and_checked)
{
    play_on(model_of(build_layer), time_and_inspect, TEST_OPTIONS(.places = BOTH));
}

static void tune(const void *options)
{
    const oar_tuning_sample samples[] = {{.inputs = &inputs[0]}, {.inputs = &inputs[0]}};
    oar_runtime *runtime = story_runtime();
    oar_tuning *tuning;

    INSIST(oar_tune(runtime, model, samples, OAR_LENGTH(samples), options, &tuning));
    note(&tuning->outcome, sizeof tuning->outcome);
    note_text(tuning->plan);
    oar_tuning_destroy(tuning);
}

TEST_EACH(a_tuning_comes_to_the_same_plan, unused, test_is_built(TEST_VECTOR_PLUGIN))
{
    play_on(model_of(build_layer), tune,
            &(oar_tuning_options){.size = sizeof(oar_tuning_options),
                                  .max_error = 0.05,
                                  .places = TEST_VECTOR_PLUGIN "," TEST_VECTOR_PLUGIN ":int8",
                                  .threads = 1,
                                  .held_out = 1,
                                  .is_untimed = true});
}

#include "support/running.h"

#include "base/memory.h"
#include "base/shape.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MAX_PLACES 16

/* Check's messages are cut at 4096 bytes. */
#define MAX_PLAN_TEXT 3000

static const struct {
    const char *plugin, *place;
} known_places[] = {
    {"host", "host"},
    {"cpu_onednn", "cpu_onednn"},
    {"opencl", "opencl:fp32:nhwc"},
    {"opencl", "opencl:fp16:nhwc"},
    {"opencl", "opencl:fp32:image"},
    {"opencl", "opencl:fp16:image"},
};

static const char *places_to_test[MAX_PLACES];

typedef struct log_entry {
    oar_log_level level;
    const char *message;
} log_entry;

static struct {
    pthread_mutex_t lock;
    oar_arena arena;
    OAR_LIST(log_entry) entries;
} logged = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool test_is_built(const char *plugin)
{
    return strstr(OAR_BUILT_PLUGINS, plugin) != NULL;
}

int test_place_count(void)
{
    static int count;
    const char *chosen = getenv("OARLOCK_TEST_PLACES");

    if (count > 0)
        return count;

    char *rest = chosen && *chosen ? oar__arena_text(test_arena(), "%s", chosen) : NULL;
    while (rest && count < MAX_PLACES)
        places_to_test[count++] = strsep(&rest, ",");
    if (count == 0)
        for (size_t i = 0; i < OAR_LENGTH(known_places); i++)
            if (test_is_built(known_places[i].plugin))
                places_to_test[count++] = known_places[i].place;
    return count;
}

const char *test_place(int index)
{
    return index < test_place_count() ? places_to_test[index] : NULL;
}

double test_tolerance(const char *places)
{
    return strstr(places, "fp16") ? 3e-2 : 1e-4;
}

static void keep_message(void *context, oar_log_level level, const char *message)
{
    (void)context;
    pthread_mutex_lock(&logged.lock);
    const log_entry entry = {level, oar__arena_text(&logged.arena, "%s", message)};
    ck_assert(entry.message && OAR_APPEND(&logged.arena, logged.entries, entry));
    pthread_mutex_unlock(&logged.lock);
}

size_t test_count_log(oar_log_level level, const char *words)
{
    size_t count = 0;

    for (size_t i = 0; i < logged.entries.count; i++) {
        const log_entry *entry = &logged.entries.items[i];
        count += entry->level == level && strstr(entry->message, words);
    }
    return count;
}

void test_forget_log(void)
{
    logged.entries.count = 0;
}

const char *test_new_folder(void)
{
    char *folder = oar__arena_text(test_arena(), "%s", TEST_BUILD_FOLDER "/tests/cache/XXXXXX");

    mkdir(TEST_BUILD_FOLDER "/tests/cache", S_IRWXU);
    ck_assert(mkdtemp(folder));
    return folder;
}

oar_runtime *test_runtime(void)
{
    static oar_runtime *runtime;
    const oar_runtime_options options = {.size = sizeof options, .log = keep_message};

    if (!runtime)
        ASSERT_OK(oar_runtime_create(&options, &runtime));
    return runtime;
}

oar_predictor *test_predictor(oar_model *model, const oar_predictor_options *options)
{
    oar_predictor *predictor;

    ASSERT_OK(oar_predictor_create(test_runtime(), model, options, &predictor));
    return predictor;
}

void test_run(oar_predictor *predictor, const oar_tensor *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ASSERT_OK(oar_predictor_set_input(predictor, i, &inputs[i]));
    ASSERT_OK(oar_predictor_run(predictor));
}

oar_predictor *test_predict(oar_model *model, const oar_predictor_options *options,
                            const oar_tensor *inputs)
{
    oar_predictor *predictor = test_predictor(model, options);

    test_run(predictor, inputs, oar_model_describe(model)->input_count);
    return predictor;
}

oar_predictor *test_reference(oar_model *model, const oar_predictor_options *options,
                              const oar_tensor *inputs)
{
    return test_predict(model,
                        TEST_OPTIONS(.places = "host", .threads = 1,
                                     .disabled_passes = OAR_PASS_ALL, .reuse = OAR_REUSE_NONE,
                                     .fetches = options ? options->fetches : NULL,
                                     .fetch_count = options ? options->fetch_count : 0),
                        inputs);
}

oar_tensor test_result(const oar_predictor *predictor, size_t index)
{
    oar_tensor result;

    ASSERT_OK(oar_predictor_output(predictor, index, &result));
    return result;
}

double test_worst_error(const oar_predictor *predictor, oar_predictor *reference)
{
    const size_t count = test_plan(reference)->output_count;
    double worst = 0;

    for (size_t i = 0; i < count; i++)
        worst = fmax(worst, test_error(test_result(predictor, i), test_result(reference, i)));
    return worst;
}

double test_error_from_host(const oar_predictor *predictor, oar_model *model,
                            const oar_tensor *inputs)
{
    oar_predictor *reference = test_reference(model, NULL, inputs);
    const double error = test_worst_error(predictor, reference);

    oar_predictor_destroy(reference);
    return error;
}

const oar_plan_report *test_plan(oar_predictor *predictor)
{
    const oar_plan_report *plan;

    ASSERT_OK(oar_predictor_plan(predictor, &plan));
    return plan;
}

/* The part of a place after its plugin and device. */
static const char *precision_and_layout(const char *place)
{
    return place + strcspn(place, ":");
}

bool test_is_on(const oar_step_report *step, const char *place)
{
    const size_t plugin_length = strcspn(place, "@:");
    const char *wanted = precision_and_layout(place);

    return strcspn(step->place, "@:") == plugin_length &&
           strncmp(step->place, place, plugin_length) == 0 &&
           strncmp(precision_and_layout(step->place), wanted, strlen(wanted)) == 0;
}

static bool is_of(const oar_step_report *step, const char *op_or_kind)
{
    return !op_or_kind || strcmp(step->op, op_or_kind) == 0 || strcmp(step->kind, op_or_kind) == 0;
}

size_t test_count_steps(oar_predictor *predictor, const char *op_or_kind, const char *place)
{
    const oar_plan_report *plan = test_plan(predictor);
    size_t count = 0;

    for (size_t i = 0; i < plan->step_count; i++)
        count += is_of(plan->steps[i], op_or_kind) && (!place || test_is_on(plan->steps[i], place));
    return count;
}

const oar_step_report *test_last_step(oar_predictor *predictor, const char *op_or_kind)
{
    const oar_plan_report *plan = test_plan(predictor);
    size_t end = plan->step_count;

    while (end > 0 && !is_of(plan->steps[end - 1], op_or_kind))
        end--;
    ck_assert_msg(end > 0, "the plan has no %s:\n%s", op_or_kind, test_plan_text(predictor));
    return plan->steps[end - 1];
}

const char *test_computing_steps(oar_predictor *predictor)
{
    const oar_plan_report *plan = test_plan(predictor);
    const char *text = "";

    for (size_t i = 0; i < plan->step_count; i++) {
        const oar_step_report *step = plan->steps[i];
        if (strcmp(step->kind, "compute") == 0)
            text = oar__arena_text(test_arena(), "%s%.*s*%zu ", text,
                                   (int)strcspn(step->place, "@:"), step->place, step->node_count);
    }
    return text;
}

const char *test_plan_text(oar_predictor *predictor)
{
    const oar_plan_report *plan = test_plan(predictor);
    const char *text = "";

    for (size_t i = 0; text && i < plan->step_count && strlen(text) < MAX_PLAN_TEXT; i++) {
        const oar_step_report *step = plan->steps[i];
        text = oar__arena_text(test_arena(), "%s  %s %s, %s on %s\n", text, step->detail,
                               OAR_SHAPE_TEXT(&step->shape), step->kernel, step->place);
    }
    return text ? text : "";
}

void test_assert_ran_on(oar_predictor *predictor, const char *op, const char *place)
{
    const char *reason = test_last_step(predictor, op)->reason;

    reason = oar__arena_text(test_arena(), "%s", reason);
    ck_assert_msg(test_count_steps(predictor, op, place) == test_count_steps(predictor, op, NULL),
                  "%s should run on %s (%s):\n%s", op, place, reason, test_plan_text(predictor));
}

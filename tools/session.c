#include "session.h"

#include "files.h"
#include "lod.h"
#include "tensor.h"

#include <stdlib.h>

static void show_log(void *context, oar_log_level level, const char *message)
{
    const session *work = context;

    if (level == OAR_LOG_WARNING)
        remark("warning: %s", message);
    else if (work->given->verbose)
        remark("%s", message);
}

bool open_runtime(session *work)
{
    const oar_runtime_options options = {
        .size = sizeof options,
        .cache_folder = work->given->cache_folder,
        .log = show_log,
        .log_context = work,
        .plugin_options = work->given->plugin_options.items,
        .plugin_option_count = work->given->plugin_options.count,
    };
    return succeeded(oar_runtime_create(&options, &work->runtime));
}

/* --weights names another model, or else bare weights. One that is damaged is not taken for them.
 */
static bool choose_weights(const char *path, oar_model_options *options, oar_model **donor)
{
    const oar_model_options own = {.size = sizeof own, .weight_fold = options->weight_fold};
    const oar_status status = oar_model_open(path, &own, donor);

    if (status == OAR_UNSUPPORTED || status == OAR_BAD_FILE) {
        options->weights_path = path;
        return true;
    }
    options->weight_donor = *donor;
    options->weight_fold = 0;
    return succeeded(status);
}

static bool trains(const arguments *given)
{
    const oar_model_options options = {
        .size = sizeof options, .weights_optional = true, .weight_fold = given->weight_fold};
    oar_model *model;
    const bool found = oar_model_open(given->model, &options, &model) == OAR_OK &&
                       oar_model_describe(model)->trains;

    oar_model_destroy(model);
    return found;
}

/* A training program needs its own weights for those that are not drawn, such as the learning rate.
 * So there it is the predictor that draws. */
bool open_model(session *work, bool weights_optional)
{
    const arguments *given = work->given;
    oar_model *donor = NULL;
    oar_model_options options = {.size = sizeof options,
                                 .weights_optional = weights_optional,
                                 .weight_fold = given->weight_fold,
                                 .draws_weights = given->weight_seed.is_given && !trains(given),
                                 .seed = given->weight_seed.value};

    const bool is_open = (!given->weights || choose_weights(given->weights, &options, &donor)) &&
                         succeeded(oar_model_open(given->model, &options, &work->model));
    oar_model_destroy(donor);
    work->info = oar_model_describe(work->model);
    return is_open;
}

bool draw_variables(const session *work)
{
    const seed_option seed = work->given->weight_seed;

    return !seed.is_given || !work->info->trains ||
           succeeded(oar_predictor_draw_variables(work->predictor, seed.value));
}

static void show_measuring(void *context, size_t done, size_t total)
{
    (void)context;
    show_progress("timing kernels", done, total);
}

static bool create_predictor(session *work, const char *plan)
{
    const arguments *given = work->given;
    const oar_predictor_options options = {
        .size = sizeof options,
        .places = given->places,
        .strict = given->strict,
        .threads = given->threads,
        .disabled_passes = given->disabled_passes,
        .reuse = given->reuse,
        .fetches = given->fetches.items,
        .fetch_count = given->fetches.count,
        .policy = chosen_policy(given),
        .measuring = given->measures         ? OAR_MEASURE_EACH_SHAPE
                     : given->never_measures ? OAR_MEASURE_NEVER
                                             : OAR_MEASURE_DEFAULT,
        .measuring_seconds = given->measuring_seconds,
        .pins = given->pins.items,
        .pin_count = given->pins.count,
        .plan = plan,
        .on_measuring = show_measuring,
    };
    return succeeded(oar_predictor_create(work->runtime, work->model, &options, &work->predictor));
}

bool open_predictor(session *work)
{
    const arguments *given = work->given;
    file_contents plan = {0};
    const bool is_open = (!given->given_plan || read_text_file(given->given_plan, &plan)) &&
                         open_model(work, false) && open_runtime(work) &&
                         create_predictor(work, plan.data);

    free(plan.data);
    if (!is_open)
        return false;
    work->inputs = allocate(work->info->input_count, sizeof *work->inputs);
    work->lods = allocate(work->info->input_count, sizeof *work->lods);
    return work->inputs && work->lods && (work->is_training || draw_variables(work)) &&
           (!given->evaluates || !work->info->trains ||
            succeeded(oar_predictor_set_training(work->predictor, false)));
}

void close_session(session *work)
{
    oar_predictor_destroy(work->predictor);
    for (size_t i = 0; work->inputs && i < work->info->input_count; i++)
        free_tensor(&work->inputs[i]);
    for (size_t i = 0; work->lods && i < work->info->input_count; i++)
        free_lod(&work->lods[i]);
    free(work->inputs);
    free(work->lods);
    oar_model_destroy(work->model);
    oar_runtime_destroy(work->runtime);
}

size_t count_outputs(const session *work)
{
    return work->info->output_count + work->given->fetches.count;
}

const char *output_name(const session *work, size_t index)
{
    const size_t own = work->info->output_count;
    return index < own ? work->info->outputs[index].name : work->given->fetches.items[index - own];
}

bool feed_inputs(session *work)
{
    /* Only the predictor's own copy of an input can be reused. */
    const bool copies = work->given->reuse == OAR_REUSE_ALL;

    for (size_t i = 0; i < work->info->input_count; i++)
        if (!succeeded((copies ? oar_predictor_set_input
                               : oar_predictor_borrow_input)(work->predictor, i, &work->inputs[i])))
            return false;
    return true;
}

static bool succeeded_with_inputs(session *work, oar_status status)
{
    work->was_cancelled = status == OAR_CANCELLED;
    if (work->was_cancelled)
        return false;
    if (succeeded(status))
        return true;

    if (work->lacks_sequences)
        remark("the model declares sequences for the input '%s'; give their offsets with --lod",
               work->lacks_sequences);
    return false;
}

bool run_predictor(session *work)
{
    return succeeded_with_inputs(work, oar_predictor_run(work->predictor));
}

bool plan_predictor(session *work, const oar_plan_report **report)
{
    return succeeded_with_inputs(work, oar_predictor_plan(work->predictor, report));
}

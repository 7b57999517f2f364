#include "fuzz/running.h"

#include "base/hash.h"
#include "base/shape.h"
#include "fuzz/readers.h"
#include "import/supply.h"
#include "runtime/model.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

/* A valid model may take any time. Counts decide before a clock does, so that a round repeats. */
#define MEMORY_LIMIT (16 << 20)
#define MAX_INPUT_ELEMENTS (1 << 16)
#define MAX_MULTIPLY_ADDS 1e6
#define CANCEL_SECONDS 2

/* What an open dimension becomes. */
#define ROWS 2

/* The sanitizers would take many minutes to compile the vector kernels. So any plugin but host is
 * that of the ordinary build, where only a crash or a hang shows. */
#define PLUGIN_PATH                                                                                \
    TEST_BUILD_FOLDER "/plugins/host/.libs:" TEST_SOURCE_FOLDER "/build/core/.libs/oarlock"

static oar_runtime *runtime;
static oar_predictor *volatile running;

static void cancel_run(int signal)
{
    (void)signal;
    if (running)
        oar_predictor_cancel(running); // NOLINT(bugprone-signal-handler): it is made for this
}

void fuzz_start(void)
{
    const oar_runtime_options options = {.size = sizeof options,
                                         .plugin_path = PLUGIN_PATH,
                                         .cache_folder = TEST_BUILD_FOLDER "/tests/cache"};

    oar_set_memory_limit(MEMORY_LIMIT);
    fuzz_require(oar_runtime_create(&options, &runtime) == OAR_OK, "a runtime");
    signal(SIGVTALRM, cancel_run);
}

/* Integers are 0 or 1, which suits indices and masks alike. */
static void fill(oar_dtype dtype, uint8_t *data, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (dtype == OAR_FLOAT32)
            ((float *)data)[i] = (float)(i * 7 % 11) / 4 - 0.5f;
        else
            data[i * oar_dtype_size(dtype)] = i % 3 != 1;
    }
}

bool fuzz_supply_weights(oar_model *model)
{
    oar_program *program = &model->program;

    if (program->info.has_weights || oar__draw_weights(program, 0) == OAR_OK)
        return true;
    for (size_t i = 0; i < program->variables.count; i++) {
        oar_variable *weight = program->variables.items[i];
        const oar_tensor_info *declared = &weight->declared;
        if (!weight->is_weight || weight->data)
            continue;

        uint8_t *data = oar__arena_array(&program->arena,
                                         oar__tensor_bytes(declared->dtype, &declared->shape), 1);
        if (!data)
            return false;
        fill(declared->dtype, data, oar_shape_count(&declared->shape));
        weight->data = data;
    }
    program->info.has_weights = true;
    return true;
}

static bool make_shape(oar_shape *shape)
{
    double count = 1;

    if (shape->rank < 0)
        *shape = (oar_shape){2, {ROWS, ROWS}};
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 0)
            shape->dims[axis] = ROWS;
        count *= shape->dims[axis] ? (double)shape->dims[axis] : 1;
    }
    return count <= MAX_INPUT_ELEMENTS;
}

/* Two sequences at each level. */
static bool set_sequences(oar_predictor *predictor, size_t index, int32_t levels, int64_t rows)
{
    const int64_t outer[] = {0, 1, 2}, inner[] = {0, rows / 2, rows};
    oar_lod lod = {.level_count = levels < OAR_MAX_LOD_LEVELS ? levels : OAR_MAX_LOD_LEVELS};

    for (size_t level = 0; level < lod.level_count; level++) {
        lod.levels[level].offsets = level + 1 < lod.level_count ? outer : inner;
        lod.levels[level].count = 3;
    }
    return oar_predictor_set_lod(predictor, index, &lod) == OAR_OK;
}

static bool set_input(oar_predictor *predictor, size_t index, const oar_program *program)
{
    const oar_tensor_info *declared = &program->info.inputs[index];
    const int32_t levels = declared->lod_levels ? declared->lod_levels : program->lod_levels > 0;
    oar_tensor tensor = {declared->dtype, declared->shape, NULL};
    if (!make_shape(&tensor.shape))
        return false;

    uint8_t *data = calloc(oar__tensor_bytes(tensor.dtype, &tensor.shape) + 1, 1);
    fuzz_require(data, "memory for an input");
    fill(tensor.dtype, data, oar_shape_count(&tensor.shape));
    tensor.data = data;

    const bool is_set = oar_predictor_set_input(predictor, index, &tensor) == OAR_OK;
    free(data);
    return is_set && (levels <= 0 || !tensor.shape.rank ||
                      set_sequences(predictor, index, levels, tensor.shape.dims[0]));
}

oar_predictor *fuzz_predictor(oar_model *model, oar_predictor_options options)
{
    const oar_model_info *info = oar_model_describe(model);
    const char *places = getenv("OARLOCK_FUZZ_PLACES");
    oar_predictor *predictor;

    options.size = sizeof options;
    options.places = places ? places : "host";
    options.threads = 1;
    if (oar_predictor_create(runtime, model, &options, &predictor) != OAR_OK)
        return NULL;
    for (size_t i = 0; i < info->input_count; i++) {
        if (!set_input(predictor, i, &model->program)) {
            oar_predictor_destroy(predictor);
            return NULL;
        }
    }
    return predictor;
}

static bool plan_and_run(oar_predictor *predictor, size_t output_count)
{
    const oar_plan_report *plan;
    double multiply_adds = 0;
    oar_tensor output;

    if (oar_predictor_plan(predictor, &plan) != OAR_OK)
        return false;
    for (size_t i = 0; i < plan->step_count; i++)
        multiply_adds += (double)plan->steps[i]->multiply_adds;
    if (multiply_adds > MAX_MULTIPLY_ADDS)
        return true;
    if (oar_predictor_run(predictor) != OAR_OK)
        return false;

    for (size_t i = 0; i < output_count; i++) {
        fuzz_require(oar_predictor_output(predictor, i, &output) == OAR_OK, "an output");
        (void)oar__hash(output.data, oar__tensor_bytes(output.dtype, &output.shape));
    }
    return true;
}

bool fuzz_run(oar_model *model, oar_predictor_options options)
{
    oar_predictor *predictor = running = fuzz_predictor(model, options);

    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = CANCEL_SECONDS}, NULL);
    const bool has_run =
        predictor && plan_and_run(predictor, oar_model_describe(model)->output_count);
    running = NULL;
    oar_predictor_destroy(predictor);
    return has_run;
}

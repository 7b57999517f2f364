#include "fuzz/readers.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/memory.h"
#include "fuzz/running.h"
#include "plan/costs/table.h"
#include "tools/columns.h"
#include "tools/npy.h"
#include "tools/numbers.h"
#include "tools/tensor.h"

#include <oarlock/placement.h>

#include <stdlib.h>
#include <string.h>

#define HOUSING TEST_SOURCE_FOLDER "/examples/housing"
#define MODEL_FOLDER TEST_BUILD_FOLDER "/tests/fuzz/model"

void fuzz_require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "could not get %s: %s\n", what, oar_last_error());
        abort();
    }
}

/* With a zero byte after it, for free(). */
static char *copy_of(oar_bytes contents)
{
    char *copy = calloc(contents.size + 1, 1);

    fuzz_require(copy, "memory for a copy");
    return memcpy(copy, contents.data, contents.size);
}

/* ---- Models ---- */

/* Destroys the model, which is NULL if it did not open. */
static bool run_opened(oar_model *model)
{
    const bool has_run =
        model && fuzz_supply_weights(model) && fuzz_run(model, (oar_predictor_options){0});

    oar_model_destroy(model);
    return has_run;
}

static bool open_and_run(oar_bytes program, oar_bytes weights, oar_model_options options)
{
    oar_model *model;

    options.size = sizeof options;
    oar_model_open_memory(program.data, program.size, weights.data, weights.size, &options, &model);
    return run_opened(model);
}

/* The seeds call a weight's own file, and ONNX's external data, "w". */
static bool open_files_and_run(oar_bytes program, oar_bytes weights, oar_model_options options)
{
    oar_model *model;

    options.size = sizeof options;
    fuzz_require(oar__make_folders(MODEL_FOLDER, 0777) == OAR_OK &&
                     oar__write_file(MODEL_FOLDER "/__model__", &program, 1) == OAR_OK &&
                     oar__write_file(MODEL_FOLDER "/w", &weights, 1) == OAR_OK,
                 MODEL_FOLDER);
    oar_model_open(MODEL_FOLDER, &options, &model);
    return run_opened(model);
}

static bool read_whole_model(oar_bytes contents)
{
    return open_and_run(contents, (oar_bytes){0}, (oar_model_options){0});
}

static bool read_bare_program(oar_bytes contents)
{
    return open_and_run(contents, (oar_bytes){0}, (oar_model_options){.weights_optional = true});
}

/* A program, the mark, a byte, and the weights. The byte is the fold, and 128 more to open the two
 * as files. A merged model needs no mark. */
static bool read_weights(oar_bytes contents)
{
    static const char mark[] = "<weights>";
    const char *found = memmem(contents.data, contents.size, mark, strlen(mark));
    const size_t size = found ? (size_t)(found - (const char *)contents.data) : contents.size;

    if (!found || size + sizeof mark > contents.size)
        return read_whole_model(contents);

    const uint8_t way = found[strlen(mark)];
    return (way < 128 ? open_and_run : open_files_and_run)(
        (oar_bytes){contents.data, size}, oar__bytes_after(contents, size + sizeof mark),
        (oar_model_options){.weight_fold = way % 128});
}

/* Each is opened once. Only a model that does not train is ever timed. */
static oar_model *housing(bool trains)
{
    static oar_model *models[2];
    const char *path = trains ? HOUSING "/train.pdmodel" : HOUSING "/predict.pdmodel";
    const oar_model_options options = {.size = sizeof options,
                                       .is_exportable = trains,
                                       .weight_donor = trains ? NULL : housing(true)};

    fuzz_require(models[trains] || oar_model_open(path, &options, &models[trains]) == OAR_OK, path);
    return models[trains];
}

/* The checksum is put right, or no change would get past it. */
static bool read_export(oar_bytes contents)
{
    enum { CHECKSUM_AT = 16, BODY_AT = CHECKSUM_AT + sizeof(oar_key) };
    char *copy = copy_of(contents);

    if (contents.size >= BODY_AT) {
        const oar_key checksum = oar__hash(copy + BODY_AT, contents.size - BODY_AT);
        memcpy(copy + CHECKSUM_AT, &checksum, sizeof checksum);
    }
    const bool has_run = read_whole_model((oar_bytes){copy, contents.size});
    free(copy);
    return has_run;
}

static void write_export(FILE *file)
{
    char data[1 << 14];
    size_t size = sizeof data;

    fuzz_require(oar_model_export(housing(true), data, &size) == OAR_OK, "an export");
    fwrite(data, 1, size, file);
}

/* ---- Plans, problems and the cache ---- */

static void write_exported(FILE *file, oar_status (*export)(oar_predictor *, const char **))
{
    oar_predictor *predictor = fuzz_predictor(housing(true), (oar_predictor_options){0});
    const char *json = "";

    fuzz_require(predictor && export(predictor, &json) == OAR_OK, "a plan");
    fputs(json, file);
    oar_predictor_destroy(predictor);
}

static bool read_plan(oar_bytes contents)
{
    char *text = copy_of(contents);
    const bool has_run = fuzz_run(housing(true), (oar_predictor_options){.plan = text});

    free(text);
    return has_run;
}

static void write_plan(FILE *file)
{
    write_exported(file, oar_predictor_export_plan);
}

static bool read_problem(oar_bytes contents)
{
    char *text = copy_of(contents), *plan = NULL;
    const bool is_solved = oar_solve_exported(text, &plan) == OAR_OK;

    oar_free_text(plan);
    free(text);
    return is_solved;
}

static void write_problem(FILE *file)
{
    write_exported(file, oar_predictor_export_problem);
}

/* The linker puts these two in the disk's place, so every key finds `entry`, as if well summed. */
static oar_bytes entry;

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(oar__cache_load) __wrap_oar__cache_load;
__typeof__(oar__cache_store) __wrap_oar__cache_store;

void *__wrap_oar__cache_load(const char *folder, oar_key key, size_t *size)
{
    void *data = entry.data ? oar__allocate_dirty(entry.size) : NULL;

    (void)folder, (void)key;
    *size = entry.size;
    return data ? memcpy(data, entry.data, entry.size) : NULL;
}

oar_status __wrap_oar__cache_store(const char *folder, oar_key key, const void *data, size_t size)
{
    (void)folder, (void)key;
    free((void *)entry.data);
    entry = (oar_bytes){copy_of((oar_bytes){data, size}), size};
    return OAR_OK;
}
// NOLINTEND(bugprone-reserved-identifier)

/* One place leaves no choice, so nothing else would look at the costs. */
static oar_status solve(void *context, const oar_problem *problem, size_t *choices)
{
    (void)context;
    return oar_problem_solve(problem, choices, NULL);
}

/* No entry may do more harm than a slow plan. */
static bool read_cache(oar_bytes contents)
{
    const oar_predictor_options by_cost = {
        .policy = OAR_POLICY_COST, .measuring = OAR_MEASURE_NEVER, .place = solve};
    const oar_bytes stored = entry;

    entry = contents;
    fuzz_require(fuzz_run(housing(false), by_cost), "a run in spite of the cache");
    entry = stored;
    return true;
}

/* With equal times, so that the sample is always the same. */
static void write_cache(FILE *file)
{
    fuzz_require(fuzz_run(housing(false), (oar_predictor_options){.policy = OAR_POLICY_COST}),
                 "timings");
    for (size_t i = 0; i < entry.size / sizeof(oar_timing); i++) {
        oar_timing timing = ((const oar_timing *)entry.data)[i];

        timing.time_us = 100;
        fwrite(&timing, sizeof timing, 1, file);
    }
}

/* ---- The command's inputs ---- */

static bool converts(oar_tensor *tensor, oar_dtype dtype)
{
    oar_tensor converted = {0};
    const bool done = convert_tensor(tensor, dtype, "the input", &converted);

    free_tensor(&converted);
    return done;
}

static bool read_array(oar_bytes contents)
{
    const file_contents file = {"the input", copy_of(contents), contents.size};
    oar_tensor tensor = {0};
    const bool is_read = is_npy(&file) && read_npy(&file, &tensor);

    if (is_read) {
        converts(&tensor, OAR_FLOAT16);
        converts(&tensor, OAR_INT64);
        if (keep_columns("2-", file.path, &tensor))
            converts(&tensor, OAR_BOOL);
    }
    free_tensor(&tensor);
    free(file.data);
    return is_read;
}

static bool read_text(oar_bytes contents)
{
    static const struct {
        const char *columns;
        oar_dtype dtype;
    } uses[] = {{NULL, OAR_FLOAT32}, {NULL, OAR_INT64}, {"1-", OAR_FLOAT16}, {"b,1", OAR_UINT8}};
    const file_contents file = {"the input", copy_of(contents), contents.size};
    bool is_read = false;

    for (size_t i = 0; i < OAR_LENGTH(uses); i++) {
        oar_tensor tensor = {0};

        is_read |= read_numbers(&file, uses[i].columns, uses[i].dtype, &tensor);
        free_tensor(&tensor);
    }
    free(file.data);
    return is_read;
}

const fuzz_reader fuzz_readers[] = {
    {"program_desc", FUZZ_PROTOBUF, read_bare_program, NULL},
    {"pir", FUZZ_JSON, read_bare_program, NULL},
    {"onnx", FUZZ_PROTOBUF, read_whole_model, NULL},
    {"model_config", FUZZ_PROTOBUF, read_bare_program, NULL},
    {"weights", FUZZ_BYTES, read_weights, NULL},
    {"export", FUZZ_BYTES, read_export, write_export},
    {"plan", FUZZ_JSON, read_plan, write_plan},
    {"problem", FUZZ_JSON, read_problem, write_problem},
    {"cache", FUZZ_BYTES, read_cache, write_cache},
    {"npy", FUZZ_BYTES, read_array, NULL},
    {"text", FUZZ_BYTES, read_text, NULL},
    {0},
};

const fuzz_reader *fuzz_reader_named(const char *name)
{
    const fuzz_reader *reader = fuzz_readers;

    while (name && reader->name && strcmp(reader->name, name) != 0)
        reader++;
    fuzz_require(name && reader->name, "a reader of that name");
    return reader;
}

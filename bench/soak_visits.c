#include "measuring.h"
#include "soak.h"

#include <err.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUNS_PER_VISIT 4
#define LEAST_SIDE 12
#define MOST_SIDE 64
#define MOST_PICTURES 3
#define MOST_ROWS 8192

typedef struct visitor {
    const pairing *pair;
    const oar_model_info *info;
    oar_predictor *predictor, *reference;
    unsigned short *seed;
    tally *done;
    atomic_bool has_returned;
} visitor;

static long draw(unsigned short seed[3], long least, long most)
{
    return least + nrand48(seed) % (most - least + 1);
}

static bool one_in(unsigned short seed[3], long count)
{
    return draw(seed, 1, count) == 1;
}

oar_predictor *open_predictor(oar_runtime *runtime, oar_model *model, const char *place,
                              int32_t threads)
{
    const oar_predictor_options options = {
        .size = sizeof options, .places = place, .threads = threads};
    oar_predictor *predictor;

    require(oar_predictor_create(runtime, model, &options, &predictor));
    return predictor;
}

/* ---- Inputs ---- */

static void set_input(const visitor *at, size_t index, oar_shape shape)
{
    const int64_t count = oar_shape_count(&shape);
    float *values = allocate(count, sizeof *values);
    const oar_tensor tensor = {OAR_FLOAT32, shape, values};

    for (int64_t i = 0; i < count; i++)
        values[i] = (float)erand48(at->seed);
    require(oar_predictor_set_input(at->predictor, index, &tensor));
    require(oar_predictor_set_input(at->reference, index, &tensor));
    free(values);
}

/* Sizes that the model leaves open are drawn. Now and then, a size that it fixes is wrong. */
static void draw_inputs(const visitor *at)
{
    const long batch =
        draw(at->seed, 1, at->info->inputs[0].shape.rank > 2 ? MOST_PICTURES : MOST_ROWS);

    for (size_t i = 0; i < at->info->input_count; i++) {
        oar_shape shape = at->info->inputs[i].shape;

        for (int32_t axis = 0; axis < shape.rank; axis++)
            if (shape.dims[axis] < 0)
                shape.dims[axis] = axis ? draw(at->seed, LEAST_SIDE, MOST_SIDE) : batch;
        shape.dims[1] += one_in(at->seed, 16);
        set_input(at, i, shape);
    }
}

/* ---- Comparing ---- */

/* The error is that of docs/inspection.md. */
static void compare(const visitor *at, const char *name, oar_tensor found, oar_tensor expected)
{
    const char *place = at->pair->place;
    const double most = strstr(place, "16") || strstr(place, "int8") ? 0.1 : 1e-3;
    const int64_t count = oar_shape_count(&expected.shape);
    const float *a = found.data, *b = expected.data;
    double difference = 0, magnitude = 0;

    if (expected.dtype != OAR_FLOAT32 || oar_shape_count(&found.shape) != count)
        errx(1, "%s on %s: '%s' is not float32 of the right size", at->pair->path, place, name);
    for (int64_t i = 0; i < count; i++) {
        difference += pow(a[i] - b[i], 2);
        magnitude += pow(b[i], 2);
    }

    const double error = count ? sqrt(difference / fmax(magnitude, 1e-6 * (double)count)) : 0;
    if (!(error <= most))
        errx(1, "%s on %s: '%s' has an error of %g", at->pair->path, place, name, error);
}

static void compare_outputs(const visitor *at)
{
    oar_tensor found, expected;

    for (size_t i = 0; i < at->info->output_count; i++) {
        require(oar_predictor_output(at->predictor, i, &found));
        require(oar_predictor_output(at->reference, i, &expected));
        compare(at, at->info->outputs[i].name, found, expected);
    }
}

static void compare_variables(const visitor *at)
{
    oar_tensor found, expected;

    for (size_t i = 0; i < at->info->variable_count; i++) {
        require(oar_predictor_variable(at->predictor, i, &found));
        require(oar_predictor_variable(at->reference, i, &expected));
        compare(at, at->info->variables[i].name, found, expected);
    }
}

/* ---- Running ---- */

static void *keep_cancelling(void *context)
{
    visitor *at = context;

    while (!at->has_returned && !oar_predictor_cancel(at->predictor))
        usleep(50);
    return NULL;
}

/* A run may end before it is cancelled. */
static oar_status run_against_a_canceller(visitor *at)
{
    pthread_t canceller;

    at->has_returned = false;
    if (pthread_create(&canceller, NULL, keep_cancelling, at) != 0)
        errx(1, "cannot start a thread");

    const oar_status status = oar_predictor_run(at->predictor);
    at->has_returned = true;
    pthread_join(canceller, NULL);
    at->done->cancellations += status == OAR_CANCELLED;
    return status;
}

static void run_and_compare(visitor *at)
{
    draw_inputs(at);

    const oar_status expected = oar_predictor_run(at->reference);
    oar_status status = one_in(at->seed, 4) ? run_against_a_canceller(at) : OAR_CANCELLED;
    if (status == OAR_CANCELLED)
        status = oar_predictor_run(at->predictor);
    if (status != expected)
        errx(1, "%s on %s: \"%s\", but on host \"%s\": %s", at->pair->path, at->pair->place,
             oar_status_name(status), oar_status_name(expected), oar_last_error());

    if (status == OAR_OK)
        compare_outputs(at);
    compare_variables(at);
    ++*(status != OAR_OK   ? &at->done->refusals
        : at->info->trains ? &at->done->steps
                           : &at->done->runs);
}

/* PoCL keeps a part of each program that a new runtime loads (docs/opencl.md). */
static oar_predictor *open_anew(const pairing *pair, unsigned short seed[3])
{
    oar_runtime *own = NULL;
    oar_model *model;

    if (one_in(seed, 8) && strncmp(pair->place, "opencl", strlen("opencl")) != 0)
        require(oar_runtime_create(NULL, &own));
    require(oar_model_open(pair->path, NULL, &model));

    oar_predictor *predictor =
        open_predictor(own ? own : pair->runtime, model, pair->place, (int32_t)draw(seed, 0, 1));
    oar_model_destroy(model);
    oar_runtime_destroy(own);
    return predictor;
}

void visit(const pairing *pair, unsigned short seed[3], tally *done)
{
    visitor at = {.pair = pair,
                  .info = oar_model_describe(pair->model),
                  .reference = open_predictor(pair->runtime, pair->model, "host", 1),
                  .seed = seed,
                  .done = done};

    if (one_in(seed, 2))
        at.predictor = open_anew(pair, seed);
    else
        require(oar_predictor_clone(pair->elder, &at.predictor));
    for (int run = 0; run < RUNS_PER_VISIT; run++)
        run_and_compare(&at);
    oar_predictor_destroy(at.predictor);
    oar_predictor_destroy(at.reference);
}

/* Showing a part of a picture to a model. */
#include "ocr.h"

#include <math.h>
#include <stdlib.h>

static bool succeeded(oar_status status)
{
    return status == OAR_OK || fail("%s", oar_last_error());
}

bool open_network(oar_runtime *runtime, const char *path, oar_predictor **network,
                  oar_shape *declared_input)
{
    oar_model *model;
    if (!succeeded(oar_model_open(path, NULL, &model)))
        return false;

    const oar_model_info *info = oar_model_describe(model);
    const bool done = (info->input_count == 1 || fail("'%s' must have one input", path)) &&
                      succeeded(oar_predictor_create(runtime, model, NULL, network));
    if (done && declared_input)
        *declared_input = info->inputs[0].shape;
    oar_model_destroy(model); /* the predictor keeps what it needs */
    return done;
}

/* A position between two pixels of a row or a column. */
typedef struct tap {
    int first, second;
    float share; /* of the second */
} tap;

/* Where the centre of the `index`th of `count` pixels from `start` to `end` lies. */
static tap find_tap(int index, int count, float start, float end, int size)
{
    const float centre = start + (end - start) * ((float)index + 0.5F) / (float)count;
    const float position = fminf(fmaxf(centre - 0.5F, 0), (float)(size - 1));
    const int first = (int)position;
    return (tap){first, first + (first + 1 < size), position - (float)first};
}

static float sample_row(const picture *image, int row, tap x, int channel)
{
    const uint8_t *samples = image->pixels + (size_t)row * image->width * 3 + channel;
    return (float)samples[x.first * 3] * (1 - x.share) + (float)samples[x.second * 3] * x.share;
}

static void resize(const picture *image, const view *part, float *planes)
{
    const box area = part->area;

    for (int channel = 0; channel < 3; channel++) {
        for (int row = 0; row < part->height; row++) {
            const tap y = find_tap(row, part->height, area.top, area.bottom, image->height);
            for (int column = 0; column < part->width; column++) {
                const tap x = find_tap(column, part->width, area.left, area.right, image->width);
                const float value = sample_row(image, y.first, x, channel) * (1 - y.share) +
                                    sample_row(image, y.second, x, channel) * y.share;
                *planes++ = (value / 255 - part->mean[channel]) / part->std[channel];
            }
        }
    }
}

/* The shape may be new each time: the predictor plans for it, and keeps its packed weights. */
bool run_network(oar_predictor *network, const picture *image, const view *part, int32_t rank,
                 oar_tensor *output)
{
    const oar_shape shape = {4, {1, 3, part->height, part->width}};
    float *planes = calloc(oar_shape_count(&shape), sizeof *planes);
    if (!planes)
        return fail("out of memory");
    resize(image, part, planes);

    const oar_tensor input = {OAR_FLOAT32, shape, planes};
    const bool done = succeeded(oar_predictor_set_input(network, 0, &input)) &&
                      succeeded(oar_predictor_run(network)) &&
                      succeeded(oar_predictor_output(network, 0, output));
    free(planes);
    return done && ((output->dtype == OAR_FLOAT32 && output->shape.rank == rank &&
                     output->shape.dims[0] == 1 && oar_shape_count(&output->shape) > 0) ||
                    fail("a model's output is not of the kind that PP-OCR's models give; the "
                         "detector comes first, and then the recognizer"));
}

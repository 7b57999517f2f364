#include "inputs.h"

#include "columns.h"
#include "lod.h"
#include "matching.h"
#include "npy.h"
#include "numbers.h"
#include "shaping.h"

#include <inttypes.h>
#include <stdlib.h>

static bool make_request(const oar_tensor_info *declared, const char *shape, input_request *request)
{
    *request = (input_request){declared, declared->shape, shape != NULL, false};
    if (shape && !parse_shape(shape, &request->shape))
        return fail("'%s' is not a shape", shape);
    return check_tensor_size(&request->shape, declared->name);
}

/* ---- Values ---- */

/* A few bytes of a model can ask for any size, so random inputs must fit the memory limit together.
 * `bytes` adds them up. They are filled later, since memory costs nothing until it is touched. */
static bool reserve_random(const input_request *request, oar_tensor *tensor, uint64_t *bytes)
{
    const char *name = request->declared->name;

    *tensor = (oar_tensor){.dtype = request->declared->dtype};
    if (!shape_random(request, &tensor->shape) || !check_tensor_size(&tensor->shape, name))
        return false;

    *bytes += oar_shape_count(&tensor->shape) * oar_dtype_size(tensor->dtype);
    if (*bytes > oar_memory_limit())
        return fail("with '%s' (%s), the random inputs would pass the limit of %" PRIu64
                    " MiB; raise it with --memory-limit",
                    name, shape_text(&tensor->shape).text, oar_memory_limit() >> 20);
    return allocate_tensor(tensor, name) != NULL;
}

/* Floats are uniform in 0..1. Integers are 0 or 1, which suits indices and masks alike. */
static void fill_random(const oar_tensor *tensor, size_t seed)
{
    unsigned short state[3] = {0x330e, (unsigned short)seed, 0x0a71};

    for (int64_t i = 0, count = oar_shape_count(&tensor->shape); i < count; i++) {
        const double value = erand48(state);
        set_element(tensor->dtype, (void *)tensor->data, i,
                    is_float_type(tensor->dtype) ? value : value < 0.5);
    }
}

static bool decode_file(const file_contents *file, const char *columns,
                        const input_request *request, const picture_options *pictures,
                        oar_tensor *tensor)
{
    oar_shape *shape = &tensor->shape;

    if (is_picture(file))
        return columns ? fail("'%s' is a picture, which has no columns", file->path)
                       : read_picture(file, request->declared->dtype, &request->shape, pictures,
                                      tensor);
    if (is_npy(file))
        return read_npy(file, tensor) && (!columns || keep_columns(columns, file->path, tensor)) &&
               shape_array(request, file->path, shape);
    if (!columns && request->is_data_set)
        columns = "1-"; /* as a table, whose first row decides the separator */
    return read_numbers(file, columns, request->declared->dtype, tensor) &&
           shape_table(request, file->path, shape->dims[0], shape->dims[1], shape);
}

static bool load_file(const char *word, const input_request *request,
                      const picture_options *pictures, oar_tensor *tensor, bool *saw_picture)
{
    char *path = format_text("%s", word);
    if (!path)
        return false;

    const char *columns = cut_columns(path);
    file_contents file;
    oar_tensor decoded = {0};
    const bool done = read_file(path, &file) &&
                      decode_file(&file, columns, request, pictures, &decoded) &&
                      convert_tensor(&decoded, request->declared->dtype, path, tensor);

    *saw_picture |= done && is_picture(&file);
    free_tensor(&decoded);
    free(file.data);
    free(path);
    return done;
}

bool load_tensor(const char *path, const oar_tensor_info *declared, oar_tensor *tensor)
{
    const input_request request = {.declared = declared, .shape = declared->shape};

    return load_file(path, &request, &(picture_options){0}, tensor, &(bool){false}) &&
           (shape_fits(&tensor->shape, &declared->shape) ||
            fail("'%s' has the shape %s, but '%s' has the shape %s", path,
                 shape_text(&tensor->shape).text, declared->name,
                 shape_text(&declared->shape).text));
}

/* ---- Sequences ---- */

static bool load_lengths(const char *path, oar_lod *lod)
{
    static const oar_tensor_info declared = {"--lengths", OAR_INT32, {1, {-1}}, 0};
    oar_tensor lengths = {0};
    const bool is_read = load_tensor(path, &declared, &lengths);
    const size_t count = is_read ? lengths.shape.dims[0] : 0;
    int64_t *offsets = is_read ? allocate(count + 1, sizeof *offsets) : NULL;

    *lod = (oar_lod){1, {{offsets, count + 1}}};
    for (size_t i = 0; offsets && i < count; i++)
        offsets[i + 1] = offsets[i] + ((const int32_t *)lengths.data)[i];
    free_tensor(&lengths);
    return offsets != NULL;
}

/* Sequences also settle how many rows a random input has. */
static bool set_sequences(session *work, size_t index, const char *offsets, const char *lengths,
                          int64_t *rows)
{
    oar_lod *lod = &work->lods[index];

    if (offsets && lengths)
        return fail("give --lod or --lengths for '%s', not both", work->info->inputs[index].name);
    if (offsets && !parse_lod(offsets, lod))
        return fail("'%s' is not a list of offsets", offsets);
    if ((lengths && !load_lengths(lengths, lod)) ||
        !succeeded(oar_predictor_set_lod(work->predictor, index, lod)))
        return false;
    *rows = lod_rows(lod);
    return true;
}

static bool set_one_sequence(session *work, size_t index)
{
    oar_lod lod;
    const bool done =
        make_one_sequence(&work->inputs[index].shape, work->info->inputs[index].lod_levels, &lod) &&
        succeeded(oar_predictor_set_lod(work->predictor, index, &lod));

    free_lod(&lod);
    return done;
}

/* ---- All inputs ---- */

/* For each input, the VALUE that an option gives it, or NULL. */
typedef struct matched_options {
    const char **paths, **shapes, **lods, **lengths;
} matched_options;

static bool load_input(session *work, size_t index, const matched_options *matched,
                       bool *saw_picture, uint64_t *random_bytes)
{
    const char *path = matched->paths[index], *offsets = matched->lods[index];
    const char *lengths = matched->lengths[index];
    const bool has_sequences = offsets || lengths;
    oar_tensor *tensor = &work->inputs[index];
    input_request request;
    int64_t rows = -1;

    if (!make_request(&work->info->inputs[index], matched->shapes[index], &request) ||
        (has_sequences && !set_sequences(work, index, offsets, lengths, &rows)))
        return false;
    request.is_data_set = work->is_training;
    if (request.is_data_set && !request.shape_is_given && request.shape.rank > 0)
        request.shape.dims[0] = -1;
    if (path && !has_sequences && request.declared->lod_levels)
        work->lacks_sequences = request.declared->name;
    if (path)
        return load_file(path, &request, &work->given->pictures, tensor, saw_picture);

    if (request.shape.rank > 0 && request.shape.dims[0] < 0)
        request.shape.dims[0] = rows;
    return reserve_random(&request, tensor, random_bytes) &&
           (has_sequences || set_one_sequence(work, index));
}

void warn_of_picture_options(const session *work)
{
    const picture_options *pictures = &work->given->pictures;

    if (pictures->mean.count || pictures->deviation.count || pictures->is_bgr)
        remark("warning: --mean, --std and --bgr apply to pictures, and no input is one");
}

static bool load_matched(session *work, const matched_options *matched, missing_inputs missing)
{
    bool saw_picture = false;
    uint64_t random_bytes = 0;

    for (size_t i = 0; i < work->info->input_count; i++) {
        const oar_tensor_info *declared = &work->info->inputs[i];

        if (!matched->paths[i] && missing == MISSING_INPUTS_FAIL)
            return fail("the input '%s' (%s %s) needs a file; give one with -i", declared->name,
                        oar_dtype_name(declared->dtype), shape_text(&declared->shape).text);
        if (!load_input(work, i, matched, &saw_picture, &random_bytes))
            return false;
    }
    for (size_t i = 0; i < work->info->input_count; i++)
        if (!matched->paths[i])
            fill_random(&work->inputs[i], i);
    if (!saw_picture)
        warn_of_picture_options(work);
    return true;
}

bool load_inputs(session *work, missing_inputs missing)
{
    matched_options matched;
    matched.paths = match_inputs(work->info, &work->given->inputs, "-i");
    matched.shapes = match_inputs(work->info, &work->given->shapes, "--shape");
    matched.lods = match_inputs(work->info, &work->given->lods, "--lod");
    matched.lengths = match_inputs(work->info, &work->given->lengths, "--lengths");

    const bool done = matched.paths && matched.shapes && matched.lods && matched.lengths &&
                      load_matched(work, &matched, missing);
    free(matched.paths);
    free(matched.shapes);
    free(matched.lods);
    free(matched.lengths);
    return done && (work->is_training || feed_inputs(work));
}

bool load_sample(const session *work, const char *const *paths, oar_tensor *inputs, oar_lod *lods,
                 bool *saw_picture)
{
    const char **shapes = match_inputs(work->info, &work->given->shapes, "--shape");
    bool done = shapes != NULL;

    for (size_t i = 0; done && i < work->info->input_count; i++) {
        const oar_tensor_info *declared = &work->info->inputs[i];
        input_request request;

        done = make_request(declared, shapes[i], &request) &&
               load_file(paths[i], &request, &work->given->pictures, &inputs[i], saw_picture) &&
               make_one_sequence(&inputs[i].shape, declared->lod_levels, &lods[i]);
    }
    free(shapes);
    return done;
}

bool load_new_shapes(session *work)
{
    const char **shapes = match_inputs(work->info, &work->given->new_shapes, "--new-shape");
    bool done = shapes != NULL;
    uint64_t bytes = 0;

    for (size_t i = 0; done && i < work->info->input_count; i++) {
        input_request request;
        if (!shapes[i])
            continue;
        free_tensor(&work->inputs[i]);
        done = make_request(&work->info->inputs[i], shapes[i], &request) &&
               reserve_random(&request, &work->inputs[i], &bytes) && set_one_sequence(work, i);
        if (done)
            fill_random(&work->inputs[i], i);
    }
    free(shapes);
    return done && feed_inputs(work);
}

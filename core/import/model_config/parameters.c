#include "import/model_config/parameters.h"

#include "base/status.h"
#include "import/foreign.h"
#include "import/locate.h"
#include "import/model_config/rules.h"

#include <inttypes.h>
#include <string.h>

/* ---- Declaring ---- */

/* Filters have no dims, so a rule gives each parameter the shape that its layer needs. */
static oar_shape shape_of(const Oar__Config__Parameter *stored)
{
    const uint64_t *dims = stored->dims;

    if (stored->n_dims == 2 && dims[0] <= INT32_MAX && dims[1] <= INT32_MAX &&
        dims[0] * dims[1] == stored->size)
        return (oar_shape){2, {(int64_t)dims[0], (int64_t)dims[1]}};
    return (oar_shape){1, {(int64_t)stored->size}};
}

/* Paddle's parser has already turned `initial_smart` into these numbers. */
static oar_initializer initializer_of(const Oar__Config__Parameter *stored)
{
    enum { INITIAL_MEAN = 5, INITIAL_STD = 6 };

    return (oar_initializer){
        .kind = stored->initial_strategy == 0   ? OAR_DRAWN_NORMAL
                : stored->initial_strategy == 1 ? OAR_DRAWN_UNIFORM
                                                : OAR_NOT_DRAWN,
        .center = oar__config_real(&stored->base, INITIAL_MEAN, 0),
        .spread = oar__config_real(&stored->base, INITIAL_STD, 0.01),
    };
}

oar_status oar__config_declare_parameter(const Oar__Config__Parameter *stored, oar_program *program)
{
    if (stored->size > INT32_MAX)
        return oar__fail(OAR_TOO_LARGE,
                         "the parameter '%s' has %" PRIu64 " numbers; the limit is %d",
                         stored->name, stored->size, INT32_MAX);
    if (oar__find_variable(program, stored->name))
        return oar__fail(OAR_BAD_MODEL, "the name '%s' is given twice", stored->name);

    oar_variable *weight = oar__declare(program, stored->name);
    if (!weight)
        return OAR_NO_MEMORY;
    weight->is_weight = true;
    weight->declared.dtype = OAR_FLOAT32;
    weight->declared.shape = shape_of(stored);
    weight->initializer = initializer_of(stored);
    return OAR_OK;
}

/* ---- One record ---- */

enum { FORMAT_PLAIN, FORMAT_TRANSPOSED };

typedef struct record_header {
    int32_t format;
    uint32_t number_size;
    uint64_t count;
} record_header;

static oar_status take(oar_bytes *rest, uint64_t size, const uint8_t **taken)
{
    if (size > rest->size)
        return oar__fail(OAR_BAD_MODEL, "the data is cut short");
    *taken = rest->data;
    *rest = (oar_bytes){*taken + size, rest->size - size};
    return OAR_OK;
}

static oar_status check_header(const record_header *header, const oar_shape *shape)
{
    if ((header->format != FORMAT_PLAIN && header->format != FORMAT_TRANSPOSED) ||
        (header->number_size != sizeof(float) && header->number_size != sizeof(double)))
        return oar__fail(OAR_BAD_MODEL, "the data is not a parameter of legacy Paddle");
    if (header->count != (uint64_t)oar_shape_count(shape))
        return oar__fail(OAR_BAD_MODEL,
                         "it is stored with %" PRIu64 " numbers, but the config declares %" PRId64,
                         header->count, oar_shape_count(shape));
    if (header->format == FORMAT_TRANSPOSED && shape->rank != 2)
        return oar__fail(OAR_BAD_MODEL, "it is stored transposed, but the config gives no dims");
    return OAR_OK;
}

static float number_at(const record_header *header, const uint8_t *numbers, int64_t position)
{
    float narrow;
    double wide;

    if (header->number_size == sizeof narrow) {
        memcpy(&narrow, numbers + position * sizeof narrow, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, numbers + position * sizeof wide, sizeof wide);
    return (float)wide;
}

static void convert(const record_header *header, const uint8_t *numbers, const oar_shape *shape,
                    float *data)
{
    const int64_t rows = header->format == FORMAT_TRANSPOSED ? shape->dims[0] : 1;
    const int64_t columns = rows ? (int64_t)header->count / rows : 0;

    for (int64_t row = 0; columns && row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            *data++ = number_at(header, numbers, column * rows + row);
}

static oar_status read_record(oar_program *program, oar_bytes *rest, oar_variable *weight)
{
    record_header header;
    const uint8_t *bytes;

    OAR_TRY(take(rest, sizeof header, &bytes));
    memcpy(&header, bytes, sizeof header);
    OAR_TRY(check_header(&header, &weight->declared.shape));
    OAR_TRY(take(rest, header.count * header.number_size, &bytes));

    float *data = oar__arena_dirty(&program->arena, header.count * sizeof *data);
    if (!data)
        return OAR_NO_MEMORY;
    convert(&header, bytes, &weight->declared.shape, data);
    weight->data = data;
    return OAR_OK;
}

/* ---- Files of records ---- */

typedef struct parameter_list {
    Oar__Config__Parameter *const *items;
    size_t count;
} parameter_list;

/* `records` must hold exactly these parameters. */
static oar_status read_records(oar_program *program, oar_bytes records, parameter_list parameters)
{
    for (size_t i = 0; i < parameters.count; i++) {
        const char *name = parameters.items[i]->name;
        const oar_status status = read_record(program, &records, oar__declare(program, name));
        if (status != OAR_OK)
            return oar__fail_within(status, "the parameter '%s'", name);
    }
    if (records.size)
        return oar__fail(OAR_BAD_MODEL, "%zu bytes are left after the last parameter",
                         records.size);
    return OAR_OK;
}

static oar_status read_file(oar_program *program, const char *path, parameter_list parameters)
{
    oar_arena holder = {0};
    uint8_t *data;
    size_t size;
    oar_status status = oar__read_file(&holder, path, &data, &size);

    if (status == OAR_OK) {
        status = read_records(program, (oar_bytes){data, size}, parameters);
        if (status != OAR_OK)
            oar__add_context("'%s'", path);
    }
    oar__arena_clear(&holder);
    if (status == OAR_BAD_MODEL)
        OAR_TRY(oar__refuse_foreign_file(path, OAR_AS_PARAMETERS));
    return status;
}

static oar_status read_folder(const oar_model_source *source, oar_program *program,
                              parameter_list parameters)
{
    const char **paths = OAR_NEW(source->scratch, const char *, parameters.count);
    size_t absent = 0;

    if (!paths)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < parameters.count; i++) {
        OAR_TRY(oar__path_of_weight(source, parameters.items[i]->name, &paths[i]));
        absent += oar__is_absent(paths[i]);
    }
    if (absent && absent == parameters.count && !source->weights_path)
        return source->weights_optional
                   ? OAR_OK
                   : oar__fail(OAR_BAD_FILE,
                               "the parameters of %s, such as '%s', are not beside it; name their "
                               "folder with --weights or weights_path",
                               source->label, parameters.items[0]->name);

    for (size_t i = 0; i < parameters.count; i++)
        OAR_TRY(read_file(program, paths[i], (parameter_list){&parameters.items[i], 1}));
    return OAR_OK;
}

/* Their records have another form, and the network is refused for them anyway. */
static bool has_sparse_ones(parameter_list parameters)
{
    for (size_t i = 0; i < parameters.count; i++)
        if (parameters.items[i]->is_sparse)
            return true;
    return false;
}

oar_status oar__config_read_parameters(const oar_model_source *source, oar_bytes records,
                                       const Oar__Config__Model *model, oar_program *program)
{
    const parameter_list parameters = {model->parameters, model->n_parameters};
    const char *given = source->weights_path;

    if (source->leaves_weights || has_sparse_ones(parameters))
        return OAR_OK;
    if (given && !oar__is_folder(given))
        return read_file(program, given, parameters);
    if (given || (source->path && !records.data))
        return read_folder(source, program, parameters);
    if (!records.data)
        return source->weights_optional || !parameters.count
                   ? OAR_OK
                   : oar__fail(OAR_BAD_ARGUMENT, "the config has parameters, but none were given");

    const oar_status status = read_records(program, records, parameters);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "%s", source->label);
}

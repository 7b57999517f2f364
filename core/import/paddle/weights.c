#include "import/paddle/weights.h"

#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "import/locate.h"
#include "import/paddle/messages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are read without swapping");

/* Room for a type and far more dimensions than a tensor may have. */
#define MAX_DESCRIPTION_BYTES 512

typedef struct stream {
    FILE *file;
    size_t left;
} stream;

typedef struct weight_reader {
    const oar_model_source *source;
    oar_arena *arena;       /* where the data goes */
    oar_variable **weights; /* sorted by name, which is their order in a combined file */
    size_t count;
} weight_reader;

oar_status oar__paddle_check_weight(const oar_tensor_info *declared)
{
    if (declared->dtype == OAR_NO_DTYPE)
        return oar__fail(OAR_UNSUPPORTED, "the weight '%s' is not a tensor of a supported type",
                         declared->name);

    const oar_status status = oar__check_shape(&declared->shape);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "the weight '%s'", declared->name);
}

/* ---- One record ---- */

static oar_status require_bytes(const stream *from, uint64_t size)
{
    if (size > from->left)
        return oar__fail(OAR_BAD_MODEL, "the data is cut short");
    return OAR_OK;
}

/* Passes over the bytes if `to` is NULL. */
static oar_status take(stream *from, void *to, uint64_t size)
{
    OAR_TRY(require_bytes(from, size));
    from->left -= size;
    if (to ? fread(to, 1, size, from->file) == size : fseeko(from->file, size, SEEK_CUR) == 0)
        return OAR_OK;
    return oar__fail(OAR_BAD_FILE, "it cannot be read: %s",
                     feof(from->file) ? "the file became shorter" : strerror(errno));
}

static oar_status refuse_record(void)
{
    return oar__fail(OAR_BAD_MODEL, "the data is not a Paddle tensor record");
}

static oar_status take_version(stream *from)
{
    uint32_t version;
    OAR_TRY(take(from, &version, sizeof version));
    return version == 0 ? OAR_OK : refuse_record();
}

static oar_status skip_sequence_offsets(stream *from)
{
    uint64_t levels, size;

    OAR_TRY(take(from, &levels, sizeof levels));
    if (levels > OAR_MAX_RANK)
        return refuse_record();
    for (uint64_t level = 0; level < levels; level++) {
        OAR_TRY(take(from, &size, sizeof size));
        OAR_TRY(take(from, NULL, size));
    }
    return OAR_OK;
}

static oar_status take_description(stream *from, oar_arena *scratch, oar_tensor_info *stored)
{
    uint8_t bytes[MAX_DESCRIPTION_BYTES];
    uint32_t size;
    ProtobufCMessage *message;

    OAR_TRY(take(from, &size, sizeof size));
    if (size > sizeof bytes)
        return refuse_record();
    OAR_TRY(take(from, bytes, size));

    const oar_status status =
        oar__unpack(scratch, &oar__paddle__tensor__descriptor, (oar_bytes){bytes, size}, &message);
    if (status != OAR_OK)
        return status == OAR_BAD_MODEL ? refuse_record() : status;
    oar__paddle_describe((const Oar__Paddle__Tensor *)message, stored);
    return OAR_OK;
}

static oar_status read_record(const weight_reader *reader, stream *from, oar_variable *weight)
{
    const oar_tensor_info *declared = &weight->declared;
    oar_tensor_info stored;

    OAR_TRY(take_version(from));
    OAR_TRY(skip_sequence_offsets(from));
    OAR_TRY(take_version(from));
    OAR_TRY(take_description(from, reader->source->scratch, &stored));
    if (stored.dtype != declared->dtype || !oar_shape_equal(&stored.shape, &declared->shape))
        return oar__fail(OAR_BAD_MODEL,
                         "it is stored as %s %s, but the program declares %s %s, so the two do not "
                         "match",
                         oar_dtype_name(stored.dtype), OAR_SHAPE_TEXT(&stored.shape),
                         oar_dtype_name(declared->dtype), OAR_SHAPE_TEXT(&declared->shape));

    const size_t size = oar__tensor_bytes(declared->dtype, &declared->shape);
    OAR_TRY(require_bytes(from, size));
    uint8_t *data = oar__arena_dirty(reader->arena, size);
    if (!data)
        return OAR_NO_MEMORY;
    OAR_TRY(take(from, data, size));

    for (size_t i = 0; declared->dtype == OAR_BOOL && i < size; i++)
        data[i] = data[i] != 0;
    weight->data = data;
    return OAR_OK;
}

/* ---- Files of records ---- */

/* The stream must hold exactly these weights. It is closed in any case. */
static oar_status read_records(const weight_reader *reader, stream *from,
                               oar_variable *const *weights, size_t count)
{
    oar_status status = OAR_OK;

    for (size_t i = 0; status == OAR_OK && i < count; i++) {
        status = read_record(reader, from, weights[i]);
        if (status != OAR_OK)
            oar__add_context("the weight '%s'", weights[i]->declared.name);
    }
    if (status == OAR_OK && from->left)
        status = oar__fail(OAR_BAD_MODEL,
                           "%zu bytes are left after the last weight, so it does not match the "
                           "program",
                           from->left);
    fclose(from->file);
    return status;
}

static oar_status read_file(const weight_reader *reader, const char *path,
                            oar_variable *const *weights, size_t count)
{
    stream from;
    OAR_TRY(oar__open_file(path, &from.file, &from.left));

    const oar_status status = read_records(reader, &from, weights, count);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "'%s'", path);
}

static oar_status read_memory(const weight_reader *reader)
{
    const oar_bytes bytes = reader->source->weights;

    if (!bytes.data && (reader->source->weights_optional || !reader->count))
        return OAR_OK;
    if (!bytes.data)
        return oar__fail(OAR_BAD_ARGUMENT, "the program has weights, but none were given");

    stream from = {fmemopen((void *)bytes.data, bytes.size, "rb"), bytes.size};
    if (!from.file)
        return oar__fail(OAR_NO_MEMORY, "cannot read the weights in memory: %s", strerror(errno));

    const oar_status status = read_records(reader, &from, reader->weights, reader->count);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "the weights in memory");
}

static oar_status read_combined(const weight_reader *reader, const char *path)
{
    if (oar__is_absent(path) && (reader->source->weights_optional || !reader->count))
        return OAR_OK;
    return read_file(reader, path, reader->weights, reader->count);
}

static oar_status read_separate(const weight_reader *reader)
{
    const oar_model_source *source = reader->source;
    const char **paths = OAR_NEW(source->scratch, const char *, reader->count);
    size_t absent = 0;

    if (!paths)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < reader->count; i++) {
        OAR_TRY(oar__path_beside(source->scratch, source->path, reader->weights[i]->declared.name,
                                 &paths[i]));
        absent += oar__is_absent(paths[i]);
    }
    if (absent && absent == reader->count)
        return source->weights_optional
                   ? OAR_OK
                   : oar__fail(OAR_BAD_FILE,
                               "the weights of %s are missing: its folder has no '__params__', no "
                               "'params' and no file for each weight, such as '%s'",
                               source->label, reader->weights[0]->declared.name);

    for (size_t i = 0; i < reader->count; i++)
        OAR_TRY(read_file(reader, paths[i], &reader->weights[i], 1));
    return OAR_OK;
}

/* ---- Choosing the files ---- */

/* Paddle 3 names its program __model__.json where each weight has a file of its own. */
static bool has_namesake_weights(const char *path, const char *extension)
{
    const char *slash = strrchr(path, '/');

    if (strcmp(slash ? slash + 1 : path, "__model__.json") == 0)
        return false;
    return strcmp(extension, ".pdmodel") == 0 || strcmp(extension, ".json") == 0;
}

/* `*path` is NULL if each weight has a file of its own. */
static oar_status find_combined_file(const oar_model_source *source, const oar_program *program,
                                     const char **path)
{
    static const char *const names[] = {"__params__", "params"};
    const char *extension = strrchr(source->path, '.');

    if (extension && has_namesake_weights(source->path, extension)) {
        *path = oar__arena_text(source->scratch, "%.*s.pdiparams", (int)(extension - source->path),
                                source->path);
        return *path ? OAR_OK : OAR_NO_MEMORY;
    }
    for (size_t i = 0; i < OAR_LENGTH(names); i++) {
        const oar_variable *namesake = oar__find_variable(program, names[i]);
        OAR_TRY(oar__path_beside(source->scratch, source->path, names[i], path));
        if (!oar__is_absent(*path) && !(namesake && namesake->is_weight))
            return OAR_OK;
    }
    *path = NULL;
    return OAR_OK;
}

static int compare_names(const void *left, const void *right)
{
    const oar_variable *const *a = left, *const *b = right;
    return strcmp((*a)->declared.name, (*b)->declared.name);
}

oar_status oar__paddle_read_weights(const oar_model_source *source, oar_program *program)
{
    weight_reader reader = {
        .source = source,
        .arena = &program->arena,
        .weights = OAR_NEW(source->scratch, oar_variable *, program->variables.count),
    };

    if (!reader.weights)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < program->variables.count; i++)
        if (program->variables.items[i]->is_weight)
            reader.weights[reader.count++] = program->variables.items[i];
    qsort(reader.weights, reader.count, sizeof *reader.weights, compare_names);

    if (!source->path)
        return read_memory(&reader);

    const char *combined;
    OAR_TRY(find_combined_file(source, program, &combined));
    return combined ? read_combined(&reader, combined) : read_separate(&reader);
}

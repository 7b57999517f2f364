#include "import/paddle/weights.h"

#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "import/foreign.h"
#include "import/locate.h"
#include "import/paddle/messages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are read without swapping");

/* Room for a type and far more dimensions than a tensor may have. */
#define MAX_DESCRIPTION_BYTES 512

typedef struct stream {
    FILE *file;
    size_t left;
} stream;

typedef struct weight_reader {
    const oar_model_source *source;
    oar_arena *arena; /* where the data goes */
    oar_weight_list weights;
    uint64_t file_bytes; /* of all the files */
    oar_room stored;     /* one weight's 8-bit data */
    bool is_doubtful;    /* see oar__decode_chunks */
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

oar_record_header oar__paddle_record_header(const oar_tensor_info *weight)
{
    enum { SIZE_AT = 16, DESCRIPTION_AT = 20 }; /* after two versions and no sequences: zeros */
    Oar__Paddle__Tensor description = OAR__PADDLE__TENSOR__INIT;
    oar_shape shape = weight->shape;
    oar_record_header header = {0};

    description.element_type = oar__paddle_element_type(weight->dtype);
    description.n_dims = (size_t)shape.rank;
    description.dims = shape.dims;

    header.bytes[SIZE_AT] =
        (uint8_t)protobuf_c_message_pack(&description.base, header.bytes + DESCRIPTION_AT);
    header.size = DESCRIPTION_AT + header.bytes[SIZE_AT];
    return header;
}

uint64_t oar__paddle_header_bytes(oar_weight_list weights)
{
    uint64_t total = 0;
    for (size_t i = 0; i < weights.count; i++)
        total += oar__paddle_record_header(&weights.items[i]->declared).size;
    return total;
}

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
    if (feof(from->file))
        return oar__fail(OAR_BAD_FILE, "it cannot be read: the file became shorter");
    return oar__fail(oar__file_status(), "it cannot be read: %s", strerror(errno));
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

static oar_status take_data(weight_reader *reader, stream *from, const oar_tensor_info *declared,
                            void *data)
{
    const int32_t fold = reader->source->weight_fold;
    const size_t size = oar__stored_bytes(declared, fold);

    if (!size || !oar__is_folded(declared, fold))
        return take(from, data, size);
    OAR_TRY(oar__make_room(&reader->stored, size));
    OAR_TRY(take(from, reader->stored.data, size));
    return oar__decode_chunks(reader->stored.data, (size_t)oar_shape_count(&declared->shape), fold,
                              data, &reader->is_doubtful);
}

/* Paddle's quantizer stores a weight as int8 and its scales as a row or a scalar, but declares
 * floats and a vector. */
static void follow_quantizer(oar_tensor_info *declared, const oar_tensor_info *stored)
{
    const oar_shape row = {2, {1, declared->shape.dims[0]}};
    const bool is_scalar = stored->shape.rank == 0 && declared->shape.dims[0] == 1;

    if (stored->dtype == OAR_INT8 && declared->dtype == OAR_FLOAT32)
        declared->dtype = OAR_INT8;
    if (declared->shape.rank == 1 && (is_scalar || oar_shape_equal(&stored->shape, &row)))
        declared->shape = stored->shape;
}

static oar_status read_record(weight_reader *reader, stream *from, oar_variable *weight)
{
    const oar_tensor_info *declared = &weight->declared;
    oar_tensor_info stored;

    OAR_TRY(take_version(from));
    OAR_TRY(skip_sequence_offsets(from));
    OAR_TRY(take_version(from));
    OAR_TRY(take_description(from, reader->source->scratch, &stored));
    follow_quantizer(&weight->declared, &stored);
    if (stored.dtype != declared->dtype || !oar_shape_equal(&stored.shape, &declared->shape))
        return oar__fail(OAR_BAD_MODEL,
                         "it is stored as %s %s, but the program declares %s %s, so the two do not "
                         "match",
                         oar_dtype_name(stored.dtype), OAR_SHAPE_TEXT(&stored.shape),
                         oar_dtype_name(declared->dtype), OAR_SHAPE_TEXT(&declared->shape));

    const size_t size = oar__tensor_bytes(declared->dtype, &declared->shape);
    OAR_TRY(require_bytes(from, oar__stored_bytes(declared, reader->source->weight_fold)));
    uint8_t *data = oar__arena_dirty(reader->arena, size);
    if (!data)
        return OAR_NO_MEMORY;
    OAR_TRY(take_data(reader, from, declared, data));

    for (size_t i = 0; declared->dtype == OAR_BOOL && i < size; i++)
        data[i] = data[i] != 0;
    weight->data = data;
    return OAR_OK;
}

/* ---- Files of records ---- */

/* The stream must hold exactly these weights, with or without those that have a default value. It
 * is closed in any case. */
static oar_status read_records(weight_reader *reader, stream *from, oar_weight_list weights)
{
    const bool is_short =
        from->left < oar__paddle_header_bytes(weights) +
                         oar__all_stored_bytes(weights, reader->source->weight_fold);
    oar_status status = OAR_OK;

    for (size_t i = 0; status == OAR_OK && i < weights.count; i++) {
        if (is_short && weights.items[i]->data)
            continue;
        status = read_record(reader, from, weights.items[i]);
        if (status != OAR_OK)
            oar__add_context("the weight '%s'", weights.items[i]->declared.name);
    }
    if (status == OAR_OK && from->left)
        status = oar__fail(OAR_BAD_MODEL,
                           "%zu bytes are left after the last weight, so it does not match the "
                           "program",
                           from->left);
    fclose(from->file);
    return status;
}

/* Gives `status`, and adds what the size of the files says about their fold. */
static oar_status with_folds(const weight_reader *reader, oar_status status)
{
    const uint64_t header_bytes = oar__paddle_header_bytes(reader->weights);

    if (status == OAR_BAD_MODEL && reader->file_bytes > header_bytes)
        oar__suggest_folds(reader->weights, reader->source->weight_fold,
                           reader->file_bytes - header_bytes);
    return status;
}

static oar_status read_file(weight_reader *reader, const char *path, oar_weight_list weights)
{
    stream from;
    OAR_TRY(oar__open_file(path, &from.file, &from.left));

    const oar_status status = read_records(reader, &from, weights);
    if (status == OAR_OK)
        return OAR_OK;
    OAR_TRY(oar__refuse_foreign_file(path, OAR_AS_RECORDS));
    return with_folds(reader, oar__fail_within(status, "'%s'", path));
}

static oar_status read_memory(weight_reader *reader)
{
    const oar_bytes bytes = reader->source->weights;

    if (!bytes.data && (reader->source->weights_optional || !reader->weights.count))
        return OAR_OK;
    if (!bytes.data)
        return oar__fail(OAR_BAD_ARGUMENT, "the program has weights, but none were given");

    stream from = {fmemopen((void *)bytes.data, bytes.size, "rb"), bytes.size};
    if (!from.file)
        return oar__fail(OAR_NO_MEMORY, "cannot read the weights in memory: %s", strerror(errno));
    reader->file_bytes = bytes.size;

    const oar_status status = read_records(reader, &from, reader->weights);
    if (status == OAR_OK)
        return OAR_OK;
    OAR_TRY(oar__refuse_foreign_bytes("the weights file in memory", bytes, OAR_AS_RECORDS));
    return with_folds(reader, oar__fail_within(status, "the weights in memory"));
}

/* Adds a file to the total, and tells whether it is absent. */
static bool count_file(weight_reader *reader, const char *path)
{
    struct stat info;

    if (stat(path, &info) != 0)
        return errno == ENOENT;
    reader->file_bytes += (uint64_t)info.st_size;
    return false;
}

/* paddle.static.save writes a program, and its weights as a pickle of the same name. */
static oar_status refuse_checkpoint(oar_arena *scratch, const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!extension)
        return OAR_OK;

    const char *pickle = oar__arena_text(scratch, "%.*s.pdparams", (int)(extension - path), path);
    if (!pickle)
        return OAR_NO_MEMORY;
    if (oar__is_absent(pickle))
        return OAR_OK;
    return oar__fail(OAR_BAD_FILE,
                     "'%s' is missing, and only Python can load '%s'; write the weights with "
                     "paddle.distributed.io.save_persistables, or export the model for inference",
                     path, pickle);
}

static oar_status read_combined(weight_reader *reader, const char *path)
{
    const bool is_absent = count_file(reader, path);

    if (is_absent && (reader->source->weights_optional || !reader->weights.count))
        return OAR_OK;
    if (is_absent)
        OAR_TRY(refuse_checkpoint(reader->source->scratch, path));
    return read_file(reader, path, reader->weights);
}

static oar_status read_separate(weight_reader *reader)
{
    const oar_model_source *source = reader->source;
    const oar_weight_list weights = reader->weights;
    const char **paths = OAR_NEW(source->scratch, const char *, weights.count);
    size_t absent = 0;

    if (!paths)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < weights.count; i++) {
        OAR_TRY(oar__path_of_weight(source, weights.items[i]->declared.name, &paths[i]));
        absent += count_file(reader, paths[i]);
    }
    if (absent && absent == weights.count && !source->weights_path)
        return source->weights_optional
                   ? OAR_OK
                   : oar__fail(OAR_BAD_FILE,
                               "the weights of %s are missing: its folder has no '__params__', no "
                               "'params' and no file for each weight, such as '%s'",
                               source->label, weights.items[0]->declared.name);

    for (size_t i = 0; i < weights.count; i++)
        if (!weights.items[i]->data || !oar__is_absent(paths[i]))
            OAR_TRY(read_file(reader, paths[i], (oar_weight_list){&weights.items[i], 1}));
    return OAR_OK;
}

/* Odd chunks count against a fold only if the size has not settled it. */
static oar_status check_doubts(const weight_reader *reader)
{
    const int32_t fold = reader->source->weight_fold;

    if (!reader->is_doubtful || !oar__fold_has_double(reader->weights, fold))
        return OAR_OK;
    return with_folds(reader,
                      oar__fail(OAR_BAD_MODEL, "the weights of %s do not decode with a fold of %d",
                                reader->source->label, fold));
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
static oar_status find_combined_file(oar_arena *arena, const char *file, const oar_program *program,
                                     const char **path)
{
    static const char *const names[] = {"__params__", "params"};
    const char *extension = strrchr(file, '.');

    if (extension && has_namesake_weights(file, extension)) {
        *path = oar__arena_text(arena, "%.*s.pdiparams", (int)(extension - file), file);
        return *path ? OAR_OK : OAR_NO_MEMORY;
    }
    for (size_t i = 0; i < OAR_LENGTH(names); i++) {
        const oar_variable *namesake = oar__find_variable(program, names[i]);
        OAR_TRY(oar__path_beside(arena, file, names[i], path));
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

oar_status oar__paddle_find_weights(oar_arena *arena, const char *path, const oar_program *program,
                                    oar_weight_files *files)
{
    oar_weight_list weights = {OAR_NEW(arena, oar_variable *, program->variables.count), 0};

    if (!weights.items)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < program->variables.count; i++)
        if (program->variables.items[i]->is_weight)
            weights.items[weights.count++] = program->variables.items[i];
    qsort(weights.items, weights.count, sizeof *weights.items, compare_names);

    *files = (oar_weight_files){.weights = weights};
    return path ? find_combined_file(arena, path, program, &files->combined) : OAR_OK;
}

static oar_status read_weights(weight_reader *reader, const char *combined)
{
    const char *given = reader->source->weights_path;

    if (given && oar__is_folder(given))
        return read_separate(reader);
    if (given) {
        count_file(reader, given);
        return read_file(reader, given, reader->weights);
    }
    if (!reader->source->path)
        return read_memory(reader);
    return combined ? read_combined(reader, combined) : read_separate(reader);
}

oar_status oar__paddle_read_weights(const oar_model_source *source, oar_program *program)
{
    oar_weight_files files;

    if (source->leaves_weights)
        return OAR_OK;
    OAR_TRY(oar__paddle_find_weights(source->scratch, source->path, program, &files));

    weight_reader reader = {.source = source, .arena = &program->arena, .weights = files.weights};
    const oar_status status = read_weights(&reader, files.combined);
    oar__free(reader.stored.data);
    return status == OAR_OK ? check_doubts(&reader) : status;
}

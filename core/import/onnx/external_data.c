/* Weights that lie in other files. A model chooses those files, so it is held to its own folder. */
#include "import/onnx/reader.h"

#include "base/status.h"
#include "import/foreign.h"
#include "import/locate.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct range {
    const char *location;
    uint64_t offset, length;
} range;

/* ---- What the tensor asks for ---- */

static oar_status read_number(const Oar__Onnx__Entry *entry, uint64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoull(entry->value, &end, 10);
    if (!isdigit((unsigned char)entry->value[0]) || *end || errno)
        return oar__fail(OAR_BAD_MODEL, "its external data has the %s '%s'", entry->key,
                         entry->value);
    return OAR_OK;
}

static oar_status read_range(const Oar__Onnx__Tensor *tensor, size_t bytes, range *wanted)
{
    *wanted = (range){.location = "", .length = bytes};
    for (size_t i = 0; i < tensor->n_external; i++) {
        const Oar__Onnx__Entry *entry = tensor->external[i];
        if (strcmp(entry->key, "location") == 0)
            wanted->location = entry->value;
        else if (strcmp(entry->key, "offset") == 0)
            OAR_TRY(read_number(entry, &wanted->offset));
        else if (strcmp(entry->key, "length") == 0)
            OAR_TRY(read_number(entry, &wanted->length));
    }
    if (!wanted->location[0])
        return oar__fail(OAR_BAD_MODEL, "its external data has no location");
    if (wanted->length != bytes)
        return oar__fail(OAR_BAD_MODEL,
                         "its external data has the length %" PRIu64 ", but it needs %zu bytes",
                         wanted->length, bytes);
    return OAR_OK;
}

/* ---- Reading ---- */

static oar_key range_key(oar_key file, const range *wanted)
{
    const uint64_t place[] = {wanted->offset, wanted->length};
    return oar__hash_more(file, place, sizeof place);
}

/* No file gives more bytes than it has, so overlapping ranges cannot multiply its size. */
static oar_status claim(oar_onnx_reader *reader, oar_key file, size_t size, const range *wanted)
{
    uint64_t *claimed = oar__map_find(&reader->external_files, file);

    if (!claimed) {
        claimed = OAR_NEW(&reader->lasting, uint64_t, 1);
        if (!claimed || !oar__map_put(&reader->lasting, &reader->external_files, file, claimed))
            return OAR_NO_MEMORY;
    }
    *claimed += wanted->length;
    if (*claimed > size)
        return oar__fail(OAR_BAD_MODEL, "the weights in '%s' overlap", wanted->location);
    return OAR_OK;
}

/* From `stream` or, if that is NULL, from memory. Weights of the very same range share it. */
static oar_status fetch(oar_onnx_reader *reader, oar_key file, FILE *stream, size_t size,
                        const range *wanted, void **data)
{
    const oar_key key = range_key(file, wanted);

    if (wanted->offset > size || wanted->length > size - wanted->offset)
        return oar__fail(OAR_BAD_MODEL,
                         "%" PRIu64 " bytes at offset %" PRIu64
                         " reach past the end of '%s', which has %zu",
                         wanted->length, wanted->offset, wanted->location, size);
    *data = oar__map_find(&reader->external_ranges, key);
    if (*data)
        return OAR_OK;

    OAR_TRY(claim(reader, file, size, wanted));
    *data = oar__arena_dirty(&reader->program->arena, wanted->length);
    if (!*data || !oar__map_put(&reader->lasting, &reader->external_ranges, key, *data))
        return OAR_NO_MEMORY;

    if (!stream)
        memcpy(*data, (const char *)reader->source->weights.data + wanted->offset, wanted->length);
    else if (fseeko(stream, (off_t)wanted->offset, SEEK_SET) != 0 ||
             fread(*data, 1, wanted->length, stream) != wanted->length)
        return oar__fail(OAR_BAD_FILE, "cannot read '%s'", wanted->location);
    return OAR_OK;
}

static oar_status read_from_file(oar_onnx_reader *reader, const range *wanted, void **data)
{
    const char *path;
    char real[PATH_MAX];
    FILE *stream;
    size_t size;

    OAR_TRY(oar__path_beside(&reader->passing, reader->source->path, wanted->location, &path));
    if (reader->source->weights_optional && oar__is_absent(path))
        return OAR_OK;
    OAR_TRY(oar__resolve_inside(reader->source, reader->source->path, path, real));
    OAR_TRY(oar__refuse_foreign_file(path, OAR_AS_RAW_DATA));
    OAR_TRY(oar__open_file(real, &stream, &size));

    const oar_status status = fetch(reader, oar__name_key(real), stream, size, wanted, data);
    fclose(stream);
    return status;
}

/* The weights that came with a model in memory are its one data file. */
static oar_status read_from_memory(oar_onnx_reader *reader, const range *wanted, void **data)
{
    const oar_model_source *source = reader->source;
    const oar_key file = oar__name_key(wanted->location);

    if (!source->weights.data && source->weights_optional)
        return OAR_OK;
    if (!source->weights.data)
        return oar__fail(OAR_BAD_MODEL, "it lies in '%s', whose contents were not given",
                         wanted->location);
    if (reader->external_files.count && !oar__map_find(&reader->external_files, file))
        return oar__fail(OAR_UNSUPPORTED,
                         "it lies in a second data file, '%s'; open the model by its path",
                         wanted->location);
    return fetch(reader, file, NULL, source->weights.size, wanted, data);
}

/* Each call of a function repeats its requests, so those are answered without opening a file. */
oar_status oar__onnx_read_external(oar_onnx_reader *reader, const Oar__Onnx__Tensor *tensor,
                                   size_t bytes, void **data)
{
    range wanted;

    OAR_TRY(read_range(tensor, bytes, &wanted));

    const oar_key request = range_key(oar__name_key(wanted.location), &wanted);
    *data = oar__map_find(&reader->external_requests, request);
    if (*data)
        return OAR_OK;

    OAR_TRY((reader->source->path ? read_from_file : read_from_memory)(reader, &wanted, data));
    return !*data || oar__map_put(&reader->lasting, &reader->external_requests, request, *data)
               ? OAR_OK
               : OAR_NO_MEMORY;
}

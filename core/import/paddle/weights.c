#include "import/paddle/weights.h"

#include "base/memory.h"
#include "base/status.h"
#include "import/foreign.h"
#include "import/locate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct weight_reader {
    const oar_model_source *source;
    oar_record_reader records;
    oar_weight_list weights;
    uint64_t file_bytes; /* of all the files */
} weight_reader;

/* ---- Reading the files ---- */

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
    oar_record_stream from;
    OAR_TRY(oar__open_file(path, &from.file, &from.left));

    const oar_status status = oar__paddle_read_records(&reader->records, &from, weights);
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

    oar_record_stream from = {fmemopen((void *)bytes.data, bytes.size, "rb"), bytes.size};
    if (!from.file)
        return oar__fail(OAR_NO_MEMORY, "cannot read the weights in memory: %s", strerror(errno));
    reader->file_bytes = bytes.size;

    const oar_status status = oar__paddle_read_records(&reader->records, &from, reader->weights);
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

    if (!reader->records.is_doubtful || !oar__fold_has_double(reader->weights, fold))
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

    weight_reader reader = {
        .source = source,
        .records = {.arena = &program->arena,
                    .scratch = source->scratch,
                    .fold = source->weight_fold},
        .weights = files.weights,
    };
    const oar_status status = read_weights(&reader, files.combined);
    oar__free(reader.records.stored.data);
    return status == OAR_OK ? check_doubts(&reader) : status;
}

/* Tells a model's format by its contents, and hands it to that format's reader. */
#include "models/import.h"

#include "base/memory.h"
#include "base/status.h"
#include "import/bundle.h"
#include "import/config_signature.h"
#include "import/foreign.h"
#include "import/format.h"
#include "import/locate.h"
#include "import/model_config/files.h"
#include "import/onnx/model_proto.h"
#include "import/paddle/folds.h"
#include "import/paddle/pir.h"
#include "import/paddle/program_desc.h"

#include <string.h>

/* Protobuf's own limit on a message. */
#define MAX_PROGRAM_BYTES ((size_t)INT32_MAX)

#define MAGIC(text) .magic = {text, sizeof(text) - 1}

static const struct format {
    oar_bytes magic;                  /* what the file starts with */
    const char *mark;                 /* text that it also holds, or NULL */
    bool (*fits)(oar_bytes contents); /* a test that it also passes, or NULL */
    oar_read_fn *read;
    bool has_folds;        /* its weights may be in 8-bit files */
    bool has_bare_program; /* its weights are apart from it, so others can take their place */
} formats[] = {
    {MAGIC(""), .fits = oar__is_model_config, .read = oar__read_model_config,
     .has_bare_program = true},
    {MAGIC("\x08"), .read = oar__read_onnx},
    {MAGIC("\x0a"), .read = oar__read_program_desc, .has_folds = true, .has_bare_program = true},
    {MAGIC("{"), .mark = "\"base_code\"", .read = oar__read_pir, .has_folds = true,
     .has_bare_program = true},
};

static bool has_format(oar_bytes contents, const struct format *format)
{
    return contents.size >= format->magic.size &&
           memcmp(contents.data, format->magic.data, format->magic.size) == 0 &&
           (!format->fits || format->fits(contents)) &&
           (!format->mark ||
            memmem(contents.data, contents.size, format->mark, strlen(format->mark)));
}

static oar_status check_size(const char *label, size_t size)
{
    if (size == 0)
        return oar__fail(OAR_BAD_MODEL, "%s is empty", label);
    if (size > MAX_PROGRAM_BYTES)
        return oar__fail(OAR_TOO_LARGE, "%s has %zu bytes, but a program may have at most %zu",
                         label, size, MAX_PROGRAM_BYTES);
    return OAR_OK;
}

static oar_status read_source(const oar_model_source *source, oar_program *program)
{
    OAR_TRY(check_size(source->label, source->contents.size));
    if (source->weight_fold < 0)
        return oar__fail(OAR_BAD_ARGUMENT, "weight_fold is %d, but cannot be negative",
                         source->weight_fold);

    for (const struct format *format = formats; format < formats + OAR_LENGTH(formats); format++) {
        if (!has_format(source->contents, format))
            continue;
        if (source->weight_fold && !format->has_folds)
            return oar__fail(
                OAR_BAD_ARGUMENT,
                "the format of %s has no 8-bit weight files, so leave out " OAR_FOLD_OPTION,
                source->label);
        if ((source->weights_path || source->leaves_weights) && !format->has_bare_program)
            return oar__fail(OAR_BAD_ARGUMENT,
                             "%s is not a Paddle model, so it runs only on its own weights",
                             source->label);
        OAR_TRY(format->read(source, program));
        return source->is_exportable && !program->file.data
                   ? oar__keep_file(program, source->contents)
                   : OAR_OK;
    }
    return oar__fail(OAR_BAD_MODEL,
                     "%s is not a model in a supported format (Paddle ProgramDesc, Paddle PIR, "
                     "Paddle ModelConfig, ONNX)",
                     source->label);
}

static oar_status load_program_file(oar_model_source *source, const char *path)
{
    FILE *file;
    uint8_t *data;

    OAR_TRY(oar__locate_program(source->scratch, path, &source->path));
    source->label = oar__arena_text(source->scratch, "'%s'", source->path);
    if (!source->label)
        return OAR_NO_MEMORY;

    OAR_TRY(oar__refuse_foreign_file(source->path, OAR_AS_PROGRAM));
    OAR_TRY(oar__open_file(source->path, &file, &source->contents.size));
    fclose(file);
    OAR_TRY(check_size(source->label, source->contents.size));

    OAR_TRY(oar__read_file(source->holder, source->path, &data, &source->contents.size));
    source->contents.data = data;
    return OAR_OK;
}

static oar_status take_options(oar_model_source *source, const oar_model_options *options)
{
    if (!options)
        return OAR_OK;
    source->weights_path = options->weights_path;
    source->weights_optional = options->weights_optional;
    source->leaves_weights = options->weight_donor || options->draws_weights;
    source->is_exportable = options->is_exportable;
    source->weight_fold = options->weight_fold;

    const bool choices[] = {source->weights.data, options->weights_path, options->weight_donor,
                            options->draws_weights};
    if (choices[0] + choices[1] + choices[2] + choices[3] > 1)
        return oar__fail(OAR_BAD_ARGUMENT, "weights can come from memory, a path, another model "
                                           "or a seed, but from only one of them");
    if (source->weights_path && !*source->weights_path)
        return oar__fail(OAR_BAD_ARGUMENT, "the path of the weights is empty");
    if (source->leaves_weights && source->weight_fold)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "the weights come from no file, so leave out " OAR_FOLD_OPTION);
    return OAR_OK;
}

oar_status oar__import_path(const char *path, const oar_model_options *options,
                            oar_program *program)
{
    oar_arena scratch = {0}, holder = {0};
    oar_model_source source = {.holder = &holder, .scratch = &scratch};

    OAR_TRY(take_options(&source, options));
    oar_status status = load_program_file(&source, path);
    if (status == OAR_OK)
        status = read_source(&source, program);
    oar__arena_clear(&holder);
    oar__arena_clear(&scratch);
    return status;
}

/* Weights can then stay in the one copy of the file that an export needs anyway. */
static oar_status read_copy(oar_model_source source, oar_program *program)
{
    oar_arena holder = {0};

    source.holder = &holder;
    source.contents.data = oar__arena_copy(&holder, source.contents.data, source.contents.size);

    const oar_status status = source.contents.data ? read_source(&source, program) : OAR_NO_MEMORY;
    oar__arena_clear(&holder);
    return status;
}

static oar_status read_memory(const oar_model_source *source, oar_program *program)
{
    OAR_TRY(oar__refuse_foreign_bytes(source->label, source->contents, OAR_AS_PROGRAM));
    OAR_TRY(
        oar__refuse_foreign_bytes("the weights file in memory", source->weights, OAR_AS_RAW_DATA));
    return source->is_exportable ? read_copy(*source, program) : read_source(source, program);
}

static oar_status read_bundle(oar_model_source source, oar_program *program)
{
    oar_bytes weights;

    if (source.weights.data || source.weights_path || source.leaves_weights || source.weight_fold)
        return oar__fail(OAR_BAD_ARGUMENT, "an exported model runs only on its own weights");
    source.weights_optional = true;
    OAR_TRY(oar__split_bundle(source.contents, &source.contents, &weights));
    OAR_TRY(read_memory(&source, program));
    return oar__take_bundled_weights(program, weights);
}

oar_status oar__import_memory(oar_bytes contents, oar_bytes weights,
                              const oar_model_options *options, oar_program *program)
{
    oar_arena scratch = {0};
    oar_model_source source = {
        .label = "the program in memory",
        .contents = contents,
        .weights = weights,
        .scratch = &scratch,
    };

    OAR_TRY(take_options(&source, options));

    const oar_status status =
        oar__is_bundle(contents) ? read_bundle(source, program) : read_memory(&source, program);
    oar__arena_clear(&scratch);
    return status;
}

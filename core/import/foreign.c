#include "import/foreign.h"

#include "base/locale.h"
#include "base/memory.h"
#include "base/status.h"
#include "import/config_signature.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* Enough for every signature: one header of a tar archive. */
#define START_BYTES 512

#define MAGIC(text) .magic = {text, sizeof(text) - 1}

#define EXPORTED_FILES "a *.pdmodel or *.json with its *.pdiparams"
#define PADDLE_LITE                                                                                \
    "a Paddle Lite model (.nb), which is made for one target and one release; give the Paddle "    \
    "model that it was converted from (" EXPORTED_FILES ")"
#define CHECKPOINT                                                                                 \
    "a Paddle training checkpoint, which holds no program; export the model with paddle.jit.save " \
    "and give the result (" EXPORTED_FILES ")"
#define PYTORCH "a PyTorch file; export the model with torch.onnx.export and give the *.onnx"
#define LEGACY                                                                                     \
    "a parameter file of legacy Paddle (v1 or v2), which holds no network; give its ModelConfig "  \
    "(such as trainer_config.bin), with the parameters beside it or named by --weights"
#define PICKLE                                                                                     \
    "a Python pickle, which only Python can load; export the model with paddle.jit.save or as "    \
    "ONNX, and give the result"
#define ARCHIVE(kind) kind " archive; unpack it and give the model's folder or file"

/* A format version of up to 2 in two bytes, and then the converter's version as text. */
static bool has_lite_header(oar_bytes start)
{
    const uint8_t *bytes = start.data;
    return start.size >= 26 && bytes[0] <= 2 && !bytes[1] && isalnum_l(bytes[2], oar__c_locale()) &&
           isalnum_l(bytes[3], oar__c_locale());
}

static bool has_pickle_protocol(oar_bytes start)
{
    const uint8_t *bytes = start.data;
    return start.size >= 2 && bytes[1] >= 2 && bytes[1] <= 5;
}

static bool lists_pickled_data(oar_bytes start)
{
    return memmem(start.data, start.size, "/data.pkl", strlen("/data.pkl"));
}

/* A file must pass every test of a row. The first row that fits counts, and of several files in a
 * folder, the one with the earliest row. */
static const struct kind {
    const char *description;
    oar_bytes magic;
    size_t magic_at;
    const char *name_pattern;
    bool (*fits)(oar_bytes start);
    oar_file_role last_role; /* in later roles such a file may be what is wanted */
} kinds[] = {
    {"a Git LFS pointer, not the file itself; fetch that with 'git lfs pull', or download it",
     MAGIC("version https://git-lfs"), .last_role = OAR_AS_RAW_DATA},
    {PADDLE_LITE, .fits = has_lite_header, .last_role = OAR_AS_PARAMETERS},
    {PADDLE_LITE, .name_pattern = "*.nb"},
    {CHECKPOINT, .name_pattern = "*.pdparams"},
    {CHECKPOINT, .name_pattern = "*.pdopt"},
    {PYTORCH, MAGIC("PK\3\4"), .fits = lists_pickled_data, .last_role = OAR_AS_PARAMETERS},
    {PYTORCH, MAGIC("\x80\2\x8a\x0a\x6c\xfc\x9c\x46"), .last_role = OAR_AS_PARAMETERS},
    {LEGACY, MAGIC("\0\0\0\0\4\0\0\0"), .last_role = OAR_AS_RECORDS},
    {LEGACY, MAGIC("\0\0\0\0\x08\0\0\0"), .last_role = OAR_AS_RECORDS},
    {LEGACY, MAGIC("\1\0\0\0\4\0\0\0"), .last_role = OAR_AS_RECORDS},
    {"a Paddle weights file; give the program (*.pdmodel, *.json or __model__) that belongs "
     "beside it",
     MAGIC("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")},
    {ARCHIVE("a tar"), MAGIC("ustar\0"), .magic_at = 257, .last_role = OAR_AS_PARAMETERS},
    {ARCHIVE("a tar"), MAGIC("ustar  \0"), .magic_at = 257, .last_role = OAR_AS_PARAMETERS},
    {ARCHIVE("a zip"), MAGIC("PK\3\4"), .last_role = OAR_AS_PARAMETERS},
    {ARCHIVE("a gzip"), MAGIC("\x1f\x8b"), .last_role = OAR_AS_PARAMETERS},
    {ARCHIVE("an xz"), MAGIC("\3757zXZ\0"), .last_role = OAR_AS_PARAMETERS},
    {ARCHIVE("a bzip2"), MAGIC("BZh"), .last_role = OAR_AS_PARAMETERS},
    {ARCHIVE("a zstd"), MAGIC("\x28\xb5\x2f\xfd"), .last_role = OAR_AS_PARAMETERS},
    {ARCHIVE("a 7z"), MAGIC("7z\xbc\xaf\x27\x1c"), .last_role = OAR_AS_PARAMETERS},
    {PICKLE, MAGIC("\x80"), .fits = has_pickle_protocol, .last_role = OAR_AS_PARAMETERS},
    {PICKLE, MAGIC("(dp"), .last_role = OAR_AS_PARAMETERS},
};

static bool has_magic(oar_bytes start, const struct kind *kind)
{
    return !kind->magic.size ||
           (start.size >= kind->magic_at + kind->magic.size &&
            !memcmp((const char *)start.data + kind->magic_at, kind->magic.data, kind->magic.size));
}

static const struct kind *kind_of_bytes(const char *path, oar_bytes start, oar_file_role role)
{
    /* A merged model starts with a length, which may look like any signature. */
    if (oar__is_model_config(start))
        return NULL;
    for (const struct kind *kind = kinds; kind < kinds + OAR_LENGTH(kinds); kind++)
        if (role <= kind->last_role && has_magic(start, kind) &&
            (!kind->name_pattern || fnmatch(kind->name_pattern, path, 0) == 0) &&
            (!kind->fits || kind->fits(start)))
            return kind;
    return NULL;
}

static const struct kind *kind_of_file(const char *path, oar_file_role role)
{
    uint8_t start[START_BYTES];
    FILE *file;
    size_t size;

    if (oar__open_file(path, &file, &size) != OAR_OK)
        return NULL;
    size = fread(start, 1, sizeof start, file);
    fclose(file);
    return kind_of_bytes(path, (oar_bytes){start, size}, role);
}

oar_status oar__refuse_foreign_bytes(const char *label, oar_bytes contents, oar_file_role role)
{
    const oar_bytes start = {contents.data, OAR_MIN(contents.size, START_BYTES)};
    const struct kind *kind = kind_of_bytes("", start, role);
    return kind ? oar__fail(OAR_UNSUPPORTED, "%s is %s", label, kind->description) : OAR_OK;
}

oar_status oar__refuse_foreign_file(const char *path, oar_file_role role)
{
    const struct kind *kind = kind_of_file(path, role);
    return kind ? oar__fail(OAR_UNSUPPORTED, "'%s' is %s", path, kind->description) : OAR_OK;
}

oar_status oar__refuse_foreign_folder(oar_arena *arena, const char *folder)
{
    const struct kind *best = NULL;
    const char **names, *best_name = NULL;
    size_t count;

    OAR_TRY(oar__list_folder(arena, folder, &names, &count));
    for (size_t i = 0; i < count; i++) {
        const char *path = oar__arena_text(arena, "%s/%s", folder, names[i]);
        if (!path)
            return OAR_NO_MEMORY;

        const struct kind *kind = kind_of_file(path, OAR_AS_PROGRAM);
        if (kind && (!best || kind < best)) {
            best = kind;
            best_name = names[i];
        }
    }
    return best ? oar__fail(OAR_UNSUPPORTED, "'%s' holds no model: its file '%s' is %s", folder,
                            best_name, best->description)
                : OAR_OK;
}

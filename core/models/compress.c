/* The copy is written in a temporary folder and then renamed. Since a folder can only replace an
 * empty one, that step is also what keeps every existing file safe. */
#include "models/compress.h"

#include "base/memory.h"
#include "base/status.h"
#include "common/draft.h"
#include "import/locate.h"
#include "import/paddle/pir.h"
#include "import/paddle/program_desc.h"
#include "import/paddle/weights.h"
#include "models/import.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct compressor {
    oar_arena arena;
    oar_room stored; /* one weight's data */
    oar_program program;
    const char *source; /* the program's file */
    oar_weight_files files;
    int32_t fold;
    const char *draft; /* the folder that is being written */
} compressor;

static oar_status write_failure(void)
{
    return oar__fail(oar__file_status(), "%s", strerror(errno));
}

/* ---- Files ---- */

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static oar_status make_parents(compressor *job, const char *path)
{
    char *copy = oar__arena_text(&job->arena, "%s", path);
    return copy ? oar__make_folders(dirname(copy), 0777) : OAR_NO_MEMORY;
}

/* The reader has made sure that `name` stays inside its folder. */
static oar_status create_file(compressor *job, const char *name, FILE **file)
{
    const char *path = oar__arena_text(&job->arena, "%s/%s", job->draft, name);
    if (!path)
        return OAR_NO_MEMORY;

    OAR_TRY(make_parents(job, path));
    *file = fopen(path, "wbxe");
    return *file ? OAR_OK : write_failure();
}

static oar_status put(FILE *file, const void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? OAR_OK : write_failure();
}

/* The contents reach the disk before the folder gets its name. */
static oar_status close_file(FILE *file, oar_status status)
{
    if (status == OAR_OK && (fflush(file) != 0 || fsync(fileno(file)) != 0))
        status = write_failure();
    return fclose(file) == 0 || status != OAR_OK ? status : write_failure();
}

/* ---- The model ---- */

static oar_status copy_program(compressor *job)
{
    uint8_t *contents;
    size_t size;
    FILE *file;

    OAR_TRY(oar__read_file(&job->arena, job->source, &contents, &size));
    OAR_TRY(create_file(job, last_part(job->source), &file));
    return close_file(file, put(file, contents, size));
}

static oar_status write_record(compressor *job, const oar_variable *weight, FILE *file)
{
    const oar_tensor_info *declared = &weight->declared;
    const oar_record_header header = oar__paddle_record_header(declared);
    const size_t size = oar__stored_bytes(declared, job->fold);

    OAR_TRY(put(file, header.bytes, header.size));
    if (!size || !oar__is_folded(declared, job->fold))
        return put(file, weight->data, size);

    OAR_TRY(oar__make_room(&job->stored, size));
    const oar_status status = oar__encode_chunks(
        weight->data, (size_t)oar_shape_count(&declared->shape), job->fold, job->stored.data);
    return status == OAR_OK ? put(file, job->stored.data, size)
                            : oar__fail_within(status, "the weight '%s'", declared->name);
}

static oar_status write_records(compressor *job, const char *name, oar_weight_list weights)
{
    FILE *file;
    oar_status status = OAR_OK;

    OAR_TRY(create_file(job, name, &file));
    for (size_t i = 0; status == OAR_OK && i < weights.count; i++)
        status = write_record(job, weights.items[i], file);
    return close_file(file, status);
}

static oar_status write_model(compressor *job)
{
    const oar_weight_list weights = job->files.weights;

    OAR_TRY(copy_program(job));
    if (job->files.combined)
        return write_records(job, last_part(job->files.combined), weights);
    for (size_t i = 0; i < weights.count; i++)
        OAR_TRY(write_records(job, weights.items[i]->declared.name,
                              (oar_weight_list){&weights.items[i], 1}));
    return OAR_OK;
}

/* ---- The folder ---- */

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

/* In a shared folder, another user's tree could change under the walk. */
static void remove_draft(const char *draft)
{
    struct stat info;

    if (lstat(draft, &info) == 0 && info.st_uid == geteuid())
        nftw(draft, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static oar_status publish(const char *draft, const char *folder)
{
    if (rename(draft, folder) == 0)
        return OAR_OK;
    if (errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR || errno == EBUSY)
        return oar__fail(OAR_BAD_FILE, "that exists and is never replaced; name a new folder");
    return write_failure();
}

static oar_status write_draft(compressor *job, const char *folder)
{
    remove_draft(job->draft); /* of a writer who was killed */
    if (mkdir(job->draft, 0777) != 0)
        return oar__fail(oar__file_status(), "cannot make '%s': %s", job->draft, strerror(errno));

    oar_status status = write_model(job);
    if (status == OAR_OK)
        status = publish(job->draft, folder);
    remove_draft(job->draft);
    return status;
}

/* An empty draft file stands for the draft folder beside it, and holds the lock. */
static oar_status write_folder(compressor *job, const char *folder)
{
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;

    const char *target = oar__arena_text(&job->arena, "%.*s", (int)length, folder);
    oar_draft turn;
    if (!target)
        return OAR_NO_MEMORY;
    OAR_TRY(make_parents(job, target));
    if (!oar__open_draft(&turn, target, OAR_DRAFT_LASTING))
        return write_failure();

    job->draft = oar__arena_text(&job->arena, "%s.d", turn.path);
    const oar_status status = job->draft ? write_draft(job, folder) : OAR_NO_MEMORY;
    oar__close_draft(&turn, false);
    return status;
}

/* ---- The whole job ---- */

/* Nothing but their size tells 8-bit weights from plain ones. */
static oar_status check_size_changes(const compressor *job)
{
    const oar_weight_list weights = job->files.weights;
    bool has_floats = false;

    for (size_t i = 0; i < weights.count; i++)
        has_floats = has_floats || weights.items[i]->declared.dtype == OAR_FLOAT32;
    if (!has_floats)
        return oar__fail(OAR_UNSUPPORTED, "it has no float32 weights");
    if (oar__all_stored_bytes(weights, job->fold) == oar__all_stored_bytes(weights, 0))
        return oar__fail(OAR_BAD_ARGUMENT, "a fold of %d saves nothing; choose a smaller one",
                         job->fold);
    return OAR_OK;
}

static oar_status compress_program(compressor *job, const char *folder)
{
    const char *format = job->program.info.format;

    if (strcmp(format, OAR_PROGRAM_DESC_FORMAT) != 0 && strcmp(format, OAR_PIR_FORMAT) != 0)
        return oar__fail(
            OAR_UNSUPPORTED,
            "its format is %s, and only Paddle's ProgramDesc and PIR have 8-bit weight files",
            format);
    OAR_TRY(oar__paddle_find_weights(&job->arena, job->source, &job->program, &job->files));
    OAR_TRY(check_size_changes(job));
    return write_folder(job, folder);
}

static oar_status compress(compressor *job, const char *path, const oar_model_options *options,
                           const char *folder)
{
    OAR_TRY(oar__locate_program(&job->arena, path, &job->source));
    OAR_TRY(oar__import_path(job->source, options, &job->program));

    const oar_status status = compress_program(job, folder);
    if (status != OAR_OK)
        oar__add_context("cannot compress '%s' into '%s'", job->source, folder);
    return status;
}

oar_status oar__paddle_compress(const char *path, const oar_model_options *options, int32_t fold,
                                const char *folder, oar_compression_report *report)
{
    compressor job = {.fold = fold};
    const oar_status status = compress(&job, path, options, folder);

    if (status == OAR_OK) {
        const oar_weight_list weights = job.files.weights;
        const uint64_t headers = oar__paddle_header_bytes(weights);
        report->bytes_before = headers + oar__all_stored_bytes(weights, options->weight_fold);
        report->bytes_after = headers + oar__all_stored_bytes(weights, fold);
    }
    oar__program_clear(&job.program);
    oar__free(job.stored.data);
    oar__arena_clear(&job.arena);
    return status;
}

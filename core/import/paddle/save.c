/* All that training changes is in the weights file, so renaming that one file is the whole save.
 * The program comes last and only once, so a folder that has it holds a model that opens. */
#include "import/paddle/save.h"

#include "base/shape.h"
#include "base/status.h"
#include "import/locate.h"
#include "import/paddle/messages.h"
#include "import/paddle/records.h"

#include <stdlib.h>
#include <string.h>

#define PROGRAM_FILE "model.pdmodel"
#define WEIGHTS_FILE "model.pdiparams"

typedef struct saver {
    oar_arena *arena;
    const char *folder;
    oar_bytes program;
    oar_bytes *records; /* a header and the data, for each variable */
    size_t part_count, weights_size;
} saver;

/* ---- The program ---- */

/* Packs `message` after a copy of `start`. */
static oar_status pack_after(oar_arena *arena, oar_bytes start, const ProtobufCMessage *message,
                             oar_bytes *whole)
{
    const size_t size = start.size + protobuf_c_message_get_packed_size(message);
    uint8_t *data = oar__arena_dirty(arena, size);

    if (!data)
        return OAR_NO_MEMORY;
    protobuf_c_message_pack(message, mempcpy(data, start.data, start.size));
    *whole = (oar_bytes){data, size};
    return OAR_OK;
}

/* To join two packed messages is to merge them, so the block's own bytes stay as they are. */
static oar_status append_progress(oar_arena *arena, ProtobufCBinaryData *stored)
{
    Oar__Paddle__Tensor tensor = OAR__PADDLE__TENSOR__INIT, *tensors[] = {&tensor};
    Oar__Paddle__DenseTensor dense = OAR__PADDLE__DENSE_TENSOR__INIT, *denses[] = {&dense};
    Oar__Paddle__VariableType type = OAR__PADDLE__VARIABLE_TYPE__INIT, *types[] = {&type};
    Oar__Paddle__Variable variable = OAR__PADDLE__VARIABLE__INIT, *variables[] = {&variable};
    Oar__Paddle__Block block = OAR__PADDLE__BLOCK__INIT;
    int64_t dims[] = {sizeof(oar_progress) / sizeof(int64_t)};
    char name[] = OAR_PROGRESS_NAME;
    oar_bytes whole;

    tensor.element_type = oar__paddle_element_type(OAR_INT64);
    tensor.dims = dims;
    dense.tensor = tensors;
    type.kind = OAR_PADDLE_DENSE_TENSOR;
    type.dense = denses;
    variable.name = name;
    variable.type = types;
    variable.has_persistable = variable.persistable = true;
    block.variables = variables;
    tensor.n_dims = dense.n_tensor = type.n_dense = variable.n_type = block.n_variables = 1;

    OAR_TRY(pack_after(arena, (oar_bytes){stored->data, stored->len}, &block.base, &whole));
    *stored = (ProtobufCBinaryData){whole.size, (uint8_t *)whole.data};
    return OAR_OK;
}

static bool declares_progress(const Oar__Paddle__Program *program)
{
    for (size_t block = 0; block < program->n_blocks; block++)
        for (size_t i = 0; i < program->blocks[block]->n_variables; i++)
            if (strcmp(program->blocks[block]->variables[i]->name, OAR_PROGRESS_NAME) == 0)
                return true;
    return false;
}

/* The reader has accepted `file`, so it unpacks and has a block. */
static oar_status make_program(saver *job, oar_bytes file)
{
    ProtobufCMessage *message;

    job->program = file;
    OAR_TRY(oar__unpack(job->arena, &oar__paddle__program__descriptor, file, &message));
    if (declares_progress((const Oar__Paddle__Program *)message))
        return OAR_OK;

    OAR_TRY(oar__unpack(job->arena, &oar__paddle__outline__descriptor, file, &message));
    OAR_TRY(append_progress(job->arena, &((Oar__Paddle__Outline *)message)->blocks[0]));
    return pack_after(job->arena, (oar_bytes){"", 0}, message, &job->program);
}

/* ---- The weights ---- */

static int compare_names(const void *left, const void *right)
{
    const oar_saved_variable *a = left, *b = right;
    return strcmp(a->declared->name, b->declared->name);
}

static oar_status make_records(saver *job, oar_saved_variable *variables, size_t count)
{
    oar_record_header *headers = OAR_NEW(job->arena, oar_record_header, count);

    job->records = OAR_NEW(job->arena, oar_bytes, 2 * count);
    if (!headers || !job->records)
        return OAR_NO_MEMORY;

    qsort(variables, count, sizeof *variables, compare_names);
    for (size_t i = 0; i < count; i++) {
        const oar_tensor_info *declared = variables[i].declared;
        const size_t size = oar__tensor_bytes(declared->dtype, &declared->shape);

        headers[i] = oar__paddle_record_header(declared);
        job->records[job->part_count++] = (oar_bytes){headers[i].bytes, headers[i].size};
        job->records[job->part_count++] = (oar_bytes){variables[i].data, size};
        job->weights_size += headers[i].size + size;
    }
    return OAR_OK;
}

/* ---- The folder ---- */

static oar_status refuse_file(const char *path)
{
    return oar__fail(OAR_BAD_FILE,
                     "'%s' is not from a save of this program, and is never replaced; name "
                     "another folder",
                     path);
}

static oar_status check_size(const char *path, size_t expected)
{
    FILE *file;
    size_t size;

    OAR_TRY(oar__open_file(path, &file, &size));
    fclose(file);
    return size == expected ? OAR_OK : refuse_file(path);
}

static oar_status check_program(const saver *job, const char *path)
{
    uint8_t *contents;
    size_t size;

    OAR_TRY(check_size(path, job->program.size));
    OAR_TRY(oar__read_file(job->arena, path, &contents, &size));
    if (size != job->program.size || memcmp(contents, job->program.data, size) != 0)
        return refuse_file(path);
    return OAR_OK;
}

/* Weights without a program are those of a first save that was cut short, if their size fits. */
static oar_status check_folder(const saver *job, bool *has_program)
{
    const char *program = oar__arena_text(job->arena, "%s/" PROGRAM_FILE, job->folder);
    const char *weights = oar__arena_text(job->arena, "%s/" WEIGHTS_FILE, job->folder);
    const char *other;

    if (!program || !weights)
        return OAR_NO_MEMORY;
    *has_program = !oar__is_absent(program);
    if (*has_program)
        return check_program(job, program);

    const oar_status status = oar__locate_program(job->arena, job->folder, &other);
    if (status == OAR_NO_MEMORY)
        return status;
    if (status == OAR_OK || status == OAR_BAD_ARGUMENT) /* one model, or several */
        return oar__fail(OAR_BAD_FILE, "it holds another model; name another folder");
    return oar__is_absent(weights) ? OAR_OK : check_size(weights, job->weights_size);
}

static oar_status fill_folder(const saver *job, const oar_held_folder *folder, bool is_rehearsal)
{
    bool has_program;

    OAR_TRY(check_folder(job, &has_program));
    if (is_rehearsal)
        return OAR_OK;
    OAR_TRY(oar__commit_file(folder, WEIGHTS_FILE, job->records, job->part_count));
    return has_program ? OAR_OK : oar__commit_file(folder, PROGRAM_FILE, &job->program, 1);
}

oar_status oar__paddle_save(oar_arena *scratch, const oar_save *save)
{
    saver job = {.arena = scratch, .folder = save->folder};
    oar_held_folder folder;

    OAR_TRY(make_program(&job, save->program));
    OAR_TRY(make_records(&job, save->variables, save->variable_count));
    OAR_TRY(oar__hold_folder(save->folder, &folder));

    const oar_status status = fill_folder(&job, &folder, save->is_rehearsal);
    oar__release_folder(&folder);
    return status;
}

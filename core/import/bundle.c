#include "import/bundle.h"

#include "base/shape.h"
#include "base/status.h"

#include <string.h>

#define MAGIC "Oarlock"
#define FORMAT_VERSION 1

typedef struct header {
    char magic[sizeof MAGIC - 1];
    uint8_t version; /* every format starts with these two */
    uint64_t file_size;
    oar_key checksum; /* of all that follows */
} header;

/* Comes before a weight's data. Not every weight has a name of its own, so the key only checks. */
typedef struct label {
    uint64_t index, size;
    oar_key declaration;
} label;

static label label_of(const oar_variable *weight)
{
    const oar_tensor_info *declared = &weight->declared;
    oar_key key = oar__name_key(declared->name);

    key = oar__hash_more(key, &declared->dtype, sizeof declared->dtype);
    key = oar__hash_more(key, declared->shape.dims, (size_t)declared->shape.rank * sizeof(int64_t));
    return (label){weight->index, oar__tensor_bytes(declared->dtype, &declared->shape), key};
}

/* ---- Writing ---- */

static bool lies_elsewhere(const oar_program *program, const oar_variable *variable)
{
    return variable->is_weight && variable->data &&
           (uintptr_t)variable->data - (uintptr_t)program->file.data >= program->file.size;
}

static void write_file(const oar_program *program, uint8_t *file)
{
    memcpy(file, program->file.data, program->file.size);
    for (size_t i = 0; i < program->slides.count; i++) {
        const oar_slide *slide = &program->slides.items[i];

        memmove(file + slide->to + slide->distance, file + slide->to, slide->size);
        memcpy(file + slide->to, slide->covered, slide->distance);
    }
}

size_t oar__write_bundle(const oar_program *program, void *bundle)
{
    uint8_t *start = bundle;
    size_t size = sizeof(header) + program->file.size;

    for (size_t i = 0; i < program->variables.count; i++) {
        const oar_variable *weight = program->variables.items[i];
        if (!lies_elsewhere(program, weight))
            continue;

        const label about = label_of(weight);
        if (start)
            memcpy(mempcpy(start + size, &about, sizeof about), weight->data, about.size);
        size += sizeof about + about.size;
    }
    if (start) {
        header head = {.version = FORMAT_VERSION, .file_size = program->file.size};

        write_file(program, start + sizeof head);
        memcpy(head.magic, MAGIC, sizeof head.magic);
        head.checksum = oar__hash(start + sizeof head, size - sizeof head);
        memcpy(start, &head, sizeof head);
    }
    return size;
}

/* ---- Reading ---- */

static oar_status refuse_damage(void)
{
    return oar__fail(OAR_BAD_MODEL, "the exported model is cut short or damaged");
}

bool oar__is_bundle(oar_bytes contents)
{
    return contents.size >= strlen(MAGIC) && memcmp(contents.data, MAGIC, strlen(MAGIC)) == 0;
}

oar_status oar__split_bundle(oar_bytes bundle, oar_bytes *file, oar_bytes *weights)
{
    header head;

    if (bundle.size < sizeof head)
        return refuse_damage();
    memcpy(&head, bundle.data, sizeof head);
    if (head.version != FORMAT_VERSION)
        return oar__fail(OAR_BAD_MODEL,
                         "the exported model has format version %d, but Oarlock %s reads only "
                         "version %d; it comes from a later release, or is damaged",
                         head.version, PACKAGE_VERSION, FORMAT_VERSION);

    const oar_bytes rest = oar__bytes_after(bundle, sizeof head);
    if (head.file_size > rest.size ||
        !oar__same_key(head.checksum, oar__hash(rest.data, rest.size)))
        return refuse_damage();
    *file = (oar_bytes){rest.data, head.file_size};
    *weights = oar__bytes_after(rest, head.file_size);
    return OAR_OK;
}

static oar_status take_weight(oar_program *program, const label *about, const void *data)
{
    oar_variable *weight =
        about->index < program->variables.count ? program->variables.items[about->index] : NULL;
    const label expected = weight && weight->is_weight ? label_of(weight) : (label){.size = -1};

    if (!weight || memcmp(about, &expected, sizeof expected) != 0)
        return oar__fail(OAR_BAD_MODEL, "the exported model's weights do not fit its program; it "
                                        "may come from a later release of Oarlock");
    if (!weight->data)
        weight->data = oar__arena_copy(&program->arena, data, about->size);
    return weight->data ? OAR_OK : OAR_NO_MEMORY;
}

oar_status oar__take_bundled_weights(oar_program *program, oar_bytes weights)
{
    for (label about; weights.size; weights = oar__bytes_after(weights, about.size)) {
        if (weights.size < sizeof about)
            return refuse_damage();
        memcpy(&about, weights.data, sizeof about);
        weights = oar__bytes_after(weights, sizeof about);
        if (about.size > weights.size)
            return refuse_damage();
        OAR_TRY(take_weight(program, &about, weights.data));
    }
    return oar__review_weights(program);
}

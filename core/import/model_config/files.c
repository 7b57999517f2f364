#include "import/model_config/files.h"

#include "base/status.h"
#include "import/model_config/network.h"
#include "import/model_config/parameters.h"
#include "import/protobuf.h"

#include <string.h>

/* The key of field 1, if that is a text or a message. */
#define FIRST_FIELD 0x0a

/* ---- Telling them apart ---- */

/* It starts with the network's type, such as "nn". A ProgramDesc has a block there. */
static bool starts_as_model(oar_bytes start)
{
    const uint8_t *bytes = start.data;

    return start.size >= 4 && bytes[0] == FIRST_FIELD && bytes[1] >= 2 && bytes[1] <= 32 &&
           start.size >= 2U + bytes[1] && memcmp(bytes + bytes[1], "nn", 2) == 0 &&
           bytes[2] >= 'a' && bytes[2] <= 'z';
}

static bool starts_as_trainer(oar_bytes start)
{
    const uint8_t *bytes = start.data;
    size_t last = 1; /* of the model's length */

    while (last < start.size && last < 5 && bytes[last] >= 0x80)
        last++;
    return last < start.size && bytes[0] == FIRST_FIELD &&
           starts_as_model(oar__bytes_after(start, last + 1));
}

static bool starts_as_config(oar_bytes start)
{
    return starts_as_model(start) || starts_as_trainer(start);
}

/* The length that a merged model gives its config; 0 for another file. */
static uint64_t merged_length(oar_bytes start)
{
    uint64_t length;

    if (start.size < sizeof length || !starts_as_config(oar__bytes_after(start, sizeof length)))
        return 0;
    memcpy(&length, start.data, sizeof length);
    return length <= INT32_MAX ? length : 0;
}

bool oar__is_model_config(oar_bytes start)
{
    return starts_as_config(start) || merged_length(start);
}

/* ---- Reading ---- */

static oar_status unpack(oar_arena *arena, oar_bytes config, const Oar__Config__Model **model)
{
    ProtobufCMessage *message;

    if (starts_as_model(config)) {
        OAR_TRY(oar__unpack(arena, &oar__config__model__descriptor, config, &message));
        *model = (const Oar__Config__Model *)message;
        return OAR_OK;
    }
    OAR_TRY(oar__unpack(arena, &oar__config__trainer__descriptor, config, &message));

    const Oar__Config__Trainer *trainer = (const Oar__Config__Trainer *)message;
    if (trainer->n_model != 1)
        return OAR_BAD_MODEL;
    *model = trainer->model[0];
    return OAR_OK;
}

/* The messages stay with the program, since the rules read them. */
static oar_status read_config(oar_bytes config, oar_program *program,
                              const Oar__Config__Model **model)
{
    const oar_status status = unpack(&program->arena, config, model);

    if (status == OAR_BAD_MODEL)
        return oar__fail(status, "it is cut short or damaged, or is not a ModelConfig");
    return status == OAR_OK ? oar__config_read_network(*model, program) : status;
}

oar_status oar__read_model_config(const oar_model_source *source, oar_program *program)
{
    const uint64_t length = merged_length(source->contents);
    oar_bytes config = source->contents, records = source->weights;
    const Oar__Config__Model *model;

    if (length) {
        config = oar__bytes_after(config, sizeof length);
        if (length > config.size)
            return oar__fail(OAR_BAD_MODEL, "%s is cut short within its config", source->label);
        records = records.data ? records : oar__bytes_after(config, length);
        config.size = length;
    }

    const oar_status status = read_config(config, program, &model);
    if (status != OAR_OK)
        return oar__fail_within(status, "%s", source->label);
    OAR_TRY(oar__config_read_parameters(source, records, model, program));
    if (source->is_exportable)
        OAR_TRY(oar__keep_file(program, config));
    return oar__program_finish(program, "Paddle ModelConfig");
}

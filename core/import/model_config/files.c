#include "import/model_config/files.h"

#include "base/status.h"
#include "import/config_signature.h"
#include "import/model_config/network.h"
#include "import/model_config/parameters.h"
#include "import/protobuf.h"

static oar_status unpack(oar_arena *arena, oar_bytes config, const Oar__Config__Model **model)
{
    ProtobufCMessage *message;

    if (oar__config_is_bare(config)) {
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
    const uint64_t length = oar__config_merged_length(source->contents);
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

/* The public functions of oar_model. */
#include "runtime/model.h"

#include "import/bundle.h"
#include "import/supply.h"
#include "models/compress.h"
#include "models/import.h"
#include "runtime/entry.h"

oar_model *oar__model_create(void)
{
    oar_model *model = oar__allocate(sizeof *model);
    if (model)
        atomic_init(&model->references, 1);
    return model;
}

oar_model *oar__model_retain(oar_model *model)
{
    atomic_fetch_add(&model->references, 1);
    return model;
}

void oar_model_destroy(oar_model *model)
{
    while (model && atomic_fetch_sub(&model->references, 1) == 1) {
        oar_model *donor = model->donor;

        oar__program_clear(&model->program);
        oar__free(model);
        model = donor;
    }
}

static oar_status supply_weights(oar_model *model, const oar_model_options *options)
{
    if (options->draws_weights)
        return oar__draw_weights(&model->program, options->seed);
    if (!options->weight_donor)
        return OAR_OK;
    model->donor = oar__model_retain((oar_model *)options->weight_donor);
    return oar__borrow_weights(&model->program, &model->donor->program);
}

/* Opens the model at `path` or, if that is NULL, the one in memory. */
static oar_status open_model(const char *path, oar_bytes program, oar_bytes weights,
                             const oar_model_options *options, oar_model **model)
{
    oar_model_options chosen;
    OAR_TRY(oar__read_options(&chosen, sizeof chosen, options));

    oar_model *made = oar__model_create();
    if (!made)
        return OAR_NO_MEMORY;

    oar_status status = path ? oar__import_path(path, &chosen, &made->program)
                             : oar__import_memory(program, weights, &chosen, &made->program);
    if (status == OAR_OK)
        status = supply_weights(made, &chosen);
    if (status == OAR_OK)
        *model = made;
    else
        oar_model_destroy(made);
    return status;
}

oar_status oar_model_open(const char *path, const oar_model_options *options, oar_model **model)
{
    OAR_REQUIRE_ARGUMENT(model);
    *model = NULL;
    OAR_REQUIRE_ARGUMENT(path);
    return open_model(path, (oar_bytes){0}, (oar_bytes){0}, options, model);
}

oar_status oar_model_open_memory(const void *program, size_t program_size, const void *weights,
                                 size_t weights_size, const oar_model_options *options,
                                 oar_model **model)
{
    OAR_REQUIRE_ARGUMENT(model);
    *model = NULL;
    OAR_REQUIRE_ARGUMENT(program);
    return open_model(NULL, (oar_bytes){program, program_size},
                      (oar_bytes){weights, weights ? weights_size : 0}, options, model);
}

oar_status oar_model_export(const oar_model *model, void *data, size_t *size)
{
    OAR_REQUIRE_ARGUMENT(model);
    OAR_REQUIRE_ARGUMENT(size);
    if (!model->program.file.data)
        return oar__fail(OAR_BAD_ARGUMENT, "the model was not opened with `is_exportable`");

    const size_t capacity = *size;
    *size = oar__write_bundle(&model->program, NULL);
    if (!data)
        return OAR_OK;
    if (capacity < *size)
        return oar__fail(OAR_BAD_ARGUMENT, "the model needs %zu bytes, but the buffer has %zu",
                         *size, capacity);
    oar__write_bundle(&model->program, data);
    return OAR_OK;
}

oar_status oar_model_compress(const char *path, const oar_model_options *options, int32_t fold,
                              const char *folder, oar_compression_report *report)
{
    oar_model_options chosen;
    oar_compression_report sizes;

    OAR_REQUIRE_ARGUMENT(path);
    OAR_REQUIRE_ARGUMENT(folder);
    OAR_TRY(oar__read_options(&chosen, sizeof chosen, options));
    OAR_TRY(oar__read_options(&sizes, sizeof sizes, report));
    if (fold < 1)
        return oar__fail(OAR_BAD_ARGUMENT, "the fold is %d, but must be at least 1", fold);
    if (!*folder)
        return oar__fail(OAR_BAD_ARGUMENT, "the folder's name is empty");
    if (chosen.weights_path || chosen.weight_donor || chosen.draws_weights)
        return oar__fail(OAR_BAD_ARGUMENT, "only a model's own weights can be compressed");

    chosen.weights_optional = false;
    OAR_TRY(oar__paddle_compress(path, &chosen, fold, folder, &sizes));
    if (report)
        memcpy(report, &sizes, OAR_MIN(report->size, sizeof sizes));
    return OAR_OK;
}

const oar_model_info *oar_model_describe(const oar_model *model)
{
    return model ? &model->program.info : NULL;
}

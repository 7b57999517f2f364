/* The public functions that save a predictor's variables. */
#include "import/paddle/save.h"
#include "runtime/entry.h"
#include "runtime/predictor.h"

static oar_status save_variables(const oar_predictor *predictor, oar_arena *scratch, oar_save save)
{
    static const oar_tensor_info declared_progress = {OAR_PROGRESS_NAME, OAR_INT64, {1, {2}}, 0};
    const oar_program *program = &predictor->family->model->program;
    const size_t count = program->info.variable_count;
    oar_progress progress;

    if (!*save.folder)
        return oar__fail(OAR_BAD_ARGUMENT, "the folder's name is empty");
    if (!program->trains)
        return oar__fail(OAR_BAD_ARGUMENT, "the model does not train, so it has no variables");

    save.program = program->file;
    save.variable_count = count + 1;
    save.variables = OAR_NEW(scratch, oar_saved_variable, save.variable_count);
    if (!save.variables)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        oar_tensor value;
        OAR_TRY(oar_predictor_variable(predictor, i, &value));
        save.variables[i] = (oar_saved_variable){&program->info.variables[i], value.data};
    }
    OAR_TRY(oar_predictor_progress(predictor, &progress));
    save.variables[count] = (oar_saved_variable){&declared_progress, &progress};
    return oar__paddle_save(scratch, &save);
}

static oar_status carry_out(const oar_predictor *predictor, oar_save save)
{
    oar_arena scratch = {0};
    const oar_status status = save_variables(predictor, &scratch, save);

    oar__arena_clear(&scratch);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "cannot save in '%s'", save.folder);
}

oar_status oar_predictor_save(const oar_predictor *predictor, const char *folder)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(folder);
    return carry_out(predictor, (oar_save){.folder = folder});
}

oar_status oar_predictor_prepare_save(const oar_predictor *predictor, const char *folder)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(folder);
    return carry_out(predictor, (oar_save){.folder = folder, .is_rehearsal = true});
}

#include "variables.h"

#include "inputs.h"
#include "tensor.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef bool variable_action(const session *work, size_t index, const char *value);

/* A variable's own name is never taken for a pattern. */
static bool for_each_match(const session *work, const char *pattern, variable_action *act,
                           const char *value)
{
    size_t index, count = 0;

    if (oar_predictor_find_variable(work->predictor, pattern, &index) == OAR_OK)
        return act(work, index, value);
    for (index = 0; index < work->info->variable_count; index++) {
        if (fnmatch(pattern, work->info->variables[index].name, 0) != 0)
            continue;
        if (!act(work, index, value))
            return false;
        count++;
    }
    return count > 0 || fail("no variable matches '%s'; 'oarlock info' lists them", pattern);
}

static bool freeze(const session *work, size_t index, const char *unused)
{
    (void)unused;
    return succeeded(oar_predictor_freeze(work->predictor, index, true));
}

static bool fill_tensor(const oar_tensor_info *declared, number value, oar_tensor *tensor)
{
    *tensor = (oar_tensor){.dtype = declared->dtype, .shape = declared->shape};
    void *data = allocate_tensor(tensor, declared->name);

    for (int64_t i = 0, count = oar_shape_count(&tensor->shape); data && i < count; i++)
        if (!isfinite(value) || !set_element(tensor->dtype, data, i, value))
            return fail("the variable '%s' (%s) cannot be set to %Lg", declared->name,
                        oar_dtype_name(declared->dtype), value);
    return data != NULL;
}

static bool set(const session *work, size_t index, const char *value)
{
    const oar_tensor_info *declared = &work->info->variables[index];
    oar_tensor tensor = {0};
    char *end;
    const number everywhere = strtold(value, &end);

    const bool done = (*end ? load_tensor(value, declared, &tensor)
                            : fill_tensor(declared, everywhere, &tensor)) &&
                      succeeded(oar_predictor_set_variable(work->predictor, index, &tensor));
    free_tensor(&tensor);
    return done;
}

static bool apply_setting(const session *work, const char *word)
{
    const size_t length = strcspn(word, "=");
    char *pattern = format_text("%.*s", (int)length, word);
    const bool done = pattern && for_each_match(work, pattern, set, word + length + 1);

    free(pattern);
    return done;
}

static bool set_seed(const session *work, uint64_t seed)
{
    oar_progress progress;

    if (!succeeded(oar_predictor_progress(work->predictor, &progress)))
        return false;
    progress.seed = seed;
    return succeeded(oar_predictor_set_progress(work->predictor, progress));
}

bool prepare_variables(const session *work)
{
    const arguments *given = work->given;

    for (size_t i = 0; i < given->frozen.count; i++)
        if (!for_each_match(work, given->frozen.items[i], freeze, NULL))
            return false;
    if (!draw_variables(work))
        return false;
    for (size_t i = 0; i < given->settings.count; i++)
        if (!apply_setting(work, given->settings.items[i]))
            return false;
    return !given->seed.is_given || set_seed(work, given->seed.value);
}

bool check_variables(const session *work, uint64_t step)
{
    for (size_t i = 0; i < work->info->variable_count; i++) {
        oar_tensor value;
        if (!succeeded(oar_predictor_variable(work->predictor, i, &value)))
            return false;
        if (find_not_finite(&value) >= 0)
            return fail("the variable '%s' is not finite after step %" PRIu64
                        "; check the data, or lower the learning rate",
                        work->info->variables[i].name, step);
    }
    return true;
}

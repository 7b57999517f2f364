#include "runtime/state.h"

#include "base/shape.h"
#include "import/drawing.h"
#include "runtime/entry.h"
#include "runtime/predictor.h"

static bool *training_switch(const oar_state *state)
{
    return &state->switches[state->count];
}

static size_t bytes_of(const oar_tensor *tensor)
{
    return oar__tensor_bytes(tensor->dtype, &tensor->shape);
}

/* ---- New values ---- */

/* Points a variable's result at its spare buffer, with room for a new value or for none. */
static oar_status open_result(oar_state *state, size_t index, bool changes)
{
    oar_tensor *result = &state->results[index];
    oar_room *rooms = state->rooms[index];
    oar_room *spare = &rooms[rooms[0].data == state->values[index].data];

    *result = changes ? state->values[index] : (oar_tensor){OAR_INT64, {1, {0}}, NULL};
    OAR_TRY(oar__make_room(spare, bytes_of(result)));
    result->data = spare->data;
    return OAR_OK;
}

static oar_status copy_to_result(oar_state *state, size_t index, const void *data)
{
    OAR_TRY(open_result(state, index, true));
    if (data && bytes_of(&state->results[index]))
        memmove((void *)state->results[index].data, data, bytes_of(&state->results[index]));
    return OAR_OK;
}

/* Makes the results from `first` up to `end` the values. */
static void commit(oar_state *state, size_t first, size_t end, oar_progress progress)
{
    pthread_mutex_lock(&state->lock);
    for (size_t i = first; i < end; i++)
        if (bytes_of(&state->results[i]))
            state->values[i].data = state->results[i].data;
    state->progress = progress;
    pthread_mutex_unlock(&state->lock);
}

static void set_switch(oar_state *state, bool *which, bool is_on)
{
    pthread_mutex_lock(&state->lock);
    *which = is_on;
    pthread_mutex_unlock(&state->lock);
}

oar_status oar__begin_step(oar_state *state, const oar_graph *graph)
{
    for (size_t i = 0; i < state->count; i++) {
        const oar_value *result = graph->outputs.items[graph->outputs.count - state->count + i];
        OAR_TRY(open_result(state, i, oar_shape_count(&result->shape) > 0));
    }
    return OAR_OK;
}

void oar__end_step(oar_state *state)
{
    if (*training_switch(state))
        commit(state, 0, state->count,
               (oar_progress){state->progress.seed, state->progress.steps + 1});
}

/* ---- Its life ---- */

oar_status oar__state_start(oar_state *state, oar_arena *arena, const oar_program *program,
                            oar_tensor *inputs, oar_tensor *outputs)
{
    const size_t count = program->info.variable_count;

    pthread_mutex_init(&state->lock, NULL);
    state->program = program;
    state->rooms = oar__arena_array(arena, count, sizeof *state->rooms);
    state->switches = OAR_NEW(arena, bool, count + 1);
    if (!state->rooms || !state->switches)
        return OAR_NO_MEMORY;
    if (!program->has_modes)
        return OAR_OK;

    state->count = count;
    state->values = inputs + 1;
    state->results = outputs;
    *training_switch(state) = program->trains;
    inputs[0] = (oar_tensor){OAR_BOOL, {1, {(int64_t)count + 1}}, state->switches};
    for (size_t i = 0; i <= count; i++) {
        const oar_variable *variable = program->state.items[i];
        state->values[i] =
            (oar_tensor){variable->declared.dtype, variable->declared.shape, variable->data};
    }
    state->values[count].data =
        memcpy(&state->progress, state->values[count].data, sizeof state->progress);
    return OAR_OK;
}

oar_status oar__state_copy(oar_state *state, oar_state *source)
{
    oar_status status = OAR_OK;

    pthread_mutex_lock(&source->lock);
    memcpy(state->switches, source->switches, state->count + 1);
    for (size_t i = 0; status == OAR_OK && i < state->count; i++)
        if (source->values[i].data != state->values[i].data)
            status = copy_to_result(state, i, source->values[i].data);

    const oar_progress progress = source->progress;
    pthread_mutex_unlock(&source->lock);
    if (status == OAR_OK)
        commit(state, 0, state->count, progress);
    return status;
}

void oar__state_clear(oar_state *state)
{
    for (size_t i = 0; i < state->count; i++) {
        oar__free(state->rooms[i][0].data);
        oar__free(state->rooms[i][1].data);
    }
    if (state->program)
        pthread_mutex_destroy(&state->lock);
}

/* ---- The public functions ---- */

static oar_status require_variables(const oar_state *state)
{
    if (!state->program->trains)
        return oar__fail(OAR_BAD_ARGUMENT, "the model has no optimizer, and so no variables");
    return OAR_OK;
}

static oar_status check_variable(const oar_state *state, size_t index)
{
    OAR_TRY(require_variables(state));
    return oar__check_index(&(oar_side){.role = "variable", .count = state->count}, index);
}

oar_status oar_predictor_set_training(oar_predictor *predictor, int is_on)
{
    OAR_ENTER_PREDICTOR(predictor);
    set_switch(&predictor->state, training_switch(&predictor->state), is_on);
    return OAR_OK;
}

oar_status oar_predictor_find_variable(const oar_predictor *predictor, const char *name,
                                       size_t *index)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(name);
    OAR_REQUIRE_ARGUMENT(index);
    OAR_TRY(require_variables(&predictor->state));

    const oar_model_info *info = &predictor->state.program->info;
    for (*index = 0; *index < info->variable_count; ++*index)
        if (strcmp(info->variables[*index].name, name) == 0)
            return OAR_OK;
    return oar__fail(OAR_BAD_ARGUMENT, "the model has no variable '%s'", name);
}

oar_status oar_predictor_variable(const oar_predictor *predictor, size_t index, oar_tensor *tensor)
{
    OAR_REQUIRE_ARGUMENT(tensor);
    *tensor = (oar_tensor){0};
    OAR_ENTER_PREDICTOR(predictor);
    OAR_TRY(check_variable(&predictor->state, index));
    *tensor = predictor->state.values[index];
    return OAR_OK;
}

oar_status oar_predictor_set_variable(oar_predictor *predictor, size_t index,
                                      const oar_tensor *tensor)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(tensor);

    oar_state *state = &predictor->state;
    OAR_TRY(check_variable(state, index));

    const oar_tensor_info *declared = &state->program->info.variables[index];
    const oar_status status = oar__check_shape(&tensor->shape);
    if (status != OAR_OK)
        return oar__fail_within(status, "the variable '%s'", declared->name);
    if (tensor->dtype != declared->dtype || !oar_shape_equal(&tensor->shape, &declared->shape))
        return oar__fail(OAR_BAD_ARGUMENT, "the variable '%s' is %s %s, not %s %s", declared->name,
                         oar_dtype_name(declared->dtype), OAR_SHAPE_TEXT(&declared->shape),
                         oar_dtype_name(tensor->dtype), OAR_SHAPE_TEXT(&tensor->shape));
    if (!tensor->data && bytes_of(tensor))
        return oar__fail(OAR_BAD_ARGUMENT, "the data for the variable '%s' is NULL",
                         declared->name);

    OAR_TRY(copy_to_result(state, index, tensor->data));
    commit(state, index, index + 1, state->progress);
    return OAR_OK;
}

oar_status oar_predictor_freeze(oar_predictor *predictor, size_t index, int is_frozen)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_TRY(check_variable(&predictor->state, index));
    set_switch(&predictor->state, &predictor->state.switches[index], is_frozen);
    return OAR_OK;
}

oar_status oar_predictor_draw_variables(oar_predictor *predictor, uint64_t seed)
{
    OAR_ENTER_PREDICTOR(predictor);

    oar_state *state = &predictor->state;
    OAR_TRY(require_variables(state));
    for (size_t i = 0; i < state->count; i++) {
        const oar_variable *variable = state->program->state.items[i];
        const bool is_drawn = variable->initializer.kind != OAR_NOT_DRAWN && !state->switches[i];

        OAR_TRY(open_result(state, i, is_drawn));
        if (is_drawn)
            oar__draw_weight(variable, seed, (float *)state->results[i].data);
    }
    commit(state, 0, state->count, (oar_progress){.seed = seed});
    return OAR_OK;
}

oar_status oar_predictor_progress(const oar_predictor *predictor, oar_progress *progress)
{
    OAR_ENTER_PREDICTOR(predictor);
    OAR_REQUIRE_ARGUMENT(progress);
    *progress = predictor->state.progress;
    return OAR_OK;
}

oar_status oar_predictor_set_progress(oar_predictor *predictor, oar_progress progress)
{
    OAR_ENTER_PREDICTOR(predictor);
    commit(&predictor->state, 0, 0, progress);
    return OAR_OK;
}

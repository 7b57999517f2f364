/* The functions of paddle/gradient_machine.h. */
#include "networks.h"
#include "settings.h"
#include "tensors.h"

#include <stdlib.h>

typedef struct capi_machine {
    capi_kind kind;
    capi_network *network;
    oar_progress progress; /* decides the next dropout */

    /* From the first forward on: */
    capi_edition *edition;
    oar_predictor *predictor;
    capi_input *inputs;

    /* The last forward. A plain run keeps no inner layer, so the inspector repeats it on demand. */
    bool has_run, was_training, has_inspected;
    oar_progress last_progress;
    oar_predictor *inspector;
} capi_machine;

/* ---- Creating and destroying ---- */

static void drop_edition(capi_machine *self)
{
    oar_predictor_destroy(self->predictor);
    oar_predictor_destroy(self->inspector);
    for (size_t i = 0; self->inputs && i < capi_describe(self->edition)->input_count; i++)
        capi_clear_input(&self->inputs[i]);
    free(self->inputs);
    capi_release_edition(self->edition);
    *self =
        (capi_machine){.kind = CAPI_MACHINE, .network = self->network, .progress = self->progress};
}

/* `origin` is NULL for a machine with parameters of its own. */
static paddle_error create(const capi_machine *origin, const void *config, size_t size,
                           bool is_merged, paddle_gradient_machine *machine)
{
    CAPI_REQUIRE(machine);
    *machine = NULL;
    CAPI_REQUIRE(config);

    capi_machine *made = capi_allocate(1, sizeof *made);
    if (!made)
        return kPD_UNDEFINED_ERROR;
    *made = (capi_machine){.kind = CAPI_MACHINE, .progress.seed = capi_next_seed()};

    const paddle_error error =
        origin ? capi_join_network(origin->network, config, size, &made->network)
               : capi_create_network(config, size, is_merged, &made->network);
    if (error == kPD_NO_ERROR)
        *machine = made;
    else
        paddle_gradient_machine_destroy(made);
    return error;
}

static size_t as_size(int size)
{
    return size < 0 ? 0 : (size_t)size;
}

paddle_error paddle_gradient_machine_create_for_inference(paddle_gradient_machine *machine,
                                                          void *config, int size)
{
    return create(NULL, config, as_size(size), false, machine);
}

paddle_error
paddle_gradient_machine_create_for_inference_with_parameters(paddle_gradient_machine *machine,
                                                             void *merged_model, uint64_t size)
{
    return create(NULL, merged_model, size, true, machine);
}

paddle_error paddle_gradient_machine_create_shared_param(paddle_gradient_machine origin,
                                                         void *config, int size,
                                                         paddle_gradient_machine *machine)
{
    CAPI_TRY(capi_check_handle(origin, CAPI_MACHINE));
    return create(origin, config, as_size(size), false, machine);
}

paddle_error paddle_gradient_machine_destroy(paddle_gradient_machine machine)
{
    CAPI_TRY(paddle_gradient_machine_release_layer_output(machine));
    capi_leave_network(((capi_machine *)machine)->network);
    free(machine);
    return kPD_NO_ERROR;
}

paddle_error paddle_gradient_machine_release_layer_output(paddle_gradient_machine machine)
{
    CAPI_TRY(capi_check_handle(machine, CAPI_MACHINE));
    drop_edition(machine);
    return kPD_NO_ERROR;
}

/* ---- Parameters ---- */

paddle_error paddle_gradient_machine_load_parameter_from_disk(paddle_gradient_machine machine,
                                                              const char *folder)
{
    const oar_model_options options = {.size = sizeof options, .weights_path = folder};

    CAPI_TRY(capi_check_handle(machine, CAPI_MACHINE));
    CAPI_REQUIRE(folder);
    return capi_replace_parameters(((capi_machine *)machine)->network, &options);
}

paddle_error paddle_gradient_machine_randomize_param(paddle_gradient_machine machine)
{
    const oar_model_options options = {
        .size = sizeof options, .draws_weights = true, .seed = capi_next_seed()};

    CAPI_TRY(capi_check_handle(machine, CAPI_MACHINE));
    return capi_replace_parameters(((capi_machine *)machine)->network, &options);
}

/* ---- Running ---- */

static paddle_error keep_current(capi_machine *self)
{
    if (self->inputs && !capi_is_outdated(self->edition))
        return kPD_NO_ERROR;
    drop_edition(self);
    CAPI_TRY(capi_take_edition(self->network, &self->edition));
    CAPI_TRY(capi_make_predictor(self->edition, NULL, &self->predictor));
    self->inputs = capi_allocate(capi_describe(self->edition)->input_count, sizeof *self->inputs);
    return self->inputs ? kPD_NO_ERROR : kPD_UNDEFINED_ERROR;
}

static paddle_error take_inputs(capi_machine *self, const capi_arguments *given)
{
    const oar_model_info *info = capi_describe(self->edition);

    if (given->count != info->input_count)
        return capi_fail(kPD_OUT_OF_RANGE,
                         "there are %zu input arguments, but the network takes %zu", given->count,
                         info->input_count);
    for (size_t i = 0; i < given->count; i++)
        CAPI_TRY(capi_take_input(&self->inputs[i], &info->inputs[i], &given->items[i]));
    return kPD_NO_ERROR;
}

/* Runs the last forward. */
static paddle_error run(const capi_machine *self, oar_predictor *predictor)
{
    for (size_t i = 0; i < capi_describe(self->edition)->input_count; i++)
        CAPI_TRY(capi_feed(predictor, i, &self->inputs[i]));
    CAPI_TRY(capi_check(oar_predictor_set_training(predictor, self->was_training)));
    if (self->was_training)
        CAPI_TRY(capi_check(oar_predictor_set_progress(predictor, self->last_progress)));
    return capi_check(oar_predictor_run(predictor));
}

paddle_error paddle_gradient_machine_forward(paddle_gradient_machine machine,
                                             paddle_arguments inputs, paddle_arguments outputs,
                                             bool is_training)
{
    capi_machine *self = machine;
    capi_arguments *results = outputs;

    CAPI_TRY(capi_check_handle(machine, CAPI_MACHINE));
    CAPI_TRY(capi_check_handle(inputs, CAPI_ARGUMENTS));
    CAPI_TRY(capi_check_handle(outputs, CAPI_ARGUMENTS));
    CAPI_TRY(keep_current(self));

    self->has_run = self->has_inspected = false;
    self->was_training = is_training;
    self->last_progress = self->progress;
    CAPI_TRY(take_inputs(self, inputs));
    CAPI_TRY(run(self, self->predictor));
    self->has_run = true;
    self->progress.steps += is_training;

    CAPI_TRY(paddle_arguments_resize(results, capi_describe(self->edition)->output_count));
    for (size_t i = 0; i < results->count; i++)
        CAPI_TRY(capi_give_output(self->predictor, i, &results->items[i]));
    return kPD_NO_ERROR;
}

/* ---- Inner layers ---- */

static paddle_error inspect(capi_machine *self, const char *layer, size_t *index)
{
    if (!self->inspector || oar_predictor_find_output(self->inspector, layer, index) != OAR_OK) {
        oar_predictor *wider;

        CAPI_TRY(capi_make_predictor(self->edition, layer, &wider));
        oar_predictor_destroy(self->inspector);
        self->inspector = wider;
        self->has_inspected = false;
        CAPI_TRY(capi_check(oar_predictor_find_output(wider, layer, index)));
    }
    if (!self->has_inspected)
        CAPI_TRY(run(self, self->inspector));
    self->has_inspected = true;
    return kPD_NO_ERROR;
}

paddle_error paddle_gradient_machine_get_layer_output(paddle_gradient_machine machine,
                                                      const char *layer, paddle_arguments arguments)
{
    capi_machine *self = machine;
    capi_arguments *list = arguments;
    size_t index;

    CAPI_TRY(capi_check_handle(machine, CAPI_MACHINE));
    CAPI_TRY(capi_check_handle(arguments, CAPI_ARGUMENTS));
    CAPI_REQUIRE(layer);
    if (!self->has_run)
        return capi_fail(kPD_UNDEFINED_ERROR, "the layers have no output until a forward succeeds");

    const bool is_inner = oar_predictor_find_output(self->predictor, layer, &index) != OAR_OK;
    if (is_inner)
        CAPI_TRY(inspect(self, layer, &index));
    CAPI_TRY(paddle_arguments_resize(list, list->count + 1));

    const paddle_error error = capi_give_output(is_inner ? self->inspector : self->predictor, index,
                                                &list->items[list->count - 1]);
    if (error != kPD_NO_ERROR)
        paddle_arguments_resize(list, list->count - 1);
    return error;
}

/* A layer becomes several ops: its projections and operators, its own function with the bias, its
 * activation, and its dropout. So each of them that has no rule is listed under its own name. */
#include "import/model_config/network.h"

#include "base/status.h"
#include "import/model_config/parameters.h"
#include "import/model_config/rules.h"

#include <string.h>

typedef struct builder {
    oar_program *program;
    const Oar__Config__Model *model;
    const oar_variable *const **entries; /* by variable: those of an input that may be sparse */
} builder;

/* An op that is being put together. */
typedef struct draft {
    oar_config_step step;
    const char *type, *kind; /* such as "tanh" and " activation" */
    const oar_rule *rules;   /* the table to look the type up in; NULL if it is unsupported */
    oar_slot x, weights, bias, entries;
    const oar_variable *result;
} draft;

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

/* ---- Names ---- */

static oar_status find(const builder *from, const char *name, bool is_parameter,
                       const oar_variable **variable)
{
    *variable = oar__find_variable(from->program, name);
    if (*variable && (*variable)->is_weight == is_parameter)
        return OAR_OK;
    return oar__fail(OAR_BAD_MODEL, "there is no %s '%s'", is_parameter ? "parameter" : "layer",
                     name);
}

/* NULL for an empty name. */
static oar_status find_parameter(const builder *from, const char *name,
                                 const oar_variable **variable)
{
    *variable = NULL;
    return *name ? find(from, name, true, variable) : OAR_OK;
}

static oar_status declare_layer(oar_program *program, const Oar__Config__Layer *layer)
{
    if (oar__find_variable(program, layer->name))
        return oar__fail(OAR_BAD_MODEL, "the name '%s' is given twice", layer->name);
    if (layer->size > INT32_MAX || layer->height > INT32_MAX || layer->width > INT32_MAX)
        return oar__fail(OAR_TOO_LARGE, "the layer '%s' is larger than the limit of %d",
                         layer->name, INT32_MAX);

    oar_variable *variable = oar__declare(program, layer->name);
    if (!variable)
        return OAR_NO_MEMORY;
    variable->declared.dtype = OAR_FLOAT32;
    variable->declared.shape = (oar_shape){2, {-1, layer->size ? (int64_t)layer->size : -1}};
    return OAR_OK;
}

/* The layers are the first variables, in their order. */
static const Oar__Config__Layer *layer_of(const builder *from, const oar_variable *variable)
{
    return from->model->layers[variable->index];
}

/* ---- Inputs. A config says only how wide they are; their readers tell the rest. ---- */

static void declare_image(oar_tensor_info *info, uint64_t size, oar_config_frame frame)
{
    const uint64_t pixels = (uint64_t)frame.height * (uint64_t)frame.width;

    if (info->dtype == OAR_FLOAT32 && pixels && size % pixels == 0)
        info->shape = (oar_shape){4, {-1, (int64_t)(size / pixels), frame.height, frame.width}};
}

static void learn_from_reader(const builder *from, const Oar__Config__Input *input)
{
    const oar_variable *found = oar__find_variable(from->program, input->layer);
    if (!found || found->is_weight || !is(layer_of(from, found)->type, "data"))
        return;

    const Oar__Config__Layer *data = layer_of(from, found);
    oar_tensor_info *info = &from->program->variables.items[found->index]->declared;
    if (input->n_projection && is(input->projection[0]->type, "table")) {
        info->dtype = OAR_INT32;
        info->shape = (oar_shape){1, {-1}};
    } else if (info->shape.rank == 2) {
        declare_image(info, data->size,
                      (oar_config_frame){0, (int64_t)data->height, (int64_t)data->width});
        if (info->shape.rank == 2)
            declare_image(info, data->size, oar__config_frame_of(input));
    }
}

static bool needs_sequences(const Oar__Config__Layer *layer)
{
    for (size_t i = 0; i < layer->n_inputs; i++)
        if (layer->inputs[i]->n_projection && is(layer->inputs[i]->projection[0]->type, "context"))
            return true;
    return oar__config_rule(oar__config_sequence_layers, layer->type) ||
           is(layer->activation, "sequence_softmax");
}

/* From the last layer back: all that feeds a layer on sequences has some. */
static void declare_sequences(const builder *from)
{
    oar_variable **variables = from->program->variables.items;

    for (size_t i = from->model->n_layers; i-- > 0;) {
        const Oar__Config__Layer *layer = from->model->layers[i];
        int32_t levels = variables[i]->declared.lod_levels;

        if (is(layer->trans_type, "seq"))
            levels = 2;
        else if (!levels)
            levels = needs_sequences(layer);
        for (size_t j = 0; j < layer->n_inputs; j++) {
            const oar_variable *input = oar__find_variable(from->program, layer->inputs[j]->layer);
            if (input && !input->is_weight && input->declared.lod_levels < levels)
                variables[input->index]->declared.lod_levels = levels;
        }
    }
}

static oar_status add_input(builder *from, const char *name)
{
    oar_program *program = from->program;
    const oar_variable *input;

    OAR_TRY(find(from, name, false, &input));
    if (!is(layer_of(from, input)->type, "data") || from->entries[input->index])
        return oar__fail(OAR_BAD_MODEL, "the input '%s' is no data layer, or is listed twice",
                         name);

    const oar_variable **entries = OAR_NEW(&program->arena, const oar_variable *, OAR_ENTRY_PARTS);
    if (!entries)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < OAR_ENTRY_PARTS; i++) {
        entries[i] = oar__add_variable(program, name);
        if (!entries[i])
            return OAR_NO_MEMORY;
    }
    from->entries[input->index] = entries;
    program->variables.items[input->index]->may_be_sparse = input->declared.dtype == OAR_FLOAT32;
    return OAR_APPEND(&program->arena, program->inputs, input) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status add_ports(builder *from)
{
    const Oar__Config__Model *model = from->model;
    oar_program *program = from->program;

    for (size_t i = 0; i < model->n_layers; i++)
        for (size_t j = 0; j < model->layers[i]->n_inputs; j++)
            learn_from_reader(from, model->layers[i]->inputs[j]);
    declare_sequences(from);

    for (size_t i = 0; i < model->n_input_names; i++)
        OAR_TRY(add_input(from, model->input_names[i]));
    for (size_t i = 0; i < model->n_output_names; i++) {
        const oar_variable *output;
        OAR_TRY(find(from, model->output_names[i], false, &output));
        if (!OAR_APPEND(&program->arena, program->outputs, output))
            return OAR_NO_MEMORY;
    }
    return model->n_output_names ? OAR_OK : oar__fail(OAR_BAD_MODEL, "it names no output layer");
}

/* ---- Ops ---- */

static bool keep_slot(oar_arena *arena, const char *name, oar_slot given, oar_slot *kept)
{
    const oar_variable **variables = OAR_NEW(arena, const oar_variable *, given.count);

    for (size_t i = 0; variables && i < given.count; i++)
        variables[i] = given.variables[i];
    *kept = (oar_slot){name, variables, given.count};
    return variables;
}

static oar_slot one(const oar_variable *const *variable)
{
    return (oar_slot){.variables = variable, .count = *variable != NULL};
}

static oar_status add_op(const builder *from, const draft *op)
{
    oar_arena *arena = &from->program->arena;
    const oar_rule *rule = op->rules ? oar__config_rule(op->rules, op->type) : NULL;
    const char *type = oar__arena_text(arena, "%s%s", op->type, op->kind ? op->kind : "");
    oar_config_step *step = oar__arena_copy(arena, &op->step, sizeof *step);
    oar_slot *slots = OAR_NEW(arena, oar_slot, 5);

    if (!type || !step || !slots || !keep_slot(arena, "X", op->x, &slots[0]) ||
        !keep_slot(arena, "weight", op->weights, &slots[1]) ||
        !keep_slot(arena, "bias", op->bias, &slots[2]) ||
        !keep_slot(arena, "Out", one(&op->result), &slots[3]) ||
        !keep_slot(arena, "Entries", op->entries, &slots[4]))
        return OAR_NO_MEMORY;
    if (rule)
        step->rule = *rule;
    step->entries = from->entries;

    const oar_source_op added = {.type = type,
                                 .rule = rule ? &step->rule : NULL,
                                 .inputs = slots,
                                 .input_count = 3,
                                 .outputs = slots + 3,
                                 .output_count = 2};
    return OAR_APPEND(arena, from->program->ops, added) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status add_unsupported(const builder *from, const char *type, const char *kind)
{
    return add_op(from, &(draft){.type = type, .kind = kind});
}

/* A layer's inputs, and their parameters. */
typedef struct operands {
    const oar_variable **x, **weights;
    size_t count;
} operands;

/* The op's result joins `parts`. It shares the layer's name, of which a copy for each part could
 * take far more room than the file. */
static oar_status add_part(const builder *from, draft *op, operands *parts)
{
    oar_variable *result = oar__add_variable(from->program, "");
    if (!result)
        return OAR_NO_MEMORY;

    result->declared.name = op->step.layer->name;
    op->result = parts->x[parts->count++] = result;
    return add_op(from, op);
}

static oar_status add_operator(const builder *from, const Oar__Config__Layer *layer,
                               const Oar__Config__Operator *operation, operands given,
                               operands *parts)
{
    const oar_variable *pair[2];

    for (size_t i = 0; i < 2; i++) {
        if (operation->n_input_indices != 2 || (size_t)operation->input_indices[i] >= given.count)
            return oar__fail(OAR_BAD_MODEL, "an operator must name two of the layer's inputs");
        pair[i] = given.x[operation->input_indices[i]];
    }
    return add_part(from,
                    &(draft){{.layer = layer, .operation = operation},
                             operation->type,
                             " operator",
                             oar__config_operators,
                             .x = {.variables = pair, .count = 2}},
                    parts);
}

/* Replaces a layer's operands by the results of its projections and operators. */
static oar_status project(const builder *from, const Oar__Config__Layer *layer, operands *given)
{
    operands parts = {.x = OAR_NEW(&from->program->arena, const oar_variable *,
                                   given->count + layer->n_operators)};
    if (!parts.x)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < given->count; i++) {
        const Oar__Config__Input *input = layer->inputs[i];
        if (!input->n_projection && !layer->n_operators)
            return oar__fail(OAR_BAD_MODEL, "its input '%s' has no projection", input->layer);
        if (!input->n_projection)
            continue;

        const Oar__Config__Projection *projection = input->projection[0];
        OAR_TRY(add_part(from,
                         &(draft){{.layer = layer, .projection = projection},
                                  projection->type,
                                  " projection",
                                  oar__config_projections,
                                  .x = one(&given->x[i]),
                                  .weights = one(&given->weights[i])},
                         &parts));
    }
    for (size_t i = 0; i < layer->n_operators; i++)
        OAR_TRY(add_operator(from, layer, layer->operators[i], *given, &parts));
    *given = parts;
    return OAR_OK;
}

static oar_status add_function(const builder *from, const Oar__Config__Layer *layer,
                               const oar_variable *result)
{
    oar_arena *arena = &from->program->arena;
    operands given = {OAR_NEW(arena, const oar_variable *, layer->n_inputs),
                      OAR_NEW(arena, const oar_variable *, layer->n_inputs), layer->n_inputs};
    const oar_variable *bias;
    size_t weight_count = 0;

    if (!given.x || !given.weights)
        return OAR_NO_MEMORY;
    OAR_TRY(find_parameter(from, layer->bias, &bias));
    for (size_t i = 0; i < given.count; i++) {
        OAR_TRY(find(from, layer->inputs[i]->layer, false, &given.x[i]));
        OAR_TRY(find_parameter(from, layer->inputs[i]->parameter, &given.weights[i]));
        weight_count = given.weights[i] ? i + 1 : weight_count;
    }
    if (is(layer->type, "mixed") || is(layer->type, "concat2")) {
        OAR_TRY(project(from, layer, &given));
        weight_count = 0;
    }

    const bool is_on_sequences = oar__config_rule(oar__config_sequence_layers, layer->type);
    return add_op(
        from, &(draft){{.layer = layer},
                       layer->type,
                       .rules = is_on_sequences ? oar__config_sequence_layers : oar__config_layers,
                       .x = {.variables = given.x, .count = given.count},
                       .weights = {.variables = given.weights, .count = weight_count},
                       .bias = one(&bias),
                       .result = result});
}

/* Adds an op that changes a layer's output. */
static oar_status add_finish(const builder *from, const oar_variable *output, draft op)
{
    op.step.layer = layer_of(from, output);
    op.x = one(&output);
    op.result = output;
    return add_op(from, &op);
}

static oar_status add_activation(const builder *from, const oar_variable *output)
{
    const Oar__Config__Layer *layer = layer_of(from, output);
    const char *inside[] = {layer->activation, layer->gate_activation, layer->state_activation};

    if (is(layer->type, "lstmemory")) {
        for (size_t i = 0; i < 3; i++)
            if (!oar__config_rule(oar__config_cell_activations, inside[i]))
                OAR_TRY(add_unsupported(from, inside[i], " activation of lstmemory"));
        return OAR_OK;
    }
    if (!*layer->activation || is(layer->activation, "linear"))
        return OAR_OK;
    return add_finish(from, output,
                      (draft){.type = layer->activation,
                              .kind = " activation",
                              .rules = oar__config_activations});
}

static oar_status add_layer(const builder *from, const oar_variable *output)
{
    const Oar__Config__Layer *layer = layer_of(from, output);
    const oar_variable *const *entries = from->entries[output->index];

    if (entries)
        OAR_TRY(add_finish(from, output,
                           (draft){.type = "data",
                                   .rules = oar__config_inputs,
                                   .entries = {.variables = entries, .count = OAR_ENTRY_PARTS}}));
    if (is(layer->type, "data"))
        return OAR_OK;

    OAR_TRY(add_function(from, layer, output));
    if (layer->seq_pool_stride > 0)
        OAR_TRY(add_unsupported(from, layer->type, " with seq_pool_stride"));
    if (layer->output_max_index)
        OAR_TRY(add_unsupported(from, layer->type, " with output_max_index"));
    OAR_TRY(add_activation(from, output));

    const bool drops = oar__config_drop_rate(layer) != 0;
    from->program->has_modes |= drops || strstr(layer->type, "batch_norm");
    return drops
               ? add_finish(from, output, (draft){.type = "dropout", .rules = oar__config_dropout})
               : OAR_OK;
}

/* ---- The network ---- */

oar_status oar__config_read_network(const Oar__Config__Model *model, oar_program *program)
{
    builder from = {program, model,
                    OAR_NEW(&program->arena, const oar_variable *const *, model->n_layers)};

    if (!from.entries)
        return OAR_NO_MEMORY;
    program->lod_levels = OAR_MAX_LOD_LEVELS; /* sequences pass through any layer */
    if (!is(model->type, "nn") && !is(model->type, "recurrent_nn"))
        OAR_TRY(add_unsupported(&from, model->type, " network"));

    for (size_t i = 0; i < model->n_layers; i++)
        OAR_TRY(declare_layer(program, model->layers[i]));
    for (size_t i = 0; i < model->n_parameters; i++) {
        OAR_TRY(oar__config_declare_parameter(model->parameters[i], program));
        if (model->parameters[i]->is_sparse)
            OAR_TRY(add_unsupported(&from, "sparse", " parameter"));
    }
    OAR_TRY(add_ports(&from));

    for (size_t i = 0; i < model->n_layers; i++) {
        const oar_status status = add_layer(&from, program->variables.items[i]);
        if (status != OAR_OK)
            return oar__fail_within(status, "the layer '%s'", model->layers[i]->name);
    }
    return OAR_OK;
}

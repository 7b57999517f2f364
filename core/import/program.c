#include "import/program.h"

#include "base/shape.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void oar__program_clear(oar_program *program)
{
    oar__arena_clear(&program->arena);
    *program = (oar_program){0};
}

oar_variable *oar__add_variable(oar_program *program, const char *label)
{
    const char *copy = oar__arena_copy(&program->arena, label, strlen(label) + 1);
    oar_variable *variable = OAR_NEW(&program->arena, oar_variable, 1);

    if (!copy || !variable)
        return NULL;
    variable->declared = (oar_tensor_info){.name = copy, .shape.rank = -1};
    variable->index = program->variables.count;
    return OAR_APPEND(&program->arena, program->variables, variable) ? variable : NULL;
}

oar_variable *oar__declare(oar_program *program, const char *name)
{
    const oar_key key = oar__name_key(name);
    oar_variable *variable = oar__map_find(&program->variables_by_name, key);
    if (variable)
        return variable;

    variable = oar__add_variable(program, name);
    if (!variable || !oar__map_put(&program->arena, &program->variables_by_name, key, variable))
        return NULL;
    return variable;
}

bool oar__add_name(oar_program *program, const char *name, const oar_variable *variable)
{
    return oar__find_variable(program, name) ||
           oar__map_put(&program->arena, &program->variables_by_name, oar__name_key(name),
                        program->variables.items[variable->index]);
}

const oar_variable *oar__find_variable(const oar_program *program, const char *name)
{
    return oar__map_find(&program->variables_by_name, oar__name_key(name));
}

oar_status oar__keep_file(oar_program *program, oar_bytes contents)
{
    program->file =
        (oar_bytes){oar__arena_copy(&program->arena, contents.data, contents.size), contents.size};
    return program->file.data ? OAR_OK : OAR_NO_MEMORY;
}

static const oar_tensor_info *describe_tensors(oar_arena *arena,
                                               const oar_variable *const *variables, size_t count)
{
    oar_tensor_info *tensors = OAR_NEW(arena, oar_tensor_info, count);
    for (size_t i = 0; tensors && i < count; i++)
        tensors[i] = variables[i]->declared;
    return tensors;
}

/* An op type can be supported in some uses only, so the unsupported uses get their own entry. */
static int compare_usages(const void *left, const void *right)
{
    const oar_op_usage *a = left, *b = right;
    const int order = strcmp(a->type, b->type);
    return order ? order : a->is_supported - b->is_supported;
}

static oar_status count_ops(oar_program *program)
{
    oar_op_usage *usages = OAR_NEW(&program->arena, oar_op_usage, program->ops.count);
    if (!usages)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < program->ops.count; i++) {
        const oar_source_op *op = &program->ops.items[i];
        usages[i] = (oar_op_usage){.type = op->type, .count = 1, .is_supported = op->rule != NULL};
    }
    qsort(usages, program->ops.count, sizeof *usages, compare_usages);

    size_t count = 0;
    for (size_t i = 0; i < program->ops.count; i++) {
        if (count && compare_usages(&usages[count - 1], &usages[i]) == 0)
            usages[count - 1].count++;
        else
            usages[count++] = usages[i];
    }
    program->info.ops = usages;
    program->info.op_count = count;
    return OAR_OK;
}

static void find_last_readers(oar_program *program)
{
    oar_variable **variables = program->variables.items;

    for (size_t i = 0; i < program->ops.count; i++) {
        const oar_source_op *op = &program->ops.items[i];
        for (const oar_slot *slot = op->inputs; slot && slot < op->inputs + op->input_count; slot++)
            for (size_t j = 0; j < slot->count; j++)
                if (slot->variables[j])
                    variables[slot->variables[j]->index]->needed_until = i + 1;
    }
    for (size_t i = 0; i < program->outputs.count; i++)
        variables[program->outputs.items[i]->index]->needed_until = SIZE_MAX;
}

static oar_status add_to_state(oar_program *program, oar_variable *variable)
{
    variable->needed_until = SIZE_MAX;
    return OAR_APPEND(&program->arena, program->state, variable) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status list_state(oar_program *program)
{
    static const oar_progress start = {0};
    const oar_shape pair = {1, {2}};
    oar_variable *progress = oar__declare(program, OAR_PROGRESS_NAME);

    if (!progress)
        return OAR_NO_MEMORY;
    if (!progress->is_weight) {
        progress->declared.dtype = OAR_INT64;
        progress->declared.shape = pair;
        progress->data = &start;
    }
    if (progress->declared.dtype != OAR_INT64 || !oar_shape_equal(&progress->declared.shape, &pair))
        return oar__fail(OAR_BAD_MODEL, "the weight '" OAR_PROGRESS_NAME "' must be two int64");

    for (size_t i = 0; program->trains && i < program->variables.count; i++)
        if (program->variables.items[i]->is_weight && program->variables.items[i] != progress)
            OAR_TRY(add_to_state(program, program->variables.items[i]));

    program->info.variable_count = program->state.count;
    program->info.variables =
        describe_tensors(&program->arena, program->state.items, program->state.count);
    return program->info.variables ? add_to_state(program, progress) : OAR_NO_MEMORY;
}

/* Kernels count on a bool being 0 or 1. */
static oar_status check_flags(const oar_variable *weight)
{
    const uint8_t *flags = weight->data;

    for (int64_t i = 0, count = oar_shape_count(&weight->declared.shape); i < count; i++)
        if (flags[i] > 1)
            return oar__fail(OAR_BAD_MODEL, "the weight '%s' holds the bool %d",
                             weight->declared.name, flags[i]);
    return OAR_OK;
}

oar_status oar__review_weights(oar_program *program)
{
    oar_model_info *info = &program->info;

    info->weight_bytes = 0;
    info->has_weights = true;
    for (size_t i = 0; i < program->variables.count; i++) {
        const oar_variable *weight = program->variables.items[i];
        if (!weight->is_weight)
            continue;
        info->weight_bytes += oar__tensor_bytes(weight->declared.dtype, &weight->declared.shape);
        if (!weight->data)
            info->has_weights = false;
        else if (weight->declared.dtype == OAR_BOOL)
            OAR_TRY(check_flags(weight));
    }
    return OAR_OK;
}

static oar_status check_inputs(const oar_program *program)
{
    for (size_t i = 0; i < program->inputs.count; i++)
        if (program->inputs.items[i]->has_too_many_axes)
            return oar__fail(OAR_TOO_LARGE, "the input '%s' is past the limit of %d axes",
                             program->inputs.items[i]->declared.name, OAR_MAX_RANK);
    return OAR_OK;
}

oar_status oar__program_finish(oar_program *program, const char *format)
{
    oar_model_info *info = &program->info;

    *info = (oar_model_info){
        .format = format,
        .inputs = describe_tensors(&program->arena, program->inputs.items, program->inputs.count),
        .outputs =
            describe_tensors(&program->arena, program->outputs.items, program->outputs.count),
        .input_count = program->inputs.count,
        .output_count = program->outputs.count,
        .trains = program->trains,
    };
    if (!info->inputs || !info->outputs)
        return OAR_NO_MEMORY;

    OAR_TRY(check_inputs(program));
    OAR_TRY(oar__review_weights(program));
    for (size_t i = 0; i < program->variables.count; i++)
        if (program->variables.items[i]->declared.lod_levels)
            program->lod_levels = OAR_MAX_LOD_LEVELS;
    find_last_readers(program);
    if (program->has_modes)
        OAR_TRY(list_state(program));
    return count_ops(program);
}

oar_key oar__program_hash(const oar_program *program)
{
    const oar_model_info *info = &program->info;
    oar_key key = {0};

    for (size_t i = 0; i < program->variables.count; i++) { /* a sum, so that the order is free */
        const oar_variable *weight = program->variables.items[i];
        if (weight->is_weight && !program->trains)
            key.low += oar__hash(weight->data,
                                 oar__tensor_bytes(weight->declared.dtype, &weight->declared.shape))
                           .low;
    }
    for (size_t i = 0; i < info->input_count; i++)
        key = oar__hash_text(key, info->inputs[i].name);
    for (size_t i = 0; i < info->output_count; i++)
        key = oar__hash_text(key, info->outputs[i].name);
    for (size_t i = 0; i < info->op_count; i++)
        key = oar__hash_more(oar__hash_text(key, info->ops[i].type),
                             &(uint64_t){info->ops[i].count}, sizeof(uint64_t));
    return key;
}

oar_status oar__program_check_runnable(const oar_program *program)
{
    char types[OAR_MESSAGE_SIZE];
    size_t length = 0, unsupported = 0;

    for (size_t i = 0; i < program->info.op_count; i++) {
        const oar_op_usage *usage = &program->info.ops[i];
        if (usage->is_supported)
            continue;
        if (length < sizeof types)
            length += (size_t)snprintf(types + length, sizeof types - length, "%s%s",
                                       unsupported ? ", " : "", usage->type);
        unsupported++;
    }
    if (unsupported)
        return oar__fail(OAR_UNSUPPORTED, "the model has %zu unsupported op%s: %s", unsupported,
                         unsupported == 1 ? "" : "s", types);
    if (!program->info.has_weights)
        return oar__fail(OAR_BAD_MODEL, "the model was opened without its weights");
    return OAR_OK;
}

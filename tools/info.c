/* oarlock info: what a model takes, gives and is made of. */
#include "commands.h"
#include "json.h"
#include "tensor.h"

static json_t *model_json(const oar_model_info *info)
{
    json_t *ops = json_array(), *unsupported = json_array();

    for (const oar_op_usage *op = info->ops; op < info->ops + info->op_count; op++) {
        json_array_append_new(ops, json_pack("{so sI sb}", "type", text_json(op->type), "count",
                                             (json_int_t)op->count, "supported", op->is_supported));
        if (!op->is_supported)
            json_array_append_new(unsupported, text_json(op->type));
    }
    return json_pack("{so so so so so sb sI sb so}", "format", text_json(info->format), "inputs",
                     tensor_infos_json(info->inputs, info->input_count), "outputs",
                     tensor_infos_json(info->outputs, info->output_count), "ops", ops,
                     "unsupported", unsupported, "has_weights", info->has_weights, "weight_bytes",
                     (json_int_t)info->weight_bytes, "trains", info->trains, "variables",
                     tensor_infos_json(info->variables, info->variable_count));
}

static void print_tensors(const char *title, const oar_tensor_info *tensors, size_t count)
{
    table rows = {.alignment = "llll"};

    print_line("%s:", title);
    for (size_t i = 0; i < count; i++) {
        add_cell(&rows, "%s", tensors[i].name);
        add_cell(&rows, "%s", oar_dtype_name(tensors[i].dtype));
        add_cell(&rows, "%s", shape_text(&tensors[i].shape).text);
        if (tensors[i].lod_levels)
            add_cell(&rows, "lod level %d", tensors[i].lod_levels);
        else
            add_cell(&rows, "%s", "");
    }
    print_table(&rows);
}

static void print_model(const oar_model_info *info)
{
    table rows = {.alignment = "rll"};

    print_line("format: %s", info->format);
    print_line("weights: %s", info->has_weights ? bytes_text(info->weight_bytes).text : "absent");
    print_tensors("inputs", info->inputs, info->input_count);
    print_tensors("outputs", info->outputs, info->output_count);
    if (info->trains)
        print_tensors("variables of training", info->variables, info->variable_count);
    print_line("ops:");
    for (size_t i = 0; i < info->op_count; i++) {
        add_cell(&rows, "%zu", info->ops[i].count);
        add_cell(&rows, "%s", info->ops[i].type);
        add_cell(&rows, "%s", info->ops[i].is_supported ? "" : "not supported");
    }
    print_table(&rows);
}

static bool check_support(const oar_model_info *info)
{
    bool is_supported = true;

    for (size_t i = 0; i < info->op_count; i++)
        if (!info->ops[i].is_supported)
            is_supported = fail("the op '%s' is not supported", info->ops[i].type);
    return is_supported;
}

bool info_command(session *work)
{
    if (!open_model(work, true))
        return false;

    if (work->given->json)
        print_json(model_json(work->info));
    else
        print_model(work->info);
    return check_support(work->info);
}

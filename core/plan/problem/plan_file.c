/* A plan's file names what each step is, and holds neither code nor paths. */
#include "base/json.h"
#include "base/status.h"
#include "plan/problem/document.h"

#include <math.h>

#define FORMAT "oarlock plan"

/* ---- Writing ---- */

typedef struct part_of_step {
    const oar_problem *problem;
    const void *items;
} part_of_step;

static json_t *node_json(oar_arena *arena, const void *whole, size_t index)
{
    const part_of_step *ops = whole;

    (void)arena;
    return json_string(ops->problem->ops[((const size_t *)ops->items)[index]].id);
}

static json_t *form_json(oar_arena *arena, const void *whole, size_t index)
{
    const part_of_step *uses = whole;
    const oar_use *use = (const oar_use *)uses->items + index;
    const oar_chart *chart = &uses->problem->charts[uses->problem->tensors[use->tensor].chart];

    return json_pack("s", oar__as_utf8(arena, chart->forms[use->form].name));
}

static json_t *ranges_json(const oar_problem *problem, const oar_problem_candidate *step)
{
    json_t *list = json_array();

    for (size_t i = 0; list && i < step->input_count + step->output_count; i++) {
        const oar_use *use =
            i < step->input_count ? &step->inputs[i] : &step->outputs[i - step->input_count];
        const oar_problem_tensor *tensor = &problem->tensors[use->tensor];

        if (tensor->quantization.scale &&
            json_array_append_new(list,
                                  oar__with_quantization(json_pack("{ss}", "tensor", tensor->id),
                                                         tensor->quantization)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static json_t *step_json(oar_arena *arena, const void *whole, size_t index)
{
    const part_of_step *steps = whole;
    const oar_problem *problem = steps->problem;
    const oar_problem_candidate *step = &problem->candidates[((const size_t *)steps->items)[index]];

    return json_pack(
        "{so ss ss so so so}", "nodes",
        oar__json_list(arena, &(part_of_step){problem, step->ops}, step->op_count, node_json),
        "place", oar__as_utf8(arena, step->place), "candidate", oar__as_utf8(arena, step->kernel),
        "inputs",
        oar__json_list(arena, &(part_of_step){problem, step->inputs}, step->input_count, form_json),
        "outputs",
        oar__json_list(arena, &(part_of_step){problem, step->outputs}, step->output_count,
                       form_json),
        "quantization", ranges_json(problem, step));
}

static json_t *stage_json(oar_arena *arena, const void *placements, size_t index)
{
    const oar_placement *placement = (const oar_placement *)placements + index;
    const oar_problem *problem = placement->problem;
    size_t *steps = OAR_NEW(arena, size_t, problem->op_count), count = 0;

    if (!steps)
        return NULL;
    for (size_t op = 0; op < problem->op_count; op++)
        if (problem->candidates[placement->choices[op]].ops[0] == op)
            steps[count++] = placement->choices[op];
    return json_pack("{ss so}", "graph", problem->graph, "steps",
                     oar__json_list(arena, &(part_of_step){problem, steps}, count, step_json));
}

oar_status oar__write_plan(const oar_placed_model *placed, oar_arena *arena, const char **json)
{
    double total_us = 0;
    bool is_optimal = true;

    for (const oar_placement *stage = placed->stages; stage < placed->stages + placed->stage_count;
         stage++) {
        double cost_us;
        OAR_TRY(oar__placement_cost(stage->problem, stage->choices, &cost_us));
        total_us += cost_us;
        is_optimal &= stage->is_optimal;
    }
    if (isinf(total_us))
        return oar__fail(OAR_UNSUPPORTED,
                         "every plan needs a forbidden candidate or a conversion that is missing");
    return oar__write_document(
        FORMAT, placed, stage_json,
        json_pack("{sf sb}", "predicted_ms", total_us / 1e3, "optimal", is_optimal), arena, json);
}

/* ---- Reading ---- */

static oar_status read_text(oar_arena *arena, json_t *json, void *text)
{
    OAR_TRY(oar__unpack_json(json, "s", text));
    return oar__keep_text(arena, text);
}

static oar_status read_range(oar_arena *arena, json_t *json, void *item)
{
    oar_given_range *range = item;
    json_t *tensor, *scale;

    OAR_TRY(oar__unpack_json(json, "{so so}", "tensor", &tensor, "scale", &scale));
    OAR_TRY(read_text(arena, tensor, (void *)&range->tensor));
    return oar__unpack_quantization(json, &range->quantization);
}

/* A member that this release does not know would be ignored, so it is refused. */
static oar_status read_step(oar_arena *arena, json_t *json, void *item)
{
    oar_given_step *step = item;
    json_t *nodes, *inputs = NULL, *outputs = NULL, *ranges = NULL;

    OAR_TRY(oar__unpack_json(json, "{so ss s?s s?o s?o s?o !}", "nodes", &nodes, "place",
                             &step->place, "candidate", &step->kernel, "inputs", &inputs, "outputs",
                             &outputs, "quantization", &ranges));
    OAR_TRY(oar__keep_text(arena, &step->place));
    OAR_TRY(oar__keep_text(arena, &step->kernel));
    OAR_TRY(OAR_UNPACK_LIST(arena, nodes, "node", read_text, step->nodes.items, step->nodes.count));
    OAR_TRY(OAR_UNPACK_LIST(arena, inputs, "input", read_text, step->input_forms.items,
                            step->input_forms.count));
    OAR_TRY(OAR_UNPACK_LIST(arena, outputs, "output", read_text, step->output_forms.items,
                            step->output_forms.count));
    OAR_TRY(OAR_UNPACK_LIST(arena, ranges, "quantization", read_range, step->ranges,
                            step->range_count));
    return step->nodes.count ? OAR_OK : oar__fail(OAR_BAD_ARGUMENT, "it has no nodes");
}

static oar_status read_stage(oar_arena *arena, json_t *json, void *item)
{
    oar_given_stage *stage = item;
    json_t *steps;

    OAR_TRY(oar__unpack_json(json, "{s?s so}", "graph", &stage->graph, "steps", &steps));
    OAR_TRY(oar__keep_text(arena, &stage->graph));
    return OAR_UNPACK_LIST(arena, steps, "step", read_step, stage->steps, stage->step_count);
}

oar_status oar__read_plan(const char *json, oar_arena *arena, oar_given_plan *plan)
{
    oar_document read;

    OAR_TRY(oar__read_document(FORMAT, json, read_stage, sizeof(oar_given_stage), arena, &read));
    *plan = (oar_given_plan){read.model, read.release, read.stages, read.stage_count};
    return read.stage_count ? OAR_OK : oar__fail(OAR_BAD_ARGUMENT, "it has no stages");
}

/* A problem's file has the structs of oarlock/placement.h, with null for INFINITY and OAR_NO_OP. */
#include "base/json.h"
#include "base/status.h"
#include "plan/problem/document.h"

#include <math.h>
#include <string.h>

#define FORMAT "oarlock problem"

/* ---- Writing ---- */

static json_t *cost_json(double cost_us)
{
    return isinf(cost_us) ? json_null() : json_real(cost_us);
}

static json_t *position_json(oar_arena *arena, const void *positions, size_t index)
{
    const size_t position = ((const size_t *)positions)[index];

    (void)arena;
    return position == OAR_NO_OP ? json_null() : json_integer((json_int_t)position);
}

static json_t *size_json(oar_arena *arena, const void *dims, size_t index)
{
    (void)arena;
    return json_integer(((const int64_t *)dims)[index]);
}

static json_t *decline_json(oar_arena *arena, const void *declines, size_t index)
{
    const oar_decline *decline = (const oar_decline *)declines + index;

    return json_pack("{ss ss}", "place", oar__as_utf8(arena, decline->place), "reason",
                     oar__as_utf8(arena, decline->reason));
}

static json_t *op_json(oar_arena *arena, const void *ops, size_t index)
{
    const oar_problem_op *op = (const oar_problem_op *)ops + index;

    return json_pack("{ss ss sI so}", "id", op->id, "detail", op->detail, "multiply_adds",
                     (json_int_t)op->multiply_adds, "declines",
                     oar__json_list(arena, op->declines, op->decline_count, decline_json));
}

static json_t *use_json(oar_arena *arena, const void *uses, size_t index)
{
    const oar_use *use = (const oar_use *)uses + index;

    (void)arena;
    return json_pack("{sI sI}", "tensor", (json_int_t)use->tensor, "form", (json_int_t)use->form);
}

static json_t *candidate_json(oar_arena *arena, const void *candidates, size_t index)
{
    const oar_problem_candidate *candidate = (const oar_problem_candidate *)candidates + index;

    return json_pack(
        "{ss ss so so so so sb}", "place", oar__as_utf8(arena, candidate->place), "name",
        oar__as_utf8(arena, candidate->kernel), "ops",
        oar__json_list(arena, candidate->ops, candidate->op_count, position_json), "inputs",
        oar__json_list(arena, candidate->inputs, candidate->input_count, use_json), "outputs",
        oar__json_list(arena, candidate->outputs, candidate->output_count, use_json), "cost_us",
        cost_json(candidate->cost_us), "is_measured", candidate->is_measured);
}

static json_t *tensor_json(oar_arena *arena, const void *tensors, size_t index)
{
    const oar_problem_tensor *tensor = (const oar_problem_tensor *)tensors + index;

    return oar__with_quantization(
        json_pack("{ss sI so sb sI sI}", "id", tensor->id, "chart", (json_int_t)tensor->chart,
                  "producer", position_json(arena, &tensor->producer, 0), "is_output",
                  tensor->is_output, "input_form", (json_int_t)tensor->input_form, "output_form",
                  (json_int_t)tensor->output_form),
        tensor->quantization);
}

static json_t *form_json(oar_arena *arena, const void *forms, size_t index)
{
    const oar_chart_form *form = (const oar_chart_form *)forms + index;

    return json_pack("{ss ss}", "name", oar__as_utf8(arena, form->name), "dtype",
                     oar_dtype_name(form->dtype));
}

static json_t *conversion_json(oar_arena *arena, const void *conversions, size_t index)
{
    const oar_conversion *conversion = (const oar_conversion *)conversions + index;

    return json_pack("{sI sI ss ss so sb}", "from", (json_int_t)conversion->from, "to",
                     (json_int_t)conversion->to, "place", oar__as_utf8(arena, conversion->place),
                     "name", oar__as_utf8(arena, conversion->kernel), "cost_us",
                     cost_json(conversion->cost_us), "is_measured", conversion->is_measured);
}

static json_t *chart_json(oar_arena *arena, const void *charts, size_t index)
{
    const oar_chart *chart = (const oar_chart *)charts + index;

    return json_pack(
        "{so so so}", "shape",
        oar__json_list(arena, chart->shape.dims, (size_t)chart->shape.rank, size_json), "forms",
        oar__json_list(arena, chart->forms, chart->form_count, form_json), "conversions",
        oar__json_list(arena, chart->conversions, chart->conversion_count, conversion_json));
}

static json_t *stage_json(oar_arena *arena, const void *placements, size_t index)
{
    const oar_problem *problem = ((const oar_placement *)placements)[index].problem;

    return json_pack(
        "{ss so so so so}", "graph", problem->graph, "ops",
        oar__json_list(arena, problem->ops, problem->op_count, op_json), "candidates",
        oar__json_list(arena, problem->candidates, problem->candidate_count, candidate_json),
        "tensors", oar__json_list(arena, problem->tensors, problem->tensor_count, tensor_json),
        "charts", oar__json_list(arena, problem->charts, problem->chart_count, chart_json));
}

oar_status oar__write_problems(const oar_placed_model *placed, oar_arena *arena, const char **json)
{
    return oar__write_document(FORMAT, placed, stage_json, json_object(), arena, json);
}

/* ---- Reading. It leaves out what neither the solver nor a plan needs. ---- */

static oar_status read_position(oar_arena *arena, json_t *json, void *position)
{
    (void)arena;
    if (!json_is_integer(json) || json_integer_value(json) < 0)
        return oar__fail(OAR_BAD_ARGUMENT, "a position must be a whole number from 0 up");
    *(size_t *)position = (size_t)json_integer_value(json);
    return OAR_OK;
}

static oar_status read_member(json_t *object, const char *name, size_t *position)
{
    const oar_status status = read_position(NULL, json_object_get(object, name), position);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "\"%s\"", name);
}

static oar_status read_cost(json_t *object, double *cost_us)
{
    *cost_us = INFINITY;
    return json_is_null(json_object_get(object, "cost_us"))
               ? OAR_OK
               : oar__unpack_json(object, "{sF}", "cost_us", cost_us);
}

static oar_status read_text(oar_arena *arena, json_t *object, const char *name, const char **text)
{
    OAR_TRY(oar__unpack_json(object, "{ss}", name, text));
    return oar__keep_text(arena, text);
}

static oar_status read_op(oar_arena *arena, json_t *json, void *op)
{
    return read_text(arena, json, "id", &((oar_problem_op *)op)->id);
}

static oar_status read_use(oar_arena *arena, json_t *json, void *item)
{
    oar_use *use = item;

    (void)arena;
    OAR_TRY(read_member(json, "tensor", &use->tensor));
    return read_member(json, "form", &use->form);
}

static oar_status read_candidate(oar_arena *arena, json_t *json, void *item)
{
    oar_problem_candidate *candidate = item;
    json_t *ops, *inputs, *outputs;

    OAR_TRY(
        oar__unpack_json(json, "{so so so}", "ops", &ops, "inputs", &inputs, "outputs", &outputs));
    OAR_TRY(read_text(arena, json, "place", &candidate->place));
    OAR_TRY(read_text(arena, json, "name", &candidate->kernel));
    OAR_TRY(OAR_UNPACK_LIST(arena, ops, "op", read_position, candidate->ops, candidate->op_count));
    OAR_TRY(OAR_UNPACK_LIST(arena, inputs, "input", read_use, candidate->inputs,
                            candidate->input_count));
    OAR_TRY(OAR_UNPACK_LIST(arena, outputs, "output", read_use, candidate->outputs,
                            candidate->output_count));
    return read_cost(json, &candidate->cost_us);
}

static oar_status read_tensor(oar_arena *arena, json_t *json, void *item)
{
    oar_problem_tensor *tensor = item;

    tensor->producer = OAR_NO_OP;
    OAR_TRY(read_text(arena, json, "id", &tensor->id));
    OAR_TRY(oar__unpack_quantization(json, &tensor->quantization));
    OAR_TRY(oar__unpack_json(json, "{sb}", "is_output", &tensor->is_output));
    if (!json_is_null(json_object_get(json, "producer")))
        OAR_TRY(read_member(json, "producer", &tensor->producer));
    if (json_object_get(json, "input_form"))
        OAR_TRY(read_member(json, "input_form", &tensor->input_form));
    if (json_object_get(json, "output_form"))
        OAR_TRY(read_member(json, "output_form", &tensor->output_form));
    return read_member(json, "chart", &tensor->chart);
}

static oar_status read_form(oar_arena *arena, json_t *json, void *item)
{
    oar_chart_form *form = item;
    const char *dtype;

    OAR_TRY(read_text(arena, json, "name", &form->name));
    OAR_TRY(oar__unpack_json(json, "{ss}", "dtype", &dtype));
    for (form->dtype = OAR_FLOAT32; oar_dtype_size(form->dtype); form->dtype++)
        if (strcmp(oar_dtype_name(form->dtype), dtype) == 0)
            return OAR_OK;
    return oar__fail(OAR_BAD_ARGUMENT, "there is no type '%s'", dtype);
}

static oar_status read_conversion(oar_arena *arena, json_t *json, void *item)
{
    oar_conversion *conversion = item;

    (void)arena;
    OAR_TRY(read_member(json, "from", &conversion->from));
    OAR_TRY(read_member(json, "to", &conversion->to));
    return read_cost(json, &conversion->cost_us);
}

static oar_status read_chart(oar_arena *arena, json_t *json, void *item)
{
    oar_chart *chart = item;
    json_t *forms, *conversions;

    OAR_TRY(oar__unpack_json(json, "{so so}", "forms", &forms, "conversions", &conversions));
    OAR_TRY(OAR_UNPACK_LIST(arena, forms, "form", read_form, chart->forms, chart->form_count));
    return OAR_UNPACK_LIST(arena, conversions, "conversion", read_conversion, chart->conversions,
                           chart->conversion_count);
}

static oar_status read_stage(oar_arena *arena, json_t *json, void *item)
{
    oar_placement *placement = item;
    oar_problem *problem = OAR_NEW(arena, oar_problem, 1);
    json_t *ops, *candidates, *tensors, *charts;

    if (!problem)
        return OAR_NO_MEMORY;
    OAR_TRY(oar__unpack_json(json, "{so so so so}", "ops", &ops, "candidates", &candidates,
                             "tensors", &tensors, "charts", &charts));
    OAR_TRY(read_text(arena, json, "graph", &problem->graph));
    OAR_TRY(OAR_UNPACK_LIST(arena, ops, "op", read_op, problem->ops, problem->op_count));
    OAR_TRY(OAR_UNPACK_LIST(arena, candidates, "candidate", read_candidate, problem->candidates,
                            problem->candidate_count));
    OAR_TRY(OAR_UNPACK_LIST(arena, tensors, "tensor", read_tensor, problem->tensors,
                            problem->tensor_count));
    OAR_TRY(
        OAR_UNPACK_LIST(arena, charts, "chart", read_chart, problem->charts, problem->chart_count));

    *placement = (oar_placement){problem, OAR_NEW(arena, size_t, problem->op_count), false};
    return placement->choices ? oar__check_problem(problem) : OAR_NO_MEMORY;
}

oar_status oar__read_problems(const char *json, oar_arena *arena, oar_placed_model *placed)
{
    oar_document read;
    const oar_status status =
        oar__read_document(FORMAT, json, read_stage, sizeof(oar_placement), arena, &read);

    if (status != OAR_OK)
        return oar__fail_within(status, "the problem");
    *placed = (oar_placed_model){read.model, read.release, read.stages, read.stage_count};
    return OAR_OK;
}

/* oarlock check: each tensor beside the reference's, and the first step that goes wrong. */
#include "commands.h"
#include "inputs.h"
#include "json.h"
#include "tensor.h"

#include <oarlock/inspection.h>

static const char *const finding_names[] = {
    [OAR_FINDING_AGREES] = "agrees",
    [OAR_FINDING_SPOILED_INPUT] = "spoiled input",
    [OAR_FINDING_DEPARTS] = "departs",
    [OAR_FINDING_OVERFLOWS] = "overflows",
    [OAR_FINDING_BAD_CONVERSION] = "bad conversion",
};

static const oar_step_report *step_of(const oar_check_report *check,
                                      const oar_checked_tensor *tensor)
{
    static const oar_step_report input = {
        .kind = "input", .op = "input", .detail = "input", .place = "", .kernel = ""};

    return tensor->step == OAR_NO_STEP ? &input : check->plan->steps[tensor->step];
}

/* ---- As text ---- */

static void add_row(table *rows, const oar_step_report *step, const oar_checked_tensor *tensor)
{
    if (tensor->step == OAR_NO_STEP)
        add_cell(rows, "-");
    else
        add_cell(rows, "%zu", tensor->step);
    add_cell(rows, "%s", step->detail);
    add_cell(rows, "%s", tensor->id);
    add_cell(rows, "%s", shape_text(&tensor->shape).text);
    add_cell(rows, "%s", step->place);
    add_cell(rows, "%.4g", tensor->range.least);
    add_cell(rows, "%.4g", tensor->range.greatest);
    add_cell(rows, "%.1e", tensor->accumulated_error);
    add_cell(rows, "%.1e", tensor->own_error);
    add_cell(rows, "%s", finding_names[tensor->finding]);
}

static void print_check(const oar_check_report *check)
{
    table rows = {.alignment = "rllllrrrrl"};

    ADD_TITLES(&rows, "#", "op", "tensor", "shape", "place", "least", "greatest", "accumulated",
               "own", "finding");
    for (size_t i = 0; i < check->tensor_count; i++)
        add_row(&rows, step_of(check, check->tensors[i]), check->tensors[i]);
    print_table(&rows);

    if (check->restart_count)
        print_line("The reference's shapes parted from the run's, so the accumulated error "
                   "started again from 0 (%zu time%s).",
                   check->restart_count, check->restart_count == 1 ? "" : "s");
    if (!check->first_fault)
        print_line("Every step agrees with the reference.");
}

#define STEP_FORMAT "step %zu, %s '%s' on %s (%s), "

static bool report_fault(const oar_step_report *step, const oar_checked_tensor *fault)
{
    const size_t index = fault->step;

    if (fault->finding == OAR_FINDING_BAD_CONVERSION)
        return fail(STEP_FORMAT "meets a wrong conversion: a tensor does not come back from %s",
                    index, step->detail, fault->id, step->place, step->kernel, fault->conversions);
    if (fault->finding == OAR_FINDING_OVERFLOWS)
        return fail(STEP_FORMAT "overflows: it gives an infinity or a NaN where the reference has "
                                "numbers, from %.4g to %.4g",
                    index, step->detail, fault->id, step->place, step->kernel,
                    fault->reference_range.least, fault->reference_range.greatest);
    return fail(STEP_FORMAT "departs from the reference: its own error is %.2g, and may be %g",
                index, step->detail, fault->id, step->place, step->kernel, fault->own_error,
                fault->tolerance);
}

/* ---- As JSON ---- */

static json_t *checked_json(const oar_check_report *check, const oar_checked_tensor *tensor)
{
    const oar_step_report *step = step_of(check, tensor);
    const bool is_input = tensor->step == OAR_NO_STEP;
    json_t *object = json_pack(
        "{so so ss ss so so so sI sf sf sf sf so so so ss so*}", "step",
        is_input ? json_null() : json_integer((json_int_t)tensor->step), "id",
        text_json(tensor->id), "kind", step->kind, "op", step->op, "detail",
        text_json(step->detail), "place", text_json(is_input ? NULL : step->place), "kernel",
        text_json(is_input ? NULL : step->kernel), "stage", (json_int_t)step->stage, "least",
        tensor->range.least, "greatest", tensor->range.greatest, "reference_least",
        tensor->reference_range.least, "reference_greatest", tensor->reference_range.greatest,
        "accumulated_error", real_json(tensor->accumulated_error), "own_error",
        real_json(tensor->own_error), "tolerance", real_json(tensor->tolerance), "finding",
        finding_names[tensor->finding], "conversions",
        tensor->conversions ? text_json(tensor->conversions) : NULL);

    json_object_update_new(object, tensor_info_json(&(oar_tensor_info){tensor->name, tensor->dtype,
                                                                       tensor->shape, 0}));
    return object;
}

static json_t *check_json(const oar_check_report *check)
{
    json_t *tensors = json_array();

    for (size_t i = 0; i < check->tensor_count; i++)
        json_array_append_new(tensors, checked_json(check, check->tensors[i]));
    return json_pack("{so sI so}", "first_fault",
                     check->first_fault ? checked_json(check, check->first_fault) : json_null(),
                     "restarts", (json_int_t)check->restart_count, "tensors", tensors);
}

bool check_command(session *work)
{
    const oar_plan_report *plan;
    const oar_check_report *check;

    /* Planning comes first for its better words on inputs that do not fit. */
    if (!open_predictor(work) || !load_inputs(work, MISSING_INPUTS_ARE_RANDOM) ||
        !plan_predictor(work, &plan) ||
        !succeeded(oar_predictor_check(work->predictor, work->given->max_error, &check)))
        return false;

    if (work->given->json)
        print_json(check_json(check));
    else
        print_check(check);
    return !check->first_fault ||
           report_fault(step_of(check, check->first_fault), check->first_fault);
}

/* What makes a problem and its choices valid, and what the choices cost. */
#include "plan/problem/problem.h"

#include "base/memory.h"
#include "base/status.h"
#include "plan/problem/trees.h"

#include <math.h>
#include <stdlib.h>

int oar__compare_positions(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

/* ---- Checking a problem ---- */

static oar_status check_position(const char *what, size_t position, size_t count)
{
    if (position >= count)
        return oar__fail(OAR_BAD_ARGUMENT, "there is no %s %zu: there are %zu, counting from 0",
                         what, position, count);
    return OAR_OK;
}

static oar_status check_cost(double cost_us)
{
    if (!(cost_us >= 0))
        return oar__fail(OAR_BAD_ARGUMENT, "the cost is negative, or no number");
    return OAR_OK;
}

static oar_status check_chart(const oar_problem *problem, size_t index)
{
    const oar_chart *chart = &problem->charts[index];

    if (!chart->form_count || chart->form_count > OAR_MAX_FORMS)
        return oar__fail(OAR_BAD_ARGUMENT, "it has %zu forms, not 1 to %d", chart->form_count,
                         OAR_MAX_FORMS);
    for (size_t i = 0; i < chart->conversion_count; i++) {
        OAR_TRY(check_position("form", chart->conversions[i].from, chart->form_count));
        OAR_TRY(check_position("form", chart->conversions[i].to, chart->form_count));
        OAR_TRY(check_cost(chart->conversions[i].cost_us));
    }
    return OAR_OK;
}

static oar_status check_tensor(const oar_problem *problem, size_t index)
{
    const oar_problem_tensor *tensor = &problem->tensors[index];

    if (tensor->producer != OAR_NO_OP)
        OAR_TRY(check_position("op", tensor->producer, problem->op_count));
    OAR_TRY(check_position("chart", tensor->chart, problem->chart_count));
    return check_position("form", OAR_MAX(tensor->input_form, tensor->output_form),
                          problem->charts[tensor->chart].form_count);
}

static oar_status check_uses(const oar_problem *problem, const oar_use *uses, size_t count)
{
    for (const oar_use *use = uses; count--; use++) {
        OAR_TRY(check_position("tensor", use->tensor, problem->tensor_count));
        OAR_TRY(check_position("form", use->form,
                               problem->charts[problem->tensors[use->tensor].chart].form_count));
    }
    return OAR_OK;
}

static oar_status check_candidate(const oar_problem *problem, size_t index)
{
    const oar_problem_candidate *candidate = &problem->candidates[index];

    if (!candidate->op_count)
        return oar__fail(OAR_BAD_ARGUMENT, "it covers no op");
    for (size_t i = 0; i < candidate->op_count; i++) {
        OAR_TRY(check_position("op", candidate->ops[i], problem->op_count));
        if (i && candidate->ops[i] <= candidate->ops[i - 1])
            return oar__fail(OAR_BAD_ARGUMENT, "its ops must be in rising order");
    }
    OAR_TRY(check_uses(problem, candidate->inputs, candidate->input_count));
    OAR_TRY(check_uses(problem, candidate->outputs, candidate->output_count));
    return check_cost(candidate->cost_us);
}

static oar_status check_each(const oar_problem *problem, const char *what, size_t count,
                             oar_status (*check)(const oar_problem *problem, size_t index))
{
    for (size_t i = 0; i < count; i++) {
        const oar_status status = check(problem, i);
        if (status != OAR_OK)
            return oar__fail_within(status, "%s %zu", what, i);
    }
    return OAR_OK;
}

oar_status oar__check_problem(const oar_problem *problem)
{
    OAR_TRY(check_each(problem, "chart", problem->chart_count, check_chart));
    OAR_TRY(check_each(problem, "tensor", problem->tensor_count, check_tensor));
    return check_each(problem, "candidate", problem->candidate_count, check_candidate);
}

/* ---- Choices ---- */

static bool is_agreed(const oar_problem *problem, const size_t *choices, size_t candidate)
{
    for (size_t i = 0; i < problem->candidates[candidate].op_count; i++)
        if (choices[problem->candidates[candidate].ops[i]] != candidate)
            return false;
    return true;
}

oar_status oar__check_choices(const oar_problem *problem, const size_t *choices)
{
    for (size_t op = 0; op < problem->op_count; op++) {
        const char *id = problem->ops[op].id;

        if (check_position("candidate", choices[op], problem->candidate_count) != OAR_OK)
            return oar__fail_within(OAR_BAD_ARGUMENT, "the choice for '%s'", id);

        const oar_problem_candidate *chosen = &problem->candidates[choices[op]];
        if (!bsearch(&op, chosen->ops, chosen->op_count, sizeof op, oar__compare_positions))
            return oar__fail(OAR_BAD_ARGUMENT,
                             "candidate %zu is chosen for '%s', but does not cover it", choices[op],
                             id);
        if (chosen->ops[0] != op ? choices[chosen->ops[0]] != choices[op]
                                 : !is_agreed(problem, choices, choices[op]))
            return oar__fail(
                OAR_BAD_ARGUMENT,
                "candidate %zu is chosen for '%s', but not for all the ops that it covers",
                choices[op], id);
    }
    return OAR_OK;
}

/* The forms that the chosen candidates give a tensor. */
typedef struct tensor_forms {
    size_t source;
    bool is_written;
    oar_form_set targets;
} tensor_forms;

static void note_forms(const oar_problem *problem, const size_t *choices, size_t candidate,
                       tensor_forms *forms)
{
    const oar_problem_candidate *chosen = &problem->candidates[candidate];

    for (size_t i = 0; i < chosen->input_count; i++)
        forms[chosen->inputs[i].tensor].targets |= OAR_FORM_BIT(chosen->inputs[i].form);
    for (size_t i = 0; i < chosen->output_count; i++) {
        const size_t producer = problem->tensors[chosen->outputs[i].tensor].producer;
        tensor_forms *made = &forms[chosen->outputs[i].tensor];

        if (producer != OAR_NO_OP && choices[producer] == candidate && !made->is_written) {
            made->source = chosen->outputs[i].form;
            made->is_written = true;
        }
    }
}

static oar_status add_costs(const oar_problem *problem, const size_t *choices, oar_arena *arena,
                            double *total)
{
    tensor_forms *forms = OAR_NEW(arena, tensor_forms, problem->tensor_count);
    oar_forest forest = {.arena = arena};

    if (!forms)
        return OAR_NO_MEMORY;
    for (size_t op = 0; op < problem->op_count; op++) {
        if (problem->candidates[choices[op]].ops[0] != op)
            continue;
        *total += problem->candidates[choices[op]].cost_us;
        note_forms(problem, choices, choices[op], forms);
    }
    for (size_t i = 0; i < problem->tensor_count; i++) {
        const oar_problem_tensor *tensor = &problem->tensors[i];
        const oar_form_set targets = forms[i].targets | oar__output_forms(tensor);
        const bool is_input = tensor->producer == OAR_NO_OP;
        double cost_us = targets ? INFINITY : 0;

        if (is_input || forms[i].is_written)
            OAR_TRY(oar__tree_cost(&forest, &problem->charts[tensor->chart],
                                   is_input ? tensor->input_form : forms[i].source, targets,
                                   &cost_us));
        *total += cost_us;
    }
    return OAR_OK;
}

oar_status oar__placement_cost(const oar_problem *problem, const size_t *choices, double *cost_us)
{
    oar_arena arena = {0};

    *cost_us = 0;

    const oar_status status = add_costs(problem, choices, &arena, cost_us);
    oar__arena_clear(&arena);
    return status;
}

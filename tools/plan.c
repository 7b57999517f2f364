/* oarlock plan: the steps of a run with their places and times, and the working memory. */
#include "commands.h"
#include "drawings.h"
#include "files.h"
#include "forecasts.h"
#include "inputs.h"
#include "tensor.h"

#include <oarlock/placement.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- As text ---- */

static void print_steps(const oar_plan_report *plan, size_t first, size_t end)
{
    table rows = {.alignment = "rllllllrl"};

    ADD_TITLES(&rows, "#", "kind", "op", "tensor", "shape", "place", "kernel", "time", "reason");
    for (size_t i = first; i < end; i++) {
        const oar_step_report *step = plan->steps[i];
        add_cell(&rows, "%zu", i);
        add_cell(&rows, "%s", step->kind);
        add_cell(&rows, "%s", step->detail);
        add_cell(&rows, "%s", step->name);
        add_cell(&rows, "%s", shape_text(&step->shape).text);
        add_cell(&rows, "%s", step->place);
        add_cell(&rows, "%s", step->kernel);
        add_cell(&rows, "%s", time_text(step->cost_us, step->is_measured).text);
        add_cell(&rows, "%s", step->reason);
    }
    print_table(&rows);
}

static void print_stages(const oar_plan_report *plan)
{
    for (size_t first = 0, end = 0; first < plan->step_count; first = end) {
        const size_t stage = plan->steps[first]->stage;
        while (end < plan->step_count && plan->steps[end]->stage == stage)
            end++;

        if (stage == 0)
            print_line("steps:");
        else
            print_line("steps of stage %zu, whose shapes depend on the data so far:", stage);
        print_steps(plan, first, end);
    }
}

static void print_shares(const plan_totals *totals)
{
    table rows = {.alignment = "lrrrr"};

    print_line("work by place:");
    for (size_t i = 0; i < totals->place_count; i++) {
        const place_share *share = &totals->places[i];
        add_cell(&rows, "%s", share->place);
        add_cell(&rows, "%zu step%s", share->step_count, share->step_count == 1 ? " " : "s");
        add_cell(&rows, "%" PRIu64 " multiply-adds", share->multiply_adds);
        add_cell(&rows, "%.1f%%", 100 * ratio(share->multiply_adds, totals->multiply_adds));
        add_cell(&rows, "%s", time_text(share->cost_us, !totals->estimated_us).text);
    }
    print_table(&rows);
    print_line("conversions: %zu, in %s", totals->conversion_count,
               time_text(totals->conversions_us, !totals->estimated_us).text);
}

static void print_race(const oar_plan_report *plan)
{
    const bool has_stages = plan->contenders[plan->contender_count - 1]->stage > 0;
    table rows = {.alignment = has_stages ? "llrl" : "lrl"};

    print_line("whole plans, timed against each other:");
    for (size_t i = 0; i < plan->contender_count; i++) {
        const oar_contender *contender = plan->contenders[i];
        if (has_stages)
            add_cell(&rows, "stage %zu", contender->stage);
        add_cell(&rows, strcmp(contender->name, "cost") == 0 ? "by %s" : "by priority, %s first",
                 contender->name);
        add_cell(&rows, "%s", time_text(1e3 * contender->measured_ms, true).text);
        add_cell(&rows, "%s", contender->is_kept ? "kept" : "");
    }
    print_table(&rows);
}

static void print_prediction(const arguments *given, const oar_plan_report *plan,
                             const plan_totals *totals)
{
    const char *bounds = given->given_plan   ? " within the given plan"
                         : given->pins.count ? " within the pins"
                                             : "";

    print("predicted time: %s", time_text(1e3 * plan->predicted_ms, !totals->estimated_us).text);
    if (totals->estimated_us)
        print(", of which %.0f%% is estimated (~)", totals->estimated_us / plan->predicted_ms / 10);
    end_line();
    if (plan->policy == OAR_POLICY_COST)
        print_line("policy: cost; the solver's plan is %s optimal%s, after %.1f ms",
                   plan->is_optimal ? "proven" : "not proven", bounds, plan->solve_ms);
    else
        print_line("policy: priority");
    if (plan->contender_count)
        print_race(plan);
}

static void print_memory(const char *sort, const oar_memory_report *memory)
{
    print("  %-7s  %s", sort, bytes_text(memory->bytes).text);
    if (memory->largest_live_set)
        print(", %.2f times the largest live set of %s",
              ratio(memory->bytes, memory->largest_live_set),
              bytes_text(memory->largest_live_set).text);
    end_line();
}

static void print_plan(const arguments *given, const oar_plan_report *plan,
                       const plan_totals *totals)
{
    print_stages(plan);
    print_shares(totals);
    print_prediction(given, plan, totals);
    print_line("working memory:");
    print_memory("buffers", &plan->buffers);
    print_memory("images", &plan->images);
}

/* ---- The command ---- */

static bool export_to(const char *path, oar_predictor *predictor,
                      oar_status (*export)(oar_predictor *, const char **))
{
    const char *json;
    return !path || (succeeded(export(predictor, &json)) && write_text_file(path, json));
}

static bool show_plan(session *work, const oar_plan_report *plan, const plan_totals *totals)
{
    const arguments *given = work->given;

    if (given->page_file && !write_page(given->page_file, given->model, plan, totals))
        return false;
    if (given->compares)
        return show_forecasts(work);

    if (given->prints_dot)
        print_dot(plan, totals);
    else if (given->json)
        print_json(plan_json(plan, totals));
    else
        print_plan(given, plan, totals);
    return true;
}

bool plan_command(session *work)
{
    const arguments *given = work->given;
    const oar_plan_report *plan;
    plan_totals totals;

    if (!open_predictor(work) || !load_inputs(work, MISSING_INPUTS_ARE_RANDOM) ||
        !plan_predictor(work, &plan) ||
        !export_to(given->problem_file, work->predictor, oar_predictor_export_problem) ||
        !export_to(given->plan_file, work->predictor, oar_predictor_export_plan))
        return false;

    /* An export ends the life of the report before it. */
    const bool has_exported = given->problem_file || given->plan_file;
    if ((has_exported && !plan_predictor(work, &plan)) || !add_up(plan, &totals))
        return false;

    const bool done = show_plan(work, plan, &totals);
    free(totals.places);
    return done;
}

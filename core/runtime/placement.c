/* The public functions on placement problems. */
#include "plan/problem/files.h"
#include "runtime/entry.h"
#include "runtime/predictor.h"

oar_status oar_problem_solve(const oar_problem *problem, size_t *choices, int *is_optimal)
{
    oar_placement placement = {.problem = problem, .choices = choices};

    OAR_REQUIRE_ARGUMENT(problem);
    OAR_REQUIRE_ARGUMENT(choices);
    OAR_TRY(oar__check_problem(problem));
    OAR_TRY(oar__place(&placement, 0));
    if (is_optimal)
        *is_optimal = placement.is_optimal;
    return OAR_OK;
}

oar_status oar_problem_cost(const oar_problem *problem, const size_t *choices, double *cost_us)
{
    OAR_REQUIRE_ARGUMENT(problem);
    OAR_REQUIRE_ARGUMENT(choices);
    OAR_REQUIRE_ARGUMENT(cost_us);
    OAR_TRY(oar__check_problem(problem));
    OAR_TRY(oar__check_choices(problem, choices));
    return oar__placement_cost(problem, choices, cost_us);
}

/* ---- As JSON ---- */

static oar_status export(oar_predictor *predictor, bool is_plan, const char **json)
{
    OAR_REQUIRE_ARGUMENT(json);
    *json = NULL;
    OAR_ENTER_PREDICTOR(predictor);
    OAR_CANCELLABLE(&predictor->cancel);
    OAR_TRY(oar__begin_report(predictor));

    const size_t count = predictor->executor.last + 1;
    const oar_placed_model placed = {oar__model_hash(predictor->family), PACKAGE_VERSION,
                                     OAR_NEW(&predictor->report, oar_placement, count), count};

    if (!placed.stages)
        return OAR_NO_MEMORY;
    for (size_t depth = 0; depth < count; depth++) {
        const oar_plan *plan = &oar__current_stage(&predictor->executor, depth)->plan;
        placed.stages[depth] = is_plan ? plan->placement : plan->first;
    }
    return (is_plan ? oar__write_plan : oar__write_problems)(&placed, &predictor->report, json);
}

oar_status oar_predictor_export_problem(oar_predictor *predictor, const char **json)
{
    return export(predictor, false, json);
}

oar_status oar_predictor_export_plan(oar_predictor *predictor, const char **json)
{
    return export(predictor, true, json);
}

static oar_status solve_exported(const char *problem_json, oar_arena *arena, char **plan_json)
{
    oar_placed_model placed;
    const char *json;

    OAR_TRY(oar__read_problems(problem_json, arena, &placed));
    for (size_t i = 0; i < placed.stage_count; i++)
        OAR_TRY(oar__place(&placed.stages[i], 0));
    OAR_TRY(oar__write_plan(&placed, arena, &json));

    *plan_json = oar__allocate_dirty(strlen(json) + 1);
    if (!*plan_json)
        return OAR_NO_MEMORY;
    memcpy(*plan_json, json, strlen(json) + 1);
    return OAR_OK;
}

oar_status oar_solve_exported(const char *problem_json, char **plan_json)
{
    oar_arena arena = {0};

    OAR_REQUIRE_ARGUMENT(plan_json);
    *plan_json = NULL;
    OAR_REQUIRE_ARGUMENT(problem_json);

    const oar_status status = solve_exported(problem_json, &arena, plan_json);
    oar__arena_clear(&arena);
    return status;
}

void oar_free_text(char *text)
{
    oar__free(text);
}

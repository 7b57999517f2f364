/* oarlock solve: the cheapest plan for an exported problem. */
#include "commands.h"
#include "files.h"
#include "json.h"

#include <oarlock/placement.h>

#include <stdlib.h>

static void print_result(const arguments *given, json_t *plan)
{
    json_t *time = json_object_get(plan, "predicted_ms"),
           *optimal = json_object_get(plan, "optimal");

    if (!given->plan_file)
        print_json(json_incref(plan));
    else if (given->json)
        print_json(json_pack("{sO sO so}", "predicted_ms", time, "optimal", optimal, "file",
                             text_json(given->plan_file)));
    else
        print_line("%s: predicted time %s, %s optimal", given->plan_file,
                   time_text(1e3 * json_number_value(time), true).text,
                   json_is_true(optimal) ? "proven" : "not proven");
}

bool solve_command(session *work)
{
    const arguments *given = work->given;
    file_contents problem;
    char *text = NULL;
    const bool is_solved = read_text_file(given->problem_file, &problem) &&
                           succeeded(oar_solve_exported(problem.data, &text)) &&
                           (!given->plan_file || write_text_file(given->plan_file, text));
    json_t *plan = is_solved ? json_loads(text, 0, NULL) : NULL;

    if (plan)
        print_result(given, plan);
    json_decref(plan);
    oar_free_text(text);
    free(problem.data);
    return plan != NULL;
}

/* Lowers the choices of a failing case one by one, as long as it fails alike and does not grow. */
#include "child.h"

#include "base/status.h"

#include <string.h>

/* In tries. One that hangs takes the whole time limit, so it counts as many. */
#define BUDGET 400
#define PRICE_OF_A_HANG 150

typedef struct search {
    child *worker;
    job *task;
    job_notes *best;
    int budget;
    bool has_improved;
} search;

static oar_status try_choice(search *s, size_t position, uint32_t choice, bool *is_better)
{
    job_notes result;

    s->task->choices = s->best->choices;
    s->task->choices.items[position] = choice;
    OAR_TRY(run_job(s->worker, s->task, &result));

    s->budget -= result.fault == FAULT_HANG ? PRICE_OF_A_HANG : 1;
    *is_better = result.fault == s->best->fault && strcmp(result.kernel, s->best->kernel) == 0 &&
                 result.size <= s->best->size && result.choices.count > position;
    if (*is_better) {
        *s->best = result;
        s->has_improved = true;
    }
    return OAR_OK;
}

/* Faults come and go with the sizes, so the lowest few are tried in turn before any halving. */
static oar_status lower_choice(search *s, size_t position)
{
    bool is_better;

    for (uint32_t least = 0; least < s->best->choices.items[position] && s->budget > 0;) {
        const uint32_t choice = least < 8 ? least : (least + s->best->choices.items[position]) / 2;

        OAR_TRY(try_choice(s, position, choice, &is_better));
        if (!is_better)
            least = choice + 1;
    }
    return OAR_OK;
}

oar_status shrink(child *worker, job *task, job_notes *failure)
{
    search s = {worker, task, failure, BUDGET, .has_improved = true};

    while (s.has_improved) {
        s.has_improved = false;
        for (size_t i = 0; i < failure->choices.count; i++)
            OAR_TRY(lower_choice(&s, i));
    }
    task->choices = failure->choices;
    return OAR_OK;
}

/* What a tuning tells of its plan, and of the errors that it has measured. */
#include "tuning/tuner.h"

#include <math.h>
#include <stdlib.h>

static const oar_dtype precisions[] = {OAR_FLOAT32, OAR_FLOAT16, OAR_BFLOAT16, OAR_INT8};

static bool holds_floats_at(const oar_problem *problem, oar_use use, oar_dtype precision)
{
    const oar_chart_form *forms = problem->charts[problem->tensors[use.tensor].chart].forms;

    return forms[0].dtype == OAR_FLOAT32 &&
           forms[use.form].dtype == (precision == OAR_INT8 ? OAR_UINT8 : precision);
}

static void count_stage(const oar_tuner *tuner, const oar_placement *stage, oar_dtype precision,
                        oar_precision_use *use)
{
    const oar_problem *problem = stage->problem;

    for (size_t op = 0; op < problem->op_count; op++) {
        const oar_problem_candidate *chosen = &problem->candidates[stage->choices[op]];

        if (oar__precision_of(tuner, chosen) == precision) {
            use->op_count++;
            use->multiply_adds += problem->ops[op].multiply_adds;
        }
        for (size_t i = 0; chosen->ops[0] == op && i < chosen->output_count; i++)
            use->tensor_count += holds_floats_at(problem, chosen->outputs[i], precision);
    }
}

static oar_status count_precisions(const oar_tuner *tuner, oar_arena *arena)
{
    oar_tuning *result = tuner->result;
    oar_precision_use *uses = OAR_NEW(arena, oar_precision_use, OAR_LENGTH(precisions));
    const oar_precision_use **list =
        OAR_NEW(arena, const oar_precision_use *, OAR_LENGTH(precisions));

    if (!uses || !list)
        return OAR_NO_MEMORY;
    result->precisions = list;
    for (size_t i = 0; i < OAR_LENGTH(precisions); i++) {
        uses[i].precision = oar__precision_name(precisions[i]);
        for (size_t depth = 0; depth < tuner->stage_count; depth++)
            count_stage(
                tuner,
                result->outcome == OAR_TUNED
                    ? &tuner->best.stages[depth]
                    : &oar__current_stage(&tuner->baseline->executor, depth)->plan.placement,
                precisions[i], &uses[i]);
        if (uses[i].op_count || uses[i].tensor_count)
            list[result->precision_count++] = &uses[i];
    }
    return OAR_OK;
}

static int compare_probes(const void *left, const void *right)
{
    const oar_probe *a = *(const oar_probe *const *)left, *b = *(const oar_probe *const *)right;

    if (a->error != b->error)
        return a->error < b->error ? 1 : -1;
    return (a > b) - (a < b);
}

static oar_status list_probes(const oar_tuner *tuner, oar_arena *arena)
{
    oar_tuning *result = tuner->result;
    size_t count = 0;

    for (size_t i = 0; i < tuner->source_count; i++)
        count += tuner->sources[i].is_probed;

    oar_probe *probe = OAR_NEW(arena, oar_probe, count);
    const oar_probe **list = OAR_NEW(arena, const oar_probe *, count);
    if (!probe || !list)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < tuner->source_count; i++) {
        const oar_source *source = &tuner->sources[i];

        if (!source->is_probed)
            continue;
        *probe = (oar_probe){source->id, oar__precision_name(source->precision), source->is_storage,
                             sqrt(source->squared_error),
                             result->outcome == OAR_TUNED && tuner->best.has[i]};
        OAR_TRY(oar__keep_text(arena, &probe->id));
        list[result->probe_count++] = probe++;
    }
    qsort((void *)list, count, sizeof *list, compare_probes);
    result->probes = list;
    return OAR_OK;
}

oar_status oar__describe_tuning(const oar_tuner *tuner, oar_arena *arena)
{
    OAR_TRY(count_precisions(tuner, arena));
    return list_probes(tuner, arena);
}

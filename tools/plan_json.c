#include "plan_json.h"

#include <string.h>

static place_share *share_of(plan_totals *totals, const char *place)
{
    for (size_t i = 0; i < totals->place_count; i++)
        if (strcmp(totals->places[i].place, place) == 0)
            return &totals->places[i];
    totals->places[totals->place_count].place = place;
    return &totals->places[totals->place_count++];
}

bool add_up(const oar_plan_report *plan, plan_totals *totals)
{
    *totals = (plan_totals){.places = allocate(plan->step_count, sizeof *totals->places)};
    if (!totals->places)
        return false;

    for (size_t i = 0; i < plan->step_count; i++) {
        const oar_step_report *step = plan->steps[i];
        totals->estimated_us += step->is_measured ? 0 : step->cost_us;
        if (is_conversion(step)) {
            totals->conversions_us += step->cost_us;
            totals->conversion_count++;
            continue;
        }
        place_share *share = share_of(totals, step->place);
        share->step_count++;
        share->cost_us += step->cost_us;
        share->multiply_adds += step->multiply_adds;
        totals->multiply_adds += step->multiply_adds;
    }
    return true;
}

static json_t *alternative_json(const oar_alternative *other)
{
    return json_pack("{so so so so sb}", "place", text_json(other->place), "kernel",
                     text_json(other->kernel), "reason", text_json(other->reason), "cost_us",
                     other->kernel ? real_json(other->cost_us) : json_null(), "is_measured",
                     other->is_measured);
}

static json_t *choice_json(const oar_step_report *step)
{
    json_t *sources = json_array(), *alternatives = json_array();

    for (size_t i = 0; i < step->source_count; i++)
        json_array_append_new(sources, json_integer((json_int_t)step->sources[i]));
    for (size_t i = 0; i < step->alternative_count; i++)
        json_array_append_new(alternatives, alternative_json(step->alternatives[i]));
    return json_pack("{so sb so so}", "cost_us", real_json(step->cost_us), "is_measured",
                     step->is_measured, "sources", sources, "alternatives", alternatives);
}

static json_t *step_json(const oar_step_report *step)
{
    const oar_tensor_info result = {step->name, step->dtype, step->shape, 0};
    json_t *object = json_pack("{ss ss so so so so so sI sI sI}", "kind", step->kind, "op",
                               step->op, "detail", text_json(step->detail), "place",
                               text_json(step->place), "device", text_json(step->device), "kernel",
                               text_json(step->kernel), "reason", text_json(step->reason),
                               "node_count", (json_int_t)step->node_count, "multiply_adds",
                               (json_int_t)step->multiply_adds, "stage", (json_int_t)step->stage);

    json_object_update_new(object, tensor_info_json(&result));
    json_object_update_new(object, choice_json(step));
    return object;
}

static json_t *share_json(const place_share *share, const plan_totals *totals)
{
    return json_pack(
        "{so sI sI sf so}", "place", text_json(share->place), "steps",
        (json_int_t)share->step_count, "multiply_adds", (json_int_t)share->multiply_adds, "share",
        ratio(share->multiply_adds, totals->multiply_adds), "cost_us", real_json(share->cost_us));
}

static json_t *memory_json(const oar_memory_report *memory)
{
    return json_pack("{sI sI}", "bytes", (json_int_t)memory->bytes, "largest_live_set",
                     (json_int_t)memory->largest_live_set);
}

static json_t *contender_json(const oar_contender *contender)
{
    return json_pack("{so sI so sb}", "name", text_json(contender->name), "stage",
                     (json_int_t)contender->stage, "measured_ms", real_json(contender->measured_ms),
                     "is_kept", contender->is_kept);
}

static json_t *policy_json(const oar_plan_report *plan)
{
    if (plan->policy != OAR_POLICY_COST)
        return json_pack("{ss}", "policy", "priority");

    json_t *contenders = json_array();
    for (size_t i = 0; i < plan->contender_count; i++)
        json_array_append_new(contenders, contender_json(plan->contenders[i]));
    return json_pack("{ss so sb so so}", "policy", "cost", "predicted_ms",
                     real_json(plan->predicted_ms), "optimal", plan->is_optimal, "solve_ms",
                     real_json(plan->solve_ms), "contenders", contenders);
}

json_t *plan_json(const oar_plan_report *plan, const plan_totals *totals)
{
    json_t *steps = json_array(), *places = json_array();

    for (size_t i = 0; i < plan->step_count; i++)
        json_array_append_new(steps, step_json(plan->steps[i]));
    for (size_t i = 0; i < totals->place_count; i++)
        json_array_append_new(places, share_json(&totals->places[i], totals));

    json_t *object =
        json_pack("{so so so s{so so}}", "steps", steps, "places", places, "outputs",
                  tensor_infos_json(plan->outputs, plan->output_count), "memory", "buffers",
                  memory_json(&plan->buffers), "images", memory_json(&plan->images));
    json_object_update_new(object, policy_json(plan));
    return object;
}

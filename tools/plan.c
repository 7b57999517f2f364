/* oarlock plan: the steps of a run, where the arithmetic is done, and the working memory. */
#include "commands.h"
#include "inputs.h"
#include "json.h"
#include "tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The compute steps of one place. */
typedef struct place_share {
    const char *place;
    size_t step_count;
    uint64_t multiply_adds;
} place_share;

typedef struct plan_totals {
    place_share *places; /* in the order of their first steps */
    size_t place_count, conversion_count;
    uint64_t multiply_adds;
} plan_totals;

static place_share *share_of(plan_totals *totals, const char *place)
{
    for (size_t i = 0; i < totals->place_count; i++)
        if (strcmp(totals->places[i].place, place) == 0)
            return &totals->places[i];
    totals->places[totals->place_count].place = place;
    return &totals->places[totals->place_count++];
}

static bool add_up(const oar_plan_report *plan, plan_totals *totals)
{
    *totals = (plan_totals){.places = allocate(plan->step_count, sizeof *totals->places)};
    if (!totals->places)
        return false;

    for (size_t i = 0; i < plan->step_count; i++) {
        const oar_step_report *step = plan->steps[i];
        if (strcmp(step->kind, "compute") != 0) {
            totals->conversion_count++;
            continue;
        }
        place_share *share = share_of(totals, step->place);
        share->step_count++;
        share->multiply_adds += step->multiply_adds;
        totals->multiply_adds += step->multiply_adds;
    }
    return true;
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* ---- As text ---- */

static void print_steps(const oar_plan_report *plan, size_t first, size_t end)
{
    static const char *const titles[] = {"#",     "kind",  "op",     "tensor",
                                         "shape", "place", "kernel", "reason"};
    table rows = {.alignment = "rlllllll"};

    for (size_t i = 0; i < LENGTH(titles); i++)
        add_cell(&rows, "%s", titles[i]);
    for (size_t i = first; i < end; i++) {
        const oar_step_report *step = plan->steps[i];
        add_cell(&rows, "%zu", i);
        add_cell(&rows, "%s", step->kind);
        add_cell(&rows, "%s", step->detail);
        add_cell(&rows, "%s", step->name);
        add_cell(&rows, "%s", shape_text(&step->shape).text);
        add_cell(&rows, "%s", step->place);
        add_cell(&rows, "%s", step->kernel);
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
    table rows = {.alignment = "lrrr"};

    print_line("work by place:");
    for (size_t i = 0; i < totals->place_count; i++) {
        const place_share *share = &totals->places[i];
        add_cell(&rows, "%s", share->place);
        add_cell(&rows, "%zu step%s", share->step_count, share->step_count == 1 ? " " : "s");
        add_cell(&rows, "%" PRIu64 " multiply-adds", share->multiply_adds);
        add_cell(&rows, "%.1f%%", 100 * ratio(share->multiply_adds, totals->multiply_adds));
    }
    print_table(&rows);
    print_line("conversions: %zu", totals->conversion_count);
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

static void print_plan(const oar_plan_report *plan, const plan_totals *totals)
{
    print_stages(plan);
    print_shares(totals);
    print_line("working memory:");
    print_memory("buffers", &plan->buffers);
    print_memory("images", &plan->images);
}

/* ---- As JSON ---- */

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
    return object;
}

static json_t *share_json(const place_share *share, const plan_totals *totals)
{
    return json_pack("{so sI sI sf}", "place", text_json(share->place), "steps",
                     (json_int_t)share->step_count, "multiply_adds",
                     (json_int_t)share->multiply_adds, "share",
                     ratio(share->multiply_adds, totals->multiply_adds));
}

static json_t *memory_json(const oar_memory_report *memory)
{
    return json_pack("{sI sI}", "bytes", (json_int_t)memory->bytes, "largest_live_set",
                     (json_int_t)memory->largest_live_set);
}

static json_t *plan_json(const oar_plan_report *plan, const plan_totals *totals)
{
    json_t *steps = json_array(), *places = json_array();

    for (size_t i = 0; i < plan->step_count; i++)
        json_array_append_new(steps, step_json(plan->steps[i]));
    for (size_t i = 0; i < totals->place_count; i++)
        json_array_append_new(places, share_json(&totals->places[i], totals));
    return json_pack("{so so so s{so so}}", "steps", steps, "places", places, "outputs",
                     tensor_infos_json(plan->outputs, plan->output_count), "memory", "buffers",
                     memory_json(&plan->buffers), "images", memory_json(&plan->images));
}

bool plan_command(session *work)
{
    const oar_plan_report *plan;
    plan_totals totals;

    if (!open_predictor(work) || !load_inputs(work, MISSING_INPUTS_ARE_RANDOM) ||
        !plan_predictor(work, &plan) || !add_up(plan, &totals))
        return false;

    if (work->given->json)
        print_json(plan_json(plan, &totals));
    else
        print_plan(plan, &totals);
    free(totals.places);
    return true;
}

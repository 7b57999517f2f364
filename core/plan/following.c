/* Follows the application's pins and its given plan while a graph is planned. */
#include "base/locale.h"
#include "graph/op_table.h"
#include "passes/passes.h"
#include "plan/charts.h"

#include <fnmatch.h>
#include <string.h>

/* ---- Where a node is sent ---- */

static const oar_directed_stage *directed_stage(const oar_planner *planner)
{
    const oar_directions *directions = &planner->job->settings->directions;
    return planner->job->depth < directions->stage_count ? &directions->stages[planner->job->depth]
                                                         : NULL;
}

static const oar_given_stage *given_stage(const oar_planner *planner)
{
    return directed_stage(planner) ? directed_stage(planner)->given : NULL;
}

static const oar_given_step *given_step(const oar_planner *planner, const char *id)
{
    const oar_directed_stage *stage = directed_stage(planner);
    return stage ? oar__map_find(&stage->steps_by_node, oar__name_key(id)) : NULL;
}

static oar_place_set places_of(const oar_planner *planner, const oar_given_step *step)
{
    return directed_stage(planner)->places[step - given_stage(planner)->steps];
}

/* Whether the plan was made for this very graph, or for any, so that all it says must hold. */
static bool is_binding(const oar_planner *planner)
{
    const oar_given_stage *stage = given_stage(planner);
    return stage && planner->job->settings->directions.is_of_this_release &&
           (!stage->graph || !strcmp(stage->graph, planner->graph_hash.text));
}

/* What the model has quantized stays as it is. */
static void quantize_value(const oar_directed_stage *stage, const oar_value *value)
{
    const oar_given_range *range =
        oar__map_find(&stage->ranges_by_tensor, oar__name_key(oar__value(value)->id));

    if (range && value->dtype == OAR_FLOAT32 && !value->is_quantized)
        oar__value(value)->view.quantization = range->quantization;
}

void oar__take_up_plan(oar_planner *planner)
{
    const oar_directed_stage *stage = directed_stage(planner);

    if (!stage)
        return;
    planner->is_waived = OAR_SCRATCH(planner, bool, stage->given->step_count);
    for (size_t i = 0; i < planner->graph->inputs.count; i++)
        quantize_value(stage, planner->graph->inputs.items[i]);
    OAR_EACH_NODE (node, planner->graph)
        for (uint32_t i = 0; i < node->output_count; i++)
            quantize_value(stage, node->outputs[i]);
}

int oar__given_split(oar_planner *planner, const oar_node *product)
{
    for (int depth = OAR_PEEL_ACTIVATION; given_stage(planner) && depth <= OAR_PEEL_ALL; depth++)
        if (given_step(planner, oar__part_id(planner, product, depth, 0)))
            return depth;
    return 0;
}

static bool fits_name(const char *pattern, const char *name)
{
    const locale_t hosts = uselocale(oar__c_locale());
    const bool is_match = strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;

    uselocale(hosts);
    return is_match;
}

static bool fits(const oar_pin *pin, const oar_node *node)
{
    const oar_node_text detail = oar__node_text(node);
    const size_t length = pin->type ? strlen(pin->type) : 0;

    if (pin->type &&
        (strncmp(pin->type, detail.text, length) != 0 || !strchr(" +", detail.text[length])))
        return false;
    return !pin->name || fits_name(pin->name, node->name) ||
           fits_name(pin->name, node->outputs[0]->name) ||
           strcmp(pin->name, oar__node(node)->id) == 0;
}

static oar_direction by_pins(const oar_planner *planner, const oar_node *node)
{
    const oar_directions *directions = &planner->job->settings->directions;
    oar_direction direction = {0};

    for (size_t i = 0; i < directions->pin_count; i++) {
        if (fits(&directions->pins[i].pin, node)) {
            directions->pins[i].has_fitted = true;
            direction =
                (oar_direction){directions->pins[i].places, "it is pinned there", true, true};
        }
    }
    return direction;
}

static oar_direction by_step(const oar_planner *planner, const oar_given_step *step)
{
    return (oar_direction){places_of(planner, step), "the given plan puts it there",
                           is_binding(planner), false};
}

/* Returns whether there is such a step. */
static bool waive(oar_planner *planner, const oar_given_step *step)
{
    if (step)
        planner->is_waived[step - given_stage(planner)->steps] = true;
    return step != NULL;
}

oar_direction oar__direct(oar_planner *planner, const oar_node *node)
{
    const int split = oar__is_product(node) ? oar__given_split(planner, node) : 0;
    const oar_given_step *step =
        given_step(planner, split ? oar__part_id(planner, node, split, 0) : oar__node(node)->id);
    const oar_direction pinned = by_pins(planner, node);

    if (pinned.is_pin) {
        for (size_t next = 1; waive(planner, step) && split; next++)
            step = given_step(planner, oar__part_id(planner, node, split, next));
        return pinned;
    }
    if (!step && is_binding(planner) && given_stage(planner)->graph)
        oar__refuse(planner->graph, OAR_BAD_ARGUMENT, "the plan has no step for '%s'",
                    oar__node(node)->id);
    return step ? by_step(planner, step) : (oar_direction){0};
}

/* A step for the whole product that names no candidate asks only for the place. */
oar_direction oar__direct_part(oar_planner *planner, const oar_node *part, const oar_task *whole)
{
    const oar_given_step *step = given_step(planner, oar__node(part)->id);
    const oar_given_step *unsplit = given_step(planner, oar__node(whole->node)->id);
    const oar_direction pinned = by_pins(planner, part);

    if (unsplit && !unsplit->kernel)
        waive(planner, unsplit);
    if (pinned.is_pin) {
        waive(planner, step);
        return pinned;
    }
    return step && !whole->direction.is_pin ? by_step(planner, step) : whole->direction;
}

static void require_pins_fitted(const oar_planner *planner)
{
    const oar_directions *directions = &planner->job->settings->directions;

    for (size_t i = 0; i < directions->pin_count; i++) {
        const oar_pin *pin = &directions->pins[i].pin;
        if (!directions->pins[i].has_fitted)
            oar__refuse(
                planner->graph, OAR_BAD_ARGUMENT,
                "a pin to %s fits no op: the plan has no %s%s%s%s. An op that is fused into "
                "another has a step of its own only if it is fetched",
                pin->place, pin->type ? pin->type : "op", pin->name ? " '" : "",
                pin->name ? pin->name : "", pin->name ? "'" : "");
    }
}

/* ---- Keeping to a plan's candidates ---- */

static bool has_forms(oar_planner *planner, const oar_option *option, const oar_operand *operands,
                      uint32_t count, oar_texts forms)
{
    size_t at = 0;

    for (const oar_operand *operand = operands; forms.items && count--; operand++) {
        if (!operand->value || operand->value->is_constant)
            continue;
        if (at == forms.count ||
            strcmp(forms.items[at++],
                   oar__form_text(planner, operand->value,
                                  oar__full_form(option->place->device, operand))) != 0)
            return false;
    }
    return at == forms.count;
}

static bool is_meant(oar_planner *planner, const oar_given_step *step, const oar_option *option)
{
    const oar_candidate *candidate = &option->candidate;

    for (uint32_t i = 0; i < option->node_count; i++)
        if (given_step(planner, oar__node(option->nodes[i])->id) != step)
            return false;
    return option->node_count == step->nodes.count &&
           oar__is_among(planner, places_of(planner, step), option->place) &&
           (!step->kernel || strcmp(step->kernel, candidate->name) == 0) &&
           has_forms(planner, option, candidate->inputs, candidate->input_count,
                     step->input_forms) &&
           has_forms(planner, option, candidate->outputs, candidate->output_count,
                     step->output_forms);
}

static bool offers_step(oar_planner *planner, const oar_given_step *step,
                        const oar_options *options)
{
    for (size_t i = 0; i < options->count; i++)
        if (is_meant(planner, step, &options->items[i]))
            return true;
    return false;
}

/* An option stays unless it covers a node whose step can be had, and is not that step. */
static void keep_meant(oar_planner *planner, const bool *is_offered, oar_options *options)
{
    const oar_given_step *steps = given_stage(planner)->steps;
    size_t kept = 0;

    for (size_t i = 0; i < options->count; i++) {
        const oar_option *option = &options->items[i];
        bool stays = true;

        for (uint32_t n = 0; stays && n < option->node_count; n++) {
            const oar_given_step *step = given_step(planner, oar__node(option->nodes[n])->id);
            stays = !step || !is_offered[step - steps] || is_meant(planner, step, option);
        }
        if (stays)
            options->items[kept++] = *option;
    }
    options->count = kept;
}

/* A region is formed anew from the nodes that its place is given. */
static bool is_region(const oar_planner *planner, const oar_given_step *step)
{
    const oar_places *places = &planner->job->settings->places;
    return places->list.items[__builtin_ctzll(places_of(planner, step))]
        .device->plugin->compiles_regions;
}

/* Why a step cannot be had, in words that help one who has edited it. */
static const char *fault_of(oar_planner *planner, const oar_given_step *step, const oar_task *task)
{
    const char *names = "";

    if (task->declines.count && !task->options.count)
        return oar__declines_text(planner, task);
    if (step->nodes.count > 1)
        return oar__plan_text(planner, "%s has no such candidate for those %zu nodes together",
                              step->place, step->nodes.count);
    for (size_t i = 0; i < task->options.count; i++) {
        const char *name = task->options.items[i].candidate.name;

        if (!step->kernel || strcmp(step->kernel, name) == 0)
            return oar__plan_text(planner,
                                  "%s does not take those forms; without \"inputs\" and "
                                  "\"outputs\" it has the choice",
                                  step->place);
        if (!strstr(names, oar__plan_text(planner, "'%s'", name)))
            names = oar__plan_text(planner, "%s%s'%s'", names, i ? ", " : "", name);
    }
    return oar__plan_text(planner, "%s has no candidate '%s' for it, only %s", step->place,
                          step->kernel, names);
}

static void require_names(oar_planner *planner, const oar_given_step *step, bool is_offered)
{
    for (size_t i = 0; i < step->nodes.count; i++)
        if (!oar__is_id(planner, step->nodes.items[i]) ||
            (!is_offered && !is_region(planner, step)))
            oar__refuse(planner->graph, OAR_BAD_ARGUMENT,
                        "the plan has a step for '%s', which is no op here", step->nodes.items[i]);
    for (size_t i = 0; i < step->range_count; i++)
        if (!oar__is_id(planner, step->ranges[i].tensor))
            oar__refuse(planner->graph, OAR_BAD_ARGUMENT,
                        "the plan quantizes '%s', which is no tensor here", step->ranges[i].tensor);
}

static void require_steps(oar_planner *planner, const bool *is_offered)
{
    const oar_given_stage *stage = given_stage(planner);

    OAR_EACH_NODE (node, planner->graph) {
        const oar_given_step *step = given_step(planner, oar__node(node)->id);

        if (step && !is_offered[step - stage->steps] && !planner->is_waived[step - stage->steps] &&
            !is_region(planner, step))
            oar__refuse(planner->graph, OAR_BAD_ARGUMENT,
                        "the plan's step for '%s' cannot be had: %s", oar__node(node)->id,
                        fault_of(planner, step, oar__task_of(planner, node)));
    }
    for (size_t i = 0; i < stage->step_count; i++)
        if (!planner->is_waived[i])
            require_names(planner, &stage->steps[i], is_offered[i]);
}

void oar__follow_directions(oar_planner *planner)
{
    const oar_given_stage *stage = given_stage(planner);

    if (!planner->graph->question)
        require_pins_fitted(planner);
    if (!stage)
        return;

    bool *is_offered = OAR_SCRATCH(planner, bool, stage->step_count);
    for (size_t i = 0; i < planner->tasks.count; i++) {
        const oar_task *task = planner->tasks.items[i];
        const oar_given_step *step = given_step(planner, oar__node(task->node)->id);
        if (step && (offers_step(planner, step, &task->options) ||
                     offers_step(planner, step, &task->blocks)))
            is_offered[step - stage->steps] = true;
    }
    if (is_binding(planner))
        require_steps(planner, is_offered);
    for (size_t i = 0; i < planner->tasks.count; i++) {
        keep_meant(planner, is_offered, &planner->tasks.items[i]->options);
        keep_meant(planner, is_offered, &planner->tasks.items[i]->blocks);
    }
}

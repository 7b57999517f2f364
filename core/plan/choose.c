/* Picks one option for each task: the fewest conversions, and then the least estimated time.
 *
 * Each tensor is one cost factor over its producer and all its readers, so that a copy which
 * several readers share counts once. */
#include "base/shape.h"
#include "plan/routes.h"
#include "plan/solver.h"

#include <math.h>

#define CONVERSION_COST 1e7 /* microseconds: more than any kernel */
#define BYTES_PER_MICROSECOND 1e4
#define MAX_TABLE 4096

/* A tensor with more readers than fit a factor of this size gets several factors. */
#define MAX_FACTOR 256

typedef OAR_LIST(size_t) task_list;

/* One option of a task reads a tensor as this operand. */
typedef struct use {
    uint32_t task, choice;
    const oar_operand *operand;
} use;

typedef OAR_LIST(use) use_list; /* of one tensor, by task */

typedef struct chooser {
    oar_planner *planner;
    oar_problem problem;
    size_t *choices;
} chooser;

static const oar_option *option_of(const chooser *c, size_t task)
{
    return &c->planner->tasks.items[task]->options.items[c->choices[task]];
}

static oar_full_form source_form(const chooser *c, const oar_value *value)
{
    if (value->producer) {
        const oar_option *option = option_of(c, oar__task_of(c->planner, value->producer)->index);
        for (uint32_t i = 0; i < option->candidate.output_count; i++)
            if (option->candidate.outputs[i].value == value)
                return oar__full_form(option->place->device, &option->candidate.outputs[i]);
    }
    return oar__plain_form(value);
}

/* Adds the hops that reach a form to `path`. False if nothing does. */
static bool add_route(const chooser *c, const oar_value *value, oar_full_form from,
                      oar_full_form to, uint64_t *path)
{
    if (oar__same_form(from, to))
        return true;

    const oar_hop *hop = oar__route(c->planner, value, from, to);
    *path |= hop ? hop->path : 0;
    return hop != NULL;
}

/* What a tensor's conversions for the uses from `first` to `end` cost, under the current choices.
 */
static double conversion_cost(const chooser *c, const oar_value *value, const use_list *uses,
                              size_t first, size_t end)
{
    const oar_full_form from = source_form(c, value);
    uint64_t path = 0;
    bool is_possible =
        !value->is_output || add_route(c, value, from, oar__plain_form(value), &path);

    for (size_t i = first; i < end; i++) {
        const use *read = &uses->items[i];
        if (read->choice != c->choices[read->task])
            continue;

        oar_device *device = option_of(c, read->task)->place->device;
        is_possible &= add_route(c, value, from, oar__full_form(device, read->operand), &path);
    }

    const double bytes = (double)oar__tensor_bytes(value->dtype, &value->shape);
    return is_possible
               ? __builtin_popcountll(path) * (CONVERSION_COST + bytes / BYTES_PER_MICROSECOND)
               : INFINITY;
}

/* Adds a task to a factor's variables if it has a choice, and returns the factor's new size. */
static size_t widen(const chooser *c, task_list *variables, size_t size, size_t task)
{
    if (c->problem.choice_counts[task] > 1)
        OAR_PUSH(c->planner, *variables, task);
    return size * c->problem.choice_counts[task];
}

static void add_tensor(chooser *c, const oar_value *value, const use_list *uses)
{
    size_t first = 0;

    do {
        task_list variables = {0};
        size_t size = 1, end = first;

        if (value->producer)
            size = widen(c, &variables, size, oar__task_of(c->planner, value->producer)->index);
        while (end < uses->count && (end == first || size <= MAX_FACTOR / 2)) {
            const size_t task = uses->items[end].task;
            size = widen(c, &variables, size, task);
            while (end < uses->count && uses->items[end].task == task)
                end++;
        }

        if (variables.count) {
            double *costs = OAR_SCRATCH(c->planner, double, size), *cost = costs;
            do
                *cost++ = conversion_cost(c, value, uses, first, end);
            while (
                oar__next_combination(&c->problem, variables.items, variables.count, c->choices));
            OAR_PUSH(c->planner, c->problem.factors,
                     (oar_factor){variables.items, variables.count, costs});
        }
        first = end;
    } while (first < uses->count);
}

/* Constants are left out: they convert once, and not in a run. */
static void list_uses(oar_planner *planner, const oar_task *task, use_list *uses)
{
    for (uint32_t choice = 0; choice < task->options.count; choice++) {
        const oar_candidate *candidate = &task->options.items[choice].candidate;
        for (uint32_t i = 0; i < candidate->input_count; i++) {
            const oar_operand *operand = &candidate->inputs[i];
            if (operand->value && !operand->value->is_constant)
                OAR_PUSH(planner, uses[oar__value(operand->value)->index],
                         (use){(uint32_t)task->index, choice, operand});
        }
    }
}

static void add_tensors(chooser *c)
{
    oar_planner *planner = c->planner;
    const oar_graph *graph = planner->graph;
    use_list *uses = OAR_SCRATCH(planner, use_list, graph->value_count);

    for (size_t task = 0; task < planner->tasks.count; task++)
        list_uses(planner, planner->tasks.items[task], uses);
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->is_constant)
            add_tensor(c, graph->inputs.items[i], &uses[oar__value(graph->inputs.items[i])->index]);
    OAR_EACH_NODE (node, graph) {
        for (uint32_t i = 0; i < node->output_count; i++)
            add_tensor(c, node->outputs[i], &uses[oar__value(node->outputs[i])->index]);
    }
}

static void add_estimates(chooser *c, const oar_task *task)
{
    double *costs = OAR_SCRATCH(c->planner, double, task->options.count);

    for (size_t i = 0; i < task->options.count; i++)
        costs[i] = fmin(fmax(task->options.items[i].candidate.cost_us, 0), CONVERSION_COST / 100);
    OAR_PUSH(c->planner, c->problem.factors, (oar_factor){&task->index, 1, costs});
}

void oar__choose_options(oar_planner *planner)
{
    const size_t count = planner->tasks.count;
    size_t *choice_counts = OAR_SCRATCH(planner, size_t, count);
    chooser c = {
        .planner = planner,
        .problem = {.choice_counts = choice_counts,
                    .variable_count = count,
                    .max_table = MAX_TABLE},
        .choices = OAR_SCRATCH(planner, size_t, count),
    };
    bool is_optimal;

    for (size_t i = 0; i < count; i++) {
        planner->tasks.items[i]->index = i;
        choice_counts[i] = planner->tasks.items[i]->options.count;
        add_estimates(&c, planner->tasks.items[i]);
    }
    add_tensors(&c);
    oar__require(planner->graph, oar__solve(&c.problem, &planner->scratch, c.choices, &is_optimal));
    for (size_t i = 0; i < count; i++)
        planner->tasks.items[i]->chosen = option_of(&c, i);
}

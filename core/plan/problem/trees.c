/* Dreyfus and Wagner's recurrence. From its root, a tree either forks into two trees that divide
 * the targets, or takes one conversion and is a tree from there. */
#include "plan/problem/trees.h"

#include "base/status.h"

#include <math.h>

/* Trying every fork takes 3^targets steps, so past this only one is tried. */
#define MAX_EXACT_TARGETS 7

typedef struct root {
    double cost_us;
    size_t conversion; /* that it starts with */
    oar_form_set fork; /* or else one side of its fork; 0 for a leaf */
} root;

typedef struct search {
    oar_forest *forest;
    const oar_chart *chart;
    oar_dtype made_in;
} search;

static bool is_allowed(const search *s, const oar_conversion *conversion)
{
    const oar_chart_form *forms = s->chart->forms;
    const oar_dtype held = forms[conversion->from].dtype;

    return held == forms[conversion->to].dtype || held == forms[0].dtype || held == s->made_in;
}

static void try_conversions(const search *s, root *roots)
{
    for (bool has_improved = true; has_improved;) {
        has_improved = false;
        for (size_t i = 0; i < s->chart->conversion_count; i++) {
            const oar_conversion *step = &s->chart->conversions[i];
            const double cost_us = step->cost_us + s->forest->penalty_us + roots[step->to].cost_us;

            if (cost_us < roots[step->from].cost_us && is_allowed(s, step)) {
                roots[step->from] = (root){cost_us, i, 0};
                has_improved = true;
            }
        }
    }
}

static const root *find_grove(const search *s, oar_form_set targets);

static bool try_forks(const search *s, oar_form_set targets, root *roots)
{
    const oar_form_set rest = targets & (targets - 1);
    const bool is_exact = __builtin_popcountll(targets) <= MAX_EXACT_TARGETS;

    s->forest->has_guessed |= !is_exact;
    for (oar_form_set side = rest; side; side = is_exact ? (side - 1) & rest : 0) {
        const root *one = find_grove(s, side), *other = find_grove(s, targets & ~side);
        if (!one || !other)
            return false;
        for (size_t form = 0; form < s->chart->form_count; form++)
            if (one[form].cost_us + other[form].cost_us < roots[form].cost_us)
                roots[form] =
                    (root){one[form].cost_us + other[form].cost_us, OAR_NO_CONVERSION, side};
    }
    return true;
}

/* The best tree for the targets from each form, or NULL if memory ran out. */
static const root *find_grove(const search *s, oar_form_set targets)
{
    const uint64_t name[] = {(uintptr_t)s->chart->conversions,
                             s->chart->conversion_count,
                             (uintptr_t)s->chart->forms,
                             s->chart->form_count,
                             (uint64_t)s->made_in,
                             targets};
    const oar_key key = oar__hash(name, sizeof name);
    root *roots = oar__map_find(&s->forest->groves, key);

    if (roots)
        return roots;
    roots = OAR_NEW(s->forest->arena, root, s->chart->form_count);
    if (!roots)
        return NULL;
    for (size_t form = 0; form < s->chart->form_count; form++)
        roots[form] = (root){targets & ~OAR_FORM_BIT(form) ? INFINITY : 0, OAR_NO_CONVERSION, 0};
    if (!try_forks(s, targets, roots))
        return NULL;
    try_conversions(s, roots);
    return oar__map_put(s->forest->arena, &s->forest->groves, key, roots) ? roots : NULL;
}

oar_status oar__tree_cost(oar_forest *forest, const oar_chart *chart, size_t source,
                          oar_form_set targets, double *cost_us)
{
    *cost_us = 0;
    targets &= ~OAR_FORM_BIT(source);
    if (!targets)
        return OAR_OK;

    const root *roots = find_grove(&(search){forest, chart, chart->forms[source].dtype}, targets);
    if (!roots)
        return OAR_NO_MEMORY;
    *cost_us = roots[source].cost_us;
    return OAR_OK;
}

static oar_status walk(const search *s, size_t form, oar_form_set targets, oar_form_set *reached,
                       size_t *conversions)
{
    const root *roots = find_grove(s, targets);
    if (!roots)
        return OAR_NO_MEMORY;

    while (roots[form].conversion != OAR_NO_CONVERSION) {
        const size_t conversion = roots[form].conversion;
        form = s->chart->conversions[conversion].to;
        if (!(*reached & OAR_FORM_BIT(form)))
            conversions[form] = conversion;
        *reached |= OAR_FORM_BIT(form);
    }
    if (!roots[form].fork)
        return OAR_OK;
    OAR_TRY(walk(s, form, roots[form].fork, reached, conversions));
    return walk(s, form, targets & ~roots[form].fork, reached, conversions);
}

oar_status oar__find_tree(oar_forest *forest, const oar_chart *chart, size_t source,
                          oar_form_set targets, size_t *conversions)
{
    oar_form_set reached = OAR_FORM_BIT(source);

    for (size_t form = 0; form < chart->form_count; form++)
        conversions[form] = OAR_NO_CONVERSION;
    return walk(&(search){forest, chart, chart->forms[source].dtype}, source, targets & ~reached,
                &reached, conversions);
}

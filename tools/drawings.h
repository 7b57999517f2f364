/* A plan as a graph, coloured by place. */
#ifndef OARLOCK_TOOLS_DRAWINGS_H
#define OARLOCK_TOOLS_DRAWINGS_H

#include "plan_json.h"

/* For a position in plan_totals. These are Okabe and Ito's colours, which people with each kind of
 * colour blindness can tell apart. Any further places repeat them. */
static inline const char *place_colour(size_t position)
{
    static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                          "#56b4e9", "#d55e00", "#f0e442"};
    return colours[position % LENGTH(colours)];
}

/* For Graphviz, on stdout. */
void print_dot(const oar_plan_report *plan, const plan_totals *totals);

/* One HTML file that needs nothing else. `model` is its title. */
bool write_page(const char *path, const char *model, const oar_plan_report *plan,
                const plan_totals *totals);

#endif

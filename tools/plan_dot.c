/* A plan in Graphviz's language. */
#include "drawings.h"

#include <string.h>

enum { MAX_LINE_BYTES = 200 }; /* Graphviz refuses long strings, and very wide nodes */

/* One line of a quoted label, in which Graphviz would act on backslashes and on HTML's entities. */
static void print_label_line(const char *text)
{
    size_t left = strnlen(text, MAX_LINE_BYTES);

    while (left && (text[left] & 0xc0) == 0x80) /* a cut must not split a character */
        left--;
    for (const char *end = text + left; text < end;) {
        const size_t plain = strcspn(text, "\"\\&");
        const int length = (int)(text + plain < end ? plain : (size_t)(end - text));

        print("%.*s", length, text);
        text += length;
        if (text < end) {
            print(*text == '&' ? "%camp;" : "\\%c", *text);
            text++;
        }
    }
    print("%s\\n", *text ? "..." : "");
}

static const char *colour_of(const oar_step_report *step, const plan_totals *totals)
{
    size_t position = 0;

    while (strcmp(totals->places[position].place, step->place) != 0)
        position++;
    return place_colour(position);
}

static void print_node(size_t index, const oar_step_report *step, const plan_totals *totals)
{
    print("  s%zu [label=\"", index);
    print_label_line(step->detail);
    print_label_line(is_conversion(step) ? step->kind : step->name);
    print_label_line(step->place);
    print("%s\", ", time_text(step->cost_us, step->is_measured).text);
    if (is_conversion(step))
        print_line("style=\"rounded,dashed\"];");
    else
        print_line("color=\"%s\", fillcolor=\"%s40\"];", colour_of(step, totals),
                   colour_of(step, totals));
}

void print_dot(const oar_plan_report *plan, const plan_totals *totals)
{
    print_line("digraph plan {");
    print_line("  graph [ranksep=0.3];");
    print_line("  node [shape=box, style=filled, fontname=\"sans-serif\", fontsize=10];");
    print_line("  edge [color=\"#586372\", arrowsize=0.7];");
    for (size_t i = 0; i < plan->step_count; i++) {
        const oar_step_report *step = plan->steps[i];

        print_node(i, step, totals);
        for (size_t j = 0; j < step->source_count; j++)
            print_line("  s%zu -> s%zu;", step->sources[j], i);
    }
    print_line("}");
}

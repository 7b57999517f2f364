/* A plan as a web page: the files of tools/page, with the report's JSON inside. */
#include "drawings.h"
#include "files.h"

#include <stdlib.h>
#include <string.h>

#define PLAN_MARK "@PLAN@"

static const char page[] = {
#include "tools/page.inc"
    0};

/* Only a `<` can end a script element, and in JSON it stands in strings alone. */
static char *escape_for_script(const char *json)
{
    static const char escape[] = "\\u003c";
    size_t count = 0;

    for (const char *next = json; *next; next++)
        count += *next == '<';

    char *escaped = allocate(strlen(json) + count * strlen(escape) + 1, 1);
    for (char *end = escaped; escaped && *json; json++) {
        if (*json == '<')
            end = stpcpy(end, escape);
        else
            *end++ = *json;
    }
    return escaped;
}

/* A page gets passed around, so it names the model without the folders that lead to it. */
static json_t *title_json(const char *model)
{
    char *path = realpath(model, NULL);
    json_t *title = text_json(basename(path ? path : model));

    free(path);
    return title;
}

static char *page_data(const char *model, const oar_plan_report *plan, const plan_totals *totals)
{
    json_t *data = plan_json(plan, totals), *colours = json_array();

    for (size_t i = 0; i < totals->place_count; i++)
        json_array_append_new(colours, json_string(place_colour(i)));
    json_object_set_new(data, "colours", colours);
    json_object_set_new(data, "model", title_json(model));

    char *json = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    char *escaped = json ? escape_for_script(json) : NULL;
    json_decref(data);
    free(json);
    return escaped;
}

bool write_page(const char *path, const char *model, const oar_plan_report *plan,
                const plan_totals *totals)
{
    const char *mark = strstr(page, PLAN_MARK);
    char *data = page_data(model, plan, totals);
    char *text =
        data ? format_text("%.*s%s%s", (int)(mark - page), page, data, mark + strlen(PLAN_MARK))
             : NULL;
    const bool done = text && write_text_file(path, text);

    free(data);
    free(text);
    return done;
}

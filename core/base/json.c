#include "base/json.h"

#include "base/locale.h"

#include <langinfo.h>
#include <string.h>

const char *oar__as_utf8(oar_arena *arena, const char *text)
{
    json_t *valid = json_string(text);

    json_decref(valid);
    if (valid)
        return text;

    char *copy = oar__arena_text(arena, "%s", text);
    for (char *at = copy; at && *at; at++)
        if (*at & 0x80)
            *at = '?';
    return copy;
}

/* Jansson 2.14 swaps the point for the first byte of localeconv()'s, and aborts if strtod
 * disagrees. All threads share that buffer, so the process's locale is the one that disturbs none
 * of them. Only a point of several bytes rules it out. Returns the thread's own locale. */
static locale_t use_locale_for_jansson(void)
{
    const locale_t own = uselocale(LC_GLOBAL_LOCALE);

    if (strlen(nl_langinfo(RADIXCHAR)) != 1)
        uselocale(oar__c_locale());
    return own;
}

json_t *oar__parse_json(const char *text, size_t size, json_error_t *error)
{
    const locale_t own = use_locale_for_jansson();
    json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, error);

    uselocale(own);
    return json;
}

char *oar__print_json(const json_t *json)
{
    const locale_t own = use_locale_for_jansson();
    char *text = json_dumps(json, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));

    uselocale(own);
    return text;
}

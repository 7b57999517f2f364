#include "base/json.h"

#include "base/locale.h"
#include "base/status.h"

#include <errno.h>
#include <langinfo.h>
#include <string.h>

#define STYLE (JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9))

oar_status oar__json_lacks_memory(void)
{
    return oar__fail(OAR_NO_MEMORY, "out of memory for JSON");
}

const char *oar__as_utf8(oar_arena *arena, const char *text)
{
    errno = 0;

    json_t *valid = json_string(text);
    json_decref(valid);
    if (valid)
        return text;
    if (errno == ENOMEM) {
        oar__json_lacks_memory();
        return NULL;
    }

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

/* Jansson reports a failed allocation as a syntax error, or not at all. */
oar_status oar__parse_json(const char *text, size_t size, json_t **json, json_error_t *error)
{
    const locale_t own = use_locale_for_jansson();

    errno = 0;
    *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, error);
    uselocale(own);
    return !*json && errno == ENOMEM ? oar__json_lacks_memory() : OAR_OK;
}

/* It is measured first, since json_dumps drops a key for which its buffer cannot grow. */
const char *oar__print_json(oar_arena *arena, const json_t *json)
{
    const locale_t own = use_locale_for_jansson();
    const size_t size = json_dumpb(json, NULL, 0, STYLE);
    char *text = size ? OAR_NEW(arena, char, size + 1) : NULL;
    const bool is_whole = text && json_dumpb(json, text, size, STYLE) == size;

    uselocale(own);
    return is_whole ? text : NULL;
}

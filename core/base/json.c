#include "base/json.h"

#include "base/locale.h"
#include "base/memory.h"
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

/* ---- Parsing ----
 *
 * If its buffer for a token cannot grow, Jansson 2.14 drops a byte and goes on: it then misreads
 * the token, aborts, or runs past the buffer in search of a closing quote. That buffer never
 * shrinks. So the object gets a first key, the primer, that is longer than any token of the text,
 * and the parse ends before the primer's closing quote if memory has run out by then. */

#define FIRST_BUFFER_SIZE 16 /* which Jansson doubles on the byte that would fill it */

typedef struct primed_text {
    char *bytes;
    size_t size, closing_quote, handed_over;
} primed_text;

static size_t skip_blanks(const char *text, size_t size, size_t at)
{
    while (at < size && text[at] && strchr(" \t\r\n", text[at]))
        at++;
    return at;
}

/* No token is longer than the stretch between two commas that are outside strings. */
static size_t longest_stretch(const char *text, size_t size)
{
    size_t longest = 0, start = 0;
    bool is_in_string = false;

    for (size_t at = 0; at < size; at++) {
        if (text[at] == '"')
            is_in_string = !is_in_string;
        else if (text[at] == '\\' && is_in_string)
            at++;
        else if (text[at] == ',' && !is_in_string)
            start = at;
        longest = OAR_MAX(longest, at + 1 - start);
    }
    return longest;
}

/* The primer goes in after the first `head` bytes. With its opening quote it is as long as a size
 * of the buffer, so that the last growth comes before its closing quote. */
static bool prime(const char *text, size_t size, size_t head, primed_text *primed)
{
    const size_t next = skip_blanks(text, size, head), longest = longest_stretch(text, size);
    const char *ending = next < size && text[next] == '}' ? "\":0" : "\":0,";
    size_t length = FIRST_BUFFER_SIZE;

    while (length < longest)
        length *= 2;
    *primed = (primed_text){.size = size + length + strlen(ending), .closing_quote = head + length};
    primed->bytes = oar__allocate_dirty(primed->size);
    if (!primed->bytes)
        return false;

    char *primer = mempcpy(primed->bytes, text, head);
    memset(primer, ' ', length);
    primer[0] = '"';
    memcpy(mempcpy(primer + length, ending, strlen(ending)), text + head, size - head);
    return true;
}

static size_t hand_over(void *buffer, size_t capacity, void *context)
{
    primed_text *primed = context;
    const size_t at = primed->handed_over;
    const size_t end = at < primed->closing_quote ? primed->closing_quote : primed->size;
    const size_t count = OAR_MIN(end - at, capacity);

    if (at == primed->closing_quote && errno == ENOMEM)
        return 0;
    memcpy(buffer, primed->bytes + at, count);
    primed->handed_over += count;
    return count;
}

/* Jansson reports any other failed allocation as a syntax error, or not at all. */
static oar_status parse_primed(primed_text *primed, json_t **object, json_error_t *error)
{
    const locale_t own = use_locale_for_jansson();

    errno = 0;
    *object = json_load_callback(hand_over, primed, JSON_REJECT_DUPLICATES, error);
    uselocale(own);
    return !*object && errno == ENOMEM ? oar__json_lacks_memory() : OAR_OK;
}

oar_status oar__parse_json(const char *text, size_t size, json_t **object, json_error_t *error)
{
    const size_t brace = skip_blanks(text, size, 0);
    primed_text primed;

    *object = NULL;
    if (brace == size || text[brace] != '{') {
        *error = (json_error_t){.line = 1, .text = "'{' expected"};
        return OAR_OK;
    }
    if (!prime(text, size, brace + 1, &primed))
        return OAR_NO_MEMORY;

    const oar_status status = parse_primed(&primed, object, error);
    if (*object)
        json_object_del(*object, json_object_iter_key(json_object_iter(*object)));
    else
        error->position -= (int)(primed.size - size);
    oar__free(primed.bytes);
    return status;
}

/* ---- Printing ---- */

/* It is measured first, since json_dumps drops a key for which its buffer cannot grow. */
oar_status oar__print_json(oar_arena *arena, const json_t *json, const char **text)
{
    const locale_t own = use_locale_for_jansson();
    const size_t size = json_dumpb(json, NULL, 0, STYLE);
    char *room = size ? OAR_NEW(arena, char, size + 1) : NULL;

    *text = room && json_dumpb(json, room, size, STYLE) == size ? room : NULL;
    uselocale(own);
    if (size && !room)
        return OAR_NO_MEMORY;
    return *text ? OAR_OK : oar__json_lacks_memory();
}

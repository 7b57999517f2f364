#include "values.h"

#include "lod.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool parse_flag(const char *text, void *field)
{
    (void)text;
    *(bool *)field = true;
    return true;
}

static bool parse_text(const char *text, void *field)
{
    *(const char **)field = text;
    return true;
}

static bool parse_word(const char *text, void *field)
{
    return *text && parse_text(text, field);
}

static bool append_word(const char *text, void *field)
{
    word_list *list = field;
    const char **items = reallocate(list->items, (list->count + 1) * sizeof *items);

    if (!items)
        return false;
    list->items = items;
    return parse_word(text, &items[list->count++]);
}

/* Reads a number from 0 to INT32_MAX and moves past it, or gives -1. */
static int32_t take_count(const char **text)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return -1;

    const long long count = strtoll(*text, &end, 10);
    *text = end;
    return count <= INT32_MAX ? (int32_t)count : -1;
}

static bool parse_count(const char *text, void *field)
{
    *(int32_t *)field = take_count(&text);
    return *(int32_t *)field > 0 && !*text;
}

static bool parse_seed(const char *text, void *field)
{
    char *end;

    errno = 0;
    *(seed_option *)field = (seed_option){true, strtoull(text, &end, 10)};
    return isdigit((unsigned char)*text) && !*end && !errno;
}

static bool parse_size(const char *text, void *field)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

    if (unit)
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
    if (end[unit != NULL] || !(bytes >= 1 && bytes < 0x1p64))
        return false;
    *(uint64_t *)field = (uint64_t)bytes;
    return true;
}

static bool parse_threads(const char *text, void *field)
{
    return parse_count(text, field) && *(int32_t *)field <= OAR_MAX_THREADS;
}

bool parse_shape(const char *word, oar_shape *shape)
{
    const char *equals = strrchr(word, '=');
    const char *text = equals ? equals + 1 : word;

    *shape = (oar_shape){0};
    if (strcmp(text, "scalar") == 0)
        return true;
    for (; shape->rank < OAR_MAX_RANK; text++) {
        const int32_t size = take_count(&text);
        shape->dims[shape->rank++] = size;
        if (size < 0 || (*text != 'x' && *text != ','))
            return size >= 0 && !*text;
    }
    return false;
}

static bool append_shape(const char *text, void *field)
{
    oar_shape shape;
    return parse_shape(text, &shape) && append_word(text, field);
}

static bool append_lod(const char *text, void *field)
{
    oar_lod lod;
    const bool valid = parse_lod(text, &lod);

    free_lod(&lod);
    return valid && append_word(text, field);
}

static bool append_setting(const char *text, void *field)
{
    const char *equals = strchr(text, '=');
    return equals && equals > text && equals[1] && append_word(text, field);
}

static bool append_plugin_option(const char *text, void *field)
{
    const char *equals = strchr(text, '=');
    return equals && memchr(text, '.', (size_t)(equals - text)) && append_word(text, field);
}

static bool append_pin(const char *text, bool is_by_type, pin_list *list)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return false;

    oar_pin *items = reallocate(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return false;
    list->items = items;

    const char *ops = format_text("%.*s", (int)(equals - text), text);
    items[list->count++] = (oar_pin){is_by_type ? NULL : ops, is_by_type ? ops : NULL, equals + 1};
    return ops != NULL;
}

static bool append_name_pin(const char *text, void *field)
{
    return append_pin(text, false, field);
}

static bool append_type_pin(const char *text, void *field)
{
    return append_pin(text, true, field);
}

static bool parse_positive(const char *text, void *field)
{
    char *end;
    const double number = *(double *)field = strtod(text, &end);

    return !*end && isfinite(number) && number > 0;
}

static bool parse_share(const char *text, void *field)
{
    return parse_positive(text, field) && *(double *)field < 1;
}

static bool parse_means(const char *text, void *field)
{
    channel_values *list = field;

    for (list->count = 0; (size_t)list->count < LENGTH(list->values);) {
        char *end;
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value))
            return false;
        list->values[list->count++] = value;
        if (*end != ',')
            return !*end && list->count != 2;
        text = end + 1;
    }
    return false;
}

static bool parse_deviations(const char *text, void *field)
{
    const channel_values *list = field;
    bool valid = parse_means(text, field);

    for (int i = 0; i < list->count; i++)
        valid = valid && list->values[i] > 0;
    return valid;
}

typedef struct keyword {
    const char *name; /* NULL ends a list */
    int32_t value;
} keyword;

static bool find_keyword(const keyword *keywords, const char *text, size_t length, int32_t *value)
{
    for (; keywords->name; keywords++) {
        if (strlen(keywords->name) == length && strncmp(keywords->name, text, length) == 0) {
            *value = keywords->value;
            return true;
        }
    }
    return false;
}

static bool parse_reuse(const char *text, void *field)
{
    static const keyword levels[] = {
        {"none", OAR_REUSE_NONE},
        {"keep-inputs", OAR_REUSE_KEEP_INPUTS},
        {"all", OAR_REUSE_ALL},
        {0},
    };
    return find_keyword(levels, text, strlen(text), field);
}

static bool parse_policy(const char *text, void *field)
{
    static const keyword policies[] = {
        {"priority", OAR_POLICY_PRIORITY},
        {"cost", OAR_POLICY_COST},
        {0},
    };
    return find_keyword(policies, text, strlen(text), field);
}

static bool parse_passes(const char *text, void *field)
{
    static const keyword passes[] = {
        {"constants", OAR_PASS_CONSTANTS},
        {"snaps", OAR_PASS_SNAPS},
        {"pieces", OAR_PASS_PIECES},
        {"moves", OAR_PASS_MOVES},
        {"scales", OAR_PASS_SCALES},
        {"epilogues", OAR_PASS_EPILOGUES},
        {"dead-code", OAR_PASS_DEAD_CODE},
        {"all", OAR_PASS_ALL},
        {0},
    };

    do {
        const size_t length = strcspn(text, ",");
        int32_t bits;
        if (!find_keyword(passes, text, length, &bits))
            return false;
        *(uint32_t *)field |= bits;
        text += length;
    } while (*text++);
    return true;
}

static const struct {
    bool (*parse)(const char *text, void *field);
    const char *expected;
} kinds[] = {
    [A_FLAG] = {parse_flag, "no value"},
    [ANY_TEXT] = {parse_text, "a text"},
    [A_WORD] = {parse_word, "a value"},
    [WORD_LIST] = {append_word, "a value"},
    [A_COUNT] = {parse_count, "a whole number from 1 to 2147483647"},
    [A_SEED] = {parse_seed, "a whole number from 0 to 2^64 - 1"},
    [A_SIZE] = {parse_size, "a number of bytes, such as 512M or 1.5G"},
    [A_TEAM] = {parse_threads, "a whole number from 1 to 1024"},
    [SHAPE_LIST] = {append_shape, "up to 8 sizes, such as 1x3x224x224, or scalar"},
    [LOD_LIST] = {append_lod, "up to 4 levels of offsets, such as 0,3,7 or 0,2/0,3,7"},
    [SETTING_LIST] = {append_setting, "NAME=NUMBER or NAME=FILE"},
    [PLUGIN_OPTIONS] = {append_plugin_option, "PLUGIN.NAME=VALUE"},
    [MEANS] = {parse_means, "one number, or three with commas between"},
    [DEVIATIONS] = {parse_deviations, "one number above 0, or three with commas between"},
    [A_LEVEL] = {parse_reuse, "none, keep-inputs or all"},
    [A_POLICY] = {parse_policy, "priority or cost"},
    [A_DURATION] = {parse_positive, "a number of seconds above 0"},
    [AN_ERROR] = {parse_positive, "a number above 0"},
    [A_SHARE] = {parse_share, "a number above 0 and below 1, such as 0.02 for 2%"},
    [NAME_PINS] = {append_name_pin, "NAME=PLACE"},
    [TYPE_PINS] = {append_type_pin, "TYPE=PLACE"},
    [PASS_NAMES] =
        {parse_passes,
         "a list of constants, snaps, pieces, moves, scales, epilogues, dead-code or all"},
};

bool parse_value(value_kind kind, const char *text, void *field)
{
    return kinds[kind].parse(text, field);
}

const char *expected_value(value_kind kind)
{
    return kinds[kind].expected;
}

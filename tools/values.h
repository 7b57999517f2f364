/* The kinds of values that options take. */
#ifndef OARLOCK_TOOLS_VALUES_H
#define OARLOCK_TOOLS_VALUES_H

#include "picture.h"

typedef enum value_kind {
    A_FLAG,
    ANY_TEXT,
    A_WORD,
    WORD_LIST,
    A_COUNT,
    A_SEED,
    A_SIZE,
    A_TEAM,
    SHAPE_LIST,
    LOD_LIST,
    SETTING_LIST,
    PLUGIN_OPTIONS,
    MEANS,
    DEVIATIONS,
    A_LEVEL,
    A_POLICY,
    A_DURATION,
    AN_ERROR,
    A_SHARE,
    NAME_PINS,
    TYPE_PINS,
    PASS_NAMES,
} value_kind;

/* The values of an option that may be repeated. */
typedef struct word_list {
    const char **items;
    size_t count;
} word_list;

typedef struct pin_list {
    oar_pin *items; /* which own their names and types */
    size_t count;
} pin_list;

typedef struct seed_option {
    bool is_given;
    uint64_t value;
} seed_option;

/* Sets `field`, or adds to it if it is a list. Says nothing if the text is not of this kind. */
bool parse_value(value_kind kind, const char *text, void *field);

/* Completes "--option takes". */
const char *expected_value(value_kind kind);

/* Reads the SHAPE of [NAME=]SHAPE. Says nothing if there is none. */
bool parse_shape(const char *word, oar_shape *shape);

#endif

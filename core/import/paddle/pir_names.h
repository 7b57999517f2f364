/* What PIR's ops, operands and attributes are called in ProgramDesc, whose names the rules use. */
#ifndef OAR_IMPORT_PADDLE_PIR_NAMES_H
#define OAR_IMPORT_PADDLE_PIR_NAMES_H

#include "base/words.h"
#include "import/program.h"

/* Each field is a list of words. "pir=other" renames, and a plain word keeps its name. */
typedef struct oar_pir_names {
    const char *types;
    /* The slots, by position. One that is named like an attribute stands in for it. The in-place
     * variant of an op, whose type ends in "_", overwrites the one marked "!" with its result. */
    const char *operands;
    const char *results;
    const char *attributes; /* only those that are renamed */
} oar_pir_names;

/* The names for an op of Paddle's own dialect, and its rule. Both are NULL if it has none. */
const oar_pir_names *oar__pir_names(const char *type, const oar_rule **rule);

/* What `list` makes of `name`; empty if it does not have it. */
oar_word oar__renamed(const char *list, oar_word name);

#endif

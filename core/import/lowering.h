/* What a rule works with while it lowers one op of a model (see graph/build.h for the rest).
 *
 * Every operand has its real type and shape, so a rule decides everything with plain C. As
 * everywhere in oar__build, a function that fails does not return. */
#ifndef OAR_IMPORT_LOWERING_H
#define OAR_IMPORT_LOWERING_H

#include "graph/graph.h"
#include "import/program.h"

/* How the rows of a tensor divide into sequences: an int64 vector for each level of oar_lod. */
typedef struct oar_sequences {
    size_t level_count;
    const oar_value *levels[OAR_MAX_LOD_LEVELS];
} oar_sequences;

/* What a variable holds. */
typedef struct oar_holding {
    const oar_value *value;
    const oar_sequences *sequences; /* NULL if it has none, or none has been set */
} oar_holding;

typedef struct oar_assignment {
    const oar_variable *variable;
    oar_holding holding;
} oar_assignment;

/* A variable that the stage has met. A program has many more, which must cost a stage nothing. */
typedef struct oar_tracked {
    const oar_variable *variable;
    oar_holding holding; /* what it held before this op */
    bool is_frozen;      /* with training off, all of the state is */
    bool is_fetched;
} oar_tracked;

struct oar_lowering {
    oar_graph *graph;
    const oar_program *program;
    const oar_source_op *source;
    int32_t variant;  /* of the rule */
    bool is_training; /* see oar_predictor_set_training */
    bool *consulted;  /* for each slot of operands, whether the rule has asked for it */
    OAR_LIST(oar_assignment) assignments; /* they take effect when the rule returns */

    oar_arena scratch; /* holds these two, which the graph does not keep */
    OAR_LIST(oar_tracked *) tracked;
    oar_map tracked_by_index;
};

/* It is added, holding nothing, if the stage has not met it yet. */
oar_tracked *oar__track(oar_lowering *op, const oar_variable *variable);

/* What a variable holds now; NULL if it is no weight and nothing has assigned it. */
const oar_value *oar__current_value(oar_lowering *op, const oar_variable *variable);

/* New float32 numbers from 0 up to 1 in each step, for a program with modes. One call to an op. */
const oar_value *oar__random_numbers(oar_lowering *op, const oar_shape *shape);

/* ---- Operands and results. An operand that the rule never asks for is refused. ---- */

/* The one operand in a slot. An empty slot counts as absent. */
const oar_value *oar__operand(oar_lowering *op, const char *slot);
const oar_value *oar__optional_operand(oar_lowering *op, const char *slot);
const oar_value *const *oar__operand_list(oar_lowering *op, const char *slot, size_t *count);

/* For an operand that cannot change the result. */
void oar__pass_over(oar_lowering *op, const char *slot);

/* Assigns the result at `position` of a slot, if the model has a variable there. */
void oar__set_result(oar_lowering *op, const char *slot, size_t position, const oar_value *value);
size_t oar__result_count(const oar_lowering *op, const char *slot);

/* The sequences of the one operand in a slot; they have no level if it has none. */
oar_sequences oar__operand_sequences(oar_lowering *op, const char *slot);

/* Assigns the first result of a slot, with these sequences. Any other result takes those of the
 * first operand that has some, and as many rows. */
void oar__set_sequence_result(oar_lowering *op, const char *slot, const oar_value *value,
                              oar_sequences sequences);

/* The main result as the file declares it, with an unknown type and shape if it has none. */
oar_tensor_info oar__declared_result(const oar_source_op *source);

/* ---- Attributes ----
 *
 * A slot of operands can stand in for the attribute of its name, with their elements as its
 * numbers. An empty list counts as absent, and an absent attribute gives `fallback`. */

typedef struct oar_integer_list {
    const int64_t *items;
    size_t count;
} oar_integer_list;

typedef struct oar_number_list {
    const double *items;
    size_t count;
} oar_number_list;

typedef struct oar_text_list {
    const char *const *items;
    size_t count;
} oar_text_list;

/* One of the words that an attribute may hold. A list of them ends with a NULL word. */
typedef struct oar_choice {
    const char *word;
    int32_t meaning;
} oar_choice;

bool oar__is_given(oar_lowering *op, const char *name);

/* For an attribute with two sources: `preferred` if that is given, else `other`. */
const char *oar__either(oar_lowering *op, const char *preferred, const char *other);

oar_integer_list oar__integer_list(oar_lowering *op, const char *name);
oar_number_list oar__number_list(oar_lowering *op, const char *name);
oar_text_list oar__text_list(oar_lowering *op, const char *name);
int64_t oar__integer(oar_lowering *op, const char *name, int64_t fallback);
double oar__number(oar_lowering *op, const char *name, double fallback);
bool oar__flag(oar_lowering *op, const char *name, bool fallback);
const char *oar__text(oar_lowering *op, const char *name, const char *fallback);

/* The meaning of the attribute's word; that of the first choice if it is absent. */
int32_t oar__choose(oar_lowering *op, const char *name, const oar_choice *choices);

/* Fills `sizes` with exactly `count` numbers from `least` to INT32_MAX, or else with `least`. */
void oar__sizes(oar_lowering *op, const char *name, size_t count, int32_t least, int32_t *sizes);

/* These refuse, with the attribute's name, unless the count or the value is as required. */
void oar__require_count(oar_lowering *op, const char *name, size_t count, size_t required);
int64_t oar__in_range(oar_lowering *op, const char *name, int64_t value, int64_t least,
                      int64_t most);

/* Refuses a feature that no rule provides, if the attribute is anything but zero or empty. */
void oar__require_off(oar_lowering *op, const char *name);

#endif

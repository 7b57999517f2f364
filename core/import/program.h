/* A model as its file has it: named variables, and the format's own ops.
 *
 * Readers fill a program once; after that it never changes, and any thread may read it. Its ops
 * are lowered to the op set for each set of input shapes (import/lowering.h). */
#ifndef OAR_IMPORT_PROGRAM_H
#define OAR_IMPORT_PROGRAM_H

#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"

#include <oarlock/oarlock.h>

/* How a weight starts before any training. A spread of 0 gives `center` everywhere. */
typedef struct oar_initializer {
    enum { OAR_NOT_DRAWN, OAR_DRAWN_UNIFORM, OAR_DRAWN_NORMAL } kind;
    double center, spread; /* half the width, or the standard deviation */
} oar_initializer;

/* The name of the variable that holds an oar_progress, as two int64. A save declares it. */
#define OAR_PROGRESS_NAME "oarlock.progress"

/* A name of the file. Ops may assign it more than once. */
typedef struct oar_variable {
    oar_tensor_info declared;
    size_t index;           /* counts up from 0 within the program */
    size_t needed_until;    /* one past the last op that reads it; SIZE_MAX for an output */
    bool is_weight;         /* the declared type and shape are exact */
    bool has_too_many_axes; /* as declared. Its rank is then unknown, which only an input minds */
    bool may_be_sparse;     /* an input that also takes float64: the entries of a sparse matrix */
    const void *data; /* a weight's, aligned for its type; NULL while the weights are absent */
    oar_initializer initializer; /* of a float32 weight */
} oar_variable;

/* An op's operands or results of one role, such as "Filter". */
typedef struct oar_slot {
    const char *name;
    const oar_variable *const *variables; /* NULL for one that is left out */
    size_t count;
} oar_slot;

/* Files drift between widths, and between one number and a list, so attributes keep only this. */
typedef struct oar_attribute {
    const char *name;
    size_t count;
    const int64_t *integers; /* a numeric attribute has both these and `numbers` */
    const double *numbers;
    const char *const *texts;
} oar_attribute;

typedef struct oar_lowering oar_lowering; /* one op, while it is being lowered */

/* How one type of op is lowered: a row of a format's table. */
typedef struct oar_rule {
    const char *type;
    void (*lower)(oar_lowering *op);
    int32_t variant; /* for a function that serves several types */
} oar_rule;

typedef struct oar_source_op {
    const char *type;
    const oar_rule *rule;             /* NULL if the op is unsupported */
    const oar_slot *inputs, *outputs; /* the main result, which names the op, comes first */
    const oar_attribute *attributes;
    size_t input_count, output_count, attribute_count;
    int32_t opset;        /* in a format that numbers its sets of ops */
    bool is_for_training; /* a part of the backward pass or the optimizer */
} oar_source_op;

/* A weight that was moved back within its file's bytes, to be aligned. */
typedef struct oar_slide {
    size_t to, size, distance;
    uint8_t covered[sizeof(int64_t)]; /* the `distance` bytes that it overwrote */
} oar_slide;

/* All zeros is an empty program. */
typedef struct oar_program {
    oar_arena arena; /* holds everything, the weights too */
    OAR_LIST(oar_variable *) variables;
    oar_map variables_by_name;
    OAR_LIST(oar_source_op) ops; /* in running order */
    OAR_LIST(const oar_variable *) inputs, outputs;
    size_t lod_levels; /* OAR_MAX_LOD_LEVELS if a reader finds that it works on sequences, else 0 */
    oar_model_info info;

    /* A reader sets these. The first implies the second. */
    bool trains;    /* it has an optimizer, so its weights are no constants */
    bool has_modes; /* a rule of it may ask `is_training`, or draw random numbers */

    /* If it trains or is exportable: the contents of its program file, but for those slides. */
    oar_bytes file;
    OAR_LIST(oar_slide) slides;

    /* With modes, what each predictor has a copy of: the weights if it trains, and last of all
     * OAR_PROGRESS_NAME, which oar__program_finish adds if the file has none. */
    OAR_LIST(const oar_variable *) state;
} oar_program;

void oar__program_clear(oar_program *program);

/* The variable of this name, added with an unknown type and shape if it is new. NULL if memory
 * ran out. */
oar_variable *oar__declare(oar_program *program, const char *name);

/* A new variable that no name leads to, such as a local one of a function. */
oar_variable *oar__add_variable(oar_program *program, const char *label);

/* Makes `name` lead to `variable` too, unless it is taken. False if memory ran out. */
bool oar__add_name(oar_program *program, const char *name, const oar_variable *variable);

const oar_variable *oar__find_variable(const oar_program *program, const char *name);

/* Copies `contents` as its `file`. */
oar_status oar__keep_file(oar_program *program, oar_bytes contents);

/* A reader's last step: fills `info`. */
oar_status oar__program_finish(oar_program *program, const char *format);

/* Checks the weights' data, and fills their part of `info`. For data that comes after that step. */
oar_status oar__review_weights(oar_program *program);

/* What plans know the model by: its ports, its weights, and how many ops of each type it has. Plans
 * are stored, so this must stay the same from release to release. It reads every weight. */
oar_key oar__program_hash(const oar_program *program);

/* Fails if weights are absent, or with one message that lists every unsupported op. */
oar_status oar__program_check_runnable(const oar_program *program);

#endif

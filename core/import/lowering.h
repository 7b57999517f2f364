/* What a rule works with while it lowers one op of a model (see graph/build.h for the rest).
 *
 * Every operand has its real type and shape, so a rule decides everything with plain C. As
 * everywhere in oar__build, a function that fails does not return. */
#ifndef OAR_IMPORT_LOWERING_H
#define OAR_IMPORT_LOWERING_H

#include "graph/graph.h"
#include "import/program.h"

struct oar_lowering {
    oar_graph *graph;
    const oar_source_op *source;
    int32_t variant;          /* of the rule */
    const oar_value **values; /* what each variable holds now, by its index */
};

/* The one operand in a slot. An empty slot counts as absent. */
const oar_value *oar__operand(oar_lowering *op, const char *slot);
const oar_value *oar__optional_operand(oar_lowering *op, const char *slot);
const oar_value *const *oar__operand_list(oar_lowering *op, const char *slot, size_t *count);

/* Assigns the result at `position` of a slot, if the model has a variable there. */
void oar__set_result(oar_lowering *op, const char *slot, size_t position, const oar_value *value);

#endif

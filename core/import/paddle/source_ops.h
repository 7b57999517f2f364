/* Looking at the ops of a Paddle program before any is lowered. */
#ifndef OAR_IMPORT_PADDLE_SOURCE_OPS_H
#define OAR_IMPORT_PADDLE_SOURCE_OPS_H

#include "import/program.h"

/* Fails for a supported op with more slots than any of Paddle's has. Lowering searches them once
 * for each result. */
oar_status oar__paddle_check_slots(const oar_source_op *source);

/* NULL if the slot is absent or empty. */
const oar_variable *oar__paddle_first_operand(const oar_source_op *source, const char *slot);

/* The first number of an attribute. */
double oar__paddle_stored_number(const oar_source_op *source, const char *name, double fallback);

/* `marks` has an entry for each variable of the program. */
bool oar__paddle_has_marked(const oar_slot *slots, size_t count, const bool *marks);
void oar__paddle_mark_all(const oar_slot *slots, size_t count, bool *marks);

#endif

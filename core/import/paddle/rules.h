/* The rules that lower Paddle's ops. They use the slot and attribute names of ProgramDesc. */
#ifndef OAR_IMPORT_PADDLE_RULES_H
#define OAR_IMPORT_PADDLE_RULES_H

#include "import/lowering.h"

/* NULL for an op that is not supported. */
const oar_rule *oar__paddle_rule(const char *type);

/* One table for each topic; each ends with a row of zeros. */
extern const oar_rule oar__paddle_activations[];
extern const oar_rule oar__paddle_arithmetic[];
extern const oar_rule oar__paddle_boxes[];
extern const oar_rule oar__paddle_creation[];
extern const oar_rule oar__paddle_quantization[];
extern const oar_rule oar__paddle_recurrent[];
extern const oar_rule oar__paddle_reductions[];
extern const oar_rule oar__paddle_resizing[];
extern const oar_rule oar__paddle_sequence_ops[];
extern const oar_rule oar__paddle_shapes[];
extern const oar_rule oar__paddle_slicing[];
extern const oar_rule oar__paddle_suppression[];
extern const oar_rule oar__paddle_windows[];

/* Assigns the result "Out". Paddle had no rank 0 before 2.5, so one number takes the shape [1]
 * where the file declares that. */
void oar__paddle_out(oar_lowering *op, const oar_value *value);

/* 1 or -1, by an attribute that holds a layout such as "NHWC". */
int32_t oar__paddle_channel_axis(oar_lowering *op, const char *name);

/* The type in an attribute; `fallback` if that is absent or -1. */
oar_dtype oar__paddle_dtype_attribute(oar_lowering *op, const char *name, oar_dtype fallback);

#endif

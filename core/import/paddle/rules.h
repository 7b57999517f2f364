/* The rules that lower Paddle's ops. They use the slot and attribute names of ProgramDesc. */
#ifndef OAR_IMPORT_PADDLE_RULES_H
#define OAR_IMPORT_PADDLE_RULES_H

#include "import/lowering.h"

/* NULL for an op that is not supported. */
const oar_rule *oar__paddle_rule(const char *type);

/* One table for each topic; each ends with a row of zeros. */
extern const oar_rule oar__paddle_activation_gradients[];
extern const oar_rule oar__paddle_activations[];
extern const oar_rule oar__paddle_arithmetic[];
extern const oar_rule oar__paddle_boxes[];
extern const oar_rule oar__paddle_creation[];
extern const oar_rule oar__paddle_indexing[];
extern const oar_rule oar__paddle_logic[];
extern const oar_rule oar__paddle_losses[];
extern const oar_rule oar__paddle_normalization[];
extern const oar_rule oar__paddle_optimizers[];
extern const oar_rule oar__paddle_pixels[];
extern const oar_rule oar__paddle_quantization[];
extern const oar_rule oar__paddle_recurrent[];
extern const oar_rule oar__paddle_reductions[];
extern const oar_rule oar__paddle_resizing[];
extern const oar_rule oar__paddle_sequence_ops[];
extern const oar_rule oar__paddle_shapes[];
extern const oar_rule oar__paddle_slicing[];
extern const oar_rule oar__paddle_spans[];
extern const oar_rule oar__paddle_suppression[];
extern const oar_rule oar__paddle_windows[];
extern const oar_rule oar__paddle_yolo[];

#define OAR_PADDLE_SELU_SCALE 1.0507009873554805
#define OAR_PADDLE_SELU_ALPHA 1.6732632423543772

/* Paddle 3 has changed the meaning of a few ops, and a file keeps that of the Paddle which writes
 * its format. */
static inline bool oar__paddle_is_pir(const oar_lowering *op)
{
    return op->source->opset > 0;
}

const oar_value *oar__paddle_operand_of_rank(oar_lowering *op, const char *slot, int32_t rank);

/* An operand that holds one number, with rank 0 and this type. */
const oar_value *oar__paddle_one_number(oar_lowering *op, const char *slot, oar_dtype dtype);

typedef struct oar_paddle_pair {
    const oar_value *x, *y;
} oar_paddle_pair;

/* "X" and "Y", with the one of lower rank lined up at the attribute "axis". */
oar_paddle_pair oar__paddle_pair(oar_lowering *op);

/* The tensor that the attributes "shape" and "values", or an older form of that, hold. */
const oar_value *oar__paddle_stored_values(oar_lowering *op, oar_dtype dtype);

/* [2, H, W]: the column and the row of each cell of maps [N, C, H, W], in their type. */
const oar_value *oar__paddle_cell_positions(oar_graph *graph, const oar_value *maps);

/* Assigns the result "Out". Paddle had no rank 0 before 2.5, so one number takes the shape [1]
 * where the file declares that. */
void oar__paddle_out(oar_lowering *op, const oar_value *value);

/* The operand "Out@GRAD" of a gradient op. Versions differ in which of the forward op's "X", "Y"
 * and "Out" come with it, so the rule need not ask for those. */
const oar_value *oar__paddle_gradient(oar_lowering *op);

/* Whether a dropout or a batch norm, or its gradient, has its training meaning. */
static inline bool oar__paddle_is_training(oar_lowering *op)
{
    return op->is_training && !oar__flag(op, "is_test", false);
}

/* 1 or -1, by an attribute that holds a layout such as "NHWC". */
int32_t oar__paddle_channel_axis(oar_lowering *op, const char *name);

/* The type in an attribute; `fallback` if that is absent or -1. */
oar_dtype oar__paddle_dtype_attribute(oar_lowering *op, const char *name, oar_dtype fallback);

#endif

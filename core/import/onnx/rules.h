/* The rules that lower ONNX's ops.
 *
 * ONNX gives operands by position. A rule's row names them, and the reader makes a slot of each, so
 * all of import/lowering.h applies. In particular oar__integer_list(op, "axes") reads an old
 * opset's attribute or a new one's operand alike. A tensor attribute is a slot too. */
#ifndef OAR_IMPORT_ONNX_RULES_H
#define OAR_IMPORT_ONNX_RULES_H

#include "graph/shape_rules.h"
#include "import/lowering.h"

/* The one slot that holds all of an op's results. */
#define OAR_ONNX_RESULTS "results"

/* Both lists are names with a space between them. A node with any other attribute, or with more
 * operands, is unsupported, and is reported as that by name. For example:
 *     {{"Gemm", lower_gemm, 0}, "A B C", "alpha beta transA transB"} */
typedef struct oar_onnx_rule {
    oar_rule rule;
    const char *operands; /* in order; "name*", at the end, is one slot for all the rest */
    const char *attributes;
} oar_onnx_rule;

/* NULL for an op that is not supported. */
const oar_onnx_rule *oar__onnx_rule(const char *type);

/* One table for each topic; each ends with a row of zeros. */
extern const oar_onnx_rule oar__onnx_activations[];
extern const oar_onnx_rule oar__onnx_arithmetic[];
extern const oar_onnx_rule oar__onnx_attention[];
extern const oar_onnx_rule oar__onnx_convolution[];
extern const oar_onnx_rule oar__onnx_creation[];
extern const oar_onnx_rule oar__onnx_detection[];
extern const oar_onnx_rule oar__onnx_indexing[];
extern const oar_onnx_rule oar__onnx_losses[];
extern const oar_onnx_rule oar__onnx_normalization[];
extern const oar_onnx_rule oar__onnx_pixels[];
extern const oar_onnx_rule oar__onnx_pooling[];
extern const oar_onnx_rule oar__onnx_products[];
extern const oar_onnx_rule oar__onnx_quantization[];
extern const oar_onnx_rule oar__onnx_recurrent[];
extern const oar_onnx_rule oar__onnx_reductions[];
extern const oar_onnx_rule oar__onnx_resizing[];
extern const oar_onnx_rule oar__onnx_shapes[];
extern const oar_onnx_rule oar__onnx_slicing[];
extern const oar_onnx_rule oar__onnx_unique[];

static inline int32_t oar__onnx_opset(const oar_lowering *op)
{
    return op->source->opset;
}

/* ---- Operands and results of ops that compute ----
 *
 * Such ops work in float32 when the model has 16-bit floats. An op that only moves data reads its
 * operands with oar__operand, as they are. */

const oar_value *oar__onnx_widen(oar_lowering *op, const oar_value *value);

/* Widened. The optional one gives NULL if it is absent. */
const oar_value *oar__onnx_operand(oar_lowering *op, const char *name);
const oar_value *oar__onnx_optional(oar_lowering *op, const char *name);

/* Assigns a result, if the model has a name for it. A float32 value is narrowed if the first
 * floating-point operand has 16 bits; oar__onnx_exact_result never does that. */
void oar__onnx_result(oar_lowering *op, size_t position, const oar_value *value);
void oar__onnx_exact_result(oar_lowering *op, size_t position, const oar_value *value);

/* The same as result 0. */
void oar__onnx_out(oar_lowering *op, const oar_value *value);

bool oar__onnx_wants_result(const oar_lowering *op, size_t position);

/* The absolute value, of any type of number. */
const oar_value *oar__onnx_magnitude(oar_graph *graph, const oar_value *x);

/* ---- Attributes ---- */

/* Refuses if it is absent; an empty operand is an empty list. */
oar_integer_list oar__onnx_required_list(oar_lowering *op, const char *name);

/* Refuses if it is absent or empty. */
int64_t oar__onnx_required_integer(oar_lowering *op, const char *name);

/* The `count` axes that an op works on: those in 'axes', or else the first ones. Refuses one that
 * is named twice. Returns them as a set of bits too. */
uint32_t oar__onnx_axes(oar_lowering *op, size_t count, int32_t rank, int32_t axes[OAR_MAX_RANK]);

/* The element type in an attribute; `fallback` if that is absent or 0. */
oar_dtype oar__onnx_dtype_attribute(oar_lowering *op, const char *name, oar_dtype fallback);

/* OAR_NO_DTYPE for an element type that Oarlock lacks. */
oar_dtype oar__onnx_dtype(int64_t element_type);
const char *oar__onnx_type_name(int64_t element_type);

#endif

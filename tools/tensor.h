/* Tensors in host memory: their shapes, and their elements whatever the type. */
#ifndef OARLOCK_TOOLS_TENSOR_H
#define OARLOCK_TOOLS_TENSOR_H

#include "terminal.h"

/* Holds a value of any element type; on 64-bit machines that includes every int64. */
typedef long double number;

bool is_float_type(oar_dtype dtype);
short_text shape_text(const oar_shape *shape); /* such as "?x3x224x224" */

/* Whether `shape` has the rank of `declared`, and each dimension that is not open there. */
bool shape_fits(const oar_shape *shape, const oar_shape *declared);

/* Refuses a shape with too many elements; open dimensions count as 1. Here and below, `source`
 * names the tensor in messages. */
bool check_tensor_size(const oar_shape *shape, const char *source);

/* Gives a tensor whose type and shape are set its own zeroed data, and returns that. */
void *allocate_tensor(oar_tensor *tensor, const char *source);
void free_tensor(oar_tensor *tensor);

number get_element(const oar_tensor *tensor, int64_t index);

/* The position of the first element that is NaN or an infinity, or -1. */
int64_t find_not_finite(const oar_tensor *tensor);

/* Rounds to a float type. Returns false, and says nothing, if any other harm would come to
 * `value`: an overflow, or a lost fraction. */
bool set_element(oar_dtype dtype, void *data, int64_t index, number value);

/* Makes `result` a copy of `tensor` with another element type, by the rule of set_element. */
bool convert_tensor(const oar_tensor *tensor, oar_dtype dtype, const char *source,
                    oar_tensor *result);

#endif

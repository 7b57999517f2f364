/* The layers that ONNX has both for real numbers and quantized. Each reads its own attributes. */
#ifndef OAR_IMPORT_ONNX_LAYERS_H
#define OAR_IMPORT_ONNX_LAYERS_H

#include "import/lowering.h"

const oar_value *oar__onnx_convolve(oar_lowering *op, const oar_value *x, const oar_value *weight,
                                    const oar_value *bias);
const oar_value *oar__onnx_average_pool(oar_lowering *op, const oar_value *x);
const oar_value *oar__onnx_global_pool(oar_lowering *op, int32_t kind, const oar_value *x);

/* alpha * (a b) + c, where c may be NULL. */
const oar_value *oar__onnx_gemm(oar_lowering *op, const oar_value *a, const oar_value *b,
                                const oar_value *c);

/* By default along the last axis, at any opset. */
const oar_value *oar__onnx_softmax(oar_lowering *op, const oar_value *x, int64_t opset);

#endif

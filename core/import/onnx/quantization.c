/* ONNX's ops on quantized tensors. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_quantization[] = {
    {.rule = {0}},
};

/* ONNX's normalizations, and the softmax family. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_normalization[] = {
    {.rule = {0}},
};

/* ONNX's loss functions. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_losses[] = {
    {.rule = {0}},
};

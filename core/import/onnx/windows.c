/* ONNX's convolutions and pooling. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_windows[] = {
    {.rule = {0}},
};

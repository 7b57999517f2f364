/* ONNX's detection ops. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_detection[] = {
    {.rule = {0}},
};

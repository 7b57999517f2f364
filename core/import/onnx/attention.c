/* ONNX's attention ops. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_attention[] = {
    {.rule = {0}},
};

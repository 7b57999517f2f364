/* ONNX's matrix products. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_products[] = {
    {.rule = {0}},
};

/* ONNX's recurrent layers. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_recurrent[] = {
    {.rule = {0}},
};

/* ONNX's ops that resize and sample. */
#include "import/onnx/rules.h"

const oar_onnx_rule oar__onnx_resizing[] = {
    {.rule = {0}},
};

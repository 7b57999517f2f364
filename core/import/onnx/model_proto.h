/* The reader of ONNX files. */
#ifndef OAR_IMPORT_ONNX_MODEL_PROTO_H
#define OAR_IMPORT_ONNX_MODEL_PROTO_H

#include "import/format.h"

oar_read_fn oar__read_onnx;

#endif

/* What the parts of the ONNX reader share. */
#ifndef OAR_IMPORT_ONNX_READER_H
#define OAR_IMPORT_ONNX_READER_H

#include "import/format.h"
#include "import/onnx/schema.pb-c.h"

typedef struct oar_onnx_reader {
    const oar_model_source *source;
    oar_program *program;
    oar_arena lasting;                       /* until the reader returns */
    oar_arena passing;                       /* cleared after each node and initializer */
    oar_map external_files, external_ranges; /* by real path */
    oar_map external_requests;               /* by location, as the model spells it */
    bool keeps_file;                         /* weights lie in the file's own bytes */
} oar_onnx_reader;

/* ---- model_proto.c ---- */

/* `message` is the address of a pointer to a message of that type. */
oar_status oar__onnx_unpack(oar_arena *arena, const ProtobufCMessageDescriptor *type,
                            ProtobufCBinaryData bytes, void *message);

/* Notes something that cannot run among the program's ops, so that all are reported at once. */
oar_status oar__onnx_note_unsupported(oar_program *program, const char *format, ...)
    OAR_PRINTF(2, 3);

/* ---- tensors.c ---- */

/* Makes a weight of a TensorProto: `variable` or, if that is NULL, the one that it names. With
 * `is_last_use`, its bytes in the file may be overwritten. */
oar_status oar__onnx_read_tensor(oar_onnx_reader *reader, ProtobufCBinaryData bytes,
                                 oar_variable *variable, bool is_last_use);

/* Refuses a variable that is a weight already. `data` lasts as long as the program. */
oar_status oar__onnx_make_weight(oar_variable *variable, oar_dtype dtype, const oar_shape *shape,
                                 const void *data);

/* ---- external_data.c ---- */

/* `*data` is NULL if the weights are absent, and may be. */
oar_status oar__onnx_read_external(oar_onnx_reader *reader, const Oar__Onnx__Tensor *tensor,
                                   size_t bytes, void **data);

/* ---- functions.c ---- */

/* Adds the graph's nodes to the program, with the calls of the model's own functions expanded. */
oar_status oar__onnx_read_nodes(oar_onnx_reader *reader, const Oar__Onnx__Model *model,
                                const Oar__Onnx__Graph *graph);

/* ---- nodes.c ---- */

/* A node whose names have been looked up. It lies in `passing`. */
typedef struct oar_onnx_node {
    const Oar__Onnx__Node *stored;
    oar_variable **inputs, **outputs; /* NULL for one that is left out */
    Oar__Onnx__Attribute *attributes;
    size_t attribute_count;
    int32_t opset;
    bool is_inlined;
} oar_onnx_node;

bool oar__onnx_is_standard(const char *domain);

/* Adds an op or, for a Constant, a weight. */
oar_status oar__onnx_add_node(oar_onnx_reader *reader, const oar_onnx_node *node);

/* ---- order.c ---- */

/* Puts each op after those that it reads, and checks that every name has one source. */
oar_status oar__onnx_sort_ops(oar_program *program, oar_arena *scratch);

#endif

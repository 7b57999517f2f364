#include "import/onnx/model_proto.h"

#include "base/memory.h"
#include "base/status.h"
#include "import/onnx/reader.h"
#include "import/onnx/rules.h"
#include "import/protobuf.h"

#include <string.h>

oar_status oar__onnx_unpack(oar_arena *arena, const ProtobufCMessageDescriptor *type,
                            ProtobufCBinaryData bytes, void *message)
{
    ProtobufCMessage *unpacked = NULL;
    const oar_status status =
        oar__unpack_in_place(arena, type, (oar_bytes){bytes.data, bytes.len}, &unpacked);

    memcpy(message, &unpacked, sizeof(void *));
    if (status == OAR_BAD_MODEL)
        return oar__fail(status, "it is cut short or damaged, or is not an ONNX model");
    return status;
}

oar_status oar__onnx_note_unsupported(oar_program *program, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const oar_source_op op = {.type = oar__arena_text_v(&program->arena, format, values)};
    va_end(values);

    return op.type && OAR_APPEND(&program->arena, program->ops, op) ? OAR_OK : OAR_NO_MEMORY;
}

/* ---- Inputs and outputs ---- */

static oar_status describe_tensor(oar_program *program, const Oar__Onnx__TensorType *tensor,
                                  oar_variable *variable)
{
    oar_tensor_info *info = &variable->declared;

    variable->has_too_many_axes = tensor->n_shape && tensor->shape[0]->n_dims > OAR_MAX_RANK;
    if (tensor->n_shape && !variable->has_too_many_axes) {
        info->shape.rank = (int32_t)tensor->shape[0]->n_dims;
        for (int32_t axis = 0; axis < info->shape.rank; axis++)
            info->shape.dims[axis] = OAR_MAX(tensor->shape[0]->dims[axis]->size, -1);
    }
    info->dtype = oar__onnx_dtype(tensor->element_type);
    if (info->dtype == OAR_NO_DTYPE && tensor->element_type)
        return oar__onnx_note_unsupported(program, "%s tensor",
                                          oar__onnx_type_name(tensor->element_type));
    return OAR_OK;
}

/* An output need not have a type. */
static oar_status describe(oar_program *program, const Oar__Onnx__Value *value,
                           oar_variable *variable)
{
    if (!value->n_type)
        return OAR_OK;

    const Oar__Onnx__Type *type = value->type[0];
    const char *kind = type->n_sequence   ? "sequence"
                       : type->n_map      ? "map"
                       : type->n_optional ? "optional"
                       : type->n_sparse   ? "sparse"
                                          : NULL;
    if (kind)
        return oar__onnx_note_unsupported(program, "%s value", kind);
    return type->n_tensor ? describe_tensor(program, type->tensor[0], variable) : OAR_OK;
}

/* Older files list their weights as inputs too. */
static oar_status read_input(oar_program *program, const Oar__Onnx__Value *value)
{
    oar_variable *input = oar__declare(program, value->name);
    const size_t noted = program->ops.count;

    if (!input)
        return OAR_NO_MEMORY;
    if (input->is_weight)
        return OAR_OK;
    OAR_TRY(describe(program, value, input));
    if (input->declared.dtype == OAR_NO_DTYPE && program->ops.count == noted)
        return oar__fail(OAR_BAD_MODEL, "the input '%s' has no type", value->name);
    return OAR_APPEND(&program->arena, program->inputs, input) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status read_output(oar_program *program, const Oar__Onnx__Value *value)
{
    oar_variable *output = oar__declare(program, value->name);

    if (!output || !OAR_APPEND(&program->arena, program->outputs, output))
        return OAR_NO_MEMORY;
    return output->declared.dtype ? OAR_OK : describe(program, value, output);
}

/* ---- The model ---- */

static oar_status read_graph(oar_onnx_reader *reader, const Oar__Onnx__Model *model,
                             const Oar__Onnx__Graph *graph)
{
    oar_program *program = reader->program;

    if (!graph->n_outputs)
        return oar__fail(OAR_BAD_MODEL, "its graph has no outputs");
    if (graph->n_sparse_initializers)
        OAR_TRY(oar__onnx_note_unsupported(program, "sparse initializer"));

    for (size_t i = 0; i < graph->n_initializers; i++) {
        OAR_TRY(oar__onnx_read_tensor(reader, graph->initializers[i], NULL, true));
        oar__arena_clear(&reader->passing);
    }
    for (size_t i = 0; i < graph->n_inputs; i++)
        OAR_TRY(read_input(program, graph->inputs[i]));
    OAR_TRY(oar__onnx_read_nodes(reader, model, graph));
    for (size_t i = 0; i < graph->n_outputs; i++)
        OAR_TRY(read_output(program, graph->outputs[i]));
    return oar__onnx_sort_ops(program, &reader->lasting);
}

static oar_status read_model(oar_onnx_reader *reader)
{
    const oar_bytes contents = reader->source->contents;
    const Oar__Onnx__Model *model;
    const Oar__Onnx__Graph *graph;

    OAR_TRY(oar__onnx_unpack(&reader->lasting, &oar__onnx__model__descriptor,
                             (ProtobufCBinaryData){contents.size, (uint8_t *)contents.data},
                             &model));
    if (model->n_graph != 1)
        return oar__fail(OAR_BAD_MODEL, "it holds %zu graphs, but an ONNX model has one",
                         model->n_graph);
    OAR_TRY(
        oar__onnx_unpack(&reader->lasting, &oar__onnx__graph__descriptor, model->graph[0], &graph));
    return read_graph(reader, model, graph);
}

oar_status oar__read_onnx(const oar_model_source *source, oar_program *program)
{
    oar_onnx_reader reader = {.source = source, .program = program};
    const oar_status status = read_model(&reader);

    oar__arena_clear(&reader.lasting);
    oar__arena_clear(&reader.passing);
    if (status != OAR_OK)
        return oar__fail_within(status, "%s", source->label);
    if (source->is_exportable)
        program->file = source->contents;
    if (reader.keeps_file || source->is_exportable)
        oar__arena_take_over(&program->arena, source->holder);
    return oar__program_finish(program, "ONNX");
}

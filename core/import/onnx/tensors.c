/* Turning a TensorProto into a weight. */
#include "import/onnx/reader.h"

#include "base/shape.h"
#include "base/status.h"
#include "import/onnx/rules.h"

#include <string.h>

/* A tensor while it is read. */
typedef struct record {
    const Oar__Onnx__Tensor *stored;
    oar_dtype dtype;
    oar_shape shape;
    uint8_t *spare; /* where it starts in the file, if it may be overwritten; else NULL */
} record;

static oar_status check_size(const record *tensor, size_t found, size_t needed, const char *unit)
{
    if (found != needed)
        return oar__fail(OAR_BAD_MODEL, "it holds %zu %s, but %s of %s needs %zu", found, unit,
                         OAR_SHAPE_TEXT(&tensor->shape), oar_dtype_name(tensor->dtype), needed);
    return OAR_OK;
}

/* An export must give the file as it was. */
static oar_status note_slide(oar_onnx_reader *reader, const uint8_t *to, size_t size,
                             size_t distance)
{
    oar_program *program = reader->program;
    oar_slide slide = {
        (size_t)(to - (const uint8_t *)reader->source->contents.data), size, distance, {0}};

    if (!reader->source->is_exportable || !distance)
        return OAR_OK;
    memcpy(slide.covered, to, distance);
    return OAR_APPEND(&program->arena, program->slides, slide) ? OAR_OK : OAR_NO_MEMORY;
}

/* Data in one piece stays in the file's memory, and only slides back over its header to be aligned.
 * That way a model's weights are never held twice. */
static oar_status read_pieces(oar_onnx_reader *reader, const record *tensor,
                              const ProtobufCBinaryData *pieces, size_t count, void **data)
{
    size_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += pieces[i].len;
    OAR_TRY(check_size(tensor, bytes, oar__tensor_bytes(tensor->dtype, &tensor->shape), "bytes"));

    if (count == 1 && tensor->spare) {
        const size_t excess = (uintptr_t)pieces->data & (oar_dtype_size(tensor->dtype) - 1);
        if (excess <= (size_t)(pieces->data - tensor->spare)) {
            OAR_TRY(note_slide(reader, pieces->data - excess, bytes, excess));
            *data = memmove(pieces->data - excess, pieces->data, bytes);
            reader->keeps_file = true;
            return OAR_OK;
        }
    }

    uint8_t *end = *data = oar__arena_dirty(&reader->program->arena, bytes);
    for (size_t i = 0; end && i < count; i++)
        end = mempcpy(end, pieces[i].data, pieces[i].len);
    return end ? OAR_OK : OAR_NO_MEMORY;
}

/* Every type of fewer than 32 bits is the low end of an int32. */
static oar_status read_integers(oar_onnx_reader *reader, const record *tensor, const void *integers,
                                size_t count, size_t width, void **data)
{
    const size_t size = oar_dtype_size(tensor->dtype);

    OAR_TRY(check_size(tensor, count, (size_t)oar_shape_count(&tensor->shape), "numbers"));
    *data = oar__arena_dirty(&reader->program->arena, count * size);
    if (!*data)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        memcpy((char *)*data + i * size, (const char *)integers + i * width, size);
    return OAR_OK;
}

static oar_status read_data(oar_onnx_reader *reader, const record *tensor, void **data)
{
    const Oar__Onnx__Tensor *stored = tensor->stored;

    if (stored->is_external)
        return oar__onnx_read_external(reader, stored,
                                       oar__tensor_bytes(tensor->dtype, &tensor->shape), data);
    if (stored->n_raw)
        return read_pieces(reader, tensor, &stored->raw[stored->n_raw - 1], 1, data);

    switch (tensor->dtype) {
    case OAR_FLOAT32:
        return read_pieces(reader, tensor, stored->floats, stored->n_floats, data);
    case OAR_FLOAT64:
        return read_pieces(reader, tensor, stored->doubles, stored->n_doubles, data);
    case OAR_INT64:
        return read_integers(reader, tensor, stored->longs, stored->n_longs, sizeof(int64_t), data);
    default:
        return read_integers(reader, tensor, stored->ints, stored->n_ints, sizeof(int32_t), data);
    }
}

static oar_status read_shape(const Oar__Onnx__Tensor *stored, oar_shape *shape)
{
    if (stored->n_dims > OAR_MAX_RANK)
        return oar__fail(OAR_TOO_LARGE, "rank %zu is past the limit of %d", stored->n_dims,
                         OAR_MAX_RANK);
    shape->rank = (int32_t)stored->n_dims;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = stored->dims[axis];
    return oar__check_shape(shape);
}

static oar_status read_weight(oar_onnx_reader *reader, record *tensor, oar_variable *variable)
{
    void *data;

    if (tensor->stored->n_segment)
        return oar__fail(OAR_UNSUPPORTED, "tensors in segments are not supported");
    OAR_TRY(read_shape(tensor->stored, &tensor->shape));
    OAR_TRY(read_data(reader, tensor, &data));
    return oar__onnx_make_weight(variable, tensor->dtype, &tensor->shape, data);
}

oar_status oar__onnx_make_weight(oar_variable *variable, oar_dtype dtype, const oar_shape *shape,
                                 const void *data)
{
    if (variable->is_weight)
        return oar__fail(OAR_BAD_MODEL, "'%s' is assigned twice", variable->declared.name);
    variable->is_weight = true;
    variable->declared.dtype = dtype;
    variable->declared.shape = *shape;
    variable->data = data;
    return OAR_OK;
}

oar_status oar__onnx_read_tensor(oar_onnx_reader *reader, ProtobufCBinaryData bytes,
                                 oar_variable *variable, bool is_last_use)
{
    record tensor = {.spare = is_last_use && reader->source->holder ? bytes.data : NULL};

    OAR_TRY(
        oar__onnx_unpack(&reader->passing, &oar__onnx__tensor__descriptor, bytes, &tensor.stored));
    if (!variable)
        variable = oar__declare(reader->program, tensor.stored->name);
    if (!variable)
        return OAR_NO_MEMORY;

    tensor.dtype = oar__onnx_dtype(tensor.stored->element_type);
    if (tensor.dtype == OAR_NO_DTYPE)
        return oar__onnx_note_unsupported(reader->program, "%s tensor",
                                          oar__onnx_type_name(tensor.stored->element_type));

    const oar_status status = read_weight(reader, &tensor, variable);
    return status == OAR_OK ? OAR_OK
                            : oar__fail_within(status, "the weight '%s'", variable->declared.name);
}

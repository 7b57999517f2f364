#include "import/paddle/records.h"

#include "base/shape.h"
#include "base/status.h"
#include "import/paddle/messages.h"

#include <errno.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are read without swapping");

/* Room for a type and far more dimensions than a tensor may have. */
#define MAX_DESCRIPTION_BYTES 512

oar_status oar__paddle_check_weight(const oar_tensor_info *declared)
{
    if (declared->dtype == OAR_NO_DTYPE)
        return oar__fail(OAR_UNSUPPORTED, "the weight '%s' is not a tensor of a supported type",
                         declared->name);

    const oar_status status = oar__check_shape(&declared->shape);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "the weight '%s'", declared->name);
}

/* ---- One record ---- */

oar_record_header oar__paddle_record_header(const oar_tensor_info *weight)
{
    enum { SIZE_AT = 16, DESCRIPTION_AT = 20 }; /* after two versions and no sequences: zeros */
    Oar__Paddle__Tensor description = OAR__PADDLE__TENSOR__INIT;
    oar_shape shape = weight->shape;
    oar_record_header header = {0};

    description.element_type = oar__paddle_element_type(weight->dtype);
    description.n_dims = (size_t)shape.rank;
    description.dims = shape.dims;

    header.bytes[SIZE_AT] =
        (uint8_t)protobuf_c_message_pack(&description.base, header.bytes + DESCRIPTION_AT);
    header.size = DESCRIPTION_AT + header.bytes[SIZE_AT];
    return header;
}

uint64_t oar__paddle_header_bytes(oar_weight_list weights)
{
    uint64_t total = 0;
    for (size_t i = 0; i < weights.count; i++)
        total += oar__paddle_record_header(&weights.items[i]->declared).size;
    return total;
}

static oar_status require_bytes(const oar_record_stream *from, uint64_t size)
{
    if (size > from->left)
        return oar__fail(OAR_BAD_MODEL, "the data is cut short");
    return OAR_OK;
}

/* Passes over the bytes if `to` is NULL. */
static oar_status take(oar_record_stream *from, void *to, uint64_t size)
{
    OAR_TRY(require_bytes(from, size));
    from->left -= size;
    if (to ? fread(to, 1, size, from->file) == size : fseeko(from->file, size, SEEK_CUR) == 0)
        return OAR_OK;
    if (feof(from->file))
        return oar__fail(OAR_BAD_FILE, "it cannot be read: the file became shorter");
    return oar__fail(oar__file_status(), "it cannot be read: %s", strerror(errno));
}

static oar_status refuse_record(void)
{
    return oar__fail(OAR_BAD_MODEL, "the data is not a Paddle tensor record");
}

static oar_status take_version(oar_record_stream *from)
{
    uint32_t version;
    OAR_TRY(take(from, &version, sizeof version));
    return version == 0 ? OAR_OK : refuse_record();
}

static oar_status skip_sequence_offsets(oar_record_stream *from)
{
    uint64_t levels, size;

    OAR_TRY(take(from, &levels, sizeof levels));
    if (levels > OAR_MAX_RANK)
        return refuse_record();
    for (uint64_t level = 0; level < levels; level++) {
        OAR_TRY(take(from, &size, sizeof size));
        OAR_TRY(take(from, NULL, size));
    }
    return OAR_OK;
}

static oar_status take_description(oar_record_stream *from, oar_arena *scratch,
                                   oar_tensor_info *stored)
{
    uint8_t bytes[MAX_DESCRIPTION_BYTES];
    uint32_t size;
    ProtobufCMessage *message;

    OAR_TRY(take(from, &size, sizeof size));
    if (size > sizeof bytes)
        return refuse_record();
    OAR_TRY(take(from, bytes, size));

    const oar_status status =
        oar__unpack(scratch, &oar__paddle__tensor__descriptor, (oar_bytes){bytes, size}, &message);
    if (status != OAR_OK)
        return status == OAR_BAD_MODEL ? refuse_record() : status;
    oar__paddle_describe((const Oar__Paddle__Tensor *)message, stored);
    return OAR_OK;
}

static oar_status take_data(oar_record_reader *reader, oar_record_stream *from,
                            const oar_tensor_info *declared, void *data)
{
    const int32_t fold = reader->fold;
    const size_t size = oar__stored_bytes(declared, fold);

    if (!size || !oar__is_folded(declared, fold))
        return take(from, data, size);
    OAR_TRY(oar__make_room(&reader->stored, size));
    OAR_TRY(take(from, reader->stored.data, size));
    return oar__decode_chunks(reader->stored.data, (size_t)oar_shape_count(&declared->shape), fold,
                              data, &reader->is_doubtful);
}

/* Paddle's quantizer stores a weight as int8 and its scales as a row or a scalar, but declares
 * floats and a vector. */
static void follow_quantizer(oar_tensor_info *declared, const oar_tensor_info *stored)
{
    const oar_shape row = {2, {1, declared->shape.dims[0]}};
    const bool is_scalar = stored->shape.rank == 0 && declared->shape.dims[0] == 1;

    if (stored->dtype == OAR_INT8 && declared->dtype == OAR_FLOAT32)
        declared->dtype = OAR_INT8;
    if (declared->shape.rank == 1 && (is_scalar || oar_shape_equal(&stored->shape, &row)))
        declared->shape = stored->shape;
}

static oar_status read_record(oar_record_reader *reader, oar_record_stream *from,
                              oar_variable *weight)
{
    const oar_tensor_info *declared = &weight->declared;
    oar_tensor_info stored;

    OAR_TRY(take_version(from));
    OAR_TRY(skip_sequence_offsets(from));
    OAR_TRY(take_version(from));
    OAR_TRY(take_description(from, reader->scratch, &stored));
    follow_quantizer(&weight->declared, &stored);
    if (stored.dtype != declared->dtype || !oar_shape_equal(&stored.shape, &declared->shape))
        return oar__fail(OAR_BAD_MODEL,
                         "it is stored as %s %s, but the program declares %s %s, so the two do not "
                         "match",
                         oar_dtype_name(stored.dtype), OAR_SHAPE_TEXT(&stored.shape),
                         oar_dtype_name(declared->dtype), OAR_SHAPE_TEXT(&declared->shape));

    const size_t size = oar__tensor_bytes(declared->dtype, &declared->shape);
    OAR_TRY(require_bytes(from, oar__stored_bytes(declared, reader->fold)));
    uint8_t *data = oar__arena_dirty(reader->arena, size);
    if (!data)
        return OAR_NO_MEMORY;
    OAR_TRY(take_data(reader, from, declared, data));

    for (size_t i = 0; declared->dtype == OAR_BOOL && i < size; i++)
        data[i] = data[i] != 0;
    weight->data = data;
    return OAR_OK;
}

/* ---- A file of records ---- */

oar_status oar__paddle_read_records(oar_record_reader *reader, oar_record_stream *from,
                                    oar_weight_list weights)
{
    const bool is_short = from->left < oar__paddle_header_bytes(weights) +
                                           oar__all_stored_bytes(weights, reader->fold);
    oar_status status = OAR_OK;

    for (size_t i = 0; status == OAR_OK && i < weights.count; i++) {
        if (is_short && weights.items[i]->data)
            continue;
        status = read_record(reader, from, weights.items[i]);
        if (status != OAR_OK)
            oar__add_context("the weight '%s'", weights.items[i]->declared.name);
    }
    if (status == OAR_OK && from->left)
        status = oar__fail(OAR_BAD_MODEL,
                           "%zu bytes are left after the last weight, so it does not match the "
                           "program",
                           from->left);
    fclose(from->file);
    return status;
}

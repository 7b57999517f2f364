#include "tensors.h"

#include <stdlib.h>
#include <string.h>

/* ---- Inputs ---- */

static paddle_error make_room(capi_room *room, size_t bytes)
{
    if (room->data && bytes <= room->bytes)
        return kPD_NO_ERROR;
    free(room->data);
    *room = (capi_room){capi_allocate(bytes, 1), bytes};
    return room->data ? kPD_NO_ERROR : kPD_UNDEFINED_ERROR;
}

void capi_clear_input(capi_input *input)
{
    free(input->elements.data);
    for (size_t i = 0; i < OAR_MAX_LOD_LEVELS; i++)
        free(input->levels[i].data);
    *input = (capi_input){0};
}

/* Copies `bytes`, and fills the rest of the tensor with zeros. */
static paddle_error set_tensor(capi_input *input, oar_dtype dtype, oar_shape shape,
                               const void *data, size_t bytes)
{
    const size_t all = (size_t)oar_shape_count(&shape) * oar_dtype_size(dtype);

    CAPI_TRY(make_room(&input->elements, all));
    if (bytes)
        memcpy(input->elements.data, data, bytes);
    memset((char *)input->elements.data + bytes, 0, all - bytes);
    input->tensor = (oar_tensor){dtype, shape, input->elements.data};
    return kPD_NO_ERROR;
}

static paddle_error add_level(capi_input *input, size_t count, int64_t **offsets)
{
    const size_t level = input->lod.level_count++;

    CAPI_TRY(make_room(&input->levels[level], count * sizeof **offsets));
    input->lod.levels[level].offsets = *offsets = input->levels[level].data;
    input->lod.levels[level].count = count;
    return kPD_NO_ERROR;
}

/* Paddle's outer level counts rows, and Oarlock's counts the sub-sequences. */
static paddle_error count_sub_sequences(int64_t *offsets, size_t count, const capi_storage *inner,
                                        const char *name)
{
    const int *starts = inner->data;
    size_t position = 0;

    for (size_t i = 0; i < count; i++) {
        while (position + 1 < inner->height && (starts[position] < offsets[i] || i + 1 == count))
            position++;
        if (position >= inner->height || starts[position] != offsets[i])
            return capi_fail(kPD_OUT_OF_RANGE,
                             "the sequences of the input '%s' must consist of whole sub-sequences",
                             name);
        offsets[i] = (int64_t)position;
    }
    return kPD_NO_ERROR;
}

static paddle_error take_sequences(capi_input *input, const capi_argument *argument,
                                   const char *name)
{
    const capi_storage *inner = argument->parts[CAPI_SUB_STARTS];

    input->lod.level_count = 0;
    if (inner && !argument->parts[CAPI_STARTS])
        return capi_fail(kPD_NULLPTR, "the input '%s' has sub-sequences, but no sequences", name);
    for (int part = CAPI_STARTS; part <= CAPI_SUB_STARTS && argument->parts[part]; part++) {
        const capi_storage *starts = argument->parts[part];
        int64_t *offsets;

        CAPI_TRY(add_level(input, starts->height, &offsets));
        for (size_t i = 0; i < starts->height; i++)
            offsets[i] = ((const int *)starts->data)[i];
        if (part == CAPI_STARTS && inner)
            CAPI_TRY(count_sub_sequences(offsets, starts->height, inner, name));
    }
    return kPD_NO_ERROR;
}

static paddle_error take_ids(capi_input *input, const capi_storage *ids)
{
    return set_tensor(input, OAR_INT32, (oar_shape){1, {(int64_t)ids->height}}, ids->data,
                      ids->height * sizeof(int));
}

/* Each number of entries would need a plan of its own, so zeros in the last row round it up. */
static paddle_error take_sparse(capi_input *input, const capi_storage *matrix,
                                const oar_tensor_info *declared)
{
    const int64_t width = oar_shape_product(&declared->shape, 1, declared->shape.rank);
    const int64_t count = matrix->offsets[matrix->height];
    int64_t rounded = matrix->height ? 16 : 0, *offsets;

    if ((int64_t)matrix->width != width)
        return capi_fail(kPD_OUT_OF_RANGE, "the input '%s' has %zu columns, but takes %d",
                         declared->name, matrix->width, (int)width);
    while (rounded < count)
        rounded *= 2;
    CAPI_TRY(add_level(input, matrix->height + 1, &offsets));
    memcpy(offsets, matrix->offsets, matrix->height * sizeof *offsets);
    offsets[matrix->height] = rounded;
    return set_tensor(input, OAR_FLOAT64, (oar_shape){2, {rounded, 2}}, matrix->data,
                      (size_t)count * sizeof(capi_entry));
}

static paddle_error take_dense(capi_input *input, const capi_argument *argument, const char *name)
{
    const capi_storage *matrix = argument->parts[CAPI_VALUE];
    const int64_t rows = (int64_t)matrix->height, columns = (int64_t)matrix->width;
    const int64_t height = (int64_t)argument->frame_height, width = (int64_t)argument->frame_width;
    oar_shape shape = {2, {rows, columns}};

    if ((height || width) && (!height || !width || columns % (height * width)))
        return capi_fail(kPD_OUT_OF_RANGE,
                         "the input '%s' has %d columns, which are no frames of %d x %d", name,
                         (int)columns, (int)height, (int)width);
    if (height)
        shape = (oar_shape){4, {rows, columns / (height * width), height, width}};
    return set_tensor(input, OAR_FLOAT32, shape, matrix->data,
                      matrix->height * matrix->width * sizeof(paddle_real));
}

paddle_error capi_take_input(capi_input *input, const oar_tensor_info *declared,
                             const capi_argument *argument)
{
    const bool takes_ids = declared->dtype == OAR_INT32;
    const capi_storage *given = argument->parts[takes_ids ? CAPI_IDS : CAPI_VALUE];

    CAPI_TRY(take_sequences(input, argument, declared->name));
    if (!given)
        return capi_fail(kPD_NULLPTR, "the input '%s' has no %s", declared->name,
                         takes_ids ? "ids" : "matrix");
    if (takes_ids)
        return take_ids(input, given);
    return given->offsets ? take_sparse(input, given, declared)
                          : take_dense(input, argument, declared->name);
}

paddle_error capi_feed(oar_predictor *predictor, size_t index, const capi_input *input)
{
    CAPI_TRY(capi_check(oar_predictor_borrow_input(predictor, index, &input->tensor)));
    return capi_check(oar_predictor_set_lod(predictor, index, &input->lod));
}

/* ---- Outputs ---- */

/* Floats and ints have one size, so this serves every part. */
static paddle_error make_result(capi_storage **holder, size_t height, size_t width)
{
    if (*holder && (*holder)->is_result && (*holder)->height == height && (*holder)->width == width)
        return kPD_NO_ERROR;
    capi_share(holder, NULL);
    *holder = capi_create_storage(height, width, sizeof(paddle_real));
    if (!*holder)
        return kPD_UNDEFINED_ERROR;
    (*holder)->is_result = true;
    return kPD_NO_ERROR;
}

static paddle_error give_sequences(const oar_lod *lod, capi_argument *argument)
{
    for (size_t level = 0; level < 2; level++) {
        capi_storage **holder = &argument->parts[CAPI_STARTS + level];

        if (level >= lod->level_count) {
            capi_share(holder, NULL);
            continue;
        }
        CAPI_TRY(make_result(holder, lod->levels[level].count, 1));
        for (size_t i = 0; i < lod->levels[level].count; i++) {
            const int64_t offset = lod->levels[level].offsets[i];
            ((int *)(*holder)->data)[i] =
                (int)(level + 1 < lod->level_count ? lod->levels[level + 1].offsets[offset]
                                                   : offset);
        }
    }
    return kPD_NO_ERROR;
}

paddle_error capi_give_output(const oar_predictor *predictor, size_t index, capi_argument *argument)
{
    oar_tensor tensor;
    oar_lod lod;

    CAPI_TRY(capi_check(oar_predictor_output(predictor, index, &tensor)));
    CAPI_TRY(capi_check(oar_predictor_output_lod(predictor, index, &lod)));

    const oar_shape *shape = &tensor.shape;
    const bool has_ids = tensor.dtype == OAR_INT32;
    const size_t height = (size_t)shape->dims[0],
                 width = (size_t)oar_shape_product(shape, 1, shape->rank);
    capi_storage **holder = &argument->parts[has_ids ? CAPI_IDS : CAPI_VALUE];

    if (!width)
        return capi_fail(kPD_OUT_OF_RANGE, "the layer's output is too large for a dense matrix");
    capi_share(&argument->parts[has_ids ? CAPI_VALUE : CAPI_IDS], NULL);
    CAPI_TRY(make_result(holder, height, width));
    if (height)
        memcpy((*holder)->data, tensor.data, height * width * sizeof(paddle_real));
    argument->frame_height = shape->rank == 4 ? (uint64_t)shape->dims[2] : 0;
    argument->frame_width = shape->rank == 4 ? (uint64_t)shape->dims[3] : 0;
    return give_sequences(&lod, argument);
}

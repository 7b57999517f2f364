/* A .npy file is a signature, a version, the size of a header, the header (a Python dictionary
 * with the keys descr, fortran_order and shape), and the elements. */
#include "npy.h"

#include "tensor.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE "\x93NUMPY"
#define OWN_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum { VERSION_AT = 6, HEADER_SIZE_AT = 8, HEADER_ALIGNMENT = 64 };

static const char *const type_codes[] = {
    [OAR_FLOAT32] = "f4", [OAR_FLOAT16] = "f2", [OAR_FLOAT64] = "f8", [OAR_INT8] = "i1",
    [OAR_UINT8] = "u1",   [OAR_INT32] = "i4",   [OAR_INT64] = "i8",   [OAR_BOOL] = "b1",
};

typedef struct npy_layout {
    bool is_swapped, is_column_major;
    size_t data_at;
} npy_layout;

bool is_npy(const file_contents *file)
{
    return starts_with(file, SIGNATURE);
}

/* Where the value of `key` starts, or an empty text. */
static const char *find_value(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    const char *colon = found ? strchr(found, ':') : NULL;
    return colon ? colon + 1 + strspn(colon + 1, " ") : "";
}

static bool parse_type(const char *text, oar_dtype *dtype, bool *is_swapped)
{
    char order, code[4];

    if (sscanf(text, "%*1['\"]%c%3[a-z0-9]", &order, code) != 2 || !strchr("<>|=", order))
        return false;
    *is_swapped = strchr("<>", order) && order != OWN_BYTE_ORDER;
    for (*dtype = 0; (size_t)*dtype < LENGTH(type_codes); ++*dtype)
        if (type_codes[*dtype] && strcmp(code, type_codes[*dtype]) == 0)
            return true;
    return false;
}

static bool parse_tuple(const char *text, oar_shape *shape)
{
    if (*text++ != '(')
        return false;
    for (shape->rank = 0; shape->rank < OAR_MAX_RANK && isdigit((unsigned char)*text);) {
        char *end;
        shape->dims[shape->rank++] = strtoll(text, &end, 10);
        text = end + strspn(end, "L, ");
    }
    return *text == ')';
}

static bool parse_header(const char *path, const char *header, oar_tensor *tensor,
                         npy_layout *layout)
{
    const char *type = find_value(header, "descr");
    const char *order = find_value(header, "fortran_order");

    layout->is_column_major = strncmp(order, "True", 4) == 0;
    if (!layout->is_column_major && strncmp(order, "False", 5) != 0)
        return fail("'%s': the .npy header is damaged", path);
    if (!parse_type(type, &tensor->dtype, &layout->is_swapped))
        return fail("'%s': the element type %.*s is not supported; save it as float16, float32, "
                    "float64, int8, uint8, int32, int64 or bool",
                    path, (int)strcspn(type, ","), type);
    if (!parse_tuple(find_value(header, "shape"), &tensor->shape))
        return fail("'%s': the .npy header has no shape of up to %d dimensions", path,
                    OAR_MAX_RANK);
    return check_tensor_size(&tensor->shape, path);
}

static bool read_header(const file_contents *file, oar_tensor *tensor, npy_layout *layout)
{
    const uint8_t *bytes = (const uint8_t *)file->data;
    const int version = file->size > VERSION_AT ? bytes[VERSION_AT] : 1;
    const size_t header_at = HEADER_SIZE_AT + (version == 1 ? 2 : 4);
    size_t header_size = 0;

    if (version < 1 || version > 3)
        return fail("'%s': version %d of the .npy format is not supported", file->path, version);
    for (size_t at = header_at; at <= file->size && at > HEADER_SIZE_AT; at--)
        header_size = header_size << 8 | bytes[at - 1];
    if (header_at > file->size || header_size > file->size - header_at)
        return fail("'%s' is cut short inside its .npy header", file->path);
    layout->data_at = header_at + header_size;

    char *header = format_text("%.*s", (int)header_size, file->data + header_at);
    const bool done = header && parse_header(file->path, header, tensor, layout);
    free(header);
    return done;
}

static int64_t column_major_index(const oar_shape *shape, int64_t row_major_index)
{
    int64_t index = 0;
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        index = index * shape->dims[axis] + row_major_index % shape->dims[axis];
        row_major_index /= shape->dims[axis];
    }
    return index;
}

bool read_npy(const file_contents *file, oar_tensor *tensor)
{
    npy_layout layout;
    if (!read_header(file, tensor, &layout))
        return false;

    const int64_t count = oar_shape_count(&tensor->shape);
    const size_t size = oar_dtype_size(tensor->dtype);
    if (file->size - layout.data_at != (uint64_t)count * size)
        return fail("'%s' has %zu bytes of data, but %s %s takes %" PRIu64, file->path,
                    file->size - layout.data_at, oar_dtype_name(tensor->dtype),
                    shape_text(&tensor->shape).text, (uint64_t)count * size);

    char *to = allocate_tensor(tensor, file->path);
    for (int64_t i = 0; to && i < count; i++) {
        const int64_t index = layout.is_column_major ? column_major_index(&tensor->shape, i) : i;
        const char *from = file->data + layout.data_at + index * size;
        for (size_t byte = 0; byte < size; byte++)
            to[i * size + byte] = from[layout.is_swapped ? size - 1 - byte : byte];
    }
    return to != NULL;
}

static bool write_in_own_type(const char *path, const oar_tensor *tensor)
{
    enum { HEADER_AT = HEADER_SIZE_AT + 2 };
    char start[4 * HEADER_ALIGNMENT] = SIGNATURE "\1"; /* enough for the longest shape */
    size_t used = HEADER_AT;

    used += snprintf(start + used, sizeof start - used,
                     "{'descr': '%c%s', 'fortran_order': False, 'shape': (", OWN_BYTE_ORDER,
                     type_codes[tensor->dtype]);
    for (int32_t axis = 0; axis < tensor->shape.rank; axis++)
        used +=
            snprintf(start + used, sizeof start - used, "%" PRId64 ",", tensor->shape.dims[axis]);
    used += snprintf(start + used, sizeof start - used, ")}");
    while ((used + 1) % HEADER_ALIGNMENT)
        start[used++] = ' ';
    start[used++] = '\n';
    start[HEADER_SIZE_AT] = (char)(used - HEADER_AT);

    return write_file(path, start, used, tensor->data,
                      oar_shape_count(&tensor->shape) * oar_dtype_size(tensor->dtype));
}

bool write_npy(const char *path, const oar_tensor *tensor)
{
    if (tensor->dtype != OAR_BFLOAT16)
        return write_in_own_type(path, tensor);

    oar_tensor wide;
    const bool done =
        convert_tensor(tensor, OAR_FLOAT32, path, &wide) && write_in_own_type(path, &wide);
    free_tensor(&wide);
    return done;
}

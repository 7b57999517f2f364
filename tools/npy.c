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

/* No tensor has these types, so they are read as int64. */
static const char *const widened_codes[] = {"i2", "u2", "u4", "u8"};

typedef struct npy_layout {
    bool is_big_endian, is_signed, is_widened, is_column_major;
    size_t element_size, data_at;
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

/* The position of `code`, or -1. */
static int find_code(const char *code, const char *const *codes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (codes[i] && strcmp(code, codes[i]) == 0)
            return (int)i;
    return -1;
}

static bool parse_type(const char *text, oar_dtype *dtype, npy_layout *layout)
{
    char order, code[4];

    if (sscanf(text, "%*1['\"]%c%3[a-z0-9]", &order, code) != 2 || !strchr("<>|=", order))
        return false;
    layout->is_big_endian = (strchr("<>", order) ? order : OWN_BYTE_ORDER) == '>';
    layout->is_signed = code[0] == 'i';
    layout->is_widened = find_code(code, widened_codes, LENGTH(widened_codes)) >= 0;
    layout->element_size = strtoul(code + 1, NULL, 10);
    *dtype = layout->is_widened ? OAR_INT64 : find_code(code, type_codes, LENGTH(type_codes));
    return *dtype >= 0;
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
    if (!parse_type(type, &tensor->dtype, layout))
        return fail("'%s': the element type %.*s is not supported; save it as float16, float32, "
                    "float64, integers or bool",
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

static void copy_element(const uint8_t *from, const npy_layout *layout, uint8_t *to)
{
    const bool is_swapped = layout->is_big_endian != (OWN_BYTE_ORDER == '>');

    for (size_t byte = 0; byte < layout->element_size; byte++)
        to[byte] = from[is_swapped ? layout->element_size - 1 - byte : byte];
}

static number read_integer(const uint8_t *from, const npy_layout *layout)
{
    number value = 0;

    for (size_t i = 0; i < layout->element_size; i++) {
        const uint8_t byte = from[layout->is_big_endian ? i : layout->element_size - 1 - i];
        value = value * 256 + (i == 0 && layout->is_signed ? (int8_t)byte : byte);
    }
    return value;
}

static bool read_elements(const file_contents *file, const npy_layout *layout, oar_tensor *tensor)
{
    const uint8_t *elements = (const uint8_t *)file->data + layout->data_at;
    uint8_t *to = allocate_tensor(tensor, file->path);

    for (int64_t i = 0, count = oar_shape_count(&tensor->shape); to && i < count; i++) {
        const int64_t index = layout->is_column_major ? column_major_index(&tensor->shape, i) : i;
        const uint8_t *from = elements + index * layout->element_size;

        if (!layout->is_widened)
            copy_element(from, layout, to + i * layout->element_size);
        else if (!set_element(OAR_INT64, to, i, read_integer(from, layout)))
            return fail("'%s': element %" PRId64 " is %.0Lf, which int64, the widest type of "
                        "integers, cannot hold",
                        file->path, i, read_integer(from, layout));
    }
    return to != NULL;
}

bool read_npy(const file_contents *file, oar_tensor *tensor)
{
    npy_layout layout;
    if (!read_header(file, tensor, &layout))
        return false;

    const uint64_t size = oar_shape_count(&tensor->shape) * layout.element_size;
    if (file->size - layout.data_at != size)
        return fail("'%s' has %zu bytes of data, but its type and its shape, %s, take %" PRIu64,
                    file->path, file->size - layout.data_at, shape_text(&tensor->shape).text, size);
    return read_elements(file, &layout, tensor);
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

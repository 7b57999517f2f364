/* EXIF data is a TIFF file: a byte order, a magic number, and the offset of a counted list of
 * entries, each with a tag, a type, a count and a value. */
#include "exif.h"

#include <string.h>

enum { LIST_OFFSET_AT = 4, ENTRY_BYTES = 12, VALUE_AT = 8, ORIENTATION_TAG = 0x112 };
enum { MARKER = 0xff, APP1 = 0xe1, START_OF_SCAN = 0xda };

static const orientation orientations[] = {
    [1] = {false, false, false}, [2] = {false, true, false}, [3] = {false, true, true},
    [4] = {false, false, true},  [5] = {true, false, false}, [6] = {true, false, true},
    [7] = {true, true, true},    [8] = {true, true, false},
};

typedef struct bytes {
    const uint8_t *data;
    size_t size;
    bool is_little_endian;
} bytes;

/* 0 past the end. */
static uint32_t number_at(const bytes *from, uint64_t at, size_t width)
{
    uint32_t value = 0;

    for (size_t i = 0; at + width <= from->size && i < width; i++)
        value = value << 8 | from->data[at + (from->is_little_endian ? width - 1 - i : i)];
    return value;
}

orientation exif_orientation(const uint8_t *exif, size_t size)
{
    const bytes tiff = {exif, size, size && exif[0] == 'I'};
    const uint64_t list = number_at(&tiff, LIST_OFFSET_AT, 4);

    for (uint64_t i = 0, count = number_at(&tiff, list, 2); i < count; i++) {
        const uint64_t entry = list + 2 + i * ENTRY_BYTES;
        const uint32_t value = number_at(&tiff, entry + VALUE_AT, 2);

        if (number_at(&tiff, entry, 2) == ORIENTATION_TAG &&
            value < sizeof orientations / sizeof *orientations)
            return orientations[value];
    }
    return (orientation){0};
}

/* A segment is a marker, a kind, and a length that counts itself. */
orientation jpeg_orientation(const uint8_t *jpeg, size_t size)
{
    static const char signature[] = "Exif\0";
    const bytes file = {jpeg, size, false};

    for (size_t at = 2; number_at(&file, at, 1) == MARKER;) {
        const uint32_t kind = number_at(&file, at + 1, 1);
        const size_t start = at + 4 + sizeof signature, end = at + 2 + number_at(&file, at + 2, 2);

        if (kind == APP1 && start <= end && end <= size &&
            memcmp(jpeg + at + 4, signature, sizeof signature) == 0)
            return exif_orientation(jpeg + start, end - start);
        if (kind == START_OF_SCAN)
            break;
        at = kind == MARKER ? at + 1 : end; /* a marker may be repeated, as padding */
    }
    return (orientation){0};
}

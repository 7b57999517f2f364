#include "exif.h"

#include "terminal.h"

#include <libexif/exif-loader.h>
#include <stdlib.h>
#include <string.h>

static const orientation orientations[] = {
    [1] = {false, false, false}, [2] = {false, true, false}, [3] = {false, true, true},
    [4] = {false, false, true},  [5] = {true, false, false}, [6] = {true, false, true},
    [7] = {true, true, true},    [8] = {true, true, false},
};

/* Releases `exif`, which may be NULL. */
static orientation take_orientation(ExifData *exif)
{
    const ExifEntry *entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    const size_t value = entry && entry->size >= sizeof(ExifShort)
                             ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                             : 0;

    exif_data_unref(exif);
    return orientations[value < LENGTH(orientations) ? value : 0];
}

/* Unlike exif_data_new_from_data, a loader looks past a comment. */
bool jpeg_orientation(const uint8_t *jpeg, size_t size, orientation *turn)
{
    ExifLoader *loader = exif_loader_new();

    if (!loader)
        return fail("out of memory");
    exif_loader_write(loader, (uint8_t *)jpeg, size);
    *turn = take_orientation(exif_loader_get_data(loader));
    exif_loader_unref(loader);
    return true;
}

/* The chunk is a JPEG's segment without its signature. */
bool png_orientation(const uint8_t *exif_chunk, size_t size, orientation *turn)
{
    static const char signature[] = "Exif\0";
    uint8_t *segment = allocate(sizeof signature + size, 1);

    if (!segment)
        return false;
    memcpy(mempcpy(segment, signature, sizeof signature), exif_chunk, size);
    *turn = take_orientation(exif_data_new_from_data(segment, sizeof signature + size));
    free(segment);
    return true;
}

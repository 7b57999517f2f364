/* Which way up a picture is stored, from its EXIF data. */
#ifndef OARLOCK_TOOLS_EXIF_H
#define OARLOCK_TOOLS_EXIF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What leads from a position in the upright picture to that in the stored one: the axes are swapped
 * first, and then the stored ones are mirrored. */
typedef struct orientation {
    bool swaps_axes, mirrors_x, mirrors_y;
} orientation;

/* Data that is absent or damaged says upright, as it does to a viewer. These fail only if memory
 * runs out. */
bool jpeg_orientation(const uint8_t *jpeg, size_t size, orientation *turn);
bool png_orientation(const uint8_t *exif_chunk, size_t size, orientation *turn);

#endif

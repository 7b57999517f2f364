/* The characters that change the direction of the text around them. They count as printable, but
 * with one of them a name could reorder the rest of its line. */
#ifndef OAR_COMMON_DIRECTION_H
#define OAR_COMMON_DIRECTION_H

#include <stddef.h>

/* The bytes of such a character at the start of UTF-8 text, or 0. */
static inline size_t oar__direction_mark_size(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] == 0xd8 && bytes[1] == 0x9c) /* U+061C */
        return 2;
    if (bytes[0] != 0xe2 || (bytes[1] & 0xc0) != 0x80 || (bytes[2] & 0xc0) != 0x80)
        return 0;

    const int code = 0x2000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f);
    return code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
                   (code >= 0x2066 && code <= 0x2069)
               ? 3
               : 0;
}

#endif

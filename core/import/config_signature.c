#include "import/config_signature.h"

#include <string.h>

/* The key of field 1, if that is a text or a message. */
#define FIRST_FIELD 0x0a

/* It starts with the network's type, such as "nn". A ProgramDesc has a block there. */
bool oar__config_is_bare(oar_bytes start)
{
    const uint8_t *bytes = start.data;

    return start.size >= 4 && bytes[0] == FIRST_FIELD && bytes[1] >= 2 && bytes[1] <= 32 &&
           start.size >= 2U + bytes[1] && memcmp(bytes + bytes[1], "nn", 2) == 0 &&
           bytes[2] >= 'a' && bytes[2] <= 'z';
}

static bool starts_as_trainer(oar_bytes start)
{
    const uint8_t *bytes = start.data;
    size_t last = 1; /* of the model's length */

    while (last < start.size && last < 5 && bytes[last] >= 0x80)
        last++;
    return last < start.size && bytes[0] == FIRST_FIELD &&
           oar__config_is_bare(oar__bytes_after(start, last + 1));
}

static bool starts_as_config(oar_bytes start)
{
    return oar__config_is_bare(start) || starts_as_trainer(start);
}

uint64_t oar__config_merged_length(oar_bytes start)
{
    uint64_t length;

    if (start.size < sizeof length || !starts_as_config(oar__bytes_after(start, sizeof length)))
        return 0;
    memcpy(&length, start.data, sizeof length);
    return length <= INT32_MAX ? length : 0;
}

bool oar__is_model_config(oar_bytes start)
{
    return starts_as_config(start) || oar__config_merged_length(start);
}

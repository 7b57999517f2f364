#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

oar_key oar__hash(const void *data, size_t size)
{
    const XXH128_hash_t hash = XXH3_128bits(data, size);
    return (oar_key){hash.low64, hash.high64};
}

oar_key oar__name_key(const char *name)
{
    return oar__hash(name, strlen(name));
}

oar_key oar__hash_more(oar_key key, const void *data, size_t size)
{
    const oar_key both[] = {key, oar__hash(data, size)};
    return oar__hash(both, sizeof both);
}

oar_key oar__hash_text(oar_key key, const char *text)
{
    return oar__hash_more(key, text, strlen(text));
}

oar_key_text oar__key_text(oar_key key)
{
    oar_key_text result;

    snprintf(result.text, sizeof result.text, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
    return result;
}

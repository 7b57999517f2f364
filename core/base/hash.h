/* Keys: 128-bit hashes, wide enough to stand for the things that they were made from. */
#ifndef OAR_BASE_HASH_H
#define OAR_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct oar_key {
    uint64_t low, high;
} oar_key;

oar_key oar__hash(const void *data, size_t size);
oar_key oar__name_key(const char *name);

/* The key of what `key` stands for, followed by `data`. */
oar_key oar__hash_more(oar_key key, const void *data, size_t size);

oar_key oar__hash_text(oar_key key, const char *text);

typedef struct oar_key_text {
    char text[33];
} oar_key_text;

oar_key_text oar__key_text(oar_key key);

static inline bool oar__same_key(oar_key a, oar_key b)
{
    return a.low == b.low && a.high == b.high;
}

#endif

/* Changes that keep a file's syntax whole, so that they reach what lies behind its parser. */
#ifndef TESTS_FUZZ_MUTATIONS_H
#define TESTS_FUZZ_MUTATIONS_H

#include "fuzz/readers.h"

typedef struct fuzz_buffer {
    uint8_t *data;
    size_t size, capacity;
} fuzz_buffer;

void fuzz_mutate(fuzz_buffer *file, fuzz_syntax syntax, unsigned seed);

#endif

/* Each of Oarlock's readers as a function of any bytes, for the fuzzer and for the replay of its
 * findings. A function returns whether the bytes were accepted; a fault is a sanitizer's to see. */
#ifndef TESTS_FUZZ_READERS_H
#define TESTS_FUZZ_READERS_H

#include "base/file.h"

typedef enum fuzz_syntax { FUZZ_BYTES, FUZZ_PROTOBUF, FUZZ_JSON } fuzz_syntax;

typedef struct fuzz_reader {
    const char *name;
    fuzz_syntax syntax;
    bool (*read)(oar_bytes contents);
    void (*write_sample)(FILE *file); /* for files that only Oarlock writes; else NULL */
} fuzz_reader;

/* Ends with one that has no name. */
extern const fuzz_reader fuzz_readers[];

const fuzz_reader *fuzz_reader_named(const char *name);

/* Comes before any of the above. */
void fuzz_start(void);

/* For what no input can make fail. */
void fuzz_require(bool holds, const char *what);

#endif

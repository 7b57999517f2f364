/* libFuzzer's entry points, for scripts/fuzz. $OARLOCK_FUZZ_READER names the reader. With
 * $OARLOCK_FUZZ_SAMPLE set, the program only prints that reader's sample, if it has one. */
#include "fuzz/mutations.h"

#include <locale.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

static const fuzz_reader *reader;

int LLVMFuzzerInitialize(int *count, char ***words)
{
    (void)count, (void)words;
    reader = fuzz_reader_named(getenv("OARLOCK_FUZZ_READER"));
    setlocale(LC_CTYPE, "C.UTF-8");
    fuzz_start();

    if (getenv("OARLOCK_FUZZ_SAMPLE")) {
        if (reader->write_sample)
            reader->write_sample(stdout);
        exit(EXIT_SUCCESS);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    reader->read((oar_bytes){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    fuzz_buffer file = {data, size, capacity};

    fuzz_mutate(&file, reader->syntax, seed);
    return file.size;
}

/* Paddle's tensor records: a header with the type and the shape, and then the data. */
#ifndef OAR_IMPORT_PADDLE_RECORDS_H
#define OAR_IMPORT_PADDLE_RECORDS_H

#include "base/memory.h"
#include "import/paddle/folds.h"

#include <stdio.h>

/* Fails unless a weight that is declared so can be stored. */
oar_status oar__paddle_check_weight(const oar_tensor_info *declared);

/* What Paddle writes before a weight's data. */
typedef struct oar_record_header {
    uint8_t bytes[128];
    size_t size;
} oar_record_header;

oar_record_header oar__paddle_record_header(const oar_tensor_info *weight);
uint64_t oar__paddle_header_bytes(oar_weight_list weights);

typedef struct oar_record_stream {
    FILE *file;
    size_t left; /* its bytes that are still to be read */
} oar_record_stream;

typedef struct oar_record_reader {
    oar_arena *arena; /* where the data goes */
    oar_arena *scratch;
    int32_t fold;
    oar_room stored;  /* one weight's 8-bit data; the caller frees it */
    bool is_doubtful; /* see oar__decode_chunks */
} oar_record_reader;

/* The stream must hold exactly these weights, with or without those that have a default value. It
 * is closed in any case. */
oar_status oar__paddle_read_records(oar_record_reader *reader, oar_record_stream *from,
                                    oar_weight_list weights);

#endif

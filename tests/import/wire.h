/* Writing Paddle's files byte by byte, without the reader's schema. All lies in test_arena. */
#ifndef TESTS_IMPORT_WIRE_H
#define TESTS_IMPORT_WIRE_H

#include "base/file.h"

#include <oarlock/types.h>

enum { WIRE_BOOL = 0, WIRE_INT16 = 1, WIRE_FLOAT32 = 5 };

#define JOIN(...)                                                                                  \
    wire_join((oar_bytes[]){__VA_ARGS__}, sizeof(oar_bytes[]){__VA_ARGS__} / sizeof(oar_bytes))
#define NOTHING ((oar_bytes){"", 0})

oar_bytes wire_join(const oar_bytes *parts, size_t count);

/* ---- Protobuf fields ---- */

oar_bytes wire_integer(int field, int64_t value);
oar_bytes wire_float(int field, float value);
oar_bytes wire_nested(int field, oar_bytes contents);
oar_bytes wire_text(int field, const char *text);

/* ---- Parts of an op ---- */

oar_bytes wire_input(const char *slot, const char *variable);
oar_bytes wire_output(const char *slot, const char *variable);
oar_bytes wire_attribute(const char *name, oar_bytes value_fields);

/* An attribute that is a list of longs. */
oar_bytes wire_longs(const char *name, oar_shape values);

/* ---- Parts of a block ---- */

oar_bytes wire_variable(const char *name, int element_type, oar_shape shape, bool persistable);
oar_bytes wire_op(const char *type, oar_bytes parts);
oar_bytes wire_unary(const char *type, const char *x, const char *out, oar_bytes more);

/* These declare the variables that they need, but for the one that is fetched. */
oar_bytes wire_feed(const char *name, oar_shape shape, int column);
oar_bytes wire_fetch(const char *name, int column);

/* ---- Files ---- */

oar_bytes wire_block(oar_bytes parts);
oar_bytes wire_record(int element_type, oar_shape shape, oar_bytes data);

/* The record of a float32 pair. */
oar_bytes wire_pair(float first, float second);

/* y = x * scale + shift, where x is Nx2 and the two weights, of these names, are pairs. */
oar_bytes wire_affine_program(const char *scale, const char *shift);

#endif

#include "import/wire.h"

#include "support/tensors.h"

#include <string.h>

enum { VARINT = 0, COUNTED = 2, FOUR_BYTES = 5 };
enum { KIND_DENSE_TENSOR = 7, KIND_FEED = 9, KIND_FETCH = 10 };

oar_bytes wire_join(const oar_bytes *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;

    uint8_t *joined = OAR_NEW(test_arena(), uint8_t, size);
    for (size_t i = 0, at = 0; i < count; at += parts[i++].size)
        memcpy(joined + at, parts[i].data, parts[i].size);
    return (oar_bytes){joined, size};
}

static oar_bytes varint(uint64_t value)
{
    uint8_t bytes[10];
    size_t size = 0;

    for (; value > 0x7f; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    return JOIN({bytes, size});
}

oar_bytes wire_integer(int field, int64_t value)
{
    return JOIN(varint(field * 8 + VARINT), varint((uint64_t)value));
}

oar_bytes wire_float(int field, float value)
{
    return JOIN(varint(field * 8 + FOUR_BYTES), {&value, sizeof value});
}

oar_bytes wire_nested(int field, oar_bytes contents)
{
    return JOIN(varint(field * 8 + COUNTED), varint(contents.size), contents);
}

oar_bytes wire_text(int field, const char *text)
{
    return wire_nested(field, (oar_bytes){text, strlen(text)});
}

static oar_bytes repeated(int field, oar_shape values)
{
    oar_bytes fields = NOTHING;
    for (int32_t i = 0; i < values.rank; i++)
        fields = JOIN(fields, wire_integer(field, values.dims[i]));
    return fields;
}

oar_bytes wire_input(const char *slot, const char *variable)
{
    return wire_nested(1, JOIN(wire_text(1, slot), variable ? wire_text(2, variable) : NOTHING));
}

oar_bytes wire_output(const char *slot, const char *variable)
{
    return wire_nested(2, JOIN(wire_text(1, slot), wire_text(2, variable)));
}

oar_bytes wire_attribute(const char *name, oar_bytes value_fields)
{
    return wire_nested(4, JOIN(wire_text(1, name), value_fields));
}

oar_bytes wire_longs(const char *name, oar_shape values)
{
    return wire_attribute(name, repeated(15, values));
}

static oar_bytes description(int element_type, oar_shape shape)
{
    return JOIN(wire_integer(1, element_type), repeated(2, shape));
}

static oar_bytes variable(const char *name, int kind, oar_bytes details, bool persistable)
{
    const oar_bytes type = wire_nested(2, JOIN(wire_integer(1, kind), details));
    return wire_nested(3, JOIN(wire_text(1, name), type, wire_integer(3, persistable)));
}

oar_bytes wire_variable(const char *name, int element_type, oar_shape shape, bool persistable)
{
    const oar_bytes dense = wire_nested(3, wire_nested(1, description(element_type, shape)));
    return variable(name, KIND_DENSE_TENSOR, dense, persistable);
}

oar_bytes wire_op(const char *type, oar_bytes parts)
{
    return wire_nested(4, JOIN(parts, wire_text(3, type)));
}

oar_bytes wire_unary(const char *type, const char *x, const char *out, oar_bytes more)
{
    return wire_op(type, JOIN(wire_input("X", x), wire_output("Out", out), more));
}

oar_bytes wire_feed(const char *name, oar_shape shape, int column)
{
    return JOIN(variable("feed", KIND_FEED, NOTHING, true),
                wire_variable(name, WIRE_FLOAT32, shape, false),
                wire_unary("feed", "feed", name, wire_attribute("col", wire_integer(3, column))));
}

oar_bytes wire_fetch(const char *name, int column)
{
    return JOIN(variable("fetch", KIND_FETCH, NOTHING, true),
                wire_unary("fetch", name, "fetch", wire_attribute("col", wire_integer(3, column))));
}

oar_bytes wire_block(oar_bytes parts)
{
    return wire_nested(1, JOIN(wire_integer(1, 0), wire_integer(2, -1), parts));
}

oar_bytes wire_record(int element_type, oar_shape shape, oar_bytes data)
{
    static const uint8_t versions_and_levels[16];
    const oar_bytes described = description(element_type, shape);
    const uint32_t size = (uint32_t)described.size;

    return JOIN({versions_and_levels, 16}, {&size, sizeof size}, described, data);
}

oar_bytes wire_pair(float first, float second)
{
    const float pair[] = {first, second};
    return wire_record(WIRE_FLOAT32, TEST_SHAPE(2), (oar_bytes){pair, sizeof pair});
}

oar_bytes wire_affine_program(const char *scale, const char *shift)
{
    return wire_block(JOIN(wire_variable(scale, WIRE_FLOAT32, TEST_SHAPE(2), true),
                           wire_variable(shift, WIRE_FLOAT32, TEST_SHAPE(2), true),
                           wire_feed("x", TEST_SHAPE(-1, 2), 0),
                           wire_unary("elementwise_mul", "x", "product", wire_input("Y", scale)),
                           wire_unary("elementwise_add", "product", "y", wire_input("Y", shift)),
                           wire_fetch("y", 0)));
}

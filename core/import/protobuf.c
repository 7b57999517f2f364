#include "import/protobuf.h"

#include "base/status.h"

#include <string.h>

typedef struct unpacking {
    oar_arena *arena;
    bool out_of_memory;
} unpacking;

static void *allocate(void *context, size_t bytes)
{
    unpacking *state = context;
    void *memory = oar__arena_dirty(state->arena, bytes);

    state->out_of_memory |= !memory;
    return memory;
}

static void leave_to_arena(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

oar_status oar__unpack(oar_arena *arena, const ProtobufCMessageDescriptor *type, oar_bytes bytes,
                       ProtobufCMessage **message)
{
    unpacking state = {.arena = arena};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &state};

    *message = protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
    if (*message)
        return OAR_OK;
    return state.out_of_memory ? OAR_NO_MEMORY : OAR_BAD_MODEL;
}

/* ---- Leaving bytes in place: protobuf-c copies what it reads, so it gets only the rest ---- */

typedef struct field {
    const ProtobufCFieldDescriptor *declared; /* NULL if it is unknown */
    oar_bytes whole, value;
    bool stays;
} field;

static bool skip(oar_bytes *rest, uint64_t count)
{
    if (count > rest->size)
        return false;
    *rest = oar__bytes_after(*rest, count);
    return true;
}

static bool take_varint(oar_bytes *rest, uint64_t *number)
{
    const uint8_t *bytes = rest->data;

    *number = 0;
    for (size_t i = 0; i < rest->size && i < 10; i++) {
        *number |= (uint64_t)(bytes[i] & 0x7f) << 7 * i;
        if (bytes[i] < 0x80)
            return skip(rest, i + 1);
    }
    return false;
}

static bool take_value_size(oar_bytes *rest, uint64_t wire_type, uint64_t *size)
{
    *size = wire_type == PROTOBUF_C_WIRE_TYPE_64BIT   ? 8
            : wire_type == PROTOBUF_C_WIRE_TYPE_32BIT ? 4
                                                      : 0;
    if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return take_varint(rest, &(uint64_t){0});
    return wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? take_varint(rest, size) : *size != 0;
}

static bool take_field(oar_bytes *rest, const ProtobufCMessageDescriptor *type, field *taken)
{
    uint64_t key, size;

    taken->whole = *rest;
    if (!take_varint(rest, &key) || key < 8 || key > UINT32_MAX ||
        !take_value_size(rest, key & 7, &size))
        return false;
    taken->value = (oar_bytes){rest->data, size};
    if (!skip(rest, size))
        return false;
    taken->whole.size -= rest->size;
    taken->declared = protobuf_c_message_descriptor_get_field(type, (unsigned)(key >> 3));
    taken->stays = taken->declared && taken->declared->type == PROTOBUF_C_TYPE_BYTES;
    return true;
}

static oar_status copy_the_rest(oar_arena *arena, const ProtobufCMessageDescriptor *type,
                                oar_bytes bytes, oar_bytes *copy)
{
    field next;
    size_t size = 0;

    for (oar_bytes rest = bytes; rest.size;) {
        if (!take_field(&rest, type, &next))
            return OAR_BAD_MODEL;
        size += next.declared && !next.stays ? next.whole.size : 0;
    }

    uint8_t *end = oar__arena_dirty(arena, size);
    *copy = (oar_bytes){end, size};
    for (oar_bytes rest = bytes; end && take_field(&rest, type, &next);)
        if (next.declared && !next.stays)
            end = mempcpy(end, next.whole.data, next.whole.size);
    return end ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status point_to_bytes(oar_arena *arena, oar_bytes bytes, ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    size_t *capacities = OAR_NEW(arena, size_t, type->n_fields);

    if (!capacities)
        return OAR_NO_MEMORY;
    for (field next; take_field(&bytes, type, &next);) {
        if (!next.stays)
            continue;

        ProtobufCBinaryData **items = (void *)((char *)message + next.declared->offset);
        size_t *count = (void *)((char *)message + next.declared->quantifier_offset);
        if (!oar__arena_make_room(arena, items, *count, &capacities[next.declared - type->fields],
                                  sizeof **items))
            return OAR_NO_MEMORY;
        (*items)[(*count)++] = (ProtobufCBinaryData){next.value.size, (uint8_t *)next.value.data};
    }
    return OAR_OK;
}

oar_status oar__unpack_in_place(oar_arena *arena, const ProtobufCMessageDescriptor *type,
                                oar_bytes bytes, ProtobufCMessage **message)
{
    oar_bytes the_rest;

    OAR_TRY(copy_the_rest(arena, type, bytes, &the_rest));
    OAR_TRY(oar__unpack(arena, type, the_rest, message));
    return point_to_bytes(arena, bytes, *message);
}

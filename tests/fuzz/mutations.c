#include "fuzz/mutations.h"

#include "base/memory.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static unsigned state;

static size_t below(size_t end)
{
    return end ? (size_t)rand_r(&state) % end : 0;
}

/* Small, or next to a power of two at which some type ends. */
static uint64_t odd_integer(void)
{
    static const int powers[] = {8, 16, 30, 31, 31, 32, 62, 63, 63};
    const uint64_t edge = ((uint64_t)1 << powers[below(OAR_LENGTH(powers))]) - below(2);

    return below(2) ? below(12) - 3 : below(3) ? edge : -edge;
}

static float odd_float(void)
{
    static const float floats[] = {0, -1, 0.5f, 3, 1e-30f, 3e9f, 1e19f, FLT_MAX, INFINITY, NAN};
    return floats[below(OAR_LENGTH(floats))] * (below(4) ? 1.0f : -1.0f);
}

/* Does nothing if there is no room. */
static void splice(fuzz_buffer *buffer, size_t start, size_t end, const void *data, size_t size)
{
    if (buffer->size - (end - start) + size > buffer->capacity)
        return;
    memmove(buffer->data + start + size, buffer->data + end, buffer->size - end);
    memcpy(buffer->data + start, data, size);
    buffer->size += size - (end - start);
}

static void mutate_bytes(fuzz_buffer *buffer)
{
    buffer->size = LLVMFuzzerMutate(buffer->data, buffer->size, buffer->capacity);
}

/* Takes the buffer for an array of float, int32 or int64. */
static void mutate_element(fuzz_buffer *buffer)
{
    const uint64_t integer = odd_integer();
    const float real = odd_float();
    const size_t size = buffer->size % 8 == 0 && below(3) ? 8 : 4;

    if (buffer->size >= size)
        memcpy(buffer->data + below(buffer->size / size) * size,
               size == 4 && below(2) ? (const void *)&real : &integer, size);
}

/* ---- Pieces of earlier files, by their role, such as "an op's type" or "an attribute" ---- */

typedef struct piece {
    uint8_t data[254];
    uint16_t size;
} piece;

static piece *any_piece(size_t role)
{
    static piece pieces[509][16];
    return &pieces[role % OAR_LENGTH(pieces)][below(OAR_LENGTH(*pieces))];
}

/* Drops a piece, or puts another of its role before it or in its place. */
static void trade(fuzz_buffer *buffer, size_t start, size_t end, size_t role)
{
    const piece *other = any_piece(role);
    const size_t way = below(4);

    splice(buffer, start, way == 0 ? start : end, other->data, way == 1 ? 0 : other->size);
}

static void remember(const fuzz_buffer *buffer, size_t start, size_t end, size_t role)
{
    piece *kept = any_piece(role);

    if (end - start <= sizeof kept->data)
        memcpy(kept->data, buffer->data + start, kept->size = (uint16_t)(end - start));
}

/* ---- Protobuf, with no schema ---- */

enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5 };

typedef struct field {
    uint64_t tag;
    size_t start, after_tag, payload, end;
} field;

static bool read_varint(const fuzz_buffer *message, size_t *at, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && *at < message->size; shift += 7) {
        *value |= (uint64_t)(message->data[*at] & 127) << shift;
        if (message->data[(*at)++] < 128)
            return true;
    }
    return false;
}

static void splice_varint(fuzz_buffer *message, size_t start, size_t end, uint64_t value)
{
    uint8_t bytes[10];
    size_t size = 0;

    for (; value >= 128; value >>= 7)
        bytes[size++] = (uint8_t)value | 128;
    bytes[size++] = (uint8_t)value;
    splice(message, start, end, bytes, size);
}

static bool read_field(const fuzz_buffer *message, size_t at, field *found)
{
    uint64_t value = 0;

    found->start = at;
    if (!read_varint(message, &at, &found->tag) || found->tag < 8)
        return false;
    found->after_tag = at;

    const int type = (int)(found->tag % 8);
    if (type != FIXED64 && type != FIXED32 &&
        ((type != VARINT && type != BYTES) || !read_varint(message, &at, &value)))
        return false;

    const uint64_t size = type == BYTES ? value : type == FIXED64 ? 8 : type == FIXED32 ? 4 : 0;
    found->payload = at;
    found->end = at + size;
    return size <= message->size - at;
}

/* Any field, or the one around any byte, so that both small and large ones get their turn. */
static bool choose_field(const fuzz_buffer *message, size_t role, field *chosen)
{
    const size_t byte = below(3) ? below(message->size) : SIZE_MAX;
    size_t count = 0;
    field next = {0};

    while (next.end < message->size) {
        if (!read_field(message, next.end, &next))
            return false;
        remember(message, next.start, next.end, role * 31 + next.tag);
        if (byte == SIZE_MAX ? below(++count) == 0 : next.start <= byte)
            *chosen = next;
    }
    return message->size > 0;
}

static void mutate_message(fuzz_buffer *message, size_t role);

static void mutate_payload(fuzz_buffer *message, const field *chosen, size_t role)
{
    const size_t size = chosen->end - chosen->payload;
    const size_t capacity = size + message->capacity - message->size;
    fuzz_buffer inner = {malloc(capacity + 1), size, capacity};

    fuzz_require(inner.data, "memory for a field");
    memcpy(inner.data, message->data + chosen->payload, size);
    if (chosen->tag % 8 == BYTES)
        mutate_message(&inner, role);
    else
        mutate_element(&inner);

    splice(message, chosen->payload, chosen->end, inner.data, inner.size);
    if (chosen->tag % 8 == BYTES)
        splice_varint(message, chosen->after_tag, chosen->payload, inner.size);
    free(inner.data);
}

static bool is_name(const fuzz_buffer *message, const field *chosen)
{
    size_t at = chosen->payload;

    while (at < chosen->end && isgraph(message->data[at]))
        at++;
    return chosen->tag % 8 == BYTES && at == chosen->end;
}

static void mutate_message(fuzz_buffer *message, size_t role)
{
    field chosen = {0};

    if (!choose_field(message, role, &chosen)) {
        if (message->size % 4 == 0 && message->size && below(8))
            mutate_element(message);
        else if (message->capacity)
            mutate_bytes(message);
        return;
    }

    role = role * 31 + chosen.tag;
    if (is_name(message, &chosen) ? below(8) != 0 : below(8) == 0)
        trade(message, chosen.start, chosen.end, role);
    else if (chosen.tag % 8 == VARINT)
        splice_varint(message, chosen.after_tag, chosen.end, odd_integer());
    else
        mutate_payload(message, &chosen, role);
}

/* ---- JSON ---- */

/* Where the value that starts at `at` ends. */
static size_t value_end(const fuzz_buffer *text, size_t at)
{
    bool is_quoted = false;

    for (int depth = 0; at < text->size; at++) {
        const uint8_t letter = text->data[at];

        is_quoted ^= letter == '"';
        if (!is_quoted && depth == 0 && strchr(",]}", letter))
            break;
        depth +=
            is_quoted ? 0 : (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    }
    return at;
}

typedef struct value {
    size_t start, end, role;
} value;

/* A value's role is the text before it, which mostly holds its key. */
static value any_value(const fuzz_buffer *text)
{
    value found = {.start = below(text->size)};

    while (found.start < text->size && !strchr(":[", text->data[found.start++]))
        continue;
    for (size_t at = found.start - OAR_MIN(found.start, 4); at < found.start; at++)
        found.role = found.role * 31 + text->data[at];
    found.end = value_end(text, found.start);

    /* On to a later item of a list. */
    while (found.start && text->data[found.start - 1] != ':' && found.end < text->size &&
           text->data[found.end] == ',' && below(3))
        found.end = value_end(text, found.start = found.end + 1);
    return found;
}

static void mutate_json(fuzz_buffer *text)
{
    value chosen = {0};
    char number[32];

    for (int i = 0; i < 8; i++) {
        chosen = any_value(text);
        remember(text, chosen.start, chosen.end, chosen.role);
        if (chosen.end > chosen.start && isdigit(text->data[chosen.end - 1]) && below(4)) {
            const int size =
                below(4) ? snprintf(number, sizeof number, "%" PRId64, (int64_t)odd_integer())
                         : snprintf(number, sizeof number, "%.1e", odd_float());
            splice(text, chosen.start, chosen.end, number, size);
            return;
        }
    }

    const piece *other = any_piece(chosen.role);
    const bool is_item = chosen.start && text->data[chosen.start - 1] != ':';
    if (is_item && other->size && below(3) == 0) {
        splice(text, chosen.start, chosen.start, ",", 1);
        chosen.end = chosen.start;
    } else if (is_item && below(2) && chosen.end < text->size) {
        splice(text, chosen.start, chosen.end + (text->data[chosen.end] == ','), "", 0);
        return;
    }
    splice(text, chosen.start, chosen.end, other->data, other->size);
}

void fuzz_mutate(fuzz_buffer *file, fuzz_syntax syntax, unsigned seed)
{
    state = seed;
    if (below(syntax == FUZZ_BYTES ? 2 : 16) == 0)
        mutate_bytes(file);
    else if (syntax == FUZZ_PROTOBUF)
        mutate_message(file, 0);
    else if (syntax == FUZZ_JSON)
        mutate_json(file);
    else
        mutate_element(file);
}

/* Writes the network as ONNX, so that both engines read the same bytes. The numbers of the fields
 * are those of onnx.proto. */
#include "clones.h"
#include "measuring.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define FLOAT_TYPE 1

/* ---- Protocol buffers ---- */

static void append(bytes *to, const void *data, size_t size)
{
    char *larger = realloc(to->data, to->size + size);

    if (!larger)
        errx(1, "out of memory");
    memcpy(larger + to->size, data, size);
    *to = (bytes){larger, to->size + size};
}

static void append_varint(bytes *to, size_t value)
{
    for (; value >= 0x80; value >>= 7)
        append(to, &(uint8_t){value | 0x80}, 1);
    append(to, &(uint8_t){value}, 1);
}

static void put_number(bytes *to, size_t field, size_t value)
{
    append_varint(to, field << 3);
    append_varint(to, value);
}

static void put_data(bytes *to, size_t field, const void *data, size_t size)
{
    append_varint(to, field << 3 | 2);
    append_varint(to, size);
    append(to, data, size);
}

static void put_text(bytes *to, size_t field, const char *text)
{
    put_data(to, field, text, strlen(text));
}

/* Uses up `message`. */
static void put_message(bytes *to, size_t field, bytes message)
{
    put_data(to, field, message.data, message.size);
    free(message.data);
}

/* ---- ONNX's messages ---- */

static bytes row_of(const char *name, size_t length)
{
    bytes value = {0}, type = {0}, tensor = {0}, shape = {0};

    for (int axis = 0; axis < 2; axis++) {
        bytes dimension = {0};
        put_number(&dimension, 1, axis ? length : 1);
        put_message(&shape, 1, dimension);
    }
    put_number(&tensor, 1, FLOAT_TYPE);
    put_message(&tensor, 2, shape);
    put_message(&type, 1, tensor);
    put_text(&value, 1, name);
    put_message(&value, 2, type);
    return value;
}

/* With one row, a vector. */
static bytes weight(const char *name, size_t rows, size_t columns)
{
    unsigned short seed[3] = {1, rows, columns};
    float *values = allocate(rows * columns, sizeof *values);
    bytes tensor = {0};

    for (size_t i = 0; i < rows * columns; i++)
        values[i] = (float)(erand48(seed) - 0.5) / 4;
    if (rows > 1)
        put_number(&tensor, 1, rows);
    put_number(&tensor, 1, columns);
    put_number(&tensor, 2, FLOAT_TYPE);
    put_text(&tensor, 8, name);
    put_data(&tensor, 9, values, rows * columns * sizeof *values);
    free(values);
    return tensor;
}

static bytes node(const char *output, const char *op, const char *const inputs[3])
{
    bytes made = {0};

    for (int i = 0; i < 3 && inputs[i]; i++)
        put_text(&made, 1, inputs[i]);
    put_text(&made, 2, output);
    put_text(&made, 4, op);
    return made;
}

bytes write_network(void)
{
    bytes model = {0}, graph = {0}, op_set = {0};

    put_message(&graph, 1, node("sums", "Gemm", (const char *[3]){"x", "w1", "b1"}));
    put_message(&graph, 1, node("hidden", "Relu", (const char *[3]){"sums"}));
    put_message(&graph, 1, node("logits", "Gemm", (const char *[3]){"hidden", "w2", "b2"}));
    put_message(&graph, 1, node("y", "Softmax", (const char *[3]){"logits"}));
    put_text(&graph, 2, "digits");
    put_message(&graph, 5, weight("w1", INPUTS, HIDDEN));
    put_message(&graph, 5, weight("b1", 1, HIDDEN));
    put_message(&graph, 5, weight("w2", HIDDEN, CLASSES));
    put_message(&graph, 5, weight("b2", 1, CLASSES));
    put_message(&graph, 11, row_of("x", INPUTS));
    put_message(&graph, 12, row_of("y", CLASSES));

    put_number(&op_set, 2, 13);
    put_number(&model, 1, 8); /* the version of the format */
    put_message(&model, 7, graph);
    put_message(&model, 8, op_set);
    return model;
}

/* What the programs share. They are C and C++ at once, and run in a folder with a model.
 * Their arguments are the flags for paddle_init, and they print each matrix as a named line. */
#ifndef TESTS_CAPI_COMMON_H
#define TESTS_CAPI_COMMON_H

#include <paddle/capi.h>

#include <stdio.h>
#include <stdlib.h>

static inline void expect(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: not %s (last error: %s)\n", line, text, oar_paddle_last_error());
    exit(1);
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define GIVES(code, call) EXPECT((call) == (code))
#define CHECK(call) GIVES(kPD_NO_ERROR, call)

/* The caller frees it. */
static inline void *read_file(const char *path, int *size)
{
    FILE *file = fopen(path, "rb");

    EXPECT(file && fseek(file, 0, SEEK_END) == 0);
    *size = (int)ftell(file);

    void *data = malloc((size_t)*size + 1);
    EXPECT(data && fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, *size, file) == (size_t)*size);
    fclose(file);
    return data;
}

/* On the parameters of `origin`, unless that is NULL. */
static inline paddle_gradient_machine open_machine(const char *path, paddle_gradient_machine origin)
{
    paddle_gradient_machine machine;
    int size;
    void *config = read_file(path, &size);

    CHECK(origin ? paddle_gradient_machine_create_shared_param(origin, config, size, &machine)
                 : paddle_gradient_machine_create_for_inference(&machine, config, size));
    free(config);
    return machine;
}

static inline paddle_gradient_machine open_loaded_machine(void)
{
    paddle_gradient_machine machine = open_machine("trainer_config.bin", NULL);

    CHECK(paddle_gradient_machine_load_parameter_from_disk(machine, "."));
    return machine;
}

/* One argument, which alone keeps the matrix. */
static inline paddle_arguments wrap_matrix(paddle_matrix matrix)
{
    paddle_arguments arguments = paddle_arguments_create_none();

    CHECK(paddle_arguments_resize(arguments, 1));
    CHECK(paddle_arguments_set_value(arguments, 0, matrix));
    CHECK(paddle_matrix_destroy(matrix));
    return arguments;
}

/* The floats in the file "x", as one argument. */
static inline paddle_arguments read_rows(uint64_t rows, bool use_gpu)
{
    int size;
    paddle_real *numbers = (paddle_real *)read_file("x", &size);
    paddle_matrix matrix = paddle_matrix_create(rows, size / sizeof *numbers / rows, use_gpu);

    CHECK(paddle_matrix_set_value(matrix, numbers));
    free(numbers);
    return wrap_matrix(matrix);
}

/* Valid as long as the argument holds its matrix. */
static inline paddle_real *numbers_of(paddle_arguments arguments, uint64_t index, uint64_t *height,
                                      uint64_t *width)
{
    paddle_matrix matrix = paddle_matrix_create_none();
    paddle_real *numbers;

    CHECK(paddle_arguments_get_value(arguments, index, matrix));
    CHECK(paddle_matrix_get_shape(matrix, height, width));
    CHECK(paddle_matrix_get_row(matrix, 0, &numbers));
    CHECK(paddle_matrix_destroy(matrix));
    return numbers;
}

static inline void print_argument(const char *name, paddle_arguments arguments, uint64_t index)
{
    uint64_t height, width;
    const paddle_real *numbers = numbers_of(arguments, index, &height, &width);

    printf("%s %d", name, (int)height);
    for (uint64_t i = 0; i < height * width; i++)
        printf(" %.9g", numbers[i]);
    printf("\n");
}

static inline void print_forward(const char *name, paddle_gradient_machine machine,
                                 paddle_arguments inputs, bool is_training)
{
    paddle_arguments outputs = paddle_arguments_create_none();

    CHECK(paddle_gradient_machine_forward(machine, inputs, outputs, is_training));
    print_argument(name, outputs, 0);
    CHECK(paddle_arguments_destroy(outputs));
}

static inline void print_layer(const char *layer, paddle_gradient_machine machine)
{
    paddle_arguments outputs = paddle_arguments_create_none();

    CHECK(paddle_arguments_resize(outputs, 2));
    CHECK(paddle_gradient_machine_get_layer_output(machine, layer, outputs));
    print_argument(layer, outputs, 2);
    CHECK(paddle_arguments_destroy(outputs));
}

#endif

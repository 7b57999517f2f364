/* A sparse matrix from the files "offsets", "columns", "values" and "width": as it is, binary, and
 * without entries. */
#include "common.h"

int main(int argc, char **argv)
{
    static const char *const names[] = {"valued", "binary", "empty"};
    int offset_bytes, column_bytes, size;
    int *offsets = (int *)read_file("offsets", &offset_bytes);
    int *columns = (int *)read_file("columns", &column_bytes);
    int *width = (int *)read_file("width", &size);
    float *values = (float *)read_file("values", &size);
    const uint64_t height = offset_bytes / sizeof(int) - 1, count = column_bytes / sizeof(int);

    CHECK(paddle_init(argc - 1, argv + 1));

    paddle_gradient_machine machine = open_loaded_machine();
    for (int i = 0; i < 3; i++) {
        const bool is_binary = i == 1;
        paddle_matrix matrix = paddle_matrix_create_sparse(height, *width, count, is_binary, false);

        if (i < 2)
            CHECK(paddle_matrix_sparse_copy_from(matrix, offsets, height + 1, columns, count,
                                                 is_binary ? NULL : values, is_binary ? 0 : count));

        paddle_arguments inputs = wrap_matrix(matrix);
        print_forward(names[i], machine, inputs, false);
        CHECK(paddle_arguments_destroy(inputs));
    }

    CHECK(paddle_gradient_machine_destroy(machine));
    free(offsets);
    free(columns);
    free(width);
    free(values);
    return 0;
}

/* The sharing rules and the error codes, on the dense network. */
#include "common.h"

#include <string.h>

#define BECAUSE(words) EXPECT(strstr(oar_paddle_last_error(), words) != NULL)

static void check_codes_and_flags(void)
{
    char *flags[] = {"--use_gpu=maybe", "--trainer_count=4", "-nouse_gpu", "--seed", "5"};

    EXPECT(kPD_NULLPTR == 1 && kPD_OUT_OF_RANGE == 2 && kPD_PROTOBUF_ERROR == 3);
    EXPECT(kPD_NO_ERROR == 0 && kPD_NOT_SUPPORTED == 4 && kPD_UNDEFINED_ERROR == -1);
    EXPECT(strcmp(paddle_error_string(kPD_NO_ERROR), "") == 0);
    EXPECT(strcmp(paddle_error_string(kPD_OUT_OF_RANGE), "out of range error") == 0);
    EXPECT(strcmp(paddle_error_string(kPD_UNDEFINED_ERROR), "undefined error") == 0);
    GIVES(kPD_OUT_OF_RANGE, paddle_init(1, flags));
    GIVES(kPD_NULLPTR, paddle_init(1, NULL));
    CHECK(paddle_init(4, flags + 1));
    CHECK(paddle_init(0, NULL));
}

/* `bad` is NULL, or a machine, which none of these functions takes. */
static void check_bad_handle(void *bad)
{
    paddle_real number = 0, *row;
    uint64_t count;
    int zero = 0, *integers;
    const paddle_error codes[] = {
        paddle_matrix_destroy(bad),
        paddle_matrix_set_row(bad, 0, &number),
        paddle_matrix_get_row(bad, 0, &row),
        paddle_matrix_set_value(bad, &number),
        paddle_matrix_get_value(bad, &number),
        paddle_matrix_get_shape(bad, &count, &count),
        paddle_matrix_sparse_copy_from(bad, &zero, 1, &zero, 0, NULL, 0),
        paddle_ivector_destroy(bad),
        paddle_ivector_get(bad, &integers),
        paddle_ivector_resize(bad, 1),
        paddle_ivector_get_size(bad, &count),
        paddle_arguments_destroy(bad),
        paddle_arguments_get_size(bad, &count),
        paddle_arguments_resize(bad, 1),
        paddle_arguments_set_value(bad, 0, bad),
        paddle_arguments_get_value(bad, 0, bad),
        paddle_arguments_set_ids(bad, 0, bad),
        paddle_arguments_get_ids(bad, 0, bad),
        paddle_arguments_set_frame_shape(bad, 0, 1, 1),
        paddle_arguments_set_sequence_start_pos(bad, 0, 0, bad),
        paddle_arguments_get_sequence_start_pos(bad, 0, 0, bad),
        paddle_gradient_machine_create_for_inference(&(void *){0}, NULL, 1),
        paddle_gradient_machine_create_for_inference(NULL, &zero, 1),
        paddle_gradient_machine_create_for_inference_with_parameters(&(void *){0}, NULL, 1),
        paddle_gradient_machine_create_shared_param(bad, NULL, 1, &(void *){0}),
        paddle_gradient_machine_load_parameter_from_disk(bad, NULL),
        paddle_gradient_machine_randomize_param(NULL),
        paddle_gradient_machine_forward(bad, bad, bad, false),
        paddle_gradient_machine_get_layer_output(bad, "prob", bad),
        paddle_gradient_machine_release_layer_output(NULL),
        paddle_gradient_machine_destroy(NULL),
    };

    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        GIVES(kPD_NULLPTR, codes[i]);
}

static void check_matrices(void)
{
    paddle_matrix matrix = paddle_matrix_create(2, 3, false), other = paddle_matrix_create_none();
    paddle_real row[] = {1, 2, 3}, all[6], *first, *again;

    GIVES(kPD_NULLPTR, paddle_matrix_get_row(other, 0, &first));
    GIVES(kPD_OUT_OF_RANGE, paddle_matrix_set_row(matrix, 2, row));
    CHECK(paddle_matrix_set_row(matrix, 1, row));
    CHECK(paddle_matrix_get_row(matrix, 0, &first));
    first[1] = 7;

    paddle_arguments arguments = wrap_matrix(matrix);
    GIVES(kPD_OUT_OF_RANGE, paddle_arguments_get_value(arguments, 1, other));
    CHECK(paddle_arguments_value(arguments, 0, other));
    CHECK(paddle_arguments_destroy(arguments));
    CHECK(paddle_matrix_get_row(other, 0, &again));
    CHECK(paddle_matrix_get_value(other, all));
    EXPECT(again == first && all[0] == 0 && all[1] == 7 && all[5] == 3);
    GIVES(kPD_NOT_SUPPORTED,
          paddle_matrix_sparse_copy_from(other, (int[]){0}, 1, NULL, 0, NULL, 0));
    CHECK(paddle_matrix_destroy(other));
    EXPECT(!paddle_matrix_create(1ULL << 40, 1ULL << 40, false));
}

static void check_sparse_matrices(void)
{
    paddle_matrix matrix = paddle_matrix_create_sparse(2, 5, 2, false, false);
    int offsets[] = {0, 1, 2}, falling[] = {0, 3, 2}, columns[] = {4, 0, 5, -1, 0};
    float values[] = {1, 2};

    CHECK(paddle_matrix_sparse_copy_from(matrix, offsets, 3, columns, 2, values, 2));
    GIVES(kPD_OUT_OF_RANGE,
          paddle_matrix_sparse_copy_from(matrix, offsets, 2, columns, 1, values, 1));
    GIVES(kPD_OUT_OF_RANGE,
          paddle_matrix_sparse_copy_from(matrix, falling, 3, columns, 2, values, 2));
    GIVES(kPD_OUT_OF_RANGE,
          paddle_matrix_sparse_copy_from(matrix, offsets, 3, columns, 2, NULL, 0));
    for (int i = 1; i <= 3; i++)
        GIVES(kPD_OUT_OF_RANGE,
              paddle_matrix_sparse_copy_from(matrix, offsets, 3, columns + i, 2, values, 2));
    GIVES(kPD_NOT_SUPPORTED, paddle_matrix_get_value(matrix, values));
    CHECK(paddle_matrix_destroy(matrix));
}

static void check_vectors(void)
{
    int own[] = {4, 5}, *seen;
    paddle_ivector vector = paddle_ivector_create(own, 2, false, false),
                   other = paddle_ivector_create_none();
    paddle_arguments arguments = paddle_arguments_create_none();
    uint64_t count;

    CHECK(paddle_arguments_resize(arguments, 1));
    GIVES(kPD_NULLPTR, paddle_arguments_set_ids(arguments, 0, other));
    GIVES(kPD_OUT_OF_RANGE, paddle_arguments_set_sequence_start_pos(arguments, 0, 2, vector));
    GIVES(kPD_OUT_OF_RANGE,
          paddle_arguments_get_sequence_start_pos(arguments, 0, UINT32_MAX, other));
    GIVES(kPD_OUT_OF_RANGE, paddle_arguments_resize(arguments, UINT64_MAX));
    CHECK(paddle_arguments_set_ids(arguments, 0, vector));
    CHECK(paddle_arguments_get_ids(arguments, 0, other));
    CHECK(paddle_ivector_get(other, &seen));
    EXPECT(seen == own);

    CHECK(paddle_ivector_resize(vector, 3));
    CHECK(paddle_ivector_destroy(vector));
    CHECK(paddle_arguments_destroy(arguments));
    CHECK(paddle_ivector_get(other, &seen));
    CHECK(paddle_ivector_get_size(other, &count));
    EXPECT(count == 3 && seen[1] == 5 && seen[2] == 0);
    CHECK(paddle_ivector_destroy(other));
}

/* `cut` bytes are left out at the end. */
static void check_config(paddle_gradient_machine origin, const char *path, int cut,
                         paddle_error code)
{
    paddle_gradient_machine machine = origin;
    int size;
    void *file = read_file(path, &size);

    size -= cut;
    GIVES(code, paddle_gradient_machine_create_for_inference(&machine, file, size));
    GIVES(code, paddle_gradient_machine_create_for_inference_with_parameters(&machine, file,
                                                                             size < 0 ? 0 : size));
    GIVES(code, paddle_gradient_machine_create_shared_param(origin, file, size, &machine));
    EXPECT(!machine);
    free(file);
}

static void check_forward(paddle_gradient_machine machine)
{
    paddle_arguments inputs = read_rows(3, false), wider = read_rows(1, false);
    paddle_arguments outputs = paddle_arguments_create_none();
    uint64_t count;

    GIVES(kPD_UNDEFINED_ERROR, paddle_gradient_machine_forward(machine, inputs, outputs, false));
    BECAUSE("no parameters");
    CHECK(paddle_gradient_machine_load_parameter_from_disk(machine, "."));
    GIVES(kPD_UNDEFINED_ERROR, paddle_gradient_machine_load_parameter_from_disk(machine, "broken"));
    BECAUSE("prob.b");
    GIVES(kPD_UNDEFINED_ERROR, paddle_gradient_machine_get_layer_output(machine, "prob", outputs));
    GIVES(kPD_OUT_OF_RANGE, paddle_gradient_machine_forward(machine, outputs, outputs, false));
    GIVES(kPD_OUT_OF_RANGE, paddle_gradient_machine_forward(machine, wider, outputs, false));
    BECAUSE("784");
    CHECK(paddle_arguments_resize(outputs, 1));
    GIVES(kPD_NULLPTR, paddle_gradient_machine_forward(machine, outputs, outputs, false));

    CHECK(paddle_arguments_resize(outputs, 5));
    CHECK(paddle_gradient_machine_forward(machine, inputs, outputs, false));
    GIVES(kPD_OUT_OF_RANGE, paddle_gradient_machine_get_layer_output(machine, "nothing", outputs));
    BECAUSE("nothing");
    CHECK(paddle_arguments_get_size(outputs, &count));
    EXPECT(count == 1);

    const paddle_real *numbers = numbers_of(outputs, 0, NULL, NULL);
    CHECK(paddle_gradient_machine_forward(machine, inputs, outputs, false));
    EXPECT(numbers_of(outputs, 0, NULL, NULL) == numbers);
    CHECK(paddle_gradient_machine_destroy(machine));
    print_argument("prob", outputs, 0);

    CHECK(paddle_arguments_destroy(inputs));
    CHECK(paddle_arguments_destroy(wider));
    CHECK(paddle_arguments_destroy(outputs));
}

int main(void)
{
    paddle_gradient_machine machine = open_machine("trainer_config.bin", NULL);

    check_codes_and_flags();
    check_bad_handle(NULL);
    check_bad_handle(machine);
    check_matrices();
    check_sparse_matrices();
    check_vectors();
    check_config(machine, "trainer_config.bin", 1, kPD_PROTOBUF_ERROR);
    check_config(machine, "trainer_config.bin", 1 << 20, kPD_PROTOBUF_ERROR);
    check_config(machine, "x", 0, kPD_PROTOBUF_ERROR);
    check_config(machine, "fluid/__model__", 0, kPD_PROTOBUF_ERROR);
    check_config(machine, "unsupported.bin", 0, kPD_NOT_SUPPORTED);
    BECAUSE("crf");
    check_forward(machine);
    return 0;
}

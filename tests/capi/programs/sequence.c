/* Nine word ids as one sentence, as two, and as two with parts. */
#include "common.h"

#include <string.h>

static void set_starts(paddle_arguments inputs, uint32_t level, int *starts, uint64_t count)
{
    paddle_ivector vector = paddle_ivector_create(starts, count, true, false);

    CHECK(paddle_arguments_set_sequence_start_pos(inputs, 0, level, vector));
    CHECK(paddle_ivector_destroy(vector));
}

static void expect_starts(paddle_arguments outputs, uint32_t level, const int *expected,
                          uint64_t count)
{
    paddle_ivector vector = paddle_ivector_create_none();
    uint64_t size;
    int *starts;

    CHECK(paddle_arguments_get_sequence_start_pos(outputs, 0, level, vector));
    CHECK(paddle_ivector_get_size(vector, &size));
    CHECK(paddle_ivector_get(vector, &starts));
    EXPECT(size == count && memcmp(starts, expected, count * sizeof *starts) == 0);
    CHECK(paddle_ivector_destroy(vector));
}

int main(int argc, char **argv)
{
    int words[] = {83, 48, 20, 84, 394, 853, 64, 53, 0};
    int one[] = {0, 9}, two[] = {0, 4, 9}, parts[] = {0, 1, 4, 6, 9}, misfits[] = {0, 5, 9};

    CHECK(paddle_init(argc - 1, argv + 1));

    paddle_gradient_machine machine = open_loaded_machine();
    paddle_arguments inputs = paddle_arguments_create_none(),
                     outputs = paddle_arguments_create_none();
    paddle_ivector ids = paddle_ivector_create(words, 9, false, false);

    CHECK(paddle_arguments_resize(inputs, 1));
    CHECK(paddle_arguments_set_ids(inputs, 0, ids));
    CHECK(paddle_ivector_destroy(ids));
    words[8] = 2999; /* they were not copied */
    GIVES(kPD_OUT_OF_RANGE, paddle_gradient_machine_forward(machine, inputs, outputs, false));

    set_starts(inputs, 0, one, 2);
    print_forward("one", machine, inputs, false);
    set_starts(inputs, 0, two, 3);
    print_forward("two", machine, inputs, false);
    set_starts(inputs, 1, parts, 5);
    print_forward("nested", machine, inputs, false);

    CHECK(paddle_gradient_machine_get_layer_output(machine, "lstm", outputs));
    print_argument("lstm", outputs, 0);
    expect_starts(outputs, 0, two, 3);
    expect_starts(outputs, 1, parts, 5);

    words[0] = 3000;
    GIVES(kPD_OUT_OF_RANGE, paddle_gradient_machine_forward(machine, inputs, outputs, false));
    words[0] = -2;
    GIVES(kPD_OUT_OF_RANGE, paddle_gradient_machine_forward(machine, inputs, outputs, false));
    words[0] = 0;
    set_starts(inputs, 1, misfits, 3);
    GIVES(kPD_OUT_OF_RANGE, paddle_gradient_machine_forward(machine, inputs, outputs, false));

    CHECK(paddle_arguments_destroy(inputs));
    CHECK(paddle_arguments_destroy(outputs));
    CHECK(paddle_gradient_machine_destroy(machine));
    return 0;
}

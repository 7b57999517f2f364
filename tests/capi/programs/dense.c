/* Rows of numbers through a network, with parameters from each of the three sources. */
#include "common.h"

static paddle_gradient_machine open_merged(void)
{
    paddle_gradient_machine machine;
    int size;
    void *merged = read_file("merged", &size);

    CHECK(paddle_gradient_machine_create_for_inference_with_parameters(&machine, merged, size));
    free(merged);
    return machine;
}

int main(int argc, char **argv)
{
    CHECK(paddle_init(argc - 1, argv + 1));

    paddle_gradient_machine machine = open_loaded_machine(), merged = open_merged();
    paddle_arguments inputs = read_rows(3, false);

    print_forward("folder", machine, inputs, false);
    print_forward("merged", merged, inputs, false);

    CHECK(paddle_gradient_machine_randomize_param(merged));
    print_forward("random", merged, inputs, false);
    CHECK(paddle_gradient_machine_randomize_param(merged));
    print_forward("other_random", merged, inputs, false);

    /* Neither new inputs nor new parameters change what the last forward gave. */
    *numbers_of(inputs, 0, NULL, NULL) = 100;
    CHECK(paddle_gradient_machine_randomize_param(machine));
    print_layer("hidden", machine);
    print_layer("x", machine);
    print_layer("prob", machine);

    CHECK(paddle_gradient_machine_destroy(machine));
    CHECK(paddle_gradient_machine_destroy(merged));
    CHECK(paddle_arguments_destroy(inputs));
    return 0;
}

/* Images of 5 x 6 through batch norm and dropout, with the training flag off and on. */
#include "common.h"

int main(int argc, char **argv)
{
    CHECK(paddle_init(argc - 1, argv + 1));

    paddle_gradient_machine machine = open_loaded_machine();
    paddle_gradient_machine twin = open_machine("trainer_config.bin", machine);
    paddle_arguments inputs = read_rows(8, false);

    CHECK(paddle_arguments_set_frame_shape(inputs, 0, 5, 6));
    print_forward("inference", machine, inputs, false);
    print_forward("first", machine, inputs, true);
    print_forward("second", machine, inputs, true);
    print_layer("norm", machine);
    print_layer("dropped", machine);
    print_forward("twin", twin, inputs, true);

    CHECK(paddle_gradient_machine_release_layer_output(machine));
    print_forward("afterwards", machine, inputs, false);

    CHECK(paddle_arguments_destroy(inputs));
    CHECK(paddle_gradient_machine_destroy(machine));
    CHECK(paddle_gradient_machine_destroy(twin));
    return 0;
}

/* Threads on one set of parameters, which come after the machines and change while those run. */
#include "common.h"

#include <pthread.h>
#include <string.h>

enum { THREADS = 4, FORWARDS = 100, RELOADS = 4 };

static paddle_arguments inputs, answers[2]; /* for the parameters in "." and in "other" */

static bool are_equal(paddle_arguments a, paddle_arguments b)
{
    uint64_t height, width;
    const paddle_real *numbers = numbers_of(a, 0, &height, &width);

    return memcmp(numbers, numbers_of(b, 0, NULL, NULL), height * width * sizeof *numbers) == 0;
}

static void *work(void *machine)
{
    paddle_arguments outputs = paddle_arguments_create_none();

    CHECK(paddle_init_thread());
    for (int i = 0; i < FORWARDS; i++) {
        CHECK(paddle_gradient_machine_forward(machine, inputs, outputs, false));
        EXPECT(are_equal(outputs, answers[0]) || are_equal(outputs, answers[1]));
    }
    CHECK(paddle_arguments_destroy(outputs));
    return NULL;
}

static void load(paddle_gradient_machine machine, int which)
{
    CHECK(paddle_gradient_machine_load_parameter_from_disk(machine, which ? "other" : "."));
}

int main(int argc, char **argv)
{
    CHECK(paddle_init(argc - 1, argv + 1));

    paddle_gradient_machine origin = open_machine("trainer_config.bin", NULL), machines[THREADS];
    paddle_gradient_machine shorter = open_machine("shorter.bin", origin);
    pthread_t threads[THREADS];

    inputs = read_rows(3, true);
    for (int i = 0; i < THREADS; i++)
        machines[i] = open_machine("trainer_config.bin", origin);
    for (int i = 0; i < 2; i++) {
        load(origin, i);
        answers[i] = paddle_arguments_create_none();
        CHECK(paddle_gradient_machine_forward(machines[0], inputs, answers[i], false));
        print_argument(i ? "second" : "first", answers[i], 0);
    }
    print_forward("shorter_second", shorter, inputs, false);

    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, machines[i]) == 0);
    for (int i = 1; i <= RELOADS; i++)
        load(origin, i % 2);
    CHECK(paddle_gradient_machine_destroy(origin));
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);

    print_forward("shorter_first", shorter, inputs, false);
    for (int i = 0; i < THREADS; i++) {
        print_forward("last", machines[i], inputs, false);
        CHECK(paddle_gradient_machine_destroy(machines[i]));
    }
    CHECK(paddle_gradient_machine_destroy(shorter));
    CHECK(paddle_arguments_destroy(inputs));
    CHECK(paddle_arguments_destroy(answers[0]));
    CHECK(paddle_arguments_destroy(answers[1]));
    return 0;
}

/* Reductions on buffers that random shapes seldom reach. */
#include "opencl/driver.h"

typedef struct long_case {
    int32_t kind;
    uint32_t axes;
    oar_shape shape;
} long_case;

static void build_reduction(test_network *net)
{
    const long_case *c = net->context;
    test_output(net, oar__reduce(net->graph, c->kind, net->inputs[0], c->axes, true));
}

/* Along the rows and across them, in quads and not, and over axes that lie apart. */
static const long_case long_cases[] = {
    {OAR_REDUCE_MEAN, 1, {2, {2000, 24}}},
    {OAR_REDUCE_MAX, 1, {2, {2001, 7}}},
    {OAR_REDUCE_SUM, 5, {3, {90, 3, 260}}},
    {OAR_REDUCE_MIN, 1, {1, {6001}}},
};

TEST_EACH(a_few_long_reductions_are_cut_into_parts, index,
          2 * sizeof long_cases / sizeof *long_cases)
{
    const long_case *c = &long_cases[index / 2];
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_reduction, .context = c},
                                        EITHER_BUFFERS(index % 2),
                                        test_random_tensor(1, c->shape)));
}

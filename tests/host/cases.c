#include "host/cases.h"

#include "base/shape.h"
#include "graph/op_table.h"
#include "support/running.h"

#include <inttypes.h>

int case_count(void)
{
    return test_is_full() ? 1000 : 100;
}

/* ---- Running ---- */

static void build_case(test_network *net)
{
    const op_case *one = net->context;
    const oar_value *operands[OAR_LENGTH(one->inputs)] = {0};
    size_t given = 0;

    for (size_t i = 0; i < OAR_LENGTH(operands); i++)
        if (one->inputs[i].dtype)
            operands[i] = net->inputs[given++];

    const size_t all = oar__op_entry(one->op)->input_count;
    const oar_node *node =
        oar__add_node(net->graph, one->op, &one->attrs, operands, all ? all : given,
                      one->dtype ? one->dtype : one->inputs[0].dtype, &one->shape);
    for (uint32_t i = 0; i < node->output_count; i++)
        test_output(net, node->outputs[i]);
}

static size_t output_count(const op_case *one)
{
    if (one->op == OAR_OP_RECURRENT && one->attrs.recurrent.kind != OAR_RECURRENT_LSTM)
        return 2;
    return oar__op_entry(one->op)->output_count;
}

/* A predictor with the case's inputs set. */
static oar_predictor *prepare_case(const op_case *one, int32_t threads)
{
    test_recipe recipe = {.build = build_case, .context = one, .output_count = output_count(one)};
    const oar_tensor *inputs[OAR_LENGTH(one->inputs)];

    for (size_t i = 0; i < OAR_LENGTH(inputs); i++)
        if (one->inputs[i].dtype) {
            inputs[recipe.input_count] = &one->inputs[i];
            recipe.dtypes[recipe.input_count++] = one->inputs[i].dtype;
        }

    oar_model *model = test_model(&recipe);
    oar_predictor *predictor =
        test_predictor(model, TEST_OPTIONS(.places = "host", .strict = 1, .threads = threads,
                                           .disabled_passes = OAR_PASS_ALL));
    oar_model_destroy(model);
    for (size_t i = 0; i < recipe.input_count; i++)
        ASSERT_OK(oar_predictor_borrow_input(predictor, i, inputs[i]));
    return predictor;
}

static oar_tensor run_on_threads(const op_case *one, uint32_t output, int32_t threads)
{
#define NAME(id, name) #name,
    static const char *const op_names[] = {OAR_OPS(NAME)};
#undef NAME
    oar_predictor *predictor = prepare_case(one, threads);

    ASSERT_OK(oar_predictor_run(predictor));
    const oar_tensor result = test_copy_tensor(test_result(predictor, output));
    test_assert_ran_on(predictor, op_names[one->op], "host");
    oar_predictor_destroy(predictor);
    return result;
}

oar_tensor run_output(const op_case *one, uint32_t output)
{
    const oar_tensor result = run_on_threads(one, output, 1);

    ck_assert_msg(test_same_bits(run_on_threads(one, output, 3), result),
                  "threads change the result");
    return result;
}

oar_tensor run_case(const op_case *one)
{
    const oar_tensor result = run_output(one, 0);

    ck_assert_msg(oar_shape_equal(&result.shape, &one->shape), "the shape is %s, not %s",
                  OAR_SHAPE_TEXT(&result.shape), OAR_SHAPE_TEXT(&one->shape));
    return result;
}

void assert_fails(const op_case *one, oar_status status, const char *words)
{
    oar_predictor *predictor = prepare_case(one, 1);

    ASSERT_FAILS(oar_predictor_run(predictor), status, words);
    oar_predictor_destroy(predictor);
}

void assert_declined(const op_case *one, const char *words)
{
    assert_fails(one, OAR_UNSUPPORTED, words);
}

/* ---- Comparing ---- */

void assert_follows(const op_case *one, formula_fn *formula, double tolerance)
{
    const oar_tensor result = run_case(one);
    int64_t at[OAR_MAX_RANK] = {0};

    do {
        const double given = element_at(result, at), expected = formula(one, at);
        const bool is_near =
            isfinite(expected) && fabs(given - expected) <= tolerance * fmax(1, fabs(expected));

        if (!is_near && given != expected && !(isnan(given) && isnan(expected)))
            ck_abort_msg("element %" PRId64 " of %s, from %s %s, is %.17g and not %.17g",
                         position_of(&result.shape, at), OAR_SHAPE_TEXT(&result.shape),
                         oar_dtype_name(one->inputs[0].dtype),
                         OAR_SHAPE_TEXT(&one->inputs[0].shape), given, expected);
    } while (next_indices(&result.shape, at));
}

bool same_element(oar_tensor a, int64_t in_a, oar_tensor b, int64_t in_b)
{
    const size_t size = oar_dtype_size(a.dtype);
    return memcmp((const char *)a.data + in_a * size, (const char *)b.data + in_b * size, size) ==
           0;
}

void assert_elements(oar_tensor given, oar_tensor expected)
{
    const bool can_be_nan = expected.dtype == OAR_FLOAT32 || expected.dtype == OAR_FLOAT64;

    ck_assert_int_eq(given.dtype, expected.dtype);
    ck_assert_int_eq(oar_shape_count(&given.shape), oar_shape_count(&expected.shape));
    for (int64_t i = 0; i < oar_shape_count(&expected.shape); i++) {
        const double a = test_element(given, i), b = test_element(expected, i);

        if (!(can_be_nan && isnan(a) && isnan(b)) && !same_element(given, i, expected, i))
            ck_abort_msg("%s element %" PRId64 " is %.17g and not %.17g",
                         oar_dtype_name(given.dtype), i, a, b);
    }
}

/* ---- Indices ---- */

int64_t position_of(const oar_shape *shape, const int64_t *at)
{
    int64_t position = 0;

    for (int32_t axis = 0; axis < shape->rank; axis++)
        position = position * shape->dims[axis] + (shape->dims[axis] == 1 ? 0 : at[axis]);
    return position;
}

double element_at(oar_tensor tensor, const int64_t *at)
{
    return test_element(tensor, position_of(&tensor.shape, at));
}

bool next_indices(const oar_shape *shape, int64_t *at)
{
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        if (++at[axis] < shape->dims[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}

/* ---- Random operands ---- */

oar_shape random_shape(test_random *random, int32_t lowest_rank, int32_t highest_rank)
{
    oar_shape shape = {.rank = (int32_t)test_between(random, lowest_rank, highest_rank)};

    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = test_between(random, 1, shape.rank > 5 ? 3 : 6);
    if (shape.rank > 0 && test_chance(random, 60)) {
        int64_t *longest = &shape.dims[test_between(random, 0, shape.rank - 1)];
        *longest = 1;
        const int64_t room = 60000 / oar_shape_count(&shape);
        const int64_t wanted = TEST_PICK(random, 33, 64, 257, 700, 60000);
        *longest = OAR_MIN(wanted, room);
    }
    return shape;
}

oar_shape random_broadcast(test_random *random, oar_shape shape)
{
    for (int32_t axis = 0; axis < shape.rank; axis++)
        if (test_chance(random, 35))
            shape.dims[axis] = 1;
    return shape;
}

int64_t random_window(test_random *random, oar_window *window, int32_t axis, int64_t size)
{
    int64_t slack;

    do {
        window->sizes[axis] = (int32_t)TEST_PICK(random, 1, 1, 2, 3, 3, 5);
        window->strides[axis] = (int32_t)TEST_PICK(random, 1, 1, 2, 3);
        window->dilations[axis] = (int32_t)TEST_PICK(random, 1, 1, 2, 3);
        window->pads_begin[axis] = (int32_t)TEST_PICK(random, 0, 0, 1, 3);
        window->pads_end[axis] = (int32_t)TEST_PICK(random, 0, 0, 1, 3);
        slack = size + window->pads_begin[axis] + window->pads_end[axis] -
                (window->sizes[axis] - 1) * window->dilations[axis] - 1;
    } while (slack < 0);
    return slack;
}

oar_tensor random_tensor(test_random *random, oar_dtype dtype, oar_shape shape, double low,
                         double high)
{
    return test_tensor_in(test_arena(), random, dtype, shape, low, high);
}

oar_tensor whole_numbers(test_random *random, oar_dtype dtype, oar_shape shape, double low,
                         double high)
{
    const oar_tensor tensor = random_tensor(random, dtype, shape, low, high);

    for (int64_t i = 0; i < oar_shape_count(&shape); i++)
        test_set_element(tensor, i, floor(test_element(tensor, i)));
    return tensor;
}

oar_tensor random_bits(test_random *random, oar_dtype dtype, oar_shape shape)
{
    const oar_shape bytes = TEST_SHAPE((int64_t)oar__tensor_bytes(dtype, &shape));
    const oar_tensor noise =
        random_tensor(random, OAR_UINT8, bytes, 0, dtype == OAR_BOOL ? 1 : 255);

    return (oar_tensor){dtype, shape, noise.data};
}

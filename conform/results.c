/* Comparing a kernel's outputs with the reference's. */
#include "trials.h"

#include "subjects.h"

#include "base/elements.h"
#include "base/shape.h"
#include "graph/op_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_TAIL 64

typedef struct allowance {
    double error;
    double least_size; /* a result that is smaller than this, on average, counts as this large */
} allowance;

static double tolerance_of(oar_dtype precision)
{
    switch (precision) {
    case OAR_FLOAT16:
        return 4e-3;
    case OAR_BFLOAT16:
        return 2e-2;
    case OAR_INT8:
        return 3e-2;
    default:
        return 5e-5;
    }
}

static bool is_sum(const oar_node *node)
{
    return node->op == OAR_OP_REDUCE || node->op == OAR_OP_CUMSUM;
}

/* A sum is rounded at the size of its terms, however little of it is left. That shows in a result
 * of a few numbers, and in a product of low precision. */
static allowance allowance_of(const trial *t, const oar_value *value)
{
    const oar_dtype precision = t->scene->place->place.precision;
    const bool is_in_graph = is_graph(t->scene->subject);
    allowance allowed = {tolerance_of(precision), is_in_graph ? 0.1 : 0.001};

    if (t->scene->subject == OAR_OP_CONVERT)
        return (allowance){0, allowed.least_size};
    for (uint32_t i = 0; i < t->candidate->node_count; i++) {
        const oar_node *node = t->candidate->nodes[i];

        if (oar__is_product(node) && precision != OAR_FLOAT32)
            allowed.least_size = 0.25;
        if (node->op == OAR_OP_SNAP && is_in_graph) /* the last bit of a sum may move it a step */
            allowed.error = tolerance_of(OAR_INT8);
    }
    if (oar__is_half(value->dtype) && is_sum(t->candidate->nodes[0]))
        allowed.error = fmax(allowed.error, tolerance_of(value->dtype));
    allowed.error *= oar_shape_count(&value->shape) < 8 ? 10 : is_in_graph ? 2 : 1;
    return allowed;
}

static oar_tensor as_tensor(const oar_value *value, const void *data)
{
    return (oar_tensor){value->dtype, value->shape, (void *)data};
}

/* A copy in float64. */
static oar_tensor widen(scene *s, oar_tensor tensor)
{
    const int64_t count = oar_shape_count(&tensor.shape);
    double *numbers = SCENE_NEW(s, double, count);

    for (int64_t i = 0; i < count; i++)
        numbers[i] = test_element(tensor, i);
    return (oar_tensor){OAR_FLOAT64, tensor.shape, numbers};
}

/* ---- NaNs and infinities ---- */

/* The function that the node ends with. */
static int32_t last_function(const oar_node *node)
{
    if (node && oar__is_product(node))
        return node->attrs.epilogue.activation.kind;
    return node && node->op == OAR_OP_UNARY ? node->attrs.unary.kind : OAR_UNARY_IDENTITY;
}

/* A spoiled element is a NaN or an infinity, of which an activation may make anything. */
static bool is_excused(double given, double wanted, int32_t function, bool may_be_spoiled)
{
    const bool may_lose_nan = function == OAR_UNARY_RELU || function == OAR_UNARY_CLIP;

    if (isnan(wanted) && (isnan(given) || may_lose_nan))
        return true;
    return may_be_spoiled && (!isfinite(given) || function != OAR_UNARY_IDENTITY);
}

/* Clears, in both, the elements where the case's NaN or infinity has done what it may. */
static void excuse_special(const scene *s, oar_tensor out, oar_tensor expected)
{
    const int64_t spoiled = spoiled_sample(&s->drawn), count = oar_shape_count(&out.shape);
    const int64_t sample_size = oar_shape_product(&out.shape, 1, out.shape.rank);

    for (int64_t i = 0; i < count; i++)
        if (is_excused(test_element(out, i), test_element(expected, i), last_function(s->node),
                       i / sample_size == spoiled)) {
            test_set_element(out, i, 0);
            test_set_element(expected, i, 0);
        }
}

/* ---- Judging ---- */

static double mean_size(oar_tensor tensor)
{
    const int64_t count = oar_shape_count(&tensor.shape);
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        if (isfinite(test_element(tensor, i)))
            sum += test_element(tensor, i) * test_element(tensor, i);
    return fmax(sqrt(sum / (double)OAR_MAX(count, 1)), 0.001);
}

/* The elements that are further than `limit` from the reference. */
typedef struct strays {
    int64_t first, count;
} strays;

static strays find_strays(oar_tensor out, oar_tensor expected, double limit)
{
    strays far = {0};

    for (int64_t i = oar_shape_count(&out.shape); i-- > 0;) {
        const double given = test_element(out, i), wanted = test_element(expected, i);

        if (given != wanted && !(fabs(given - wanted) <= limit))
            far = (strays){i, far.count + 1};
    }
    return far;
}

static fault_kind judge(const trial *t, uint32_t index, const void *data,
                        char message[MESSAGE_SIZE])
{
    const oar_value *value = t->candidate->outputs[index].value;
    const bool has_special = t->scene->drawn.special.is_present && oar__is_float(value->dtype);
    oar_tensor out = as_tensor(value, data), expected = as_tensor(value, data_of(t->scene, value));

    if (has_special || oar__is_half(value->dtype)) {
        out = widen(t->scene, out);
        expected = widen(t->scene, expected);
    }
    if (has_special)
        excuse_special(t->scene, out, expected);

    const allowance allowed = allowance_of(t, value);
    const double size = mean_size(expected), error = test_error(out, expected);
    const double tolerance = allowed.error * fmax(1, allowed.least_size / size);

    if (error <= tolerance)
        return FAULT_NONE;

    const int64_t count = oar_shape_count(&value->shape);
    const strays far =
        find_strays(out, expected, oar__is_float(value->dtype) ? tolerance * size : 0);
    snprintf(message, MESSAGE_SIZE,
             "%" PRId64 " of the %" PRId64
             " elements of output %u differ from host's; the first, number %" PRId64
             ", is %g and not %g (error %.2g, where %.2g is allowed)",
             far.count, count, index, far.first, test_element(out, far.first),
             test_element(expected, far.first), error, tolerance);

    const int64_t rest = count - far.first;
    return far.first >= rest && rest < LONGEST_TAIL && far.count == rest ? FAULT_WRONG_TAIL
                                                                         : FAULT_WRONG_RESULT;
}

fault_kind judge_outputs(const trial *t, const void **outputs, char message[MESSAGE_SIZE])
{
    fault_kind fault = FAULT_NONE;

    for (uint32_t i = 0; i < t->candidate->output_count && !fault; i++)
        if (outputs[i])
            fault = judge(t, i, outputs[i], message);
    return fault;
}

bool are_same_outputs(const trial *t, const void **a, const void **b)
{
    for (uint32_t i = 0; i < t->candidate->output_count; i++) {
        const oar_value *value = t->candidate->outputs[i].value;

        if (value && !test_same_bits(as_tensor(value, a[i]), as_tensor(value, b[i])))
            return false;
    }
    return true;
}

#include "runtime/tolerance.h"

#include "base/elements.h"
#include "base/memory.h"
#include "graph/op_table.h"

#include <string.h>

/* Of the elements, at most one in so many may lie on the other side of a jump. */
#define ELEMENTS_PER_JUMP 100

/* A result that is smaller than this, on average, counts as this large. */
#define LEAST_MAGNITUDE 0.001

/* Tuning reads every tensor of every sample, so finite floats go in lanes that can be vectors. */
#define LANES 8

/* ---- What a step may do ---- */

/* About ten roundings to a 16-bit type. In float32, a long sum does far more than that. */
static double tolerance_of(oar_dtype precision)
{
    switch (precision) {
    case OAR_FLOAT16:
        return 5e-3;
    case OAR_BFLOAT16:
        return 4e-2;
    case OAR_INT8:
    case OAR_UINT8:
        return 1e-1;
    default:
        return 1e-4;
    }
}

static double coarsest(oar_copy *const *copies, uint32_t count, double tolerance)
{
    for (uint32_t i = 0; i < count; i++)
        if (copies[i] && oar__is_float(copies[i]->value->dtype))
            tolerance = OAR_MAX(tolerance, tolerance_of(copies[i]->form.dtype));
    return tolerance;
}

static bool is_stepwise(const oar_unary_attrs *function)
{
    return function->kind == OAR_UNARY_FLOOR || function->kind == OAR_UNARY_CEIL ||
           function->kind == OAR_UNARY_ROUND || function->kind == OAR_UNARY_SIGN;
}

/* The first node of a step sees the same numbers as the reference, so its own steps are exact. */
static bool has_jumps(const oar_node *node, bool is_first)
{
    switch (node->op) {
    case OAR_OP_QUANTIZE:
    case OAR_OP_SNAP:
    case OAR_OP_SUPPRESS:
    case OAR_OP_ROI_ALIGN:
        return true;
    case OAR_OP_GRID_SAMPLE:
        return node->attrs.grid_sample.kind == OAR_SAMPLE_NEAREST;
    case OAR_OP_UNARY:
        return !is_first && is_stepwise(&node->attrs.unary);
    case OAR_OP_CAST:
        return !is_first && !oar__is_float(node->outputs[0]->dtype);
    case OAR_OP_COMPARE:
    case OAR_OP_TOP_K:
        return !is_first;
    default:
        return oar__is_product(node) && is_stepwise(&node->attrs.epilogue.activation);
    }
}

/* A conversion belongs to a device and not to a place, so its forms alone count. */
oar_standard oar__standard_of(const oar_step *step, double max_error)
{
    const size_t node_count = step->report.node_count;
    double tolerance = tolerance_of(node_count ? step->work.place->place.precision : OAR_FLOAT32);

    tolerance = coarsest(step->inputs, step->input_count, tolerance);
    tolerance = coarsest(step->outputs, step->output_count, tolerance);

    oar_standard standard = {.tolerance = max_error ? max_error : tolerance};
    for (size_t i = 0; i < node_count; i++)
        standard.has_jumps |= has_jumps(oar__ordered_nodes(step->work.option)[i], i == 0);
    return standard;
}

static double norm_of(const oar_value *value, const void *const *data)
{
    long double sum = 0;

    for (int64_t i = 0, count = oar_shape_count(&value->shape); i < count; i++) {
        const long double number =
            oar__load_number(data[oar__value(value)->index], value->dtype, i);
        sum += number * number;
    }
    return (double)sqrtl(sum);
}

double oar__cancellation(const oar_step *step, const void *const *data)
{
    const size_t node_count = step->report.node_count;
    const oar_node *last =
        node_count ? oar__ordered_nodes(step->work.option)[node_count - 1] : NULL;

    if (!last || last->op != OAR_OP_REDUCE || last->inputs[0]->is_constant ||
        (last->attrs.reduce.kind != OAR_REDUCE_SUM && last->attrs.reduce.kind != OAR_REDUCE_MEAN))
        return 1;

    const double count = (double)oar_shape_count(&last->outputs[0]->shape);
    const double weight = last->attrs.reduce.kind == OAR_REDUCE_MEAN
                              ? count / (double)oar_shape_count(&last->inputs[0]->shape)
                              : 1;
    const double ratio = weight * norm_of(last->inputs[0], data) /
                         fmax(norm_of(last->outputs[0], data), LEAST_MAGNITUDE * sqrt(count));
    return isfinite(ratio) && ratio > 1 ? ratio : 1;
}

/* ---- What it did ---- */

typedef struct sums {
    long double difference, reference; /* of squares */
    int64_t far_count;
    bool overflows;
} sums;

static void add_pair(sums *sum, double got, double wanted, oar_standard standard)
{
    if (isfinite(got) && isfinite(wanted)) {
        const long double difference = (long double)got - wanted;
        sum->difference += difference * difference;
        sum->reference += (long double)wanted * wanted;
        sum->far_count +=
            fabs(got - wanted) > standard.tolerance * OAR_MAX(fabs(wanted), LEAST_MAGNITUDE);
    } else if (isfinite(wanted) ||
               !(standard.is_lenient || got == wanted || (isnan(got) && isnan(wanted)))) {
        sum->difference = INFINITY;
        sum->overflows |= isfinite(wanted) != 0;
        sum->far_count++;
    }
}

/* Adds the whole rows of lanes, unless a number is not finite. Returns how many pairs it added. */
static int64_t add_floats(sums *sum, const float *got, const float *wanted, int64_t count,
                          double tolerance)
{
    double differences[LANES] = {0}, references[LANES] = {0}, far_counts[LANES] = {0};
    sums all = {0};

    count -= count % LANES;
    for (int64_t at = 0; at < count; at += LANES) {
        for (int i = 0; i < LANES; i++) {
            const double size = fabs((double)wanted[at + i]);
            const double difference = fabs((double)got[at + i] - wanted[at + i]);
            const bool is_far =
                (difference > tolerance * size) & (difference > tolerance * LEAST_MAGNITUDE);

            differences[i] += difference * difference;
            references[i] += size * size;
            far_counts[i] += is_far ? 1.0 : 0.0;
        }
    }
    for (int i = 0; i < LANES; i++) {
        all.difference += differences[i];
        all.reference += references[i];
        all.far_count += (int64_t)far_counts[i];
    }
    if (!isfinite(all.difference))
        return 0;
    *sum = all;
    return count;
}

/* A double does not tell all int64 apart. */
static int64_t count_unequal(const char *a, const char *b, int64_t count, size_t size)
{
    int64_t unequal = 0;

    for (size_t at = 0; at < (size_t)count * size; at += size)
        unequal += memcmp(a + at, b + at, size) != 0;
    return unequal;
}

oar_distance oar__distance(const oar_value *value, const void *data, const void *reference,
                           oar_standard standard)
{
    const int64_t count = oar_shape_count(&value->shape);
    const bool is_real = oar__is_float(value->dtype);
    sums sum = {0};

    if (!count)
        return (oar_distance){0};

    const int64_t done = value->dtype == OAR_FLOAT32
                             ? add_floats(&sum, data, reference, count, standard.tolerance)
                             : 0;
    for (int64_t i = done; i < count; i++)
        add_pair(&sum, oar__load_number(data, value->dtype, i),
                 oar__load_number(reference, value->dtype, i), standard);
    if (!is_real)
        sum.far_count = count_unequal(data, reference, count, oar_dtype_size(value->dtype));

    const long double least = LEAST_MAGNITUDE * LEAST_MAGNITUDE * (double)count;
    const double error = (double)sqrtl(sum.difference / OAR_MAX(sum.reference, least));
    const int64_t excused = standard.has_jumps ? count / ELEMENTS_PER_JUMP : 0;
    return (oar_distance){error, sum.overflows,
                          sum.far_count > excused && (!is_real || error > standard.tolerance),
                          (double)sum.far_count / (double)count};
}

/* As add_floats, for a range. */
static int64_t span_floats(oar_range *range, const float *numbers, int64_t count)
{
    float least[LANES], greatest[LANES], zeros[LANES] = {0}; /* NaN, after what is not finite */
    oar_range all = *range;

    for (int i = 0; i < LANES; i++) {
        least[i] = INFINITY;
        greatest[i] = -INFINITY;
    }
    count -= count % LANES;
    for (int64_t at = 0; at < count; at += LANES) {
        for (int i = 0; i < LANES; i++) {
            least[i] = OAR_MIN(least[i], numbers[at + i]);
            greatest[i] = OAR_MAX(greatest[i], numbers[at + i]);
            zeros[i] *= numbers[at + i];
        }
    }
    for (int i = 0; i < LANES; i++) {
        if (isnan(zeros[i]))
            return 0;
        all = (oar_range){fmin(all.least, least[i]), fmax(all.greatest, greatest[i])};
    }
    *range = all;
    return count;
}

bool oar__find_range(const oar_value *value, const void *data, oar_range *range)
{
    const int64_t count = oar_shape_count(&value->shape);
    bool is_finite = true;

    *range = (oar_range){INFINITY, -INFINITY};

    const int64_t done = value->dtype == OAR_FLOAT32 ? span_floats(range, data, count) : 0;
    for (int64_t i = done; i < count; i++) {
        const double number = oar__load_number(data, value->dtype, i);
        if (isfinite(number))
            *range = (oar_range){OAR_MIN(range->least, number), OAR_MAX(range->greatest, number)};
        else
            is_finite = false;
    }
    if (range->least > range->greatest)
        *range = (oar_range){0, 0};
    return is_finite;
}

#include "summary.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_WHOLE_COUNT = 32, VALUES_PER_LINE = 8 };

static int64_t element_count(const summary *found)
{
    return oar_shape_count(&found->tensor->shape);
}

static summary measure(const oar_tensor *tensor)
{
    summary found = {.tensor = tensor, .minimum = INFINITY, .maximum = -INFINITY};

    for (int64_t i = 0, count = element_count(&found); i < count; i++) {
        const number value = get_element(tensor, i);
        if (!isfinite(value))
            continue;
        found.minimum = value < found.minimum ? value : found.minimum;
        found.maximum = value > found.maximum ? value : found.maximum;
        found.mean += value;
        found.finite_count++;
    }
    if (found.finite_count)
        found.mean /= found.finite_count;
    return found;
}

/* One sample's scores lie along axis 1, as in 1x1000 or 1x1000x1x1. */
static bool is_score_vector(const oar_tensor *tensor)
{
    const oar_shape *shape = &tensor->shape;
    return is_float_type(tensor->dtype) && shape->rank >= 2 && shape->dims[1] > 1 &&
           shape->dims[1] == oar_shape_count(shape);
}

static void rank_classes(summary *found)
{
    for (int64_t i = 0, count = element_count(found); i < count; i++) {
        const number score = get_element(found->tensor, i);
        int rank = found->top_count;

        if (isnan(score))
            continue;
        for (; rank > 0 && score > get_element(found->tensor, found->top[rank - 1]); rank--)
            if (rank < MAX_TOP_CLASSES)
                found->top[rank] = found->top[rank - 1];
        if (rank < MAX_TOP_CLASSES)
            found->top[rank] = i;
        found->top_count += found->top_count < MAX_TOP_CLASSES;
    }
}

summary summarize_output(const oar_tensor *tensor)
{
    summary found = measure(tensor);

    if (element_count(&found) <= MAX_WHOLE_COUNT)
        found.shown_count = element_count(&found);
    if (is_score_vector(tensor))
        rank_classes(&found);
    return found;
}

summary summarize_samples(const oar_tensor *tensor, int64_t count, int64_t stride)
{
    summary found = measure(tensor);
    const int64_t total = element_count(&found);

    found.stride = stride;
    found.shown_count = stride ? (total + stride - 1) / stride : count < total ? count : total;
    return found;
}

static int64_t shown_index(const summary *found, int64_t position)
{
    return found->stride ? position * found->stride
                         : position * element_count(found) / found->shown_count;
}

/* ---- As text ---- */

static void print_value(const summary *found, number value)
{
    print(is_float_type(found->tensor->dtype) ? "%.7Lg" : "%.0Lf", value);
}

static void print_range(const summary *found)
{
    if (!found->finite_count)
        return;
    print("  min ");
    print_value(found, found->minimum);
    print(", max ");
    print_value(found, found->maximum);
    print_line(", mean %.7Lg", found->mean);
}

/* A line holds one row of the tensor where that is short. */
static void print_whole(const summary *found)
{
    const oar_shape *shape = &found->tensor->shape;
    const int64_t row = shape->rank ? shape->dims[shape->rank - 1] : 1;
    const int64_t per_line = row > 1 && row <= 2 * VALUES_PER_LINE ? row : VALUES_PER_LINE;

    for (int64_t i = 0; i < found->shown_count; i++) {
        print("  ");
        print_value(found, get_element(found->tensor, i));
        if ((i + 1) % per_line == 0 || i + 1 == found->shown_count)
            end_line();
    }
}

static void print_samples(const summary *found)
{
    for (int64_t i = 0; i < found->shown_count; i++) {
        print("  [%" PRId64 "] ", shown_index(found, i));
        print_value(found, get_element(found->tensor, shown_index(found, i)));
        end_line();
    }
}

void print_summary(const summary *found)
{
    const int64_t count = element_count(found);

    if (found->shown_count == count) {
        print_whole(found);
    } else {
        print_range(found);
        if (found->finite_count < count)
            print_line("  NaN or infinite: %" PRId64 " of %" PRId64, count - found->finite_count,
                       count);
        print_samples(found);
    }
    for (int rank = 0; rank < found->top_count; rank++)
        print_line("  top %d: class %" PRId64 ", score %.7Lg", rank + 1, found->top[rank],
                   get_element(found->tensor, found->top[rank]));
}

/* ---- As JSON ---- */

static json_t *value_json(const summary *found, number value)
{
    return is_float_type(found->tensor->dtype) ? real_json((double)value)
                                               : json_integer((json_int_t)value);
}

static json_t *element_json(const summary *found, int64_t index)
{
    return value_json(found, get_element(found->tensor, index));
}

static void add_shown_json(const summary *found, json_t *object)
{
    const bool is_whole = found->shown_count == element_count(found);
    if (!is_whole && !found->shown_count)
        return;

    json_t *indices = json_array(), *values = json_array();
    for (int64_t i = 0; i < found->shown_count; i++) {
        json_array_append_new(indices, json_integer(shown_index(found, i)));
        json_array_append_new(values, element_json(found, shown_index(found, i)));
    }
    json_object_set_new(object, "indices", indices);
    json_object_set_new(object, "values", values);
}

void add_summary_json(const summary *found, json_t *object)
{
    if (found->finite_count) {
        json_object_set_new(object, "min", value_json(found, found->minimum));
        json_object_set_new(object, "max", value_json(found, found->maximum));
        json_object_set_new(object, "mean", real_json((double)found->mean));
    }
    json_object_set_new(object, "not_finite",
                        json_integer(element_count(found) - found->finite_count));
    add_shown_json(found, object);

    if (!found->top_count)
        return;
    json_t *top = json_array();
    for (int rank = 0; rank < found->top_count; rank++)
        json_array_append_new(top, json_pack("{sI so}", "class", (json_int_t)found->top[rank],
                                             "score", element_json(found, found->top[rank])));
    json_object_set_new(object, "top", top);
}

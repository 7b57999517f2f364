/* ONNX's Unique. The shapes of its results depend on every element, so it reads them as it is
 * lowered, and only the gathering is left for the run. */
#include "import/onnx/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"

#include <math.h>
#include <stdlib.h>

/* The slices to compare, as rows. Only one of the two arrays exists. */
typedef struct rows {
    const double *numbers;
    const int64_t *integers;
    int64_t count, width;
} rows;

typedef struct entry {
    const rows *all;
    int64_t row;
} entry;

/* All NaNs are one value, which comes last. */
static int compare_numbers(double a, double b)
{
    return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
}

static int compare_contents(const entry *a, const entry *b)
{
    const rows *all = a->all;
    int order = 0;

    for (int64_t i = 0; !order && i < all->width; i++) {
        const int64_t left = a->row * all->width + i, right = b->row * all->width + i;
        order = all->numbers ? compare_numbers(all->numbers[left], all->numbers[right])
                             : (all->integers[left] > all->integers[right]) -
                                   (all->integers[left] < all->integers[right]);
    }
    return order;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    const int order = compare_contents(a, b);

    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static rows read_rows(oar_graph *graph, const oar_value *x, int32_t axis)
{
    x = oar__as_matrix(graph, oar__move_axis(graph, x, axis, 0), 1);

    rows all = {.count = x->shape.dims[0], .width = x->shape.dims[1]};
    if (oar__is_float(x->dtype))
        all.numbers = oar__numbers(graph, x);
    else
        all.integers = oar__integers(graph, x);
    return all;
}

/* For each row, the first that equals it; and the rows in ascending order. */
static const entry *sort_rows(oar_graph *graph, const rows *all, int64_t *leaders)
{
    entry *sorted = OAR_ARRAY(graph, entry, (size_t)all->count);

    for (int64_t i = 0; i < all->count; i++)
        sorted[i] = (entry){all, i};
    qsort(sorted, (size_t)all->count, sizeof *sorted, compare_entries);
    for (int64_t i = 0; i < all->count; i++) {
        const bool is_new = !i || compare_contents(&sorted[i - 1], &sorted[i]);
        leaders[sorted[i].row] = is_new ? sorted[i].row : leaders[sorted[i - 1].row];
    }
    return sorted;
}

static const oar_value *vector_of(oar_graph *graph, const int64_t *integers, int64_t count)
{
    return oar__literal(graph, OAR_INT64, &(oar_shape){1, {count}}, integers);
}

static void lower_unique(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");

    if (!oar__is_given(op, "axis"))
        x = oar__as_vector(graph, x);

    const int32_t axis = oar__axis(graph, oar__integer(op, "axis", 0), x->shape.rank);
    const rows all = read_rows(graph, x, axis);
    int64_t *leaders = OAR_ARRAY(graph, int64_t, 4 * (size_t)all.count);
    int64_t *firsts = leaders + all.count, *groups = firsts + all.count,
            *sizes = groups + all.count;
    const entry *sorted = sort_rows(graph, &all, leaders);
    const bool is_sorted = oar__flag(op, "sorted", true);
    int64_t found = 0;

    for (int64_t i = 0; i < all.count; i++) {
        const int64_t row = is_sorted ? sorted[i].row : i;
        if (leaders[row] == row) {
            groups[row] = found;
            firsts[found++] = row;
        }
        groups[row] = groups[leaders[row]];
        sizes[groups[row]]++;
    }

    const oar_value *positions = vector_of(graph, firsts, found);
    oar__onnx_result(op, 0, oar__take(graph, x, positions, axis));
    oar__onnx_result(op, 1, positions);
    oar__onnx_result(op, 2, vector_of(graph, groups, all.count));
    oar__onnx_result(op, 3, vector_of(graph, sizes, found));
}

const oar_onnx_rule oar__onnx_unique[] = {
    {{"Unique", lower_unique, 0}, "X", "axis sorted"},
    {.rule = {0}},
};

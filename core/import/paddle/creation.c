/* Paddle's ops that make a tensor out of attributes or a shape, and those that copy one. */
#include "import/paddle/rules.h"

#include "base/locale.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/picking.h"

#include <math.h>
#include <stdlib.h>

static oar_shape read_shape(oar_lowering *op, const char *name)
{
    const oar_integer_list dims = oar__integer_list(op, name);
    return oar__shape(op->graph, dims.items, dims.count);
}

static double parse_number(oar_lowering *op, const char *text)
{
    char *end;
    const double number = strtod_l(text, &end, oar__c_locale());

    if (*end)
        oar__refuse(op->graph, OAR_BAD_MODEL, "'str_value' is \"%s\", which is no number", text);
    return number;
}

/* The text is there because `value` is only a float. */
static const oar_value *fill_value(oar_lowering *op, oar_dtype dtype)
{
    const char *text = oar__text(op, "str_value", "");

    if (oar__optional_operand(op, "ValueTensor"))
        return oar__paddle_one_number(op, "ValueTensor", dtype);
    return oar__scalar(op->graph, dtype,
                       *text ? parse_number(op, text) : oar__number(op, "value", 0));
}

static void fill(oar_lowering *op, const oar_shape *shape, oar_dtype default_dtype)
{
    const oar_dtype dtype = oar__paddle_dtype_attribute(op, "dtype", default_dtype);
    oar__paddle_out(op, oar__expand(op->graph, fill_value(op, dtype), shape));
}

static void lower_fill_constant(oar_lowering *op)
{
    const oar_shape shape =
        read_shape(op, oar__either(op, "ShapeTensor", oar__either(op, "ShapeTensorList", "shape")));

    oar__pass_over(op, "Overwritten");
    fill(op, &shape, OAR_FLOAT32);
}

static void lower_fill_like(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    fill(op, &x->shape, x->dtype);
}

static void lower_fill_batch_size_like(oar_lowering *op)
{
    const oar_shape *like = &oar__operand(op, "Input")->shape;
    const oar_integer_list given = oar__integer_list(op, "shape");
    const int32_t rank = (int32_t)oar__in_range(op, "shape", (int64_t)given.count, 1, OAR_MAX_RANK);
    const int32_t from = oar__axis(op->graph, oar__integer(op, "input_dim_idx", 0), like->rank);
    const int32_t to = oar__axis(op->graph, oar__integer(op, "output_dim_idx", 0), rank);
    oar_shape shape = {.rank = rank};

    for (int32_t axis = 0; axis < rank; axis++)
        shape.dims[axis] = axis == to ? like->dims[from] : given.items[axis];
    fill(op, &shape, OAR_FLOAT32);
}

const oar_value *oar__paddle_stored_values(oar_lowering *op, oar_dtype dtype)
{
    static const char *const sources[] = {
        "values", "fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values", NULL,
    };
    const oar_shape shape = read_shape(op, "shape");
    const char *const *source = sources;

    while (source[1] && !oar__is_given(op, *source))
        source++;
    const oar_number_list numbers = oar__number_list(op, *source);
    oar__require_count(op, *source, numbers.count, (size_t)oar_shape_count(&shape));

    if (dtype == OAR_INT64)
        return oar__from_integers(op->graph, dtype, &shape, oar__integer_list(op, *source).items);
    return oar__from_numbers(op->graph, dtype, &shape, numbers.items);
}

static void lower_assign_value(oar_lowering *op)
{
    const oar_dtype dtype = oar__paddle_dtype_attribute(op, "dtype", OAR_FLOAT32);

    oar__pass_over(op, "Overwritten");
    oar__paddle_out(op, oar__paddle_stored_values(op, dtype));
}

/* `count` numbers, a step apart. */
static const oar_value *progression(oar_graph *graph, const oar_value *start, const oar_value *step,
                                    int64_t count)
{
    const oar_value *positions = oar__cast(graph, oar__iota(graph, count), start->dtype);
    return oar__binary(graph, OAR_BINARY_ADD, oar__binary(graph, OAR_BINARY_MUL, positions, step),
                       start);
}

/* Paddle counts the steps in the precision of the bounds. */
static void lower_range(oar_lowering *op)
{
    const oar_dtype given = oar__operand(op, "Start")->dtype;
    const oar_dtype dtype = oar__paddle_dtype_attribute(op, "dtype", given);
    const double start = oar__number(op, "Start", NAN), step = oar__number(op, "Step", NAN);
    const double span = oar__number(op, "End", NAN) - start;
    const double count = ceil(given == OAR_FLOAT32 ? (float)span / (float)step : span / step);

    if (!(count <= OAR_MAX_ELEMENTS) || step == 0)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "steps of %g do not cover a span of %g", step, span);

    const oar_value *first = oar__paddle_one_number(op, "Start", given);
    const oar_value *numbers =
        progression(op->graph, first, oar__paddle_one_number(op, "Step", given),
                    count > 0 ? (int64_t)count : 0);
    oar__paddle_out(op, oar__cast(op->graph, numbers, dtype));
}

/* The bounds take the result's type first. The second half counts back from the stop. */
static void lower_linspace(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_dtype dtype = oar__paddle_dtype_attribute(op, "dtype", OAR_FLOAT32);
    const int64_t count = oar__in_range(op, "Num", oar__integer(op, "Num", -1), 0, INT32_MAX);
    const int64_t half = count == 1 ? 1 : count / 2;
    const oar_value *start =
        oar__cast(graph, oar__paddle_one_number(op, "Start", dtype), OAR_FLOAT64);
    const oar_value *stop =
        oar__cast(graph, oar__paddle_one_number(op, "Stop", dtype), OAR_FLOAT64);
    const oar_value *gaps = oar__scalar(graph, OAR_FLOAT64, count > 1 ? (double)(count - 1) : 1);
    const oar_value *step =
        oar__binary(graph, OAR_BINARY_DIV, oar__binary(graph, OAR_BINARY_SUB, stop, start), gaps);
    const oar_value *halves[2];

    halves[0] = progression(graph, start, step, half);
    halves[1] = oar__flip(
        graph, progression(graph, stop, oar__affine(graph, step, -1, 0), count - half), 0);
    oar__paddle_out(op, oar__cast(graph, oar__concat(graph, halves, 2, 0), dtype));
}

static void lower_eye(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const int64_t rows = oar__integer(op, "num_rows", -1),
                  columns = oar__integer(op, "num_columns", -1);
    const oar_shape shape = {2, {rows, columns == -1 ? rows : columns}};
    const oar_value *numbers = oar__diagonal_numbers(graph, &shape);
    const oar_value *is_one =
        oar__compare(graph, OAR_COMPARE_EQUAL, numbers, oar__scalar(graph, OAR_INT64, 0));

    oar__paddle_out(
        op, oar__cast(graph, is_one, oar__paddle_dtype_attribute(op, "dtype", OAR_FLOAT32)));
}

static void lower_size(oar_lowering *op)
{
    const int64_t count = oar_shape_count(&oar__operand(op, "Input")->shape);
    oar__paddle_out(op, oar__scalar(op->graph, OAR_INT64, (double)count));
}

static void lower_integer_vector(oar_lowering *op)
{
    const oar_dtype dtype = oar__paddle_dtype_attribute(op, "dtype", OAR_INT64);
    const oar_integer_list list = oar__integer_list(op, "value");
    const oar_shape shape = {1, {(int64_t)list.count}};

    oar__paddle_out(op, oar__from_integers(op->graph, dtype, &shape, list.items));
}

static void lower_shape(oar_lowering *op)
{
    const oar_shape *of = &oar__operand(op, "Input")->shape;
    oar__paddle_out(
        op, oar__from_integers(op->graph, op->variant, &(oar_shape){1, {of->rank}}, of->dims));
}

static void lower_assign(oar_lowering *op)
{
    oar__pass_over(op, "Overwritten");
    oar__paddle_out(op, oar__operand(op, "X"));
}

static void lower_cast(oar_lowering *op)
{
    const oar_dtype dtype = oar__paddle_dtype_attribute(op, "out_dtype", OAR_NO_DTYPE);
    oar__paddle_out(op, oar__cast(op->graph, oar__operand(op, "X"), dtype));
}

const oar_rule oar__paddle_creation[] = {
    {"assign", lower_assign, 0},
    {"assign_value", lower_assign_value, 0},
    {"cast", lower_cast, 0},
    {"eye", lower_eye, 0},
    {"fill_any_like", lower_fill_like, 0},
    {"fill_constant", lower_fill_constant, 0},
    {"fill_constant_batch_size_like", lower_fill_batch_size_like, 0},
    {"fill_zeros_like", lower_fill_like, 0},
    {"full_int_array", lower_integer_vector, 0},
    {"linspace", lower_linspace, 0},
    {"range", lower_range, 0},
    {"shape", lower_shape, OAR_INT32},
    {"shape64", lower_shape, OAR_INT64},
    {"share_data", lower_assign, 0},
    {"size", lower_size, 0},
    {0},
};

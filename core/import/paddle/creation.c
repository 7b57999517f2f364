/* Paddle's ops that make a tensor out of attributes or a shape, and those that copy one. */
#include "import/paddle/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"

#include <locale.h>
#include <stdlib.h>

static oar_shape read_shape(oar_lowering *op, const char *name)
{
    const oar_integer_list dims = oar__integer_list(op, name);
    return oar__shape(op->graph, dims.items, dims.count);
}

/* The host program may have set a locale whose decimal point is a comma. */
static double parse_number(oar_lowering *op, const char *text)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;

    if (!plain)
        oar__refuse(op->graph, OAR_NO_MEMORY, "out of memory");
    const double number = strtod_l(text, &end, plain);
    freelocale(plain);
    if (*end)
        oar__refuse(op->graph, OAR_BAD_MODEL, "'str_value' is \"%s\", which is no number", text);
    return number;
}

/* The text is there because `value` is only a float. */
static const oar_value *fill_value(oar_lowering *op, oar_dtype dtype)
{
    const oar_value *operand = oar__optional_operand(op, "ValueTensor");
    const char *text = oar__text(op, "str_value", "");

    if (operand)
        return oar__cast(op->graph, oar__reshape(op->graph, operand, &(oar_shape){0}), dtype);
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

static void lower_assign_value(oar_lowering *op)
{
    static const char *const sources[] = {
        "values", "fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values", NULL,
    };
    const oar_dtype dtype = oar__paddle_dtype_attribute(op, "dtype", OAR_FLOAT32);
    const oar_shape shape = read_shape(op, "shape");
    const char *const *source = sources;

    while (source[1] && !oar__is_given(op, *source))
        source++;
    const oar_number_list numbers = oar__number_list(op, *source);
    oar__require(op->graph, oar__check_shape(&shape));
    oar__require_count(op, *source, numbers.count, (size_t)oar_shape_count(&shape));

    oar__paddle_out(
        op, dtype == OAR_INT64
                ? oar__from_integers(op->graph, dtype, &shape, oar__integer_list(op, *source).items)
                : oar__from_numbers(op->graph, dtype, &shape, numbers.items));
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
    {"fill_any_like", lower_fill_like, 0},
    {"fill_constant", lower_fill_constant, 0},
    {"fill_constant_batch_size_like", lower_fill_batch_size_like, 0},
    {"fill_zeros_like", lower_fill_like, 0},
    {"full_int_array", lower_integer_vector, 0},
    {"shape", lower_shape, OAR_INT32},
    {"shape64", lower_shape, OAR_INT64},
    {0},
};

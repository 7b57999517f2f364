#include "shaping.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int count_open(const oar_shape *shape)
{
    int count = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        count += shape->dims[axis] < 0;
    return count;
}

static bool ask_for_shape(const input_request *request)
{
    return fail("the model leaves the shape of its input '%s' open (%s); give it with --shape",
                request->declared->name, shape_text(&request->shape).text);
}

/* Whether a row of `length` numbers is some last axes of `shape`, from `first_axis` at most. */
static bool row_fits(int64_t length, const oar_shape *shape, int32_t first_axis)
{
    for (int32_t axis = shape->rank; axis >= first_axis; axis--)
        if (oar_shape_product(shape, axis, shape->rank) == length)
            return true;
    return false;
}

bool shape_table(const input_request *request, const char *path, int64_t rows, int64_t columns,
                 oar_shape *shape)
{
    const oar_shape *wanted = &request->shape;
    const bool has_open_batch = wanted->rank > 1 && wanted->dims[0] < 0;

    if (rows == 0 && columns == 0) {
        *shape = *wanted;
        return (count_open(shape) == 0 && oar_shape_count(shape) == 0) ||
               fail("'%s' holds no numbers; for an empty input, give a --shape with a 0", path);
    }
    if (wanted->rank < 0 || (wanted->rank == 2 && count_open(wanted) == 2)) {
        *shape = (oar_shape){2, {rows, columns}};
        return true;
    }
    *shape = *wanted;
    if (has_open_batch && count_open(shape) > 1)
        shape->dims[0] = 1;
    if (count_open(shape) > 1)
        return ask_for_shape(request);

    const int64_t known = llabs(oar_shape_count(shape));
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0)
            shape->dims[axis] = known ? rows * columns / known : 0;
    if (oar_shape_count(shape) == rows * columns &&
        (request->shape_is_given || row_fits(columns, shape, has_open_batch)))
        return true;
    return fail("'%s' holds %" PRId64 "x%" PRId64 " numbers, but the input '%s' has the shape %s",
                path, rows, columns, request->declared->name, shape_text(wanted).text);
}

static oar_shape without_ones(const oar_shape *shape)
{
    oar_shape rest = {1, {shape->dims[0]}};

    for (int32_t axis = 1; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            rest.dims[rest.rank++] = shape->dims[axis];
    return rest;
}

/* The samples of a data set may be flat, and may lack or add axes of size 1. */
static bool reshapes_samples(const input_request *request, const oar_shape *shape)
{
    const oar_shape given = without_ones(shape), wanted = without_ones(&request->shape);

    return request->is_data_set && shape->rank > 1 && count_open(&request->shape) == 1 &&
           (shape_fits(&given, &wanted) ||
            (shape->rank == 2 && shape->dims[1] == llabs(oar_shape_count(&wanted))));
}

bool shape_array(const input_request *request, const char *path, oar_shape *shape)
{
    if (shape_fits(shape, &request->shape))
        return true;

    if (reshapes_samples(request, shape)) {
        const int64_t rows = shape->dims[0];
        *shape = request->shape;
        shape->dims[0] = rows;
        return true;
    }
    if (shape->rank + 1 == request->shape.rank) {
        oar_shape batched = {request->shape.rank, {1}};
        memcpy(batched.dims + 1, shape->dims, shape->rank * sizeof *shape->dims);
        if (shape_fits(&batched, &request->shape)) {
            *shape = batched;
            return true;
        }
    }
    if (shape->rank <= 1 && request->shape.rank != 1)
        return shape_table(request, path, oar_shape_count(shape), 1, shape);

    /* A declared shape is only a hint, so the ops decide. */
    return !request->shape_is_given ||
           fail("'%s' has the shape %s, but --shape says %s", path, shape_text(shape).text,
                shape_text(&request->shape).text);
}

bool shape_random(const input_request *request, oar_shape *shape)
{
    *shape = request->shape;
    if (shape->rank > 0 && shape->dims[0] < 0)
        shape->dims[0] = 1;
    return (shape->rank >= 0 && count_open(shape) == 0) || ask_for_shape(request);
}

#include "base/shape.h"

#include "base/status.h"

#include <inttypes.h>
#include <stdio.h>

oar_status oar__check_shape(const oar_shape *shape)
{
    if (shape->rank < 0 || shape->rank > OAR_MAX_RANK)
        return oar__fail(OAR_BAD_SHAPE, "rank %d is outside 0 to %d", shape->rank, OAR_MAX_RANK);

    int64_t count = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t dim = shape->dims[axis];
        if (dim < 0)
            return oar__fail(OAR_BAD_SHAPE, "the shape %s has a negative dimension, %" PRId64,
                             OAR_SHAPE_TEXT(shape), dim);
        if (dim > OAR_MAX_ELEMENTS / count)
            return oar__fail(OAR_TOO_LARGE, "the shape %s is past the limit of %d elements",
                             OAR_SHAPE_TEXT(shape), OAR_MAX_ELEMENTS);
        count *= dim ? dim : 1;
    }
    return OAR_OK;
}

oar_shape_text oar__shape_text(const oar_shape *shape)
{
    oar_shape_text result = {"scalar"};
    size_t length = 0;

    if (shape->rank < 0)
        return (oar_shape_text){"unknown"};
    for (int32_t axis = 0; axis < shape->rank && axis < OAR_MAX_RANK; axis++) {
        char dim[sizeof result.text / OAR_MAX_RANK] = "?";

        if (shape->dims[axis] != -1)
            snprintf(dim, sizeof dim, "%" PRId64, shape->dims[axis]);
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%s",
                                   axis ? "x" : "", dim);
    }
    return result;
}

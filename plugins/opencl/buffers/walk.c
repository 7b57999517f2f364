#include "buffers/walk.h"

#include "buffers/tensor.h"

tensor_walk walk_part(const oar_node *node, int32_t layout)
{
    const oar_shape *x = &node->inputs[0]->shape, *result = &node->outputs[0]->shape;
    const oar_slice_attrs *slice = node->op == OAR_OP_SLICE ? &node->attrs.slice : NULL;
    tensor_walk walk = {0};

    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        const int64_t stride = x->dims[axis] == 1 ? 0 : stride_of(x, layout, axis);

        add_digit(&walk,
                  (walk_digit){result->dims[axis], {slice ? slice->steps[axis] * stride : stride}});
        walk.start += slice ? slice->starts[axis] * stride : 0;
    }
    return walk;
}

tensor_walk walk_whole(const oar_shape *shape, int32_t layout)
{
    tensor_walk walk = {0};

    for (int32_t axis = shape->rank - 1; axis >= 0; axis--)
        add_digit(&walk, (walk_digit){shape->dims[axis], {stride_of(shape, layout, axis)}});
    return walk;
}

/* Adds the part of `walk` that counts from `low` to `high` elements. */
static bool add_digits(tensor_walk *to, const tensor_walk *walk, int64_t low, int64_t high)
{
    int64_t below = 1;

    for (const walk_digit *digit = walk->digits; digit < walk->digits + walk->rank; digit++) {
        const int64_t above = below * digit->count;
        const int64_t begin = larger(low, below), end = smaller(high, above);

        if (begin < end) {
            if (begin % below || end % begin || above % end)
                return false;
            add_digit(to, (walk_digit){end / begin, {digit->strides[0] * (begin / below)}});
        }
        below = above;
    }
    return true;
}

/* Axes that stay neighbours move as one, so that no digit is split without need. */
bool transpose_walk(tensor_walk *walk, const oar_shape *shape, const int32_t *order)
{
    tensor_walk turned = {.start = walk->start};
    int64_t low = 1, high = 1;

    for (int32_t position = shape->rank - 1; position >= 0; position--) {
        const int32_t axis = order[position];
        const int64_t inside = oar_shape_product(shape, axis + 1, shape->rank);

        if (shape->dims[axis] > 1 && inside != high) {
            if (!add_digits(&turned, walk, low, high))
                return false;
            low = high = inside;
        }
        high *= shape->dims[axis];
    }
    if (!add_digits(&turned, walk, low, high))
        return false;
    *walk = turned;
    return true;
}

bool lay_out_walk(tensor_walk *walk, const oar_shape *shape, int32_t layout)
{
    int32_t order[OAR_MAX_RANK] = {0};

    for (int32_t position = 0; position < shape->rank; position++)
        order[position] = axis_at(shape, layout, position);
    return transpose_walk(walk, shape, order);
}

bool is_straight(const tensor_walk *walk)
{
    return walk->start == 0 &&
           (walk->rank == 0 || (walk->rank == 1 && walk->digits[0].strides[0] == 1));
}

bool list_runs(const tensor_walk *walk, run_walk *runs)
{
    if (walk->rank > MAX_RUNS)
        return false;

    *runs = (run_walk){.count = 1, .depth = walk->rank};
    for (int i = 0; i < walk->rank; i++) {
        runs->sizes[i] = divider_for(walk->digits[i].count);
        runs->strides[i] = (int)walk->digits[i].strides[0];
        runs->count *= (int)walk->digits[i].count;
    }
    return true;
}

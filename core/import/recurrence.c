#include "import/recurrence.h"

#include "base/shape.h"
#include "graph/shape_rules.h"
#include "import/compose.h"

#include <string.h>

#define MOST_GATES 4

/* All steps at once, in one product. */
static const oar_value *project(oar_graph *graph, const oar_value *x,
                                const oar_recurrent_layer *layer)
{
    const oar_value *rows =
        oar__matmul(graph, oar__as_matrix(graph, x, 2), layer->input_weight, false, true);

    if (!layer->input_bias)
        return rows;
    return oar__binary(graph, OAR_BINARY_ADD, rows,
                       oar__per_channel(graph, layer->input_bias, rows, -1));
}

oar_states oar__run_layer(oar_graph *graph, const oar_value *x, const oar_recurrent_layer *layer)
{
    oar__require_operand(graph, "input", x, x->dtype, (oar_shape){3, {-1, -1, -1}});

    const int64_t steps = x->shape.dims[0], count = x->shape.dims[1];
    const oar_value *operands[OAR_RECURRENT_OPERANDS] = {
        [OAR_RECURRENT_WEIGHT] = layer->weight,       [OAR_RECURRENT_BIAS] = layer->bias,
        [OAR_RECURRENT_FIRST_H] = layer->first_h,     [OAR_RECURRENT_FIRST_C] = layer->first_c,
        [OAR_RECURRENT_PEEPHOLES] = layer->peepholes,
    };
    oar_recurrent_attrs attrs = layer->attrs;

    attrs.row_step = (int32_t)count;
    operands[OAR_RECURRENT_X] = project(graph, x, layer);
    operands[OAR_RECURRENT_STARTS] = oar__iota(graph, count);
    operands[OAR_RECURRENT_LENGTHS] =
        layer->lengths ? oar__cast(graph, layer->lengths, OAR_INT64)
                       : oar__filled(graph, OAR_INT64, &(oar_shape){1, {count}}, (double)steps);

    oar_states states = oar__recurrent(graph, operands, &attrs);
    const oar_shape by_step = {3, {steps, count, states.h->shape.dims[1]}};
    states.h = oar__reshape(graph, states.h, &by_step);
    if (states.c)
        states.c = oar__reshape(graph, states.c, &by_step);
    return states;
}

const oar_value *oar__reorder_gates(oar_graph *graph, const oar_value *values, int64_t axis,
                                    const char *from, const char *to)
{
    if (!values || strcmp(from, to) == 0)
        return values;

    const int64_t count = (int64_t)strlen(from);
    const int64_t size = values->shape.dims[oar__axis(graph, axis, values->shape.rank)];
    const oar_value *gates[MOST_GATES];

    if (size % count)
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s does not hold %d gates",
                    OAR_SHAPE_TEXT(&values->shape), (int)count);
    for (int64_t i = 0; i < count; i++)
        gates[i] = oar__narrow(graph, values, axis, (strchr(from, to[i]) - from) * (size / count),
                               size / count);
    return oar__concat(graph, gates, (size_t)count, axis);
}

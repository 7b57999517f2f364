/* The rules of the ops that are whole layers, with several operands of fixed ranks. */
#include "graph/shape_rules.h"

#include "base/memory.h"

#define ANY (-1)

/* Detectors take 2. No tensor's size bounds this number, and a bin costs its square. */
#define MAX_ROI_SAMPLES 64

void oar__normalize_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_value *x = node->inputs[0];

    oar__require_float(graph, x);
    oar__require_axis(graph, 0, &x->shape);

    const oar_shape row = {1, {x->shape.dims[x->shape.rank - 1]}};
    oar__require_operand(graph, "scale", node->inputs[1], x->dtype, row);
    oar__require_operand(graph, "bias", node->inputs[2], x->dtype, row);
    results->shape = x->shape;
}

void oar__roi_align_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_value *x = node->inputs[0], *boxes = node->inputs[1];

    oar__require_float(graph, x);
    oar__require_operand(graph, "input", x, x->dtype, (oar_shape){4, {ANY, ANY, ANY, ANY}});
    oar__require_operand(graph, "boxes", boxes, x->dtype, (oar_shape){2, {ANY, 4}});
    oar__require_operand(graph, "images of the boxes", node->inputs[2], OAR_INT64,
                         (oar_shape){1, {boxes->shape.dims[0]}});
    if (boxes->shape.dims[0] && !(x->shape.dims[2] && x->shape.dims[3]))
        oar__refuse(graph, OAR_BAD_SHAPE, "the input has no pixels to sample");
    if (node->attrs.roi_align.samples < 0)
        oar__refuse(graph, OAR_BAD_MODEL, "the sampling ratio is negative");
    if (node->attrs.roi_align.samples > MAX_ROI_SAMPLES)
        oar__refuse(graph, OAR_TOO_LARGE, "the sampling ratio %d is past the limit of %d",
                    node->attrs.roi_align.samples, MAX_ROI_SAMPLES);
    results->shape.dims[0] = boxes->shape.dims[0];
    results->shape.dims[1] = x->shape.dims[1];
}

void oar__suppress_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_value *boxes = node->inputs[0], *scores = node->inputs[1];
    oar_suppress_attrs *suppress = &node->attrs.suppress;
    const int64_t count = boxes->shape.dims[1];

    oar__require_float(graph, boxes);
    oar__require_operand(graph, "boxes", boxes, boxes->dtype, (oar_shape){3, {ANY, ANY, 4}});
    oar__require_operand(graph, "scores", scores, boxes->dtype,
                         (oar_shape){3, {boxes->shape.dims[0], ANY, count}});
    if (suppress->candidate_limit < 0 || suppress->candidate_limit > count)
        suppress->candidate_limit = (int32_t)count;

    const int64_t kept = OAR_MIN(results->shape.dims[2], suppress->candidate_limit);
    results[0].shape = (oar_shape){3, {scores->shape.dims[0], scores->shape.dims[1], kept}};
    results[1] = (oar_result){OAR_INT64, results[0].shape};
}

void oar__recurrent_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    static const int64_t gate_counts[] = {
        [OAR_RECURRENT_PLAIN] = 1, [OAR_RECURRENT_GRU] = 3, [OAR_RECURRENT_LSTM] = 4};
    const oar_value *const *operands = node->inputs;
    const oar_dtype dtype = results->dtype;
    const int64_t rows = operands[OAR_RECURRENT_X]->shape.dims[0];
    const int64_t hidden = operands[OAR_RECURRENT_WEIGHT]->shape.dims[1];
    const int64_t sequences = operands[OAR_RECURRENT_STARTS]->shape.dims[0];
    const int64_t width = gate_counts[node->attrs.recurrent.kind] * hidden;
    const oar_shape state = {2, {sequences, hidden}};
    const struct {
        const char *role;
        oar_dtype dtype;
        oar_shape shape;
    } expected[OAR_RECURRENT_OPERANDS] = {
        {"projected input", dtype, {2, {rows, width}}},
        {"recurrent weight", dtype, {2, {width, hidden}}},
        {"starts", OAR_INT64, {1, {sequences}}},
        {"lengths", OAR_INT64, {1, {sequences}}},
        {"bias", dtype, {1, {width}}},
        {"first hidden state", dtype, state},
        {"first cell state", dtype, state},
        {"peepholes", dtype, {1, {3 * hidden}}},
    };

    oar__require_float(graph, operands[OAR_RECURRENT_X]);
    for (size_t i = 0; i < OAR_LENGTH(expected); i++)
        oar__require_operand(graph, expected[i].role, operands[i], expected[i].dtype,
                             expected[i].shape);

    node->output_count = node->attrs.recurrent.kind == OAR_RECURRENT_LSTM ? 4 : 2;
    results[0] = results[2] = (oar_result){dtype, {2, {rows, hidden}}};
    results[1] = results[3] = (oar_result){dtype, state};
}

void oar__random_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar__require_operand(graph, "state", node->inputs[0], OAR_INT64, (oar_shape){1, {2}});
    results[0].dtype = OAR_FLOAT32;
}

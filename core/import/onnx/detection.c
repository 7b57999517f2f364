/* ONNX's ops on boxes. */
#include "import/onnx/rules.h"

#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"

#include <math.h>

static int32_t read_count(oar_lowering *op, const char *name, int32_t least)
{
    int32_t count;

    oar__sizes(op, name, 1, least, &count);
    return count;
}

/* Opset 16 brought the choice of coordinates, and another default. */
static void lower_roi_align(oar_lowering *op)
{
    static const oar_choice modes[] = {{"avg", OAR_POOL_AVERAGE}, {"max", OAR_POOL_MAX}, {0}};
    static const oar_choice shifts[] = {{"half_pixel", true}, {"output_half_pixel", false}, {0}};
    const char *shift = "coordinate_transformation_mode";
    const oar_roi_align_attrs align = {
        .kind = oar__choose(op, "mode", modes),
        .samples = read_count(op, "sampling_ratio", 0),
        .is_aligned = (oar__onnx_opset(op) >= 16 || oar__is_given(op, shift)) &&
                      oar__choose(op, shift, shifts),
        .scale = (float)oar__number(op, "spatial_scale", 1),
    };
    const oar_value *x = oar__onnx_operand(op, "X"), *boxes = oar__onnx_operand(op, "rois");

    oar__onnx_out(op, oar__roi_align(op->graph, x, boxes, oar__operand(op, "batch_indices"), &align,
                                     read_count(op, "output_height", 1),
                                     read_count(op, "output_width", 1)));
}

/* A box is a centre and its sides, or any two opposite corners. Which axis comes first makes no
 * difference to an overlap. */
static const oar_value *read_corners(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *boxes = oar__onnx_operand(op, "boxes");
    const bool is_centered = oar__flag(op, "center_point_box", false);
    const oar_value *corners[2];

    oar__require_operand(graph, "boxes", boxes, boxes->dtype, (oar_shape){3, {-1, -1, 4}});

    const oar_value *first = oar__narrow(graph, boxes, 2, 0, 2);
    const oar_value *second =
        oar__affine(graph, oar__narrow(graph, boxes, 2, 2, 2), is_centered ? 0.5 : 1, 0);
    corners[0] = oar__binary(graph, is_centered ? OAR_BINARY_SUB : OAR_BINARY_MIN, first, second);
    corners[1] = oar__binary(graph, is_centered ? OAR_BINARY_ADD : OAR_BINARY_MAX, first, second);
    return oar__concat(graph, corners, 2, 2);
}

/* A row of image, class and box for each entry of `kept` [images, classes, K] that is a box. */
static const oar_value *list_survivors(oar_graph *graph, const oar_value *kept)
{
    const int64_t classes = kept->shape.dims[1], per_class = kept->shape.dims[2];
    const oar_value *boxes = oar__as_vector(graph, kept);
    const oar_value *is_box =
        oar__compare(graph, OAR_COMPARE_LESS_EQUAL, oar__scalar(graph, OAR_INT64, 0), boxes);
    const oar_value *entries = oar__insert_axis(graph, oar__true_positions(graph, is_box), 1);
    const oar_value *lists = oar__with_integer(graph, OAR_BINARY_DIV, entries, per_class);
    const oar_value *columns[3];

    columns[0] = oar__with_integer(graph, OAR_BINARY_DIV, lists, classes);
    columns[1] = oar__with_integer(graph, OAR_BINARY_MOD, lists, classes);
    columns[2] = oar__take(graph, boxes, entries, 0);
    return oar__concat(graph, columns, 3, 1);
}

static void lower_suppression(oar_lowering *op)
{
    const int64_t most = OAR_MAX(oar__integer(op, "max_output_boxes_per_class", 0), 0);
    const oar_suppress_attrs suppress = {
        .kind = OAR_SUPPRESS_GREEDY,
        .candidate_limit = -1,
        .score_threshold = (float)oar__number(op, "score_threshold", -INFINITY),
        .threshold = (float)oar__number(op, "iou_threshold", 0),
        .eta = 1,
    };
    const oar_value *corners = read_corners(op);
    const oar_ranking kept =
        oar__suppress(op->graph, corners, oar__onnx_operand(op, "scores"), &suppress, most);

    oar__onnx_out(op, list_survivors(op->graph, kept.positions));
}

const oar_onnx_rule oar__onnx_detection[] = {
    {{"NonMaxSuppression", lower_suppression, 0},
     "boxes scores max_output_boxes_per_class iou_threshold score_threshold",
     "center_point_box"},
    {{"RoiAlign", lower_roi_align, 0},
     "X rois batch_indices",
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale"},
    {.rule = {0}},
};

/* Paddle's yolo_box, which decodes the maps of a YOLO head into boxes and scores.
 *
 * Until the last step, each anchor of each image is one item of a batch of maps, and no mask is a
 * bool. So every tensor has rank 4 and holds floats, as a GPU's images need. */
#include "import/paddle/rules.h"

#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/paddle/formulas.h"

enum { FIELD_CENTRE = 0, FIELD_SIDES = 2, FIELD_OBJECT = 4, FIELD_CLASSES = 5 };

typedef struct yolo_head {
    int64_t images, anchor_count, classes;
    const double *anchors;     /* a width and a height for each */
    const oar_value *fields;   /* [images * anchors, 5 + classes, H, W] */
    const oar_value *overlaps; /* [images * anchors, 1, H, W], or NULL without `iou_aware` */
} yolo_head;

static const oar_value *per_anchor(oar_graph *graph, const yolo_head *head, const oar_value *x,
                                   int64_t start, int64_t fields)
{
    const oar_shape shape = {
        4, {head->images * head->anchor_count, fields, x->shape.dims[2], x->shape.dims[3]}};
    return oar__reshape(graph, oar__narrow(graph, x, 1, start, head->anchor_count * fields),
                        &shape);
}

static yolo_head read_head(oar_lowering *op)
{
    const oar_value *x = oar__paddle_operand_of_rank(op, "X", 4);
    const oar_number_list anchors = oar__number_list(op, "anchors");
    yolo_head head = {
        .images = x->shape.dims[0],
        .anchor_count = (int64_t)anchors.count / 2,
        .classes = oar__in_range(op, "class_num", oar__integer(op, "class_num", 0), 1, INT32_MAX),
        .anchors = anchors.items,
    };
    const int64_t fields = FIELD_CLASSES + head.classes;
    const int64_t start = oar__flag(op, "iou_aware", false) ? head.anchor_count : 0;

    oar__require_count(op, "anchors", anchors.count, anchors.count + anchors.count % 2);
    oar__require_operand(op->graph, "input", x, x->dtype,
                         (oar_shape){4, {-1, start + head.anchor_count * fields, -1, -1}});
    head.fields = per_anchor(op->graph, &head, x, start, fields);
    head.overlaps = start ? per_anchor(op->graph, &head, x, 0, 1) : NULL;
    return head;
}

static const oar_value *squash(oar_graph *graph, const yolo_head *head, int64_t field,
                               int64_t count)
{
    return oar__unary(graph, OAR_UNARY_SIGMOID, oar__narrow(graph, head->fields, 1, field, count));
}

static const oar_value *find_confidence(oar_lowering *op, const yolo_head *head)
{
    oar_graph *graph = op->graph;
    const double share = oar__number(op, "iou_aware_factor", 0.5);
    const oar_value *object = squash(graph, head, FIELD_OBJECT, 1);

    if (!head->overlaps)
        return object;
    object = oar__power(graph, object, 1 - share);
    return multiply(graph, object,
                    oar__power(graph, oar__unary(graph, OAR_UNARY_SIGMOID, head->overlaps), share));
}

/* [images * anchors, 2, 1, 1], from pairs that broadcast to [images, anchors, 2]. */
static const oar_value *spread_pairs(oar_graph *graph, const yolo_head *head, const oar_value *x)
{
    const oar_shape all = {3, {head->images, head->anchor_count, 2}};
    return oar__reshape(graph, oar__expand(graph, x, &all),
                        &(oar_shape){4, {head->images * head->anchor_count, 2, 1, 1}});
}

/* The operand has the height first. */
static const oar_value *read_image_sides(oar_lowering *op, const yolo_head *head)
{
    oar_graph *graph = op->graph;
    const oar_value *sizes = oar__operand(op, "ImgSize");
    const oar_slice_attrs backwards = {.starts = {0, 1}, .steps = {1, -1}};

    oar__require_operand(graph, "image sizes", sizes, sizes->dtype,
                         (oar_shape){2, {head->images, 2}});
    sizes = oar__insert_axis(graph, oar__slice(graph, sizes, &backwards, &sizes->shape), 1);
    return oar__cast(graph, spread_pairs(graph, head, sizes), head->fields->dtype);
}

typedef struct extents {
    const oar_value *centres, *half_sides;
} extents;

/* `kept` keeps the exponential of a dropped box finite. */
static extents measure_in_cells(oar_lowering *op, const yolo_head *head, const oar_value *kept)
{
    oar_graph *graph = op->graph;
    const double scale = oar__number(op, "scale_x_y", 1);
    const double cell_size = oar__number(op, "downsample_ratio", 32);
    const oar_value *anchors = oar__from_numbers(
        graph, head->fields->dtype, &(oar_shape){2, {head->anchor_count, 2}}, head->anchors);
    const oar_value *halves =
        spread_pairs(graph, head, oar__affine(graph, anchors, 0.5 / cell_size, 0));

    const oar_value *shifts =
        oar__affine(graph, squash(graph, head, FIELD_CENTRE, 2), scale, (1 - scale) / 2);
    const oar_value *centres = add(graph, shifts, oar__paddle_cell_positions(graph, head->fields));
    const oar_value *logarithms =
        multiply(graph, oar__narrow(graph, head->fields, 1, FIELD_SIDES, 2), kept);

    return (extents){centres,
                     multiply(graph, oar__unary(graph, OAR_UNARY_EXP, logarithms), halves)};
}

static const oar_value *find_corners(oar_lowering *op, const yolo_head *head, const oar_value *kept)
{
    oar_graph *graph = op->graph;
    const oar_value *fields = head->fields, *image = read_image_sides(op, head);
    const double cells[] = {(double)fields->shape.dims[3], (double)fields->shape.dims[2]};
    const oar_value *pixels_per_cell = divide(
        graph, image, oar__from_numbers(graph, fields->dtype, &(oar_shape){3, {2, 1, 1}}, cells));
    const extents box = measure_in_cells(op, head, kept);
    const oar_value *corners[2];

    corners[0] = multiply(graph, subtract(graph, box.centres, box.half_sides), pixels_per_cell);
    corners[1] = multiply(graph, add(graph, box.centres, box.half_sides), pixels_per_cell);
    if (oar__flag(op, "clip_bbox", true)) {
        corners[0] = oar__unary(graph, OAR_UNARY_RELU, corners[0]);
        corners[1] =
            oar__binary(graph, OAR_BINARY_MIN, corners[1], oar__affine(graph, image, 1, -1));
    }
    return multiply(graph, oar__concat(graph, corners, 2, 1), kept);
}

/* [images, anchors * H * W, fields] */
static const oar_value *list_by_image(oar_graph *graph, const yolo_head *head,
                                      const oar_value *maps)
{
    const int64_t boxes = head->anchor_count * oar_shape_product(&maps->shape, 2, 4);
    return oar__reshape(graph, oar__move_axis(graph, maps, 1, 3),
                        &(oar_shape){3, {head->images, boxes, maps->shape.dims[1]}});
}

/* A box whose confidence is below the threshold is all zeros, and so are its scores. */
static void lower_yolo_box(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const yolo_head head = read_head(op);
    const oar_value *confidence = find_confidence(op, &head);
    const oar_value *margin =
        oar__affine(graph, confidence, 1, -oar__number(op, "conf_thresh", 0.01));
    const oar_value *kept = oar__unary_with(graph, OAR_UNARY_HARD_SIGMOID,
                                            oar__unary(graph, OAR_UNARY_FLOOR, margin), 1, 1);

    const oar_value *classes = squash(graph, &head, FIELD_CLASSES, head.classes);
    const oar_value *scores = multiply(graph, classes, multiply(graph, confidence, kept));

    oar__set_result(op, "Boxes", 0, list_by_image(graph, &head, find_corners(op, &head, kept)));
    oar__set_result(op, "Scores", 0, list_by_image(graph, &head, scores));
}

const oar_rule oar__paddle_yolo[] = {{"yolo_box", lower_yolo_box, 0}, {0}};

/* Paddle's non-maximum suppression, which gives a row of label, score and box for each detection.
 *
 * All is worked out for the most detections that there can be. Only dropping the unused rows has a
 * shape that depends on the data. */
#include "import/paddle/rules.h"

#include "base/memory.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/offsets.h"
#include "import/paddle/lod.h"

#include <math.h>

/* The later ops count each image's rows in a result, and need no sequences for that. */
enum { GIVES_COUNTS, GIVES_SEQUENCES };

/* Boxes are [images, M, 4], with scores [images, classes, M]. Or each class has boxes of its own:
 * then they are [M, classes, 4], with scores [M, classes], and `offsets` divides M into images. */
typedef struct candidates {
    const oar_value *boxes, *scores, *offsets;
    const oar_value *labels; /* of the classes that are not the background */
    int64_t images, box_count, class_count;
} candidates;

/* [images, K] each. A place that holds no detection has a negative box. */
typedef struct detections {
    const oar_value *labels, *scores, *boxes;
} detections;

/* ---- Reading ---- */

static const oar_value *read_labels(oar_lowering *op, int64_t classes)
{
    oar_graph *graph = op->graph;
    const int64_t background = oar__integer(op, "background_label", 0);

    if (background < 0 || background >= classes)
        return oar__iota(graph, classes);

    const oar_value *labels = oar__iota(graph, classes - 1);
    const oar_value *is_past = oar__compare(
        graph, OAR_COMPARE_LESS_EQUAL, oar__scalar(graph, OAR_INT64, (double)background), labels);
    return oar__binary(graph, OAR_BINARY_ADD, labels, oar__cast(graph, is_past, OAR_INT64));
}

static candidates read_candidates(oar_lowering *op, bool may_be_per_class)
{
    oar_graph *graph = op->graph;
    const oar_value *boxes = oar__operand(op, "BBoxes"), *scores = oar__operand(op, "Scores");
    const int64_t *dims = boxes->shape.dims;
    candidates from = {.boxes = boxes, .scores = scores, .class_count = scores->shape.dims[1]};

    if (boxes->shape.rank == 3 && dims[2] > 4)
        oar__refuse(graph, OAR_UNSUPPORTED, "polygons in 'BBoxes' are not supported");
    oar__require_operand(graph, "boxes", boxes, scores->dtype, (oar_shape){3, {-1, -1, 4}});

    if (may_be_per_class && scores->shape.rank == 2) {
        oar__require_operand(graph, "scores", scores, scores->dtype,
                             (oar_shape){2, {dims[0], dims[1]}});
        from.offsets = oar__paddle_image_offsets(op, "BBoxes");
        from.images = from.offsets->shape.dims[0] - 1;
        from.box_count = dims[0];
    } else {
        oar__require_operand(graph, "scores", scores, scores->dtype,
                             (oar_shape){3, {dims[0], -1, dims[1]}});
        oar__pass_over(op, "RoisNum");
        from.images = dims[0];
        from.box_count = dims[1];
    }
    from.labels = read_labels(op, from.class_count);
    return from;
}

/* A negative number is no limit. */
static int32_t read_limit(oar_lowering *op, const char *name)
{
    const int64_t limit = oar__integer(op, name, -1);
    return limit < 0 || limit > INT32_MAX ? INT32_MAX : (int32_t)limit;
}

static oar_suppress_attrs read_shared_attributes(oar_lowering *op)
{
    return (oar_suppress_attrs){
        .candidate_limit = read_limit(op, "nms_top_k"),
        .score_threshold = (float)oar__number(op, "score_threshold", 0),
        .side_offset = oar__flag(op, "normalized", true) ? 0 : 1,
    };
}

/* ---- Within each class ---- */

static const oar_value *without_background(oar_graph *graph, const candidates *from,
                                           const oar_value *x)
{
    return from->labels->shape.dims[0] == from->class_count ? x
                                                            : oar__take(graph, x, from->labels, 1);
}

/* Each class of each image becomes an image, in which the other images' boxes score nothing. */
static oar_ranking suppress_own_boxes(oar_graph *graph, const candidates *from,
                                      const oar_suppress_attrs *attrs, int64_t most_kept)
{
    const int64_t images = from->images, classes = from->labels->shape.dims[0];
    const int64_t count = from->box_count;
    const oar_value *boxes =
        oar__move_axis(graph, without_background(graph, from, from->boxes), 0, 1);
    const oar_value *scores =
        oar__move_axis(graph, without_background(graph, from, from->scores), 0, 1);
    const oar_value *owners = oar__row_owners(graph, from->offsets, count);
    const oar_value *is_own = oar__compare(graph, OAR_COMPARE_EQUAL, owners,
                                           oar__align(graph, oar__iota(graph, images), 0, 3));

    boxes = oar__expand(graph, boxes, &(oar_shape){4, {images, classes, count, 4}});
    boxes = oar__reshape(graph, boxes, &(oar_shape){3, {images * classes, count, 4}});
    scores = oar__select(graph, is_own, scores, oar__scalar(graph, scores->dtype, -INFINITY));
    scores = oar__reshape(graph, scores, &(oar_shape){3, {images * classes, 1, count}});
    return oar__suppress(graph, boxes, scores, attrs, most_kept);
}

static detections suppress_classes(oar_graph *graph, const candidates *from,
                                   const oar_suppress_attrs *attrs, int64_t most_kept)
{
    const oar_ranking kept =
        from->offsets
            ? suppress_own_boxes(graph, from, attrs, most_kept)
            : oar__suppress(graph, from->boxes, without_background(graph, from, from->scores),
                            attrs, most_kept);
    const oar_shape by_class = {
        3, {from->images, from->labels->shape.dims[0], kept.values->shape.dims[2]}};
    const oar_shape by_image = {2, {from->images, by_class.dims[1] * by_class.dims[2]}};
    const oar_value *labels =
        oar__expand(graph, oar__insert_axis(graph, from->labels, 1), &by_class);
    detections found;

    found.labels = oar__reshape(graph, labels, &by_image);
    found.scores = oar__reshape(graph, kept.values, &by_image);
    found.boxes = oar__reshape(graph, kept.positions, &by_image);
    return found;
}

/* ---- Across the classes ---- */

static detections pick(oar_graph *graph, detections found, const oar_value *places)
{
    found.labels = oar__gather(graph, found.labels, places, 1);
    found.scores = oar__gather(graph, found.scores, places, 1);
    found.boxes = oar__gather(graph, found.boxes, places, 1);
    return found;
}

static const oar_value *best_places(oar_graph *graph, const detections *found, int64_t limit)
{
    const int64_t count = OAR_MIN(limit, found->scores->shape.dims[1]);
    return oar__top_k(graph, found->scores, 1, count, false).positions;
}

static oar_ranking sort_upwards(oar_graph *graph, const oar_value *keys)
{
    return oar__top_k(graph, keys, 1, keys->shape.dims[1], true);
}

/* ---- The results ---- */

/* [images, K]: where each detection's box is, among all the boxes of the operand. */
static const oar_value *index_boxes(oar_graph *graph, const candidates *from,
                                    const detections *found)
{
    const oar_value *boxes = oar__with_integer(graph, OAR_BINARY_MAX, found->boxes, 0);

    if (from->offsets)
        return oar__binary(graph, OAR_BINARY_ADD,
                           oar__with_integer(graph, OAR_BINARY_MUL, boxes, from->class_count),
                           found->labels);

    const oar_value *images = oar__insert_axis(graph, oar__iota(graph, from->images), 1);
    return oar__binary(graph, OAR_BINARY_ADD, boxes,
                       oar__with_integer(graph, OAR_BINARY_MUL, images, from->box_count));
}

/* [images * K, 6] */
static const oar_value *tabulate(oar_graph *graph, const candidates *from, const detections *found,
                                 const oar_value *indices)
{
    const oar_value *columns[3];

    columns[0] = oar__insert_axis(graph, oar__cast(graph, found->labels, from->scores->dtype), 2);
    columns[1] = oar__insert_axis(graph, found->scores, 2);
    columns[2] = oar__take(graph, oar__as_matrix(graph, from->boxes, 2), indices, 0);
    return oar__as_matrix(graph, oar__concat(graph, columns, 3, 2), 2);
}

/* An op without the result "Index" cannot be empty: it gives one row that holds -1. */
static void set_nothing_found(oar_lowering *op, const candidates *from)
{
    oar_graph *graph = op->graph;
    const oar_value *offsets = oar__iota(graph, 2);
    const oar_value *one = oar__filled(graph, OAR_INT32, &(oar_shape){1, {1}}, 1);

    oar__set_sequence_result(op, "Out",
                             oar__filled(graph, from->scores->dtype, &(oar_shape){2, {1, 1}}, -1),
                             (oar_sequences){op->variant == GIVES_SEQUENCES, {offsets}});
    oar__set_result(op, "NmsRoisNum", 0,
                    oar__pad(graph, one, (int64_t[]){0}, (int64_t[]){from->images - 1}, 0));
}

/* Nothing reads the rows, the indices or the counts before the stage ends, so the next stage takes
 * them over as they are. */
static void set_results(oar_lowering *op, const candidates *from, const detections *found,
                        const char *counts_slot, bool may_be_empty)
{
    oar_graph *graph = op->graph;
    const oar_value *positions = index_boxes(graph, from, found);
    const oar_value *rows = tabulate(graph, from, found, positions);
    const oar_value *indices = oar__cast(graph, oar__as_matrix(graph, positions, 2), OAR_INT32);
    const oar_value *is_found =
        oar__compare(graph, OAR_COMPARE_LESS_EQUAL, oar__scalar(graph, OAR_INT64, 0), found->boxes);
    const oar_value *counts =
        oar__reduce(graph, OAR_REDUCE_SUM, oar__cast(graph, is_found, OAR_INT32), 1U << 1, false);

    const oar_shape line = {1, {rows->shape.dims[0]}};
    const oar_value *used = oar__true_positions(graph, oar__reshape(graph, is_found, &line));
    if (!used->shape.dims[0] && !may_be_empty) {
        set_nothing_found(op, from);
        return;
    }

    oar_sequences images = {0};
    if (op->variant == GIVES_SEQUENCES || oar__declared_result(op->source).lod_levels)
        images = (oar_sequences){1, {oar__offsets_from_lengths(graph, counts)}};
    oar__set_sequence_result(op, "Out", oar__take(graph, rows, used, 0), images);
    oar__set_sequence_result(op, "Index", oar__take(graph, indices, used, 0), images);
    oar__set_result(op, counts_slot, 0, counts);
}

/* ---- The ops ---- */

/* An image's rows go by label, and then by score or, if each class has its own boxes, by box. */
static void lower_multiclass_nms(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const candidates from = read_candidates(op, true);
    const int64_t limit = read_limit(op, "keep_top_k");
    oar_suppress_attrs attrs = read_shared_attributes(op);

    attrs.kind = OAR_SUPPRESS_GREEDY;
    attrs.threshold = (float)oar__number(op, "nms_threshold", 0.3);
    attrs.eta = (float)oar__number(op, "nms_eta", 1);

    detections found = suppress_classes(graph, &from, &attrs, limit);
    if (limit < found.scores->shape.dims[1])
        found = pick(graph, found, sort_upwards(graph, best_places(graph, &found, limit)).values);
    if (from.offsets) {
        const oar_value *keys = oar__binary(
            graph, OAR_BINARY_ADD,
            oar__with_integer(graph, OAR_BINARY_MUL, found.labels, from.box_count), found.boxes);
        found = pick(graph, found, sort_upwards(graph, keys).positions);
    }
    set_results(op, &from, &found, "NmsRoisNum", oar__result_count(op, "Index") > 0);
}

/* An image's rows go by their lowered scores. */
static void lower_matrix_nms(oar_lowering *op)
{
    const candidates from = read_candidates(op, false);
    oar_suppress_attrs attrs = read_shared_attributes(op);

    attrs.kind = oar__flag(op, "use_gaussian", false) ? OAR_SUPPRESS_MATRIX_GAUSSIAN
                                                      : OAR_SUPPRESS_MATRIX_LINEAR;
    attrs.threshold = (float)oar__number(op, "post_threshold", 0);
    attrs.sigma = (float)oar__number(op, "gaussian_sigma", 2);

    detections found = suppress_classes(op->graph, &from, &attrs, from.box_count);
    found = pick(op->graph, found, best_places(op->graph, &found, read_limit(op, "keep_top_k")));
    set_results(op, &from, &found, "RoisNum", true);
}

const oar_rule oar__paddle_suppression[] = {
    {"matrix_nms", lower_matrix_nms, GIVES_COUNTS},
    {"multiclass_nms", lower_multiclass_nms, GIVES_SEQUENCES},
    {"multiclass_nms2", lower_multiclass_nms, GIVES_SEQUENCES},
    {"multiclass_nms3", lower_multiclass_nms, GIVES_COUNTS},
    {0},
};

/* Paddle's ops that make, decode and sample boxes. A box is x1, y1, x2, y2. */
#include "import/paddle/rules.h"

#include "base/shape.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/offsets.h"
#include "import/paddle/lod.h"

#include <math.h>

#define MOST_LISTED 256   /* sizes or ratios of priors */
#define MOST_PRIORS 65536 /* in one cell */

static const oar_value *add(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_ADD, a, b);
}

static const oar_value *subtract(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_SUB, a, b);
}

static const oar_value *multiply(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_MUL, a, b);
}

static const oar_value *divide(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_DIV, a, b);
}

static const oar_value *four_numbers(oar_graph *graph, oar_dtype dtype, const double *numbers)
{
    return oar__from_numbers(graph, dtype, &(oar_shape){1, {4}}, numbers);
}

static const oar_value *read_maps(oar_lowering *op, const char *slot, const char *role)
{
    const oar_value *maps = oar__operand(op, slot);

    oar__require_operand(op->graph, role, maps, maps->dtype, (oar_shape){4, {-1, -1, -1, -1}});
    return maps;
}

/* [2, H, W]: the column and the row of each cell of the maps. */
static const oar_value *cell_positions(oar_graph *graph, const oar_value *maps)
{
    const oar_shape plane = {3, {1, maps->shape.dims[2], maps->shape.dims[3]}};
    const oar_value *planes[2];

    for (int32_t i = 0; i < 2; i++) {
        const oar_value *line = oar__iota(graph, plane.dims[2 - i]);
        planes[i] = oar__expand(graph, oar__align(graph, line, 2 - i, 3), &plane);
    }
    return oar__cast(graph, oar__concat(graph, planes, 2, 0), maps->dtype);
}

/* ---- Priors ---- */

/* Every cell of the maps has the same priors around its centre. All lengths are in pixels. */
typedef struct prior_grid {
    oar_graph *graph;
    const oar_value *maps;
    double width, height, step_x, step_y;
    OAR_LIST(double) corners; /* four for each prior, from the centre */
} prior_grid;

static prior_grid read_grid(oar_lowering *op)
{
    const oar_shape *image = &read_maps(op, "Image", "image")->shape;
    prior_grid grid = {
        .graph = op->graph,
        .maps = read_maps(op, "Input", "input"),
        .width = (double)image->dims[3],
        .height = (double)image->dims[2],
        .step_x = oar__number(op, "step_w", 0),
        .step_y = oar__number(op, "step_h", 0),
    };

    if (grid.step_x == 0 || grid.step_y == 0) {
        grid.step_x = (float)(grid.width / (double)grid.maps->shape.dims[3]);
        grid.step_y = (float)(grid.height / (double)grid.maps->shape.dims[2]);
    }
    return grid;
}

static oar_number_list read_list(oar_lowering *op, const char *name)
{
    const oar_number_list list = oar__number_list(op, name);

    if (list.count > MOST_LISTED)
        oar__refuse(op->graph, OAR_UNSUPPORTED, "'%s' has %zu values, but the limit is %d", name,
                    list.count, MOST_LISTED);
    return list;
}

static void add_prior(prior_grid *grid, double x, double y, double size, double ratio)
{
    const double half_width = size * sqrt(ratio) / 2, half_height = size / sqrt(ratio) / 2;
    const double corners[] = {x - half_width, y - half_height, x + half_width, y + half_height};

    if (grid->corners.count / 4 == MOST_PRIORS)
        oar__refuse(grid->graph, OAR_UNSUPPORTED, "a cell has more than %d priors", MOST_PRIORS);
    for (size_t i = 0; i < 4; i++)
        if (!OAR_APPEND(&grid->graph->arena, grid->corners, corners[i]))
            oar__require(grid->graph, OAR_NO_MEMORY);
}

/* [H, W, priors, 4], in parts of the image's sides. */
static const oar_value *place_priors(oar_lowering *op, const prior_grid *grid)
{
    oar_graph *graph = op->graph;
    const oar_dtype dtype = grid->maps->dtype;
    const double steps[] = {grid->step_x, grid->step_y, grid->step_x, grid->step_y};
    const double sides[] = {grid->width, grid->height, grid->width, grid->height};
    const oar_shape per_cell = {2, {(int64_t)grid->corners.count / 4, 4}};

    const oar_value *cells = oar__move_axis(graph, cell_positions(graph, grid->maps), 0, 2);
    cells = oar__insert_axis(graph, oar__repeat(graph, cells, 2, 2), 2);
    cells = oar__affine(graph, cells, 1, oar__number(op, "offset", 0.5));

    const oar_value *centres = multiply(graph, cells, four_numbers(graph, dtype, steps));
    const oar_value *corners = oar__from_numbers(graph, dtype, &per_cell, grid->corners.items);
    return divide(graph, add(graph, centres, corners), four_numbers(graph, dtype, sides));
}

static void set_priors(oar_lowering *op, const oar_value *boxes)
{
    const oar_number_list variances = oar__number_list(op, "variances");

    oar__require_count(op, "variances", variances.count, 4);
    if (oar__flag(op, "clip", true))
        boxes = oar__clip(op->graph, boxes, 0, 1);
    oar__set_result(op, "Boxes", 0, boxes);
    oar__set_result(op, "Variances", 0,
                    oar__expand(op->graph, four_numbers(op->graph, boxes->dtype, variances.items),
                                &boxes->shape));
}

/* 1, and then each new ratio, with its inverse if `flip` is set. */
static oar_number_list read_ratios(oar_lowering *op)
{
    const oar_number_list given = read_list(op, "aspect_ratios");
    const bool flips = oar__flag(op, "flip", true);
    double *ratios = OAR_ARRAY(op->graph, double, 1 + 2 * given.count);
    size_t count = 0;

    ratios[count++] = 1;
    for (size_t i = 0; i < given.count; i++) {
        bool is_new = true;
        for (size_t j = 0; j < count; j++)
            is_new &= fabs(ratios[j] - given.items[i]) >= 1e-6;
        if (is_new)
            ratios[count++] = given.items[i];
        if (is_new && flips)
            ratios[count++] = 1 / given.items[i];
    }
    return (oar_number_list){ratios, count};
}

/* Each least size has a prior for each ratio. A most size adds a square, second or last. */
static void lower_prior_box(oar_lowering *op)
{
    const oar_number_list least = read_list(op, "min_sizes"), most = read_list(op, "max_sizes");
    const oar_number_list ratios = read_ratios(op);
    const size_t square_after =
        oar__flag(op, "min_max_aspect_ratios_order", false) ? 0 : ratios.count - 1;
    prior_grid grid = read_grid(op);

    if (most.count)
        oar__require_count(op, "max_sizes", most.count, least.count);
    for (size_t i = 0; i < least.count; i++) {
        for (size_t j = 0; j < ratios.count; j++) {
            add_prior(&grid, 0, 0, least.items[i], ratios.items[j]);
            if (most.count && j == square_after)
                add_prior(&grid, 0, 0, sqrt(least.items[i] * most.items[i]), 1);
        }
    }
    set_priors(op, place_priors(op, &grid));
}

/* `density` by `density` priors across a cell, a whole number of pixels apart. */
static void add_dense_priors(prior_grid *grid, double size, double ratio, int64_t density)
{
    const double step = trunc((float)(grid->step_x + grid->step_y) / 2.0);
    const double shift = trunc(step / (double)density), first = (shift - step) / 2;

    for (int64_t row = 0; row < density; row++)
        for (int64_t column = 0; column < density; column++)
            add_prior(grid, first + (double)column * shift, first + (double)row * shift, size,
                      ratio);
}

static void lower_density_prior_box(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_number_list sizes = read_list(op, "fixed_sizes");
    const oar_number_list ratios = read_list(op, "fixed_ratios");
    const oar_integer_list densities = oar__integer_list(op, "densities");
    prior_grid grid = read_grid(op);

    oar__require_count(op, "densities", densities.count, sizes.count);
    for (size_t i = 0; i < sizes.count; i++)
        for (size_t j = 0; j < ratios.count; j++)
            add_dense_priors(&grid, sizes.items[i], ratios.items[j],
                             oar__in_range(op, "densities", densities.items[i], 1, INT32_MAX));

    /* Even without `clip`, no side lies beyond the image's side of the same name. */
    const oar_value *boxes = place_priors(op, &grid);
    const double least[] = {0, 0, -INFINITY, -INFINITY}, most[] = {INFINITY, INFINITY, 1, 1};
    boxes = oar__binary(graph, OAR_BINARY_MAX, boxes, four_numbers(graph, boxes->dtype, least));
    boxes = oar__binary(graph, OAR_BINARY_MIN, boxes, four_numbers(graph, boxes->dtype, most));
    set_priors(op, oar__flag(op, "flatten_to_2d", false) ? oar__as_matrix(graph, boxes, 3) : boxes);
}

/* ---- Boxes as departures from priors ---- */

/* The first and the last two numbers of each box or code. */
typedef struct pairs {
    const oar_value *first, *second;
} pairs;

static pairs split(oar_graph *graph, const oar_value *boxes)
{
    const oar_value *first = oar__narrow(graph, boxes, -1, 0, 2);
    return (pairs){first, oar__narrow(graph, boxes, -1, 2, 2)};
}

static const oar_value *join(oar_graph *graph, const oar_value *first, const oar_value *second)
{
    return oar__concat(graph, (const oar_value *[]){first, second}, 2, -1);
}

typedef struct box_coder {
    const oar_value *centres, *sides, *variances; /* of the priors; the last may be NULL */
    double side_offset; /* 1 for boxes in pixels, which include their last pixel */
} box_coder;

static const oar_value *measure_sides(oar_graph *graph, pairs corners, double side_offset)
{
    return oar__affine(graph, subtract(graph, corners.second, corners.first), 1, side_offset);
}

static const oar_value *read_variances(oar_lowering *op, const oar_value *priors)
{
    const oar_value *variances = oar__optional_operand(op, "PriorBoxVar");
    const oar_number_list shared = oar__number_list(op, "variance");

    oar__require_operand(op->graph, "variances", variances, priors->dtype, priors->shape);
    if (variances)
        return variances;
    if (!shared.count)
        return NULL;
    oar__require_count(op, "variance", shared.count, 4);
    return oar__raise_rank(op->graph, four_numbers(op->graph, priors->dtype, shared.items), 2);
}

/* Codes are [rows, columns, 4], and the priors repeat along `axis` of them. */
static box_coder read_coder(oar_lowering *op, const oar_value *priors, int64_t axis)
{
    oar_graph *graph = op->graph;
    const oar_value *variances = read_variances(op, priors);
    const pairs corners = split(graph, oar__insert_axis(graph, priors, axis));
    box_coder coder = {.side_offset = oar__flag(op, "box_normalized", true) ? 0 : 1};

    coder.sides = measure_sides(graph, corners, coder.side_offset);
    coder.centres = add(graph, corners.first, oar__affine(graph, coder.sides, 0.5, 0));
    coder.variances = variances ? oar__insert_axis(graph, variances, axis) : NULL;
    return coder;
}

static const oar_value *encode(oar_graph *graph, const box_coder *coder, const oar_value *boxes)
{
    const pairs corners = split(graph, oar__insert_axis(graph, boxes, 1));
    const oar_value *centres =
        oar__affine(graph, add(graph, corners.first, corners.second), 0.5, 0);
    const oar_value *shifts = divide(graph, subtract(graph, centres, coder->centres), coder->sides);
    const oar_value *ratios =
        divide(graph, measure_sides(graph, corners, coder->side_offset), coder->sides);
    const oar_value *codes = join(
        graph, shifts, oar__unary(graph, OAR_UNARY_LOG, oar__unary(graph, OAR_UNARY_ABS, ratios)));

    return coder->variances ? divide(graph, codes, coder->variances) : codes;
}

static const oar_value *decode(oar_graph *graph, const box_coder *coder, const oar_value *codes)
{
    const pairs parts =
        split(graph, coder->variances ? multiply(graph, codes, coder->variances) : codes);
    const oar_value *centres =
        add(graph, multiply(graph, parts.first, coder->sides), coder->centres);
    const oar_value *ratios = oar__unary(graph, OAR_UNARY_EXP, parts.second);
    const oar_value *halves = multiply(graph, ratios, oar__affine(graph, coder->sides, 0.5, 0));
    const oar_value *first = subtract(graph, centres, halves);

    return join(graph, first,
                oar__affine(graph, add(graph, centres, halves), 1, -coder->side_offset));
}

static void lower_box_coder(oar_lowering *op)
{
    static const oar_choice types[] = {
        {"encode_center_size", false}, {"decode_center_size", true}, {0}};
    oar_graph *graph = op->graph;
    const oar_value *priors = oar__operand(op, "PriorBox"),
                    *targets = oar__operand(op, "TargetBox");
    const bool decodes = oar__choose(op, "code_type", types);
    const int64_t axis = decodes ? oar__in_range(op, "axis", oar__integer(op, "axis", 0), 0, 1) : 0;
    oar_shape codes = {3, {-1, -1, 4}};

    codes.dims[1 - axis] = priors->shape.dims[0];
    oar__require_operand(graph, "priors", priors, priors->dtype, (oar_shape){2, {-1, 4}});
    oar__require_operand(graph, "targets", targets, priors->dtype,
                         decodes ? codes : (oar_shape){2, {-1, 4}});

    const box_coder coder = read_coder(op, priors, axis);
    oar__set_sequence_result(op, "OutputBox", (decodes ? decode : encode)(graph, &coder, targets),
                             oar__operand_sequences(op, "TargetBox"));
}

/* ---- YOLO's head ----
 *
 * Until the last step, each anchor of each image is one item of a batch of maps, and no mask is a
 * bool. So every tensor has rank 4 and holds floats, as a GPU's images need. */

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
    const oar_value *x = read_maps(op, "X", "input");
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

/* Centres and half sides, in cells. `kept` keeps the exponential of a dropped box finite. */
static pairs measure_in_cells(oar_lowering *op, const yolo_head *head, const oar_value *kept)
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
    const oar_value *centres = add(graph, shifts, cell_positions(graph, head->fields));
    const oar_value *logarithms =
        multiply(graph, oar__narrow(graph, head->fields, 1, FIELD_SIDES, 2), kept);

    return (pairs){centres, multiply(graph, oar__unary(graph, OAR_UNARY_EXP, logarithms), halves)};
}

static const oar_value *find_corners(oar_lowering *op, const yolo_head *head, const oar_value *kept)
{
    oar_graph *graph = op->graph;
    const oar_value *fields = head->fields, *image = read_image_sides(op, head);
    const double cells[] = {(double)fields->shape.dims[3], (double)fields->shape.dims[2]};
    const oar_value *pixels_per_cell = divide(
        graph, image, oar__from_numbers(graph, fields->dtype, &(oar_shape){3, {2, 1, 1}}, cells));
    const pairs box = measure_in_cells(op, head, kept);
    const oar_value *corners[2];

    corners[0] = multiply(graph, subtract(graph, box.first, box.second), pixels_per_cell);
    corners[1] = multiply(graph, add(graph, box.first, box.second), pixels_per_cell);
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

/* ---- Sampling ---- */

static void lower_roi_align(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *boxes = oar__operand(op, "ROIs");
    const int64_t samples = oar__in_range(
        op, "sampling_ratio", oar__integer(op, "sampling_ratio", -1), INT32_MIN, INT32_MAX);
    const oar_roi_align_attrs align = {
        .kind = OAR_POOL_AVERAGE,
        .samples = samples > 0 ? (int32_t)samples : 0,
        .is_aligned = oar__flag(op, "aligned", false),
        .scale = (float)oar__number(op, "spatial_scale", 1),
    };
    int32_t rows, columns;

    oar__sizes(op, "pooled_height", 1, 1, &rows);
    oar__sizes(op, "pooled_width", 1, 1, &columns);

    const oar_value *images =
        oar__row_owners(graph, oar__paddle_image_offsets(op, "ROIs"), boxes->shape.dims[0]);
    oar__set_sequence_result(op, "Out",
                             oar__roi_align(graph, x, boxes, images, &align, rows, columns),
                             (oar_sequences){0});
}

const oar_rule oar__paddle_boxes[] = {
    {"box_coder", lower_box_coder, 0}, {"density_prior_box", lower_density_prior_box, 0},
    {"prior_box", lower_prior_box, 0}, {"roi_align", lower_roi_align, 0},
    {"yolo_box", lower_yolo_box, 0},   {0},
};

/* Paddle's ops that make priors, code boxes by them, and sample within boxes. A box is x1, y1, x2,
 * y2. */
#include "import/paddle/rules.h"

#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/offsets.h"
#include "import/paddle/formulas.h"
#include "import/paddle/lod.h"

#include <math.h>

#define MOST_LISTED 256   /* sizes or ratios of priors */
#define MOST_PRIORS 65536 /* in one cell */

static const oar_value *four_numbers(oar_graph *graph, oar_dtype dtype, const double *numbers)
{
    return oar__from_numbers(graph, dtype, &(oar_shape){1, {4}}, numbers);
}

const oar_value *oar__paddle_cell_positions(oar_graph *graph, const oar_value *maps)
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
    const oar_shape *image = &oar__paddle_operand_of_rank(op, "Image", 4)->shape;
    prior_grid grid = {
        .graph = op->graph,
        .maps = oar__paddle_operand_of_rank(op, "Input", 4),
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

    const oar_value *cells =
        oar__move_axis(graph, oar__paddle_cell_positions(graph, grid->maps), 0, 2);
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
    {"box_coder", lower_box_coder, 0},
    {"density_prior_box", lower_density_prior_box, 0},
    {"prior_box", lower_prior_box, 0},
    {"roi_align", lower_roi_align, 0},
    {0},
};

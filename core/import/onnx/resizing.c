/* ONNX's Resize and Upsample.
 *
 * Sizes and coordinates are computed in float, as ONNX Runtime's are, since their rounding decides
 * which pixel is nearest. */
#include "import/onnx/rules.h"

#include "base/budget.h"
#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/images.h"

#include <math.h>

enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, TF_CROP };
enum { HALF_DOWN, HALF_UP, DOWN, UP, BY_DIRECTION };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

typedef struct axis_map {
    int64_t from, to; /* sizes */
    float scale;
    float exact_size; /* `to`; from opset 19 on, before it was rounded */
    float start, end; /* of the crop */
} axis_map;

typedef struct resizing {
    oar_lowering *op;
    int32_t kind; /* of sampling */
    int32_t coordinates, rounding;
    int32_t rank;
    axis_map axes[OAR_MAX_RANK];
    size_t listed_count;
    int32_t listed[OAR_MAX_RANK]; /* the axes that the operands' numbers are for */
} resizing;

/* ---- Reading the op ---- */

static void read_modes(resizing *r)
{
    static const oar_choice kinds[] = {{"nearest", OAR_SAMPLE_NEAREST},
                                       {"linear", OAR_SAMPLE_LINEAR},
                                       {"bilinear", OAR_SAMPLE_LINEAR},
                                       {"cubic", OAR_SAMPLE_CUBIC},
                                       {0}};
    static const oar_choice coordinates[] = {
        {"half_pixel", HALF_PIXEL},      {"half_pixel_symmetric", SYMMETRIC},
        {"pytorch_half_pixel", PYTORCH}, {"align_corners", ALIGN_CORNERS},
        {"asymmetric", ASYMMETRIC},      {"tf_half_pixel_for_nn", TF_NEAREST},
        {"tf_crop_and_resize", TF_CROP}, {0},
    };
    static const oar_choice roundings[] = {{"round_prefer_floor", HALF_DOWN},
                                           {"round_prefer_ceil", HALF_UP},
                                           {"floor", DOWN},
                                           {"ceil", UP},
                                           {0}};
    const bool is_old = r->op->variant || oar__onnx_opset(r->op) < 11;

    r->kind = oar__choose(r->op, "mode", kinds);
    r->coordinates =
        is_old ? ASYMMETRIC : oar__choose(r->op, "coordinate_transformation_mode", coordinates);
    r->rounding = is_old ? BY_DIRECTION : oar__choose(r->op, "nearest_mode", roundings);
}

static void read_axes(resizing *r, const oar_shape *shape)
{
    const size_t listed = oar__integer_list(r->op, "axes").count;

    r->rank = shape->rank;
    r->listed_count = listed ? listed : (size_t)r->rank;
    oar__onnx_axes(r->op, r->listed_count, r->rank, r->listed);
    for (int32_t axis = 0; axis < r->rank; axis++) {
        const int64_t size = shape->dims[axis];
        r->axes[axis] = (axis_map){size, size, 1, (float)size, 0, 1};
    }
}

static void read_crop(resizing *r)
{
    if (r->coordinates != TF_CROP)
        return;

    const oar_number_list crop = oar__number_list(r->op, "roi");
    oar__require_count(r->op, "roi", crop.count, 2 * r->listed_count);
    for (size_t i = 0; i < r->listed_count; i++) {
        r->axes[r->listed[i]].start = (float)crop.items[i];
        r->axes[r->listed[i]].end = (float)crop.items[r->listed_count + i];
    }
}

static void set_scale(const resizing *r, axis_map *map, float scale, bool rounds)
{
    const float size = (float)map->from * scale;

    if (!(scale > 0 && size < (float)INT32_MAX))
        oar__refuse(r->op->graph, OAR_BAD_SHAPE, "a scale of %g gives a size of %g", scale, size);
    map->scale = scale;
    if (scale != 1)
        map->to = (int64_t)(rounds ? roundf(size) : size);
    map->exact_size = oar__onnx_opset(r->op) < 19 ? (float)map->to : size;
}

static void read_sizes(resizing *r, oar_integer_list sizes)
{
    static const oar_choice policies[] = {
        {"stretch", STRETCH}, {"not_larger", NOT_LARGER}, {"not_smaller", NOT_SMALLER}, {0}};
    const int32_t policy = oar__choose(r->op, "keep_aspect_ratio_policy", policies);
    float common = NAN;

    oar__require_count(r->op, "sizes", sizes.count, r->listed_count);
    for (size_t i = 0; i < sizes.count; i++) {
        axis_map *map = &r->axes[r->listed[i]];
        const int64_t size =
            oar__in_range(r->op, "sizes", sizes.items[i], 0, map->from ? INT32_MAX : 0);
        const float scale = map->from ? (float)size / (float)map->from : 1;

        common = policy == NOT_LARGER ? fminf(common, scale) : fmaxf(common, scale);
        if (policy == STRETCH)
            *map = (axis_map){map->from, size, scale, (float)size, map->start, map->end};
    }
    for (size_t i = 0; policy != STRETCH && i < sizes.count; i++)
        set_scale(r, &r->axes[r->listed[i]], common, true);
}

/* In opset 10 the scales stand where 'roi' does later. */
static void read_target(resizing *r)
{
    const bool has_no_roi = !r->op->variant && oar__onnx_opset(r->op) < 11;
    const oar_number_list scales = oar__number_list(r->op, has_no_roi ? "roi" : "scales");
    const oar_integer_list sizes = oar__integer_list(r->op, "sizes");

    oar__pass_over(r->op, "roi");
    if (sizes.count) {
        oar__require_count(r->op, "scales", scales.count, 0);
        read_sizes(r, sizes);
        return;
    }
    oar__require_count(r->op, "scales", scales.count, r->listed_count);
    for (size_t i = 0; i < scales.count; i++)
        set_scale(r, &r->axes[r->listed[i]], (float)scales.items[i], false);
}

/* ---- Where an output position lies in the input ---- */

static bool is_kept(const axis_map *map)
{
    return map->to == map->from && map->scale == 1 && map->start == 0 && map->end == 1;
}

static float source_of(const resizing *r, const axis_map *map, int64_t position)
{
    const float x = (float)position, last = (float)(map->from - 1);
    const float centered = (x + 0.5F) / map->scale;

    switch (r->coordinates) {
    case SYMMETRIC:
        return (float)map->from / 2 * (1 - (float)map->to / map->exact_size) + centered - 0.5F;
    case PYTORCH:
        return map->to > 1 ? centered - 0.5F : 0;
    case ALIGN_CORNERS:
        return map->to > 1 ? x * last / (map->exact_size - 1) : 0;
    case ASYMMETRIC:
        return x / map->scale;
    case TF_NEAREST:
        return centered;
    case TF_CROP:
        if (map->to == 1)
            return 0.5F * (map->start + map->end) * last;
        return map->start * last + x * (map->end - map->start) * last / (float)(map->to - 1);
    default:
        return centered - 0.5F;
    }
}

/* A NaN gives 0. */
static double inside(const axis_map *map, double position)
{
    return fmin(fmax(position, 0), (double)(map->from - 1));
}

static int32_t rounding_of(const resizing *r, const axis_map *map)
{
    if (r->rounding != BY_DIRECTION)
        return r->rounding;
    return map->scale < 1 ? UP : DOWN;
}

static int64_t nearest_of(const resizing *r, const axis_map *map, int64_t position)
{
    const double source = inside(map, source_of(r, map, position));
    const double rounded[] = {[HALF_DOWN] = ceil(source - 0.5),
                              [HALF_UP] = floor(source + 0.5),
                              [DOWN] = floor(source),
                              [UP] = ceil(source)};

    return (int64_t)rounded[rounding_of(r, map)];
}

/* By how much a filter is widened. */
static double widening(const resizing *r, const axis_map *map)
{
    return oar__flag(r->op, "antialias", false) && map->scale < 1 ? 1 / (double)map->scale : 1;
}

/* ---- By the resize op ---- */

static bool agrees_along(const resizing *r, const oar_resize_attrs *resize, int32_t spatial_axis)
{
    const axis_map *map = &r->axes[2 + spatial_axis];
    const double rounding_error = 0x1p-22 * (double)map->from;
    bool agrees = r->kind == OAR_SAMPLE_NEAREST || widening(r, map) == 1;

    /* This walk is as long as a line of the result, which must fit at least. */
    oar__require(r->op->graph, oar__check_budget((uint64_t)map->to * sizeof(float)));
    for (int64_t i = 0; agrees && i < map->to; i++) {
        const double source = oar_resize_source(resize, spatial_axis, i, map->from);
        if (r->kind == OAR_SAMPLE_NEAREST)
            agrees = (int64_t)source == (is_kept(map) ? i : nearest_of(r, map, i));
        else
            agrees =
                fabs(source - (is_kept(map) ? (double)i : inside(map, source_of(r, map, i)))) <=
                rounding_error;
    }
    return agrees;
}

static float step_of(const resizing *r, const axis_map *map)
{
    if (r->coordinates == ALIGN_CORNERS)
        return map->to > 1 ? (float)(map->from - 1) / (map->exact_size - 1) : 0;
    return r->coordinates == PYTORCH && map->to == 1 ? 0 : 1 / map->scale;
}

/* Tries the formulas that the modes come to, the plainest first. For the nearest pixel, a nudge
 * settles the positions that lie on a boundary. */
static bool find_formula(const resizing *r, oar_resize_attrs *resize)
{
    static const float shifts[][2] = {{0, 0},    {0.5F, -0.5F}, {0.5F, 0},
                                      {0, 0.5F}, {0, 1},        {0.5F, 0.5F}};
    static const float nudges[] = {0, -0x1p-12F, 0x1p-12F};
    const bool is_nearest = r->kind == OAR_SAMPLE_NEAREST;

    if (r->kind == OAR_SAMPLE_CUBIC || r->coordinates == TF_CROP || r->rank < 3 ||
        r->rank > 2 + OAR_MAX_SPATIAL || !is_kept(&r->axes[0]) || !is_kept(&r->axes[1]))
        return false;
    *resize = (oar_resize_attrs){.kind = is_nearest ? OAR_RESIZE_NEAREST : OAR_RESIZE_LINEAR};
    for (int32_t axis = 2; axis < r->rank; axis++)
        resize->steps[axis - 2] = step_of(r, &r->axes[axis]);

    for (size_t i = 0; i < OAR_LENGTH(shifts) * (is_nearest ? OAR_LENGTH(nudges) : 1); i++) {
        int32_t agreed = 0;

        resize->center = shifts[i % OAR_LENGTH(shifts)][0];
        resize->offset = shifts[i % OAR_LENGTH(shifts)][1] + nudges[i / OAR_LENGTH(shifts)];
        while (agreed < r->rank - 2 && agrees_along(r, resize, agreed))
            agreed++;
        if (agreed == r->rank - 2)
            return true;
    }
    return false;
}

/* ---- By tables ---- */

static oar_taps nearest_taps(const resizing *r, const axis_map *map)
{
    const oar_taps taps = oar__new_taps(r->op->graph, 1, map->to);

    for (int64_t i = 0; i < map->to; i++)
        taps.positions[i] = nearest_of(r, map, i);
    return taps;
}

/* A tap outside the input reads the edge or, if such taps are excluded, has no weight. */
static oar_taps filter_taps(const resizing *r, const axis_map *map)
{
    const bool is_cubic = r->kind == OAR_SAMPLE_CUBIC;
    const bool excludes = oar__flag(r->op, "exclude_outside", false);
    const double a = oar__number(r->op, "cubic_coeff_a", -0.75), width = widening(r, map);
    const int64_t reach = (int64_t)ceil(is_cubic ? 2 * width : width);
    const oar_taps taps = oar__new_taps(r->op->graph, 2 * reach, map->to);

    for (int64_t i = 0; i < map->to; i++) {
        const double source = source_of(r, map, i);
        double total = 0;

        for (int64_t tap = 0; tap < taps.count; tap++) {
            const double position = floor(source) + (double)(tap + 1 - reach);
            const double distance = fabs(position - source) / width;
            const double weight = is_cubic ? oar__cubic_weight(distance, a) : fmax(1 - distance, 0);

            taps.positions[tap * map->to + i] = (int64_t)inside(map, position);
            taps.weights[tap * map->to + i] =
                excludes && position != inside(map, position) ? 0 : weight;
            total += taps.weights[tap * map->to + i];
        }
        for (int64_t tap = 0; total != 0 && tap < taps.count; tap++)
            taps.weights[tap * map->to + i] /= total;
    }
    return taps;
}

static const oar_value *extrapolate(const resizing *r, const oar_value *y, int32_t axis)
{
    oar_graph *graph = r->op->graph;
    const axis_map *map = &r->axes[axis];
    uint8_t *is_inside = OAR_ARRAY(graph, uint8_t, (size_t)map->to);

    for (int64_t i = 0; i < map->to; i++)
        is_inside[i] = source_of(r, map, i) == inside(map, source_of(r, map, i));

    const oar_value *mask = oar__literal(graph, OAR_BOOL, &(oar_shape){1, {map->to}}, is_inside);
    mask = oar__align(graph, mask, axis, r->rank);
    return oar__select(graph, mask, y,
                       oar__scalar(graph, y->dtype, oar__number(r->op, "extrapolation_value", 0)));
}

static const oar_value *resize_by_tables(const resizing *r, const oar_value *x)
{
    for (int32_t axis = 0; axis < r->rank; axis++) {
        const axis_map *map = &r->axes[axis];
        if (is_kept(map))
            continue;

        const oar_taps taps =
            r->kind == OAR_SAMPLE_NEAREST ? nearest_taps(r, map) : filter_taps(r, map);
        x = oar__resample(r->op->graph, x, axis, &taps);
    }
    for (int32_t axis = 0; r->coordinates == TF_CROP && axis < r->rank; axis++)
        if (!is_kept(&r->axes[axis]))
            x = extrapolate(r, x, axis);
    return x;
}

/* ---- Resize and Upsample ---- */

static const oar_value *resize(const resizing *r, const oar_value *x)
{
    oar_shape shape = {.rank = r->rank};
    oar_resize_attrs formula;
    bool changes = false;

    for (int32_t axis = 0; axis < r->rank; axis++) {
        shape.dims[axis] = r->axes[axis].to;
        changes |= !is_kept(&r->axes[axis]);
    }
    oar__require(r->op->graph, oar__check_shape(&shape));
    if (!oar_shape_count(&shape))
        return oar__filled(r->op->graph, x->dtype, &shape, 0);
    if (changes && find_formula(r, &formula))
        return oar__resize(r->op->graph, x, &formula, shape.dims + 2);
    return resize_by_tables(r, x);
}

/* The variant says whether it is Upsample. Bytes are mixed as floats, and rounded. */
static void lower_resize(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    resizing r = {.op = op};

    read_modes(&r);
    read_axes(&r, &x->shape);
    read_crop(&r);
    read_target(&r);
    if (r.kind == OAR_SAMPLE_NEAREST || oar__is_float(x->dtype)) {
        oar__onnx_out(op, resize(&r, x));
        return;
    }
    if (x->dtype != OAR_INT8 && x->dtype != OAR_UINT8)
        oar__refuse(op->graph, OAR_UNSUPPORTED, "for %s, only the 'mode' nearest is supported",
                    oar_dtype_name(x->dtype));

    const oar_value *mixed = resize(&r, oar__cast(op->graph, x, OAR_FLOAT32));
    oar__onnx_out(op,
                  oar__cast(op->graph, oar__unary(op->graph, OAR_UNARY_ROUND, mixed), x->dtype));
}

const oar_onnx_rule oar__onnx_resizing[] = {
    {{"Resize", lower_resize, false},
     "X roi scales sizes",
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
    {{"Upsample", lower_resize, true}, "X scales", "mode scales"},
    {.rule = {0}},
};

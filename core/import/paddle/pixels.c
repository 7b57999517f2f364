/* Paddle's ops that move pixels about: padding, shuffles and warps. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "import/compose.h"
#include "import/images.h"
#include "import/picking.h"

#define CONSTANT_BORDER (-1)

/* ---- Padding ---- */

static const int64_t *read_paddings(oar_lowering *op, int32_t axes)
{
    const char *source = oar__either(op, "Paddings", "paddings");
    const oar_integer_list paddings = oar__integer_list(op, source);

    oar__require_count(op, source, paddings.count, 2 * (size_t)axes);
    return paddings.items;
}

/* Pairs of amounts, for `count` axes from `first` on, in steps of `step`. */
static void pad_axes(oar_lowering *op, int32_t first, int32_t count, int32_t step)
{
    static const oar_choice borders[] = {
        {"constant", CONSTANT_BORDER},  {"reflect", OAR_BORDER_REFLECT}, {"edge", OAR_BORDER_EDGE},
        {"replicate", OAR_BORDER_EDGE}, {"circular", OAR_BORDER_WRAP},   {0},
    };
    const int32_t border = oar__choose(op, "mode", borders);
    const double value = oar__number(op, oar__either(op, "pad_value", "value"), 0);
    const oar_value *x = oar__operand(op, "X");
    const int64_t *amounts = read_paddings(op, count);
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};

    for (int32_t i = 0; i < count; i++, amounts += 2) {
        begins[first + i * step] = amounts[0];
        ends[first + i * step] = amounts[1];
    }
    oar__paddle_out(op, border == CONSTANT_BORDER
                            ? oar__pad(op->graph, x, begins, ends, value)
                            : oar__pad_with_copies(op->graph, border, x, begins, ends));
}

static void lower_pad(oar_lowering *op)
{
    pad_axes(op, 0, oar__operand(op, "X")->shape.rank, 1);
}

static int32_t first_spatial_axis(oar_lowering *op, int32_t axes)
{
    oar__paddle_operand_of_rank(op, "X", 2 + axes);
    return oar__paddle_channel_axis(op, "data_format") == 1 ? 2 : 1;
}

static void lower_pad2d(oar_lowering *op)
{
    pad_axes(op, first_spatial_axis(op, 2), 2, 1);
}

/* This one starts with the last axis. */
static void lower_pad3d(oar_lowering *op)
{
    pad_axes(op, first_spatial_axis(op, 3) + 2, 3, -1);
}

/* ---- Shuffles ---- */

static const oar_value *read_image(oar_lowering *op)
{
    const oar_value *x = oar__paddle_operand_of_rank(op, "X", 4);
    return oar__move_axis(op->graph, x, oar__paddle_channel_axis(op, "data_format"), 1);
}

static void set_image(oar_lowering *op, const oar_value *y)
{
    oar__paddle_out(op,
                    oar__move_axis(op->graph, y, 1, oar__paddle_channel_axis(op, "data_format")));
}

static void lower_pixel_shuffle(oar_lowering *op)
{
    const int64_t side = oar__integer(op, "upscale_factor", 1);
    set_image(op, oar__depth_to_space(op->graph, read_image(op), side, OAR_CHANNELS_FIRST));
}

static void lower_pixel_unshuffle(oar_lowering *op)
{
    const int64_t side = oar__integer(op, "downscale_factor", 1);
    set_image(op, oar__space_to_depth(op->graph, read_image(op), side, OAR_CHANNELS_FIRST));
}

static void lower_channel_shuffle(oar_lowering *op)
{
    const char *name = oar__either(op, "groups", "group");
    const int64_t groups = oar__in_range(op, name, oar__integer(op, name, 1), 1, INT32_MAX);
    const oar_value *x = read_image(op);
    const int64_t *dims = x->shape.dims;
    const int64_t grouped[] = {dims[0], groups, dims[1] / groups, dims[2] * dims[3]};
    const oar_value *y = oar__move_axis(op->graph, oar__reshape_to(op->graph, x, grouped, 4), 1, 2);

    set_image(op, oar__reshape(op->graph, y, &x->shape));
}

/* ---- Warps ---- */

static void lower_grid_sampler(oar_lowering *op)
{
    static const oar_choice kinds[] = {
        {"bilinear", OAR_SAMPLE_LINEAR}, {"nearest", OAR_SAMPLE_NEAREST}, {0}};
    static const oar_choice outsides[] = {{"zeros", OAR_OUTSIDE_ZEROS},
                                          {"border", OAR_OUTSIDE_BORDER},
                                          {"reflection", OAR_OUTSIDE_REFLECTION},
                                          {0}};
    const oar_value *x = oar__operand(op, "X"), *grid = oar__operand(op, "Grid");
    oar_grid_sample_attrs sample = {
        .kind = oar__choose(op, "mode", kinds),
        .outside = oar__choose(op, "padding_mode", outsides),
        .aligns_corners = oar__flag(op, "align_corners", true),
    };

    sample.rounds_away = sample.kind == OAR_SAMPLE_NEAREST && !oar__paddle_is_pir(op);
    oar__set_result(op, "Output", 0, oar__grid_sample(op->graph, x, grid, &sample));
}

static void lower_affine_grid(oar_lowering *op)
{
    const oar_value *theta = oar__paddle_operand_of_rank(op, "Theta", 3);
    const int32_t axes = theta->shape.dims[1] == 3 ? 3 : 2;
    const char *source = oar__either(op, "OutputShape", "output_shape");
    const oar_integer_list dims = oar__integer_list(op, source);

    oar__require_count(op, source, dims.count, 2 + (size_t)axes);
    oar__set_result(op, "Output", 0,
                    oar__affine_grid(op->graph, theta, dims.items + 2, axes,
                                     oar__flag(op, "align_corners", true)));
}

const oar_rule oar__paddle_pixels[] = {
    {"affine_grid", lower_affine_grid, 0},
    {"channel_shuffle", lower_channel_shuffle, 0},
    {"grid_sampler", lower_grid_sampler, 0},
    {"pad", lower_pad, 0},
    {"pad2d", lower_pad2d, 0},
    {"pad3d", lower_pad3d, 0},
    {"pixel_shuffle", lower_pixel_shuffle, 0},
    {"pixel_unshuffle", lower_pixel_unshuffle, 0},
    {"shuffle_channel", lower_channel_shuffle, 0},
    {0},
};

/* ONNX's ops that move a picture's pixels: by a grid, in blocks, or out of columns. */
#include "import/onnx/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "import/compose.h"
#include "import/images.h"
#include "import/onnx/windows.h"

#include <inttypes.h>

/* ---- Grids ---- */

static void lower_grid_sample(oar_lowering *op)
{
    static const oar_choice kinds[] = {
        {"linear", OAR_SAMPLE_LINEAR},   {"bilinear", OAR_SAMPLE_LINEAR},
        {"nearest", OAR_SAMPLE_NEAREST}, {"cubic", OAR_SAMPLE_CUBIC},
        {"bicubic", OAR_SAMPLE_CUBIC},   {0},
    };
    static const oar_choice outsides[] = {{"zeros", OAR_OUTSIDE_ZEROS},
                                          {"border", OAR_OUTSIDE_BORDER},
                                          {"reflection", OAR_OUTSIDE_REFLECTION},
                                          {0}};
    const oar_grid_sample_attrs sample = {.kind = oar__choose(op, "mode", kinds),
                                          .outside = oar__choose(op, "padding_mode", outsides),
                                          .aligns_corners = oar__flag(op, "align_corners", false)};
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_value *grid = oar__cast(op->graph, oar__operand(op, "grid"), x->dtype);

    oar__onnx_out(op, oar__grid_sample(op->graph, x, grid, &sample));
}

static void lower_affine_grid(oar_lowering *op)
{
    const oar_integer_list sizes = oar__integer_list(op, "size");

    oar__require_count(op, "size", sizes.count, sizes.count == 5 ? 5 : 4);

    const oar_shape output = oar__shape(op->graph, sizes.items, sizes.count);
    oar__onnx_out(op, oar__affine_grid(op->graph, oar__onnx_operand(op, "theta"), output.dims + 2,
                                       output.rank - 2, oar__flag(op, "align_corners", false)));
}

/* ---- Blocks of pixels ---- */

/* The variant says whether the blocks go from depth to space. */
static void lower_blocks(oar_lowering *op)
{
    static const oar_choice orders[] = {
        {"DCR", OAR_BLOCKS_FIRST}, {"CRD", OAR_CHANNELS_FIRST}, {0}};

    oar__onnx_out(op,
                  (op->variant ? oar__depth_to_space : oar__space_to_depth)(
                      op->graph, oar__operand(op, "X"), oar__onnx_required_integer(op, "blocksize"),
                      oar__choose(op, "mode", orders)));
}

/* ---- Columns ---- */

/* The columns are added up in the padded picture, which is then cropped. */
static void lower_col2im(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *columns = oar__onnx_operand(op, "input");
    const int64_t axes = (int64_t)oar__integer_list(op, "image_shape").count;

    if (axes < 1 || axes > OAR_MAX_SPATIAL)
        oar__refuse(graph, OAR_UNSUPPORTED, "an image of %" PRId64 " axes is not supported", axes);

    oar_onnx_sliding slide = oar__onnx_read_steps(op, (int32_t)axes);
    oar_shape padded = {2 + slide.axes, {columns->shape.dims[0], 1}};
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};
    int32_t sizes[OAR_MAX_SPATIAL];

    oar__onnx_required_sizes(op, "image_shape", slide.axes, sizes);
    oar__onnx_required_sizes(op, "block_shape", slide.axes, slide.window.sizes);
    for (int32_t axis = 0; axis < slide.axes; axis++) {
        padded.dims[2 + axis] = sizes[axis] + oar__both_pads(&slide.window, axis);
        begins[2 + axis] = -slide.window.pads_begin[axis];
        ends[2 + axis] = -slide.window.pads_end[axis];
        slide.window.pads_begin[axis] = slide.window.pads_end[axis] = 0;
    }
    oar__require(graph, oar__check_shape(&padded));
    oar__onnx_count_windows(op, &slide, padded.dims + 2);

    int64_t windows = 1, taps = 1;
    for (int32_t axis = 0; axis < slide.axes; axis++) {
        windows *= slide.counts[axis];
        taps *= slide.window.sizes[axis];
    }
    padded.dims[1] = columns->shape.dims[1] / taps;
    oar__require_operand(graph, "input", columns, columns->dtype,
                         (oar_shape){3, {-1, padded.dims[1] * taps, windows}});

    const oar_value *positions = oar__onnx_tap_positions(op, &slide, padded.dims + 2, false);
    positions = oar__as_matrix(graph, oar__move_axis(graph, positions, 1, 0), 0);
    columns = oar__reshape_to(graph, columns,
                              (int64_t[]){padded.dims[0] * padded.dims[1], taps * windows}, 2);

    const oar_value *y = oar__as_matrix(graph, oar__filled(graph, columns->dtype, &padded, 0), 2);
    y = oar__reshape(graph, oar__scatter(graph, OAR_SCATTER_ADD, y, positions, columns, 1),
                     &padded);
    oar__onnx_out(op, oar__pad(graph, y, begins, ends, 0));
}

const oar_onnx_rule oar__onnx_pixels[] = {
    {{"AffineGrid", lower_affine_grid, 0}, "theta size", "align_corners"},
    {{"Col2Im", lower_col2im, 0}, "input image_shape block_shape", "dilations pads strides"},
    {{"DepthToSpace", lower_blocks, true}, "X", "blocksize mode"},
    {{"GridSample", lower_grid_sample, 0}, "X grid", "align_corners mode padding_mode"},
    {{"SpaceToDepth", lower_blocks, false}, "X", "blocksize"},
    {.rule = {0}},
};

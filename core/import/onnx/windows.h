/* The window of an ONNX op that slides one over a picture. */
#ifndef OAR_IMPORT_ONNX_WINDOWS_H
#define OAR_IMPORT_ONNX_WINDOWS_H

#include "import/lowering.h"

#define OAR_ONNX_WINDOW_ATTRIBUTES "auto_pad dilations kernel_shape pads strides"

enum { OAR_PADS_GIVEN, OAR_PADS_NONE, OAR_PADS_SAME_UPPER, OAR_PADS_SAME_LOWER };

typedef struct oar_onnx_sliding {
    int32_t axes;
    int32_t padding;
    oar_window window;
    int64_t counts[OAR_MAX_SPATIAL]; /* of windows, once they are counted */
} oar_onnx_sliding;

static inline bool oar__onnx_pads_same(const oar_onnx_sliding *slide)
{
    return slide->padding == OAR_PADS_SAME_UPPER || slide->padding == OAR_PADS_SAME_LOWER;
}

int32_t oar__onnx_spatial_axes(oar_lowering *op, const oar_value *x);

/* For a list that has no default. */
void oar__onnx_required_sizes(oar_lowering *op, const char *name, int32_t axes, int32_t *sizes);

/* All but the window's sizes. */
oar_onnx_sliding oar__onnx_read_steps(oar_lowering *op, int32_t axes);

void oar__onnx_split_padding(oar_onnx_sliding *slide, int32_t axis, int32_t total);

/* In the rest, `sizes` are those of the picture's spatial axes. */
void oar__onnx_pad_automatically(oar_onnx_sliding *slide, const int64_t *sizes);

/* Rounding up adds no window that would start in the padding at the end. */
void oar__onnx_count_windows(oar_lowering *op, oar_onnx_sliding *slide, const int64_t *sizes);

/* [windows, taps]: where each tap of the counted windows lies among the picture's elements. */
const oar_value *oar__onnx_tap_positions(oar_lowering *op, const oar_onnx_sliding *slide,
                                         const int64_t *sizes, bool is_column_major);

#endif

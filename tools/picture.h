/* PNG and JPEG pictures as a model's input. */
#ifndef OARLOCK_TOOLS_PICTURE_H
#define OARLOCK_TOOLS_PICTURE_H

#include "files.h"

/* One number for all channels, or one for each in the model's order. */
typedef struct channel_values {
    double values[3];
    int count; /* 0 if none were given */
} channel_values;

typedef struct picture_options {
    channel_values mean, deviation;
    bool is_bgr;
} picture_options;

bool is_picture(const file_contents *file);

/* Gives a float32 tensor of the shape `wanted`, whose open dimensions come from the picture. The
 * input's `dtype` decides the scale: whole numbers from 0 to 255 for integers, and else 0..1. */
bool read_picture(const file_contents *file, oar_dtype dtype, const oar_shape *wanted,
                  const picture_options *options, oar_tensor *tensor);

#endif

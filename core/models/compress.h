/* Writing a Paddle model with 8-bit weights. */
#ifndef OAR_MODELS_COMPRESS_H
#define OAR_MODELS_COMPRESS_H

#include <oarlock/oarlock.h>

/* oar_model_compress, once its arguments are checked. */
oar_status oar__paddle_compress(const char *path, const oar_model_options *options, int32_t fold,
                                const char *folder, oar_compression_report *report);

#endif

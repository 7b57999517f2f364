/* Between arguments and Oarlock's tensors. */
#ifndef CAPI_TENSORS_H
#define CAPI_TENSORS_H

#include "arguments.h"

/* Memory that grows and is used again. */
typedef struct capi_room {
    void *data;
    size_t bytes;
} capi_room;

/* A copy of one input. The caller may change the argument after a forward, and get_layer_output
 * must still be able to repeat that. All zeros is an empty one. */
typedef struct capi_input {
    oar_tensor tensor;
    oar_lod lod;
    capi_room elements, levels[OAR_MAX_LOD_LEVELS];
} capi_input;

paddle_error capi_take_input(capi_input *input, const oar_tensor_info *declared,
                             const capi_argument *argument);
void capi_clear_input(capi_input *input);

/* The predictor reads the input's memory until it is fed again. */
paddle_error capi_feed(oar_predictor *predictor, size_t index, const capi_input *input);

/* Makes `argument` a copy of an output. */
paddle_error capi_give_output(const oar_predictor *predictor, size_t index,
                              capi_argument *argument);

#endif

/* Which shape an input's data gets, from the model, the command line and the file. */
#ifndef OARLOCK_TOOLS_SHAPING_H
#define OARLOCK_TOOLS_SHAPING_H

#include "tensor.h"

/* One input of the model, and what the command line asks of it. */
typedef struct input_request {
    const oar_tensor_info *declared;
    oar_shape shape; /* the given one, or else the declared one */
    bool shape_is_given;
    bool is_data_set; /* its first axis counts all the samples of a training */
} input_request;

/* Gives the input's shape to a table of numbers, whose size settles one open dimension. Unless the
 * shape is given, rows must line up with it, or a column too many would shift every sample. */
bool shape_table(const input_request *request, const char *path, int64_t rows, int64_t columns,
                 oar_shape *shape);

/* An array keeps its shape, except that it may lack the batch axis or be flat. It is never
 * reshaped otherwise, since that would scramble an array whose axes are in another order. */
bool shape_array(const input_request *request, const char *path, oar_shape *shape);

/* Without a file, an open batch is 1, and nothing else may be open. */
bool shape_random(const input_request *request, oar_shape *shape);

#endif

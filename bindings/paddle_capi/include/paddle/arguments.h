/* A list of a machine's inputs or outputs. Setting and getting share storage, and copy nothing. */
#ifndef OARLOCK_PADDLE_ARGUMENTS_H
#define OARLOCK_PADDLE_ARGUMENTS_H

#include <paddle/matrix.h>
#include <paddle/vector.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *paddle_arguments;

PD_API paddle_arguments paddle_arguments_create_none(void);
PD_API paddle_error paddle_arguments_destroy(paddle_arguments arguments);
PD_API paddle_error paddle_arguments_get_size(paddle_arguments arguments, uint64_t *count);
PD_API paddle_error paddle_arguments_resize(paddle_arguments arguments, uint64_t count);

/* Getting what an argument lacks leaves the handle holding nothing. */
PD_API paddle_error paddle_arguments_set_value(paddle_arguments arguments, uint64_t index,
                                               paddle_matrix matrix);
PD_API paddle_error paddle_arguments_get_value(paddle_arguments arguments, uint64_t index,
                                               paddle_matrix matrix);
PD_API paddle_error paddle_arguments_set_ids(paddle_arguments arguments, uint64_t index,
                                             paddle_ivector ids);
PD_API paddle_error paddle_arguments_get_ids(paddle_arguments arguments, uint64_t index,
                                             paddle_ivector ids);

/* The earlier name of paddle_arguments_get_value. */
PD_API paddle_error paddle_arguments_value(paddle_arguments arguments, uint64_t index,
                                           paddle_matrix matrix);

/* The size of the images in the rows, in place of the config's. Zeros take it back. */
PD_API paddle_error paddle_arguments_set_frame_shape(paddle_arguments arguments, uint64_t index,
                                                     uint64_t height, uint64_t width);

/* Level 0 is sequences, and 1 is sub-sequences. Both count rows, from 0 up to their number. */
PD_API paddle_error paddle_arguments_set_sequence_start_pos(paddle_arguments arguments,
                                                            uint64_t index, uint32_t level,
                                                            paddle_ivector starts);
PD_API paddle_error paddle_arguments_get_sequence_start_pos(paddle_arguments arguments,
                                                            uint64_t index, uint32_t level,
                                                            paddle_ivector starts);

#ifdef __cplusplus
}
#endif

#endif

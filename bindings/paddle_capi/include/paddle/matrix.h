/* Matrices, dense and sparse. They lie in host memory, whatever `use_gpu` says. */
#ifndef OARLOCK_PADDLE_MATRIX_H
#define OARLOCK_PADDLE_MATRIX_H

#include <paddle/error.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *paddle_matrix;

/* Filled with zeros. */
PD_API paddle_matrix paddle_matrix_create(uint64_t height, uint64_t width, bool use_gpu);

/* Compressed rows, with no entry yet. In a binary one, every entry is 1. */
PD_API paddle_matrix paddle_matrix_create_sparse(uint64_t height, uint64_t width, uint64_t nonzeros,
                                                 bool is_binary, bool use_gpu);

/* A handle for paddle_arguments_get_value to fill. */
PD_API paddle_matrix paddle_matrix_create_none(void);
PD_API paddle_error paddle_matrix_destroy(paddle_matrix matrix);

/* Either result may be NULL. */
PD_API paddle_error paddle_matrix_get_shape(paddle_matrix matrix, uint64_t *height,
                                            uint64_t *width);

/* These four need a dense matrix. Its rows follow one another, and get_row points into them. */
PD_API paddle_error paddle_matrix_set_row(paddle_matrix matrix, uint64_t row, paddle_real *source);
PD_API paddle_error paddle_matrix_get_row(paddle_matrix matrix, uint64_t row,
                                          paddle_real **pointer);
PD_API paddle_error paddle_matrix_set_value(paddle_matrix matrix, paddle_real *source);
PD_API paddle_error paddle_matrix_get_value(paddle_matrix matrix, paddle_real *destination);

/* Replaces all entries. There are height + 1 offsets, and a binary matrix ignores the values. */
PD_API paddle_error paddle_matrix_sparse_copy_from(paddle_matrix matrix, int *offsets,
                                                   uint64_t offset_count, int *columns,
                                                   uint64_t column_count, float *values,
                                                   uint64_t value_count);

#ifdef __cplusplus
}
#endif

#endif

/* Vectors of integers: ids, and the start positions of sequences. */
#ifndef OARLOCK_PADDLE_VECTOR_H
#define OARLOCK_PADDLE_VECTOR_H

#include <paddle/error.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *paddle_ivector;

/* Without `copies`, `data` stays the caller's, and must last as long as anything shares it. */
PD_API paddle_ivector paddle_ivector_create(int *data, uint64_t count, bool copies, bool use_gpu);

/* A handle for the arguments' getters to fill. */
PD_API paddle_ivector paddle_ivector_create_none(void);
PD_API paddle_error paddle_ivector_destroy(paddle_ivector vector);

PD_API paddle_error paddle_ivector_get(paddle_ivector vector, int **pointer);
PD_API paddle_error paddle_ivector_get_size(paddle_ivector vector, uint64_t *count);

/* Growing past its first size moves the elements into the library's memory, and adds zeros. */
PD_API paddle_error paddle_ivector_resize(paddle_ivector vector, uint64_t count);

#ifdef __cplusplus
}
#endif

#endif

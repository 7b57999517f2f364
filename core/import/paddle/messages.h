/* Paddle's protobuf messages, and the numbers that they use for types. */
#ifndef OAR_IMPORT_PADDLE_MESSAGES_H
#define OAR_IMPORT_PADDLE_MESSAGES_H

#include "import/paddle/schema.pb-c.h"
#include "import/protobuf.h"

#include <oarlock/oarlock.h>

enum { OAR_PADDLE_DENSE_TENSOR = 7 }; /* the kind of most variables */

/* A number of an attribute, in both of the forms that a program keeps. */
typedef struct oar_paddle_number {
    int64_t integer;
    double real;
} oar_paddle_number;

static inline oar_paddle_number oar__paddle_integer(int64_t integer)
{
    return (oar_paddle_number){integer, (double)integer};
}

static inline oar_paddle_number oar__paddle_real(double real)
{
    return (oar_paddle_number){real >= -0x1p63 && real < 0x1p63 ? (int64_t)real : 0, real};
}

/* OAR_NO_DTYPE for an element type that Oarlock lacks. */
oar_dtype oar__paddle_dtype(int64_t element_type);
int32_t oar__paddle_element_type(oar_dtype dtype);

/* Sets the type and the shape. The rank is unknown if it is past the limit. */
void oar__paddle_describe(const Oar__Paddle__Tensor *tensor, oar_tensor_info *info);

#endif

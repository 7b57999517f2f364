/* Unpacking Paddle's protobuf messages, and the numbers that they use for types. */
#ifndef OAR_IMPORT_PADDLE_MESSAGES_H
#define OAR_IMPORT_PADDLE_MESSAGES_H

#include "base/file.h"
#include "import/paddle/schema.pb-c.h"

#include <oarlock/oarlock.h>

/* Unpacks into `arena`. OAR_BAD_MODEL comes with no message, since the caller knows the file. */
oar_status oar__paddle_unpack(oar_arena *arena, const ProtobufCMessageDescriptor *type,
                              oar_bytes bytes, ProtobufCMessage **message);

/* OAR_NO_DTYPE for an element type that Oarlock lacks. */
oar_dtype oar__paddle_dtype(int64_t element_type);

/* Sets the type and the shape. The rank is unknown if it is past the limit. */
void oar__paddle_describe(const Oar__Paddle__Tensor *tensor, oar_tensor_info *info);

#endif

/* Unpacking protobuf messages into an arena.
 *
 * OAR_BAD_MODEL comes with no message, since the caller knows the file. */
#ifndef OAR_IMPORT_PROTOBUF_H
#define OAR_IMPORT_PROTOBUF_H

#include "base/file.h"

#include <protobuf-c/protobuf-c.h>

oar_status oar__unpack(oar_arena *arena, const ProtobufCMessageDescriptor *type, oar_bytes bytes,
                       ProtobufCMessage **message);

/* The same, but the message's own `repeated bytes` fields point into `bytes`. Such a field may also
 * stand for a list of fixed-width numbers, packed or not. */
oar_status oar__unpack_in_place(oar_arena *arena, const ProtobufCMessageDescriptor *type,
                                oar_bytes bytes, ProtobufCMessage **message);

#endif

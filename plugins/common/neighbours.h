/* Finding the nodes beside one. */
#ifndef COMMON_NEIGHBOURS_H
#define COMMON_NEIGHBOURS_H

#include <oarlock/plugin_helpers.h>

static inline int64_t floats_of(const oar_value *value)
{
    return value ? oar_shape_count(&value->shape) : 0;
}

static inline bool is_binary(const oar_node *node, int32_t kind)
{
    return node && node->op == OAR_OP_BINARY && node->attrs.binary.kind == kind;
}

#endif

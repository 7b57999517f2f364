/* Finding the nodes beside one. */
#ifndef COMMON_NEIGHBOURS_H
#define COMMON_NEIGHBOURS_H

#include <oarlock/ops.h>
#include <stdbool.h>
#include <stddef.h>

static inline int64_t floats_of(const oar_value *value)
{
    return value ? oar_shape_count(&value->shape) : 0;
}

/* Whether one node alone has a use for `value`, so that a block need not write it. */
static inline bool is_private(const oar_value *value)
{
    return value->reader_count == 1 && !value->is_output;
}

/* The node that makes a private value, or that reads it, if that is an `op`. */
static inline const oar_node *private_producer(const oar_value *value, oar_op op)
{
    return is_private(value) && value->producer && value->producer->op == op ? value->producer
                                                                             : NULL;
}

static inline const oar_node *private_reader(const oar_value *value, oar_op op)
{
    return is_private(value) && value->readers[0]->op == op ? value->readers[0] : NULL;
}

static inline bool is_binary(const oar_node *node, int32_t kind)
{
    return node && node->op == OAR_OP_BINARY && node->attrs.binary.kind == kind;
}

#endif

/* Conveniences for a plugin's source. They are no part of the binary interface, and their names
 * have no prefix: a plugin that has other uses for them includes plugin.h alone. */
#ifndef OARLOCK_PLUGIN_HELPERS_H
#define OARLOCK_PLUGIN_HELPERS_H

#include <oarlock/plugin.h>

#include <stdbool.h>

/* Define this once, and set it in oar_plugin_entry. */
extern __attribute__((visibility("hidden"))) const oar_core *core;

/* ---- Failing ---- */

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const oar_status tried = (call);                                                           \
        if (tried != OAR_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

/* These set the message and give the status. As macros they let an analyzer see the result. */
#define FAIL(status, ...) (core->fail(status, __VA_ARGS__), (status))
#define DECLINE(...) FAIL(OAR_UNSUPPORTED, __VA_ARGS__)

/* ---- Counting ---- */

#define LENGTH(array) (sizeof(array) / sizeof *(array))

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return divide_up(a, multiple) * multiple;
}

/* ---- Kinds ---- */

/* Sets of kinds, joined with `|`: one kind, and all from the first of its list to `last`. */
#define KIND(kind) (UINT64_C(1) << (kind))
#define KINDS_THROUGH(last) (2 * KIND(last) - 1)

static inline bool is_among(int32_t kind, uint64_t kinds)
{
    return kind < 64 && (kinds >> kind & 1);
}

/* Whether every element-wise function of a node is in its set, wherever the node has one: in a
 * product's epilogue and a recurrent cell too. */
static inline bool has_functions(const oar_node *node, uint64_t unary_kinds, uint64_t binary_kinds)
{
    const oar_attrs *attrs = &node->attrs;

    switch (node->op) {
    case OAR_OP_CONV:
    case OAR_OP_CONV_TRANSPOSE:
    case OAR_OP_MATMUL:
        return is_among(attrs->epilogue.activation.kind, unary_kinds);
    case OAR_OP_UNARY:
        return is_among(attrs->unary.kind, unary_kinds);
    case OAR_OP_RECURRENT:
        return is_among(attrs->recurrent.gate.kind, unary_kinds) &&
               is_among(attrs->recurrent.candidate.kind, unary_kinds) &&
               is_among(attrs->recurrent.state.kind, unary_kinds);
    case OAR_OP_BINARY:
        return is_among(attrs->binary.kind, binary_kinds);
    default:
        return true;
    }
}

/* ---- Finding the nodes of a block ---- */

/* Whether one node alone has a use for `value`, so that a block need not write it. */
static inline bool is_private(const oar_value *value)
{
    return value->reader_count == 1 && !value->is_output;
}

/* The node that makes a private value, or that reads it, if that is an `op`; else NULL. */
static inline const oar_node *private_producer(const oar_value *value, oar_op op)
{
    return is_private(value) && value->producer && value->producer->op == op ? value->producer
                                                                             : NULL;
}

static inline const oar_node *private_reader(const oar_value *value, oar_op op)
{
    return is_private(value) && value->readers[0]->op == op ? value->readers[0] : NULL;
}

#endif

/* Random cases of single ops. A case follows from its op, its seed, and any choices that are given.
 */
#ifndef CONFORM_CASES_H
#define CONFORM_CASES_H

#include "tensors.h"

#include <oarlock/ops.h>

#define MAX_OPERANDS OAR_RECURRENT_OPERANDS

#define MAX_CHOICES 128

/* What a generator chose at each of its steps. A lower number is mostly the smaller or plainer
 * choice, so lowering them shrinks a case. */
typedef struct choice_list {
    uint32_t items[MAX_CHOICES];
    size_t count;
} choice_list;

/* How an operand reaches the op. Those that pass through another op keep their values. */
typedef enum operand_source {
    FROM_INPUT,
    FROM_CONSTANT,
    FROM_POOL,     /* with a window of one, so it comes in the layout that the place prefers */
    FROM_DIVISION, /* by ones, which leaves 0 / 0 in any padding */
    FROM_FIRST     /* it is the very value of operand 0 */
} operand_source;

typedef struct case_operand {
    oar_dtype dtype; /* OAR_NO_DTYPE for one that is left out */
    oar_shape shape;
    double low, high;
    operand_source source;
    double grain; /* if not 0, the values are multiples of it */
    void (*arrange)(oar_tensor values, const struct case_operand *operand); /* may be NULL */
} case_operand;

/* One element of an operand, with another number than was drawn for it. */
typedef struct oddity {
    bool is_present;
    size_t operand;
    int64_t element;
    double number;
} oddity;

typedef struct op_case {
    /* An ordinary case is like those in common models, so a place that has the op should take it.
     */
    bool is_ordinary;
    bool is_large; /* enough for tiles, blocks and threads to matter */

    oar_op op;
    oar_attrs attrs;
    case_operand operands[MAX_OPERANDS];
    size_t operand_count;
    oar_dtype dtype; /* of the result; this and its shape only where the op does not derive them */
    oar_shape shape;

    oddity special;   /* a NaN or an infinity, which the case has */
    oddity bad_index; /* for one more run, which must fail if the reference's does */

    test_random random;
    choice_list given, made;
} op_case;

/* Starts case number `seed` of a series. Its first choices are those given, where they can be. */
void start_case(op_case *c, uint32_t series, uint64_t seed, const choice_list *given);

/* The sample, along axis 0 of the result, that the case's special may spoil as a whole, or -1. */
int64_t spoiled_sample(const op_case *c);

/* Fills a started case. That of `convert` is just a tensor. */
void draw_op(op_case *c, oar_op op);

#endif

/* Random cases of single ops. A case follows from its op and its seed alone. */
#ifndef TESTS_PLACES_CASES_H
#define TESTS_PLACES_CASES_H

#include "support/tensors.h"

#include <oarlock/ops.h>

#include <stdio.h>

#define MAX_OPERANDS OAR_RECURRENT_OPERANDS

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
    uint32_t output; /* which of the results is compared */

    test_random random;
} op_case;

/* False for an op that has no generator. */
bool draw_case(oar_op op, uint64_t seed, op_case *drawn);

const char *op_name(oar_op op);
void print_case(FILE *stream, const op_case *drawn);

/* The seeds to try: $OARLOCK_TEST_CASES of them, from $OARLOCK_TEST_SEED on. */
uint64_t first_seed(void);
uint64_t seed_count(void);

#endif

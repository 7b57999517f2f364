/* A pointwise conv inside a block, at the precision of any place. */
#ifndef SIMD_POINTWISE_H
#define SIMD_POINTWISE_H

#include "../low/dense.h"

/* All zeros is none. */
typedef struct pointwise {
    const oar_node *conv;
    number_format from;
    dense dense;        /* its ending, and the rest if it has a multiplier */
    packed_matrix full; /* else */
} pointwise;

/* `by` is NULL for float32. Its x is read in the format `from`. */
pointwise plan_pointwise(const multiplier *by, const ending *steps, number_format from)
    PER_SET(plan_pointwise);

/* Microseconds for `rows` that are multiplied in so many calls. */
float pointwise_cost(const pointwise *plan, int64_t calls, int64_t rows, int64_t columns)
    PER_SET(pointwise_cost);

static inline int64_t pointwise_floats(const pointwise *plan)
{
    return plan->dense.weights.multiplier ? dense_floats(&plan->dense) : 0;
}

oar_status prepare_pointwise(const oar_preparation *preparation, pointwise *plan)
    PER_SET(prepare_pointwise);

/* The task gathers nothing, and its columns are those of some panels at float32. */
void run_pointwise(const pointwise *plan, const dense_task *task) PER_SET(run_pointwise);

#endif

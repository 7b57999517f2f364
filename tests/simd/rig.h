/* Runs every candidate of a node, which a planner never would, between guard pages. */
#ifndef TESTS_SIMD_RIG_H
#define TESTS_SIMD_RIG_H

#include "support/tensors.h"

#include <oarlock/plugin.h>

/* avx2, avx512 and portable */
#define SET_COUNT 3

/* Loads one instruction set for the rest of the test. False if the machine lacks it. */
bool rig_open(int set);

/* A product on random numbers. */
typedef struct rig_case {
    oar_op op;
    oar_attrs attrs;
    oar_shape x, weight, output;
    bool has_bias, has_residual, weight_varies;
    double x_scale; /* 0 stands for 1 */
} rig_case;

/* Each candidate must agree with `host`, stay inside its operands and its scratch, and give the
 * same bits whatever the size of the team. Returns their names, each followed by a space. */
const char *rig_check(const rig_case *tried, uint64_t seed);

/* The result of the first candidate. */
oar_tensor rig_result(const rig_case *tried, uint64_t seed);

#endif

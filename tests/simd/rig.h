/* Runs every candidate of a node, which a planner never would, between guard pages. */
#ifndef TESTS_SIMD_RIG_H
#define TESTS_SIMD_RIG_H

#include "support/tensors.h"
#include "support/test.h"

#include <oarlock/plugin.h>

/* avx2, avx512 and portable */
#define SET_COUNT 3

/* Loads one instruction set for the rest of the test. False if the machine lacks it. */
bool rig_open(int set);

#define ON_EACH_SET(name)                                                                          \
    static void name##_on_set(void);                                                               \
    TEST_EACH(name, set, SET_COUNT)                                                                \
    {                                                                                              \
        if (rig_open(set))                                                                         \
            name##_on_set();                                                                       \
    }                                                                                              \
    static void name##_on_set(void)

/* A node on random numbers. Its operands are named as those of a product. */
typedef struct rig_case {
    oar_op op;
    oar_attrs attrs;
    oar_shape x, weight, output;
    bool has_bias, has_residual, weight_varies;
    double x_scale;         /* 0 stands for 1 */
    uint32_t operand_count; /* 0 stands for a product's */
} rig_case;

/* Each candidate must agree with `host`, stay inside its operands and its scratch, and give the
 * same bits whatever the size of the team. Returns their names, each followed by a space. */
const char *rig_check(const rig_case *tried, uint64_t seed);

/* The same, and `names` must be among them. */
void rig_expect(const rig_case *tried, uint64_t seed, const char *names);

/* The result of the first candidate. */
oar_tensor rig_result(const rig_case *tried, uint64_t seed);

rig_case rig_draw_epilogue(test_random *random, oar_op op);

/* Gives a case whose window and groups are set its shapes. */
void rig_shape_conv(rig_case *tried, oar_shape x, int64_t filters);

#endif

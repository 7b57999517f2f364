/* A machine whose speeds a test lays down. The test plugins log their work, and the core's clock
 * is replaced by one that advances by that work's price. So no test here depends on real time.
 * Kernels of other plugins take 1000 us at any size. */
#ifndef TESTS_COSTS_RIG_H
#define TESTS_COSTS_RIG_H

#include "support/network.h"
#include "support/running.h"

#include <oarlock/placement.h>

#define ROWS 10 /* of 10 columns, so that prices are those of whole tensors */

/* Work such as "fuser: compute relu", "compiler: compute block" or "remote: upload". */
typedef struct price {
    const char *work;
    double time_us; /* for 100 elements */
} price;

typedef struct test_rig {
    const price *prices; /* ends with {0}; other work costs 1000 */
    double switch_us;    /* whenever another plugin than the last one goes to work */
    double waking_us;    /* `remote` is half as fast for so long, after 300 us of other work */
    const char *cache;   /* a new folder for each test */
    const char *plugins; /* a folder that is searched first */
    size_t work_count, warning_count;
} test_rig;

/* At its first prices, the chain is fastest with linear on `fuser` and the rest on `remote`: 50 us.
 * All on `remote` takes 140 us. */
test_rig *rig(void);

/* chain:  a = linear(x0), b = relu(a), y0 = b + b
 * fan:    a = linear(x0), y0 = relu(a), y1 = a + a
 * dense:  y0 = relu(x0 * weight + bias), which the passes make one op
 * stages: a = linear(x0), b = relu(those of a that are positive), y0 = b + b */
oar_model *chain_model(void);
oar_model *fan_model(void);
oar_model *dense_model(void);
oar_model *stages_model(void);

/* The chain, with other names for a and b. */
oar_model *named_chain_model(const char *const *names);

oar_runtime *rig_runtime(void);

/* A predictor in a new runtime, which knows of the earlier ones only through the cache. It has one
 * thread by default. These take over the model. */
oar_status rig_create(oar_model *model, const oar_predictor_options *options,
                      oar_predictor **predictor);
oar_status rig_try(oar_model *model, const oar_predictor_options *options);
oar_predictor *rig_plan(oar_model *model, const oar_predictor_options *options);

/* Plans for another number of rows. Like rig_plan, it restarts the count of work. */
const oar_plan_report *rig_resize(oar_predictor *predictor, int64_t rows);

/* The plan has these steps (see test_computing_steps), and gives the results of `host`. It
 * destroys the predictor, which must be the latest. */
void rig_expect(oar_predictor *predictor, const char *steps);

/* The text lives in test_arena. */
const char *rig_export(oar_predictor *predictor,
                       oar_status (*write)(oar_predictor *predictor, const char **json));

#define BY_COST(...) TEST_OPTIONS(.policy = OAR_POLICY_COST, __VA_ARGS__)

#endif

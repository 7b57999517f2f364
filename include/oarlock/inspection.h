/* Oarlock's interface for looking into a run: how long each step takes, and how right it is.
 *
 * The rules of oarlock.h hold here too. These calls run the very plan that oar_predictor_run would,
 * on the current inputs, but change no input, output or variable: a model that trains takes no
 * step. What they return is valid until the predictor's next run or report. */
#ifndef OARLOCK_INSPECTION_H
#define OARLOCK_INSPECTION_H

#include <oarlock/oarlock.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Time ---- */

typedef struct oar_step_time {
    double median_us, least_us; /* 0 for a view, which does no work */
    int is_device_time; /* by the device's timer; else by the host's, with launch and wait */
} oar_step_time;

typedef struct oar_profile {
    const oar_plan_report *plan;
    const oar_step_time *const *times; /* one for each of the plan's steps */
    double total_us;                   /* the sum of the medians */
} oar_profile;

/* Times each step in `runs` runs, after one that warms up. Each step ends before the next starts,
 * so the total leaves out what a run gains by overlap, and what it loses between kernels. */
OAR_API oar_status oar_predictor_profile(oar_predictor *predictor, int32_t runs,
                                         const oar_profile **profile);

/* ---- Errors; docs/inspection.md says how they are measured and judged ---- */

typedef int32_t oar_finding;
enum {
    OAR_FINDING_AGREES,
    OAR_FINDING_SPOILED_INPUT,  /* it does not, but reads what one of the next two has spoiled */
    OAR_FINDING_OVERFLOWS,      /* an infinity or a NaN, where the reference has a number */
    OAR_FINDING_BAD_CONVERSION, /* right data does not come back from one of the step's forms */
    OAR_FINDING_DEPARTS         /* its own error is above the tolerance */
};

static inline int oar_is_fault(oar_finding finding)
{
    return finding != OAR_FINDING_AGREES && finding != OAR_FINDING_SPOILED_INPUT;
}

/* Of the finite elements; 0 to 0 if there are none. */
typedef struct oar_range {
    double least, greatest;
} oar_range;

#define OAR_NO_STEP SIZE_MAX

/* A result of a step, or an input of the model. A conversion's result has its source's id. */
typedef struct oar_checked_tensor {
    size_t step;      /* in the plan; OAR_NO_STEP for an input */
    const char *id;   /* by which plans know it; unique within a stage */
    const char *name; /* in the model */
    oar_dtype dtype;
    oar_shape shape;
    oar_range range, reference_range;
    double accumulated_error; /* beside the reference, run from the model's inputs */
    double own_error;         /* beside the reference, run on the inputs that this step had */
    double tolerance;         /* of the own error */
    oar_finding finding;
    const char *conversions; /* for OAR_FINDING_BAD_CONVERSION, those to the form and back */
} oar_checked_tensor;

typedef struct oar_check_report {
    const oar_plan_report *plan;
    const oar_checked_tensor *const *tensors; /* in running order */
    size_t tensor_count;
    const oar_checked_tensor *first_fault; /* NULL if every step agrees */
    /* How often the reference could not follow a shape that depends on data, and went on from the
     * run's own tensors. */
    size_t restart_count;
} oar_check_report;

/* Runs the model once beside the reference plugin. A fault that it finds is no failure of the call.
 * `max_error` is the tolerance for every float tensor, or 0 for that of each step's precision. */
OAR_API oar_status oar_predictor_check(oar_predictor *predictor, double max_error,
                                       const oar_check_report **report);

#ifdef __cplusplus
}
#endif

#endif

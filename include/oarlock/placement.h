/* Oarlock's interface for choosing hardware, and for research on placement. The rules of oarlock.h
 * hold here too. Times are in microseconds unless their names say otherwise. */
#ifndef OARLOCK_PLACEMENT_H
#define OARLOCK_PLACEMENT_H

#include <oarlock/oarlock.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Choosing hardware ---- */

/* What a place reaches with its own kernels, which is less than the hardware's peak. */
typedef struct oar_rates {
    double gflops;             /* in a 3x3 convolution */
    double gigabytes;          /* read and written in a second, by an addition */
    double launch_us;          /* one more small op in a row of them */
    double transfer_gigabytes; /* from the host in a second; 0 if it works in host memory */
    double wait_us;            /* fetching a small result from it; 0 likewise */
} oar_rates;

/* Times one place, such as "opencl:fp16", and keeps the result for later estimates. `threads` is
 * as in oar_predictor_options. A rate that the place has no kernel for is 0. */
OAR_API oar_status oar_runtime_measure(oar_runtime *runtime, const char *place, int32_t threads,
                                       oar_rates *rates);

typedef struct oar_forecast {
    const char *place, *device;
    const char *problem; /* why it cannot run the model; if NULL, the rest is set */
    double predicted_ms;
    double measured_share; /* of that time, from 0 to 1; the rest is estimated */
    double host_share;     /* of that time, in ops that the place leaves to the reference */
} oar_forecast;

/* Predicts the time of a run with the current inputs on each place of this machine alone, fastest
 * first. It starts every driver, and measures the rates that are not yet known. With
 * OAR_POLICY_COST it times the kernels too. The list is valid until the predictor's next report. */
OAR_API oar_status oar_predictor_compare(oar_predictor *predictor,
                                         const oar_forecast *const **forecasts, size_t *count);

/* ---- The placement problem ----
 *
 * Choose candidates so that each op is covered by exactly one, at the least cost. A tensor is made
 * in the form that its producer's candidate writes, and must reach each form that a chosen
 * candidate reads. Its cost is that of the cheapest tree of conversions which does so. Inputs start
 * and outputs end in form 0, unless they lie in the application's device memory. Constants convert
 * once, and are left out.
 *
 * Positions count from 0. A cost is not negative, and INFINITY forbids. These structs never grow.
 */

#define OAR_NO_OP SIZE_MAX
#define OAR_MAX_FORMS 64

typedef struct oar_chart_form {
    const char *name; /* memory, precision and layout, such as "opencl fp16 image" */
    oar_dtype dtype;
} oar_chart_form;

/* What was rounded away cannot come back. So a conversion that changes the type may be used only
 * if it starts from the type of form 0, or from the type that the tensor was made in. */
typedef struct oar_conversion {
    size_t from, to;
    const char *place, *kernel;
    double cost_us;
    int is_measured;
} oar_conversion;

/* The forms that tensors of one type and shape can take. Form 0 is plain host memory. */
typedef struct oar_chart {
    oar_shape shape;
    const oar_chart_form *forms;
    const oar_conversion *conversions;
    size_t form_count, conversion_count;
} oar_chart;

typedef struct oar_problem_tensor {
    const char *id; /* an input's name, or the id of the op whose first result it is */
    size_t chart;
    size_t producer; /* an op, or OAR_NO_OP for an input */
    int is_output;   /* it must reach form 0 */
    oar_quantization quantization;
    size_t input_form;  /* in which an input starts */
    size_t output_form; /* unless 0, a form on a device that it must reach as an output */
} oar_problem_tensor;

typedef struct oar_decline {
    const char *place, *reason;
} oar_decline;

typedef struct oar_problem_op {
    const char *id;     /* unique: its result's name in the model, made longer if need be */
    const char *detail; /* such as "conv+bias+relu" */
    uint64_t multiply_adds;
    const oar_decline *declines;
    size_t decline_count;
} oar_problem_op;

typedef struct oar_use {
    size_t tensor, form;
} oar_use;

typedef struct oar_problem_candidate {
    const char *place, *kernel;
    const size_t *ops; /* more than one for a fused block */
    const oar_use *inputs, *outputs;
    size_t op_count, input_count, output_count;
    double cost_us;
    int is_measured;
} oar_problem_candidate;

/* One stage of a model, at one set of input shapes. */
struct oar_problem {
    const char *graph; /* a hash of the ops and their shapes */
    const oar_problem_op *ops;
    const oar_problem_candidate *candidates;
    const oar_problem_tensor *tensors;
    const oar_chart *charts;
    size_t op_count, candidate_count, tensor_count, chart_count;
};

/* `choices` holds a candidate's position for each op. Both calls check `problem`, and need no
 * device. `is_optimal` is 0 if the problem was too tangled for a proof; it may be NULL. */
OAR_API oar_status oar_problem_solve(const oar_problem *problem, size_t *choices, int *is_optimal);
OAR_API oar_status oar_problem_cost(const oar_problem *problem, const size_t *choices,
                                    double *cost_us);

/* ---- As JSON; docs/placement.md has the formats ---- */

/* For the current inputs, the problem that the predictor's policy saw, and the plan that it runs
 * (see oar_predictor_options.plan). The text is valid until the predictor's next report. */
OAR_API oar_status oar_predictor_export_problem(oar_predictor *predictor, const char **json);
OAR_API oar_status oar_predictor_export_plan(oar_predictor *predictor, const char **json);

/* Solves an exported problem, with no device. Release the plan with oar_free_text. */
OAR_API oar_status oar_solve_exported(const char *problem_json, char **plan_json);
OAR_API void oar_free_text(char *text);

#ifdef __cplusplus
}
#endif

#endif

/* Oarlock's interface for applications.
 *
 * A runtime holds the plugins, a model holds a network and its weights, and a predictor runs a
 * model on a list of places. They can be destroyed in any order, and destroying NULL does nothing.
 *
 * A call that fails returns a status, sets the message of oar_last_error, makes any object that it
 * would have returned NULL, and leaves the others usable. The library never prints or exits.
 * In the child of a fork, a call works or fails, but never hangs: see docs/threads.md.
 *
 * In a struct of options, `size` is its sizeof and zero means the default; NULL means all
 * defaults. Structs that the library returns belong to it, and may grow at the end. */
#ifndef OARLOCK_OARLOCK_H
#define OARLOCK_OARLOCK_H

#include <oarlock/types.h>

#ifdef __cplusplus
extern "C" {
#endif

OAR_API const char *oar_version(void);

/* The message of the calling thread's last failure. As with errno, a later call may change it even
 * if it succeeds. Names from a model appear as they are, but control characters become `?`. */
OAR_API const char *oar_last_error(void);
OAR_API const char *oar_status_name(oar_status status);

/* ---- Memory. Any thread may call these at any time. See docs/limits.md. ---- */

/* Bounds the host memory that all of the process's models, plans and predictors hold together. A
 * call that would pass it fails with OAR_NO_MEMORY; what is held already stays. 0 is the default:
 * nine tenths of what the machine, the cgroup and the resource limits allow. */
OAR_API void oar_set_memory_limit(uint64_t bytes);
OAR_API uint64_t oar_memory_limit(void);
OAR_API uint64_t oar_memory_in_use(void);

/* ---- Runtime: plugins and devices. Any thread may use it at any time. ---- */

typedef void oar_log_fn(void *context, oar_log_level level, const char *message);

typedef struct oar_runtime_options {
    uint32_t size;
    /* Folders or .so files, separated by colons, that come before the installed plugins.
     * Default: $OARLOCK_PLUGIN_PATH. */
    const char *plugin_path;
    /* Where compiled programs are kept; "" keeps none.
     * Default: $OARLOCK_CACHE_DIR, else $XDG_CACHE_HOME/oarlock, else ~/.cache/oarlock. */
    const char *cache_folder;
    /* Called from any thread that is inside the library, perhaps under a lock: it must not call
     * the library. */
    oar_log_fn *log;
    void *log_context;
    /* Each is "PLUGIN.NAME=VALUE", and is copied; of two with one name, the later counts. An
     * unknown plugin or name fails here, and a bad value when a predictor first uses the plugin. */
    const char *const *plugin_options;
    size_t plugin_option_count;
} oar_runtime_options;

/* Loads the plugins. One that does not load is no failure: see oar_plugin_report. */
OAR_API oar_status oar_runtime_create(const oar_runtime_options *options, oar_runtime **runtime);
OAR_API void oar_runtime_destroy(oar_runtime *runtime);

typedef struct oar_device_report {
    const char *name;
    int is_cpu;
    const char *const *places; /* each as it is written in a place list */
    size_t place_count;
} oar_device_report;

typedef struct oar_plugin_report {
    const char *name;
    const char *path;    /* NULL if the file is missing */
    const char *problem; /* why it did not load or has no device; NULL if it is usable */
    const oar_device_report *const *devices;
    size_t device_count;
} oar_plugin_report;

OAR_API size_t oar_runtime_plugin_count(const oar_runtime *runtime);

/* Asks a plugin for its devices, which starts its driver. The report lasts as long as `runtime`. */
OAR_API oar_status oar_runtime_plugin(oar_runtime *runtime, size_t index,
                                      const oar_plugin_report **report);

/* ---- Model: a network and its weights. Any thread may use it at any time. ---- */

typedef struct oar_model oar_model;

typedef struct oar_model_options {
    uint32_t size;
    int weights_optional; /* a model whose weights are absent opens, for inspection only */
    /* For a Paddle model with 8-bit weight files, the fold that they were written with. */
    int32_t weight_fold;

    /* Where a Paddle model's weights come from, if not from beside its program. At most one: */
    const char *weights_path;      /* a combined file, or a folder with a file for each weight */
    const oar_model *weight_donor; /* the weights of the same names, shared and not copied */
    int draws_weights;             /* at random from `seed`, as before any training */
    uint64_t seed;

    int is_exportable; /* it keeps its program file, which oar_model_export needs */
} oar_model_options;

/* `path` is a model's file, or a folder that holds one model. A model with unsupported ops opens,
 * so that they can be listed, but no predictor can be made of it. */
OAR_API oar_status oar_model_open(const char *path, const oar_model_options *options,
                                  oar_model **model);

/* The same from the contents of a program file and of a combined weights file, which may be NULL.
 * Neither is used after the call. */
OAR_API oar_status oar_model_open_memory(const void *program, size_t program_size,
                                         const void *weights, size_t weights_size,
                                         const oar_model_options *options, oar_model **model);
OAR_API void oar_model_destroy(oar_model *model);

/* Writes the whole model, as it was opened, in one piece that oar_model_open_memory takes as its
 * program. It reads no file. `*size` is the capacity of `data`, and becomes the size that is
 * needed; with a `data` of NULL, that is all. Every later release opens the piece; an earlier one
 * opens it too, or fails and says why. */
OAR_API oar_status oar_model_export(const oar_model *model, void *data, size_t *size);

/* The sizes of a model's weight files. */
typedef struct oar_compression_report {
    uint32_t size; /* set by the caller */
    uint64_t bytes_before, bytes_after;
} oar_compression_report;

/* Copies the Paddle model at `path` into `folder`, with its float32 weights in 8 bits. Each weight
 * is cut into about `fold` chunks, which have their own ranges. The copy opens with `fold` as its
 * `weight_fold`; `options` are those that open the original.
 *
 * `folder` must be absent or empty, and appears whole or not at all. `report` may be NULL. */
OAR_API oar_status oar_model_compress(const char *path, const oar_model_options *options,
                                      int32_t fold, const char *folder,
                                      oar_compression_report *report);

/* An input or output as the file declares it. The shape is a hint: what the ops accept runs. */
typedef struct oar_tensor_info {
    const char *name;
    oar_dtype dtype;
    oar_shape shape;
    int32_t lod_levels; /* of sequences, as in oar_lod */
} oar_tensor_info;

typedef struct oar_op_usage {
    const char *type; /* the format's own name, such as "conv2d" */
    size_t count;
    int is_supported;
} oar_op_usage;

typedef struct oar_model_info {
    const char *format;
    const oar_tensor_info *inputs;
    const oar_tensor_info *outputs;
    const oar_op_usage *ops; /* sorted by type */
    size_t input_count, output_count, op_count;
    uint64_t weight_bytes;
    int has_weights;
    int trains; /* it holds its gradient and optimizer ops; see "Training" below */
    const oar_tensor_info *variables; /* then, all its weights and its optimizer's state */
    size_t variable_count;
} oar_model_info;

/* Lasts as long as `model`. */
OAR_API const oar_model_info *oar_model_describe(const oar_model *model);

/* ---- Predictor: runs a model. One thread at a time may use it, and that may be any. ---- */

typedef struct oar_predictor oar_predictor;

/* The graph passes, as bits. */
enum {
    OAR_PASS_CONSTANTS = 1 << 0, /* ops on constants run once */
    OAR_PASS_SCALES = 1 << 1,    /* batch norm and scalar scales go into the weights */
    OAR_PASS_EPILOGUES = 1 << 2, /* bias, residual and activation join their conv or matmul */
    OAR_PASS_DEAD_CODE = 1 << 3, /* ops that no output needs are dropped */
    OAR_PASS_PIECES = 1 << 4,    /* activations and layer norm in pieces become one op */
    OAR_PASS_MOVES = 1 << 5,     /* transposes, reshapes and pads merge with their neighbours */
    OAR_PASS_SNAPS = 1 << 6,     /* a quantize and its dequantize become one op on floats */
    OAR_PASS_ALL = (1 << 7) - 1
};

/* Which tensors give up their memory after their last reader. */
typedef int32_t oar_reuse;
enum {
    OAR_REUSE_KEEP_INPUTS, /* all but the inputs */
    OAR_REUSE_NONE,
    OAR_REUSE_ALL /* the inputs too, so those that are copied must be set before every run */
};

#define OAR_MAX_THREADS 1024

/* How ops get their places. */
typedef int32_t oar_policy;
enum {
    OAR_POLICY_DEFAULT,  /* by priority if places are named; else by cost, but without timing */
    OAR_POLICY_PRIORITY, /* each op takes the first listed place that has a kernel for it */
    OAR_POLICY_COST      /* the least total time of kernels and conversions */
};

/* When kernels are timed on their devices. Times are kept in the cache, and what has never been
 * timed is estimated. A model that trains is always planned from estimates alone. */
typedef int32_t oar_measuring;
enum {
    OAR_MEASURE_DEFAULT, /* once with OAR_POLICY_COST, and else never */
    OAR_MEASURE_NEVER,
    OAR_MEASURE_ONCE,      /* at the first shapes of a model that the cache does not know */
    OAR_MEASURE_EACH_SHAPE /* whatever has not been timed at these very shapes */
};

/* Called while kernels are timed; `done` reaches `total` at the end, even if time ran out. It must
 * not call the library. */
typedef void oar_measuring_fn(void *context, size_t done, size_t total);

/* Sends ops to a place, which need not be in the list. Of several pins, the last that fits counts.
 * It is an error if the place declines such an op, or if a pin fits none. */
typedef struct oar_pin {
    const char *name; /* of an op as a plan shows it, or a pattern with * ? and []; NULL is any */
    const char *type; /* such as "conv", "pool" or "pool max"; NULL is any */
    const char *place;
} oar_pin;

/* The application's own placement; see oarlock/placement.h. `choices` arrives with the policy's,
 * and is checked afterwards. It returns OAR_OK, or a status that ends the planning. It may call
 * oar_problem_solve and oar_problem_cost, but must not use the predictor or its clones. */
typedef struct oar_problem oar_problem;
typedef oar_status oar_placement_fn(void *context, const oar_problem *problem, size_t *choices);

typedef struct oar_predictor_options {
    uint32_t size;
    /* Places, best first, such as "opencl:fp16:image,cpu_onednn". Each is
     * PLUGIN[@DEVICE][:PRECISION[:LAYOUT]], where DEVICE is a number or a part of a name. "auto"
     * is every device, accelerators first, but no driver that only runs on the CPU. A known
     * plugin or a precision that this machine cannot use is passed over with a warning, as long as
     * another listed place can be used. Default: the CPU plugins, at fp32. That and "auto" also
     * use their int8 places, for what the model has quantized itself. */
    const char *places;
    int strict;               /* an op that no listed place takes is an error */
    int32_t threads;          /* default: the big cores that affinity and cgroup quota allow */
    uint32_t disabled_passes; /* OAR_PASS_ bits */
    oar_reuse reuse;
    /* Tensors to read after a run, by their names in the file. They follow the model's outputs. */
    const char *const *fetches;
    size_t fetch_count;

    oar_policy policy;
    oar_measuring measuring;
    double measuring_seconds; /* after which the rest is estimated. Default: 60 */
    const oar_pin *pins;
    size_t pin_count;
    /* The JSON text of a plan for this model, whose places need not be in the list. At other shapes
     * than the plan's, it holds as far as it can. Pins go before it. */
    const char *plan;
    /* These are called whenever a plan is made, by the thread that needs it. */
    oar_measuring_fn *on_measuring;
    oar_placement_fn *place; /* with OAR_POLICY_DEFAULT, it is shown all the listed places */
    void *context;
} oar_predictor_options;

OAR_API oar_status oar_predictor_create(oar_runtime *runtime, oar_model *model,
                                        const oar_predictor_options *options,
                                        oar_predictor **predictor);

/* Makes a predictor that shares the plans and packed weights of `source`.
 *
 * The clone has its own inputs (not yet set), outputs and working memory, and may outlive
 * `source`. Safe while another thread runs `source`.
 *
 * It starts with a copy of all that "Training" below describes, as `source` has it between two
 * runs. From then on neither sees the other's steps. */
OAR_API oar_status oar_predictor_clone(const oar_predictor *source, oar_predictor **clone);
OAR_API void oar_predictor_destroy(oar_predictor *predictor);

/* A row-major tensor in host memory. `data` is aligned for its elements. */
typedef struct oar_tensor {
    oar_dtype dtype;
    oar_shape shape;
    const void *data;
} oar_tensor;

/* Positions by name. Outputs are the model's, and then the fetches. */
OAR_API oar_status oar_predictor_find_input(const oar_predictor *predictor, const char *name,
                                            size_t *index);
OAR_API oar_status oar_predictor_find_output(const oar_predictor *predictor, const char *name,
                                             size_t *index);

/* Copies `tensor` in. Its type must be the model's, but for the sparse rows of docs/models.md. Its
 * shape may change from run to run. */
OAR_API oar_status oar_predictor_set_input(oar_predictor *predictor, size_t index,
                                           const oar_tensor *tensor);

/* The same with no copy: every run reads the caller's data, and never writes it, until the input
 * is set again. */
OAR_API oar_status oar_predictor_borrow_input(oar_predictor *predictor, size_t index,
                                              const oar_tensor *tensor);

/* Makes every run write an output into the caller's `data`, until this is called with NULL. A
 * run fails if the output needs more than `capacity` bytes, or if the buffer overlaps a borrowed
 * input or another output. */
OAR_API oar_status oar_predictor_borrow_output(oar_predictor *predictor, size_t index, void *data,
                                               size_t capacity);

/* The next three let data stay on the predictor's *device*: that of its first place which can
 * borrow memory. With no such place they fail with OAR_UNSUPPORTED. See docs/device_memory.md. */

/* An object of the device's driver, by the name of its type: for opencl, "cl_context",
 * "cl_device_id" or "cl_command_queue". It is the predictor's, and lasts as long. A run comes after
 * the work that is in that queue. Clones share the rest, but each has its own queue. */
OAR_API oar_status oar_predictor_device_handle(oar_predictor *predictor, const char *name,
                                               void **handle);

/* As oar_predictor_borrow_input, but `tensor->data` is a buffer of the device, such as a cl_mem,
 * with the row-major tensor at its start. The predictor holds a reference to the buffer until the
 * input is set again. A `tensor` of NULL gives it back, and leaves the input unset. */
OAR_API oar_status oar_predictor_borrow_device_input(oar_predictor *predictor, size_t index,
                                                     const oar_tensor *tensor);

/* Likewise as oar_predictor_borrow_output. oar_predictor_output then gives no `data`. */
OAR_API oar_status oar_predictor_borrow_device_output(oar_predictor *predictor, size_t index,
                                                      void *buffer, size_t capacity);

#define OAR_MAX_LOD_LEVELS 4

/* Divides the rows of a tensor into sequences. A level holds offsets that start at 0 and never
 * fall: {0, 3, 7} is two sequences, of 3 and 4. The last level counts rows, and each one before it
 * counts the sequences of the next. */
typedef struct oar_lod {
    size_t level_count;
    struct {
        const int64_t *offsets;
        size_t count;
    } levels[OAR_MAX_LOD_LEVELS];
} oar_lod;

/* Copies in an input's sequences, which hold until they are set again. NULL is none. A run checks
 * them against the input's rows. */
OAR_API oar_status oar_predictor_set_lod(oar_predictor *predictor, size_t index,
                                         const oar_lod *lod);

/* Runs the model, planning first if the input shapes are new. */
OAR_API oar_status oar_predictor_run(oar_predictor *predictor);

/* Ends the predictor's call that is under way, and returns whether there is one. If so, a run fails
 * with OAR_CANCELLED and changes no variable; any other call that plans or runs fails likewise,
 * unless it has no op left. If not, nothing happens, now or later. Clones are not affected.
 *
 * Safe from any thread, a callback or a signal handler, as long as the predictor exists. It does
 * not wait: the call returns after the op at hand and the work that devices already have. */
OAR_API int oar_predictor_cancel(oar_predictor *predictor);

/* An output of the last run, if that succeeded. The data is valid until the next run. */
OAR_API oar_status oar_predictor_output(const oar_predictor *predictor, size_t index,
                                        oar_tensor *tensor);

/* The same for its sequences; most outputs have no level. */
OAR_API oar_status oar_predictor_output_lod(const oar_predictor *predictor, size_t index,
                                            oar_lod *lod);

/* ---- Training ----
 *
 * A run of a model that `trains` is one step: the outputs are computed from the variables, and
 * then the variables take their new values. A run that fails changes none. Each predictor owns its
 * variables, which start as the model's; the model never changes. */

/* With training off, a run changes nothing: it leaves out the gradient and optimizer ops, dropout
 * drops nothing, and batch norm uses its moving statistics. It starts on for a model that `trains`.
 * For a ModelConfig it starts off, and turns on dropout and batch statistics alone. */
OAR_API oar_status oar_predictor_set_training(oar_predictor *predictor, int is_on);

/* The position of a variable in oar_model_info. */
OAR_API oar_status oar_predictor_find_variable(const oar_predictor *predictor, const char *name,
                                               size_t *index);

/* The data is valid until the next run, or until the variable is set or drawn. */
OAR_API oar_status oar_predictor_variable(const oar_predictor *predictor, size_t index,
                                          oar_tensor *tensor);

/* Copies `tensor` in. Its type and shape must be the variable's. */
OAR_API oar_status oar_predictor_set_variable(oar_predictor *predictor, size_t index,
                                              const oar_tensor *tensor);

/* No step changes a frozen variable, or the optimizer's state for it, and a gradient that only
 * frozen variables need is not computed. */
OAR_API oar_status oar_predictor_freeze(oar_predictor *predictor, size_t index, int is_frozen);

/* Starts training anew: draws the trained weights from `seed`, resets the optimizer's state, the
 * moving statistics and the count of steps, and seeds dropout. Frozen variables, and those that no
 * step changes, such as the learning rate, stay as they are. */
OAR_API oar_status oar_predictor_draw_variables(oar_predictor *predictor, uint64_t seed);

/* What dropout drops follows from these two alone. Both start at 0, and are part of a save. */
typedef struct oar_progress {
    uint64_t seed;
    uint64_t steps; /* the runs that have succeeded with training on */
} oar_progress;

OAR_API oar_status oar_predictor_progress(const oar_predictor *predictor, oar_progress *progress);
OAR_API oar_status oar_predictor_set_progress(oar_predictor *predictor, oar_progress progress);

/* Writes the model with its current variables into `folder`, as model.pdmodel and model.pdiparams.
 * Paddle opens the result, and a predictor of it goes on with the same bits as this one.
 *
 * The folder is made if it is absent. It may hold an earlier save of the same program, which stays
 * whole until this one is; any other model there is refused. */
OAR_API oar_status oar_predictor_save(const oar_predictor *predictor, const char *folder);

/* Makes `folder` and refuses it as a save would, but writes no file: to be called before a long
 * training. */
OAR_API oar_status oar_predictor_prepare_save(const oar_predictor *predictor, const char *folder);

/* ---- Plans ---- */

/* Another way to run a step's first op. */
typedef struct oar_alternative {
    const char *place;
    const char *kernel; /* with its result's form; NULL if the place declined */
    const char *reason; /* why it was not taken */
    double cost_us;
    int is_measured;
} oar_alternative;

typedef struct oar_step_report {
    const char *kind;   /* "compute", "layout", "precision" or "transfer" */
    const char *op;     /* of the first node, such as "conv"; "convert" for the other kinds */
    const char *detail; /* what it does in full, such as "conv+bias+relu" or "nchw -> image" */
    const char *name;   /* the tensor of the model that it computes or converts */
    const char *place;  /* such as "opencl:fp16:image" */
    const char *kernel; /* the plugin's name for the candidate */
    const char *reason; /* why it is there, with each better place's reason for declining */
    size_t node_count;  /* above 1 for a fused block or a region */
    uint64_t multiply_adds;
    oar_dtype dtype; /* of its first output */
    oar_shape shape;
    const char *device;    /* the name of the place's device */
    size_t stage;          /* counts up after each shape that depends on data */
    double cost_us;        /* its predicted time */
    int is_measured;       /* at this very shape; else that is an estimate */
    const size_t *sources; /* the earlier steps whose results it reads */
    size_t source_count;
    const oar_alternative *const *alternatives;
    size_t alternative_count;
} oar_step_report;

/* One of the plans that were timed whole against each other. */
typedef struct oar_contender {
    const char *name; /* "cost", or a place that was put first in the list for a plan by priority */
    size_t stage;
    double measured_ms;
    int is_kept;
} oar_contender;

/* Working memory of one sort: intermediate tensors and scratch, without inputs and outputs. */
typedef struct oar_memory_report {
    uint64_t bytes;            /* as laid out */
    uint64_t largest_live_set; /* the most that is in use during one step: the lower bound */
} oar_memory_report;

typedef struct oar_plan_report {
    const oar_step_report *const *steps;
    size_t step_count;
    const oar_tensor_info *outputs; /* with their real shapes; the fetches too */
    size_t output_count;
    oar_memory_report buffers; /* host memory, and linear device memory */
    oar_memory_report images;  /* two-dimensional device memory */
    oar_policy policy;         /* priority or cost */
    double predicted_ms;
    int is_optimal;  /* the solver proved that no plan has a lower cost, as the policy counts it */
    double solve_ms; /* looking up the costs, and solving */
    const oar_contender *const *contenders;
    size_t contender_count;
} oar_plan_report;

/* Does for the current inputs all that comes before running, and describes the result. Where
 * a shape depends on data, that includes running the model up to there.
 * The report is valid until the predictor's next run or report. */
OAR_API oar_status oar_predictor_plan(oar_predictor *predictor, const oar_plan_report **report);

/* Totals over a predictor and all its clones. */
typedef struct oar_counters {
    uint32_t size; /* set by the caller */
    int32_t threads;
    uint64_t plans_made;
    uint64_t constants_packed; /* packed by a plugin, or converted to another form */
} oar_counters;

OAR_API oar_status oar_predictor_counters(const oar_predictor *predictor, oar_counters *counters);

#ifdef __cplusplus
}
#endif

#endif

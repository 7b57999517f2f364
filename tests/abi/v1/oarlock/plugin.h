/* The interface between Oarlock and a backend, in C99 or C++11.
 *
 * A plugin is a shared object, NAME.so, that exports oar_plugin_entry and imports nothing from
 * Oarlock. Each op goes through four calls:
 *
 *     offer     "can you run this node, and on tensors in which forms?"
 *     prepare   makes a kernel: immutable, and shared by all clones of a predictor
 *     bind      makes an instance: one clone's state for that kernel
 *     run       does the work, and allocates and looks up nothing
 *
 * Ownership. Whoever allocates frees. A pointer that is passed to a call is valid during that call
 * alone, unless more is said. Objects end in the reverse order of their making: instances, then
 * their kernels and queues, and last the device.
 *
 * Errors. A call that fails returns what oar_core.fail returned, and leaves nothing to be released.
 * No exception or longjmp may leave a call.
 *
 * Threads. Any thread may make any call, and different predictors use a device at the same time.
 * Only an instance and a queue are used by one thread at a time.
 *
 * Versions. A plugin loads into every Oarlock of its major version. A later minor version only
 * adds:
 * - Members at the end of a struct that starts with its `size`, where zero keeps the old meaning.
 *   Whoever fills such a struct sets `size` to its sizeof, and a reader stays within that. So a
 *   plugin checks `size` before it uses a member or a service that is newer than 1.0.
 * - Ops, kinds and types; see ops.h.
 * The structs here that have no `size` never change, so arrays of them are safe. */
#ifndef OARLOCK_PLUGIN_H
#define OARLOCK_PLUGIN_H

#include <oarlock/ops.h>
#include <oarlock/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OAR_PLUGIN_MAJOR 1
#define OAR_PLUGIN_MINOR 0
#define OAR_PLUGIN_VERSION (OAR_PLUGIN_MAJOR | OAR_PLUGIN_MINOR << 16)

/* ---- Devices and places ---- */

/* One way in which a device computes; users write it as PLUGIN:PRECISION:LAYOUT. */
typedef struct oar_place {
    oar_dtype precision; /* for float32 tensors: float32, float16, bfloat16 or int8 */
    int32_t layout;      /* the one that its kernels prefer */
} oar_place;

typedef struct oar_device_info {
    uint32_t size;
    const char *name;
    const oar_place *places; /* best first; at least one, and none twice */
    uint32_t place_count;
    uint8_t is_cpu;     /* the host's own processor, by whatever driver */
    const char *driver; /* versions that its speed depends on, for the cache; may be NULL */
} oar_device_info;

/* ---- Offers ---- */

typedef struct oar_operand {
    const oar_value *value; /* may be NULL, to keep the positions of the others */
    oar_form form;
} oar_operand;

/* One way to compute some nodes. Members left zero have the plain meaning. The core checks each
 * candidate, and one that breaks a rule here ends the planning with OAR_BAD_PLUGIN. */
typedef struct oar_candidate {
    uint32_t size;
    const char *name; /* the same in every run and release, such as "conv_depthwise" */

    /* The nodes covered. NULL: those of the request. A fused block starts with the request's node,
     * and adds others, each once and in any order, that it finds through oar_value.readers and
     * producer. The core passes over a block that does not fit the graph around it: one that hides
     * a value which is wanted outside, writes one later than it is read, or reads one that it
     * makes. */
    const oar_node *const *nodes;
    uint32_t node_count;

    /* What the kernel reads and writes at run time, in the order in which it is bound. NULL: the
     * request's, in the plain form. Every value that enters or leaves the covered nodes must be
     * here, except constants that the kernel packs, and no output twice. A listed constant is
     * converted once. */
    const oar_operand *inputs;
    const oar_operand *outputs;
    uint32_t input_count, output_count;

    uint64_t scratch_bytes; /* for the length of a run; in the device's memory if it has any */
    uint32_t in_place;      /* bit i: output 0 may be given the storage of input i, if it fits */
    /* The only output *is* input 0's storage, so it is in that memory and fits there. Nothing is
     * prepared or run. */
    uint8_t is_view;
    /* An estimate for one core of a desktop CPU or, from an accelerator, for a desktop GPU, without
     * the launch. It is scaled to the device, and serves until the kernel is timed. With 0, the
     * core goes by the arithmetic and the bytes. It is finite and not negative. */
    float cost_us;
    int32_t variant; /* the plugin's own, to recognise the candidate by */
} oar_candidate;

/* The question that `offer` answers: one node, or a region of a plugin that compiles them. */
typedef struct oar_request {
    uint32_t size;
    oar_place place;
    int32_t threads;              /* the size of the full team */
    const oar_node *const *nodes; /* in running order */
    uint32_t node_count;
    /* One node's own operands; for a region, each value that crosses its border, once. */
    const oar_value *const *inputs;
    const oar_value *const *outputs;
    uint32_t input_count, output_count;
} oar_request;

/* ---- Kernels ---- */

/* What `prepare` is given. The candidate is the core's copy, with nodes, operands and types filled
 * in. It and the graph stay valid until the kernel is released. */
typedef struct oar_preparation {
    uint32_t size;
    oar_place place;
    int32_t threads; /* the size of the full team */
    const oar_candidate *candidate;
} oar_preparation;

/* A constant in a plugin's own arrangement. */
typedef struct oar_packed {
    void *object;
    uint64_t bytes;
    /* Called once no kernel uses it, before the device closes. May be NULL. */
    void (*destroy)(void *object);
} oar_packed;

/* Makes `packed` from the constant's plain `data`, which is valid during the call alone. */
typedef oar_status oar_pack_fn(void *context, const void *data, oar_packed *packed);

/* Where a tensor is. In host memory, `base` is its address, aligned at least for its elements, and
 * `offset` is 0. In device memory, `base` is a block from `allocate`, or one that was borrowed.
 * Storage is shared between tensors: it holds anything before it is written, and a block may be
 * larger than its tensor, or end with its last byte. */
typedef struct oar_buffer {
    void *base;
    uint64_t offset; /* in bytes, a multiple of 256; 0 unless the block is linear */
} oar_buffer;

/* What `bind` and `run` are given. Host addresses may differ from run to run, and mean nothing to
 * `bind`. Device blocks and the queue stay as `bind` saw them. */
typedef struct oar_binding {
    uint32_t size;
    int32_t threads; /* for this run: the full team or 1. The result has the same bits either way */
    const oar_candidate *candidate;
    const oar_buffer *inputs; /* one for each of the candidate's operands */
    const oar_buffer *outputs;
    oar_buffer scratch; /* in host memory, aligned to 64 bytes */
    void *queue;        /* without `create_queue`, the device */
} oar_binding;

/* ---- Device memory ---- */

#define OAR_STORAGE_LINEAR 0

/* The room for a tensor: `width` by `height` cells. Linear storage is one row of bytes. Tensors
 * share a block of any other kind if the kinds are equal and both sides fit. */
typedef struct oar_storage {
    int32_t kind;
    uint32_t cell_bytes;
    uint64_t width, height;
} oar_storage;

/* Where an application's buffer starts, for finding overlaps. */
typedef struct oar_origin {
    const void *space; /* the allocation that it is a part of; NULL for the host's memory */
    uint64_t start;    /* in bytes; in the host's memory, the address */
} oar_origin;

/* ---- The two tables ---- */

/* Does items [begin, end) of a loop. `thread` counts from 0, and can index per-thread scratch. */
typedef void oar_loop_fn(void *context, int64_t begin, int64_t end, int32_t thread);

/* The core's services. The table lasts as long as the process. Any thread may call it, but for the
 * services marked "during": those are for the thread that is in that call, with the very pointer
 * that it was given. */
typedef struct oar_core {
    uint32_t size;

    /* Sets the calling thread's error message, and returns `status`. The core reads the message of
     * the thread that it called, so a loop's body must leave this to the loop's caller. */
    oar_status (*fail)(oar_status status, const char *format, ...) OAR_PRINTF(2, 3);
    /* Hands a message to the application, if that listens. */
    void (*log)(const oar_runtime *runtime, oar_log_level level, const char *format, ...)
        OAR_PRINTF(3, 4);

    /* Zeroed memory, aligned to 64 bytes. On NULL the message is set: return OAR_NO_MEMORY. */
    void *(*allocate)(uint64_t bytes);
    void (*free)(void *memory); /* takes NULL too */

    /* Splits [0, count) into one range for each thread, and returns when all are done; `thread` is
     * below both numbers. Ranges may run one after another, so none may wait for another. Pass
     * oar_binding.threads, or 1 for a loop too short to repay waking the team. */
    void (*parallel_for)(int32_t threads, int64_t count, oar_loop_fn *body, void *context);

    /* During `offer`: adds a candidate, which is copied with its name and arrays. It fails with
     * OAR_UNSUPPORTED if `measure` declines an operand, and then others may still be proposed.
     * Return any other failure from `offer`. */
    oar_status (*propose)(const oar_request *request, const oar_candidate *candidate);

    /* During `prepare`: the object that `make` builds from `constant`, or the failure of `make`.
     * For a predictor and its clones it is built once for each (device, constant, packing),
     * whatever the input shapes. The core owns it, and it outlives the kernel. `packing` is any
     * bytes that name the arrangement and everything else that `make` depends on. */
    oar_status (*pack)(const oar_preparation *preparation, const oar_value *constant,
                       const void *packing, uint64_t packing_size, oar_pack_fn *make, void *context,
                       void **object);

    /* The disk cache, which all plugins share. `key` is any bytes that hold everything the entry
     * depends on: the plugin's name and version, and options too. Loading gives exactly what was
     * stored, to be released with `free`, or NULL. Storing may do nothing. */
    void *(*cache_load)(const oar_runtime *runtime, const void *key, uint64_t key_size,
                        uint64_t *size);
    void (*cache_store)(const oar_runtime *runtime, const void *key, uint64_t key_size,
                        const void *data, uint64_t size);

    /* During `open`: the text that the application gave for one of the plugin's `option_names`, or
     * NULL if it gave none. The text lasts as long as the runtime. */
    const char *(*option)(const oar_runtime *runtime, const char *name);
} oar_core;

enum {
    OAR_ROLE_ACCELERATOR, /* its devices are listed and opened only when the user asks */
    OAR_ROLE_CPU,         /* runs by default */
    OAR_ROLE_REFERENCE    /* for `host` alone, which runs every op after all other places */
};

/* A plugin's table. `list`, `offer` and `run` are required. A plugin that works in host memory
 * needs nothing after `unbind`. */
typedef struct oar_plugin {
    uint32_t size;
    uint32_t version; /* OAR_PLUGIN_VERSION */
    int32_t role;

    /* A graph compiler. Each node that it takes alone is one that it supports; the core then
     * offers it the largest regions of those nodes that make no cycle. */
    uint8_t compiles_regions;

    /* The names of its private layouts, from OAR_LAYOUT_PRIVATE on, and of its options. A name is
     * made of letters, digits, `_` and `-`. The core refuses an option that is not listed here, and
     * keeps the times that it measures apart for each setting of the options. */
    const char *const *layout_names;
    const char *const *option_names;
    uint32_t layout_count, option_count;

    /* Describes device number `index`, best first, in memory that lasts as long as the process.
     * Past the last, it fails with OAR_BAD_PLACE; at index 0 the message tells users why there is
     * none. The core makes one call of `list`, `open` or `close` at a time. */
    oar_status (*list)(uint32_t index, const oar_device_info **info);
    /* Each runtime opens a device once, when it is first used, and outlives it. Without `open`, the
     * device is NULL. A bad value of an option fails with OAR_BAD_ARGUMENT, which is an error for
     * the user. After other failures, the user's other places go on without the device. */
    oar_status (*open)(const oar_runtime *runtime, uint32_t index, void **device);
    void (*close)(void *device);

    /* Proposes candidates, or declines by failing with OAR_UNSUPPORTED and the reason, which users
     * read. Any other failure ends the planning. Most candidates are never prepared, so it should
     * be quick and keep nothing. The same request must get the same answer. */
    oar_status (*offer)(void *device, const oar_request *request);
    /* A failure ends the planning: it is too late to decline. Without `prepare`, the kernel is
     * NULL. */
    oar_status (*prepare)(void *device, const oar_preparation *preparation, void **kernel);
    void (*release)(void *kernel);

    /* Clones bind and run one kernel at the same time. Without `bind`, the instance is the kernel.
     * `run` writes the whole of each output and no input, or queues that work. If it fails, so does
     * the predictor's run, and the instance must be fit to run again. */
    oar_status (*bind)(void *kernel, const oar_binding *binding, void **instance);
    oar_status (*run)(void *instance, const oar_binding *binding);
    void (*unbind)(void *instance);

    /* For a plugin with private layouts: the storage of a tensor in one of them. It fails with
     * OAR_UNSUPPORTED for a tensor that the layout cannot hold. */
    oar_status (*measure)(void *device, oar_form form, const oar_shape *shape,
                          oar_storage *storage);

    /* For devices with their own memory, which private layouts need: all four, or none. A block is
     * any pointer but NULL, and the core never reads through it. A full device fails with
     * OAR_NO_MEMORY. Public layouts are linear, and the core moves them to and from the host. A
     * copy may be queued; the core leaves the host side alone until the queue has finished. Until
     * then, the plugin may use `threads`, as in oar_binding, to copy on the host. */
    oar_status (*allocate)(void *device, const oar_storage *storage, void **block);
    void (*free)(void *device, void *block);
    oar_status (*upload)(void *queue, oar_buffer to, const void *from, uint64_t bytes,
                         int32_t threads);
    oar_status (*download)(void *queue, void *to, oar_buffer from, uint64_t bytes, int32_t threads);

    /* For asynchronous devices: all three, or none, and then the queue is the device. Each clone
     * has a queue, and its work runs in order. `finish` waits for all that work, even if some of it
     * fails, and then reports the failure. The queue has finished before it is destroyed. */
    oar_status (*create_queue)(void *device, void **queue);
    oar_status (*finish)(void *queue);
    void (*destroy_queue)(void *queue);

    /* For a device with its own clock: both, or none. `stop_timer` gives the time that the work
     * since `start_timer` took on the device. The queue has finished before either call. */
    oar_status (*start_timer)(void *queue);
    oar_status (*stop_timer)(void *queue, double *time_us);

    /* For a device with its own memory that works on an application's buffers: all four, or none.
     * `find_handle` gives a driver's object by name, which lasts as long as the queue. `borrow`
     * checks that a buffer can serve as a linear block of `bytes`, and keeps it alive until
     * `give_back`. Both fail with OAR_BAD_ARGUMENT. `copy` is queued, between linear blocks. */
    oar_status (*find_handle)(void *queue, const char *name, void **handle);
    oar_status (*borrow)(void *device, void *block, uint64_t bytes, int32_t is_written,
                         oar_origin *origin);
    void (*give_back)(void *device, void *block);
    oar_status (*copy)(void *queue, oar_buffer to, oar_buffer from, uint64_t bytes);
} oar_plugin;

/* The one export of a plugin, called once in a process, which never unloads it. The table must last
 * as long. It is called even if nobody uses the plugin, so leave starting a driver to `list`. To
 * refuse to load, call oar_core.fail with the reason and return NULL. */
OAR_API const oar_plugin *oar_plugin_entry(const oar_core *services);

#ifdef __cplusplus
}
#endif

#endif

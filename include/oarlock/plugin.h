/* The interface between Oarlock and a backend.
 *
 * A plugin is a shared object, NAME.so, that exports oar_plugin_entry and imports nothing from
 * Oarlock. Each op goes through four calls:
 *
 *     offer     "can you run this node, and on tensors in which forms?"
 *     prepare   makes a kernel: immutable, and shared by all clones of a predictor
 *     bind      makes an instance: one clone's state for that kernel
 *     run       does the work, and allocates and looks up nothing
 *
 * Structs start with their size and only grow. Whoever allocates frees. A call that fails returns
 * what oar_core.fail returned, and leaves nothing to be released. Different predictors call a
 * device from different threads at once; only an instance and a queue are used by one at a time. */
#ifndef OARLOCK_PLUGIN_H
#define OARLOCK_PLUGIN_H

#include <oarlock/ops.h>
#include <oarlock/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OAR_PLUGIN_VERSION 0

/* ---- Devices and places ---- */

/* One way in which a device computes; users write it as PLUGIN:PRECISION:LAYOUT. */
typedef struct oar_place {
    oar_dtype precision; /* in which float32 tensors are held */
    int32_t layout;      /* the one that its kernels prefer */
} oar_place;

typedef struct oar_device_info {
    uint32_t size;
    const char *name;
    const oar_place *places;
    uint32_t place_count;
    uint8_t is_cpu;     /* the host's own processor, by whatever driver */
    const char *driver; /* versions that its speed depends on, for the cache; may be NULL */
} oar_device_info;

/* What a device belongs to. It outlives the device, and is passed back to the core's services. */
typedef struct oar_runtime oar_runtime;

/* ---- Offers ---- */

typedef struct oar_operand {
    const oar_value *value; /* may be NULL, to keep the positions of the others */
    oar_form form;
} oar_operand;

/* One way to compute some nodes. Members left zero have the plain meaning. */
typedef struct oar_candidate {
    uint32_t size;
    const char *name; /* the same in every run and release, such as "conv_depthwise" */

    /* The nodes covered. NULL: those of the request. A fused block starts with the request's node,
     * and adds others, in any order, that it finds through oar_value.readers and producer. */
    const oar_node *const *nodes;
    uint32_t node_count;

    /* What the kernel reads and writes at run time, in the order in which it is bound. NULL: the
     * request's, in the plain form. Every value that enters or leaves the covered nodes must be
     * here, except constants that the kernel packs. A listed constant is converted once. */
    const oar_operand *inputs;
    const oar_operand *outputs;
    uint32_t input_count, output_count;

    uint64_t scratch_bytes; /* for the length of a run; in the device's memory if it has any */
    uint32_t in_place;      /* bit i: output 0 may be given the storage of input i */
    uint8_t is_view;        /* output 0 *is* input 0's storage; nothing is prepared or run */
    /* An estimate for one core of a desktop CPU or, from an accelerator, for a desktop GPU, without
     * the launch. It is scaled to the device, and serves until the kernel is timed. With 0, the
     * core goes by the arithmetic and the bytes. */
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
    void (*destroy)(void *object); /* called once no kernel uses it, before the device closes */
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
    const oar_candidate *candidate;
    const oar_buffer *inputs; /* one for each of the candidate's operands */
    const oar_buffer *outputs;
    oar_buffer scratch; /* in host memory, aligned to 64 bytes */
    void *queue;
    int32_t threads; /* for this run: the full team or 1. The result has the same bits either way */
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

/* The core's services. The table lasts as long as the process, and any thread may call it. */
typedef struct oar_core {
    uint32_t size;
    uint32_t version;

    /* Sets the calling thread's error message, and returns `status`. */
    oar_status (*fail)(oar_status status, const char *format, ...) OAR_PRINTF(2, 3);
    void (*log)(const oar_runtime *runtime, oar_log_level level, const char *format, ...)
        OAR_PRINTF(3, 4);

    /* Zeroed memory, aligned to 64 bytes. On NULL the message is set: return OAR_NO_MEMORY. */
    void *(*allocate)(size_t bytes);
    void (*free)(void *memory);

    /* Splits [0, count) into one range for each thread; `thread` is below both numbers. Ranges may
     * run one after another, so none may wait for another. Pass oar_binding.threads, or 1 for a
     * loop too short to repay waking the team. */
    void (*parallel_for)(int32_t threads, int64_t count, oar_loop_fn *body, void *context);

    /* During `offer`: adds a candidate, which is copied. */
    oar_status (*propose)(const oar_request *request, const oar_candidate *candidate);

    /* During `prepare`: the object that `make` builds from `constant`. It is built once for each
     * (device, constant, packing), whatever the input shapes, and outlives the kernel. `packing`
     * is any bytes that name the arrangement and everything else that `make` depends on. */
    oar_status (*pack)(const oar_preparation *preparation, const oar_value *constant,
                       const void *packing, size_t packing_size, oar_pack_fn *make, void *context,
                       void **object);

    /* The disk cache. `key` is any bytes that hold everything the entry depends on. Loading gives
     * exactly what was stored, to be released with `free`, or NULL. Storing may do nothing. */
    void *(*cache_load)(const oar_runtime *runtime, const void *key, size_t key_size, size_t *size);
    void (*cache_store)(const oar_runtime *runtime, const void *key, size_t key_size,
                        const void *data, size_t size);
} oar_core;

enum {
    OAR_ROLE_ACCELERATOR, /* its devices are listed and opened only when the user asks */
    OAR_ROLE_CPU,         /* runs by default */
    OAR_ROLE_REFERENCE    /* runs every op, after all other places */
};

/* A plugin's table. `list`, `offer` and `run` are required; any other call may be NULL. */
typedef struct oar_plugin {
    uint32_t size;
    uint32_t version; /* OAR_PLUGIN_VERSION */
    int32_t role;

    /* A graph compiler. Each node that it takes alone is one that it supports; the core then
     * offers it the largest regions of those nodes that make no cycle. */
    uint8_t compiles_regions;

    /* The names of its private layouts, from OAR_LAYOUT_PRIVATE on. */
    const char *const *layout_names;
    uint32_t layout_count;

    /* Describes device number `index`, best first, in memory that stays valid. Past the last, it
     * fails with OAR_BAD_PLACE; at index 0 the message tells users why there is none. The core
     * makes one call of `list`, `open` or `close` at a time. */
    oar_status (*list)(uint32_t index, const oar_device_info **info);
    oar_status (*open)(const oar_runtime *runtime, uint32_t index, void **device);
    void (*close)(void *device);

    /* Proposes candidates, or declines by failing with OAR_UNSUPPORTED and the reason, which
     * users read. Any other failure ends the planning. */
    oar_status (*offer)(void *device, const oar_request *request);
    oar_status (*prepare)(void *device, const oar_preparation *preparation, void **kernel);
    void (*release)(void *kernel);

    /* Without `bind`, the instance is the kernel. */
    oar_status (*bind)(void *kernel, const oar_binding *binding, void **instance);
    oar_status (*run)(void *instance, const oar_binding *binding);
    void (*unbind)(void *instance);

    /* For devices with their own memory: all five, or none. Public layouts are linear, and the
     * core moves them to and from the host. `measure` gives the storage of a private layout. A
     * copy may be queued; the core leaves the host side alone until the queue has finished.
     * Until then, the plugin may use `threads`, as in oar_binding, to copy on the host. */
    oar_status (*measure)(void *device, oar_form form, const oar_shape *shape,
                          oar_storage *storage);
    oar_status (*allocate)(void *device, const oar_storage *storage, void **block);
    void (*free)(void *device, void *block);
    oar_status (*upload)(void *queue, oar_buffer to, const void *from, uint64_t bytes,
                         int32_t threads);
    oar_status (*download)(void *queue, void *to, oar_buffer from, uint64_t bytes, int32_t threads);

    /* For asynchronous devices: all three, or none, and then the queue is the device. Each clone
     * has a queue, and its work runs in order. */
    oar_status (*create_queue)(void *device, void **queue);
    oar_status (*finish)(void *queue);
    void (*destroy_queue)(void *queue);

    /* For a device with its own clock: both, or none. `stop_timer` gives the time that the work
     * since `start_timer` took on the device. The queue has finished before either call. */
    oar_status (*start_timer)(void *queue);
    oar_status (*stop_timer)(void *queue, double *time_us);

    /* For a device that works on an application's buffers: all four, or none. `find_handle` gives
     * a driver's object by name. `borrow` checks that a buffer can serve as a linear block of
     * `bytes`, and keeps it alive until `give_back`. `copy` is queued, between linear blocks. */
    oar_status (*find_handle)(void *queue, const char *name, void **handle);
    oar_status (*borrow)(void *device, void *block, uint64_t bytes, int32_t is_written,
                         oar_origin *origin);
    void (*give_back)(void *device, void *block);
    oar_status (*copy)(void *queue, oar_buffer to, oar_buffer from, uint64_t bytes);
} oar_plugin;

/* The one export of a plugin, called once in a process. The table must last as long. */
OAR_API const oar_plugin *oar_plugin_entry(const oar_core *core);

#ifdef __cplusplus
}
#endif

#endif

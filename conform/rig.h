/* What one clone has for a kernel: storage for each operand, a queue and an instance. */
#ifndef CONFORM_RIG_H
#define CONFORM_RIG_H

#include "slot.h"

/* A candidate of a scene, and its kernel. */
typedef struct trial {
    scene *scene;
    const oar_option *option;
    const oar_candidate *candidate;
    void *kernel;
} trial;

typedef struct rig_style {
    slot_style slots;
    bool is_fed;     /* an input in a private layout is left by the place's own op, if it can be */
    bool is_rotated; /* its float inputs differ from the scene's */
    uint32_t in_place; /* the bit of the input whose storage output 0 takes, or 0 */
} rig_style;

typedef struct rig {
    const trial *trial;
    slot **slots; /* the inputs, the outputs and the scratch; NULL for one that is absent */
    size_t slot_count;
    slot *shared; /* the input that is output 0 too, which then has no slot of its own */
    oar_buffer *buffers;
    oar_queue *queue;
    oar_binding binding;
    void *instance;
} rig;

trial open_trial(scene *s, const oar_option *option);
void close_trial(const trial *t);

/* Opens the slots, fills the inputs, and binds. */
void open_rig(rig *r, const trial *t, rig_style style);
void close_rig(rig *r);

/* Runs and waits. This one leaves the notes alone, so any thread may call it. */
oar_status try_running(rig *r, int32_t threads);

void check_rig(const rig *r); /* its guards */

/* Both of those. */
void run_rig(rig *r, int32_t threads);

void rewrite_input(rig *r, const oar_value *value, const void *plain);

/* Gives it the inputs that `is_rotated` would have, in the same storage. */
void rotate_inputs(rig *r);

void move_rig(rig *r, test_guard_side side);

/* The plain data of each output. */
const void **read_outputs(const rig *r);

#endif

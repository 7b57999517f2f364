/* A simulated accelerator, in the parts that a real one has.
 *
 *     plugin.c    all that Oarlock sees: offers, kernels, memory and options
 *     compiler.c  turns a region of the graph into a program, or finds that in the cache
 *     queue.c     the driver: a thread that works through commands in order
 *     machine.c   the chip, which runs programs
 *
 * The chip sees a tensor as a matrix, with the last axis as its columns. It computes only on the
 * layout `strips`, which is [columns / STRIP][rows][STRIP]. Nothing reads the last strip's rest. */
#ifndef SIM_H
#define SIM_H

#include <oarlock/plugin_helpers.h>

#define LAYOUT_STRIPS OAR_LAYOUT_PRIVATE
#define STRIP 16

/* ---- Programs. They hold no pointer, so that they can go into the cache as they are. ---- */

typedef enum opcode {
    NO_OPCODE,
    TO_STRIPS,
    FROM_STRIPS,
    LINEAR,
    RELU,
    SIGMOID,
    TANH,
    ADD,
    SUBTRACT,
    MULTIPLY,
    MATMUL,
    MATMUL_TF32 /* drops the last 13 bits of each factor */
} opcode;

/* A program's arguments are the candidate's inputs, its outputs, and last the working memory. */
typedef struct operand {
    int64_t argument, offset;   /* the offset counts floats */
    int64_t dims[OAR_MAX_RANK]; /* with ones in front */
} operand;

typedef struct instruction {
    int64_t opcode;
    float alpha, beta;
    operand y, a, b; /* with one input, b is a again */
} instruction;

typedef struct program {
    int64_t work_floats, length;
    instruction instructions[];
} program;

/* ---- compiler.c ---- */

/* NO_OPCODE if the chip cannot compute the node. */
opcode opcode_of(const oar_node *node);

/* The caller releases either program with core->free. */
oar_status compile_conversion(const oar_candidate *conversion, program **compiled);
oar_status compile_region(const oar_runtime *runtime, const oar_candidate *region, bool uses_tf32,
                          program **compiled);

/* ---- queue.c ---- */

/* A program on its arguments or, without one, a copy. All it points to must last until `finish`. */
typedef struct command {
    const program *code;
    float *const *arguments;
    void *to;
    const void *from;
    uint64_t bytes;
} command;

oar_status create_queue(void *device, void **handle);
void submit(void *handle, command work);
oar_status finish(void *handle);
void destroy_queue(void *handle);

/* ---- machine.c ---- */

operand operand_of(const oar_shape *shape, int64_t argument);
int64_t floats_in_strips(const operand *tensor);
void execute(const program *code, float *const *arguments);

#endif

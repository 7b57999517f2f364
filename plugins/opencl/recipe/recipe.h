/* How some nodes are computed: on which operands, by which launches.
 *
 * One function writes a recipe or declines, for `offer` and again for `prepare`. The planner may
 * split a product in between, so the second time operands have the types that were offered,
 * whichever the function asks for. If the driver then wants smaller work groups, it is called once
 * more, and must make do with the same operands and scratch. The calls here keep their first
 * failure in the recipe, and need no checking. */
#ifndef OPENCL_RECIPE_H
#define OPENCL_RECIPE_H

#include "device/program.h"
#include "recipe/filter.h"
#include "recipe/functions.h"

#define MAX_BLOCK_NODES 16
#define MAX_LAUNCH_INPUTS 8
#define MAX_FILTERS 2

/* Devices with under 1024 bytes of parameters are left out, and the operands need some. */
#define MAX_ARGUMENT_BYTES 768

/* Among a launch's inputs, the recipe's scratch: float32 numbers, which it may also write. */
#define SCRATCH UINT32_MAX

/* Among them too, the fault_record of the queue; see faults.h. */
#define FAULTS (SCRATCH - 1)

typedef struct kernel_launch {
    const char *kernel;
    int64_t items;
    int group_size; /* 0: that of the recipe */

    /* Positions among the recipe's inputs. The first input stands in for an absent one, or NULL
     * if that would be an image for a buffer. */
    uint32_t inputs[MAX_LAUNCH_INPUTS];
    uint32_t input_count;

    const void *arguments;
    size_t arguments_size;
} kernel_launch;

/* The members of a kernel_launch for its struct of arguments, which is copied. */
#define ARGUMENTS(value) .arguments = &(value), .arguments_size = sizeof(value)

typedef struct kept_launch {
    kernel_launch launch;
    char arguments[MAX_ARGUMENT_BYTES];
} kept_launch;

typedef struct recipe_filter {
    const oar_value *weight;
    filter_packing packing;
    uint32_t input; /* its position, if it is no constant */
    cl_mem packed;  /* once prepared, if it is one; borrowed */
} recipe_filter;

typedef struct node_recipe {
    /* The question. A function that knows several ways sets `variant_count`, even if it then
     * declines, and is called for each `variant`. */
    opencl_device *device;
    oar_dtype precision;
    int variant, variant_count;
    const oar_candidate *offered; /* NULL during `offer` */
    int group_limit;              /* a power of two that no launch may pass; see groups.h */
    int group_size;               /* the GROUP_SIZE of its program */

    char name[48]; /* of the candidate; by default, that of the first kernel */
    float cost_us; /* as in oar_candidate */
    uint32_t in_place;
    const oar_node *nodes[MAX_BLOCK_NODES];
    uint32_t node_count;

    oar_operand *inputs, output;
    uint32_t input_count;
    recipe_filter filters[MAX_FILTERS]; /* each launch is given them all */
    uint32_t filter_count;
    uint64_t scratch_bytes; /* a filter that is no constant takes the scratch for itself */

    const program_source *source;
    char options[OPTIONS_SIZE];
    kept_launch *launches; /* none for a view */
    uint32_t launch_count;

    oar_status status;
} node_recipe;

/* `node` is the recipe's first already. */
typedef oar_status recipe_fn(const oar_node *node, node_recipe *recipe);

void clear_recipe(node_recipe *recipe);
void name_recipe(node_recipe *recipe, const char *format, ...) OAR_PRINTF(2, 3);

/* Makes the recipe a fused block. */
void add_node(node_recipe *recipe, const oar_node *node);

/* An operand in device memory. `value` may be NULL, for an input that is absent. Gives the input's
 * position. */
uint32_t add_input(node_recipe *recipe, const oar_value *value, oar_dtype dtype, int32_t layout);
void set_output(node_recipe *recipe, const oar_value *value, oar_dtype dtype, int32_t layout);

/* Takes the position of an input. Only one of a recipe's filters may be other than a constant. */
void add_filter(node_recipe *recipe, const oar_value *weight, const filter_packing *packing);

/* A macro for the recipe's program. Each set of them is compiled once, so none may be a size. */
void define(node_recipe *recipe, const char *macro, int value);
void add_launch(node_recipe *recipe, const kernel_launch *launch);

/* Declines a value that is empty, or too large for the kernels' indices. */
oar_status check_size(const oar_value *value);
oar_status check_float(const oar_value *value);

#endif

/* A machine runs a network. No buffer that these functions take is used after the call. */
#ifndef OARLOCK_PADDLE_GRADIENT_MACHINE_H
#define OARLOCK_PADDLE_GRADIENT_MACHINE_H

#include <paddle/arguments.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *paddle_gradient_machine;

/* From a ModelConfig. It needs parameters before its first forward. */
PD_API paddle_error paddle_gradient_machine_create_for_inference(paddle_gradient_machine *machine,
                                                                 void *config, int size);

PD_API paddle_error paddle_gradient_machine_create_for_inference_with_parameters(
    paddle_gradient_machine *machine, void *merged_model, uint64_t size);

/* A machine for another thread. It has the origin's parameters of the same names, now and later,
 * and may outlive it. Safe while another thread runs `origin`. */
PD_API paddle_error paddle_gradient_machine_create_shared_param(paddle_gradient_machine origin,
                                                                void *config, int size,
                                                                paddle_gradient_machine *machine);

PD_API paddle_error paddle_gradient_machine_destroy(paddle_gradient_machine machine);

/* Both replace all parameters, or none, for every machine that shares them. A forward that has
 * begun in another thread ends with the old ones. */
PD_API paddle_error paddle_gradient_machine_load_parameter_from_disk(
    paddle_gradient_machine machine, const char *folder);
PD_API paddle_error paddle_gradient_machine_randomize_param(paddle_gradient_machine machine);

/* Sizes `outputs` itself, and overwrites the matrices of an earlier forward there if they fit.
 * `is_training` turns on dropout and batch statistics; no parameter changes. */
PD_API paddle_error paddle_gradient_machine_forward(paddle_gradient_machine machine,
                                                    paddle_arguments inputs,
                                                    paddle_arguments outputs, bool is_training);

/* Appends what a layer gave in the last forward. */
PD_API paddle_error paddle_gradient_machine_get_layer_output(paddle_gradient_machine machine,
                                                             const char *layer,
                                                             paddle_arguments arguments);

/* Frees the working memory, which the next forward takes anew. Arguments keep what they hold. */
PD_API paddle_error paddle_gradient_machine_release_layer_output(paddle_gradient_machine machine);

#ifdef __cplusplus
}
#endif

#endif
